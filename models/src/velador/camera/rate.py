"""The heart rate in a stretch of traces, and the gates that it must pass to be believed."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from velador.camera import paper
from velador.camera.traces import GAP_S, History, Traces
from velador.camera.waves import Changes, changes, pos
from velador.readings import SETTLING
from velador.signals import Floats

Method = Literal["pos", "paper"]

NO_PULSE = "no pulse in the skin: it needs bare skin in steady, even light"
MOVING = "the head is moving"
FLICKER = "the light is flickering: change or shade the lamp"
NO_COLOUR = "the picture has no colour: the pulse needs a colour camera in visible light"
FEW_FRAMES = "too few frames: the pulse needs 7.5 a second"
OUT_OF_RANGE = "the rhythm is outside 40 to 200 bpm: check the pulse by hand"
PAPER_LOST = "the paper's method lost the pulse: use the default method"

RATE_HZ, HIGH_HZ = 20, 4.5
SEARCH_HZ = 0.6, 3.9
RANGE_BPM = 38, 203
LINE_HZ = 0.15
SWING_HZ, SWING_FLOOR = 0.3, 0.15
LEAST_FPS = 7
LEAST_SPAN_S, LEAST_COVERAGE, STALE_S = 7.8, 0.8, 1.0
LEAST_SNR_DB = 2.0  # over 10 s
LONGER_DB = 1.0  # less for each doubling of that, since chance peaks are then lower
SLOW_DB = 10  # more for each Hz below 1, where drifting light is strongest
LONE_REGION_DB = 1.5  # more, where no second region can confirm it
DEPTHS = 1e-4, 0.02  # real pulses change the colour by about 0.002
RESTLESS, THRASHING = 0.004, 0.03  # RMS movement in the pulse's band, in face sizes
MOST_METHOD_GAP_BPM = 5


@dataclass(frozen=True)
class Rate:
    start_s: float
    end_s: float
    hr_bpm: float | None = None
    snr_db: float = 0.0
    withheld: str | None = None


class Spectra:
    """Complex amplitudes over one stretch, on a grid of frequencies far finer than its own resolution."""

    def __init__(self, length: int, rate_hz: float) -> None:
        edge = np.minimum(np.arange(length), np.arange(length)[::-1]) + 0.5
        taper = np.sin(np.pi / 2 * np.minimum(1, 8 * edge / length)) ** 2
        self._taper, self._times_s = 2 * taper / taper.sum(), np.arange(length) / rate_hz
        self._size = 4 << length.bit_length()
        self.hz = np.fft.rfftfreq(self._size, 1 / rate_hz)
        self.searched = (self.hz >= SEARCH_HZ[0]) & (self.hz <= SEARCH_HZ[1])

    def power(self, rows: Floats) -> Floats:
        return np.asarray(np.abs(np.fft.rfft(rows * self._taper, self._size)) ** 2, np.float64)

    def probe(self, hz: float) -> NDArray[np.complex128]:
        """A row times this is its amplitude at that frequency."""
        return np.asarray(self._taper * np.exp(-2j * np.pi * hz * self._times_s), np.complex128)

    def peak_hz(self, power: Floats) -> float:
        top = int(np.argmax(power * self.searched)) or int(self.searched.argmax())
        before, at, after = power[top - 1 : top + 2]
        offset = (after - before) / (2 * (2 * at - before - after)) if at > max(before, after) else 0
        return float((top + offset) * self.hz[1])

    def mean_hz(self, power: Floats, peak_hz: float) -> float:
        """The centre of the power around a peak. A rate that swings with the breath peaks at its extremes."""
        near = np.abs(self.hz - peak_hz) < SWING_HZ
        weights = np.maximum(power[near] - SWING_FLOOR * np.interp(peak_hz, self.hz, power), 0)
        return float(self.hz[near] @ weights / weights.sum())

    def snr_db(self, power: Floats, hz: float) -> float:
        """The peak and its harmonic against the rest of the band (de Haan and Jeanne 2013)."""
        on = (np.abs(self.hz - hz) < LINE_HZ) | (np.abs(self.hz - 2 * hz) < LINE_HZ)
        return float(
            10 * np.log10((power[self.searched & on].sum() + 1e-30) / (power[self.searched & ~on].sum() + 1e-24))
        )

    def floor(self, rows: Floats) -> Floats:
        """Each row's usual power in the band, whatever lines stand out of it."""
        return np.asarray(np.median(self.power(rows)[..., self.searched], axis=-1), np.float64)


class Rhythm:
    """The strongest rhythm in the skin. `raw` is as the camera saw it, and `seen` may have been cleaned."""

    def __init__(self, seen: Changes, raw: Changes, spectra: Spectra) -> None:
        self._seen, self._raw, self._spectra = seen, raw, spectra
        self._waves = pos(seen)
        self._wave = self._waves.combined
        self._power = spectra.power(self._wave)
        self.hz = spectra.peak_hz(self._power)
        self.snr_db = spectra.snr_db(self._power, self.hz)
        self._probe = spectra.probe(self.hz)
        self.amplitude = complex(self._wave @ self._probe)

    @property
    def bpm(self) -> float:
        return 60 * self._spectra.mean_hz(self._power, self.hz)

    def doubt(self) -> str | None:
        """Why this may not be the heart."""
        if self.snr_db < self._least_snr_db():
            return NO_PULSE
        if self._is_in_background():
            return FLICKER
        if self._is_in_movement():
            return MOVING
        if not (self._is_blood(self._probe) and self._is_sustained()):
            return NO_PULSE
        return None if RANGE_BPM[0] <= 60 * self.hz <= RANGE_BPM[1] else OUT_OF_RANGE

    def undercuts(self, other: "Rhythm") -> bool:
        """Whether this skin also pulses at half the other's rate. Which of the two is the heart cannot then be told."""
        hz = other.hz / 2
        near = np.flatnonzero(np.abs(self._spectra.hz - hz) < 0.05)
        top = near[self._power[near].argmax()]
        faded = min(1.0, hz / SEARCH_HZ[0]) ** 4  # the band-pass has taken some of a very slow one
        is_line = near[0] < top < near[-1] and self._power[top] > 0.25 * faded * abs(other.amplitude) ** 2
        return bool(is_line and self._is_blood(self._spectra.probe(hz)))

    def _least_snr_db(self) -> float:
        longer_db = LONGER_DB * float(np.log2(len(self._wave) / RATE_HZ / 10))
        return LEAST_SNR_DB - longer_db + SLOW_DB * max(0, 1 - self.hz) + LONE_REGION_DB * (len(self._raw.skin) == 1)

    def _is_blood(self, probe: NDArray[np.complex128]) -> bool:
        """Blood darkens green most, and most of the face at once. A change of brightness darkens all colours alike."""
        amplitude = self._wave @ probe
        if not DEPTHS[0] < abs(amplitude) < DEPTHS[1]:
            return False
        red, green, blue = -((self._seen.skin * self._waves.weights[:, None]).sum(0) @ probe / amplitude).real
        in_step = (self._waves.regions @ probe / amplitude).real > 0.3
        return bool(max(0, red + 0.3, blue + 0.1) < green < 3 and in_step.mean() > 0.5)

    def _relative(self, rows: Floats) -> Floats:
        """How much of the rhythm each row holds, in step with it."""
        return np.asarray((rows @ self._probe / self.amplitude).real, np.float64)

    def _is_sustained(self) -> bool:
        halves = np.array_split(self._wave * self._probe, 2)
        return all(abs(half.sum()) > 0.2 * abs(self.amplitude) for half in halves)

    def _is_in_background(self) -> bool:
        if not len(self._raw.background):
            return False
        skin = self._relative(self._raw.skin.mean(0))
        hue = skin - skin.mean()
        rows = hue @ self._raw.background / (hue @ hue + 1e-12)
        shares = self._relative(rows)
        distinct = np.abs(shares * self.amplitude) ** 2 > 12 * self._spectra.floor(rows)
        strong, faint = shares > 0.5, distinct & (shares > 0.1)
        return bool((strong | faint).mean() > 0.5 or (strong & distinct).mean() >= 0.5)

    def _is_in_movement(self) -> bool:
        """Each beat nudges a real head too, but by little beside the change of colour that it brings."""
        return self._head_keeps_time(self.hz, 3 * abs(self.amplitude)) or self._head_keeps_time(self.hz / 2, RESTLESS)

    def _head_keeps_time(self, hz: float, least: float) -> bool:
        power = float((np.abs(self._raw.position @ self._spectra.probe(hz)) ** 2).sum())
        return bool(
            power > least**2 and power > np.square(self._raw.position).mean(1).sum()
        )  # half of all its movement


def believed_rhythm(traces: Traces) -> Rhythm | str:
    """The heart's rhythm, or why none can be believed."""
    if traces.frame_s > 1 / LEAST_FPS:
        return FEW_FRAMES
    if np.ptp(traces.skin, axis=2).max() < 0.01:
        return NO_COLOUR
    raw = changes(traces, RATE_HZ, HIGH_HZ)
    movement = np.sqrt(np.square(raw.position).mean(1).sum())
    if movement > THRASHING:
        return MOVING
    spectra = Spectra(raw.skin.shape[-1], RATE_HZ)
    rhythms = sorted((Rhythm(seen, raw, spectra) for seen in raw.versions()), key=lambda rhythm: -rhythm.snr_db)
    reason = NO_PULSE
    for rhythm in rhythms:
        doubt = rhythm.doubt()
        if not doubt and not any(other.undercuts(rhythm) for other in rhythms):
            return rhythm
        if doubt and doubt != NO_PULSE:
            reason = doubt
    return MOVING if movement > RESTLESS else reason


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
