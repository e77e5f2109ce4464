"""Spectra of pulse waves: where the peak lies, and how far it stands out."""

import numpy as np
from numpy.typing import NDArray

from velador.signals import Floats

SEARCH_HZ = 0.6, 3.9
LINE_HZ = 0.15
MANY_HARMONICS_HZ = 0.95
SWING_HZ, SWING_FLOOR = 0.3, 0.15


class Spectra:
    """Complex amplitudes over one stretch, on a grid of frequencies far finer than its own resolution."""

    def __init__(self, length: int, rate_hz: float) -> None:
        edge = np.minimum(np.arange(length), np.arange(length)[::-1]) + 0.5
        taper = np.sin(np.pi / 2 * np.minimum(1, 8 * edge / length)) ** 2
        self._taper, self._times_s = 2 * taper / taper.sum(), np.arange(length) / rate_hz
        self._size = 4 << length.bit_length()
        self.hz = np.arange(self._size // 2 + 1, dtype=np.float64) * rate_hz / self._size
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
        """The peak and its harmonic against the rest of the band (de Haan and Jeanne 2013).

        A slow pulse has more harmonics within the band. They count as neither signal nor noise.
        """
        multiple = np.maximum(1, np.rint(self.hz / hz))
        lines = np.abs(self.hz - multiple * hz) < LINE_HZ
        signal = self.searched & lines & (multiple <= 2)
        rest = self.searched & ~signal
        noise = rest & ~(lines & (multiple <= 4) & (hz < MANY_HARMONICS_HZ))
        return float(10 * np.log10((power[signal].sum() + 1e-30) / (power[noise].mean() * rest.sum() + 1e-24)))

    def floor(self, rows: Floats) -> Floats:
        """Each row's usual power in the band, whatever lines stand out of it."""
        return np.asarray(np.median(self.power(rows)[..., self.searched], axis=-1), np.float64)
