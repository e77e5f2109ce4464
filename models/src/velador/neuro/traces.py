"""What EEG and eye traces share: zero-phase filters, gaps, clipping and a noise level."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from velador.signals import Flags, Floats, Indices

Singles = NDArray[np.float32]
MAD_TO_SD = 1.4826


def butterworth_gain(hz: Floats, low_hz: float, high_hz: float) -> Floats:
    """The gain of a 2nd-order high-pass (none at 0 Hz) and a 4th-order low-pass, each run forwards and back."""
    gain: Floats = 1 / (1 + np.square(np.square(np.square(hz / high_hz))))
    if low_hz:
        rising = np.square(np.square(hz / low_hz))
        gain *= rising / (1 + rising)
    return gain


def frequencies(length: int, rate_hz: float) -> Floats:
    """Those of a real FFT of `length` samples."""
    return np.arange(length // 2 + 1, dtype=np.float64) * (rate_hz / length)


def fast_length(count: int) -> int:
    """The next length that an FFT handles quickly."""
    return min(odd << ((count - 1) // odd).bit_length() for odd in (1, 3, 5, 9, 15, 25, 27, 45, 75, 81, 125))


def mirrored(samples: NDArray[Any], length: int) -> NDArray[Any]:
    """`samples`, then their end mirrored and fading into their start mirrored, so that an FFT sees no jump."""
    extra = length - len(samples)
    padded = np.pad(samples, extra, mode="reflect")
    fade = np.clip(np.linspace(-1, 2, extra, dtype=samples.dtype), 0, 1)
    padded[-extra:] += fade * (padded[:extra] - padded[-extra:])
    return padded[extra:]


def low_pass(samples: Floats, rate_hz: float, high_hz: float) -> Floats:
    length = fast_length(len(samples) + round(24 * rate_hz / high_hz) + 1)
    gain = butterworth_gain(frequencies(length, rate_hz), 0, high_hz)
    return np.fft.irfft(np.fft.rfft(mirrored(samples, length)) * gain, length)[: len(samples)]


def running_median(samples: Floats, width: int) -> Floats:
    windows = sliding_window_view(np.pad(samples, width // 2, mode="reflect"), width)
    return np.sort(windows, axis=1)[:, width // 2]


def bridged(samples: Floats) -> Floats:
    """Straight lines across missing samples, so that a filter can run. Callers discard those stretches afterwards."""
    known = np.isfinite(samples)
    if known.all():
        return samples
    if not known.any():
        return np.zeros(len(samples))
    return np.interp(np.arange(len(samples)), np.flatnonzero(known), samples[known])


def stretches(mask: Flags) -> tuple[Indices, Indices]:
    """Where each run of True starts, and where it has stopped."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    return edges[::2], edges[1::2]


def widened(mask: Flags, reach: int) -> Flags:
    """True within `reach` samples of any True."""
    counts = np.cumsum(np.pad(mask, (reach + 1, reach)))
    return counts[2 * reach + 1 :] > counts[: len(mask)]


def clipped(samples: Floats) -> Flags:
    """Samples at an amplifier's limit: an extreme value that the signal rests on, or meets far too often for chance."""
    found = np.zeros(len(samples), dtype=bool)
    for limit in (np.fmin.reduce(samples), np.fmax.reduce(samples)):
        at_limit = samples == limit
        count = np.count_nonzero(at_limit)
        if count > 2 and (count > 0.1 * len(samples) or np.any(at_limit[2:] & at_limit[1:-1] & at_limit[:-2])):
            found |= at_limit
    return found


def robust_sd(values: NDArray[Any]) -> float:
    return MAD_TO_SD * float(np.median(np.abs(values - np.median(values))))


def held(samples: Floats) -> Floats:
    """Each missing sample replaced by the last known one, as suits a marker or a target's position."""
    known = np.isfinite(samples)
    if not known.any():
        return np.zeros(len(samples))
    return samples[np.maximum.accumulate(np.where(known, np.arange(len(samples)), known.argmax()))]


def touching(regions: Flags, seeds: Flags) -> Flags:
    """The runs of True in `regions` that hold a seed."""
    numbers = np.cumsum(np.diff(regions, prepend=False))
    return regions & np.isin(numbers, numbers[seeds & regions])
