"""A contact pulse sensor, live: the heart rate every second, and HRV over a sliding window."""

import math
from collections import deque
from dataclasses import replace

import numpy as np

from velador.errors import InputError
from velador.pulse.beats import HIGHEST_RATE_HZ, LOWEST_RATE_HZ, NO_PULSE, find_beats
from velador.pulse.hrv import measure_hrv
from velador.pulse.presets import KUBIOS, Preset, find_preset
from velador.pulse.rhythm import judge_rhythm
from velador.readings import NO_SIGNAL, SETTLING, Reading
from velador.signals import RATE_DRIFT, Beats, Chunk, Floats

__all__ = ["DISTURBED", "NO_PULSE", "NO_SIGNAL", "WRONG_RATE", "PpgMonitor"]

DISTURBED = "the pulse is disturbed: keep the sensor still"
WRONG_RATE = "the sensor's sampling rate does not suit a pulse wave: set it to 25 to 1,000 Hz"
UNEVEN = "the board samples unevenly, which would pass for variability: make its program sample on a timer"
SEARCH_S = 20  # the signal in which each second's beats are looked for
RATE_S, FEWEST_INTERVALS = 8, 3
RHYTHM_S = 120
SETTLED_S = 4  # how long ago a beat must be for later signal not to change it
FIRST_RATE_S, PATIENCE_S = 5, 10
SILENT_S = 1.5
STALE_S, STALE_BEATS = 3.0, 2.0
LONGEST_WINDOW_S = 3600
OVERLAP_S = 0.05
EPSILON_S = 1e-5  # more than the rounding of a monotonic clock's large values


def has_precise(beats: Beats) -> bool:
    """Noise that follows a pulse can pass for a few more beats, but not for undistorted ones."""
    return beats.precise is not None and bool(beats.precise.any())


def current_rate_bpm(beats: Beats, irregular: bool) -> float | None:
    """From the last seconds' intervals, if there are enough of them and an undistorted one has only just ended."""
    now_s, rhythm, ends_s = beats.span_s[1], judge_rhythm(beats), beats.times_s[1:]
    counted = (rhythm.usable if irregular else rhythm.kept) & (ends_s > now_s - RATE_S)
    if counted.sum() < FEWEST_INTERVALS:
        return None
    mean_ms = float(beats.intervals_ms[counted].mean())
    fresh_s = max(STALE_S, STALE_BEATS * mean_ms / 1000) + mean_ms / 1000  # back to that interval's start
    return 60_000 / mean_ms if has_precise(beats.between(now_s - fresh_s, now_s)) else None


class PpgMonitor:
    """Readings fall on whole seconds from the first sample, and rest only on the samples before them."""

    _second: int  # of the next reading, from the first sample

    def __init__(self, preset: Preset | str = KUBIOS, window_s: float = 300, step_s: float = 30) -> None:
        if not (10 <= window_s <= LONGEST_WINDOW_S and 1 <= step_s <= LONGEST_WINDOW_S):
            raise InputError(
                f"The HRV window must be 10 to 3,600 s and its step 1 to 3,600 s, not {window_s} and {step_s}."
            )
        self.preset, self.window_s, self.step_s = find_preset(preset), window_s, step_s
        self._latest: Chunk | None = None
        self._uneven_s = -math.inf
        self._restart(0.0)

    def feed(self, chunk: Chunk) -> list[Reading]:
        if not len(chunk.samples):
            return []
        samples, times_s = chunk.samples[:, 0].astype(np.float64), chunk.times_s
        self._bridge_to(chunk)
        self._latest = chunk
        self._uneven_s = self._uneven_s if chunk.even else chunk.end_s
        readings = []
        while self._due_s < chunk.end_s + EPSILON_S:
            split = np.searchsorted(times_s, self._due_s - EPSILON_S)
            self._add(times_s[:split], samples[:split])
            times_s, samples = times_s[split:], samples[split:]
            readings += self._report(self._due_s, chunk.rate_hz)
            self._second += 1
        self._add(times_s, samples)
        return readings

    def _bridge_to(self, chunk: Chunk) -> None:
        """A gap becomes missing samples, with no readings: the node records it. Any other break is a new start."""
        latest = self._latest
        gap_s = chunk.start_s - latest.end_s if latest else math.inf
        if not (latest and -OVERLAP_S < gap_s < self.window_s and abs(chunk.rate_hz / latest.rate_hz - 1) < RATE_DRIFT):
            self._restart(chunk.start_s)
        elif (missing := round(gap_s * chunk.rate_hz)) > 0:
            self._add(latest.end_s + np.arange(missing) * gap_s / missing, np.full(missing, np.nan))
            self._second = max(self._second, math.ceil(chunk.start_s - self._start_s))

    def _restart(self, start_s: float) -> None:
        self._start_s = self._signal_since_s = start_s
        self._second, self._hrv_due_s = 1, self.step_s
        self._times_s, self._samples = np.empty(0), np.empty(0)
        self._pending: list[tuple[Floats, Floats]] = []
        self._intervals: deque[tuple[float, float]] = deque()  # the end and the length in ms of settled ones
        self._had_pulse = False

    @property
    def _due_s(self) -> float:
        return self._start_s + self._second

    def _add(self, times_s: Floats, samples: Floats) -> None:
        self._pending.append((times_s, samples))

    def _report(self, now_s: float, rate_hz: float) -> list[Reading]:
        first = np.searchsorted(self._times_s, now_s - max(self.window_s, SEARCH_S) - EPSILON_S)
        self._times_s = np.concatenate([self._times_s[first:], *(times_s for times_s, _ in self._pending)])
        self._samples = np.concatenate([self._samples[first:], *(samples for _, samples in self._pending)])
        self._pending.clear()
        if not LOWEST_RATE_HZ <= rate_hz <= HIGHEST_RATE_HZ:
            return [Reading(now_s, "heart_rate", "ppg", withheld=WRONG_RATE)]
        readings = [self._heart_rate(now_s, rate_hz)]
        if self._second >= self._hrv_due_s:
            self._hrv_due_s += self.step_s * ((self._second - self._hrv_due_s) // self.step_s + 1)
            readings.append(self._hrv(now_s, rate_hz, readings[0].withheld))
        return readings

    def _beats(self, start_s: float, end_s: float, rate_hz: float) -> Beats:
        first = np.searchsorted(self._times_s, start_s - EPSILON_S)
        times_s, beats = self._times_s[first:], find_beats(self._samples[first:], rate_hz)
        on_clock_s = np.interp(beats.times_s * rate_hz, np.arange(len(times_s)), times_s)
        return replace(beats, times_s=on_clock_s, span_s=(max(start_s, self._start_s), end_s))

    def _heart_rate(self, now_s: float, rate_hz: float) -> Reading:
        def withheld(reason: str) -> Reading:
            return Reading(now_s, "heart_rate", "ppg", withheld=reason)

        if self._is_silent(now_s):
            self._signal_since_s, self._had_pulse = now_s, False
            return withheld(NO_SIGNAL)
        if now_s - self._signal_since_s < FIRST_RATE_S - EPSILON_S:
            return withheld(SETTLING)
        beats = self._beats(max(now_s - SEARCH_S, self._signal_since_s - 1), now_s, rate_hz)
        irregular = self._is_irregular(beats, now_s)
        if (hr_bpm := current_rate_bpm(beats, irregular)) is not None:
            self._had_pulse = True
            return Reading(now_s, "heart_rate", "ppg", {"hr_bpm": hr_bpm, "irregular": irregular})
        if not self._had_pulse and now_s - self._signal_since_s < PATIENCE_S:
            return withheld(SETTLING)
        still_beating = (beats.times_s > now_s - STALE_S).any()
        return withheld(beats.absence or (DISTURBED if still_beating else NO_PULSE))

    def _is_silent(self, now_s: float) -> bool:
        latest = self._samples[np.searchsorted(self._times_s, now_s - SILENT_S - EPSILON_S) :]
        known = latest[np.isfinite(latest)]
        return bool(len(known) < len(latest) / 4 or not known.size or known.min() == known.max())

    def _is_irregular(self, beats: Beats, now_s: float) -> bool:
        """Judged over two minutes: a few seconds cannot tell a rhythm from a single early beat."""
        latest_s = self._intervals[-1][0] + 0.1 if self._intervals else -math.inf
        ends_s = beats.times_s[1:]
        intervals_ms = np.where(beats.usable, beats.intervals_ms, np.nan)
        is_settled = ends_s < now_s - SETTLED_S
        is_new = is_settled & (ends_s > latest_s)
        self._intervals.extend(zip(ends_s[is_new].tolist(), intervals_ms[is_new].tolist(), strict=True))
        while self._intervals and self._intervals[0][0] < now_s - RHYTHM_S:
            self._intervals.popleft()
        history_ms = [ms for _, ms in self._intervals] + intervals_ms[~is_settled].tolist()
        return judge_rhythm(Beats.from_intervals(history_ms)).irregular

    def _hrv(self, now_s: float, rate_hz: float, rate_withheld: str | None) -> Reading:
        beats = self._beats(now_s - self.window_s, now_s, rate_hz)
        hrv = measure_hrv(beats, preset=self.preset)
        # The window may be mostly good although the pulse has since gone: that is old news, not a live value.
        is_stale = not has_precise(beats.between(now_s - RATE_S, now_s))
        reason = (rate_withheld or NO_PULSE) if is_stale else hrv.withheld
        reason = reason or (UNEVEN if self._uneven_s > beats.span_s[0] else None)
        return Reading(now_s, "hrv", "ppg", {"preset": self.preset.name} if reason else hrv.values(), reason)
