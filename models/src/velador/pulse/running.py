"""Running statistics over a centred window of odd length, mirrored at the ends."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from velador.signals import Floats


def running_median(values: Floats, length: int) -> Floats:
    if not values.size:
        return values
    windows = sliding_window_view(np.pad(values, length // 2, "reflect"), length)
    return np.sort(windows, axis=1)[:, length // 2]
