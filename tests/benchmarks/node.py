"""A whole node's CPU share and memory: `python -m tests.benchmarks.node [VIDEO]`. It takes seven minutes.

The feeds are PPG at 125 Hz, two EOG channels at 250 Hz, a Cyton's eight EEG channels, and a 640 x 480 MJPEG face at
30 fps, as a webcam sends. Each node is measured once its five-minute HRV window is full.
"""

import itertools
import sys
import tempfile
import time
from pathlib import Path

import cv2
import psutil
from tests.e2e.site import Site

from velador.camera.simulated import portrait_frames

SETTLE_S, MEASURE_S, FPS = 300, 60, 30
CONTACT = "--ppg {0}-ppg --eog {0}-eog --eog-unit uV --eeg {0}-eeg --eeg-protocol cyton"


def film(path):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*"MJPG"), FPS, (640, 480))
    for _, frame in itertools.islice(portrait_frames(72, FPS), (SETTLE_S + MEASURE_S + 20) * FPS):
        writer.write(cv2.copyMakeBorder(frame, 112, 112, 192, 192, cv2.BORDER_REPLICATE))
    writer.release()
    return path


def measure(site, nodes):
    for name, words in nodes.items():
        for simulator in ("ppg {}-ppg", "eog {}-eog --rate 250", "eeg {}-eeg --protocol cyton"):
            site.simulate(simulator.format(name))
        site.node(f"--person P01 --consent all {CONTACT.format(name)} {words}", name)
    time.sleep(SETTLE_S)
    processes = {name: psutil.Process(site.processes[name].pid) for name in (*nodes, "host")}
    for process in processes.values():
        process.cpu_percent()
    time.sleep(MEASURE_S)
    for name, process in processes.items():
        peak_kb = int(Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0])
        print(f"{name}: {process.cpu_percent():.1f}% of one core, {peak_kb / 1024:.0f} MB at most")
        print(
            "  live:", sorted({f"{r['source']} {r['kind']}" for r in site.bed(name).get("readings", []) if r["values"]})
        )


def main():
    with tempfile.TemporaryDirectory() as folder:
        site = Site(Path(folder))
        video = Path(sys.argv[1]).absolute() if sys.argv[1:] else film(site.folder / "face.avi")
        try:
            site.host()
            measure(site, {"every-feed": f"--camera {video}", "no-camera": ""})
        finally:
            site.close()


if __name__ == "__main__":
    main()
