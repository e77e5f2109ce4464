"""Colours over time, on the frames' own timestamps."""

from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from velador.camera.geometry import Points
from velador.camera.sighting import Sighting
from velador.signals import Floats

GAP_S = 0.45  # two frames in a row lost at 7.5 fps are still no gap
MOST_UNPACKED = 128


@dataclass(frozen=True)
class Traces:
    """A row for each frame that showed a usable face; colours are (frames, areas, R G B)."""

    t_s: Floats
    skin: Floats
    rectangle: Floats
    background: Floats
    position: Points

    def between(self, start_s: float, end_s: float) -> "Traces":
        rows = slice(np.searchsorted(self.t_s, start_s), np.searchsorted(self.t_s, end_s, "right"))
        return Traces(*(column[rows] for column in vars(self).values()))

    @property
    def span_s(self) -> float:
        return float(self.t_s[-1] - self.t_s[0]) if len(self.t_s) else 0.0

    @property
    def seen_s(self) -> float:
        steps = np.diff(self.t_s)
        return float(steps[steps <= GAP_S].sum())

    @property
    def frame_s(self) -> float:
        return float(np.median(np.diff(self.t_s)))

    def evenly(self, values: Floats, rate_hz: float) -> Floats:
        """Columns of values at an even rate from the first frame, each sample the mean over its own period.

        A gap is bridged level, since the face may come back in another light.
        """
        steps = np.diff(self.t_s)[:, None]
        rises = np.diff(values, axis=0) * (steps <= GAP_S)
        levels = np.cumsum(rises, axis=0) - rises
        areas = (levels + rises / 2) * steps
        edges_s = self.t_s[0] + np.arange(int(self.span_s * rate_hz) + 1) / rate_hz
        row = np.minimum(np.searchsorted(self.t_s, edges_s, "right") - 1, len(steps) - 1)
        into = (edges_s - self.t_s[row])[:, None]
        integral = (np.cumsum(areas, axis=0) - areas)[row] + into * (levels[row] + rises[row] * into / steps[row] / 2)
        return np.asarray(np.diff(integral, axis=0) * rate_hz, np.float64)


def pack(sightings: Sequence[Sighting]) -> Traces:
    return Traces(*(np.array([getattr(s, name) for s in sightings]) for name in Traces.__dataclass_fields__))


class History:
    """The last `keep_s` of sightings, packed into arrays."""

    def __init__(self, keep_s: float) -> None:
        self.keep_s = keep_s
        self.last_seen_s = -np.inf
        self._fresh: list[Sighting] = []
        self._blocks: deque[Traces] = deque()
        self._reasons: deque[tuple[float, str]] = deque()

    def add(self, sighting: Sighting) -> None:
        if sighting.withheld:
            self._reasons.append((sighting.t_s, sighting.withheld))
        else:
            self._fresh.append(sighting)
            self.last_seen_s = sighting.t_s
            if len(self._fresh) >= MOST_UNPACKED:
                self._pack()
        while self._reasons and self._reasons[0][0] < sighting.t_s - self.keep_s:
            self._reasons.popleft()
        while self._blocks and self._blocks[0].t_s[-1] < sighting.t_s - self.keep_s:
            self._blocks.popleft()

    def between(self, start_s: float, end_s: float) -> Traces:
        self._pack()
        blocks = [vars(block).values() for block in self._blocks if block.t_s[-1] >= start_s] or [
            vars(pack([])).values()
        ]
        return Traces(*map(np.concatenate, zip(*blocks, strict=True))).between(start_s, end_s)

    def usual_reason(self, start_s: float, end_s: float) -> str | None:
        """Why the face was most often withheld in that time."""
        reasons = Counter(reason for t_s, reason in self._reasons if start_s <= t_s <= end_s)
        return max(reasons, key=reasons.__getitem__, default=None)

    def _pack(self) -> None:
        if self._fresh:
            self._blocks.append(pack(self._fresh))
            self._fresh.clear()
