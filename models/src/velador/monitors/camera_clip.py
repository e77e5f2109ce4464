"""A whole video or skin trace: what a node would have reported, and one verdict on all of it.

Frames and traces are let go as they pass, so that only the results grow with the clip's length.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from velador.camera.beats import TimedBeats, gated_hrv, joined, time_beats
from velador.camera.expression import CLASSES, Expression
from velador.camera.rate import LEAST_SPAN_S, Method, Rate, drawn_wave, rate_between
from velador.camera.sighting import Sighting
from velador.camera.traces import History
from velador.monitors.camera_pulse import CameraPulseMonitor
from velador.monitors.expression import ExpressionMonitor, negative_pct
from velador.readings import SETTLING, Reading, Value
from velador.signals import Floats

TOO_BRIEF = "the clip is too short"
STRETCH_S, BLOCK_S = 20.0, 120.0
LEAST_SHARE = 1 / 3  # less of a clip than this cannot speak for the whole


@dataclass
class ClipPulse:
    hr_bpm: float | None = None
    withheld: str | None = None
    duration_s: float = 0.0
    pulse_pct: float = 0.0  # the share of the clip that `hr_bpm` rests on
    windows: list[Reading] = field(default_factory=list)
    hrv: dict[str, Value] = field(default_factory=dict)
    hrv_withheld: str | None = None
    beats_s: Floats | None = None
    waves: list[tuple[Floats, Floats]] = field(default_factory=list)  # times and samples, if asked for
    expressions: list[Reading] = field(default_factory=list)


def replay(sightings: Iterable[Sighting], expression: bool = True) -> Iterator[Reading]:
    """Every reading that a node's camera would have given."""
    monitors = (CameraPulseMonitor(), ExpressionMonitor()) if expression else (CameraPulseMonitor(),)
    for sighting in sightings:
        for monitor in monitors:
            yield from monitor.feed(sighting)


def commonest(reasons: Iterable[str | None]) -> str:
    counts = Counter(reason for reason in reasons if reason and reason != SETTLING)
    return max(counts, key=counts.__getitem__, default=TOO_BRIEF)


class WholeClip:
    """Judges a clip block by block, in stretches twice as long as a live window."""

    def __init__(self, method: Method, keep_waves: bool) -> None:
        self._method, self._keep_waves = method, keep_waves
        self._history = History(2 * BLOCK_S)
        self._rates: list[Rate] = []
        self._beats: list[TimedBeats] = []
        self._judged_s = 0.0
        self.result = ClipPulse()

    def add(self, sighting: Sighting) -> None:
        while sighting.t_s - self._judged_s > 1.5 * BLOCK_S:
            self._judge_block(self._judged_s + BLOCK_S)
        self._history.add(sighting)
        self.result.duration_s = sighting.t_s

    def finish(self) -> ClipPulse:
        result = self.result
        self._judge_block(result.duration_s)
        passed = [(rate.hr_bpm, rate.end_s - rate.start_s) for rate in self._rates if rate.hr_bpm]
        passed_s = sum(span_s for _, span_s in passed)
        if passed_s <= LEAST_SHARE * result.duration_s:
            result.withheld = result.hrv_withheld = commonest(rate.withheld for rate in self._rates)
            return result
        result.hr_bpm = round(sum(bpm * span_s for bpm, span_s in passed) / passed_s, 2)
        result.pulse_pct = round(100 * passed_s / result.duration_s, 1)
        timed = joined(self._beats)
        result.hrv, result.hrv_withheld = gated_hrv(timed, 0, result.duration_s)
        result.beats_s = timed.times_s[np.isfinite(timed.errors_ms)] if result.hrv else None
        return result

    def _judge_block(self, end_s: float) -> None:
        start_s, self._judged_s = self._judged_s, end_s
        edges_s = np.linspace(start_s, end_s, max(1, round((end_s - start_s) / STRETCH_S)) + 1).tolist()
        rates = [rate for n in range(len(edges_s) - 1) for rate in self._judge(edges_s[n], edges_s[n + 1])]
        traces = self._history.between(start_s, end_s)
        self._rates += rates
        self._beats.append(time_beats(traces, rates, self._method))
        if self._keep_waves and traces.span_s > 1:
            self.result.waves.append(drawn_wave(traces, self._method))

    def _judge(self, start_s: float, end_s: float) -> list[Rate]:
        """A stretch that fails is tried again in halves, since one movement spoils all of it."""
        rate, middle_s = rate_between(self._history, start_s, end_s, self._method), (start_s + end_s) / 2
        if rate.hr_bpm or middle_s - start_s < LEAST_SPAN_S:
            return [rate]
        return self._judge(start_s, middle_s) + self._judge(middle_s, end_s)


def clip_pulse(
    sightings: Iterable[Sighting], method: Method = "pos", *, waves: bool = False, expression: bool = False
) -> ClipPulse:
    """Times count from 0. `waves` and `expression` add what a report draws."""
    live, whole = CameraPulseMonitor(method, hrv=False), WholeClip(method, waves)
    faces = ExpressionMonitor() if expression else None
    for sighting in sightings:
        whole.add(sighting)
        whole.result.windows += live.feed(sighting)
        whole.result.expressions += faces.feed(sighting) if faces else []
    return whole.finish()


def clip_expression(sightings: Iterable[Sighting]) -> Expression:
    monitor = ExpressionMonitor()
    windows = [reading for sighting in sightings for reading in monitor.feed(sighting)]
    read = [window.values for window in windows if not window.withheld]
    if len(read) <= LEAST_SHARE * len(windows):
        return Expression(withheld=commonest(window.withheld for window in windows), windows=windows)
    probabilities = np.array([[values[name] for name in CLASSES] for values in read], np.float64).mean(0)
    return Expression(probabilities, None, windows, negative_pct([str(values["label"]) for values in read]))
