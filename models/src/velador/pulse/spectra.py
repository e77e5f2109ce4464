"""The evenly resampled interval series, its trend, and its Welch and autoregressive spectra."""

from dataclasses import dataclass, field

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.linalg import solve_banded, solveh_banded

from velador.pulse.presets import Band, Preset
from velador.signals import Flags, Floats

AR_REFINEMENTS, AR_POWER_TOLERANCE = (1, 8, 64, 256), 0.03
LEAST_POWER_MS2 = 1e-6  # below it the intervals are constant, and ratios are those of rounding errors


@dataclass(frozen=True)
class Spectrum:
    hz: Floats = field(repr=False)
    density_ms2_hz: Floats = field(repr=False)
    vlf_peak_hz: float
    lf_peak_hz: float
    hf_peak_hz: float
    vlf_ms2: float
    lf_ms2: float
    hf_ms2: float
    total_ms2: float
    vlf_pct: float
    lf_pct: float
    hf_pct: float
    lf_hf: float
    lf_nu: float
    hf_nu: float
    lf_hf_nu: float  # always equal to lf_hf; the paper counts it among its 35


def resample(times_s: Floats, intervals_ms: Floats, joined: Flags, rate_hz: float) -> tuple[Floats, Floats]:
    """A cubic spline through the intervals, but a straight line where two are not `joined`: a spline would swing."""
    grid_s = times_s[0] + np.arange(int((times_s[-1] - times_s[0]) * rate_hz) + 1) / rate_hz
    series_ms = spline(times_s, intervals_ms, grid_s)
    in_gap = ~joined[np.searchsorted(times_s[1:-1], grid_s, "right")]
    series_ms[in_gap] = np.interp(grid_s[in_gap], times_s, intervals_ms)
    return grid_s, series_ms


def spline(x: Floats, y: Floats, at: Floats) -> Floats:
    """The not-a-knot cubic through four points or more. Importing SciPy's costs 23 MB and a third of a command."""
    h = np.diff(x)
    secant = np.diff(y) / h
    first, last = h[0] + h[1], h[-1] + h[-2]
    bands = np.zeros((3, len(x)))
    bands[0, 2:], bands[1, 1:-1], bands[2, :-2] = h[:-1], 2 * (h[:-1] + h[1:]), h[1:]
    bands[0, 1], bands[1, 0], bands[1, -1], bands[2, -2] = first, h[1], h[-2], last
    sums = np.empty(len(x))
    sums[1:-1] = 3 * (h[1:] * secant[:-1] + h[:-1] * secant[1:])
    sums[0] = ((h[0] + 2 * first) * h[1] * secant[0] + h[0] ** 2 * secant[1]) / first
    sums[-1] = ((h[-1] + 2 * last) * h[-2] * secant[-1] + h[-1] ** 2 * secant[-2]) / last
    slope = solve_banded((1, 1), bands, sums)
    n = np.searchsorted(x[1:-1], at, "right")
    t, left, right = (at - x[n]) / h[n], slope[n] - secant[n], slope[n + 1] - secant[n]
    return np.asarray(y[n] + h[n] * t * (secant[n] + (1 - t) * ((1 - t) * left - t * right)))


def smooth_trend(series: Floats, smoothing: float) -> Floats:
    """The smoothness-priors trend (Tarvainen et al. 2002): the solution of (I + λ² D'D) trend = series."""
    rows = np.full(len(series) - 2, smoothing**2)
    bands = np.zeros((3, len(series)))
    bands[0], bands[1, :-1], bands[2, :-2] = 1 + np.convolve(rows, [1, 4, 1]), np.convolve(rows, [-2, -2]), rows
    return np.asarray(solveh_banded(bands, series - series.mean(), lower=True) + series.mean())


def welch_density(series: Floats, preset: Preset) -> Floats:
    length = min(len(series), round(preset.welch_window_s * preset.resampling_hz))
    window = np.hanning(length + 1)[:-1]
    segments = sliding_window_view(series, length)[:: length // 2]
    power = (abs(np.fft.rfft(segments * window, preset.fft_points)) ** 2).mean(axis=0)
    power[1:-1] *= 2
    return np.asarray(power / (window @ window) / preset.resampling_hz)


def ar_density(series: Floats, preset: Preset) -> Floats:
    """Forward-backward least squares. The preset's grid is refined only if it misses power, as with paced breathing."""
    lagged = sliding_window_view(series, preset.ar_order + 1)
    forward = lagged.T @ lagged
    products = (forward + forward[::-1, ::-1]) / (2 * len(lagged))
    coefficients = np.r_[1, np.linalg.lstsq(products[1:, 1:], -products[1:, 0], rcond=None)[0]]
    for refinement in AR_REFINEMENTS:
        response = abs(np.fft.rfft(coefficients, preset.fft_points * refinement)) ** 2
        power = products[0] @ coefficients / (response + 1e-30)
        if abs((power[1:] + power[:-1]).mean() / 2 - products[0, 0]) <= AR_POWER_TOLERANCE * products[0, 0]:
            break
    return np.asarray(2 * power / preset.resampling_hz)


def summarise(density: Floats, preset: Preset) -> Spectrum | None:
    hz = np.linspace(0, preset.resampling_hz / 2, len(density))
    bands = (preset.vlf_hz, preset.lf_hz, preset.hf_hz)
    vlf, lf, hf = (band_power(hz, density, band) for band in bands)
    if not min(lf, hf) > LEAST_POWER_MS2:
        return None
    vlf_peak, lf_peak, hf_peak = (float(hz[np.where((hz >= a) & (hz <= b), density, -1).argmax()]) for a, b in bands)
    total = vlf + lf + hf
    return Spectrum(
        *(hz, density, vlf_peak, lf_peak, hf_peak, vlf, lf, hf, total),
        *(100 * vlf / total, 100 * lf / total, 100 * hf / total),
        *(lf / hf, 100 * lf / (lf + hf), 100 * hf / (lf + hf), lf / hf),
    )


def band_power(hz: Floats, density: Floats, band: Band) -> float:
    """Trapezoids, with the density interpolated at the band's edges."""
    points_hz = np.concatenate([band[:1], hz[(hz > band[0]) & (hz < band[1])], band[1:]])
    heights = np.interp(points_hz, hz, density)
    return float(np.diff(points_hz) @ (heights[1:] + heights[:-1]) / 2)
