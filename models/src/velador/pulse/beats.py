"""Heartbeats in a pulse wave (PPG) of either polarity, in any unit, with NaN where a sample is missing."""

import numpy as np
from numpy.typing import ArrayLike

from velador.errors import InputError
from velador.pulse import quality
from velador.pulse.rhythm import LONGEST_MS
from velador.pulse.running import running_median
from velador.pulse.upstrokes import REFRACTORY_S, find_upstrokes
from velador.pulse.wave import prepare
from velador.readings import NO_SIGNAL
from velador.signals import Beats, Flags, Floats

NO_PULSE = "no pulse in the signal"
NOT_A_PULSE_WAVE = "the signal looks like an ECG, not a pulse wave"
LOWEST_RATE_HZ, HIGHEST_RATE_HZ = 15, 100_000
BLOCK_S, OVERLAP_S, SEAM_S = 600, 20, 0.003
EDGE_S = 0.2  # an upstroke this near a gap is bent by it
DISTURBANCE_S, LULL_SIZE = 45, 0.06


def find_beats(samples: ArrayLike, rate_hz: float) -> Beats:
    """Beats in seconds from the first sample. A long wave is searched in blocks, which bounds the memory."""
    wave = np.asarray(samples, dtype=np.float64)
    if wave.ndim != 1:
        raise InputError(f"A pulse wave is one list of samples, and this has the shape {wave.shape}.")
    check_rate(rate_hz)
    size, overlap = round(BLOCK_S * rate_hz), round(OVERLAP_S * rate_hz)
    times_s, marks, absences, latest_s = [np.empty(0)], [np.empty((2, 0), bool)], set(), -np.inf
    noise_ms = [np.empty(0)]
    for start in range(0, len(wave), size):
        first = max(start - overlap, 0)
        block = find_in_block(wave[first : start + size + overlap], rate_hz)
        absences.add(block.absence)
        block_s = block.times_s + first / rate_hz
        is_new = (block_s > max(latest_s + REFRACTORY_S, start / rate_hz - 1)) & (block_s < (start + size) / rate_hz)
        if is_new.any():
            # An interval across a seam counts only if both blocks timed its first beat alike.
            is_joined = is_new[:-1] | (abs(block_s[:-1] - latest_s) < SEAM_S)
            marks.append(np.pad(np.array([block.usable, block.precise]) & is_joined, ((0, 0), (1, 0)))[:, is_new])
            times_s.append(block_s[is_new])
            noise_ms.append(np.asarray(block.noise_ms)[is_new])
            latest_s = times_s[-1][-1]
    usable, precise = np.hstack(marks)[:, 1:]
    absence = None if None in absences else next((a for a in (NOT_A_PULSE_WAVE, NO_PULSE) if a in absences), NO_SIGNAL)
    return Beats(
        np.concatenate(times_s), usable, (0.0, len(wave) / rate_hz), absence, precise, np.concatenate(noise_ms)
    )


def check_rate(rate_hz: float) -> None:
    if not LOWEST_RATE_HZ <= rate_hz <= HIGHEST_RATE_HZ:
        raise InputError(
            f"{rate_hz:.4g} samples a second is no pulse wave's rate, which is {LOWEST_RATE_HZ} to {HIGHEST_RATE_HZ:,}."
            " Check the rate. A list of heart rates gives no beats: export the wave or the intervals."
        )


def find_in_block(samples: Floats, rate_hz: float) -> Beats:
    span_s = (0.0, len(samples) / rate_hz)

    def no_beats(reason: str) -> Beats:
        return Beats(np.empty(0), np.empty(0, bool), span_s, reason)

    if (wave := prepare(samples, rate_hz)) is None:
        return no_beats(NO_SIGNAL)
    verdict = quality.judge_beats(wave, *find_upstrokes(wave))
    times_s = verdict.times_s
    if not verdict.is_clean.any() or np.median(np.diff(times_s)) > LONGEST_MS / 1000:
        return no_beats(NO_PULSE)
    if quality.sharpness(wave, times_s[verdict.is_clean]) > quality.QRS_SHARPNESS:
        return no_beats(NOT_A_PULSE_WAVE)

    dead_s = np.r_[-1 / wave.rate_hz, np.flatnonzero(wave.dead) / wave.rate_hz, span_s[1]]
    unbroken = np.searchsorted(dead_s, times_s[:-1] - EDGE_S) == np.searchsorted(dead_s, times_s[1:] + EDGE_S)
    usable, precise = (np.r_[good[:-1] & good[1:] & unbroken, False] for good in (verdict.is_clean, verdict.is_precise))
    listed = verdict.in_pulse | in_disturbance(verdict)
    return Beats(times_s[listed], usable[listed][:-1], span_s, None, precise[listed][:-1], verdict.noise_ms[listed])


def in_disturbance(verdict: quality.Verdict) -> Flags:
    """Rises between two stretches of pulse. Under a short movement they are mostly beats; in a lull they are noise."""
    pulse_s = verdict.times_s[verdict.in_pulse]
    gaps_s = np.diff(np.r_[-np.inf, pulse_s, np.inf])[np.searchsorted(pulse_s, verdict.times_s)]
    pulse_size = np.interp(
        verdict.times_s, pulse_s, running_median(verdict.sizes[verdict.in_pulse], quality.SIZE_BEATS)
    )
    return np.asarray((gaps_s < DISTURBANCE_S) & (running_median(verdict.sizes, 5) > LULL_SIZE * pulse_size))
