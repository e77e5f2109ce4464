"""Sampled signals: a Recording is a whole file, and a Chunk is the next piece of a feed."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
RATE_DRIFT = 0.02


@dataclass(frozen=True)
class Event:
    t_s: float
    label: str
    duration_s: float = 0.0


@dataclass(frozen=True)
class Channel:
    """Evenly spaced samples from the recording's start, NaN where one is missing. An unknown unit is empty."""

    name: str
    rate_hz: float
    unit: str
    samples: Floats


@dataclass(frozen=True)
class Recording:
    channels: tuple[Channel, ...]
    events: tuple[Event, ...] = ()
    notes: tuple[str, ...] = ()  # what the user should know of the file, such as that it is truncated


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

    @property
    def end_s(self) -> float:
        """When the sample after the last one is due."""
        return self.start_s + len(self.samples) / self.rate_hz

    @property
    def times_s(self) -> Floats:
        return self.start_s + np.arange(len(self.samples), dtype=np.float64) / self.rate_hz

    def follows(self, earlier: "Chunk") -> bool:
        """Whether this carries on from `earlier`, with no gap, the same channels and nearly the same rate."""
        return (
            abs(self.start_s - earlier.end_s) * self.rate_hz < 0.5
            and abs(self.rate_hz / earlier.rate_hz - 1) < RATE_DRIFT
            and self.channels == earlier.channels
        )
