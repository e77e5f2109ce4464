"""A measured saccade, and the main sequence: how peak velocity grows with amplitude."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

# Amplitude in degrees, then the mean and SD of peak velocity in 100 healthy people (PubMed Central PMC6143243).
NORMAL_DEG, NORMAL_DEG_S, NORMAL_SD_DEG_S = (5, 15, 30), (213, 352, 455), (29, 50, 67)


@dataclass(frozen=True)
class Saccade:
    onset_s: float
    offset_s: float
    amplitude_deg: float | None
    peak_velocity_deg_s: float | None

    @classmethod
    def rounded(cls, onset_s: float, offset_s: float, deg: float | None, deg_s: float | None) -> "Saccade":
        sizes = (None if size is None else round(float(size), 2) for size in (deg, deg_s))
        return cls(round(float(onset_s), 4), round(float(offset_s), 4), *sizes)


def normal_velocity(amplitude_deg: float) -> float | None:
    """Between the published amplitudes, and never beyond them."""
    if not NORMAL_DEG[0] <= amplitude_deg <= NORMAL_DEG[-1]:
        return None
    return round(float(np.interp(np.log(amplitude_deg), np.log(NORMAL_DEG), NORMAL_DEG_S)))


def fit_main_sequence(saccades: Sequence[Saccade]) -> dict[str, float] | None:
    """Least squares for velocity = v_max (1 - exp(-amplitude / c)). None unless the amplitudes show where it bends."""
    points = [(s.amplitude_deg, s.peak_velocity_deg_s) for s in saccades if s.amplitude_deg and s.peak_velocity_deg_s]
    if len(points) < 10:
        return None
    amplitudes, velocities = np.array(points).T
    small, large = np.quantile(amplitudes, [0.15, 0.85])
    if large < 2 * small:
        return None
    bends_deg = np.geomspace(small / 4, 2 * large, 120)
    shapes = 1 - np.exp(-amplitudes / bends_deg[:, None])
    tops = shapes @ velocities / np.square(shapes).sum(axis=1)
    best = int(np.square(tops[:, None] * shapes - velocities).sum(axis=1).argmin())
    if best in (0, len(bends_deg) - 1):
        return None
    return {"v_max_deg_s": round(float(tops[best]), 1), "c_deg": round(float(bends_deg[best]), 2)}
