"""Running statistics over a centred window of odd length, mirrored at the ends."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from velador.signals import Floats


def running_median(values: Floats, length: int) -> Floats:
    return running_quantile(values, length, 0.5)


def running_quantile(values: Floats, length: int, quantile: float) -> Floats:
    if not values.size:
        return values
    windows = sliding_window_view(np.pad(values, length // 2, "reflect"), length)
    return np.sort(windows, axis=1)[:, int(quantile * length)]


def running_sum(values: Floats, length: int) -> Floats:
    """Along the first axis. The window stays whole, so near an end it is not centred."""
    totals = np.concatenate([np.zeros_like(values[:1]), np.cumsum(values, axis=0)])
    starts = np.clip(np.arange(len(values)) - length // 2, 0, max(len(values) - length, 0))
    return np.asarray(totals[np.minimum(starts + length, len(values))] - totals[starts])
