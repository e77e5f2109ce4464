"""Events from a trigger channel or a marker column."""

import numpy as np

from velador.signals import Event, Floats


def trigger_events(codes: Floats, rate_hz: float) -> list[Event]:
    """An event wherever a channel changes to a code other than the one that it rests at, or zero."""
    known = np.flatnonzero(np.isfinite(codes))
    first = codes[known[0]]
    resting = first if np.mean(codes[known] == first) > 0.5 else 0
    changes = known[np.diff(codes[known], prepend=resting) != 0]
    return [Event(n / rate_hz, f"{codes[n]:.0f}") for n in changes.tolist() if codes[n] not in (0, resting)]
