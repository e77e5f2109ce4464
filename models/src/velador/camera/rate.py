"""The heart rate in a stretch of traces, or why there is none."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from velador.camera import paper
from velador.camera.rhythm import FEW_FRAMES, HIGH_HZ, RATE_HZ, believed_rhythm
from velador.camera.spectra import Spectra
from velador.camera.traces import GAP_S, History, Traces
from velador.camera.waves import changes, pos
from velador.readings import SETTLING
from velador.signals import Floats

Method = Literal["pos", "paper"]

PAPER_LOST = "the paper's method lost the pulse: use the default method"

LEAST_SPAN_S, LEAST_COVERAGE, STALE_S = 7.8, 0.8, 1.0
MOST_METHOD_GAP_BPM = 5


@dataclass(frozen=True)
class Rate:
    start_s: float
    end_s: float
    hr_bpm: float | None = None
    snr_db: float = 0.0
    withheld: str | None = None


def heart_rate(traces: Traces, method: Method = "pos") -> Rate:
    """The paper has no gates of its own, so its rate is given only where POS passes them and agrees."""
    span_s = float(traces.t_s[0]), float(traces.t_s[-1])
    if isinstance(rhythm := believed_rhythm(traces), str):
        return Rate(*span_s, withheld=rhythm)
    if method == "pos":
        return Rate(*span_s, rhythm.bpm, rhythm.snr_db)
    wave = paper.paper_wave(traces)
    spectra = Spectra(len(wave), paper.RATE_HZ)
    power = spectra.power(wave)
    hz = spectra.peak_hz(power)
    if 60 * abs(hz - rhythm.hz) > MOST_METHOD_GAP_BPM:
        return Rate(*span_s, withheld=PAPER_LOST)
    return Rate(*span_s, 60 * hz, spectra.snr_db(power, hz))


def rate_between(history: History, start_s: float, end_s: float, method: Method) -> Rate:
    traces = history.between(start_s, end_s)
    if traces.span_s >= LEAST_SPAN_S and traces.seen_s >= LEAST_COVERAGE * traces.span_s:
        return heart_rate(traces, method)
    otherwise = SETTLING if traces.span_s < LEAST_SPAN_S else FEW_FRAMES
    return Rate(start_s, end_s, withheld=history.usual_reason(start_s, end_s) or otherwise)


def latest_rate(history: History, start_s: float, end_s: float, method: Method) -> Rate:
    """A face that has gone gives no rate, however good the seconds before were; one that has come back is settling."""
    reason = history.usual_reason(end_s - STALE_S, end_s)
    if history.last_seen_s < end_s - STALE_S:
        return Rate(start_s, end_s, withheld=reason or FEW_FRAMES)
    rate = rate_between(history, start_s, end_s, method)
    is_past = not reason and rate.withheld and rate.withheld == history.usual_reason(start_s, end_s)
    return Rate(start_s, end_s, withheld=SETTLING) if is_past else rate


def drawn_wave(traces: Traces, method: Method) -> tuple[Floats, Floats]:
    """Times and samples of the pulse wave at RATE_HZ, believed or not. NaN where no face was seen."""
    if method == "paper":
        wave = paper.paper_wave(traces)[:: paper.RATE_HZ // RATE_HZ]
    else:
        wave = pos(changes(traces, RATE_HZ, HIGH_HZ).versions()[-1]).combined
    t_s = traces.t_s[0] + (np.arange(len(wave)) + 0.5) / RATE_HZ
    steps_s = np.diff(traces.t_s, append=traces.t_s[-1])[np.searchsorted(traces.t_s, t_s) - 1]
    return t_s, np.where(steps_s > GAP_S, np.nan, wave)
