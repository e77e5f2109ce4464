"""`train`: validate a method on a table, then fit it to every row and give it a card."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from velador.errors import InputError
from velador.files.cells import name_key
from velador.files.tables import Table
from velador.learn import cards, model_file
from velador.learn.columns import kinds_of
from velador.learn.dataset import Cases, Dataset, Roles, held_out_set, is_same, training_set
from velador.learn.fitting import Fitted, fit
from velador.learn.model import Evidence, Model, Performance
from velador.learn.performance import Outcomes, balanced_accuracy, pooled, summarise
from velador.learn.settings import Settings, Validation
from velador.learn.validation import Round, run_rounds, shuffled_labels, tuned

EXPRESSION_KEYS = ("negative_pct", "e_mo", "emo", "e_mo_pct", "emo_pct")
USUAL_NEGATIVES = {
    "0",
    "no",
    "false",
    "negative",
    "control",
    "controls",
    "healthy",
    "normal",
    "calm",
    "rest",
    "civilian",
}


@dataclass(frozen=True)
class Trained:
    model: Model
    evidence: Evidence
    cases: Cases  # the training rows, in the model's features
    held_out: Outcomes


def train(
    table: Table,
    roles: Roles,
    settings: Settings,
    validation: Validation = Validation(),  # noqa: B008 - frozen
    *,
    test: Table | None = None,
    positive: str | None = None,
    title: str | None = None,
    source: str | None = None,
    advance: Callable[[int, int], None] = lambda done, total: None,
) -> Trained:
    """`positive` is the class that sensitivity refers to, and `source` says on the card where the data came from."""
    dataset = training_set(table, roles)
    test_set = held_out_set(test, roles, dataset) if test else None
    cases = dataset.cases
    positive_class = find_positive(cases.classes, positive)
    chosen = tuned(cases, settings)
    fitted = fit(cases, chosen)
    model_file.within_limit(fitted.classifier)  # before the long part
    held_out, performance, comparison = validate(dataset, settings, validation, positive_class, advance)
    used = cases.columns(fitted.columns)
    evidence = Evidence(
        label=table.column(roles.label).name,
        person=roles.person and table.column(roles.person).name,
        positive=cases.classes[positive_class],
        candidates=tuple(feature.name for feature in cases.features),
        settings=chosen.in_use() | {"grid": "searched inside each fold" if settings.grid else "none"},
        cross_validation=performance,
        independent_test=on_test_table(fitted, test_set, settings, validation, positive_class) if test_set else None,
        comparison=comparison,
    )
    windows = {kind: dataset.windows[kind] for kind in kinds_of(used.features) if kind in dataset.windows}
    model = Model(
        wording=cards.wording(dataset, fitted, settings.method, evidence, windows, title, source),
        kind="state",
        method=settings.method,
        classes=cases.classes,
        features=used.features,
        windows=windows,
        baseline=dataset.baseline,
        evidence=evidence,
        classifier=fitted.classifier,
    )
    return Trained(model, evidence, used, held_out)


def find_positive(classes: Sequence[str], named: str | None) -> int:
    if named is None:
        return max(range(len(classes)), key=lambda n: (classes[n].casefold() not in USUAL_NEGATIVES, n))
    for n, label in enumerate(classes):
        if is_same(label, named):
            return n
    raise InputError(f"--positive {named!r} is not one of the classes: {', '.join(classes)}.")


def feature_groups(cases: Cases) -> dict[str, Cases]:
    """The video paper's comparison, where the table has both kinds of feature."""
    keys = [name_key(feature.name.rpartition(".")[2]) for feature in cases.features]
    expression = [n for n, key in enumerate(keys) if key in EXPRESSION_KEYS]
    others = [n for n, key in enumerate(keys) if key not in EXPRESSION_KEYS]
    if not (expression and others):
        return {}
    return {"HRV alone": cases.columns(others), "expression alone": cases.columns(expression)}


def validate(
    dataset: Dataset, settings: Settings, plan: Validation, positive: int, advance: Callable[[int, int], None]
) -> tuple[Outcomes, Performance, dict[str, Performance]]:
    cases, unit = dataset.cases, "person" if dataset.names else "row"
    folds = plan.folds if plan.folds and plan.folds <= cases.people.max() else None
    repeats = plan.repeats if folds else 1
    scheme = f"{folds}-fold by {unit}" if folds else f"leave one {unit} out"
    scheme += f", {repeats} times" if repeats > 1 else ""
    groups = feature_groups(cases) if settings.method == "forest" else {}
    rounds = [Round(subset, settings, folds, n) for subset in (cases, *groups.values()) for n in range(repeats)]
    rounds += [Round(cases, settings, folds, n, shuffle_labels=True) for n in range(plan.permutations)]
    results = run_rounds(rounds, plan.jobs, advance)
    held_out = list(islice(results, repeats))
    comparison = {name: summarise(scheme, list(islice(results, repeats)), cases.classes, positive) for name in groups}
    performance = summarise(scheme, held_out, cases.classes, positive, list(map(balanced_accuracy, results)))
    return pooled(held_out), performance, comparison | {"both": performance} if groups else {}


def on_test_table(fitted: Fitted, test: Dataset, settings: Settings, plan: Validation, positive: int) -> Performance:
    """The model never saw these labels, so the permutation test only shuffles them against its answers."""
    outcomes = Outcomes(test.cases.y, *fitted.predict(test.cases), test.cases.people)
    rng = np.random.default_rng(settings.seed)
    shuffles = (outcomes._replace(truth=shuffled_labels(test.cases, rng)) for _ in range(plan.permutations))
    by_chance = list(map(balanced_accuracy, shuffles))
    return summarise(f"independent test, {test.table.path.name}", [outcomes], test.cases.classes, positive, by_chance)
