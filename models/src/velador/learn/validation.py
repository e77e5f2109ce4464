"""Cross-validation that keeps each person on one side of every split, and its permutation test."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from velador.learn.classifiers import Ints
from velador.learn.dataset import Cases
from velador.learn.fitting import Fitted, fit
from velador.learn.performance import Outcomes, balanced_accuracy
from velador.learn.settings import Settings

INNER_FOLDS = 5
WORTH_PROCESSES_S = 3.0  # each must first import scikit-learn


class Round(NamedTuple):
    """One whole cross-validation."""

    cases: Cases
    settings: Settings
    folds: int | None
    number: int
    shuffle_labels: bool = False


def labels_by_person(cases: Cases) -> dict[int, dict[int, int]]:
    """For each person, the class of each of their recordings."""
    found: dict[int, dict[int, int]] = defaultdict(dict)
    for person, recording, label in zip(*(a.tolist() for a in (cases.people, cases.recordings, cases.y)), strict=True):
        found[person][recording] = label
    return found


def assign_folds(cases: Cases, folds: int | None, rng: np.random.Generator) -> Ints:
    """Each row's fold. People are dealt out in order of their classes, so the folds are stratified."""
    classes = {person: sorted(set(labels.values())) for person, labels in labels_by_person(cases).items()}
    dealt = sorted(rng.permutation(list(classes)).tolist(), key=classes.__getitem__)
    fold = np.zeros(cases.people.max() + 1, dtype=np.intp)
    fold[dealt] = np.arange(len(dealt)) % (folds or len(dealt))
    return fold[cases.people]


def shuffled_labels(cases: Cases, rng: np.random.Generator) -> Ints:
    """Labels that carry no signal but keep the study's design: a recording's windows always share one.

    A person with several classes has them shuffled among their own recordings; those with one class swap it.
    """
    label_of = np.zeros(cases.recordings.max() + 1, dtype=np.intp)
    with_one_class = []
    for labels in labels_by_person(cases).values():
        if len(set(labels.values())) == 1:
            with_one_class.append(labels)
        else:
            label_of[list(labels)] = rng.permutation(list(labels.values()))
    for labels, other in zip(with_one_class, rng.permutation(len(with_one_class)), strict=True):
        label_of[list(labels)] = next(iter(with_one_class[other].values()))
    return label_of[cases.recordings]


def tuned(cases: Cases, settings: Settings) -> Settings:
    """The grid's best point, by a cross-validation of these rows alone. A tie goes to the paper's settings."""
    if not settings.grid or len(set(cases.people.tolist())) < 2:
        return settings
    return max(
        settings.on_grid(), key=lambda point: balanced_accuracy(cross_validate(Round(cases, point, INNER_FOLDS, 0)))
    )


def tune_and_fit(cases: Cases, settings: Settings) -> Fitted:
    return fit(cases, tuned(cases, settings))


def cross_validate(task: Round) -> Outcomes:
    cases, rng = task.cases, np.random.default_rng([task.settings.seed, task.number, task.shuffle_labels])
    if task.shuffle_labels:
        cases = replace(cases, y=shuffled_labels(cases, rng))
    fold = assign_folds(cases, task.folds, rng)
    predicted, scores = np.zeros_like(cases.y), np.zeros((len(cases.y), len(cases.classes)))
    for held_out in range(fold.max() + 1):
        test, training = np.flatnonzero(fold == held_out), np.flatnonzero(fold != held_out)
        predicted[test], scores[test] = tune_and_fit(cases.rows(training), task.settings).predict(cases.rows(test))
    return Outcomes(cases.y, predicted, scores, cases.people)


def run_rounds(rounds: Sequence[Round], jobs: int, advance: Callable[[int, int], None]) -> Iterator[Outcomes]:
    """In order, and with the same results however many processes share the work."""
    for done, outcomes in enumerate(spread_over_cores(rounds, jobs), 1):
        advance(done, len(rounds))
        yield outcomes


def spread_over_cores(rounds: Sequence[Round], jobs: int) -> Iterator[Outcomes]:
    started = time.perf_counter()
    yield cross_validate(rounds[0])
    if jobs == 1 or (time.perf_counter() - started) * (len(rounds) - 1) < WORTH_PROCESSES_S:
        yield from map(cross_validate, rounds[1:])
    else:
        from joblib import Parallel, delayed

        yield from Parallel(jobs, return_as="generator")(map(delayed(cross_validate), rounds[1:]))
