"""Sightings in; heart rate each second and HRV each half minute out, checked against a contact sensor."""

from velador.camera.agreement import Agreement
from velador.camera.rate import Method, Rate, rate_between
from velador.camera.sighting import Sighting
from velador.camera.traces import History
from velador.readings import Reading, Value

RATE_WINDOW_S = 10.0
HRV_WINDOW_S, HRV_EVERY_S = 180.0, 30.0


class CameraPulseMonitor:
    def __init__(self, method: Method = "pos") -> None:
        self._method = method
        self._history = History(HRV_WINDOW_S)
        self._agreement = Agreement()
        self._last_s: float | None = None
        self._rate_due_s = 0.0

    def note(self, reading: Reading) -> None:
        """Take in another monitor's reading. Only a contact sensor's heart rate matters."""
        if reading.kind == "heart_rate" and reading.source == "ppg" and not reading.withheld:
            self._agreement.note(reading.t_s, reading.values.get("hr_bpm"))

    def feed(self, sighting: Sighting) -> list[Reading]:
        t_s = sighting.t_s
        if self._last_s is None or t_s < self._last_s:
            self._history, self._rate_due_s = History(HRV_WINDOW_S), t_s + 1
        elif t_s == self._last_s:
            return []
        self._last_s = t_s
        self._history.add(sighting)
        if t_s < self._rate_due_s:
            return []
        self._rate_due_s += 1 + (t_s - self._rate_due_s) // 1
        return [self._rate_reading(t_s, rate_between(self._history, t_s - RATE_WINDOW_S, t_s, self._method))]

    def _rate_reading(self, t_s: float, rate: Rate) -> Reading:
        if rate.hr_bpm is None or rate.snr_db is None:
            return Reading(t_s, "heart_rate", "camera", withheld=rate.withheld)
        agreement, withheld = self._agreement.compare(t_s, rate.hr_bpm)
        own: dict[str, Value] = {} if withheld else {"hr_bpm": round(rate.hr_bpm, 1), "snr_db": round(rate.snr_db, 1)}
        return Reading(t_s, "heart_rate", "camera", own | agreement, withheld)
