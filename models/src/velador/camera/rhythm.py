"""The gates: a rhythm in the skin is believed only if it is clear, the colour of blood, and found nowhere else."""

import numpy as np
from numpy.typing import NDArray

from velador.camera.spectra import Spectra
from velador.camera.traces import Traces
from velador.camera.waves import Changes, changes, pos
from velador.signals import Floats

NO_PULSE = "no pulse in the skin: it needs bare skin in steady, even light"
MOVING = "the head is moving"
FLICKER = "the light is flickering: change or shade the lamp"
NO_COLOUR = "the picture has no colour: the pulse needs a colour camera in visible light"
FEW_FRAMES = "too few frames: the pulse needs 7.5 a second"
OUT_OF_RANGE = "the rhythm is outside 40 to 200 bpm: check the pulse by hand"

RATE_HZ, HIGH_HZ = 20, 4.5
RANGE_BPM = 38, 203
LEAST_FPS = 7
LEAST_SNR_DB = 2.0  # over 10 s
LONGER_DB = 1.0  # less for each doubling of that, since chance peaks are then lower
SLOW_DB = 10  # more for each Hz below 1, where drifting light is strongest
LONE_REGION_DB = 1.5  # more, where no second region can confirm it
HALF_RATE_SHARE = 0.15
SLOW_HZ, WIDE_LOW_HZ = 1.2, 0.25  # half of a slower rate than this lies under the usual band
DEPTHS = 1e-4, 0.02  # real pulses change the colour by about 0.002
RESTLESS, THRASHING = 0.004, 0.03  # RMS movement in the pulse's band, in face sizes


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
        least = max(HALF_RATE_SHARE * abs(other.amplitude) ** 2, 5 * float(self._spectra.floor(self._wave)))
        is_line = near[0] < top < near[-1] and self._power[top] > least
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
        """Whether the head sways at this rate by more than `least`, and that is over half of all its movement."""
        power = float((np.abs(self._raw.position @ self._spectra.probe(hz)) ** 2).sum())
        return bool(power > least**2 and power > np.square(self._raw.position).mean(1).sum())


def may_be_doubled(rhythm: Rhythm, views: list[Rhythm], traces: Traces, spectra: Spectra) -> bool:
    """A heart at 25 bpm must not pass for one at 50."""
    if rhythm.hz < SLOW_HZ:
        wide = changes(traces, RATE_HZ, HIGH_HZ, WIDE_LOW_HZ)
        views = [Rhythm(seen, wide, spectra) for seen in wide.versions()]
    return any(view.undercuts(rhythm) for view in views)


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
        if not doubt and not may_be_doubled(rhythm, rhythms, traces, spectra):
            return rhythm
        if doubt and doubt != NO_PULSE:
            reason = doubt
    return MOVING if movement > RESTLESS else reason
