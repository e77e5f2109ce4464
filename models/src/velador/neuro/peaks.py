"""N170 and P300 by the Haar method of Quintero-Zea et al. 2017.

The extreme of the level-1 undecimated Haar approximation gives the latency, and the ERP itself the amplitude.
Departure: a coefficient spans two samples, and the pick is the more extreme of them.
"""

import numpy as np

from velador.neuro.erp_settings import PeakWindow
from velador.readings import Value
from velador.signals import Floats

CLEAR_SEMS = 3


def haar_approximation(wave: Floats) -> Floats:
    return np.asarray((wave[:-1] + wave[1:]) / np.sqrt(2))


def pick_peak(times_ms: Floats, wave: Floats, peak: PeakWindow) -> tuple[int, bool]:
    """The sample, and whether it is only the window's edge, with the wave still growing beyond it."""
    first, last = np.flatnonzero((times_ms >= peak.window_ms[0]) & (times_ms <= peak.window_ms[1]))[[0, -1]]
    upright = peak.polarity * wave
    pair = first + haar_approximation(upright[first : last + 1]).argmax()
    at = int(pair + upright[pair : pair + 2].argmax())
    return at, bool(at in (first, last) and upright[max(at - 1, 0) : at + 2].max() > upright[at])


def peak_values(times_ms: Floats, wave_uv: Floats, sem_uv: Floats, peak: PeakWindow) -> dict[str, Value]:
    at, edge = pick_peak(times_ms, wave_uv, peak)
    return {
        f"{peak.name}_ms": float(times_ms[at]),
        f"{peak.name}_uv": round(float(wave_uv[at]), 3),
        f"{peak.name}_sem_uv": round(float(sem_uv[at]), 3),
        f"{peak.name}_edge": edge,
        f"{peak.name}_clear": bool(not edge and peak.polarity * wave_uv[at] > CLEAR_SEMS * sem_uv[at]),
    }
