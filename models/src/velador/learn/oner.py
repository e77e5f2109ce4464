"""Holte's OneR, as Weka 3.6 builds it: the one feature whose rule is right most often on the training rows.

Ties go to the first class and the first feature.
"""

from collections.abc import Sequence

import numpy as np

from velador.learn.classifiers import Ints, Rule
from velador.learn.model import Feature, Model
from velador.signals import Floats

UNUSABLE = (Rule([], [0]), -1)


def rules(x: Floats, y: Ints, features: Sequence[Feature], classes: int, bucket: int) -> list[tuple[Rule, int]]:
    """For each feature, its rule and the number of rows that the rule gets right."""
    order = np.argsort(x.T, axis=1)  # NaN sorts last
    values, labels = np.take_along_axis(x.T, order, axis=1), y[order]
    is_missing = np.isnan(values)
    known = (len(y) - is_missing.sum(axis=1)).tolist()
    missing = (np.isnan(x.T) @ np.eye(classes)[y]).astype(int).tolist()
    majorities = majority_at_each_new_value(values, labels, classes)
    found = []
    for n, feature in enumerate(features):
        if not known[n]:
            found.append(UNUSABLE)
            continue
        rows = np.s_[n, : known[n]]
        cuts, outcomes, correct = (
            by_category(values[rows], labels[rows], len(feature.categories), classes)
            if feature.categories
            else by_bucket(values[rows], labels[rows].tolist(), majorities[rows].tolist(), classes, bucket)
        )
        most = max(missing[n])
        found.append((Rule(cuts, outcomes, missing[n].index(most) if most else None), correct + most))
    return found


def majority_at_each_new_value(values: Floats, labels: Ints, classes: int) -> Ints:
    """Where a run of equal values starts, the run's commonest class; inside a run, which is never split, -1."""
    is_new = np.ones(values.shape, dtype=bool)
    is_new[:, 1:] = values[:, 1:] != values[:, :-1]
    run = np.cumsum(is_new) - 1
    counts = np.bincount(run * classes + labels.ravel(), minlength=(run[-1] + 1) * classes)
    majorities = np.full(values.shape, -1)
    majorities[is_new] = counts.reshape(-1, classes).argmax(axis=1)
    return majorities


def by_bucket(
    values: Floats, labels: list[int], majorities: list[int], classes: int, bucket: int
) -> tuple[list[float], list[int], int]:
    """Going up, a bucket closes once its leading class has `bucket` rows and the next value favours another."""
    closed = []
    counts, leader, lead = [0] * classes, 0, 0
    for row, label in enumerate(labels):
        if lead >= bucket and 0 <= majorities[row] != leader:
            closed.append((row, leader, lead))
            counts, lead = [0] * classes, 0
        count = counts[label] = counts[label] + 1
        if count > lead or (count == lead and label < leader):
            leader, lead = label, count
    ends, leaders, leads = zip(*closed, (len(labels), leader, lead), strict=True)
    changes = [n for n in range(len(closed)) if leaders[n] != leaders[n + 1]]
    cuts = [(values.item(ends[n] - 1) + values.item(ends[n])) / 2 for n in changes]
    return cuts, [*(leaders[n] for n in changes), leader], sum(leads)


def by_category(values: Floats, labels: Ints, categories: int, classes: int) -> tuple[list[float], list[int], int]:
    counts = np.bincount(values.astype(int) * classes + labels, minlength=categories * classes).reshape(-1, classes)
    return [n + 0.5 for n in range(categories - 1)], counts.argmax(axis=1).tolist(), int(counts.max(axis=1).sum())


def ranking(found: Sequence[tuple[Rule, int]]) -> list[int]:
    return sorted(range(len(found)), key=lambda n: -found[n][1])


def rule_text(model: Model) -> str | None:
    """The model's rule as Weka prints it, if it is one."""
    rule, feature, classes = model.classifier, model.features[0], model.classes
    if model.method != "oner" or not isinstance(rule, Rule):
        return None
    bounds = [*(f"< {cut!r}" for cut in rule.cuts), f">= {rule.cuts[-1]!r}" if rule.cuts else "not ?"]
    branches = list(zip(feature.categories or bounds, rule.outcomes, strict=True))
    if rule.if_missing is not None:
        branches.append(("?", rule.if_missing))
    return "\n".join([f"{feature.name}:", *(f"\t{test}\t-> {classes[outcome]}" for test, outcome in branches)])
