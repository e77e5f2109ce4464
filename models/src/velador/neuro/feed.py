"""The recent past of an EEG or EOG feed, for monitors that look at it every few seconds."""

from collections import deque
from dataclasses import replace

import numpy as np

from velador.signals import RATE_DRIFT, Chunk

GARBLED = 1e12  # beyond any converter, in any unit


class RecentSignal:
    def __init__(self, keep_s: float, every_s: float) -> None:
        self.keep_s, self.every_s = keep_s, every_s
        self.chunks: deque[Chunk] = deque()
        self.due_s = 0.0
        self.rows = 0  # ever added, gaps included: unlike a time, a row's number is the same at every look

    def add(self, chunk: Chunk) -> bool:
        """Keep `chunk`, and say whether it is time for another look."""
        if not len(chunk.samples):
            return False
        if not self.chunks or not self.can_join(chunk):
            self.chunks.clear()
            self.due_s = chunk.start_s + self.every_s
        elif (missing := round((chunk.start_s - self.chunks[-1].end_s) * chunk.rate_hz)) > 0:
            gap = np.full((missing, len(chunk.channels)), np.nan)
            self.keep(replace(chunk, start_s=self.chunks[-1].end_s, samples=gap))
        self.keep(chunk)
        if chunk.end_s < self.due_s - 0.5 / chunk.rate_hz:
            return False
        self.due_s = chunk.end_s + self.every_s
        return True

    def keep(self, chunk: Chunk) -> None:
        while self.chunks and self.chunks[0].end_s < chunk.start_s - self.keep_s:
            self.chunks.popleft()
        self.chunks.append(chunk)
        self.rows += len(chunk.samples)

    def can_join(self, chunk: Chunk) -> bool:
        last = self.chunks[-1]
        return (
            (chunk.channels, chunk.unit) == (last.channels, last.unit)
            and abs(chunk.rate_hz / last.rate_hz - 1) < RATE_DRIFT
            and -self.every_s / 10 < chunk.start_s - last.end_s < self.every_s
        )

    def joined(self) -> Chunk:
        """Everything kept as one chunk at the mean rate, with NaN across gaps."""
        first, last = self.chunks[0], self.chunks[-1]
        samples = np.concatenate([chunk.samples for chunk in self.chunks], dtype=np.float64)
        samples[np.abs(samples) > GARBLED] = np.nan
        return Chunk(first.start_s, len(samples) / (last.end_s - first.start_s), samples, last.channels, last.unit)
