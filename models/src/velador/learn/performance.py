"""Figures from held-out predictions. Each person weighs the same, and intervals count people, not windows."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from velador.learn.classifiers import TIED, Ints
from velador.learn.model import Interval, Performance
from velador.signals import Floats

Z_95 = 1.959964


class Outcomes(NamedTuple):
    truth: Ints
    predicted: Ints
    scores: Floats
    people: Ints

    @property
    def weights(self) -> Floats:
        return 1 / np.bincount(self.people)[self.people]

    def confusion(self, weights: Floats | None = None) -> Floats:
        """A row a true class; a column a predicted class, then the withheld."""
        classes = self.scores.shape[1]
        cells = self.truth * (classes + 1) + np.where(self.predicted == TIED, classes, self.predicted)
        return np.bincount(cells, weights, minlength=classes * (classes + 1)).reshape(classes, -1).astype(float)


def pooled(repeats: Sequence[Outcomes]) -> Outcomes:
    truth, predicted, scores, people = (np.concatenate(part) for part in zip(*repeats, strict=True))
    return Outcomes(truth, predicted, scores, people)


def balanced_accuracy(outcomes: Outcomes) -> float:
    """The mean recall, a tied vote counting as a guess. Unlike accuracy, the commonest class cannot earn it."""
    confusion = outcomes.confusion(outcomes.weights)
    totals, right = confusion.sum(axis=1), confusion.diagonal() + confusion[:, -1] / len(confusion)
    return float(np.mean(right[totals > 0] / totals[totals > 0]))


def wilson_interval(share: float, count: int) -> Interval:
    """The 95% score interval with continuity correction (Newcombe's method 4), in percent."""

    def limit(shifted: float, sign: int) -> float:
        if not 0 < shifted < 1:
            return float(sign > 0)
        spread = Z_95 * math.sqrt(shifted * (1 - shifted) / count + Z_95**2 / (4 * count**2))
        return (shifted + Z_95**2 / (2 * count) + sign * spread) / (1 + Z_95**2 / count)

    return round(100 * limit(share - 0.5 / count, -1), 2), round(100 * limit(share + 0.5 / count, 1), 2)


def roc(outcomes: Outcomes, positive: int) -> tuple[Floats, Floats] | None:
    """False and true positive rates, for one class against the rest."""
    _, level = np.unique(-outcomes.scores[:, positive], return_inverse=True)
    is_positive = outcomes.truth == positive
    if is_positive.all() or not is_positive.any():
        return None
    false, true = (np.bincount(level, outcomes.weights * side).cumsum() for side in (~is_positive, is_positive))
    return np.append(0, false / false[-1]), np.append(0, true / true[-1])


def area_under(curve: tuple[Floats, Floats]) -> float:
    false, true = curve
    return float(np.diff(false) @ (true[1:] + true[:-1]) / 2)


def percent(part: float, whole: float) -> float | None:
    return round(float(100 * part / whole), 2) if whole > 0 else None


def summarise(
    validation: str, repeats: Sequence[Outcomes], classes: Sequence[str], positive: int, by_chance: Sequence[float] = ()
) -> Performance:
    """`by_chance` holds the balanced accuracy under each shuffle of the labels."""
    outcomes = pooled(repeats)
    weighted = outcomes.confusion(outcomes.weights)
    answered, others = weighted[:, :-1], np.arange(len(classes)) != positive
    accuracy_pct = percent(answered.trace(), answered.sum())
    recall_pct = {label: percent(answered[n, n], answered[n].sum()) for n, label in enumerate(classes)}
    people = len(np.unique(outcomes.people))
    as_good = np.count_nonzero(np.array(by_chance) >= balanced_accuracy(outcomes) - 1e-9)
    curve = roc(outcomes, positive)
    return Performance(
        validation=validation,
        rows=len(repeats[0].truth),
        people=people,
        accuracy_pct=accuracy_pct,
        accuracy_interval_pct=(0.0, 100.0) if accuracy_pct is None else wilson_interval(accuracy_pct / 100, people),
        majority_pct=percent(weighted.sum(axis=1).max(), weighted.sum()) or 0.0,
        sensitivity_pct=recall_pct[classes[positive]],
        specificity_pct=percent(answered[others][:, others].sum(), answered[others].sum()),
        recall_pct=recall_pct,
        auc=None if curve is None else round(area_under(curve), 4),
        withheld_pct=percent(weighted[:, -1].sum(), weighted.sum()) or 0.0,
        confusion=(outcomes.confusion() / len(repeats)).round(2).tolist(),
        permutations=len(by_chance),
        p_value=(int(as_good) + 1) / (len(by_chance) + 1) if by_chance else None,
    )
