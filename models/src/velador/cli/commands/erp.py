"""`velador erp`: event-related potentials of one person, or of a cohort."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from velador.cli.output import json_option, print_json, rate_option, report_option
from velador.errors import InputError

if TYPE_CHECKING:
    from velador.neuro.erp_settings import ErpSettings

FILE = click.Path(dir_okay=False, path_type=Path)
POLARITY = click.Choice(["negative", "positive"])
PAIR: dict[str, Any] = {"type": (float, float), "metavar": "FROM TO", "show_default": True}


@click.command()
@click.argument("files", nargs=-1, type=click.Path(path_type=Path))
@click.option(
    "--event",
    multiple=True,
    metavar="LABEL",
    help="The stimulus's marker, or NAME=LABEL+LABEL for several as one. Repeat it to compare. [default: every label]",
)
@click.option("--reference", type=click.Choice(["average", "none"]), default="average", show_default=True)
@click.option("--n170-ms", default=(150, 350), help="Where to look for the N170.", **PAIR)
@click.option("--p300-ms", default=(150, 350), help="Where to look for the P300.", **PAIR)
@click.option("--n170-polarity", type=POLARITY, default="negative", show_default=True)
@click.option("--p300-polarity", type=POLARITY, default="positive", show_default=True, help="Negative on a headband.")
@click.option("--band-hz", default=(0.1, 30), **PAIR)
@click.option("--epoch-ms", default=(-200, 800), help="Its part before the stimulus is the baseline.", **PAIR)
@click.option("--delay-ms", default=0.0, metavar="MS", help="How long after its marker a stimulus really appears.")
@click.option("--reject-uv", type=float, metavar="UV", help="Peak to peak. [default: 150 if ICA cleaned, else 100]")
@click.option("--min-trials", type=click.IntRange(2), default=10, show_default=True)
@click.option("--no-ica", is_flag=True, help="Reject trials with blinks, where ICA would clean them.")
@click.option("--exclude", multiple=True, metavar="NAME", help="A channel to leave out. Can be repeated.")
@click.option("--unit", type=click.Choice(["uV", "mV", "V"], case_sensitive=False), help="For files that state none.")
@click.option("--cohort", type=FILE, metavar="RUNS.csv", help="In place of FILES: a table with `person` and `file`.")
@click.option("--scores", type=FILE, metavar="SCORES.csv", help="With --cohort: columns to join by `person`.")
@click.option("--table", type=FILE, metavar="OUT.csv", help="With --cohort: write a row a person, for `velador train`.")
@rate_option
@report_option
@json_option
def erp(files: tuple[Path, ...], report: Path | None, as_json: bool, **options: Any) -> None:
    """Average one person's EEG runs around a stimulus, and find the N170 and P300 in each channel."""
    from velador.cli.erp_runs import FileOptions, measure_cohort, measure_person, summary

    settings, reading = settings_of(options), FileOptions(options["rate"], options["unit"])
    if bool(files) == bool(options["cohort"]) or (files and (options["scores"] or options["table"])):
        raise click.UsageError("Give one person's FILES, or --cohort. --scores and --table go with --cohort.")
    if options["cohort"] and not options["event"]:
        raise click.UsageError("--cohort needs --event, so that everyone's row is of the same stimulus.")
    if (table := options["table"]) and (table.exists() or not table.resolve().parent.is_dir()):
        raise InputError(f"{table}: this file exists, or its folder does not. Remove it, or name another.")
    if files:
        people = iter([measure_person(files, settings, reading)])
    else:
        people = measure_cohort(options["cohort"], options["scores"], table, settings, reading)
    sections = []
    for person in people:
        print_json(person.values) if as_json else click.echo(summary(person))
        if report:
            from velador.reports.erp import erp_sections

            sections += erp_sections(person.erp, person.values, person.name)
    if report:
        from velador.reports.page import render

        report.write_text(render("Event-related potentials", sections), encoding="utf-8")
    if table and not as_json:
        click.echo(f"Wrote {table}. Next: velador train {table} --model pls-svm --person person --label COL --out FILE")


def settings_of(options: dict[str, Any]) -> "ErpSettings":
    from velador.neuro.erp_settings import ErpSettings, PeakWindow

    conditions = {}
    for word in options["event"]:
        name, named, labels = word.partition("=")
        conditions[name] = tuple(labels.split("+")) if named else (word,)
    peaks = tuple(
        PeakWindow(name, options[f"{name}_ms"], 1 if options[f"{name}_polarity"] == "positive" else -1)
        for name in ("n170", "p300")
    )
    same = {
        name: options[name]
        for name in ("reference", "band_hz", "epoch_ms", "delay_ms", "reject_uv", "min_trials", "exclude")
    }
    return ErpSettings(conditions, ica=not options["no_ica"], peaks=peaks, **same)
