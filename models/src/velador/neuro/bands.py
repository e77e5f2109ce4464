"""Band powers and contact quality from a few seconds of one EEG channel."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from velador.neuro.traces import bridged, clipped, frequencies, stretches
from velador.readings import Value
from velador.signals import Floats

BANDS_HZ = {"delta": (1, 4), "theta": (4, 8), "alpha": (8, 13), "beta": (13, 30), "gamma": (30, 45)}
MAINS_HZ = (50, 60)
SEGMENT_S = 2.0
LOWEST_RATE_HZ = 90
DROPOUT_S = 0.013
CYTON_LIMIT_UV = 187_500
EEG_RMS_UV = (0.5, 200)
FAIR_RMS_UV = 50
HUM_FAIR, HUM_POOR, HUM_SWAMPED = 1, 10, 100  # mains power over the power of all five bands

LEAD_OFF = "an electrode is off, or the signal has gaps"
FLAT = "flat signal: check the electrode and its lead"
RAILED = "the amplifier is at its limit: check the electrode and the reference"
MAINS = "swamped by mains hum: check the electrode and the ground"
NOISE = "noise or muscle activity, not EEG: check the electrode"
TOO_LARGE = "too large for EEG: movement, or a loose electrode"
TOO_SLOW = f"sampled too slowly: band powers need {LOWEST_RATE_HZ} Hz"


@dataclass(frozen=True)
class BandSummary:
    values: dict[str, Value]
    withheld: str | None = None


def summarise_bands(samples: Floats, rate_hz: float, uv_per_unit: float | None) -> BandSummary:
    """Welch's method over the 2 s segments that are whole. With no unit, only shares are given and judged."""
    if rate_hz < LOWEST_RATE_HZ:
        return BandSummary({}, TOO_SLOW)
    samples = samples * (uv_per_unit or 1)
    whole, fault = whole_segments(without_dropouts(samples, rate_hz), round(SEGMENT_S * rate_hz))
    if fault:
        return poor(fault)
    hz, density = steady_spectrum(whole, rate_hz)
    hum, density = without_hum(hz, density, rate_hz)
    powers = {band: band_power(hz, density, *edges) for band, edges in BANDS_HZ.items()}
    total = sum(powers.values())
    rms_uv = total**0.5 if uv_per_unit else None
    if fault := spectrum_fault(powers, hum, rms_uv):
        return poor(fault)
    values: dict[str, Value] = {f"{band}_pct": round(100 * power / total, 1) for band, power in powers.items()}
    if uv_per_unit:
        values |= {f"{band}_uv2": round(power, 2) for band, power in powers.items()}
    doubtful = hum > HUM_FAIR * total or (rms_uv or 0) > FAIR_RMS_UV or not np.isfinite(samples).all()
    return BandSummary(values | {"contact": "poor" if hum > HUM_POOR * total else "fair" if doubtful else "good"})


def without_dropouts(samples: Floats, rate_hz: float) -> Floats:
    """A radio drops a frame or two all the time. A straight line stands in for them, but for nothing longer."""
    filled, missing = bridged(samples).copy(), ~np.isfinite(samples)
    for start, end in zip(*stretches(missing), strict=True):
        if end - start > DROPOUT_S * rate_hz:
            filled[start:end] = np.nan
    return filled


def poor(reason: str) -> BandSummary:
    return BandSummary({"contact": "poor"}, reason)


def whole_segments(samples: Floats, width: int) -> tuple[Floats, str | None]:
    """Overlapping segments with nothing missing or clipped, and the fault if under a third are left."""
    segments = sliding_window_view(samples, width)[:: width // 4]
    present = np.isfinite(segments.sum(axis=1))
    if present.mean() < 1 / 3:
        return segments, LEAD_OFF
    moving = present & (np.ptp(np.nan_to_num(segments, posinf=0, neginf=0), axis=1) > 0)
    if moving.mean() < 1 / 3:
        return segments, RAILED if abs(abs(segments[present][-1, -1]) / CYTON_LIMIT_UV - 1) < 0.01 else FLAT
    usable = moving & ~sliding_window_view(clipped(samples), width)[:: width // 4].any(axis=1)
    return segments[usable], RAILED if usable.mean() < 1 / 3 else None


def steady_spectrum(segments: Floats, rate_hz: float) -> tuple[Floats, Floats]:
    """The mean density, without segments that a blink or a jolt has made several times stronger than the quietest."""
    width = segments.shape[1]
    ramp, taper = np.linspace(-1, 1, width), np.hanning(width)
    level = segments - segments.mean(axis=1, keepdims=True)
    level -= np.outer(level @ ramp / (ramp @ ramp), ramp)
    densities = np.abs(np.fft.rfft(level * taper)) ** 2 * 2 / (rate_hz * taper @ taper)
    hz = frequencies(width, rate_hz)
    strength = densities[:, (hz >= 1) & (hz < 45)].sum(axis=1)
    return hz, densities[strength <= 4 * strength.min()].mean(axis=0)


def without_hum(hz: Floats, density: Floats, rate_hz: float) -> tuple[float, Floats]:
    """The mains power, and the spectrum with a line drawn under it. A slow feed folds mains down into the bands."""
    near = np.zeros(len(hz), dtype=bool)
    for mains_hz in MAINS_HZ:
        near |= np.abs(hz - abs(mains_hz - rate_hz * round(mains_hz / rate_hz))) <= 2
    under = np.interp(hz, hz[~near], density[~near])
    return float((density - under).sum() * hz[1]), under


def band_power(hz: Floats, density: Floats, low_hz: float, high_hz: float) -> float:
    """A bin on an edge is shared, so that a small change in the measured rate cannot move all of it to another band."""
    below = np.interp([low_hz, high_hz], hz + hz[1] / 2, np.cumsum(density) * hz[1])
    return float(below[1] - below[0])


def spectrum_fault(powers: dict[str, float], hum: float, rms_uv: float | None) -> str | None:
    if hum > HUM_SWAMPED * sum(powers.values()):
        return MAINS
    if rms_uv is not None and not EEG_RMS_UV[0] <= rms_uv <= EEG_RMS_UV[1]:
        return FLAT if rms_uv < EEG_RMS_UV[0] else TOO_LARGE
    # EEG falls with frequency; an open input is as strong at 40 Hz as at 4.
    per_hz = {band: powers[band] / (high - low) for band, (low, high) in BANDS_HZ.items()}
    below_gamma = max((powers["delta"] + powers["theta"] + powers["alpha"]) / 12, per_hz["beta"])
    return NOISE if below_gamma <= 2 * per_hz["gamma"] else None
