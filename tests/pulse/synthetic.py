"""Pulse waves with known beats, and signals with none."""

import numpy as np
from scipy import signal


def beat_times(seconds, bpm, seed=0, breathing=0.04, scatter=0.005):
    rng, times = np.random.default_rng(seed), [-1.7]
    while times[-1] < seconds + 1:
        sway = breathing * np.sin(2 * np.pi * 0.21 * times[-1]) + rng.uniform(-scatter, scatter)
        times.append(times[-1] + 60 / bpm * (1 + sway))
    return np.array(times)


def pulse_wave(beats_s, seconds, rate_hz, noise=0.01, dicrotic=0.4, seed=0, sizes=(1,)):
    """Each beat's systolic wave and the dicrotic one after it, both shorter at a high rate."""
    t = np.arange(round(seconds * rate_hz)) / rate_hz
    width_s = 0.045 * min(np.median(np.diff(beats_s)), 1.2) ** 0.6
    wave = np.random.default_rng(seed).normal(0, noise, t.size)
    for beat_s, size in zip(beats_s, np.resize(sizes, len(beats_s)), strict=True):
        near = slice(*np.searchsorted(t, [beat_s, beat_s + 2]))
        x = (t[near] - beat_s) / width_s
        wave[near] += size * ((x / 3) ** 3 * np.exp(3 - x) + dicrotic * np.exp(-0.5 * ((x - 9) / 2) ** 2))
    return wave


def lifeless(seconds, rate_hz, seed=0):
    rng = np.random.default_rng(seed)
    t = np.arange(round(seconds * rate_hz)) / rate_hz
    noise, phase = rng.normal(size=t.size), 2 * np.pi * rng.uniform(0.7, 3) * t

    def band(low_hz, high_hz):
        return signal.sosfilt(signal.butter(2, [low_hz, high_hz], "band", fs=rate_hz, output="sos"), noise)

    return {
        "flat": np.full(t.size, 512.0),
        "white": noise,
        "last bit": np.round(0.25 * noise),
        "drift": np.cumsum(noise),
        "band": band(0.7, 3),
        "narrow band": band(1.0, 1.5),
        "slow band": band(0.3, 1),
        "sine": np.sin(phase) + 0.01 * noise,
        "noisy sine": np.sin(phase) + 0.3 * noise,
        "square": np.sign(np.sin(phase)) + 0.01 * noise,
        "drift in whole counts": np.round(phase / 2 / np.pi),
        "sawtooth": signal.sawtooth(phase) + 0.01 * noise,
        "mains": np.sin(2 * np.pi * 50.03 * t) + 0.3 * np.sin(2 * np.pi * 150.09 * t) + 0.02 * noise,
        "breathing": np.sin(2 * np.pi * 0.25 * t) + 0.3 * np.sin(np.pi * t) + 0.02 * noise,
    }
