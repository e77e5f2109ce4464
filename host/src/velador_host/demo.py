"""`velador demo`: a real host and three real nodes, as processes, on simulated sensors."""

import contextlib
import json
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Any

import click

from velador.cli import service

LOOPBACK = "127.0.0.1"
SIMULATORS = [
    "ppg bed1-ppg --bpm 72",
    "ppg bed2-ppg --bpm 58 --rate 100",
    "eeg bed2-eeg --protocol cyton",
    "eog bed2-eog --rate 200",
    "ppg bed3-ppg --bpm 96",
]
NODES = {
    "bed1": "--person DEMO-1 --consent all --ppg bed1-ppg --camera simulated:72",
    "bed2": "--person DEMO-2 --consent contact,inference --ppg bed2-ppg --eeg bed2-eeg --eeg-protocol cyton "
    "--eog bed2-eog --eog-unit uV",
    "bed3": "--person DEMO-3 --consent contact --ppg bed3-ppg --camera simulated:96",
}


class Processes(contextlib.ExitStack):
    """They share our process group, so that even a killed terminal takes them along."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self._folder = folder
        self._running: dict[str, subprocess.Popen[bytes]] = {}
        self.callback(self._stop)

    def start(self, name: str, words: str) -> None:
        with (self._folder / f"{name}.log").open("wb") as log:
            command = [sys.executable, "-m", "velador", *words.split()]
            self._running[name] = subprocess.Popen(command, cwd=self._folder, stdout=log, stderr=log)

    def check(self) -> None:
        for name, process in self._running.items():
            if process.poll():
                raise click.ClickException(f"the demo's {name} ended:\n{(self._folder / f'{name}.log').read_text()}")

    def _stop(self) -> None:
        for process in self._running.values():
            process.terminate()
        deadline_s = time.monotonic() + 5
        for process in self._running.values():
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(deadline_s - time.monotonic())
            process.kill()
            process.wait()


def free_ports() -> tuple[int, int]:
    with socket.create_server((LOOPBACK, 0)) as one, socket.create_server((LOOPBACK, 0)) as other:
        return one.getsockname()[1], other.getsockname()[1]


def beds(port: int, key: str) -> list[dict[str, Any]] | None:
    with contextlib.closing(HTTPConnection(LOOPBACK, port, timeout=1)) as page:
        try:
            page.request("GET", "/api/beds", headers={"Authorization": f"Bearer {key}"})
            return list(json.load(page.getresponse())["beds"])
        except (OSError, HTTPException):
            return None


def watch(processes: Processes, port: int, key: str, stopping: Callable[[], bool]) -> None:
    said: set[str] = set()
    while not stopping():
        processes.check()
        if len(said) <= len(NODES) and (found := beds(port, key)) is not None:
            lines = {"": f"The station is at http://{LOOPBACK}:{port}/?token={key}"}
            for name, reading in ((bed["name"], reading) for bed in found for reading in bed["readings"]):
                if reading["kind"] == "heart_rate" and (hr_bpm := reading["values"].get("hr_bpm")):
                    lines[name] = f"{name}: {hr_bpm:.0f} bpm (simulated)"
            for subject in sorted(lines.keys() - said):
                click.echo(lines[subject])
                said.add(subject)
        time.sleep(0.3)


@click.command()
def demo() -> None:
    """Run a host and three simulated beds, until Ctrl-C."""
    stopping = service.stop_request()
    from velador.files.private import token

    mqtt_port, http_port = free_ports()
    click.echo("Starting a host and three simulated beds. Ctrl-C stops them, and nothing is kept.")
    with tempfile.TemporaryDirectory(prefix="velador-demo-") as folder, Processes(Path(folder)) as processes:
        for words in SIMULATORS:
            processes.start(words.split()[1], f"simulate {words}")
        processes.start("host", f"host --data host --mqtt-port {mqtt_port} --http-port {http_port}")
        for bed, words in NODES.items():
            processes.start(bed, f"node --data {bed} --name {bed} --broker mqtt://{LOOPBACK}:{mqtt_port} {words}")
        watch(processes, http_port, token(), stopping)
