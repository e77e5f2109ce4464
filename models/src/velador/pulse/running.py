"""Running statistics over a window of odd length, centred and mirrored at the ends."""

import numpy as np

from velador.signals import Floats


def mirrored(values: Floats, margin: int) -> Floats:
    if margin >= len(values):
        return np.pad(values, margin, "reflect")
    return np.concatenate([values[margin:0:-1], values, values[-2 : -margin - 2 : -1]])  # far quicker than np.pad


def running_mean(values: Floats, half: int) -> Floats:
    totals = np.cumsum(mirrored(values, half + 1))
    return np.asarray((totals[2 * half + 1 : -1] - totals[: -2 * half - 2]) / (2 * half + 1))


def running_median(values: Floats, length: int) -> Floats:
    return running_quantile(values, length, 0.5)


def running_quantile(values: Floats, length: int, quantile: float) -> Floats:
    if not values.size:
        return values
    windows = mirrored(values, length // 2)[np.arange(len(values))[:, None] + np.arange(length)]
    return np.sort(windows, axis=1)[:, round(quantile * (length - 1))]


def running_sum(values: Floats, length: int) -> Floats:
    """Along the first axis. The window stays whole, so near an end it is not centred."""
    totals = np.concatenate([np.zeros_like(values[:1]), np.cumsum(values, axis=0)])
    starts = np.clip(np.arange(len(values)) - length // 2, 0, max(len(values) - length, 0))
    return np.asarray(totals[np.minimum(starts + length, len(values))] - totals[starts])
