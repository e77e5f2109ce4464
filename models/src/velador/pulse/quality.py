"""Tells a pulse from noise, hum and an ECG by the beats' shape. Their timing has no say, so any rhythm can pass."""

from dataclasses import dataclass

import numpy as np

from velador.pulse.running import mirrored, running_median, running_sum
from velador.pulse.wave import TINY, Wave, runs, skewness
from velador.signals import Flags, Floats

NEIGHBOURS = 9
PHASES = np.arange(32) / 32 - 0.35  # one usual interval around the upstroke
UPSTROKE = PHASES[abs(PHASES - 0.05) < 0.28]
SLOWEST_UPSTROKE_S = 0.8  # past this interval, a slower heart waits longer but rises no more slowly
FEWEST_BEATS = 4
LOOSELY_ALIKE, NEAR_BEATS = 0.75, 7
MOST_DISTORTION = 0.2
LEAST_SIZE, SIZE_BEATS = 0.12, 41
TIMES_USUAL, PRECISE_DISTORTION = 6, (0.01, 0.06)
ALIGNED_PHASES, TEMPLATE_BEATS = (-0.3, 0.6), 121
GOOD_FIT, MOST_SHIFT_S = 0.9, 0.03
LEAST_LOPSIDEDNESS, LOPSIDEDNESS_PER_SCATTER = 0.2, 15
LEAST_STEEPNESS, STEEPNESS_PER_SCATTER = 0.35, 2.2
METRONOME_S, METRONOME_LOPSIDEDNESS = 0.001, 0.45  # a machine's hum is steadier than any heart
QRS_S, QRS_SHARPNESS = (-0.4, 0.2), 3.0  # far enough back to hold the QRS if a T wave was taken for the beat
HUM_S = 0.022
FLICKER_S, FLICKER_STEEPNESS = 0.008, 0.05  # a lamp's flicker has even harmonics, but falls just as it rises
JUMP_SHARE = 0.85


@dataclass(frozen=True)
class Verdict:
    """For each beat; each flag implies the one before it."""

    times_s: Floats  # refined
    sizes: Floats  # of the upstroke
    noise_ms: Floats  # about what this much distortion, in every beat, adds to RMSSD
    in_pulse: Flags  # it lies in a stretch that holds a pulse
    is_clean: Flags  # it is shaped like its neighbours, so it is a beat
    is_precise: Flags  # as much so as most are, so its time is good to a few milliseconds


def judge_beats(wave: Wave, beats_s: Floats, in_buzz: Flags) -> Verdict:
    in_pulse = np.zeros(len(beats_s), bool)
    if len(beats_s) < FEWEST_BEATS:
        return Verdict(beats_s, np.zeros(len(beats_s)), np.zeros(len(beats_s)), in_pulse, in_pulse, in_pulse)
    usual_s = running_median(np.gradient(beats_s), NEIGHBOURS)
    shapes = unit_rows(around(wave.slope, wave.rate_hz, beats_s, usual_s[:, None] * PHASES))
    neighbours = running_sum(shapes, NEIGHBOURS) - shapes
    likeness = running_median(correlation(shapes, neighbours), NEIGHBOURS)
    lopsided, convincing = judge_shapes(beats_s, shapes, neighbours, likeness)
    is_near = running_sum(convincing.astype(np.float64), NEAR_BEATS) > 0
    is_possible = (likeness > LOOSELY_ALIKE) & lopsided & is_near & ~in_buzz & ~are_jumps(wave, beats_s)
    for start, stop in zip(*runs(is_possible), strict=True):
        in_pulse[start:stop] = convincing[start:stop].sum() >= FEWEST_BEATS
    # Only the upstroke counts here: an early beat cuts short the tail of the one before it, and both are real.
    rises = around(wave.slope, wave.rate_hz, beats_s, np.minimum(usual_s, SLOWEST_UPSTROKE_S)[:, None] * UPSTROKE)
    sizes, rises = rises.std(axis=1), unit_rows(rises)
    distortion = 1 - correlation(rises, running_sum(rises, NEIGHBOURS) - rises)
    is_clean = in_pulse & (distortion < MOST_DISTORTION) & (sizes > LEAST_SIZE * running_median(sizes, SIZE_BEATS))
    usual = np.median(distortion[is_clean]) if is_clean.any() else 0
    is_precise = is_clean & (distortion < np.clip(TIMES_USUAL * usual, *PRECISE_DISTORTION))
    beats_s, noise_ms = beats_s.copy(), np.zeros(len(beats_s))
    if is_clean.sum() >= FEWEST_BEATS:
        beats_s[is_clean], noise_ms[is_clean] = aligned(wave, beats_s[is_clean], float(np.median(usual_s[is_clean])))
    return Verdict(beats_s, sizes, noise_ms, in_pulse, is_clean, is_precise)


def are_jumps(wave: Wave, beats_s: Floats) -> Flags:
    """Where one sample makes nearly all of each beat's change. Once smoothed, a drift in whole counts is a pulse."""
    starts = (np.r_[0, beats_s[1:] + beats_s[:-1]] / 2 * wave.raw_rate_hz).astype(np.intp)
    squares = wave.raw_steps * wave.raw_steps
    share = np.maximum.reduceat(squares, starts) / (np.add.reduceat(squares, starts) + TINY)
    return running_median(share, NEIGHBOURS) > JUMP_SHARE


def aligned(wave: Wave, beats_s: Floats, usual_s: float) -> tuple[Floats, Floats]:
    """Each beat moved to where the whole pulse fits its neighbours' best: the fall times it as well as the rise.

    With it comes its noise in milliseconds: the shift that would change its shape as much as it differs from theirs.
    """
    offsets_s = np.linspace(*ALIGNED_PHASES, len(PHASES)) * min(usual_s, 1)
    shapes = unit_rows(around(wave.slope, wave.rate_hz, beats_s, offsets_s))
    template = unit_rows(running_sum(shapes, TEMPLATE_BEATS))
    change = np.gradient(template, offsets_s[1] - offsets_s[0], axis=1)
    change -= template * (change * template).sum(axis=1, keepdims=True)
    fit = (shapes * template).sum(axis=1)
    sensitivity = (change * change).sum(axis=1) + TINY
    shift_s = np.clip((shapes * change).sum(axis=1) / sensitivity, -MOST_SHIFT_S, MOST_SHIFT_S)
    return beats_s - np.where(fit > GOOD_FIT, shift_s, 0), 1000 * np.sqrt(2 * abs(1 - fit) / sensitivity)


def judge_shapes(beats_s: Floats, shapes: Floats, neighbours: Floats, likeness: Floats) -> tuple[Flags, Flags]:
    """Where the wave is lopsided enough to be a pulse, and where it can only be one.

    Noise and hum fall as they rise: they have no even harmonics, or no skew in their slope. A pulse has at least one
    of the two, and the less its beats repeat, the more of it they must have.
    """
    count = min(len(shapes), NEIGHBOURS)
    steepness = running_sum(skewness(shapes), NEIGHBOURS) / count
    harmonics = abs(np.fft.rfft(neighbours + shapes))
    lopsidedness = np.linalg.norm(harmonics[:, 2::2], axis=1) / (np.linalg.norm(harmonics, axis=1) + TINY)
    unevenness_s = running_sum(mirrored(abs(np.diff(beats_s, 2)), 1), NEIGHBOURS) / count
    lopsided = lopsidedness > np.where(unevenness_s < METRONOME_S, METRONOME_LOPSIDEDNESS, LEAST_LOPSIDEDNESS)
    lopsided &= (unevenness_s > FLICKER_S) | (abs(steepness) > FLICKER_STEEPNESS)
    scatter = 1 - likeness
    is_steep = steepness > LEAST_STEEPNESS + STEEPNESS_PER_SCATTER * scatter
    return lopsided, is_steep | (lopsidedness > LOPSIDEDNESS_PER_SCATTER * scatter)


def sharpness(wave: Wave, beats_s: Floats) -> float:
    """How much of the mean beat the smoothing removes: little of a pulse, and most of a QRS complex."""
    offsets_s = np.arange(*QRS_S, 1 / wave.rate_hz)
    raw, smoothed = (around(x, wave.rate_hz, beats_s[:60], offsets_s).mean(axis=0) for x in (wave.steps, wave.slope))
    without_hum = np.hanning(2 * round(HUM_S * wave.rate_hz) + 1)
    return float(np.convolve(raw, without_hum / without_hum.sum(), "valid").var() / (smoothed.var() + TINY))


def around(values: Floats, rate_hz: float, beats_s: Floats, offsets_s: Floats) -> Floats:
    """A row a beat."""
    return np.interp((beats_s[:, None] + offsets_s) * rate_hz, np.arange(len(values)), values)


def unit_rows(rows: Floats) -> Floats:
    rows = rows - rows.mean(axis=1, keepdims=True)
    return np.asarray(rows / (np.linalg.norm(rows, axis=1, keepdims=True) + TINY))


def correlation(rows: Floats, others: Floats) -> Floats:
    return np.asarray((unit_rows(rows) * unit_rows(others)).sum(axis=1))
