"""How the camera's heart rate compares with a contact sensor's on the same bed."""

from collections import deque

import numpy as np

from velador.readings import Value

DISAGREES = "the camera and the contact sensor disagree: check that both are on the same person"
MOST_GAP_BPM = 15
FRESH_S = 10.0
WINDOW_S = 300.0
LEAST_PAIRS = 10


class Agreement:
    def __init__(self) -> None:
        self._contact: tuple[float, float] | None = None
        self._differences: deque[tuple[float, float]] = deque()

    def note(self, t_s: float, contact_bpm: Value) -> None:
        if isinstance(contact_bpm, int | float):
            self._contact = t_s, contact_bpm

    def compare(self, t_s: float, camera_bpm: float) -> tuple[dict[str, Value], str | None]:
        """Bland and Altman's bias and 95% limits, withheld pairs included; and why to withhold this one, if at all."""
        if not self._contact or abs(t_s - self._contact[0]) > FRESH_S:
            return {}, None
        difference = camera_bpm - self._contact[1]
        self._differences.append((t_s, difference))
        while not t_s - WINDOW_S <= self._differences[0][0] <= t_s:
            self._differences.popleft()
        values: dict[str, Value] = {"contact_difference_bpm": round(difference, 1)}
        if len(self._differences) >= LEAST_PAIRS:
            recent = np.array(self._differences)[:, 1]
            values["agreement_bias_bpm"] = round(float(recent.mean()), 1)
            values["agreement_limits_bpm"] = round(1.96 * float(recent.std(ddof=1)), 1)
        return values, DISAGREES if abs(difference) > MOST_GAP_BPM else None
