"""The saccade report: stimulus and response, the ICA components, and the main sequence against normal values."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from velador.neuro.eog import RATE_HZ, count
from velador.neuro.gaze import Viewing
from velador.neuro.main_sequence import NORMAL_DEG, NORMAL_DEG_S, NORMAL_SD_DEG_S, Saccade, fit_main_sequence
from velador.neuro.step_test import ANSWERED, StepTest
from velador.reports.page import BLUE, GREEN, GREY, ORANGE, RED, Section, new_figure, render

Row = Mapping[str, Any]
NORMALS = (
    "Normal values are the mean ± 2 SD of 100 healthy people, measured by video (PubMed Central PMC6143243). EOG reads"
    " higher or lower with its filters and calibration, so compare with controls on the same set-up."
    " A step test's 20 Hz filter slows saccades under 10°. This is no diagnosis."
)
COLUMNS = {
    "step_deg": "Step °",
    "steps": "Steps",
    "answered_steps": "Answered",
    "latency_ms": "Latency ms",
    "peak_velocity_deg_s": "Peak velocity °/s",
    "normal_velocity_deg_s": "Normal °/s",
    "gain": "Gain",
}


def page(rows: Sequence[Row], results: Sequence[StepTest | Viewing], cohort: Row | None, pooled: bool) -> str:
    sections = [cohort_section(rows, cohort)] if cohort else []
    saccades = [s for row in rows for s in row["saccades"] or () if s.amplitude_deg and s.peak_velocity_deg_s]
    if saccades:
        sections.append(Section("Main sequence", [NORMALS], main_sequence_figure(saccades, pooled or len(rows) == 1)))
    for row, result in zip(rows, results, strict=True):
        if result.withheld:
            sections.append(Section(row["file"], [f"Withheld: {result.withheld}."]))
        else:
            sections.append(step_section(row, result) if isinstance(result, StepTest) else viewing_section(row, result))
    return render("Saccades", sections)


def main_sequence_figure(saccades: Sequence[Saccade], one_person: bool) -> Figure:
    figure = new_figure(3.8)
    axes = figure.subplots()
    amplitudes, velocities = np.array([(s.amplitude_deg, s.peak_velocity_deg_s) for s in saccades]).T
    axes.plot(
        amplitudes, velocities, "o", color=BLUE, alpha=0.55, markersize=4, markeredgewidth=0, label="each saccade"
    )
    if one_person and (fit := fit_main_sequence(saccades)):
        top, bend, along = fit["v_max_deg_s"], fit["c_deg"], np.linspace(0, amplitudes.max(), 100)
        axes.plot(
            along,
            top * (1 - np.exp(-along / bend)),
            color=BLUE,
            label=f"{top:.0f} × (1 − exp(−amplitude / {bend:.1f}))",
        )
    axes.errorbar(
        NORMAL_DEG,
        NORMAL_DEG_S,
        2 * np.array(NORMAL_SD_DEG_S),
        fmt="s--",
        color=GREEN,
        capsize=4,
        label="published normal",
    )
    axes.set(xlabel="amplitude, °", ylabel="peak velocity, °/s", xlim=(0, None), ylim=(0, None))
    axes.legend(frameon=False)
    return figure


def step_section(row: Row, test: StepTest) -> Section:
    lost = Counter(trial.outcome for trial in test.trials if trial.outcome != ANSWERED)
    causes = ", ".join(f"{outcome}: {number}" for outcome, number in lost.items())
    said = [f"{row['answered_steps']} of {row['steps']} steps were answered" + (f" ({causes})." if lost else ".")]
    said += [f"The signal is {'; '.join(test.set_up())}."] if test.set_up() else []
    if test.ica:
        said.append(
            f"The ICA score is {test.ica.rmse:.2f}. It depends on the amplifier: compare it only within one set-up."
        )
    table = [list(COLUMNS.values()), *([size[key] for key in COLUMNS] for size in row["by_step"])]
    return Section(row["file"], [" ".join(said)], step_figure(test), table)


def step_figure(test: StepTest) -> Figure:
    figure = new_figure(4.8 if test.ica else 3)
    top, *below = figure.subplots(2 if test.ica else 1, sharex=True, squeeze=False)[:, 0]
    times_s = np.arange(len(test.stimulus_deg)) / RATE_HZ
    top.plot(times_s, test.stimulus_deg, color=GREY, label="stimulus")
    top.plot(times_s, test.response_deg, color=BLUE, linewidth=1, label="response")
    onsets = [count(trial.saccade.onset_s) for trial in test.trials if trial.saccade]
    top.plot(times_s[onsets], test.response_deg[onsets], ".", color=ORANGE, label="saccade's onset")
    if missed := [count(trial.step.t_s) for trial in test.trials if not trial.saccade]:
        top.plot(times_s[missed], np.full(len(missed), test.stimulus_deg.mean()), "x", color=RED, label="not measured")
    top.set_ylabel("degrees")
    for axes in below:
        for n, (component, colour) in enumerate(
            zip(test.ica.components if test.ica else (), (GREY, BLUE), strict=True), 1
        ):
            axes.plot(times_s[: len(component)], component, color=colour, linewidth=1, label=f"ICA component {n}")
        axes.set_ylabel("SD")
    for axes in figure.axes:
        axes.margins(x=0)
        axes.legend(ncols=4, frameon=False, loc="lower right", bbox_to_anchor=(1, 0.97))
    figure.axes[-1].set_xlabel("s")
    return figure


def viewing_section(row: Row, viewing: Viewing) -> Section:
    figure = new_figure(2.8)
    axes = figure.subplots()
    for (name, samples), colour in zip(viewing.traces.items(), (BLUE, GREEN), strict=False):
        axes.plot(np.arange(len(samples)) / viewing.rate_hz, samples, color=colour, linewidth=0.9, label=name)
    spans = [(s.onset_s, s.offset_s - s.onset_s) for s in viewing.saccades or ()]
    axes.broken_barh(
        spans, (0, 1), transform=axes.get_xaxis_transform(), color=ORANGE, alpha=0.3, linewidth=0, label="saccade"
    )
    axes.set(xlabel="s", ylabel="degrees" if row["amplitude_deg"] else "", xmargin=0)
    axes.legend(ncols=3, frameon=False, loc="lower right", bbox_to_anchor=(1, 0.97))
    return Section(row["file"], [f"{len(spans)} saccades in {viewing.seen_s:.1f} s."], figure)


def cohort_section(rows: Sequence[Row], cohort: Row) -> Section:
    key = cohort["by"]
    figure = new_figure(1.6)
    axes = figure.subplots()
    for group, colour in ((None, GREY), ("low", ORANGE), ("high", BLUE)):
        values = [row[key] for row in rows if row["group"] == group and row["step_deg"] and row[key] is not None]
        axes.plot(values, np.arange(len(values)) % 3, "o", color=colour)
    for centre in cohort["centres"] if cohort["supported"] else ():
        axes.axvline(centre, color=GREY, linestyle="--")
    axes.set(xlabel=key, yticks=[], ylim=(-1, 3))
    keys = ("file", "peak_velocity_deg_s", "ica_rmse", "low_membership", "group")
    header = ("File", "Peak velocity °/s", "ICA score", "Membership of the low group", "Group")
    return Section("Cohort", [cohort["verdict"]], figure, [header, *([row[key] for key in keys] for row in rows)])
