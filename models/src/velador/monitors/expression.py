"""Sightings in, the smoothed expression out, with E_MO: the share of negative expressions."""

from collections import Counter, deque

import numpy as np

from velador.camera.expression import NEGATIVE, NO_DETAIL, Expression, ExpressionModel, load_card, outside_training
from velador.camera.sighting import Crop, Sighting
from velador.readings import SETTLING, Reading, Value
from velador.signals import Floats

REPORT_EVERY_S = 2.0
SMOOTH_S = 3.5
LEAST_CROPS = 2
WINDOW_S = 180.0
LEAST_WINDOW_S = 30.0
LEAST_COVERAGE = 0.5


class ExpressionMonitor:
    def __init__(self) -> None:
        self._card = load_card()
        self.cards = {self._card.id: self._card}
        self._model = ExpressionModel()
        self._recent: deque[tuple[float, Floats]] = deque()
        self._labels: deque[tuple[float, str | None]] = deque()  # one a reading, None where it was withheld
        self._reasons: Counter[str] = Counter()
        self._reported_s: float | None = None

    def feed(self, sighting: Sighting) -> list[Reading]:
        t_s = sighting.t_s
        if self._reported_s is None or t_s < self._reported_s:
            self._reported_s = t_s
            self._recent.clear()
            self._labels.clear()
        if sighting.withheld:
            self._reasons[sighting.withheld] += 1
        elif sighting.crop:
            self._classify(t_s, sighting.crop)
        if t_s - self._reported_s < REPORT_EVERY_S:
            return []
        self._reported_s = t_s
        reading = self._report(t_s)
        self._reasons.clear()
        return [reading]

    def _classify(self, t_s: float, crop: Crop) -> None:
        if reason := outside_training(crop):
            self._reasons[reason] += 1
        else:
            self._recent.append((t_s, self._model.probabilities(crop.pixels)))

    def _report(self, t_s: float) -> Reading:
        while self._recent and self._recent[0][0] < t_s - SMOOTH_S:
            self._recent.popleft()
        while self._labels and self._labels[0][0] <= t_s - WINDOW_S:
            self._labels.popleft()
        if len(self._recent) < LEAST_CROPS:
            self._labels.append((t_s, None))
            reason = max(self._reasons, key=self._reasons.__getitem__, default=SETTLING if self._recent else NO_DETAIL)
            return Reading(t_s, "expression", "camera", withheld=reason, model=self._card.id)
        smoothed = Expression(np.mean([probabilities for _, probabilities in self._recent], axis=0))
        self._labels.append((t_s, smoothed.label))
        values: dict[str, Value] = {"label": smoothed.label, **(smoothed.by_class or {})}
        return Reading(t_s, "expression", "camera", values | self._negative_share(t_s), model=self._card.id)

    def _negative_share(self, t_s: float) -> dict[str, Value]:
        """Equation 4 of the paper, once the face has been read for long enough, and for half of the window."""
        window_s = min(WINDOW_S, t_s - self._labels[0][0] + REPORT_EVERY_S)
        labels = [label for _, label in self._labels if label]
        is_enough = len(labels) * REPORT_EVERY_S >= max(LEAST_WINDOW_S, LEAST_COVERAGE * window_s)
        return {"negative_pct": negative_pct(labels) if is_enough else None, "window_s": round(window_s, 1)}


def negative_pct(labels: list[str]) -> float:
    return round(100 * sum(label in NEGATIVE for label in labels) / len(labels), 1)
