"""`velador saccades`: the step test, and saccades in free viewing."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from velador.cli.output import describe, each_file, files_argument, json_option, print_json, rate_option, report_option
from velador.errors import InputError

if TYPE_CHECKING:
    from velador.neuro.gaze import Viewing
    from velador.neuro.saccades import ChannelNames
    from velador.neuro.step_test import StepTest

Row = dict[str, Any]
MEDIANS = {
    "latency_ms": "latency {:.0f} ms",
    "peak_velocity_deg_s": "peak velocity {:.0f}°/s",
    "normal_velocity_deg_s": "published normal {:.0f}°/s",
    "amplitude_deg": "amplitude {:.1f}°",
    "gain": "gain {:.2f}",
}


@click.command()
@files_argument
@click.option(
    "--calibration",
    multiple=True,
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="A step recording that gives the degrees per count. Can be repeated. Without it, a test calibrates itself.",
)
@click.option("--deg-per-unit", type=click.FloatRange(1e-12, 1e12), metavar="N", help="A calibration that you know.")
@click.option("--horizontal", metavar="NAME", help="The horizontal channel, if its name does not say so.")
@click.option("--vertical", metavar="NAME", help="The vertical channel, which shows blinks.")
@click.option("--pool", is_flag=True, help="The files are one person's step tests: give one result and main sequence.")
@click.option("--cohort", is_flag=True, help="The files are different people's: look for two groups by fuzzy C-means.")
@click.option(
    "--cohort-by", type=click.Choice(["ica_rmse", "peak_velocity_deg_s"]), default="ica_rmse", show_default=True
)
@rate_option
@report_option
@json_option
def saccades(files: tuple[Path, ...], rate: float | None, report: Path | None, as_json: bool, **options: Any) -> None:
    """Measure saccades in gaze or EOG. It measures, and does not diagnose.

    A file with stimulus_deg beside eog_deg or raw counts is a step test. One with x_deg and y_deg, or with EOG alone,
    is free viewing.
    """
    from velador.files.recordings import read_recording
    from velador.neuro.saccades import eye_values, measure_eyes

    if (options["pool"] and options["cohort"]) or (options["calibration"] and options["deg_per_unit"]):
        raise click.UsageError("Give --pool or --cohort, and --calibration or --deg-per-unit, but not both of a pair.")
    names = options["horizontal"], options["vertical"]
    scale = options["deg_per_unit"] or calibrated(options["calibration"], rate, names)

    def analyse(path: Path) -> tuple["StepTest | Viewing", tuple[str, ...]]:
        recording = read_recording(path, rate)
        return measure_eyes(recording, scale, names), recording.notes

    rows: list[Row] = []
    results, waits = [], options["pool"] or options["cohort"]
    for path, (result, notes) in each_file(files, analyse, as_json and not waits):
        rows.append({"file": str(path), **eye_values(result)})
        rows[-1]["notes"] += notes
        if report or options["pool"]:
            results.append(result)
        if not waits:
            show(rows[-1], as_json)
    if waits and len(rows) < len(files):
        return  # each bad file has been named, and a result for the rest would pass for the whole
    pool = pooled(rows, results) if options["pool"] else None
    cohort = add_groups(rows, options["cohort_by"]) if options["cohort"] else None
    for row in [pool] if pool else rows if waits else []:
        show(row, as_json)
    if cohort and not as_json:
        click.echo(cohort["verdict"])
    if report and rows:
        from velador.reports.saccades import page

        report.write_text(page(rows, results, cohort, options["pool"]), encoding="utf-8")


def calibrated(paths: tuple[Path, ...], rate: float | None, names: "ChannelNames") -> float | None:
    from velador.files.recordings import read_recording
    from velador.neuro.saccades import calibrate

    scales = []
    for path in paths:
        try:
            scales.append(calibrate(read_recording(path, rate), names))
        except InputError as error:
            raise InputError(describe(error, path)) from None
    return sum(scales) / len(scales) if scales else None


def pooled(rows: list[Row], results: list["StepTest | Viewing"]) -> Row:
    from velador.neuro.step_test import StepTest, step_test_values

    for row in rows:
        if row["kind"] != "step_test":
            raise InputError(f"{row['file']}: it has no stimulus_deg channel, and --pool is for step tests.")
    tests = [test for test in results if isinstance(test, StepTest) and not test.withheld]
    return {
        "file": rows[0]["file"],
        "kind": "step_test",
        "withheld": None if tests else rows[0]["withheld"],
        **step_test_values(tests),
        "runs": [
            {key: row[key] for key in ("file", "withheld", "ica_rmse", "self_calibrated", "notes")} for row in rows
        ],
    }


def add_groups(rows: list[Row], key: str) -> Row:
    from velador.neuro.groups import cohort_groups

    cohort, memberships = cohort_groups(
        [row[key] if row["kind"] == "step_test" else None for row in rows], [row["step_deg"] for row in rows], key
    )
    for row, membership in zip(rows, memberships, strict=True):
        group = None if membership is None or not cohort["supported"] else "low" if membership > 0.5 else "high"
        row.update(group=group, low_membership=membership, cohort=cohort)
    return cohort


def show(row: Row, as_json: bool) -> None:
    if as_json:
        return print_json(row)
    runs = row.get("runs", [])
    lines = [f"withheld: {row['withheld']}"] if row["withheld"] else summary(row)
    lines += [f"left out {run['file']}: {run['withheld']}" for run in runs if run["withheld"]]
    lines += [f"note: {note}" for note in row.get("notes", ())]
    return click.echo("\n  ".join([f"{len(runs)} runs" if runs else row["file"], *lines]))


def summary(row: Row) -> list[str]:
    def medians(values: Row) -> str:
        return ", ".join(text.format(values[key]) for key, text in MEDIANS.items() if values.get(key) is not None)

    if row["kind"] == "free_viewing":
        lines = [f"{len(row['saccades'])} saccades in {row['seen_s']:.1f} s"]
        lines += [f"medians: {medians(row)}"] if medians(row) else []
    else:
        lines = [
            f"{size['step_deg']:>3}° steps, {size['answered_steps']} of {size['steps']} answered: {medians(size)}"
            for size in row["by_step"]
        ]
    if row["ica_rmse"] is not None:
        lines.append(f"ICA score {row['ica_rmse']:.2f} (compare it only within one set-up)")
    if fit := row["main_sequence"]:
        lines.append(f"main sequence: {fit['v_max_deg_s']:.0f}°/s × (1 − exp(−amplitude / {fit['c_deg']:.1f}°))")
    return lines + ([f"in the {row['group']} group"] if row.get("group") else [])
