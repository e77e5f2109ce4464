"""A trained model's card, in sentences for whoever sees its answers."""

from collections.abc import Iterator
from textwrap import shorten

import numpy as np

from velador.files.tables import list_names
from velador.learn.columns import meta_numbers
from velador.learn.dataset import Cases, Dataset
from velador.learn.fitting import Fitted
from velador.learn.model import WINDOW_TOLERANCE, Evidence, Method, Performance, Window, Wording
from velador.learn.settings import TITLES

FEW_PEOPLE = 20


def wording(
    dataset: Dataset,
    fitted: Fitted,
    method: Method,
    evidence: Evidence,
    windows: dict[str, Window],
    title: str | None,
    source: str | None,
) -> Wording:
    cases = dataset.cases
    names = list_names([cases.features[n].name for n in fitted.columns])
    counts = ", ".join(f"{rows} {label}" for label, rows in zip(cases.classes, np.bincount(cases.y), strict=True))
    people = f" from {len(dataset.names)} people" if dataset.names else ""
    relative = " Each is taken less the person's own baseline." if dataset.baseline else ""
    return Wording(
        title=shorten(title or " or ".join(cases.classes), 100),
        summary=" ".join([f"{TITLES[method]} on {names}.{relative}", *describe_windows(windows)]),
        data=f"{len(cases.y)} rows{people} ({counts}). Source: {shorten(source or dataset.table.path.name, 600)}",
        performance=tuple(describe_evidence(evidence)),
        limits=tuple(filter(None, (*limits(dataset, evidence), fitted.note))),
    )


def describe_windows(windows: dict[str, Window]) -> Iterator[str]:
    for kind, window in windows.items():
        parts = [f"windows of {window.span}"] if window.length_s else []
        parts += [f"{window.least_trials:.0f} trials or more"] if window.least_trials else []
        parts += [f"{key} {value[:60]}" for key, value in window.settings.items()]
        yield f"Measured ({kind}) with {' and '.join(parts)}."


def percent(value: float | None) -> str:
    return "unknown" if value is None else f"{value:.1f}%"


def describe_accuracy(performance: Performance) -> str:
    low, high = performance.accuracy_interval_pct
    return (
        f"Accuracy {percent(performance.accuracy_pct)} (95% interval {low:.0f} to {high:.0f}%; "
        f"{performance.validation}); always answering the commonest class scores {percent(performance.majority_pct)}."
    )


def describe_evidence(evidence: Evidence) -> Iterator[str]:
    own = evidence.cross_validation
    yield describe_accuracy(own)
    tied = f" Tied votes, which are withheld: {percent(own.withheld_pct)}." if own.withheld_pct else ""
    yield (
        f"Sensitivity {percent(own.sensitivity_pct)} and specificity {percent(own.specificity_pct)} "
        f"for {evidence.positive}.{tied}"
    )
    if evidence.independent_test:
        yield describe_accuracy(evidence.independent_test)
    if evidence.comparison:
        parts = (f"{name} {percent(part.accuracy_pct)}" for name, part in evidence.comparison.items())
        yield f"Accuracy with {', '.join(parts)}."
    if shortfall := evidence.shortfall():
        yield f"Not shown to beat chance: {shortfall}."
    else:
        yield f"It beats chance: p = {own.p_value:.2g} against {own.permutations} shuffles of the labels."


def limits(dataset: Dataset, evidence: Evidence) -> Iterator[str]:
    if np.nansum(meta_numbers(dataset.table, "simulated")[dataset.kept]):
        yield "Trained on simulated readings: it says nothing of real people."
    if evidence.person is None:
        yield "Rows were taken as independent. If several came from one person, these figures are too high."
    if evidence.cross_validation.people < FEW_PEOPLE:
        unit = "people" if evidence.person else "rows"
        yield f"{evidence.cross_validation.people} {unit} are very few: read the interval, not the accuracy."
    if evidence.cross_validation.accuracy_interval_pct[0] <= evidence.cross_validation.majority_pct:
        yield "The interval reaches down to the commonest class's score: on new people it may do no better than that."
    for name in separating_features(dataset.cases)[:1]:
        yield f"{name[:60]} alone separates the classes perfectly. Check that the label was not worked out from it."
    if any(lengths_differ_by_class(dataset, kind) for kind in dataset.windows):
        yield "The classes have windows of different lengths, which the model may be reading in place of the state."
    for reason, rows in dataset.left_out.items():
        yield f"Rows left out because {reason.replace('this ', 'the ', 1)}: {rows}."
    yield from (f"The table: {note}." for note in dataset.table.notes)
    yield "It holds for people, sensors and tasks like those it was trained on. It is not a diagnosis."


def separating_features(cases: Cases) -> list[str]:
    """Numbers with one range for each class, and categories that each hold one class."""
    order = np.argsort(cases.x, axis=0, kind="stable")
    changes = np.diff(cases.y[order], axis=0) != 0
    rises = np.diff(np.take_along_axis(cases.x, order, axis=0), axis=0) > 0
    is_pure, in_ranges = (rises | ~changes).all(axis=0), changes.sum(axis=0) == len(cases.classes) - 1
    return [f.name for n, f in enumerate(cases.features) if is_pure[n] and (f.categories or in_ranges[n])]


def lengths_differ_by_class(dataset: Dataset, kind: str) -> bool:
    lengths, y = meta_numbers(dataset.table, f"{kind}.window_s")[dataset.kept], dataset.cases.y
    means = np.bincount(y, lengths) / np.bincount(y)
    return bool(means.max() > means.min() * (1 + WINDOW_TOLERANCE))
