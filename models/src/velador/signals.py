"""Sampled signals: a Recording is a whole file, and a Chunk is the next piece of a feed."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from velador.errors import InputError

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Indices = NDArray[np.intp]
RATE_DRIFT = 0.02
SHORTEST_BEAT_GAP_S = 0.15


@dataclass(frozen=True)
class Event:
    t_s: float
    label: str
    duration_s: float = 0.0


class Channel:
    """Evenly spaced samples from the recording's start, NaN where one is missing. An unknown unit is empty.

    A binary file's channel is decoded each time `samples` is read, so that a long recording is never in memory whole.
    """

    def __init__(self, name: str, rate_hz: float, unit: str, samples: Floats | Callable[[], Floats]) -> None:
        self.name, self.rate_hz, self.unit, self._samples = name, rate_hz, unit, samples

    def __repr__(self) -> str:
        return f"Channel({self.name!r}, rate_hz={self.rate_hz:g}, unit={self.unit!r})"

    @property
    def samples(self) -> Floats:
        return self._samples() if callable(self._samples) else self._samples

    def with_unit(self, unit: str) -> "Channel":
        return Channel(self.name, self.rate_hz, unit, self._samples)


@dataclass(frozen=True)
class Beats:
    """Heartbeats, and for each interval between two of them whether it was measured well enough to use."""

    times_s: Floats
    usable: Flags
    span_s: tuple[float, float]  # the stretch in which they were looked for
    absence: str | None = None  # why no interval is usable, where the signal tells
    precise: Flags | None = None  # where known: timed well enough for variability, not only for a rate
    noise_ms: Floats | None = None  # where known, for each beat: how much the wave's noise may have moved it

    @classmethod
    def from_times(cls, times_s: ArrayLike, usable: ArrayLike | None = None) -> "Beats":
        times = np.asarray(times_s, dtype=np.float64)
        if times.ndim != 1 or not np.isfinite(times).all() or (np.diff(times) <= 0).any():
            raise InputError("Beat times must be one list of rising numbers, in seconds.")
        span_s = (float(times[0]), float(times[-1])) if times.size else (0.0, 0.0)
        return cls(times, flags(usable, max(times.size - 1, 0)), span_s)

    @classmethod
    def from_intervals(
        cls, intervals_ms: ArrayLike, usable: ArrayLike | None = None, ends_s: ArrayLike | None = None
    ) -> "Beats":
        """A NaN or zero interval is unusable. With `ends_s`, so is the time that no interval accounts for."""
        lengths_s = np.asarray(intervals_ms, dtype=np.float64) / 1000
        known = np.isfinite(lengths_s) & (lengths_s > 1e-6)
        if lengths_s.ndim != 1 or (lengths_s < 0).any():
            raise InputError("Intervals must be one list of positive numbers, in milliseconds.")
        if not known.any():
            return cls.from_times([])
        if np.median(lengths_s[known]) < 0.005:
            raise InputError("These intervals look like seconds. Give them in milliseconds.")
        good = flags(usable, lengths_s.size) & known
        lengths_s = np.where(known, lengths_s, np.median(lengths_s[known]))
        if ends_s is None:
            return cls.from_times(np.r_[0, np.cumsum(lengths_s)], good)
        ends = np.asarray(ends_s, dtype=np.float64)
        gaps_s = np.diff(ends) - lengths_s[1:]
        after_gap = np.flatnonzero(gaps_s > SHORTEST_BEAT_GAP_S) + 1
        steps_s = np.insert(lengths_s, after_gap, gaps_s[after_gap - 1])
        return cls.from_times(ends[0] - lengths_s[0] + np.r_[0, np.cumsum(steps_s)], np.insert(good, after_gap, False))

    @property
    def intervals_ms(self) -> Floats:
        return np.diff(self.times_s) * 1000

    def between(self, start_s: float, end_s: float) -> "Beats":
        first, last = np.searchsorted(self.times_s, start_s), np.searchsorted(self.times_s, end_s, "right")
        span_s = (max(start_s, self.span_s[0]), min(end_s, self.span_s[1]))
        inside = slice(first, max(first, last - 1))
        precise = None if self.precise is None else self.precise[inside]
        noise_ms = None if self.noise_ms is None else self.noise_ms[first:last]
        return Beats(self.times_s[first:last], self.usable[inside], span_s, self.absence, precise, noise_ms)

    def first(self, count: int) -> "Beats":
        return self if count >= len(self.times_s) else self.between(-np.inf, float(self.times_s[count - 1]))


def flags(usable: ArrayLike | None, count: int) -> Flags:
    marks = np.ones(count, bool) if usable is None else np.asarray(usable, dtype=bool)
    if marks.shape != (count,):
        raise InputError(f"`usable` needs one flag for each of the {count} intervals, and has {marks.size}.")
    return marks


@dataclass(frozen=True)
class Recording:
    channels: tuple[Channel, ...]
    events: tuple[Event, ...] = ()
    notes: tuple[str, ...] = ()  # what the user should know of the file, such as that it is truncated
    beats: Beats | None = None  # of a file that lists intervals or beat times; it has no channels


@dataclass(frozen=True)
class Chunk:
    """Evenly spaced samples, a row a sample and a column a channel, NaN where one is missing.

    Times are on the feed's own axis: the monotonic clock on a node, seconds from the start in a file. A node measures
    the rate, so it varies slightly from chunk to chunk: take times from `times_s`, never from a count of samples.
    """

    start_s: float
    rate_hz: float
    samples: Floats
    channels: tuple[str, ...]
    unit: str = ""
    even: bool = True  # false where the board is seen to stall: rates still hold, but not single intervals

    @property
    def end_s(self) -> float:
        """When the sample after the last one is due."""
        return self.start_s + len(self.samples) / self.rate_hz

    @property
    def times_s(self) -> Floats:
        return self.start_s + np.arange(len(self.samples), dtype=np.float64) / self.rate_hz
