"""Fitted classifiers as plain data. They predict with numpy alone, in validation and on a node alike.

`scores` gives a row a case and a column a class. `check` raises ValueError unless `scores` is safe to call.
"""

from itertools import combinations
from typing import ClassVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from velador.signals import Floats

Ints = NDArray[np.intp]
Matrix = list[list[float]]
TIED = -1
NUMERIC = -1
LEAF = -1


def require(holds: object, fault: str) -> None:
    if not holds:
        raise ValueError(fault)


def all_below(indices: list[int], limit: int) -> bool:
    return all(0 <= index < limit for index in indices)


def has_shape(matrix: Matrix, rows: int, columns: int) -> bool:
    return 0 < len(matrix) == rows and columns > 0 and all(len(row) == columns for row in matrix)


def logistic(x: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(x / 2)


class Scaling(msgspec.Struct, frozen=True):
    """Features to z-scores. Output i reads `columns[i]`: its value, or whether it is category `levels[i]`."""

    columns: list[int]
    levels: list[int]
    fill: list[float]
    mean: list[float]
    sd: list[float]

    def apply(self, x: Floats) -> Floats:
        values = spread_categories(x, self.columns, self.levels)
        np.copyto(values, self.fill, where=np.isnan(values))
        values -= self.mean
        values /= self.sd
        return values

    def check(self, features: int) -> None:
        lengths = {len(part) for part in (self.columns, self.levels, self.fill, self.mean, self.sd)}
        require(len(lengths) == 1 and self.columns, "its scaling is incomplete")
        require(all(NUMERIC <= level < 2**31 for level in self.levels), "its scaling names an unknown category")
        require(all_below(self.columns, features) and min(self.sd) > 0, "its scaling does not fit its features")


def spread_categories(x: Floats, columns: list[int], levels: list[int]) -> Floats:
    values = x[:, columns].astype(np.float64, copy=False)
    for n, level in enumerate(levels):
        if level != NUMERIC:
            values[:, n] = np.where(np.isnan(values[:, n]), np.nan, values[:, n] == float(level))
    return values


class Classifier(msgspec.Struct, frozen=True, tag_field="type"):
    gives_probability: ClassVar[bool] = True

    def scores(self, x: Floats, classes: int) -> Floats:
        raise NotImplementedError

    def check(self, features: int, classes: int) -> None:
        raise NotImplementedError

    def decide(self, scores: Floats) -> Ints:
        tied = (scores == scores.max(axis=1, keepdims=True)).sum(axis=1) != 1
        return np.where(tied, TIED, scores.argmax(axis=1))


class Rule(Classifier, frozen=True, tag="rule"):
    """OneR on one feature. A value on a cut goes up; a category is its index, so it has a cut on either side."""

    gives_probability: ClassVar[bool] = False
    cuts: list[float]
    outcomes: list[int]
    if_missing: int | None = None  # None where training had no missing value; Weka then answers the first class

    def scores(self, x: Floats, classes: int) -> Floats:
        outcome = np.array(self.outcomes)[np.searchsorted(self.cuts, x[:, 0], side="right")]
        return np.eye(classes)[np.where(np.isnan(x[:, 0]), self.if_missing or 0, outcome)]

    def check(self, features: int, classes: int) -> None:
        require(features == 1 and len(self.outcomes) == len(self.cuts) + 1, "its rule is incomplete")
        require(self.cuts == sorted(self.cuts), "its cuts are out of order")
        require(all_below([*self.outcomes, self.if_missing or 0], classes), "its rule names an unknown class")


class Network(Classifier, frozen=True, tag="network"):
    """One logistic hidden layer and a softmax. The last row of each matrix is the bias."""

    scaling: Scaling
    hidden: Matrix
    output: Matrix

    def scores(self, x: Floats, classes: int) -> Floats:
        hidden, output = np.array(self.hidden), np.array(self.output)
        logits = logistic(self.scaling.apply(x) @ hidden[:-1] + hidden[-1]) @ output[:-1] + output[-1]
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        shares: Floats = odds / odds.sum(axis=1, keepdims=True)
        return shares

    def check(self, features: int, classes: int) -> None:
        self.scaling.check(features)
        units = len(self.output) - 1
        fits = has_shape(self.hidden, len(self.scaling.columns) + 1, units)
        require(fits and has_shape(self.output, units + 1, classes), "its layers do not fit together")


class Tree(msgspec.Struct, frozen=True):
    """Parallel lists with an entry a node, the root first. A value at or under the threshold goes left."""

    feature: list[int]
    threshold: list[float]
    left: list[int]
    right: list[int]
    vote: list[int]

    def votes(self, rows: Matrix) -> list[int]:
        feature, threshold, left, right = self.feature, self.threshold, self.left, self.right
        votes = []
        for row in rows:
            node = 0
            while left[node] != LEAF:
                node = left[node] if row[feature[node]] <= threshold[node] else right[node]
            votes.append(self.vote[node])
        return votes

    def check(self, inputs: int, classes: int) -> None:
        size = len(self.vote)
        lengths = {len(part) for part in (self.feature, self.threshold, self.left, self.right)}
        require(size and lengths == {size} and all_below(self.vote, classes), "one of its trees is incomplete")
        for node, (feature, left, right) in enumerate(zip(self.feature, self.left, self.right, strict=True)):
            descends = node < left < size and node < right < size
            require(left == LEAF or (descends and 0 <= feature < inputs), "one of its trees loops or leads nowhere")


class Forest(Classifier, frozen=True, tag="forest"):
    """Each tree casts one vote, and a class needs more than half of them: equation 5 of the video paper."""

    scaling: Scaling
    trees: list[Tree]

    def scores(self, x: Floats, classes: int) -> Floats:
        rows = self.scaling.apply(x).clip(-1e38, 1e38).astype(np.float32).tolist()  # scikit-learn splits float32
        votes = np.array([tree.votes(rows) for tree in self.trees])
        shares: Floats = (votes[..., None] == np.arange(classes)).mean(axis=0)
        return shares

    def decide(self, scores: Floats) -> Ints:
        return np.where(scores.max(axis=1) > 0.5, scores.argmax(axis=1), TIED)

    def check(self, features: int, classes: int) -> None:
        self.scaling.check(features)
        require(self.trees, "its forest has no trees")
        for tree in self.trees:
            tree.check(len(self.scaling.columns), classes)


class Pls(Classifier, frozen=True):
    """A classifier on z-scored PLS components, which compares a case with stored training points."""

    scaling: Scaling
    rotation: Matrix
    points: Matrix

    def project(self, x: Floats) -> Floats:
        return np.asarray(self.scaling.apply(x) @ np.array(self.rotation))

    def scores(self, x: Floats, classes: int) -> Floats:
        return self.scores_at(self.project(x), classes)

    def scores_at(self, projected: Floats, classes: int) -> Floats:
        raise NotImplementedError

    def squared_distances(self, projected: Floats) -> Floats:
        pairs = zip(projected.T, np.array(self.points).T, strict=True)
        return np.asarray(sum(np.subtract.outer(cases, points) ** 2 for cases, points in pairs))

    def check(self, features: int, classes: int) -> None:
        self.scaling.check(features)
        components = len(self.points[0]) if self.points else 0
        fits = has_shape(self.rotation, len(self.scaling.columns), components)
        require(fits and has_shape(self.points, len(self.points), components), "its PLS components do not fit")


class PlsNeighbours(Pls, frozen=True, tag="pls-knn"):
    outcomes: list[int]
    neighbours: int

    def scores_at(self, projected: Floats, classes: int) -> Floats:
        nearest = np.argpartition(self.squared_distances(projected), self.neighbours - 1, axis=1)[:, : self.neighbours]
        shares: Floats = (np.array(self.outcomes)[nearest][..., None] == np.arange(classes)).mean(axis=1)
        return shares

    def check(self, features: int, classes: int) -> None:
        super().check(features, classes)
        complete = 0 < self.neighbours <= len(self.points) == len(self.outcomes)
        require(complete and all_below(self.outcomes, classes), "its neighbours are incomplete")


class PlsSvm(Pls, frozen=True, tag="pls-svm"):
    """An RBF machine for each pair of classes: a column of `weights`, positive for the pair's first class."""

    gives_probability: ClassVar[bool] = False
    gamma: float
    weights: Matrix  # a row a point, then the bias

    def scores_at(self, projected: Floats, classes: int) -> Floats:
        weights = np.array(self.weights)
        margins = np.exp(-self.gamma * self.squared_distances(projected)) @ weights[:-1] + weights[-1]
        if classes == 2:
            return np.hstack([margins, -margins])
        first, second = np.array(list(combinations(range(classes), 2))).T
        votes: Floats = np.eye(classes)[np.where(margins > 0, first, second)].sum(axis=1)
        return votes

    def check(self, features: int, classes: int) -> None:
        super().check(features, classes)
        pairs = classes * (classes - 1) // 2
        require(self.gamma > 0 and has_shape(self.weights, len(self.points) + 1, pairs), "its SVM is incomplete")


AnyClassifier = Rule | Network | Forest | PlsNeighbours | PlsSvm


def scores_of(classifier: Classifier, x: Floats, classes: int) -> Floats:
    """In batches, so that the distances to the training points never fill the memory."""
    return np.vstack([classifier.scores(x[start : start + 256], classes) for start in range(0, len(x), 256)])
