"""Fits one classifier to training rows. Whatever is learned is learned here, so a fold never sees its test rows."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from velador.learn import oner
from velador.learn.classifiers import (
    NUMERIC,
    TIED,
    AnyClassifier,
    Forest,
    Ints,
    Network,
    PlsNeighbours,
    PlsSvm,
    Rule,
    Scaling,
    Tree,
    scores_of,
    spread_categories,
)
from velador.learn.dataset import Cases
from velador.learn.model import Method
from velador.learn.screening import screen
from velador.learn.settings import Settings
from velador.signals import Floats

NOTHING_PASSED = "No feature passed the ANOVA screen, so all were kept."
NOTHING_TO_LEARN = "No feature varies with the label, so the model always answers the commonest class."


@dataclass(frozen=True)
class Fitted:
    classifier: AnyClassifier
    columns: list[int]  # the features that it reads
    classes: Ints  # those that its training rows had
    note: str | None = None

    def predict(self, cases: Cases) -> tuple[Ints, Floats]:
        """Outcomes and scores, in the classes of `cases`."""
        own = scores_of(self.classifier, cases.x[:, self.columns], len(self.classes))
        scores = np.zeros((len(own), len(cases.classes)))
        scores[:, self.classes] = own
        outcomes = self.classifier.decide(own)
        return np.where(outcomes == TIED, TIED, self.classes[outcomes]), scores


def fit(cases: Cases, settings: Settings) -> Fitted:
    classes, y = np.unique(cases.y, return_inverse=True)
    if settings.method == "oner":
        found = oner.rules(cases.x, y, cases.features, len(classes), settings.bucket)
        best = oner.ranking(found)[0]
        return Fitted(found[best][0], [best], classes)
    if len(classes) > 1 and (varying := np.flatnonzero(np.fmax.reduce(cases.x) > np.fmin.reduce(cases.x))).size:
        columns, note = select(cases.columns(varying.tolist()), y, settings)
        columns = varying[columns].tolist()
        chosen = cases.columns(columns)
        scaling = fit_scaling(chosen)
        if classifier := quietly(FITTERS[settings.method], scaling, scaling.apply(chosen.x), y, settings):
            return Fitted(classifier, columns, classes, note)
    commonest = int(np.bincount(y).argmax())
    return Fitted(Rule([], [commonest], commonest), [0], classes, NOTHING_TO_LEARN)


def select(cases: Cases, y: Ints, settings: Settings) -> tuple[list[int], str | None]:
    every = list(range(len(cases.features)))
    if settings.method == "mlp":
        found = oner.rules(cases.x, y, cases.features, y.max() + 1, settings.bucket)
        return oner.ranking(found)[: settings.best], None
    if settings.method != "forest" or settings.screen == "none":
        return every, None
    scaling = fit_scaling(cases)
    passes = screen(scaling.apply(cases.x), y, cases.people if settings.screen == "both" else None)
    passed = sorted({column for column, ok in zip(scaling.columns, passes, strict=True) if ok})
    return (passed, None) if passed else (every, NOTHING_PASSED)


def fit_scaling(cases: Cases) -> Scaling:
    """A missing number becomes the median, and a missing category its share of the rows."""
    inputs = [(n, level) for n, f in enumerate(cases.features) for level in range(len(f.categories)) or [NUMERIC]]
    columns, levels = map(list, zip(*inputs, strict=True))
    values = spread_categories(cases.x, columns, levels)
    ordered, known = np.sort(values, axis=0), np.isfinite(values).sum(axis=0)
    fill = np.take_along_axis(ordered, np.array([(known - 1) // 2, known // 2]), axis=0).mean(axis=0)
    is_category = np.array(levels) != NUMERIC
    fill[is_category] = np.nansum(values[:, is_category], axis=0) / known[is_category]
    np.copyto(values, fill, where=np.isnan(values))
    sd = values.std(axis=0)
    return Scaling(columns, levels, fill.tolist(), values.mean(axis=0).tolist(), np.where(sd > 0, sd, 1).tolist())


Fitter = Callable[[Scaling, Floats, Ints, Settings], AnyClassifier | None]


def quietly(fitter: Fitter, scaling: Scaling, z: Floats, y: Ints, settings: Settings) -> AnyClassifier | None:
    """Without scikit-learn's input checks, which cost more than fits of this size, or its warnings for each fold."""
    import sklearn

    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return fitter(scaling, z, y, settings)


def fit_network(scaling: Scaling, z: Floats, y: Ints, settings: Settings) -> Network:
    """Unlike Weka's, it takes z-scores, minimises log loss, and steps once an epoch, not once a row."""
    from sklearn.neural_network import MLPClassifier

    network = MLPClassifier(
        (settings.hidden,),
        activation="logistic",
        solver="sgd",
        alpha=0,
        learning_rate_init=settings.learning_rate,
        momentum=settings.momentum,
        nesterovs_momentum=False,
        max_iter=settings.epochs,
        n_iter_no_change=settings.epochs,
        batch_size=len(z),
        shuffle=False,
        random_state=settings.seed,
    ).fit(z, y)
    hidden, output = (np.vstack(layer) for layer in zip(network.coefs_, network.intercepts_, strict=True))
    if output.shape[1] == 1:  # a logistic output is a softmax against zero
        output = np.hstack([np.zeros_like(output), output])
    return Network(scaling, hidden.tolist(), output.tolist())


@lru_cache(16)
def bootstraps(seed: int, trees: int, rows: int) -> list[tuple[int, NDArray[np.uint8]]]:
    """Each tree's seed and how often it draws each row, as RandomForestClassifier makes them."""
    seeds = np.random.RandomState(seed).randint(np.iinfo(np.int32).max, size=trees).tolist()
    draws = (np.random.RandomState(own).randint(0, rows, rows, dtype=np.int32) for own in seeds)
    return [(own, np.bincount(drawn, minlength=rows).astype(np.uint8)) for own, drawn in zip(seeds, draws, strict=True)]


def fit_forest(scaling: Scaling, z: Floats, y: Ints, settings: Settings) -> Forest:
    """The trees of RandomForestClassifier, without the set-up that is half its time on a small table."""
    from sklearn.tree import DecisionTreeClassifier

    grower = DecisionTreeClassifier(
        max_depth=settings.depth, min_samples_leaf=settings.leaf, min_samples_split=settings.split, max_features="sqrt"
    )
    z32, trees = z.astype(np.float32), []
    for grower.random_state, weights in bootstraps(settings.seed, settings.trees, len(z)):
        tree = grower.fit(z32, y, sample_weight=weights.astype(float), check_input=False).tree_
        parts = (tree.feature, tree.threshold, tree.children_left, tree.children_right, tree.value[:, 0].argmax(axis=1))
        trees.append(Tree(*(part.tolist() for part in parts)))
    return Forest(scaling, trees)


def pls_rotation(z: Floats, y: Ints, components: int) -> Floats | None:
    """From z-scores to z-scored PLS components; fewer than asked where the data has no more."""
    from sklearn.cross_decomposition import PLSRegression

    targets = y.astype(float) if y.max() == 1 else np.eye(y.max() + 1)[y]
    for count in range(min(components, z.shape[1], len(z) - 1), 0, -1):
        try:
            rotation = PLSRegression(count, scale=False).fit(z, targets).x_rotations_
        except ValueError:  # nothing left in z varies with the label
            continue
        if ((sd := (z @ rotation).std(axis=0)) > 1e-6).all():
            return np.asarray(rotation / sd)
    return None


def fit_neighbours(scaling: Scaling, z: Floats, y: Ints, settings: Settings) -> PlsNeighbours | None:
    if (rotation := pls_rotation(z, y, settings.components)) is None:
        return None
    neighbours = min(settings.neighbours, len(y))
    return PlsNeighbours(scaling, rotation.tolist(), (z @ rotation).tolist(), y.tolist(), neighbours)


def fit_svm(scaling: Scaling, z: Floats, y: Ints, settings: Settings) -> PlsSvm | None:
    from sklearn.svm import SVC

    if (rotation := pls_rotation(z, y, settings.components)) is None:
        return None
    gamma = 1 / (2 * settings.sigma**2)
    machine = SVC(C=settings.cost, gamma=gamma).fit(z @ rotation, y)
    weights = pairwise_weights(machine, y[machine.support_].tolist())
    return PlsSvm(scaling, rotation.tolist(), machine.support_vectors_.tolist(), gamma, weights.tolist())


def pairwise_weights(machine: Any, owners: Sequence[int]) -> Floats:
    """Unpack libsvm's layout. scikit-learn flips the signs when there are two classes."""
    owner, dual = np.array(owners), machine.dual_coef_
    pairs = combinations(range(len(dual) + 1), 2)
    weights = [(owner == first) * dual[second - 1] + (owner == second) * dual[first] for first, second in pairs]
    with_bias = np.vstack([np.transpose(weights), machine.intercept_])
    return -with_bias if len(dual) == 1 else with_bias


FITTERS: dict[Method, Fitter] = {
    "mlp": fit_network,
    "forest": fit_forest,
    "pls-knn": fit_neighbours,
    "pls-svm": fit_svm,
}
