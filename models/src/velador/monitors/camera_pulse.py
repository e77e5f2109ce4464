"""Sightings in; heart rate each second and HRV each half minute out, checked against a contact sensor."""

from collections import Counter, deque
from dataclasses import replace

from velador.camera.agreement import Agreement
from velador.camera.beats import TOO_BROKEN, gated_hrv, time_beats
from velador.camera.rate import Method, Rate, latest_rate
from velador.camera.sighting import Sighting
from velador.camera.traces import History
from velador.readings import SETTLING, Reading, Value

RATE_WINDOW_S = 10.0
HRV_WINDOW_S, HRV_EVERY_S = 180, 30


class CameraPulseMonitor:
    def __init__(self, method: Method = "pos", hrv: bool = True) -> None:
        self._method, self._with_hrv = method, hrv
        self._agreement = Agreement()
        self._history = History(HRV_WINDOW_S if hrv else RATE_WINDOW_S)
        self._rates: deque[Rate] = deque(maxlen=HRV_WINDOW_S)
        self._began_s = self._last_s = float("inf")

    def note(self, reading: Reading) -> None:
        """Take in another monitor's reading. Only a contact sensor's heart rate matters."""
        if reading.kind == "heart_rate" and reading.source == "ppg" and not reading.withheld:
            self._agreement.note(reading.t_s, reading.values.get("hr_bpm"))

    def feed(self, sighting: Sighting) -> list[Reading]:
        t_s = sighting.t_s
        if t_s == self._last_s:
            return []
        if t_s < self._last_s:
            self._begin(t_s)
        before_s, now_s = self._last_s - self._began_s, t_s - self._began_s
        self._last_s = t_s
        self._history.add(sighting)
        readings = [self._heart_rate(t_s)] if int(now_s) > int(before_s) else []
        if self._with_hrv and now_s // HRV_EVERY_S > before_s // HRV_EVERY_S:
            readings.append(self._hrv(t_s))
        return readings

    def _begin(self, t_s: float) -> None:
        self._began_s = self._last_s = t_s
        self._history = History(self._history.keep_s)
        self._rates.clear()

    def _heart_rate(self, t_s: float) -> Reading:
        rate = latest_rate(self._history, t_s - RATE_WINDOW_S, t_s, self._method)
        values: dict[str, Value] = {}
        if bpm := rate.hr_bpm:
            values, disagreement = self._agreement.compare(t_s, bpm)
            if disagreement:
                rate = replace(rate, hr_bpm=None, withheld=disagreement)
            else:
                values = {"hr_bpm": round(bpm, 1), "snr_db": round(rate.snr_db, 1), **values}
        self._rates.append(rate)
        return Reading(t_s, "heart_rate", "camera", values, rate.withheld)

    def _hrv(self, t_s: float) -> Reading:
        start_s = t_s - HRV_WINDOW_S
        if t_s - self._began_s < HRV_WINDOW_S:
            return Reading(t_s, "hrv", "camera", withheld=SETTLING)
        rates = [rate for rate in self._rates if rate.end_s > start_s]
        values, withheld = gated_hrv(time_beats(self._history.between(start_s, t_s), rates, self._method), start_s, t_s)
        reasons = Counter(rate.withheld for rate in rates)
        if withheld == TOO_BROKEN:
            withheld = max(reasons, key=reasons.__getitem__) or withheld
        return Reading(t_s, "hrv", "camera", values, withheld)
