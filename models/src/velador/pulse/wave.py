"""Makes a pulse wave ready to search: one working rate, gaps bridged, smoothed, and rising as the blood arrives."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from velador.pulse.running import mirrored, running_mean
from velador.signals import Flags, Floats, Indices

WORKING_HZ = 70  # the least; a wave is brought to under twice this by a whole factor, which adds no aliases
LOW_PASS_HZ, LOW_PASS_S = 7.0, 0.16
BASELINE_S = 1.2
HARMLESS_GAP_S = 0.03
FLAT_S = 1.5
GLITCH_STEPS = 4
POLARITY_S, PEAK_VOTE = 2.0, 0.5
TINY = 1e-100


@dataclass(frozen=True)
class Wave:
    rate_hz: float
    steps: Floats  # from sample to sample
    slope: Floats  # smoothed, and without the baseline's own slope
    dead: Flags  # missing or flat
    raw_rate_hz: float
    raw_steps: Floats  # at the sensor's own rate, where a jump still takes one sample


def prepare(samples: Floats, rate_hz: float) -> Wave | None:
    """None if the samples hold nothing but gaps and flat lines."""
    known = np.isfinite(samples)
    if not known.any():
        return None
    dead = long_runs(~known, max(HARMLESS_GAP_S * rate_hz, 1))
    if not known.all():
        samples = np.interp(np.arange(len(samples)), np.flatnonzero(known), samples[known])
    samples = without_glitches(samples)
    dead |= long_runs(np.r_[False, samples[1:] == samples[:-1]], FLAT_S * rate_hz)
    if (~dead).sum() < FLAT_S * rate_hz or not (size := np.ptp(samples)) > 0:
        return None
    samples, raw_rate_hz = (samples - samples[0]) / size, rate_hz
    level, dead, rate_hz = at_working_rate(samples, dead, rate_hz)
    steps = np.gradient(level)
    steps[dead | np.roll(dead, 1) | np.roll(dead, -1)] = 0  # a sensor comes back at another level
    slope = smooth(steps, low_pass(round(rate_hz)))
    half = round(BASELINE_S * rate_hz / 2)
    slope -= running_mean(running_mean(slope, half), half)
    if falls_with_blood(slope, round(POLARITY_S * rate_hz)):
        steps, slope = -steps, -slope
    return Wave(rate_hz, steps, slope, dead, raw_rate_hz, np.diff(samples))


def without_glitches(samples: Floats) -> Floats:
    """A garbled serial line gives one sample far from both of its neighbours."""
    if len(samples) < 3:
        return samples
    steps = np.diff(samples)
    sizes = abs(steps)
    some = sizes[:: len(sizes) // 2000 + 1]
    large = sizes > GLITCH_STEPS * np.sort(some)[int(0.98 * len(some))]
    rows = np.flatnonzero(large[:-1] & large[1:])
    rows = rows[steps[rows] * steps[rows + 1] < 0] + 1
    if rows.size:
        samples = samples.copy()
        samples[rows] = (samples[rows - 1] + samples[rows + 1]) / 2
    return samples


def runs(flags: Flags) -> tuple[Indices, Indices]:
    """Where each run of True starts, and where the next False is."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return edges[::2], edges[1::2]


def long_runs(flags: Flags, longer_than: float) -> Flags:
    starts, stops = runs(flags)
    is_long = stops - starts > longer_than
    found = np.zeros(len(flags), bool)
    for start, stop in zip(starts[is_long], stops[is_long], strict=True):
        found[start:stop] = True
    return found


def at_working_rate(samples: Floats, dead: Flags, rate_hz: float) -> tuple[Floats, Flags, float]:
    if (factor := int(rate_hz // WORKING_HZ)) > 1:
        whole = len(samples) // factor * factor
        # A triangle, not a box: it keeps far more of the mains' harmonics out of the pulse's band.
        means = smooth(samples, np.bartlett(2 * factor + 1) / factor)[:whole:factor]
        return means, np.asarray(dead[:whole].reshape(-1, factor).any(axis=1)), rate_hz / factor
    if (factor := int(np.ceil(WORKING_HZ / rate_hz))) > 1:
        places = np.arange((len(samples) - 1) * factor + 1) / factor
        return np.interp(places, np.arange(len(samples)), samples), dead.repeat(factor)[: len(places)], rate_hz * factor
    return samples, dead, rate_hz


@lru_cache(16)
def low_pass(rate_hz: int) -> Floats:
    half = round(LOW_PASS_S * rate_hz)
    taps = np.sinc(2 * LOW_PASS_HZ / rate_hz * np.arange(-half, half + 1)) * np.blackman(2 * half + 1)
    return np.asarray(taps / taps.sum())


def smooth(values: Floats, taps: Floats) -> Floats:
    return np.convolve(mirrored(values, len(taps) // 2), taps, "valid").astype(np.float64, copy=False)


def falls_with_blood(slope: Floats, length: int) -> bool:
    """Blood arrives faster than it leaves; where a sensor's filter hides that, its peaks are still the narrower side.

    Each stretch has one vote, so that a large artifact has no more. Cubing mutes the weak votes of noise.
    """
    length = min(length, len(slope))
    slopes = slope[len(slope) % length :].reshape(-1, length)
    votes = skewness(slopes) + PEAK_VOTE * skewness(np.cumsum(slopes, axis=1))
    return bool((np.clip(votes, -1, 1) ** 3).sum() < 0)


def skewness(rows: Floats) -> Floats:
    rows = rows - rows.mean(axis=1, keepdims=True)
    squares = rows * rows
    return np.asarray((squares * rows).mean(axis=1) / (squares.mean(axis=1) ** 1.5 + TINY))
