"""The ERP report: waves with their uncertainty and peaks, scalp maps, and what became of each trial."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from velador.neuro.epochs import output_times_ms
from velador.neuro.erp import CUT_SHORT, FAULTY, KEPT, TOO_LARGE, Average, Erp, Waves
from velador.neuro.erp_results import cleaning_sentences, difference_sentences, peak_cells
from velador.neuro.scalp import position
from velador.reports.page import BLUE, GREEN, GREY, ORANGE, RED, Section, new_figure
from velador.signals import Floats

COLOURS = (BLUE, ORANGE, GREEN, RED, GREY)
FATES = {KEPT: GREEN, TOO_LARGE: ORANGE, FAULTY: RED, CUT_SHORT: GREY}
FEWEST_MAPPED = 8
WAVES = (
    "Shading is the 95% interval of the mean. A triangle is a peak, pointing the way that it was sought; a hollow one"
    " is within three standard errors of zero, and a cross is only the window's edge."
)


def literal(text: str) -> str:
    """Matplotlib would set what stands between dollar signs as mathematics."""
    return text.replace("$", r"\$")


def erp_sections(erp: Erp, values: Mapping[str, Any], person: str | None) -> list[Section]:
    """For a person in a cohort, only the result and the waves."""
    shown = [(average.name, average.waves) for average in erp.averages if average.waves][: len(COLOURS)]
    said = [f"Withheld: {erp.withheld}."] if erp.withheld else []
    said += cleaning_sentences(erp) + difference_sentences(values)
    runs = [
        ("Run", "Markers", "Used"),
        *((run["file"], run["markers"], run["withheld"] or "yes") for run in values["runs"]),
    ]
    if person:
        return [Section(person, said, waves_figure(erp, shown, most=4) if shown else None, runs)]
    sections = [Section("Result", said, table=runs)]
    if shown:
        sections.append(Section("Averaged waves", [WAVES], waves_figure(erp, shown, most=len(erp.channels))))
    if shown and sum(position(name) is not None for name in erp.channels) >= FEWEST_MAPPED:
        note = "Each map is drawn at the time of the strongest channel's peak. Positions follow from the 10-10 names."
        sections.append(Section("Scalp maps", [note], maps_figure(erp, *shown[0])))
    if erp.averages:
        sections.append(Section("Trials", figure=trials_figure(erp.averages), table=trials_table(erp.averages)))
    return sections + [Section(f"Peaks: {name}", table=peaks_table(erp, waves)) for name, waves in shown]


def waves_figure(erp: Erp, shown: Sequence[tuple[str, Waves]], most: int) -> Figure:
    rows = sorted(np.argsort(-np.ptp(shown[0][1].mean_uv, axis=1))[:most])
    columns = min(len(rows), 2 if len(rows) <= 4 == most else 4)
    lines = -(-len(rows) // columns)
    figure = new_figure(0.8 + lines * (2.2 if columns < 4 else 1.35))
    grid = figure.subplots(lines, columns, sharex=True, sharey=True, squeeze=False).ravel()
    for axes, row in zip(grid, rows, strict=False):
        axes.set_title(literal(erp.channels[row]), fontsize=10, loc="left", pad=2)
        axes.axhline(0, color=GREY, linewidth=0.5)
        axes.axvline(0, color=GREY, linewidth=0.5)
        axes.margins(x=0)
        axes.tick_params(labelsize=8)
        for (_, waves), colour in zip(shown, COLOURS, strict=False):
            draw_wave(axes, erp, waves, row, colour)
    for axes in grid[len(rows) :]:
        axes.set_axis_off()
    handles = [line for line in grid[0].lines if line.get_gid() == "wave"]
    names = [literal(f"{name} ({len(waves.epochs)} trials)") for name, waves in shown]
    figure.legend(handles, names, loc="outside upper right", ncols=len(names), frameon=False)
    figure.supxlabel("ms from the stimulus", fontsize=10)
    figure.supylabel("µV", fontsize=10)
    return figure


def draw_wave(axes: Axes, erp: Erp, waves: Waves, row: int, colour: str) -> None:
    times_ms, mean, reach = output_times_ms(erp.settings), waves.mean_uv[row], 1.96 * waves.sem_uv[row]
    axes.fill_between(times_ms, mean - reach, mean + reach, color=colour, alpha=0.2, linewidth=0)
    axes.plot(times_ms, mean, color=colour, linewidth=1.1, gid="wave")
    values: dict[str, Any] = waves.peaks[erp.channels[row]]
    for peak in erp.settings.peaks:
        ms, uv, edge, clear = (values[f"{peak.name}_{key}"] for key in ("ms", "uv", "edge", "clear"))
        marker = "x" if edge else "^" if peak.polarity > 0 else "v"
        axes.plot(ms, uv, marker, markersize=5, color="black", markerfacecolor="black" if clear else "white")


def maps_figure(erp: Erp, name: str, waves: Waves) -> Figure:
    placed = {n: place for n, channel in enumerate(erp.channels) if (place := position(channel))}
    points, times_ms = np.array(list(placed.values())), output_times_ms(erp.settings)
    figure = new_figure(3.4)
    grid = figure.subplots(1, len(erp.settings.peaks) + len(erp.eye_components[:2]), squeeze=False)[0]
    for axes, peak in zip(grid, erp.settings.peaks, strict=False):
        peaks: list[dict[str, Any]] = list(waves.peaks.values())
        ms = max(peaks, key=lambda own: (not own[f"{peak.name}_edge"], peak.polarity * own[f"{peak.name}_uv"]))[
            f"{peak.name}_ms"
        ]
        draw_map(
            axes,
            points,
            waves.mean_uv[list(placed), np.searchsorted(times_ms, ms)],
            f"{literal(name)}: {peak.name.upper()}, {ms:.0f} ms",
        )
    for axes, component in zip(grid[len(erp.settings.peaks) :], erp.eye_components, strict=False):
        weights = np.array([component.pattern_uv[erp.channels[n]] for n in placed])
        draw_map(axes, points, weights, f"Removed: {component.kind}")
    return figure


def draw_map(axes: Axes, points: Floats, values_uv: Floats, title: str) -> None:
    """A thin-plate spline through the electrodes, drawn only as far out as they reach."""
    from scipy.interpolate import RBFInterpolator

    x, y = np.meshgrid(np.linspace(-1, 1, 160), np.linspace(-1, 1, 160))
    grid = np.column_stack([x.ravel(), y.ravel()])
    flat = np.linalg.matrix_rank(points - points.mean(axis=0), tol=1e-6) < 2
    spline = RBFInterpolator(points, values_uv, smoothing=1e-4, kernel="linear" if flat else "thin_plate_spline")
    far = np.linalg.norm(grid[:, None] - points, axis=2).min(axis=1) > 0.45
    hidden = far | (np.hypot(*grid.T) > np.hypot(*points.T).max() + 0.08)
    limit = float(np.abs(values_uv).max()) or 1
    surface = np.where(hidden, np.nan, spline(grid)).reshape(x.shape)
    image = axes.imshow(surface, origin="lower", extent=(-1, 1, -1, 1), cmap="RdBu_r", vmin=-limit, vmax=limit)
    axes.add_patch(Circle((0, 0), 0.9, fill=False, linewidth=1))
    axes.plot([-0.1, 0, 0.1], [0.895, 1.02, 0.895], color="black", linewidth=1)
    axes.plot(*points.T, "k.", markersize=2)
    axes.set(xlim=(-1.05, 1.05), ylim=(-1.05, 1.05))
    axes.set_title(title, fontsize=10)
    axes.set_axis_off()
    axes.figure.colorbar(image, ax=axes, location="bottom", shrink=0.7, label="µV")


def trials_figure(averages: Sequence[Average]) -> Figure:
    figure = new_figure(1.1 + 0.35 * len(averages))
    axes = figure.subplots()
    for fate, colour in FATES.items():
        spots = [(n, row) for row, one in enumerate(averages) for n, own in enumerate(one.outcomes, 1) if own == fate]
        if spots:
            axes.plot(*np.transpose(spots), "|", color=colour, markersize=14, markeredgewidth=2, label=fate)
    axes.set_yticks(range(len(averages)), [literal(average.name) for average in averages])
    axes.set(xlabel="trial", ylim=(len(averages) - 0.5, -0.5))
    if axes.lines:
        figure.legend(loc="outside upper right", ncols=len(FATES), frameon=False)
    return figure


def trials_table(averages: Sequence[Average]) -> list[Sequence[object]]:
    rows = [
        (one.name, *(Counter(one.outcomes)[fate] for fate in FATES), one.withheld or "averaged") for one in averages
    ]
    return [("Event", *(fate.capitalize() for fate in FATES), "Result"), *rows]


def peaks_table(erp: Erp, waves: Waves) -> list[Sequence[object]]:
    names = [peak.name for peak in erp.settings.peaks]
    header = ["Channel", *(title for name in names for title in (f"{name.upper()} ms", "µV ± standard error", ""))]
    return [
        header,
        *(
            [channel, *(cell for name in names for cell in peak_cells(own, name))]
            for channel, own in waves.peaks.items()
        ),
    ]
