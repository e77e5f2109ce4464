"""What the simulated boards measure."""

from collections.abc import Callable

import numpy as np

from velador.neuro.simulated import eeg_uv, eog_uv
from velador.signals import Floats

Signal = Callable[[Floats], Floats]  # times to a row of samples for each


def ppg_counts(times_s: Floats, bpm: float, rng: np.random.Generator) -> Floats:
    """A pulse and its reflection, in the counts of a 12-bit converter; breathing and slower waves vary its rate."""
    sways = ((0.25, 0.022), (0.093, 0.04), (0.061, 0.03), (0.013, 0.25))  # Hz, and beats either way
    beats = bpm / 60 * times_s + sum(size * np.sin(2 * np.pi * hz * times_s + bpm) for hz, size in sways)
    phase = beats % 1
    wave = np.exp(-(((phase - 0.25) / 0.1) ** 2)) + 0.45 * np.exp(-(((phase - 0.52) / 0.17) ** 2))
    breath = np.sin(2 * np.pi * 0.25 * times_s)
    return np.asarray(np.round(1800 + 500 * wave + 25 * breath + rng.normal(0, 3, len(times_s)))[:, None])


def signal_of(kind: str, bpm: float) -> tuple[Signal, tuple[str, ...]]:
    rng = np.random.default_rng(0)
    if kind == "ppg":
        return lambda times_s: ppg_counts(times_s, bpm, rng), ("ppg",)
    if kind == "eog":
        return lambda times_s: eog_uv(times_s, rng), ("eog_h", "eog_v")
    return lambda times_s: eeg_uv(times_s, 8, rng), tuple(f"ch{n}" for n in range(1, 9))
