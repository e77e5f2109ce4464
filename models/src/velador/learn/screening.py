"""The video paper's ANOVA screen."""

import numpy as np
from numpy.typing import NDArray

from velador.learn.classifiers import Ints
from velador.learn.model import SIGNIFICANCE
from velador.signals import Floats


def screen(z: Floats, y: Ints, people: Ints | None = None) -> NDArray[np.bool_]:
    """The columns whose states differ; given `people`, only those whose people within a state do not.

    That second part can reject every feature of a real effect, since people do differ, so it is not the default.
    """
    passes = p_values(z, np.zeros_like(y), y) < SIGNIFICANCE
    if people is not None:
        passes &= ~(p_values(z, y, people * (y.max() + 1) + y) <= SIGNIFICANCE)
    return passes


def p_values(z: Floats, coarse: Ints, fine: Ints) -> Floats:
    """The F test of whether the fine groups explain more than the coarse ones that hold them; NaN if undefined."""
    from scipy.special import fdtrc

    (coarse_squares, coarse_groups), (fine_squares, fine_groups) = within_groups(z, coarse), within_groups(z, fine)
    between, within = fine_groups - coarse_groups, len(z) - fine_groups
    with np.errstate(all="ignore"):
        f = (coarse_squares - fine_squares).clip(0) / between / (fine_squares / within)
    return np.asarray(fdtrc(between, within, f))


def within_groups(z: Floats, groups: Ints) -> tuple[Floats, int]:
    """The sum of squares about each group's mean, and the number of groups."""
    _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    sums = np.add.reduceat(z[np.argsort(group)], np.cumsum(sizes) - sizes)
    return ((z - (sums / sizes[:, None])[group]) ** 2).sum(axis=0), len(sizes)
