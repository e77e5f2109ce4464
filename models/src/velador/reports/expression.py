"""The report of `velador expression`. It holds no picture."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from velador.camera.expression import CLASSES, Expression
from velador.readings import Card, Reading
from velador.reports.page import BLUE, GREEN, GREY, ORANGE, RED, Section, new_figure, render

COLOURS = dict(zip(CLASSES, (RED, "#8c6d31", "#7b52ab", GREEN, BLUE, ORANGE, "#e6dfc8"), strict=True))


def page(results: Sequence[tuple[str, Expression]], card: Card) -> str:
    sections = [
        timeline_section(name, result.windows, verdict(result))
        for name, result in results
        if result.windows is not None
    ]
    if pictures := [(name, result) for name, result in results if result.windows is None]:
        sections.append(pictures_section(pictures))
    return render("Facial expression", [*sections, card_section(card)])


def verdict(result: Expression) -> str:
    if result.withheld:
        return f"Withheld: {result.withheld}."
    return f"Mostly {result.label}. Anger, disgust, fear or sadness for {result.negative_pct:.0f}% of the time (E_MO)."


def shade_withheld(axes: Axes, readings: Sequence[Reading]) -> None:
    """From the reading before each withheld one."""
    edges_s = np.array([0, *(reading.t_s for reading in readings)])
    turns = np.flatnonzero(np.diff(np.r_[0, [bool(reading.withheld) for reading in readings], 0])).reshape(-1, 2)
    spans = [(start_s, end_s - start_s) for start_s, end_s in edges_s[turns]]
    axes.broken_barh(spans, (0, 1), transform=axes.get_xaxis_transform(), color=GREY, alpha=0.3, linewidth=0)


def timeline_section(title: str, readings: Sequence[Reading], *paragraphs: str) -> Section:
    if not readings:
        return Section(title, paragraphs)
    figure = new_figure()
    axes = figure.subplots()
    shares = [[reading.values.get(name, 0) for reading in (readings[0], *readings)] for name in CLASSES]
    t_s = [0, *(reading.t_s for reading in readings)]
    axes.stackplot(t_s, np.array(shares, np.float64), labels=CLASSES, colors=list(COLOURS.values()), step="pre")
    shade_withheld(axes, readings)
    axes.set(xlim=(0, t_s[-1]), ylim=(0, 1), xlabel="Time (s)", ylabel="Probability")
    figure.legend(loc="outside right center", frameon=False, reverse=True)
    reasons = Counter(reading.withheld for reading in readings if reading.withheld).most_common()
    return Section(title, paragraphs, figure, [("Withheld (grey) because", "Readings"), *reasons] if reasons else ())


def pictures_section(pictures: Sequence[tuple[str, Expression]]) -> Section:
    counts = Counter(result.label or "withheld" for _, result in pictures)
    figure = new_figure(2.4)
    axes = figure.subplots()
    names = [*CLASSES, "withheld"]
    axes.bar_label(axes.bar(names, [counts[name] for name in names], color=[*COLOURS.values(), GREY]))
    axes.set(yticks=[], ylabel="Pictures")
    rows = [
        (
            name,
            result.label or f"withheld: {result.withheld}",
            max(result.by_class.values()) if result.by_class else None,
        )
        for name, result in pictures
    ]
    return Section("Pictures", figure=figure, table=[("Picture", "Label", "Probability"), *rows])


def card_section(card: Card) -> Section:
    return Section(f"The model: {card.title} ({card.id})", [card.summary, card.data, *card.performance, *card.limits])
