"""Accuracy, speed and memory of beats and HRV. Times are CPU times, to be compared within one run.

python tests/benchmarks/pulse.py accuracy --peer PYTHON    # a Python that has neurokit2
python tests/benchmarks/pulse.py speed --peer PYTHON
python tests/benchmarks/pulse.py day
python tests/benchmarks/pulse.py live
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np

RECORDS = Path(__file__).resolve().parents[3] / "shared" / "data" / "pulse" / "ppg"
VELADOR = Path(sys.executable).with_name("velador")
RATE_HZ = 125

OURS = """
from velador.pulse.hrv import hrv_from_ppg
def job(wave):
    return hrv_from_ppg(wave, 125).values()
"""
# NeuroKit2's shortest way to corrected beats, the time domain and one spectrum; ppg_process and hrv take far longer.
PEER = """
import neurokit2 as nk
def job(wave):
    _, peaks = nk.ppg_peaks(nk.ppg_clean(wave, sampling_rate=125), sampling_rate=125, correct_artifacts=True)
    return nk.hrv_time(peaks, sampling_rate=125), nk.hrv_frequency(peaks, sampling_rate=125)
"""
IN_PROCESS = """
import sys, time, numpy
waves = numpy.load(sys.argv[1])
job(waves[0])
def seconds(wave):
    start = time.process_time()
    job(wave)
    return time.process_time() - start
print(numpy.median([min(seconds(wave), seconds(wave)) for wave in waves]))
"""
PEER_BEATS = """
import sys, numpy, neurokit2 as nk
def beats(wave):
    clean = nk.ppg_clean(wave, sampling_rate=125)
    _, found = nk.ppg_peaks(clean, sampling_rate=125, correct_artifacts=sys.argv[2] == "1")
    return found["PPG_Peaks"] / 125
numpy.savez(sys.argv[1] + ".beats", *map(beats, numpy.load(sys.argv[1])))
"""
PEER_COMMAND = PEER + "import sys, pandas\nprint(job(pandas.read_csv(sys.argv[1])['ppg'].to_numpy()))"


def waves():
    return {
        path.name.removesuffix(".csv.gz"): np.loadtxt(path, delimiter=",", skiprows=1, usecols=1)
        for path in sorted(RECORDS.glob("bidmc*.csv.gz"))
    }


def write_wave(path, pieces):
    with path.open("w") as file:
        file.write("time_s,ppg\n")
        start = 0
        for piece in pieces:
            file.writelines(f"{n / RATE_HZ:.3f},{value}\n" for n, value in enumerate(piece.tolist(), start))
            start += len(piece)
    return path


def cost(*words):
    """A whole process's CPU seconds and peak megabytes."""
    with subprocess.Popen(list(map(str, words)), stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{words[0]} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def f1_pct(ecg_s, found_s):
    """Beats within 150 ms of the ECG's at the record's best constant lag, away from the first and last 3 s."""
    ecg_s = ecg_s[(ecg_s > 3) & (ecg_s < 477)]

    def at(lag_s):
        shifted_s = found_s - lag_s
        hits = np.searchsorted(shifted_s, ecg_s + 0.15) > np.searchsorted(shifted_s, ecg_s - 0.15)
        return 200 * hits.sum() / (len(ecg_s) + np.sum((shifted_s > ecg_s[0] - 0.15) & (shifted_s < ecg_s[-1] + 0.15)))

    return max(map(at, np.arange(0, 1.5, 0.02)))


def accuracy(folder, peer):
    """Everyone's beats go through Velador's HRV, as do the ECG's. HRV errors are medians over the regular rhythms."""
    from velador.pulse.hrv import hrv_from_beats, hrv_from_ppg

    records = waves()
    ecgs = [hrv_from_beats(np.loadtxt(RECORDS / f"{name}.beats.csv", skiprows=1)) for name in records]
    results = {"Velador": [hrv_from_ppg(wave, RATE_HZ) for wave in records.values()]}
    np.save(folder / "waves.npy", list(records.values()))
    for name, corrected in (("NeuroKit2, corrected", "1"), ("NeuroKit2, uncorrected", "0")):
        subprocess.run([peer, "-W", "ignore", "-c", PEER_BEATS, folder / "waves.npy", corrected], check=True)
        results[name] = [hrv_from_beats(np.unique(s)) for s in np.load(folder / "waves.npy.beats.npz").values()]
    for name, found in results.items():
        pairs = list(zip(ecgs, found, strict=True))
        f1 = np.mean([f1_pct(ecg.beats.times_s, hrv.beats.times_s) for ecg, hrv in pairs])
        regular = [(ecg.values(), hrv.values()) for ecg, hrv in pairs if not ecg.irregular]
        errors = {
            key: round(float(np.median([abs((hrv[key] or np.inf) - ecg[key]) for ecg, hrv in regular])), 2)
            for key in ("mean_hr_bpm", "rmssd_ms", "fft_lf_nu")
        }
        print(f"{name}: F1 {f1:.2f} on {len(pairs)} records; errors on {len(regular)}: {errors}")


def speed(folder, peer):
    five_minutes = np.array([wave[: 300 * RATE_HZ] for wave in waves().values()])
    np.save(folder / "waves.npy", five_minutes)
    ours, theirs = (
        float(subprocess.check_output([python, "-W", "ignore", "-c", code + IN_PROCESS, folder / "waves.npy"]))
        for python, code in ((sys.executable, OURS), (peer, PEER))
    )
    print(f"5 min in process: {ours * 1e3:.1f} ms, NeuroKit2 {theirs * 1e3:.1f} ms: {theirs / ours:.1f} times as fast")
    path = write_wave(folder / "wave.csv", five_minutes[:1])
    (ours, our_mb), (theirs, their_mb) = (
        min(cost(*words) for _ in range(3))
        for words in ((VELADOR, "hrv", "--json", path), (peer, "-W", "ignore", "-c", PEER_COMMAND, path))
    )
    print(
        f"5 min as a command: {ours:.2f} s and {our_mb:.0f} MB, NeuroKit2 {theirs:.2f} s and {their_mb:.0f} MB:"
        f" {theirs / ours:.1f} times as fast"
    )


def day(folder):
    pieces = [wave[: 450 * RATE_HZ] for wave in waves().values()]
    for hours in (1, 24):
        path = write_wave(folder / "wave.csv", (pieces[n % len(pieces)] for n in range(8 * hours)))
        seconds, megabytes = cost(VELADOR, "hrv", "--json", path)
        print(f"{hours} h of CSV as a command: {seconds / hours:.2f} s an hour, {megabytes:.0f} MB")


def live():
    """Each second's rate against the ECG's over the same 8 s: with or without odd intervals, whichever is nearer."""
    from velador.monitors.ppg import PpgMonitor
    from velador.pulse.running import running_median
    from velador.signals import Chunk

    errors_bpm, readings, cpu_s = [], 0, 0.0
    for name, wave in waves().items():
        ecg_s = np.loadtxt(RECORDS / f"{name}.beats.csv", skiprows=1)
        rr_s, monitor, start = np.diff(ecg_s), PpgMonitor(), time.process_time()
        chunks = (Chunk(n / RATE_HZ, RATE_HZ, wave[n : n + 12, None], ("ppg",)) for n in range(0, len(wave), 12))
        rates = [reading for chunk in chunks for reading in monitor.feed(chunk) if reading.kind == "heart_rate"]
        cpu_s, readings = cpu_s + time.process_time() - start, readings + len(rates)
        usual = abs(rr_s / running_median(rr_s, 11) - 1) <= 0.2
        for reading in (reading for reading in rates if not reading.withheld):
            same = abs(ecg_s[1:] + 0.7 - (reading.t_s - 4)) < 4  # the pulse lags the ECG by about 0.7 s
            truths = [60 / rr_s[chosen].mean() for chosen in (same, same & usual) if chosen.any()]
            errors_bpm.append(min(abs(reading.values["hr_bpm"] - truth) for truth in truths))
    errors_bpm = np.array(errors_bpm)
    print(f"{len(errors_bpm) / readings:.1%} of {readings} seconds answered, on {cpu_s / readings:.2%} of a core")
    print(f"median error {np.median(errors_bpm):.2f} bpm", end="; ")
    print(f"{np.mean(errors_bpm > 5):.2%} over 5, {np.mean(errors_bpm > 10):.2%} over 10")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["accuracy", "speed", "day", "live"])
    parser.add_argument("--peer", default=sys.executable, metavar="PYTHON")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if options.what == "live":
            live()
        elif options.what == "day":
            day(Path(scratch))
        else:
            {"accuracy": accuracy, "speed": speed}[options.what](Path(scratch), options.peer)
