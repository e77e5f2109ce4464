"""From skin colours to a pulse wave, by POS (Wang et al. 2017).

Departures from that paper: colours are normalised by their logarithm and a band-pass, where it divides by short means;
each region is projected alone and weighted by its quietness; and whatever follows the head's position or the
background's colour can be regressed out first.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from velador.camera.traces import Traces
from velador.signals import Floats

LOW_HZ = 0.5
TUNING_S = 1.6  # the POS paper's own span
WEIGHTING_S = 2.0
# Below these, a movement (in face sizes) or a change of light is left in: it may be the heart's own doing.
SLIGHT_MOVEMENT = 1e-3
SLIGHT_LIGHT = 2e-4
USABLE_LEVELS = 8, 250


def mirrored_spectrum(columns: Floats, rate_hz: float) -> tuple[Floats, NDArray[np.complex128]]:
    """Of each column, continued smoothly past its ends so that a filter does not ring there."""
    level = columns - np.linspace(columns[0], columns[-1], len(columns))
    size = 1 << (3 * len(level) // 2).bit_length()
    before = (size - len(level)) // 2
    padded = np.pad(level, ((before, size - len(level) - before), (0, 0)), "reflect", reflect_type="odd")
    return np.arange(size // 2 + 1, dtype=np.float64) * rate_hz / size, np.fft.rfft(
        np.roll(padded, -before, axis=0), axis=0
    )


def filtered(spectrum: NDArray[np.complex128], gain: Floats, length: int) -> Floats:
    return np.fft.irfft(spectrum * gain[:, None], axis=0)[:length]


def running_power(rows: Floats, samples: int) -> Floats:
    total = np.cumsum(np.pad(rows**2, ((0, 0), (samples // 2 + 1, samples // 2))), axis=1)
    return np.asarray(total[:, -rows.shape[1] :] - total[:, : rows.shape[1]] + 1e-14, np.float64)


@dataclass(frozen=True)
class Changes:
    """Relative changes in the pulse's band, evenly sampled. Colours are (areas, R G B, samples)."""

    rate_hz: float
    skin: Floats
    background: Floats
    position: Floats  # x and y, in face sizes

    def versions(self) -> list["Changes"]:
        """As seen, and without what the head's movement and the room's light explain. Either may be the better."""
        if not (self.position.any() or len(self.background)):
            return [self]
        causes, slight = self.position, [SLIGHT_MOVEMENT] * 2
        if len(self.background):
            causes, slight = np.r_[causes, self.background.mean(0)], slight + [SLIGHT_LIGHT] * 3
        ridge = np.diag(np.square(slight)) * causes.shape[1]
        explained = self.skin @ causes.T @ np.linalg.solve(causes @ causes.T + ridge, causes)
        return [self, replace(self, skin=self.skin - explained)]


def changes(traces: Traces, rate_hz: float, high_hz: float, low_hz: float = LOW_HZ) -> Changes:
    levels = traces.background.mean(0)
    lit = (levels.min(1, initial=np.inf) > USABLE_LEVELS[0]) & (levels.max(1, initial=0) < USABLE_LEVELS[1])
    colours = np.concatenate([traces.skin, traces.background[:, lit]], axis=1).reshape(len(traces.t_s), -1)
    columns = np.c_[traces.position.real, traces.position.imag, np.log(np.maximum(colours, 1e-3))]
    even = traces.evenly(columns, rate_hz)
    hz, spectrum = mirrored_spectrum(even, rate_hz)
    band = hz**8 / (hz**8 + low_hz**8) / (1 + (hz / high_hz) ** 8)
    tilt = np.sqrt(np.minimum(hz, 1.5) / 1.5)  # movement is mostly slow, and would otherwise look like a slow pulse
    blur = np.sinc(np.minimum(hz * traces.frame_s, 0.5)) ** 2  # what lines between sparse frames take from a fast one
    rows = filtered(spectrum, band * tilt / blur, len(even)).T
    areas = rows[2:].reshape(-1, 3, len(even))
    return Changes(rate_hz, areas[: traces.skin.shape[1]], areas[traces.skin.shape[1] :], rows[:2])


@dataclass(frozen=True)
class Waves:
    """Each wave rises as blood arrives."""

    regions: Floats
    weights: Floats

    @property
    def combined(self) -> Floats:
        return np.asarray((self.regions * self.weights).sum(0), np.float64)


def pos(seen: Changes) -> Waves:
    red, green, blue = -seen.skin.transpose(1, 0, 2)
    first, second = green - blue, green + blue - 2 * red
    tuning = round(TUNING_S * seen.rate_hz)
    alpha = np.sqrt(running_power(first, tuning) / running_power(second, tuning))
    return weighted((first + alpha * second) / np.hypot(1, alpha), seen.rate_hz)


def greens(seen: Changes) -> Waves:
    """Green alone has half of POS's sensor noise, and none of its defence against movement and light."""
    return weighted(-seen.skin[:, 1], seen.rate_hz)


def weighted(regions: Floats, rate_hz: float) -> Waves:
    power = running_power(regions, round(WEIGHTING_S * rate_hz))
    # A region far quieter than the rest is clipped or frozen, not clean.
    weights = np.maximum(power, np.median(power, axis=0) / 4) ** -0.5
    return Waves(regions, weights / weights.sum(0))
