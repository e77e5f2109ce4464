"""The saved model, predicting with numpy, against scikit-learn's own pipeline on rows that neither has seen."""

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import f_oneway
from sklearn.cross_decomposition import PLSRegression
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from velador.learn.classifiers import TIED, AnyClassifier
from velador.learn.dataset import Cases
from velador.learn.fitting import NOTHING_PASSED, fit
from velador.learn.model import Feature
from velador.learn.screening import p_values, screen
from velador.learn.settings import Settings

problems = st.tuples(st.integers(0, 10**6), st.integers(2, 4), st.integers(2, 12))


def cases_of(x, y):
    features, rows = tuple(Feature(f"f{n}") for n in range(x.shape[1])), np.arange(len(y))
    return Cases(features, tuple(map(str, range(y.max() + 1))), x, y, rows, rows)


def both_ways(problem, **options):
    """Our outcomes and scores on new rows; and for scikit-learn the training rows, their classes and the new rows."""
    seed, classes, features = problem
    rng, y = np.random.default_rng(seed), np.arange(90) % classes
    x = (rng.normal(size=(90, features)) + rng.normal(size=(classes, features))[y]) * rng.lognormal(0, 3, features)
    x[rng.random(x.shape) < 0.02] = np.nan
    fitted = fit(cases_of(x[:60], y[:60]), Settings(seed=seed, **options))
    saved = msgspec.json.decode(msgspec.json.encode(fitted.classifier), type=AnyClassifier)
    saved.check(len(fitted.columns), classes)
    x = x[:, fitted.columns]
    scores = saved.scores(x[60:], classes)
    z = make_pipeline(SimpleImputer(strategy="median"), StandardScaler()).fit(x[:60]).transform(x)
    return saved.decide(scores), scores, z[:60], y[:60], z[60:]


def components(z, y, new):
    pls = PLSRegression(2, scale=False).fit(z, np.eye(y.max() + 1)[y])
    scaler = StandardScaler().fit(pls.transform(z))
    return scaler.transform(pls.transform(z)), scaler.transform(pls.transform(new))


@given(problems)
def test_the_forest_is_the_majority_of_scikit_learns_trees_and_a_tie_is_withheld(problem):
    outcomes, scores, z, y, new = both_ways(problem, method="forest")
    forest = RandomForestClassifier(10, max_depth=30, min_samples_leaf=4, min_samples_split=5, random_state=problem[0])
    votes = np.array([tree.predict(new) for tree in forest.fit(z, y).estimators_], dtype=int)
    counts = np.array([np.bincount(row, minlength=problem[1]) for row in votes.T])
    assert scores == pytest.approx(counts / 10)
    assert outcomes.tolist() == [row.argmax() if row.max() > 5 else TIED for row in counts]


@settings(max_examples=15)
@given(problems)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_network_gives_scikit_learns_probabilities(problem):
    _, scores, z, y, new = both_ways(problem, method="mlp", epochs=60)
    steps = {"learning_rate_init": 0.2, "momentum": 0.1, "nesterovs_momentum": False, "n_iter_no_change": 60}
    network = MLPClassifier((5,), "logistic", solver="sgd", alpha=0, max_iter=60, random_state=problem[0], **steps)
    assert scores == pytest.approx(network.fit(z, y).predict_proba(new))


@given(problems)
def test_the_neighbours_are_scikit_learns(problem):
    outcomes, scores, z, y, new = both_ways(problem, method="pls-knn")
    known, new = components(z, y, new)
    assert scores == pytest.approx(KNeighborsClassifier(3).fit(known, y).predict_proba(new))
    assert ((outcomes == TIED) == (scores.max(axis=1) < 0.5)).all()


@given(problems)
def test_the_svm_answers_as_scikit_learns_unless_its_vote_is_tied(problem):
    outcomes, _, z, y, new = both_ways(problem, method="pls-svm")
    known, new = components(z, y, new)
    answered = outcomes != TIED
    assert answered.mean() > 0.7
    assert (outcomes == SVC(C=1.6, gamma=0.5).fit(known, y).predict(new))[answered].all()


@given(problems)
def test_the_screen_is_a_one_way_anova(problem):
    z, y = np.random.default_rng(problem[0]).normal(size=(31, problem[2])), np.arange(31) % problem[1]
    assert p_values(z, 0 * y, y) == pytest.approx(f_oneway(*(z[y == n] for n in range(problem[1]))).pvalue)


def test_the_screens_second_part_drops_a_feature_in_which_people_differ():
    rng, y, people = np.random.default_rng(1), np.arange(200) % 2, np.arange(200) // 20
    z = rng.normal(size=(200, 3)) + np.column_stack([3 * y, 3 * y + people, 0 * y])
    assert screen(z, y).tolist() == [True, True, False]
    assert screen(z, y, people).tolist() == [True, False, False]


def test_when_nothing_passes_the_screen_every_feature_is_kept():
    fitted = fit(cases_of(np.repeat(np.arange(20.0).reshape(10, 2), 2, axis=0), np.arange(20) % 2), Settings("forest"))
    assert (fitted.columns, fitted.note) == ([0, 1], NOTHING_PASSED)


def test_the_network_takes_the_features_that_oner_ranks_best():
    x, y = np.random.default_rng(0).normal(size=(60, 20)), np.arange(60) % 2
    x[:, [17, 4]] += 5 * y[:, None]
    columns = fit(cases_of(x, y), Settings("mlp", epochs=5)).columns
    assert (len(columns), set(columns[:2])) == (8, {4, 17})
