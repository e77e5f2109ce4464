"""From a table to the rows that a model learns from, refusing what would make its score meaningless."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from velador.errors import InputError
from velador.files.tables import Table, list_names
from velador.learn import columns
from velador.learn.baselines import IS_BASELINE, subtract_baselines
from velador.learn.classifiers import Ints
from velador.learn.columns import person_key, text_key
from velador.learn.model import Baseline, Feature, Window
from velador.learn.model_file import MAX_CLASSES
from velador.signals import Floats

MAX_ROWS = 100_000
MAX_FEATURES = 5_000
MAX_LABEL_CHARS = 60
UNLABELLED = "this row has no label"
WITHHELD = "this row's measurement was withheld"
EMPTY = "this row has none of the features"


@dataclass(frozen=True)
class Roles:
    """Which columns are not features."""

    label: str
    person: str | None = None
    ignore: tuple[str, ...] = ()
    baseline: str | None = None  # the label of the rows that are each person's baseline
    independent_rows: bool = False  # the user's word that no column is a person's id


@dataclass(frozen=True)
class Cases:
    """Rows to fit or score. Without a person column each row is its own person."""

    features: tuple[Feature, ...]
    classes: tuple[str, ...]
    x: Floats
    y: Ints
    people: Ints
    recordings: Ints  # rows that share one share their label, and are not independent

    def rows(self, chosen: Ints) -> "Cases":
        return Cases(
            self.features, self.classes, self.x[chosen], self.y[chosen], self.people[chosen], self.recordings[chosen]
        )

    def columns(self, chosen: Sequence[int]) -> "Cases":
        return replace(self, features=tuple(self.features[n] for n in chosen), x=self.x[:, chosen])


@dataclass(frozen=True)
class Dataset:
    cases: Cases
    table: Table
    kept: list[int]  # the table's row for each case
    names: frozenset[str]  # of its people
    windows: dict[str, Window]
    baseline: Baseline | None
    left_out: Counter[str]


def numbered(keys: Sequence[Hashable]) -> Ints:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], dtype=np.intp)


def training_set(table: Table, roles: Roles) -> Dataset:
    names = feature_names(table, roles)
    classes = tuple(label for label in columns.spellings(table, roles.label) if not is_same(label, roles.baseline))
    check_classes(table, roles, classes)
    dataset = dataset_of(table, roles, tuple(columns.feature_of(table, name) for name in names), classes)
    check_people(dataset, roles)
    check_repeats(dataset, roles)
    check_copies(dataset)
    return dataset


def held_out_set(table: Table, roles: Roles, training: Dataset) -> Dataset:
    features, classes = training.cases.features, training.cases.classes
    for label in columns.spellings(table, roles.label):
        if not any(is_same(label, known) for known in (*classes, roles.baseline)):
            raise InputError(f"{table.path}: the label {label!r} is not in the training table. Remove those rows.")
    test = dataset_of(table, roles, features, classes)
    if shared := sorted(test.names & training.names):
        raise InputError(
            f"{table.path}: not an independent test: it shares people with the training table ({list_names(shared)}). "
            "Keep each person in one table."
        )
    seen = {row.tobytes() for row in training.cases.x}
    repeated = sum(row.tobytes() in seen for row in test.cases.x)
    if repeated > 0.1 * len(test.kept) and len(seen) > 0.9 * len(training.kept):  # coarse features repeat by chance
        raise InputError(f"{table.path}: not an independent test: {repeated} rows are also in the training table.")
    mismatches = columns.window_mismatches(table, training.windows)
    if reason := next(filter(None, (mismatches[row] for row in test.kept)), None):
        raise InputError(f"{table.path}: {reason}. Make this table as the training table was made.")
    return test


def is_same(label: str | None, other: str | None) -> bool:
    return label is not None and other is not None and text_key(label) == text_key(other)


def feature_names(table: Table, roles: Roles) -> list[str]:
    taken = {table.column(name).name for name in (roles.label, roles.person, *roles.ignore) if name}
    names = [name for name in table.names if name not in taken and not columns.is_meta(name)]
    if not names:
        raise InputError(f"{table.path}: no column is left to be a feature. It has: {list_names(table.names)}.")
    if len(table) > MAX_ROWS or len(names) > MAX_FEATURES:
        raise InputError(f"{table.path}: past the limit of {MAX_ROWS:,} rows or {MAX_FEATURES:,} features.")
    if roles.person:
        check_one_id(table, roles.person, names)
    elif not roles.independent_rows:
        check_no_ids(table, roles, names)
    return names


def check_one_id(table: Table, person: str, features: Sequence[str]) -> None:
    """Groups are often numbered one after the other, so a second id gives the label away."""
    people = len(set(people_of(table, person)))

    def numbers_people(values: Floats) -> bool:
        return columns.counts_up(values) and len(np.unique(values)) == people

    for name in (n for n in features if columns.is_named_as_an_id(n) or numbers_people(table.column(n).values)):
        raise InputError(
            f"{table.path}: column {name!r} looks like an id too, beside {person!r}. Give --person the one that stands "
            "for a person, and --ignore the other. If it is a measurement with an id's name, rename it."
        )


def check_no_ids(table: Table, roles: Roles, features: Sequence[str]) -> None:
    for name in filter(lambda name: columns.looks_like_an_id(table, name), features):
        raise InputError(
            f"{table.path}: is column {name!r} a person's id? If so, give --person {name!r}, which keeps each "
            f"person's rows in one fold. If it only numbers the rows, give --ignore {name!r}. To keep it as a "
            "feature, and take every row for a different person, give --independent-rows."
        )
    unused = (*roles.ignore, *filter(columns.is_meta, table.names))
    for name in (name for name in unused if columns.looks_like_an_id(table, name)):
        if len(set(ids := list(filter(None, table.text(name))))) < len(ids):
            raise InputError(
                f"{table.path}: the unused column {name!r} looks like a person's id, and it repeats. Give --person "
                f"{name!r}, or --independent-rows if every row really is a different person."
            )


def people_of(table: Table, person: str | None) -> list[str | None]:
    """Two spellings are taken for one person, which can only make validation stricter."""
    return [name and person_key(name) for name in table.text(person)] if person else [*map(str, range(len(table)))]


def dataset_of(table: Table, roles: Roles, features: tuple[Feature, ...], classes: tuple[str, ...]) -> Dataset:
    x, labels, people = columns.feature_matrix(table, features), table.text(roles.label), people_of(table, roles.person)
    for row in (row for row, label in enumerate(labels) if label and people[row] is None):
        raise InputError(f"{table.path}: data row {row + 1} has no {roles.person!r}. Fill it in, or remove the row.")
    unscored: list[str | None] = [None] * len(table)
    baseline = None
    if roles.baseline:
        is_baseline = [is_same(label, roles.baseline) for label in labels]
        if not roles.person or not any(is_baseline):
            raise InputError(f"{table.path}: --baseline needs --person, and rows labelled {roles.baseline!r}.")
        x, unscored, windows = subtract_baselines(table, x, features, people, is_baseline)
        baseline = Baseline(roles.baseline, windows)
    unscored = [
        WITHHELD if reason else why for reason, why in zip(columns.meta_texts(table, "withheld"), unscored, strict=True)
    ]
    is_empty = np.ravel(np.isnan(x).all(axis=1) & (len(features) > 1))  # to OneR a lone missing value is a branch
    reasons = [
        UNLABELLED if not label else why or (EMPTY if empty else None)
        for label, why, empty in zip(labels, unscored, is_empty, strict=True)
    ]
    kept = [row for row, reason in enumerate(reasons) if reason is None]
    left_out = Counter(reason for reason in reasons if reason and reason != IS_BASELINE)
    if not kept:
        raise InputError(f"{table.path}: no row can be scored: {next(iter(left_out), IS_BASELINE)}.")
    index = {text_key(label): n for n, label in enumerate(classes)}
    y = np.array([index[text_key(str(labels[row]))] for row in kept], dtype=np.intp)
    recording = columns.meta_texts(table, "recording")
    recordings = numbered([(people[row], labels[row], recording[row]) for row in kept])
    cases = Cases(features, classes, x[kept], y, numbered([people[row] for row in kept]), recordings)
    names = frozenset(str(people[row]) for row in kept if roles.person)
    measured = [row for row, reason in enumerate(reasons) if reason in (None, IS_BASELINE)]
    return Dataset(cases, table, kept, names, columns.windows_of(table, features, measured), baseline, left_out)


def check_classes(table: Table, roles: Roles, classes: tuple[str, ...]) -> None:
    if len(classes) < 2:
        found = f"only one class, {classes[0]!r}" if classes else "no class"
        raise InputError(f"{table.path}: column {roles.label!r} has {found}. A classifier needs rows of two or more.")
    if len(classes) > MAX_CLASSES or max(map(len, classes)) > MAX_LABEL_CHARS:
        raise InputError(
            f"{table.path}: column {roles.label!r} has {len(classes)} different values; a label may have up to "
            f"{MAX_CLASSES}, of up to {MAX_LABEL_CHARS} characters. If it is a score, cut it into classes first."
        )


def check_people(dataset: Dataset, roles: Roles) -> None:
    cases = dataset.cases
    for n, label in enumerate(cases.classes):
        if (count := len(set(cases.people[cases.y == n]))) < 2:
            dropped = "".join(f" Left out {rows} times: {reason}." for reason, rows in dataset.left_out.items())
            raise InputError(
                f"{dataset.table.path}: too few {'people' if roles.person else 'rows'}: class {label!r} has {count}. "
                f"Each class needs two or more, so that one can be held out; a study needs about twenty.{dropped}"
            )


def check_copies(dataset: Dataset) -> None:
    """A copied row would be tested on itself. Coarse features repeat by chance, so only finely graded ones count."""
    cases = dataset.cases
    first_with: dict[bytes, int] = {}
    originals = np.array([first_with.setdefault(row.tobytes(), n) for n, row in enumerate(cases.x)])
    copies = np.flatnonzero(cases.people != cases.people[originals])
    if not len(copies) or len(first_with) < 10:
        return
    is_fine = (np.diff(np.sort(cases.x[list(first_with.values())], axis=0), axis=0) > 0).mean(axis=0) > 0.8
    for copy in copies[np.isfinite(cases.x[copies][:, is_fine]).sum(axis=1) >= 3]:
        raise InputError(
            f"{dataset.table.path}: data row {dataset.kept[copy] + 1} is a copy of row "
            f"{dataset.kept[originals[copy]] + 1} but counts as another person, so a model would be tested on a row "
            "that it had learned. Remove the copies, or give them one person with --person."
        )


def check_repeats(dataset: Dataset, roles: Roles) -> None:
    """Refuse a feature that is the label in another spelling: it has one value for each class, or a blank for one."""
    cases, classes = dataset.cases, len(dataset.cases.classes)

    def mirrors(values: Floats, y: Ints) -> bool:
        distinct, codes = np.unique(values, return_inverse=True)
        return len(distinct) == classes == len(np.unique(y)) == len(np.unique(codes * classes + y))

    for feature, values in zip(cases.features, cases.x.T, strict=True):
        known = np.isfinite(values)
        if mirrors(values, cases.y) or (0.5 < known.mean() < 1 and mirrors(values[known], cases.y[known])):
            raise InputError(
                f"{dataset.table.path}: column {feature.name!r} merely repeats the label {roles.label!r}, so a model "
                f"would read its answer there. Leave it out with --ignore {feature.name!r}."
            )
