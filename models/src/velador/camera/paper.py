"""The pulse wave of "Prediction of Impulsive Aggression Based on Video Images", section 3.2.

The rectangle's green goes through smoothness priors, a moving average, a 0.83-3.33 Hz Butterworth filter and the
details of wavelet levels 5 to 7. Departures and choices:
- Traces are first resampled to the paper's 100 Hz. At 30 Hz those levels would remove the pulse.
- Each step is applied as its zero-phase frequency response, which for the wavelets is the undecimated transform.
- It gives no lambda, length, order or Daubechies number: they are set below.
"""

from math import comb

import numpy as np

from velador.camera.traces import Traces
from velador.camera.waves import filtered, mirrored_spectrum
from velador.signals import Floats

RATE_HZ = 100
LAMBDA = 1000  # takes out what is slower than 0.5 Hz
AVERAGE_SAMPLES = 5
BAND_HZ, ORDER = (0.83, 3.33), 4
DAUBECHIES, LEVELS = 4, (5, 7)


def approximation(hz: Floats, level: int) -> Floats:
    """The gain from a signal to its wavelet approximation at that level (Daubechies 1988)."""
    sine = np.sin(np.pi * np.outer(2.0 ** np.arange(level), hz) / RATE_HZ) ** 2
    low_pass = (1 - sine) ** DAUBECHIES * sum(comb(DAUBECHIES - 1 + k, k) * sine**k for k in range(DAUBECHIES))
    return np.asarray(np.prod(low_pass, axis=0), np.float64)


def response(hz: Floats) -> Floats:
    roughness = (4 * LAMBDA * np.sin(np.pi * hz / RATE_HZ) ** 2) ** 2
    average = np.sinc(AVERAGE_SAMPLES * hz / RATE_HZ) / np.sinc(hz / RATE_HZ)
    low, high = BAND_HZ
    inside = (hz * (high - low)) ** (2 * ORDER)
    butterworth = inside / (inside + (hz**2 - low * high) ** (2 * ORDER))
    wavelets = approximation(hz, LEVELS[0] - 1) - approximation(hz, LEVELS[1])
    return np.asarray(roughness / (1 + roughness) * average * butterworth * wavelets, np.float64)


def paper_wave(traces: Traces) -> Floats:
    """At RATE_HZ, normalised, rising as blood arrives."""
    green = traces.evenly(traces.rectangle[:, 1:2], RATE_HZ)
    hz, spectrum = mirrored_spectrum(-green, RATE_HZ)
    wave = filtered(spectrum, response(hz), len(green))[:, 0]
    return wave / float(wave.std() + 1e-12)
