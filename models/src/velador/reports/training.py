"""The report of `velador train`: the card, then what it rests on."""

from collections.abc import Iterator

import numpy as np
from matplotlib import colormaps, rc_context
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, to_hex
from matplotlib.figure import Figure

from velador.learn.classifiers import Pls, Rule
from velador.learn.dataset import Cases
from velador.learn.model import Model, Performance
from velador.learn.oner import rule_text
from velador.learn.performance import roc
from velador.learn.screening import p_values
from velador.learn.training import Trained
from velador.reports.page import BLUE, GREEN, GREY, ORANGE, RED, Section, new_figure, render

COLOURS = (BLUE, ORANGE, GREEN, RED, *(to_hex(colormaps["tab20b"](n)) for n in range(16)))
MOST_FEATURES = 8
FITTED_TO_ALL = (
    "Drawn from the finished model and its own training rows, so it looks better than it will on new people."
)


def page(trained: Trained) -> str:
    with rc_context({"text.parse_math": False}):  # a $ in a user's label is a dollar sign
        return render(trained.model.card.title, list(sections(trained)))


def sections(trained: Trained) -> Iterator[Section]:
    model, evidence, card = trained.model, trained.evidence, trained.model.card
    yield Section("The model", (card.summary, f"Data: {card.data}", f"Id: {card.id}"))
    yield Section("How well it does", card.performance, table=figures_table(trained))
    yield Section("Limits", card.limits)
    about = (
        "The matrix counts rows, averaged over the splits. The curve, like the figures above, weighs people equally."
    )
    yield Section("On held-out rows", (about,), held_out_figure(trained))
    if text := rule_text(model):
        branches = [line.strip().split("\t-> ") for line in text.splitlines()[1:]]
        yield Section(
            "The rule",
            (FITTED_TO_ALL,),
            rule_figure(model, trained.cases),
            [(model.features[0].name, "Answer"), *branches],
        )
    if isinstance(model.classifier, Pls):
        yield Section("The PLS plane", (FITTED_TO_ALL,), plane_figure(model.classifier, trained.cases))
    about = f"The model uses {len(model.features)} of {len(evidence.candidates)} features."
    if len(model.features) > MOST_FEATURES:
        about += f" These {MOST_FEATURES} differ most between the classes, as some would by chance."
    yield Section("Features by class", (about,), features_figure(trained.cases))
    yield Section("Settings", table=[("Setting", "Value"), *evidence.settings.items()])


def figures_table(trained: Trained) -> list[tuple[object, ...]]:
    evidence = trained.evidence
    results = dict(evidence.comparison) or {"Cross-validation": evidence.cross_validation}
    if evidence.independent_test:
        results["Independent test"] = evidence.independent_test
    header = ("", "Accuracy %", "95% interval", "Majority %", "Sensitivity %", "Specificity %", "AUC", "p")
    return [header, *(figures_row(name, part) for name, part in results.items())]


def figures_row(name: str, part: Performance) -> tuple[object, ...]:
    interval = "{:.0f}–{:.0f}".format(*part.accuracy_interval_pct)
    shares = (part.majority_pct, part.sensitivity_pct, part.specificity_pct)
    accuracy, *rates = (None if value is None else f"{value:.1f}" for value in (part.accuracy_pct, *shares))
    return (name, accuracy, interval, *rates, part.auc and f"{part.auc:.2f}", part.p_value)


def held_out_figure(trained: Trained) -> Figure:
    classes, performance = trained.model.classes, trained.evidence.cross_validation
    figure = new_figure(4)
    matrix, curves = figure.subplots(1, 2)
    draw_confusion(matrix, performance, classes)
    for n, label in enumerate(classes):
        if (len(classes) > 2 or label == trained.evidence.positive) and (curve := roc(trained.held_out, n)):
            curves.plot(*curve, color=COLOURS[n], label=f" {label}")
    curves.plot([0, 1], [0, 1], ":", color=GREY, label=" chance")
    curves.set(title="ROC", xlabel="1 − specificity", ylabel="Sensitivity", aspect="equal")
    curves.legend(frameon=False, loc="lower right")
    return figure


def draw_confusion(axes: Axes, performance: Performance, classes: tuple[str, ...]) -> None:
    answers = (*classes, "withheld") if performance.withheld_pct else classes
    counts = np.array(performance.confusion)[:, : len(answers)]
    axes.imshow(counts, cmap="Blues", vmin=0)
    for (row, column), count in np.ndenumerate(counts):
        shade = "white" if count > 0.6 * counts.max() else "black"
        axes.text(column, row, f"{count:.1f}".removesuffix(".0"), ha="center", va="center", color=shade)
    axes.set_xticks(range(len(answers)), answers, rotation=45 if len(answers) > 4 else 0)
    axes.set_yticks(range(len(classes)), classes)
    axes.set(title="Confusion matrix", xlabel="Answer", ylabel="Truth")


def rule_figure(model: Model, cases: Cases) -> Figure | None:
    rule, values = model.classifier, cases.x[:, 0]
    if not isinstance(rule, Rule) or model.features[0].categories or np.isnan(values).all():
        return None
    figure = new_figure(2.4)
    axes = figure.subplots()
    edges = [np.nanmin(values), *rule.cuts, np.nanmax(values)]
    for low, high, outcome in zip(edges, edges[1:], rule.outcomes, strict=False):
        axes.axvspan(low, high, color=COLOURS[outcome], alpha=0.15, linewidth=0)
    jitter = np.random.default_rng(0).uniform(-0.25, 0.25, len(values))
    for n in range(len(cases.classes)):
        axes.plot(values[cases.y == n], n + jitter[cases.y == n], ".", color=COLOURS[n])
    axes.set_yticks(range(len(cases.classes)), cases.classes)
    axes.set(xlabel=f"{model.features[0].name} (shaded by the rule's answer)")
    return figure


def plane_figure(classifier: Pls, cases: Cases) -> Figure:
    figure, points = new_figure(5), classifier.project(cases.x)
    axes, components = figure.subplots(), points.shape[1]
    heights = points[:, 1] if components > 1 else np.random.default_rng(0).uniform(-1, 1, len(points))
    for n, label in enumerate(cases.classes):
        axes.plot(points[cases.y == n, 0], heights[cases.y == n], "o", color=COLOURS[n], label=f" {label}", alpha=0.8)
    if components <= 2:
        across, up = np.meshgrid(np.linspace(*axes.get_xlim(), 240), np.linspace(*axes.get_ylim(), 120))
        lines = np.stack([across, up], axis=2)[..., :components]
        answers = [classifier.decide(classifier.scores_at(line, len(cases.classes))) for line in lines]
        shades = ListedColormap(["white", *COLOURS])
        axes.pcolormesh(across, up, answers, cmap=shades, vmin=-1.5, vmax=len(COLOURS) - 0.5, alpha=0.15)
    axes.set(xlabel="PLS component 1", ylabel="PLS component 2" if components > 1 else "Spread at random")
    axes.legend(frameon=False)
    return figure


def features_figure(cases: Cases) -> Figure:
    filled = np.where(np.isnan(cases.x), np.ma.masked_invalid(cases.x).mean(axis=0).filled(0), cases.x)
    shown = np.argsort(p_values(filled, np.zeros_like(cases.y), cases.y))[:MOST_FEATURES]
    rows = -(-len(shown) // 4)
    figure = new_figure(2.8 * rows)
    for place, column in enumerate(shown, 1):
        axes, feature = figure.add_subplot(rows, min(4, len(shown)), place), cases.features[column]
        groups = [
            values[np.isfinite(values)] for values in (cases.x[cases.y == n, column] for n in range(len(cases.classes)))
        ]
        if feature.categories:
            draw_categories(axes, groups, feature.categories)
        else:
            boxes = axes.boxplot(groups, widths=0.6, patch_artist=True, medianprops={"color": "black"})["boxes"]
            for box, colour in zip(boxes, COLOURS, strict=False):
                box.set(facecolor=colour, alpha=0.7)
        axes.set_xticks(range(1, len(groups) + 1), cases.classes, rotation=45 if len(groups) * len(shown) > 8 else 0)
        axes.set_title(feature.name, fontsize=10)
    return figure


def draw_categories(axes: Axes, groups: list[np.ndarray], categories: tuple[str, ...]) -> None:
    below = np.zeros(len(groups))
    for n, category in enumerate(categories):
        counts = [np.count_nonzero(group == n) for group in groups]
        axes.bar(range(1, len(groups) + 1), counts, bottom=below, label=f" {category}", color=colormaps["Set2"](n % 8))
        below = below + counts
    axes.legend(fontsize=8)
