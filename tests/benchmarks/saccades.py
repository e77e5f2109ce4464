"""`velador saccades` beside REMoDNaV, and the monitors' cost: `python -m tests.benchmarks.saccades PYTHON`.

PYTHON is an interpreter that has remodnav. It fails on lost tracking, so both get the gaze with its gaps bridged.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from tests.benchmarks.erp import measured
from tests.neuro.generated import fed, steps, write_csv

from velador.monitors.eog import EogMonitor
from velador.monitors.step_test import StepTestMonitor
from velador.neuro.gaze import gaze_saccades
from velador.neuro.step_test import run_step_test
from velador.neuro.traces import bridged

GAZE = Path(__file__).resolve().parents[3] / "shared/data/neuro/gaze_labelled"
REMODNAV = """
import logging, sys, time, numpy as np
from remodnav import EyegazeClassifier
logging.disable()
rows = np.loadtxt(sys.argv[1], delimiter=",", skiprows=1)
began = time.process_time()
classifier = EyegazeClassifier(px2deg=1, sampling_rate=500)
classifier(classifier.preproc(np.rec.fromarrays(rows[:, 1:].T, names="x,y")))
print(time.process_time() - began)
"""


def cpu_s(work, *arguments):
    began = time.process_time()
    work(*arguments)
    return time.process_time() - began


def compare(peer, folder, gaze, minutes):
    x, y = np.resize(gaze, (round(minutes * 30_000), 2)).T
    path = write_csv(folder / "gaze.csv", 500, x_deg=x, y_deg=y)
    their_s, their_command_s, _ = measured(peer, "-c", REMODNAV, path)
    our_command_s = measured(Path(sys.executable).with_name("velador"), "saccades", path, "--json")[1]
    our_s = cpu_s(gaze_saccades, x, y, 500)
    print(f"{minutes} min at 500 Hz: {1000 * our_s:.0f} ms, REMoDNaV {1000 * their_s:.0f} ms, {their_s / our_s:.0f}×")
    print(f"  as processes: {our_command_s:.2f} s and {their_command_s:.2f} s, {their_command_s / our_command_s:.1f}×")


if __name__ == "__main__":
    tables = [np.loadtxt(path, delimiter=",", skiprows=1, usecols=(1, 2)) for path in sorted(GAZE.glob("*500hz*"))]
    with tempfile.TemporaryDirectory() as folder:
        for minutes in (0.25, 2, 30):
            compare(sys.argv[1], Path(folder), np.apply_along_axis(bridged, 0, np.vstack(tables)), minutes)
    stimulus, eye = steps(500, decay_s=1.2, rate_hz=1000)
    print(f"A step test of 50 s at 1,000 Hz: {1000 * cpu_s(run_step_test, stimulus, eye, 1000):.0f} ms")
    feed = {"stimulus_deg": np.tile(stimulus[::4], 12), "h": np.tile(eye[::4], 12), "v": np.tile(eye[::-4], 12)}
    for monitor in (EogMonitor(), StepTestMonitor()):
        print(f"{type(monitor).__name__} at 250 Hz for 10 minutes: {cpu_s(fed, monitor, feed) / 600:.2%} of a core")
