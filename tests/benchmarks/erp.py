"""`velador erp` beside MNE, and the monitors' cost: `python -m tests.benchmarks.erp PYTHON`.

PYTHON is an interpreter that has mne and scikit-learn. MNE gets the same short cuts as Velador: ICA on 16,000 samples
for 60 rounds, applied to decimated epochs.
"""

import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from tests.neuro.generated import CAP, SIXTEEN, eeg, fed, known_erp, marker_codes, recording, write_edf

from velador.monitors.eeg import EegMonitor
from velador.monitors.erp import ErpMonitor
from velador.neuro.erp import measure_erp
from velador.neuro.erp_settings import ErpSettings

REAL = Path(__file__).resolve().parents[3] / "shared/data/neuro/eeg_32ch/visual_attention.edf"
MNE = """
import json, sys, warnings, mne
warnings.simplefilter("ignore")
mne.set_log_level("ERROR")
path, label, eyes = sys.argv[1:]
raw = mne.io.read_raw_edf(path, preload=True)
raw.set_channel_types({name: "eog" for name in raw.ch_names if "EOG" in name})
raw.filter(0.1, 30, picks="all").set_eeg_reference("average")
events, codes = mne.events_from_annotations(raw)
ica = mne.preprocessing.ICA(len(mne.pick_types(raw.info, eeg=True)) - 1, max_iter=60, random_state=0)
ica.fit(raw.copy().filter(1, None), decim=max(raw.n_times // 16_000, 1))
ica.exclude = ica.find_bads_eog(raw, eyes)[0]
decim = max(int(raw.info["sfreq"] // 500), 1)
epochs = mne.Epochs(raw, events, codes[label], -0.2, 0.8, baseline=None, decim=decim, preload=True)
evoked = ica.apply(epochs).apply_baseline().drop_bad({"eeg": 150e-6}).average()
waves = dict(zip(evoked.ch_names, (evoked.data * 1e6).tolist()))
print(json.dumps({"trials": evoked.nave, "times_ms": (evoked.times * 1000).tolist(), "average_uv": waves}))
"""


def measured(*command):
    """A process's JSON, CPU seconds and peak megabytes."""
    child = subprocess.Popen(command, stdout=subprocess.PIPE, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"})
    output, usage = child.stdout.read(), os.wait4(child.pid, 0)[2]
    return json.loads(output), usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def compare(title, peer, path, label, eyes):
    ours, our_s, our_mb = measured(Path(sys.executable).with_name("velador"), "erp", path, "--event", label, "--json")
    theirs, their_s, their_mb = measured(peer, "-c", MNE, path, label, eyes)
    pairs = [
        (np.interp(theirs["times_ms"], ours["times_ms"], wave), theirs["average_uv"][name])
        for name, wave in ours["average_uv"].items()
    ]
    each = [np.corrcoef(*pair)[0, 1] for pair in pairs]
    print(f"{title}: {our_s:.2f} s and {our_mb:.0f} MB; MNE {their_s:.2f} s and {their_mb:.0f} MB")
    print(f"  {their_s / our_s:.1f} times as fast, in {our_mb / their_mb:.0%} of the memory")
    print(f"  {ours['trials']} and {theirs['trials']} trials; r = {np.corrcoef(np.hstack(pairs))[0, 1]:.4f}")
    print(f"  r by channel: median {np.median(each):.4f}, least {min(each):.4f}")
    return ours, theirs


def truth_r(result):
    truth = known_erp(CAP, np.array(result["times_ms"]) / 1000)
    waves = np.array([result["average_uv"][name] for name in CAP])
    return np.corrcoef(waves.ravel(), (truth - truth.mean(axis=0)).ravel())[0, 1]


def write_cap(path):
    write_edf(path, *eeg(CAP, 600, 1000, blinks=0.3), 1000)


def blink_removal(names, share):
    def average(blinks, **settings):
        run = recording(*eeg(names, 300, blinks=blinks, seed=7))
        return measure_erp([run], ErpSettings(**settings)).averages[0].waves.mean_uv

    truth = average(0, ica=False)
    before, after = (np.abs(wave - truth).max() for wave in (average(share, ica=False, reject_uv=1e4), average(share)))
    print(f"{len(names)} channels, a blink in {share:.0%} of trials: {before:.0f} µV falls by {1 - after / before:.0%}")


def monitor_cost():
    samples, events = eeg(SIXTEEN, 1500, blinks=0.3)
    samples["marker"] = marker_codes(events, len(samples["Cz"]))
    for monitor in (EegMonitor(), ErpMonitor()):
        began = time.process_time()
        fed(monitor, samples)
        share = (time.process_time() - began) / 1500
        print(f"{type(monitor).__name__}, 16 channels at 250 Hz for 25 minutes: {share:.2%} of a core")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        # A child's peak memory starts from its parent's, so this process must stay small until they have run.
        writer = multiprocessing.Process(target=write_cap, args=[cap := Path(folder) / "cap.edf"])
        writer.start()
        writer.join()
        results = compare("64 channels at 1,000 Hz for 10 minutes", sys.argv[1], cap, "a", "Fpz")
        print("  r with the known ERP: {:.4f}, MNE {:.4f}".format(*map(truth_r, results)))
    if REAL.exists():
        compare("The real 32 channels", sys.argv[1], REAL, "square", "FPz")
    for names, share in ((CAP, 0.3), (CAP, 1), (SIXTEEN, 0.3), (SIXTEEN, 1)):
        blink_removal(names, share)
    monitor_cost()
