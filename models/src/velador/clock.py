"""The clock that all live times are taken from."""

import sys
import time


def monotonic_s() -> float:
    """Seconds that no change of date can step. On Linux they count from boot, sleep included, for every process."""
    if sys.platform == "linux":
        return time.clock_gettime(time.CLOCK_BOOTTIME)
    return time.monotonic()
