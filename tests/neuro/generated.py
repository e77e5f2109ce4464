"""Recordings whose ERP or saccades are known."""

import numpy as np

from velador.neuro.scalp import position
from velador.signals import Channel, Chunk, Event, Recording

CAP = (  # noqa: SIM905
    "Fp1 Fpz Fp2 AF7 AF3 AFz AF4 AF8 F7 F5 F3 F1 Fz F2 F4 F6 F8 FT7 FC5 FC3 FC1 FCz FC2 FC4 FC6 FT8 T7 C5 C3 C1 Cz C2"
    " C4 C6 T8 TP7 CP5 CP3 CP1 CPz CP2 CP4 CP6 TP8 P9 P7 P5 P3 P1 Pz P2 P4 P6 P8 P10 PO7 PO3 POz PO4 PO8 O1 Oz O2 TP9"
).split()
SIXTEEN = "Fp1 Fp2 F7 F3 F4 F8 C3 Cz C4 T7 T8 P7 Pz P8 O1 O2".split()  # noqa: SIM905
HEADBAND = ["TP9", "AF7", "AF8", "TP10"]


def spread(names, centre, width):
    return np.exp(-np.sum((np.array([position(name) for name in names]) - centre) ** 2, axis=1) / (2 * width**2))


def bump(times_s, at_s, width_s):
    return np.exp(-0.5 * ((times_s - at_s) / width_s) ** 2)


def known_erp(names, times_s):
    """An N170 of -8 µV at P8, and a P300 of 12 µV at Pz and 320 ms."""
    n170 = np.outer(spread(names, position("P8"), 0.35), -8 * bump(times_s, 0.17, 0.02))
    return n170 + np.outer(spread(names, position("Pz"), 0.45), 12 * bump(times_s, 0.32, 0.035))


def eeg(names=SIXTEEN, seconds=150, rate_hz=250, blinks=0.0, noise_uv=6.0, seed=0):
    """Samples by channel, and events: `a` evokes the ERP and `b` nothing. `blinks` is the share followed by a blink."""
    rng, length = np.random.default_rng(seed), round(seconds * rate_hz)
    slope = 1 / np.sqrt(1 + np.fft.rfftfreq(length, 1 / rate_hz) ** 1.5)
    sources = np.array([np.fft.irfft(np.fft.rfft(rng.normal(size=length)) * slope, length) for _ in range(24)], "f4")
    mixing = np.transpose([spread(names, rng.uniform(-0.8, 0.8, 2), 0.45) for _ in sources])
    samples = mixing.astype("f4") @ sources
    samples *= noise_uv / samples.std(axis=1, keepdims=True)
    onsets = np.rint((np.arange(2, seconds - 2, 1.3) + 0.1 * rng.random()) * rate_hz).astype(int)
    events = [Event(onset / rate_hz, "b" if n % 3 == 2 else "a") for n, onset in enumerate(onsets)]
    after_s = np.arange(round(rate_hz)) / rate_hz
    for onset, event, chance, late_s in zip(onsets, events, *rng.random((2, len(events))), strict=True):
        evoked = known_erp(names, after_s) * (event.label == "a")
        blink = np.outer(spread(names, (0, 1), 0.45), 220 * bump(after_s, 0.3 + 0.2 * late_s, 0.055))
        samples[:, onset : onset + len(after_s)] += evoked + blink * (chance < blinks)
    return {name: row + rng.normal(0, noise_uv / 6, length) for name, row in zip(names, samples, strict=True)}, events


def recording(samples, events=(), rate_hz=250, unit="uV"):
    return Recording(tuple(Channel(name, rate_hz, unit, row) for name, row in samples.items()), tuple(events))


def marker_codes(events, length, rate_hz=250):
    codes = np.zeros(length)
    for event in events:
        codes[round(event.t_s * rate_hz)] = 1 + (event.label == "b")
    return codes


def steps(peak_deg_s, size_deg=60, noise_deg=0.15, decay_s=None, latency_s=0.25, gain=1.0, rate_hz=200, seed=0):
    """A target that jumps 20 times, and the eye that follows it."""
    rng, times_s = np.random.default_rng(seed), np.arange(50 * rate_hz) / rate_hz
    stimulus, eye = np.full(len(times_s), -size_deg / 2), np.zeros(len(times_s))
    duration_s = np.pi / 2 * gain * size_deg / peak_deg_s
    for n, at_s in enumerate(np.cumsum(rng.uniform(2, 2.3, 20))):
        progress = np.clip((times_s - at_s - latency_s) / duration_s, 0, 1)
        stimulus += size_deg * (-1) ** n * (times_s >= at_s)
        eye += gain * size_deg * (-1) ** n * (1 - np.cos(np.pi * progress)) / 2
    if decay_s:
        from scipy.signal import lfilter

        eye = lfilter([1, -1], [1, -np.exp(-1 / rate_hz / decay_s)], eye)
    return stimulus, eye + rng.normal(0, noise_deg, len(eye))


def fed(monitor, samples, rate_hz=250, unit="uV", skip=(0, 0), start_s=2e6):
    """The readings of a feed in chunks of 0.1 s whose measured rate wavers. `skip` is a gap, in seconds."""
    rng, rows, size = np.random.default_rng(0), np.column_stack(list(samples.values())), max(round(rate_hz / 10), 1)
    readings = []
    for row in range(0, len(rows), size):
        chunk = Chunk(start_s, rate_hz * rng.normal(1, 3e-4), rows[row : row + size], tuple(samples), unit)
        start_s = chunk.end_s
        if not skip[0] <= row / rate_hz < skip[1]:
            readings += monitor.feed(chunk)
    return readings


def write_csv(path, rate_hz, **columns):
    columns = {"time_s": np.arange(len(next(iter(columns.values())))) / rate_hz, **columns}
    np.savetxt(path, np.column_stack(list(columns.values())), "%.4f", ",", header=",".join(columns), comments="")
    return path


def write_edf(path, samples, events, rate_hz=250):
    import edfio

    signals = [
        edfio.EdfSignal(row, rate_hz, label=name, physical_dimension="uV", physical_range=(-1000, 1000))
        for name, row in samples.items()
    ]
    edfio.Edf(signals, annotations=[edfio.EdfAnnotation(e.t_s, None, e.label) for e in events]).write(path)
    return path
