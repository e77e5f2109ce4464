import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from velador.learn import validation
from velador.learn.classifiers import TIED
from velador.learn.dataset import Cases, numbered
from velador.learn.model import Feature
from velador.learn.performance import Outcomes, summarise, wilson_interval
from velador.learn.settings import Settings

METHODS = ["oner", "mlp", "forest", "pls-knn", "pls-svm"]
designs = st.lists(st.tuples(st.integers(0, 12), st.integers(0, 2), st.integers(0, 1)), min_size=4, max_size=60)


def cases_of(rows):
    """Rows of (person, class, recording)."""
    people, y, _ = map(np.array, zip(*rows, strict=True))
    x = np.random.default_rng(0).normal(size=(len(rows), 1))
    return Cases((Feature("x"),), ("a", "b", "c"), x, y, numbered(people.tolist()), numbered(rows))


@given(designs, st.none() | st.integers(2, 10))
def test_a_person_is_in_one_fold_and_no_fold_is_empty(rows, folds):
    cases = cases_of(rows)
    fold = validation.assign_folds(cases, folds, np.random.default_rng(0))
    people = len(set(cases.people))
    assert len(set(zip(cases.people, fold, strict=True))) == people
    assert set(fold) == set(range(min(folds or people, people)))


@given(designs)
def test_shuffled_labels_keep_a_recording_whole_and_a_person_as_mixed_as_before(rows):
    cases = cases_of(rows)
    y = validation.shuffled_labels(cases, np.random.default_rng(0))
    assert len(set(zip(cases.recordings, y, strict=True))) == len(set(cases.recordings))
    assert all(len(set(y[cases.people == p])) == len(set(cases.y[cases.people == p])) for p in cases.people)


@pytest.mark.parametrize("grid", [False, True])
@pytest.mark.parametrize("method", METHODS)
def test_nothing_of_a_held_out_row_reaches_its_fold(method, grid):
    """Changing one person's features and labels cannot move the answers for the others of the same fold."""
    rng, rows = np.random.default_rng(0), np.arange(36)
    x, y, people = rng.normal(size=(36, 10)) + rows[:, None] % 2, rows % 2, rows // 4
    x[rng.random(x.shape) < 0.1] = np.nan
    features, settings = tuple(Feature(f"f{n}") for n in range(10)), Settings(method, epochs=10, grid=grid)
    before = Cases(features, ("a", "b"), x, y, people, rows)
    changed = people == 0
    after = Cases(features, ("a", "b"), np.where(changed[:, None], 50 - x, x), y ^ changed, people, rows)
    fold = validation.assign_folds(before, 2, np.random.default_rng([0, 0, False]))
    same_fold = (fold == fold[0]) & ~changed
    first, second = (validation.cross_validate(validation.Round(c, settings, 2, 0)).scores for c in (before, after))
    assert same_fold.any()
    assert (first[same_fold] == second[same_fold]).all()
    assert (first[fold != fold[0]] != second[fold != fold[0]]).any()


def test_overlapping_windows_with_no_signal_score_at_chance_only_with_people_held_out(table, study, train):
    path = table(**study(effect=0, people=30, windows=8))
    honest = train(path, "forest", "--person", "person", "--permutations", 19, "--folds", 5)
    assert honest["accuracy_pct"] < 65
    assert not honest["beats_chance"]
    leaky = train(path, "forest", "--ignore", "person", "--independent-rows")
    assert leaky["accuracy_pct"] > 80
    assert any("Rows were taken as independent" in limit for limit in leaky["limits"])


def test_pls_scores_at_chance_on_a_wide_table_of_noise(table, train):
    scores = []
    for noise in np.random.default_rng(0).normal(size=(10, 244, 40)):  # one table's score has an SD of 10 points
        path = table(label=["a", "b"] * 20, **{f"f{n}": column for n, column in enumerate(noise)})
        scores.append(train(path, "pls-svm")["accuracy_pct"])
    assert np.mean(scores) < 60


@pytest.mark.parametrize("method", METHODS)
def test_a_real_effect_beats_chance(table, study, train, method):
    quick = ("--epochs", 100) if method == "mlp" else ()
    card = train(table(**study()), method, "--person", "person", "--permutations", 19, "--folds", 4, *quick)
    assert card["accuracy_pct"] > 85
    assert (card["p_value"], card["beats_chance"], card["people"], card["rows"]) == (0.05, True, 16, 96)


def test_several_processes_give_the_same_card(table, study, train, monkeypatch):
    monkeypatch.setattr(validation, "WORTH_PROCESSES_S", 0)
    options = (table(**study(effect=0.5)), "oner", "--person", "person", "--permutations", 9)
    assert train(*options, "--jobs", 2) == train(*options)


def test_the_interval_is_wilsons_with_continuity_correction():
    assert wilson_interval(32 / 40, 40) == (63.86, 90.39)
    assert wilson_interval(0, 20) == (0, 20.05)
    assert wilson_interval(1, 20) == (79.95, 100)


def test_each_person_weighs_the_same_and_the_interval_counts_people():
    truth, predicted = np.array([0] * 8 + [1, 1, 1, 0]), np.array([0] * 8 + [0, 1, TIED, 0])
    outcomes = Outcomes(truth, predicted, np.eye(2)[predicted], np.array([0] * 8 + [1, 2, 3, 4]))
    got = summarise("", [outcomes], ("no", "yes"), positive=1)
    assert (got.accuracy_pct, got.withheld_pct, got.majority_pct) == (75, 20, 60)
    assert (got.sensitivity_pct, got.specificity_pct) == (50, 100)
    assert got.accuracy_interval_pct == wilson_interval(0.75, 5)
    assert got.confusion == [[9, 0, 0], [1, 1, 1]]


@given(st.integers(0, 10**6))
def test_the_area_under_the_roc_is_scikit_learns(seed):
    truth, scores = np.arange(30) % 2, np.random.default_rng(seed).integers(0, 6, (30, 2)) / 5
    got = summarise("", [Outcomes(truth, truth, scores, np.arange(30))], ("no", "yes"), positive=1)
    assert got.auc == pytest.approx(roc_auc_score(truth, scores[:, 1]), abs=1e-4)
