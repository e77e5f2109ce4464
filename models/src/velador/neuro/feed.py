"""The recent past of an EEG or EOG feed, for monitors that look at it every few seconds."""

from collections import deque

import numpy as np

from velador.signals import RATE_DRIFT, Chunk


class RecentSignal:
    def __init__(self, keep_s: float, every_s: float) -> None:
        self.keep_s, self.every_s = keep_s, every_s
        self.chunks: deque[Chunk] = deque()
        self.due_s = 0.0

    def add(self, chunk: Chunk) -> bool:
        """Keep `chunk`, and say whether it is time for another look."""
        if not len(chunk.samples):
            return False
        if not self.chunks or not self.can_join(chunk):
            self.chunks.clear()
            self.due_s = chunk.start_s + self.every_s
        while self.chunks and self.chunks[0].end_s < chunk.start_s - self.keep_s:
            self.chunks.popleft()
        self.chunks.append(chunk)
        if chunk.end_s < self.due_s - 0.5 / chunk.rate_hz:
            return False
        self.due_s = chunk.end_s + self.every_s
        return True

    def can_join(self, chunk: Chunk) -> bool:
        last = self.chunks[-1]
        return (
            (chunk.channels, chunk.unit) == (last.channels, last.unit)
            and abs(chunk.rate_hz / last.rate_hz - 1) < RATE_DRIFT
            and -self.every_s / 10 < chunk.start_s - last.end_s < self.every_s
        )

    def joined(self) -> Chunk:
        """Everything kept as one chunk at the mean rate, with NaN across gaps."""
        first = last = self.chunks[0]
        parts = []
        for chunk in self.chunks:
            if (missing := round((chunk.start_s - last.end_s) * chunk.rate_hz)) > 0:
                parts.append(np.full((missing, len(chunk.channels)), np.nan))
            parts.append(chunk.samples)
            last = chunk
        samples = np.concatenate(parts, dtype=np.float64)
        return Chunk(first.start_s, len(samples) / (last.end_s - first.start_s), samples, last.channels, last.unit)
