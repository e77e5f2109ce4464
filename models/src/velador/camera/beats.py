"""Beats in the skin's pulse, and the gate that their variability must pass.

Noise moves each beat a little, and that alone can give an RMSSD of 200 ms while the heart rate is right. So each beat
is matched twice: with the pulse's slope, which gives its time, and with that slope's Hilbert transform, which noise
moves just as much but timing does not move at all. The second measures the error of the first, even where every skin
region shares the noise.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from velador.camera import paper
from velador.camera.rate import Method, Rate
from velador.camera.traces import GAP_S, Traces
from velador.camera.waves import changes, greens, pos
from velador.pulse.presets import PAPER_KEYS, POINCARE_KEYS
from velador.readings import Value
from velador.signals import Beats, Floats

TOO_SHORT = "HRV needs 30 s of pulse"
TOO_BROKEN = "the pulse was clear for too little of the time for HRV"
TOO_NOISY = "the beats cannot be timed finely enough for HRV: add light, or use a contact sensor"
HRV_KEYS = (*PAPER_KEYS, *POINCARE_KEYS)

RATE_HZ, HIGH_HZ = 100, 6.0
LEAST_SPAN_S = 29.0
LEAST_FPS = 12
LEAST_USABLE_SHARE = 0.85  # the stretches that fail may be the very ones in which the rhythm is uneven
LEAST_LIKENESS = 0.7
MATCHED_BEATS, SEARCHED_BEATS = 0.35, 0.25  # on each side of the upstroke
NOISE_MARGIN = 1.25
SMOOTHING = 0.07  # the most that filtering takes from the RMSSD
MOST_ERROR_MS = 8.0


@dataclass(frozen=True)
class TimedBeats:
    """`errors_ms` are not the beats' own errors, but a series with the same statistics. NaN marks an unclear beat."""

    times_s: Floats
    errors_ms: Floats

    @property
    def noise_ms(self) -> float:
        """The RMSSD that timing errors alone would give."""
        bends = np.diff(self.errors_ms, 2)
        return float(np.sqrt(np.nanmean(bends**2))) if np.isfinite(bends).any() else np.inf


NO_BEATS = TimedBeats(np.empty(0), np.empty(0))


def rough_beats(wave: Floats, hz: Floats) -> Floats:
    """The sample of each upstroke, from the wave's phase around the rate that is known for each sample."""
    expected = np.cumsum(2 * np.pi * hz / RATE_HZ)
    width = 0.4 * RATE_HZ / np.median(hz)
    bell = np.exp(-0.5 * (np.arange(-int(3 * width), int(3 * width) + 1) / width) ** 2)
    lead = np.unwrap(np.angle(np.convolve(wave * np.exp(-1j * expected), bell, "same")))
    cycles = np.maximum.accumulate(expected + lead + np.pi / 2) / (2 * np.pi)
    return np.interp(np.arange(np.ceil(cycles[0]), cycles[-1]), cycles, np.arange(len(wave)))


def around(wave: Floats, places: Floats, reach: int) -> Floats:
    return np.interp(places[:, None] + np.arange(-reach, reach + 1), np.arange(len(wave)), wave)


def hilbert(kernel: Floats) -> Floats:
    return np.fft.irfft(-1j * np.fft.rfft(np.pad(kernel, len(kernel))), 3 * len(kernel))


def refined(wave: Floats, places: Floats, period: float) -> tuple[Floats, Floats]:
    """Each beat's best match with the usual beat, and a measure of its error; both in samples."""
    reach, search = round(MATCHED_BEATS * period), round(SEARCHED_BEATS * period)
    slope = np.gradient(wave)
    places = places + np.median(around(slope, places, search), axis=0).argmax() - search
    window = np.hanning(2 * reach + 1)
    for _ in range(2):
        kernel = window * np.median(around(slope, places, reach), axis=0)
        match = np.correlate(slope, kernel, "same")
        best = np.rint(places) + around(match, np.rint(places), search).argmax(1) - search
        before, at, after = around(match, best, 1).T
        sharpness = np.maximum(2 * at - before - after, 1e-30)
        places = best + np.clip((after - before) / (2 * sharpness), -0.5, 0.5)
    quadrature = around(np.correlate(slope, hilbert(np.gradient(kernel)), "same"), places, 0)[:, 0]
    shapes = around(slope, places, reach) * np.sqrt(window)
    usual = np.median(shapes, axis=0)
    is_clear = shapes @ usual > LEAST_LIKENESS * np.linalg.norm(shapes, axis=1) * np.linalg.norm(usual)
    return places, np.where(is_clear, quadrature / np.median(sharpness), np.nan)


def pulse_waves(traces: Traces, method: Method) -> list[Floats]:
    if method == "paper":
        return [paper.paper_wave(traces)]
    raw = changes(traces, RATE_HZ, min(HIGH_HZ, 0.4 / traces.frame_s))
    return [project(seen).combined for seen in raw.versions() for project in (pos, greens)]


def time_beats(traces: Traces, rates: Sequence[Rate], method: Method) -> TimedBeats:
    """Only within the stretches whose rate passed its gates, and away from lost frames."""
    passed = np.array([(rate.start_s, rate.end_s, rate.hr_bpm) for rate in rates if rate.hr_bpm])
    if not len(passed) or traces.span_s < LEAST_SPAN_S or traces.frame_s > 1 / LEAST_FPS:
        return NO_BEATS
    starts_s, ends_s, bpm = passed.T
    holes = np.flatnonzero(np.diff(traces.t_s) > min(GAP_S, 2.5 * traces.frame_s))
    beside_holes_s = np.c_[traces.t_s[holes], traces.t_s[holes + 1]].ravel()
    candidates = []
    for wave in pulse_waves(traces, method):
        clock_s = traces.t_s[0] + (np.arange(len(wave)) + 0.5) / RATE_HZ
        hz = np.interp(clock_s, (starts_s + ends_s) / 2, bpm / 60)
        places, errors = refined(wave, rough_beats(wave, hz), RATE_HZ / float(np.median(hz)))
        times_s, first = np.unique(clock_s[0] + places / RATE_HZ, return_index=True)
        vouched = ((times_s[:, None] > starts_s) & (times_s[:, None] < ends_s)).any(1)
        before, after = (np.searchsorted(beside_holes_s, times_s + side_s) for side_s in (-0.1, 0.1))
        clear = vouched & (before == after) & (before % 2 == 0)
        inside = (times_s > clock_s[0] + 0.5) & (times_s < clock_s[-1] - 0.5)
        candidates.append(TimedBeats(times_s[inside], np.where(clear, errors[first] * 1000 / RATE_HZ, np.nan)[inside]))
    return min(candidates, key=lambda timed: timed.noise_ms)


def joined(parts: Sequence[TimedBeats]) -> TimedBeats:
    """Beats may have been missed between two parts, so the first of each is marked unclear."""
    errors = [np.r_[np.nan, part.errors_ms[1:]][: len(part.times_s)] for part in parts]
    return TimedBeats(np.concatenate([part.times_s for part in parts]), np.concatenate(errors))


def error_bound_ms(rmssd_ms: float, noise_ms: float, count: int) -> float:
    """Noise adds to the true RMSSD as squares do. The rest allows for chance, both in it and in its estimate."""
    noise_ms *= NOISE_MARGIN + 2 / np.sqrt(count)
    added_ms = rmssd_ms - np.sqrt(max(0, rmssd_ms**2 - noise_ms**2))
    return float(max(added_ms, SMOOTHING * rmssd_ms) + 2 * noise_ms / np.sqrt(count))


def gated_hrv(timed: TimedBeats, start_s: float, end_s: float) -> tuple[dict[str, Value], str | None]:
    """The keys of `velador hrv`, or why they are withheld."""
    if end_s - start_s < LEAST_SPAN_S:
        return {}, TOO_SHORT
    usable = np.isfinite(np.diff(timed.errors_ms))
    if np.diff(timed.times_s)[usable].sum() < LEAST_USABLE_SHARE * (end_s - start_s):
        return {}, TOO_BROKEN
    from velador.pulse.hrv import measure_hrv  # loading SciPy costs as much as analysing a short clip

    hrv = measure_hrv(Beats(timed.times_s, usable, (start_s, end_s)))
    noise_ms = timed.noise_ms
    if hrv.rmssd_ms is None or not noise_ms < hrv.rmssd_ms + MOST_ERROR_MS:
        return {}, TOO_NOISY
    if error_bound_ms(hrv.rmssd_ms, noise_ms, int(usable.sum())) > MOST_ERROR_MS:
        return {}, TOO_NOISY
    return hrv.values() | {"timing_noise_ms": round(noise_ms, 1)}, None
