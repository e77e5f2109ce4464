"""Running ERP peaks, from an EEG feed that has a marker channel."""

from collections import Counter, deque
from dataclasses import replace

import numpy as np

from velador.files.markers import trigger_events
from velador.neuro.channels import is_marker
from velador.neuro.epochs import cut_run
from velador.neuro.erp import average_runs
from velador.neuro.erp_results import erp_readings
from velador.neuro.erp_settings import ErpSettings
from velador.neuro.feed import RecentSignal
from velador.neuro.runs import BACKGROUND_RATE_HZ, Run
from velador.neuro.traces import held
from velador.readings import Reading
from velador.signals import Channel, Chunk

EVERY_S = 10.0
CONTEXT_S = 30.0  # for the 0.1 Hz high-pass to settle in
PAUSE_S = 60.0  # with no marker, after which the next one starts a new average
MOST_PIECES, MOST_TRIALS, MOST_LABELS = 120, 1000, 8


class ErpMonitor:
    """Every 10 s the new trials are cut as a short run, and all such runs are pooled as a file's would be."""

    def __init__(self, settings: ErpSettings | None = None) -> None:
        self.settings = settings or ErpSettings()
        self.recent = RecentSignal(keep_s=CONTEXT_S + EVERY_S, every_s=EVERY_S)
        self.pieces: deque[Run] = deque(maxlen=MOST_PIECES)
        self.done_row = 0
        self.last_s = -np.inf
        self.layout: tuple[tuple[str, ...], str] = ((), "")
        self.marker: int | None = None

    def feed(self, chunk: Chunk) -> list[Reading]:
        if (chunk.channels, chunk.unit) != self.layout:
            self.layout = chunk.channels, chunk.unit
            self.marker = next((n for n, name in enumerate(chunk.channels) if is_marker(name)), None)
            self.pieces.clear()
        if self.marker is None or not self.recent.add(chunk):
            return []
        piece = self.new_piece(self.recent.joined(), self.marker)
        if not isinstance(piece, Run):
            return [Reading(chunk.end_s, "erp", "eeg", withheld=piece)] if piece else []
        if abs(chunk.end_s - self.last_s) > PAUSE_S + EVERY_S / 2:
            self.pieces.clear()
        self.last_s = chunk.end_s
        self.pieces.append(piece)
        while sum(len(piece.labels) for piece in self.pieces) > MOST_TRIALS:
            self.pieces.popleft()
        return self.readings(chunk.end_s, piece.has_unit)

    def new_piece(self, signal: Chunk, marker: int) -> Run | str | None:
        """The trials that have ended since the last look."""
        first_row = self.recent.rows - len(signal.samples)
        tail_s = (self.settings.epoch_ms[1] + max(self.settings.delay_ms, 0)) / 1000 + 0.5
        start, stop = max(self.done_row - first_row, 0), len(signal.samples) - round(tail_s * signal.rate_hz)
        self.done_row = first_row + stop
        codes = signal.samples[:, marker]
        # Where a gap ends on a new code, nobody knows when its stimulus came.
        events = [
            event
            for event in trigger_events(held(codes), signal.rate_hz)
            if max(start, 1) <= (row := round(event.t_s * signal.rate_hz)) < stop and np.isfinite(codes[row - 1])
        ]
        if not events:
            return None
        channels = [
            Channel(name, signal.rate_hz, signal.unit, signal.samples[:, n]) for n, name in enumerate(signal.channels)
        ]
        run = cut_run(channels, events, self.settings)
        if isinstance(run, str):
            return run
        first, last = (round(row / signal.rate_hz * BACKGROUND_RATE_HZ) for row in (start, stop))
        return replace(
            run, onsets_s=run.onsets_s - first / BACKGROUND_RATE_HZ, background=run.background[:, first:last].copy()
        )

    def readings(self, t_s: float, has_unit: bool) -> list[Reading]:
        labels = Counter(label for piece in self.pieces for label in piece.labels)
        conditions = self.settings.conditions_for(label for label, _ in labels.most_common(MOST_LABELS))
        scalp = sum(not is_marker(name) for name in self.layout[0])
        settings = self.settings if scalp > 1 else replace(self.settings, reference="none")
        readings = erp_readings(average_runs(self.pieces, conditions, settings, in_counts=not has_unit), t_s)
        if not has_unit:
            for reading in readings:
                for key in [key for key in reading.values if key.endswith("_uv")]:
                    del reading.values[key]
        return readings
