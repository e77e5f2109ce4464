"""An EOG channel cleaned as in Rojas et al. 2009, and the blinks and saccades in it. Nothing here needs a unit."""

from dataclasses import dataclass

import numpy as np

from velador.neuro.traces import bridged, clipped, low_pass, robust_sd, running_median, stretches, widened
from velador.signals import Flags, Floats

RATE_HZ = 200
LOW_PASS_HZ = 20
MEDIAN_SAMPLES = 5
LOWEST_RATE_HZ = 50
EDGE_SHARE = 0.1  # a movement starts and ends at this share of its peak velocity
NOISE_SDS = 6
HUM_SWAMPED = 300  # the RMS above the low-pass over the RMS below it
STILL = "no eye movements stand out: the eyes are still or shut, or an electrode is off"
TOO_SLOW = f"sampled too slowly: eye movements need {LOWEST_RATE_HZ} Hz"


def count(seconds: float) -> int:
    return round(seconds * RATE_HZ)


@dataclass(frozen=True)
class EyeTrace:
    """Position and velocity at 200 Hz, in the channel's own unit."""

    position: Floats
    velocity: Floats
    missing: Flags  # at or beside a gap
    railed: Flags  # at or beside the amplifier's limit, or stuck at one value
    noise: float  # the velocity's SD between movements
    swamped: bool

    @property
    def unusable(self) -> Flags:
        return self.missing | self.railed


@dataclass(frozen=True)
class Movement:
    """Sample numbers in an EyeTrace."""

    onset: int
    peak: int
    offset: int

    def overlaps(self, other: "Movement", margin: int = 0) -> bool:
        return self.onset <= other.offset + margin and other.onset <= self.offset + margin


def resampled(samples: Floats, rate_hz: float) -> Floats:
    places = np.arange(int((len(samples) - 1) * RATE_HZ / rate_hz) + 1) * (rate_hz / RATE_HZ)
    return np.asarray(np.interp(places, np.arange(len(samples)), samples))


def clean_eog(samples: Floats, rate_hz: float) -> EyeTrace:
    """A 20 Hz low-pass, which also removes mains hum, then 200 Hz and a median of five."""

    def beside(mask: Flags, reach_s: float) -> Flags:
        return resampled(widened(mask, round(reach_s * rate_hz)).astype(np.float64), rate_hz) > 0

    level = without_spikes(bridged(samples))
    level -= level[0]
    smooth = low_pass(level, rate_hz, LOW_PASS_HZ)
    position = running_median(resampled(smooth, rate_hz), MEDIAN_SAMPLES)
    velocity = np.gradient(position) * RATE_HZ
    missing, railed = beside(~np.isfinite(samples), 0.05), beside(at_rail(samples), 0.01)
    noise = velocity_noise(velocity[~(missing | railed)], np.abs(np.diff(samples)))
    swamped = robust_sd(level - smooth) > HUM_SWAMPED * robust_sd(smooth)
    return EyeTrace(position, velocity, missing, railed, noise, swamped)


def without_spikes(samples: Floats) -> Floats:
    """A lone wild sample, as a garbled line gives, would leave the low-pass looking like a movement."""
    before, after = np.r_[samples[1:2], samples[:-1]], np.r_[samples[1:], samples[-2:-1]]
    median = np.clip(samples, np.minimum(before, after), np.maximum(before, after))
    usual_step = np.quantile(np.abs(samples - before)[:: 1 + len(samples) // 5000], 0.75)
    return np.where(np.abs(samples - median) > 4 * usual_step, median, samples)


def at_rail(samples: Floats) -> Flags:
    """A signal without any noise also rests on its extremes, but it comes to them gently."""
    found, steps = clipped(samples), np.diff(samples)
    if found.any() and np.any(steps > 0) and not np.any(steps[1:] * steps[:-1] < 0):
        sizes = np.nan_to_num(np.abs(steps))
        return found & bool(sizes[np.diff(found)].max(initial=0) > 0.6 * sizes.max())
    return found


def velocity_noise(velocity: Floats, raw_steps: Floats) -> float:
    """Never below what a flicker of the last bit gives, nor the filter's own ripple on a noiseless trace."""
    if not len(velocity) or not (raw_steps > 0).any():
        return np.inf
    # The median flattens half of a quiet trace's wiggles, so the noise is taken from a wider quantile than a MAD's.
    spread = np.quantile(np.abs(velocity - np.median(velocity)), 0.68)
    return float(max(spread, 12 * raw_steps[raw_steps > 0].min(), 1e-3 * np.abs(velocity).max()))


def movement_at(velocity: Floats, peak: int, floor: float = 0.0) -> Movement:
    """The stretch around `peak` that stays above a tenth of it, and above `floor`."""
    start = max(peak - count(2.5), 0)
    near = velocity[start : peak + count(2.5)] * np.sign(velocity[peak])
    slow = start + np.flatnonzero(near < min(max(EDGE_SHARE * near[peak - start], floor), near[peak - start]))
    before, after = slow[slow < peak], slow[slow > peak]
    return Movement(
        int(before[-1]) if len(before) else start, peak, int(after[0]) if len(after) else start + len(near) - 1
    )


def find_movements(trace: EyeTrace) -> tuple[list[Movement], list[Movement]]:
    """The blinks, and the saccades, that stand well clear of the noise."""
    blinks: list[Movement] = []
    saccades: list[Movement] = []
    for movement in fast_movements(trace):
        if blinks and movement.overlaps(blinks[-1], count(0.05)):
            continue
        if blink := as_blink(trace, movement):
            blinks.append(blink)
        elif is_saccade(trace, movement) and not (saccades and movement.overlaps(saccades[-1], count(0.05))):
            saccades.append(movement)
    return blinks, saccades


def fast_movements(trace: EyeTrace) -> list[Movement]:
    """In time order, without the filter's ringing beside a much faster movement, or a burst of noise."""
    speed = np.abs(trace.velocity)
    fast = (np.abs(trace.velocity - np.median(trace.velocity)) > NOISE_SDS * trace.noise) & ~trace.unusable
    peaks = [int(start + speed[start:stop].argmax()) for start, stop in zip(*stretches(fast), strict=True)]
    return [
        movement_at(trace.velocity, peak, trace.noise)
        for peak in peaks
        if speed[peak] > max(0.25 * around(speed, peak, 0.1).max(), NOISE_SDS * np.median(around(speed, peak, 1.0)))
    ]


def around(values: Floats, at: int, reach_s: float) -> Floats:
    return values[max(at - count(reach_s), 0) : at + count(reach_s) + 1]


def as_blink(trace: EyeTrace, closing: Movement) -> Movement | None:
    """A blink turns straight back, briskly. A saccade holds, or sags slowly through an AC-coupled amplifier."""
    height = trace.position[closing.offset] - trace.position[closing.onset]
    after = slice(closing.offset, closing.offset + count(0.35))
    returned = (trace.position[closing.offset] - trace.position[after]) / (height or np.inf)
    opening = -trace.velocity[after][: count(0.15)] / trace.velocity[closing.peak]
    if returned.max() < 0.7 or returned[: count(0.12)].max() < 0.3 or opening.max() < 0.22:
        return None
    if opening[: count(0.08)].max() < 0.15:  # the eye rested first: a saccade away and one back
        return None
    end = closing.offset + int(np.argmax(returned >= 0.9 * returned.max()))
    shut = (trace.position[closing.onset : end] - trace.position[closing.onset]) / height > 0.5
    return Movement(closing.onset, closing.offset, end) if shut.sum() >= count(0.06) else None  # a spike is narrower


def is_saccade(trace: EyeTrace, movement: Movement) -> bool:
    """The new position must last, which a spike's does not, and be seen from start to end."""
    before, after = max(movement.onset - count(0.04), 0), min(movement.offset + count(0.06), len(trace.position) - 1)
    height = trace.position[movement.offset] - trace.position[movement.onset]
    kept = (trace.position[after] - trace.position[before]) / (height or np.inf)
    return kept > 0.5 and not trace.unusable[movement.onset : movement.offset + 1].any()


def eye_events(horizontal: EyeTrace | None, vertical: EyeTrace | None) -> tuple[list[Movement], list[Movement]]:
    """Blinks and saccades from either channel or both. A movement that shows in both counts once."""
    h_blinks, h_saccades = find_movements(horizontal) if horizontal else ([], [])
    v_blinks, v_saccades = find_movements(vertical) if vertical else ([], [])
    blinks = v_blinks if vertical else h_blinks
    saccades = apart_from(h_saccades, blinks)
    return blinks, sorted(saccades + apart_from(v_saccades, saccades), key=lambda movement: movement.onset)


def apart_from(movements: list[Movement], others: list[Movement]) -> list[Movement]:
    taken = np.zeros(max((other.offset for other in others), default=0) + count(0.05), dtype=bool)
    for other in others:
        taken[max(other.onset - count(0.03), 0) : other.offset + count(0.03)] = True
    return [movement for movement in movements if not taken[movement.onset : movement.offset + 1].any()]
