"""`velador pulse` beside vitallens, in CPU time and peak memory; and its memory against a video's length.

python -m tests.benchmarks.camera PEER_PYTHON VIDEO...

PEER_PYTHON is the interpreter of an environment with vitallens 0.6.2, which needs ffmpeg. Only its local CHROM method
is used: its default would send the face to a cloud service.
"""

import json
import os
import subprocess
import sys
import tempfile
from itertools import islice
from pathlib import Path

import cv2

from velador.camera.simulated import portrait_frames

# Each prints the rate, and the CPU time of the analysis alone, its children included.
TIMED = """
import os, sys
{}
before = sum(os.times()[:4])
bpm = {}
print(bpm, sum(os.times()[:4]) - before)
"""
PEER = TIMED.format(
    "from vitallens import VitalLens; peer = VitalLens(method='chrom', export_to_json=False)",
    "peer(sys.argv[1])[0]['vitals']['heart_rate']['value']",
)
OURS = TIMED.format(
    "from pathlib import Path; from velador.files.sightings import read_sightings\n"
    "from velador.monitors.camera_clip import clip_pulse",
    "clip_pulse(read_sightings(Path(sys.argv[1]), crops=False)).hr_bpm",
)
COMMAND = [Path(sys.executable).with_name("velador"), "pulse", "--json"]


def run(*words):
    """The last line printed, CPU seconds and peak MB, on one core."""
    core = {max(os.sched_getaffinity(0))}
    child = subprocess.Popen(
        words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, preexec_fn=lambda: os.sched_setaffinity(0, core)
    )
    lines = child.stdout.read().decode().splitlines()
    usage = os.wait4(child.pid, 0)[2]
    return lines[-1], usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def best(*words):
    return min((run(*words) for _ in range(3)), key=lambda result: result[1])


def compare(peer_python, video):
    (peer_line, peer_s, peer_mb), (own_line, _, _) = (
        best(peer_python, "-c", PEER, video),
        best(sys.executable, "-c", OURS, video),
    )
    _, own_s, own_mb = best(*COMMAND, video)
    (peer_bpm, peer_alone_s), (own_bpm, own_alone_s) = peer_line.split(), own_line.split()
    print(f"{Path(video).name}: {own_bpm} bpm, vitallens {peer_bpm}")
    for name, own, peer in (
        ("analysis, CPU-s", float(own_alone_s), float(peer_alone_s)),
        ("whole process, CPU-s", own_s, peer_s),
        ("peak MB", own_mb, peer_mb),
    ):
        print(f"  {name}: {own:.2f}, vitallens {peer:.2f}, ratio {peer / own:.1f}")


def by_length(minutes, folder):
    path = Path(folder, "long.avi")
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*"MJPG"), 15, (256, 256))
    for _, frame in islice(portrait_frames(72), 15 * 60 * minutes):
        writer.write(frame)
    writer.release()
    line, cpu_s, mb = run(*COMMAND, path)
    print(f"{minutes} min: {json.loads(line)['hr_bpm']} bpm, {cpu_s:.1f} CPU-s, {mb:.0f} MB")


if __name__ == "__main__":
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    for video in sys.argv[2:]:
        compare(sys.argv[1], video)
    with tempfile.TemporaryDirectory() as folder:
        for minutes in (5, 30):
            by_length(minutes, folder)
