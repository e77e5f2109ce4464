"""Saccades in free viewing, from an eye tracker's gaze or from EOG."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from velador.neuro.eog import LOWEST_RATE_HZ, RATE_HZ, STILL, TOO_SLOW, Movement, clean_eog, eye_events
from velador.neuro.main_sequence import Saccade
from velador.neuro.traces import bridged, running_median, stretches, touching, widened
from velador.signals import Flags, Floats

Points = NDArray[np.complex128]
SHORTEST_S = 0.2
SLOPE_REACH_S, WIDEST_REACH_S = 0.006, 0.012
QUIET_DEG_S = 10.0
VELOCITY_RATE_HZ = 190  # at 100 Hz the peaks read a third too low, and at 60 Hz half
BLOCK_S = 0.02
PURSUIT_BLOCKS, NOISE_BLOCKS = 15, 51
PEAK_DEG_S, PEAK_NOISES = 30.0, 5.0
EDGE_DEG_S, EDGE_NOISES = 15.0, 2.5
FASTEST_DEG_S, FASTEST_PURSUIT_DEG_S = 1200.0, 50.0
SMALLEST_DEG = 0.4
BRIEFEST_S, LONGEST_S = 0.01, 1.0
WOBBLE_S, LARGEST_WOBBLE_DEG = 0.05, 3.0
BLINK_GAP_S, LID_S = 0.02, 0.025
FROZEN_S, NOISY_S = 0.5, 2.0
FULL_TURN_DEG = 360
BEYOND_A_TURN = f"most of the gaze lies past {FULL_TURN_DEG}°: check its unit, and leave lost samples empty"
NO_VELOCITIES = f"peak velocities are withheld: gaze sampled under {VELOCITY_RATE_HZ} Hz misses them"
TOO_LITTLE = f"under {SHORTEST_S} s of usable signal: it is missing, flat or at the amplifier's limit"


@dataclass(frozen=True)
class Viewing:
    withheld: str | None
    saccades: list[Saccade] | None = None
    seen_s: float = 0.0
    blinks: int | None = None
    traces: dict[str, Floats] = field(default_factory=dict)  # to draw
    rate_hz: float = RATE_HZ


def gaze_saccades(x_deg: Floats, y_deg: Floats, rate_hz: float) -> Viewing:
    """Bursts of speed above the local noise, once smooth pursuit is taken out."""
    if rate_hz < LOWEST_RATE_HZ:
        return Viewing(TOO_SLOW)
    known = np.isfinite(x_deg) & np.isfinite(y_deg)
    lost = ~(np.maximum(np.abs(x_deg), np.abs(y_deg)) <= FULL_TURN_DEG)
    if (lost & known).sum() > known.sum() / 2:
        return Viewing(BEYOND_A_TURN)
    if (lost := lost | frozen(x_deg, y_deg, rate_hz)).any():
        x_deg, y_deg = np.where(lost, np.nan, x_deg), np.where(lost, np.nan, y_deg)
    gaze = bridged(x_deg) + 1j * bridged(y_deg)
    if (~lost).sum() < SHORTEST_S * rate_hz or not np.diff(gaze).any():
        return Viewing(TOO_LITTLE)
    track = Track(gaze, lost, rate_hz)
    saccades: list[Saccade] = []
    last = Movement(-len(gaze), 0, -1)
    for movement in track.bursts():
        if movement.peak <= last.offset:
            continue
        movement = replace(movement, onset=max(movement.onset, last.offset))
        if track.is_saccade(movement) and not (saccades and track.is_wobble(movement, last)):
            saccades.append(track.measured(last := movement))
    return Viewing(None, saccades, float((~lost).sum() / rate_hz), None, {"x": x_deg, "y": y_deg}, rate_hz)


def frozen(x_deg: Floats, y_deg: Floats, rate_hz: float) -> Flags:
    """Some trackers fill lost tracking with zeros or the last position. A signal with no noise rests like that too."""
    same = np.r_[False, (x_deg[1:] == x_deg[:-1]) & (y_deg[1:] == y_deg[:-1])]
    found = np.zeros(len(same), dtype=bool)
    starts, stops = stretches(same)
    long = stops - starts >= FROZEN_S * rate_hz
    for start, stop in zip(starts[long], stops[long], strict=True):
        found[start - 1 : stop] = True
    starts, stops = stretches(~same)
    return found & bool((stops - starts > NOISY_S * rate_hz).any())


class Track:
    """Gaze as complex degrees: x + iy."""

    def __init__(self, gaze: Points, lost: Flags, rate_hz: float) -> None:
        self.gaze, self.rate_hz = gaze, rate_hz
        self.velocity, steady = velocities(gaze, lost, rate_hz)
        across, down = (local_median(part, rate_hz, PURSUIT_BLOCKS) for part in (steady.real, steady.imag))
        drift = np.hypot(across, down)  # where this outruns any pursuit, it is a long, slowed saccade
        slowed = widened(touching(drift > EDGE_DEG_S, drift > FASTEST_PURSUIT_DEG_S), round(0.1 * rate_hz))
        slowed &= ~touching(slowed, lost)  # or else a closing lid
        across[slowed] = down[slowed] = np.nan
        self.burst = steady - (bridged(across) + 1j * bridged(down))
        self.speed = np.abs(self.burst)
        self.noise = local_median(bridged(np.where(slowed, np.nan, self.speed)), rate_hz, NOISE_BLOCKS)
        self.edge = np.maximum(EDGE_DEG_S, EDGE_NOISES * self.noise)
        self.blind = blind_spots(lost, self.speed, self.edge, rate_hz)

    def bursts(self) -> Iterator[Movement]:
        """Each lasts while the eye keeps going the way that it went at its fastest."""
        fast = self.speed > np.maximum(PEAK_DEG_S, PEAK_NOISES * self.noise)
        reach = round(LONGEST_S * self.rate_hz)
        for start, stop in zip(*stretches(fast), strict=True):
            peak = int(start + self.speed[start:stop].argmax())
            first, end = max(peak - reach, 0), min(peak + reach, len(self.gaze))
            along = (self.burst[first:end] * self.burst[peak].conjugate()).real / self.speed[peak]
            slow = first + np.flatnonzero(along < self.edge[peak])
            yield Movement(int(slow[slow < peak].max(initial=first)), peak, int(slow[slow > peak].min(initial=end - 1)))

    def amplitude_deg(self, movement: Movement) -> float:
        return float(abs(self.gaze[movement.offset] - self.gaze[movement.onset]))

    def is_saccade(self, movement: Movement) -> bool:
        """A tracker that mistakes the pupil jumps in less time than an eye can."""
        amplitude_deg, duration_s = self.amplitude_deg(movement), (movement.offset - movement.onset) / self.rate_hz
        return (
            amplitude_deg >= SMALLEST_DEG
            and duration_s >= BRIEFEST_S + amplitude_deg / FASTEST_DEG_S
            and not self.blind[movement.onset : movement.offset].any()
        )

    def is_wobble(self, movement: Movement, saccade: Movement) -> bool:
        """The iris and the lens swing on for a moment after the eye has stopped."""
        return (
            movement.onset - saccade.offset < WOBBLE_S * self.rate_hz
            and self.speed[movement.peak] < 1.5 * self.speed[saccade.peak]
            and self.amplitude_deg(movement) < LARGEST_WOBBLE_DEG
        )

    def measured(self, movement: Movement) -> Saccade:
        whole = movement.onset > 0 and movement.offset < len(self.gaze) - 1
        peak_deg_s = float(np.abs(self.velocity[movement.onset : movement.offset]).max())
        sizes = (
            (self.amplitude_deg(movement), peak_deg_s if self.rate_hz >= VELOCITY_RATE_HZ else None)
            if whole
            else (None, None)
        )
        return Saccade.rounded(movement.onset / self.rate_hz, movement.offset / self.rate_hz, *sizes)


def velocities(gaze: Points, lost: Flags, rate_hz: float) -> tuple[Points, Points]:
    """One to measure peaks with, and one to find them in, which is smoothed more the noisier the tracker is."""
    reach = max(int(SLOPE_REACH_S * rate_hz + 0.1), 1)
    velocity = steady = slope(gaze, rate_hz, reach)
    for wider in range(reach + 1, int(WIDEST_REACH_S * rate_hz + 0.1) + 1):
        apart = steady[~lost][:: 2 * wider]  # these share no sample, so they differ by noise and not by pursuit
        if np.mean(np.abs(np.diff(apart)) < np.sqrt(2) * QUIET_DEG_S) > 0.5:
            break
        steady = slope(gaze, rate_hz, wider)
    return velocity, steady


def slope(gaze: Points, rate_hz: float, reach: int) -> Points:
    """That of the best line through `reach` samples on each side."""
    ramp = np.arange(reach, -reach - 1, -1)
    return np.convolve(np.pad(gaze, reach, mode="edge"), ramp * rate_hz / (ramp @ ramp), "valid")


def local_median(values: Floats, rate_hz: float, blocks: int) -> Floats:
    """A running median of short blocks' means, which costs a fraction of one over every sample."""
    width = max(round(BLOCK_S * rate_hz), 1)
    means = values[: len(values) // width * width].reshape(-1, width).mean(axis=1)
    return np.asarray(
        np.interp(np.arange(len(values)), (np.arange(len(means)) + 0.5) * width, running_median(means, blocks))
    )


def blind_spots(lost: Flags, speed: Floats, edge: Floats, rate_hz: float) -> Flags:
    """Lost tracking and, around a blink, the false movement that a half-covered pupil makes."""
    blink = speed > FASTEST_DEG_S
    for start, stop in zip(*stretches(lost), strict=True):
        blink[start:stop] |= stop - start >= BLINK_GAP_S * rate_hz
    blind = widened(blink, round(LID_S * rate_hz))
    return touching(blind | widened(speed > edge, round(0.01 * rate_hz)), blind)


def eog_saccades(
    horizontal: Floats | None, vertical: Floats | None, rate_hz: float, deg_per_unit: float | None
) -> Viewing:
    """The same saccades that a node counts. With no calibration they have times but no sizes."""
    if rate_hz < LOWEST_RATE_HZ:
        return Viewing(TOO_SLOW)
    long_enough = [s if s is not None and len(s) >= SHORTEST_S * rate_hz else None for s in (horizontal, vertical)]
    cleaned = [None if samples is None else clean_eog(samples, rate_hz) for samples in long_enough]
    pair = [trace if trace and not trace.swamped and trace.unusable.mean() < 0.5 else None for trace in cleaned]
    if not (traces := [trace for trace in pair if trace]):
        return Viewing(TOO_LITTLE)
    blinks, movements = eye_events(*pair)
    if not blinks and not movements:
        return Viewing(STILL)
    position = np.column_stack([trace.position for trace in traces])
    speed = np.linalg.norm([trace.velocity for trace in traces], axis=0)
    saccades = []
    for m in movements:
        sizes = float(np.linalg.norm(position[m.offset] - position[m.onset])), speed[m.onset : m.offset + 1].max()
        deg, deg_s = (size * deg_per_unit if deg_per_unit else None for size in sizes)
        saccades.append(Saccade.rounded(m.onset / RATE_HZ, m.offset / RATE_HZ, deg, deg_s))
    seen_s = float((~traces[0].unusable).sum() / RATE_HZ)
    named = zip(("horizontal", "vertical"), pair, strict=True)
    drawn = {name: np.where(t.missing, np.nan, t.position * (deg_per_unit or 1)) for name, t in named if t}
    return Viewing(None, saccades, seen_s, len(blinks) if blinks or pair[1] else None, drawn)
