"""The step test's running result, from an EOG feed that has the target's position as a channel."""

from functools import lru_cache

import numpy as np

from velador.neuro.channels import eye_columns, in_degrees, is_stimulus
from velador.neuro.feed import RecentSignal
from velador.neuro.step_responses import LONGEST_ANSWER_S, find_steps
from velador.neuro.step_test import NOT_DEGREES, headline, run_step_test
from velador.neuro.traces import held
from velador.readings import NO_SIGNAL, Reading
from velador.signals import Chunk, Floats

EVERY_S, LONGEST_TEST_S = 5.0, 180.0
PAUSE_S = 15.0  # with the target still, after which its next jump starts a new test
LEAD_IN_S = 2.0


@lru_cache(maxsize=8)
def stimulus_column(names: tuple[str, ...]) -> int | None:
    return next((n for n, name in enumerate(names) if is_stimulus(name)), None)


class StepTestMonitor:
    """Reports while a test runs; its last reading is the whole test's result."""

    def __init__(self, deg_per_unit: float | None = None) -> None:
        self.deg_per_unit = deg_per_unit
        self.recent = RecentSignal(keep_s=LONGEST_TEST_S, every_s=EVERY_S)
        self.reported_row = -1  # of the last step

    def feed(self, chunk: Chunk) -> list[Reading]:
        column = stimulus_column(chunk.channels)
        if column is None or not self.recent.add(chunk):
            return []
        signal = self.recent.joined()
        stimulus_deg = held(signal.samples[:, column])
        if not (span := self.new_span(stimulus_deg, signal.rate_hz)):
            return []
        horizontal, vertical = eye_columns(signal.channels)
        if horizontal is None:
            return [Reading(chunk.end_s, "step_test", "eog", withheld=NO_SIGNAL)]
        if not in_degrees(signal.channels[column], signal.unit):
            return [Reading(chunk.end_s, "step_test", "eog", withheld=NOT_DEGREES)]
        scale = self.deg_per_unit or (1.0 if in_degrees(signal.channels[horizontal], signal.unit) else None)
        lids = None if vertical is None else signal.samples[span, vertical]
        test = run_step_test(stimulus_deg[span], signal.samples[span, horizontal], signal.rate_hz, scale, lids)
        values = {} if test.withheld else headline([test])
        return [Reading(signal.start_s + span.stop / signal.rate_hz, "step_test", "eog", values, test.withheld)]

    def new_span(self, stimulus_deg: Floats, rate_hz: float) -> slice | None:
        """The rows of the current test up to its last answered step, if that step is new."""
        rows = np.array([round(step.t_s * rate_hz) for step in find_steps(stimulus_deg, rate_hz)], dtype=np.intp)
        stop, answer = len(stimulus_deg), round(LONGEST_ANSWER_S * rate_hz)
        if len(rows) and stop - rows[-1] < answer:  # its answer may still be under way
            stop, rows = rows[-1], rows[:-1]
        first_row = self.recent.rows - len(stimulus_deg)
        if not len(rows) or first_row + rows[-1] <= self.reported_row:
            return None
        self.reported_row = first_row + rows[-1]
        first = rows[np.diff(rows, prepend=-np.inf) > PAUSE_S * rate_hz][-1]
        return slice(int(max(first - LEAD_IN_S * rate_hz, 0)), int(min(stop, rows[-1] + answer)))
