"""Personal baselines in a table. A baseline that is also scored gives away its own label, so it never is."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from velador.files.tables import Table
from velador.learn.columns import meta_numbers, meta_texts
from velador.learn.model import Feature
from velador.signals import Floats

IS_BASELINE = "this row is the person's baseline"
NO_BASELINE = "this person has no baseline"
OVERLAPS_BASELINE = "this row overlaps the person's baseline"
REPEATS_BASELINE = "this row is a copy of the person's baseline"


class Relative(NamedTuple):
    x: Floats
    unscored: list[str | None]  # for each row, why it must not be scored
    usual_windows: int


def subtract_baselines(
    table: Table, x: Floats, features: Sequence[Feature], people: Sequence[str | None], is_baseline: Sequence[bool]
) -> Relative:
    rows_by_person: dict[str | None, list[int]] = defaultdict(list)
    for row, person in enumerate(people):
        rows_by_person[person].append(row)
    is_number = np.array([not feature.categories for feature in features])
    start_s, end_s = meta_numbers(table, "start_s"), meta_numbers(table, "end_s")
    source = np.array(meta_texts(table, "source"))
    relative, counts = x.copy(), []
    unscored: list[str | None] = [NO_BASELINE] * len(x)
    for person, rows in rows_by_person.items():
        resting = [row for row in rows if is_baseline[row]]
        if person is None or not resting:
            continue
        counts.append(len(resting))
        relative[rows] -= np.where(is_number, mean_of_known(x[resting]), 0)
        repeats = {x[row].tobytes() for row in resting}
        for row in rows:
            overlaps = (start_s[resting] < end_s[row]) & (end_s[resting] > start_s[row])
            if is_baseline[row]:
                unscored[row] = IS_BASELINE
            elif (overlaps & (source[resting] == source[row])).any():
                unscored[row] = OVERLAPS_BASELINE
            else:
                unscored[row] = REPEATS_BASELINE if x[row].tobytes() in repeats else None
    return Relative(relative, unscored, int(np.median(counts or [1])))


def mean_of_known(x: Floats) -> Floats:
    """Each column's mean without its NaNs; NaN if it has nothing else."""
    with np.errstate(invalid="ignore"):
        mean: Floats = np.nansum(x, axis=0) / np.isfinite(x).sum(axis=0)
    return mean
