"""Real hosts, nodes, simulators and brokers, as processes on loopback."""

import contextlib
import getpass
import json
import socket
import subprocess
import sys
import time
from http.client import HTTPConnection

from velador.files.private import token

VELADOR = (sys.executable, "-m", "velador")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Site:
    def __init__(self, folder):
        self.folder, self.processes = folder, {}
        self.mqtt_port, self.http_port = free_port(), free_port()
        self.broker_url = f"mqtt://127.0.0.1:{self.mqtt_port}"
        self.url = f"http://127.0.0.1:{self.http_port}"

    def start(self, name, *words, program=VELADOR):
        with (self.folder / f"{name}.log").open("ab") as log:
            process = subprocess.Popen([*program, *map(str, words)], cwd=self.folder, stdout=log, stderr=log)
        self.processes[name] = process
        return process

    def host(self, *words):
        words = words or ("--mqtt-port", self.mqtt_port)
        return self.start("host", "host", "--data", "host", "--http-port", self.http_port, *words)

    def node(self, words, name="bed1", broker=None):
        return self.start(
            name, "node", "--data", name, "--name", name, "--broker", broker or self.broker_url, *words.split()
        )

    def simulate(self, words):
        port = words.split()[1]
        self.start(port, "simulate", *words.split())
        self.until((self.folder / port).exists)

    def mosquitto(self, program, settings="allow_anonymous true"):
        path = self.folder / "mosquitto.conf"
        path.write_text(f"user {getpass.getuser()}\nlistener {self.mqtt_port} 127.0.0.1\n{settings}\n")
        return self.start("broker", "-c", path, program=[program("mosquitto")])

    def run(self, *words):
        return subprocess.run(
            [*VELADOR, *map(str, words)], cwd=self.folder, capture_output=True, text=True, timeout=120
        )

    def kill(self, name):
        self.processes[name].kill()
        self.processes[name].wait()

    def stop(self, name):
        self.processes[name].terminate()
        return self.processes[name].wait(15)

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def get(self, path, headers=None):
        with contextlib.closing(HTTPConnection("127.0.0.1", self.http_port, timeout=10)) as page:
            page.request("GET", path, headers={"Authorization": f"Bearer {token()}"} if headers is None else headers)
            response = page.getresponse()
            return response.status, response.read()

    def bed(self, name="bed1"):
        with contextlib.suppress(OSError, StopIteration):
            return next(bed for bed in json.loads(self.get("/api/beds")[1])["beds"] if bed["name"] == name)
        return {}

    def live(self, kind, source, name="bed1"):
        """The values that the page would show."""
        readings = [r for r in self.bed(name).get("readings", []) if (r["kind"], r["source"]) == (kind, source)]
        return next((reading["values"] for reading in readings if not reading["withheld"]), {})

    def export(self):
        return [json.loads(line) for line in self.run("export", "--data", "host").stdout.splitlines()]

    def until(self, condition, patience_s=60):
        deadline_s = time.monotonic() + patience_s
        while not (result := condition()):
            logs = {name: self.log(name)[-1500:] for name in self.processes}
            assert time.monotonic() < deadline_s, f"it never happened: {self.bed()} {logs}"
            time.sleep(0.2)
        return result

    def close(self):
        for name in self.processes:
            self.kill(name)
