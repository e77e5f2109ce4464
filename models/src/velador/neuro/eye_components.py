"""Finds the independent components that are blinks and eye movements, with no human looking."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from velador.neuro.erp_settings import ErpSettings
from velador.neuro.ica import fast_ica, whitener
from velador.neuro.runs import BACKGROUND_RATE_HZ, Run
from velador.neuro.scalp import is_near_eyes, position
from velador.neuro.traces import Singles
from velador.signals import Floats

FEWEST_CHANNELS = 8
SHORTEST_S, SAMPLES_PER_CHANNEL = 30.0, 100
FITTED_SAMPLES, ROUNDS = 16_000, 60
FEWEST_AVERAGED = 5
WILD_UV = 1000.0
SLOW_CORRELATION = 0.7  # between samples 16 ms apart: above alpha's and muscle's
BURSTY_KURTOSIS, BLINK_SKEW = 1.5, 1.0
SMALLEST_UV, SMALLEST_BLINK_UV = 20.0, 40.0


@dataclass(frozen=True)
class EyeComponent:
    kind: str
    channel: str  # where it is strongest
    peak_uv: float
    pattern_uv: dict[str, float]  # each channel at that peak
    pattern: Floats  # its weight in each channel
    unmixing: Floats  # each channel's weight in it


def find_eye_components(run: Run, settings: ErpSettings) -> list[EyeComponent] | str:
    """The eye components, or why ICA cannot run.

    All components are fitted, since truncating does more harm than no ICA. The strong ones, which the eyes' are,
    settle within a few rounds; the rest are near Gaussian and never would.
    """
    names = run.channels
    if len(names) < FEWEST_CHANNELS:
        return f"it needs {FEWEST_CHANNELS} channels, and there are {len(names)}"
    background = unevoked(run, settings)
    usable = np.flatnonzero(np.maximum(background.max(axis=0), -background.min(axis=0)) < WILD_UV)
    needed_s = max(SHORTEST_S, SAMPLES_PER_CHANNEL * len(names) / BACKGROUND_RATE_HZ)
    if len(usable) < needed_s * BACKGROUND_RATE_HZ:
        return f"on {len(names)} channels it needs {needed_s:.0f} s of signal"
    picked = usable[:-1][np.linspace(0, len(usable) - 2, min(FITTED_SAMPLES, len(usable) - 1)).astype(np.intp)]
    sample = background[:, picked]
    whitening = whitener(sample)
    white = whitening.astype(np.float32) @ (sample - sample.mean(axis=1, keepdims=True))
    unmixing = fast_ica(white, np.eye(len(white)), ROUNDS, 1e-4) @ whitening
    patterns = np.cov(sample, bias=True) @ unmixing.T
    sources, following = (unmixing.astype(np.float32) @ run.background[:, picked + later] for later in (0, 1))
    parts = zip(sources, np.nan_to_num(following), patterns.T, unmixing, strict=True)
    found = [as_eye_component(source, after, pattern, weights, names) for source, after, pattern, weights in parts]
    return sorted((component for component in found if component), key=lambda component: -component.peak_uv)


def unevoked(run: Run, settings: ErpSettings) -> Singles:
    """The background less each label's mean response.

    Blinks that follow the stimulus are not independent of the ERP. Left in, it would be unmixed along with them.
    """
    background = run.background.copy()
    after = np.arange(np.ceil(settings.epoch_ms[1] / 1000 * BACKGROUND_RATE_HZ), dtype=np.intp)
    columns = np.rint(run.onsets_s * BACKGROUND_RATE_HZ).astype(np.intp)[:, None] + after
    inside = (columns[:, 0] >= 0) & (columns[:, -1] < background.shape[1])
    for label in dict.fromkeys(run.labels):
        own = columns[inside & (np.array(run.labels) == label)]
        if len(own) >= FEWEST_AVERAGED:
            for row in background:
                row[own] -= np.nan_to_num(row[own]).clip(-WILD_UV, WILD_UV).mean(axis=0)
    return background


def as_eye_component(
    source: Singles, following: Singles, pattern: Floats, unmixing: Floats, names: Sequence[str]
) -> EyeComponent | None:
    """The eyes' signal is slow, comes in large bursts, and is strongest beside them. A blink also has one sign."""
    peaks_uv = (pattern - np.median(pattern)) * np.partition(np.abs(source), -5)[-5]
    spread = np.abs(peaks_uv)
    channel, peak_uv = names[int(spread.argmax())], float(spread.max())
    source = (source - source.mean()) / source.std()
    squares = source * source
    skew, kurtosis = abs(float(np.mean(squares * source))), float(np.mean(squares * squares)) - 3
    if peak_uv < SMALLEST_UV or np.corrcoef(source, following)[0, 1] < SLOW_CORRELATION:
        return None
    blinks = skew > BLINK_SKEW and peak_uv > SMALLEST_BLINK_UV
    if is_near_eyes(channel):
        is_eye = blinks or kurtosis > BURSTY_KURTOSIS
    else:  # with no electrode known to be there, only a blink is told safely: by its size, and by its reach
        is_eye = may_be_nearest(channel, names) and blinks and np.sort(spread)[-2] > 0.1 * peak_uv
    upright_uv = dict(zip(names, (peaks_uv * np.sign(peaks_uv[spread.argmax()])).tolist(), strict=True))
    kind = "blinks" if blinks else "eye movements"
    return EyeComponent(kind, channel, peak_uv, upright_uv, pattern, unmixing) if is_eye else None


def may_be_nearest(channel: str, names: Sequence[str]) -> bool:
    """Whether a channel has no known place, or is in the montage's front row."""
    forward = {name: place[1] for name in names if (place := position(name))}
    return channel not in forward or forward[channel] > max(0.15, max(forward.values()) - 0.1)


def remove_components(epochs: Singles, components: Sequence[EyeComponent]) -> None:
    """Subtracts them in place, so that everything else stays as it was recorded."""
    if components:
        patterns = np.array([component.pattern for component in components], np.float32).T
        unmixing = np.array([component.unmixing for component in components], np.float32)
        for epoch in epochs:
            epoch -= patterns @ (unmixing @ epoch)
