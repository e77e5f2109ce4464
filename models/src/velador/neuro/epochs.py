"""A run cut into filtered epochs, one channel at a time, so that a long recording is never in memory whole."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from velador.neuro.bands import MAINS_HZ
from velador.neuro.channels import uv_per_unit
from velador.neuro.erp_settings import ErpSettings
from velador.neuro.runs import BACKGROUND_RATE_HZ, FAULTY_SHARE, Run
from velador.neuro.scalp import is_eye_channel, is_other_signal, position, site
from velador.neuro.traces import (
    Singles,
    bridged,
    butterworth_gain,
    clipped,
    fast_length,
    frequencies,
    mirrored,
    stretches,
)
from velador.signals import Channel, Event, Flags, Floats

OUTPUT_RATE_HZ = 500
MARGIN_SAMPLES = 6  # beyond each end of an epoch, for the interpolation to 500 Hz
BACKGROUND_BAND_HZ = 1.0, 30.0
PADDING_S = 30.0
GUARD_S = 0.1
LOWEST_RATE_HZ = 60
FEWEST_MARKERS, MOST_MARKERS_HZ = 5, 30
NOT_EEG, EXCLUDED = "not EEG", "excluded"


def epoch_rate_hz(settings: ErpSettings) -> int:
    """Epochs are kept no faster than their band needs, and only their averages go to 500 Hz."""
    return next(rate_hz for rate_hz in (125, 250, 500) if rate_hz >= 4 * settings.band_hz[1])


def epoch_times_ms(settings: ErpSettings) -> Floats:
    step_ms = 1000 / epoch_rate_hz(settings)
    first, last = np.floor(settings.epoch_ms[0] / step_ms), np.ceil(settings.epoch_ms[1] / step_ms)
    return np.arange(first - MARGIN_SAMPLES, last + MARGIN_SAMPLES + 1, dtype=np.float64) * step_ms


def output_times_ms(settings: ErpSettings) -> Floats:
    step_ms = 1000 / OUTPUT_RATE_HZ
    return (
        np.arange(np.ceil(settings.epoch_ms[0] / step_ms), settings.epoch_ms[1] // step_ms + 1, dtype=np.float64)
        * step_ms
    )


def to_output_rate(waves: Singles, settings: ErpSettings) -> Floats:
    """Lanczos interpolation along the last axis."""
    apart = (output_times_ms(settings) - epoch_times_ms(settings)[:, None]) * epoch_rate_hz(settings) / 1000
    weights = np.sinc(apart) * np.sinc(apart / MARGIN_SAMPLES) * (np.abs(apart) < MARGIN_SAMPLES)
    return np.asarray(waves @ (weights / weights.sum(axis=0)))


def choose_channels(channels: Sequence[Channel], settings: ErpSettings) -> tuple[list[Channel], dict[str, str]]:
    """The EEG and EOG channels, and why each of the others is left out."""
    excluded = {site(name) for name in settings.exclude}
    signals = [channel for channel in channels if not is_other_signal(channel.name)]
    in_volts = [channel for channel in signals if uv_per_unit(channel.unit)]
    signals = in_volts or [channel for channel in signals if not channel.unit.strip() or position(channel.name)]
    rates = Counter(channel.rate_hz for channel in signals if not is_eye_channel(channel.name)).most_common(1)
    chosen: dict[str, Channel] = {}
    skipped = {}
    for channel in channels:
        if site(channel.name) in excluded:
            skipped[channel.name] = EXCLUDED
        elif channel not in signals:
            skipped[channel.name] = NOT_EEG
        elif not rates or channel.rate_hz != rates[0][0]:
            skipped[channel.name] = "sampled at another rate"
        elif chosen.setdefault(channel.name, channel) is not channel:
            skipped[f"{channel.name} (again)"] = "its name is taken"
    return list(chosen.values()), skipped


class Cutter:
    """Filters, resamples and epochs channels of one length and rate with one FFT each."""

    def __init__(self, length: int, rate_hz: float, onsets_s: Floats, settings: ErpSettings) -> None:
        self.rate_hz = rate_hz
        self.padded = fast_length(length + round(PADDING_S * rate_hz))
        self.resampled = fast_length(round(self.padded / rate_hz * max(8 * settings.band_hz[1], 240)))
        new_rate_hz = self.resampled * rate_hz / self.padded
        hz = frequencies(self.padded, rate_hz)[: self.resampled // 2 + 1]
        scale = self.resampled / self.padded
        for mains_hz in MAINS_HZ:
            scale = scale * (1 - np.exp(-np.square(np.square((hz - mains_hz) / 2))))
        self.gain = (scale * butterworth_gain(hz, *settings.band_hz)).astype(np.float32)
        self.background_gain = (scale * butterworth_gain(hz, *BACKGROUND_BAND_HZ)).astype(np.float32)
        background_s = np.arange(0, (length - 1) / rate_hz, 1 / BACKGROUND_RATE_HZ)
        self.background_at = np.rint(background_s * new_rate_hz).astype(np.intp)
        self.background_s = background_s
        times_s = onsets_s[:, None] + epoch_times_ms(settings) / 1000
        self.spans_s = times_s[:, 0], times_s[:, -1]
        self.before = np.floor(times_s * new_rate_hz).astype(np.intp)
        self.weights = cubic_weights(times_s * new_rate_hz - self.before)
        self.ramp = np.linspace(-1, 1, length, dtype=np.float32)

    def cut(self, samples: Floats, scale: float) -> tuple[Singles, Flags, Singles]:
        """One channel's epochs, which of them are faulty, and its background."""
        # A stretch at the rail is bridged like a gap: filtered, it would bend the baseline for many seconds around.
        fault = ~np.isfinite(samples) | clipped(samples)
        whole = bridged(np.where(fault, np.nan, samples)) if fault.any() else samples
        level = (whole - whole.mean()).astype(np.float32)
        level -= self.ramp * (level @ self.ramp / (self.ramp @ self.ramp))
        spectrum = np.fft.rfft(mirrored(level, self.padded))[: len(self.gain)] * np.float32(scale)
        filtered = np.fft.irfft(spectrum * self.gain, self.resampled)
        epochs = sum(weight * filtered[self.before + n] for n, weight in enumerate(self.weights, -1))
        background = np.fft.irfft(spectrum * self.background_gain, self.resampled)[self.background_at]
        faults_s = tuple(edges / self.rate_hz for edges in stretches(fault))
        background[meets(self.background_s, self.background_s, *faults_s)] = np.nan
        return np.asarray(epochs, np.float32), meets(*self.spans_s, *faults_s), background.astype(np.float32)


def cubic_weights(past: Floats) -> Singles:
    """Lagrange's, for the four samples around a point that lies `past` the second."""
    a, b, c, d = past + 1, past, past - 1, past - 2
    return np.array([-b * c * d / 6, a * c * d / 2, -a * b * d / 2, a * b * c / 6], np.float32)


def meets(starts_s: Floats, ends_s: Floats, fault_starts_s: Floats, fault_ends_s: Floats) -> Flags:
    return np.searchsorted(fault_starts_s, ends_s + GUARD_S) > np.searchsorted(fault_ends_s, starts_s - GUARD_S)


def cut_run(channels: Sequence[Channel], events: Sequence[Event], settings: ErpSettings) -> Run | str:
    """An epoch for each of `events`, or the reason why there can be none."""
    channels, skipped = choose_channels(channels, settings)
    if all(is_eye_channel(channel.name) for channel in channels):
        return "no EEG channel was found"
    length, rate_hz = len(channels[0].samples), channels[0].rate_hz
    if rate_hz < LOWEST_RATE_HZ:
        return f"sampled too slowly: an ERP needs {LOWEST_RATE_HZ} Hz"
    if length < rate_hz:
        return "under a second of signal"
    if len(events) > MOST_MARKERS_HZ * length / rate_hz:
        return f"over {MOST_MARKERS_HZ} markers a second: check the marker channel"
    onsets_s = np.array([event.t_s for event in events]) + settings.delay_ms / 1000
    inside = (onsets_s + settings.epoch_ms[0] / 1000 >= 0) & (
        onsets_s + settings.epoch_ms[1] / 1000 <= length / rate_hz
    )
    labels = np.array([event.label for event in events], dtype=object)
    cutter = Cutter(length, rate_hz, onsets_s[inside], settings)
    epochs = np.empty((len(cutter.before), len(channels), cutter.before.shape[1]), np.float32)
    faulty = np.empty(epochs.shape[:2], bool)
    background = np.empty((len(channels), len(cutter.background_at)), np.float32)
    for n, channel in enumerate(channels):
        epochs[:, n], faulty[:, n], background[n] = cutter.cut(channel.samples, uv_per_unit(channel.unit) or 1)
    times_ms = epoch_times_ms(settings)
    epochs -= epochs[..., (times_ms >= settings.epoch_ms[0]) & (times_ms <= 0)].mean(axis=2, keepdims=True)
    names, has_unit = tuple(channel.name for channel in channels), bool(uv_per_unit(channels[0].unit))
    return Run(
        names,
        tuple(labels[inside]),
        onsets_s[inside],
        epochs,
        faulty,
        background,
        has_unit,
        skipped,
        tuple(labels[~inside]),
    )


def run_fault(run: Run, markers: int) -> str | None:
    """Why a run as a whole went wrong. A railed run can have all its markers, and a clean one can have lost them."""
    scalp = np.array([not is_eye_channel(name) for name in run.channels])
    lost = run.faulty.mean(axis=0) if len(run.faulty) >= FEWEST_MARKERS else np.isnan(run.background).mean(axis=1)
    failed = [name for name, bad in zip(run.channels, scalp & (lost > FAULTY_SHARE), strict=True) if bad]
    reasons = []
    if len(failed) >= scalp.sum() / 2:
        reasons.append(f"{len(failed)} of {scalp.sum()} channels are railed, flat or missing ({', '.join(failed[:8])})")
    if markers < FEWEST_MARKERS:
        reasons.append(f"too few markers: {markers}, where a run needs {FEWEST_MARKERS}")
    return "; ".join(reasons) or None
