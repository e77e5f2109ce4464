"""Fuzzy C-means into two groups, as in Rojas et al. 2009, and whether there are two groups at all.

Departure: C-means always finds two, so a split counts only if evenly spread values would seldom split as cleanly.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from velador.signals import Floats

FEWEST_RECORDS, SMALLEST_GROUP = 8, 3
DRAWS, SIGNIFICANCE = 1999, 0.05


@dataclass(frozen=True)
class Groups:
    unsupported: str | None  # why two groups are not supported
    centres: tuple[float, float] | None = None
    low_membership: Floats | None = None
    p_value: float | None = None


def c_means(values: Floats) -> tuple[Floats, Floats]:
    """The low and high centres, and each value's membership of the low group, with a fuzzifier of 2."""
    centres = np.array([values.min(), values.max()])
    for _ in range(500):
        distances = (values - centres[:, None]) ** 2
        membership = distances[::-1] / distances.sum(axis=0)
        centres, last = membership**2 @ values / (membership**2).sum(axis=1), centres
        if np.abs(centres - last).max() < 1e-9 * np.ptp(values):
            break
    return centres, membership[0]


def split_strength(rows: Floats) -> Floats:
    """For each row, the share of its variance that its best cut explains."""
    level = np.sort(rows - rows.mean(axis=1, keepdims=True), axis=1)
    total, below = rows.shape[1], np.arange(1, rows.shape[1])
    between = np.cumsum(level, axis=1)[:, :-1] ** 2 * total / (below * (total - below))
    return np.asarray(between.max(axis=1) / (level**2).sum(axis=1))


def find_groups(values: Floats) -> Groups:
    if len(values) < FEWEST_RECORDS:
        return Groups(f"{len(values)} records are too few: it takes {FEWEST_RECORDS} to tell two groups from one")
    if not np.ptp(values):
        return Groups("every record has the same value")
    centres, low = c_means(values)
    # Of all shapes with one hump, the even one splits most readily.
    chance = split_strength(np.random.default_rng(0).random((DRAWS, len(values))))
    p_value = (1 + int((chance >= split_strength(values[None])).sum())) / (1 + DRAWS)
    reason = None
    if p_value > SIGNIFICANCE:
        reason = f"one group would split as cleanly by chance (p = {p_value:.2f})"
    elif (smaller := min((low > 0.5).sum(), (low <= 0.5).sum())) < SMALLEST_GROUP:
        reason = f"only {smaller} of the records stand apart: outliers, not a group"
    return Groups(reason, (float(centres[0]), float(centres[1])), low, p_value)


def cohort_groups(
    values: Sequence[float | None], steps_deg: Sequence[int | None], key: str
) -> tuple[dict[str, object], list[float | None]]:
    """What C-means says of a cohort's step tests, and each one's membership of the low group."""
    known = [n for n, value in enumerate(values) if value is not None]
    if len(sizes := {steps_deg[n] for n in known}) > 1:
        groups = Groups(f"the tests use {len(sizes)} different step sizes, which would make groups by themselves")
    else:
        groups = find_groups(np.array([values[n] for n in known], dtype=np.float64))
    memberships = (
        {} if groups.low_membership is None else dict(zip(known, groups.low_membership.round(3).tolist(), strict=True))
    )
    verdict = f"Two groups are not supported: {groups.unsupported}."
    if groups.centres and not groups.unsupported:
        low, high = groups.centres
        verdict = (
            f"Two groups, with {key} around {low:.3g} and {high:.3g} (p = {groups.p_value:.2g}). That is no diagnosis."
        )
    cohort = {
        "by": key,
        "supported": not groups.unsupported,
        "verdict": verdict,
        "centres": groups.centres,
        "p_value": groups.p_value,
    }
    return cohort, [memberships.get(n) for n in range(len(values))]
