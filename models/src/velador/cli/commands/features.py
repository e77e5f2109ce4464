"""`velador features`."""

import sys
from collections.abc import Sequence
from datetime import tzinfo
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from velador.cli.output import describe, json_option, print_json, rate_option
from velador.cli.overwriting import check_replaceable
from velador.errors import InputError
from velador.learn.feature_sets import ERP, FEATURE_SETS, STEP_TEST
from velador.pulse.presets import KUBIOS, PRESETS

if TYPE_CHECKING:
    from velador.cli.feature_sources import Found, Options
    from velador.learn.feature_rows import Row
    from velador.learn.labels import Span

FILE = click.Path(dir_okay=False, path_type=Path)
NODE_WINDOW_S = 300.0


@click.command()
@click.argument("labels", type=FILE)
@click.option("--set", "name", type=click.Choice(list(FEATURE_SETS)), default="hrv", show_default=True)
@click.option("--readings", type=FILE, metavar="EXPORT.jsonl", help="Use a host's stored readings in place of files.")
@click.option("--per", type=click.Choice(["window", "person"]), default="window", show_default=True, help="A row is.")
@click.option("--step", type=click.FloatRange(1, 1e6), default=30, metavar="S", help="Between windows. [default: 30]")
@click.option("--window", type=click.FloatRange(10, 1e6), metavar="S", help="Pulse files. [default: 300, as a node's]")
@click.option("--beats", type=click.IntRange(10), metavar="N", help="Pulse files: one window, of the first N beats.")
@click.option("--preset", type=click.Choice(list(PRESETS)), help="Pulse files: the bands. [default: kubios]")
@click.option("--event", metavar="LABEL", help="erp: the stimulus's marker, where LABELS has no event column.")
@click.option("--column", metavar="NAME", help="The channel that holds the pulse, or the horizontal EOG.")
@click.option("--unit", type=click.Choice(["ms", "s", "uV", "mV", "V"]), help="For files that state none.")
@rate_option
@click.option("--timezone", metavar="ZONE", help="Of times in LABELS that have none, such as Europe/Madrid.")
@click.option("--out", required=True, type=FILE, metavar="TABLE.csv", help="The table, for `velador train`.")
@json_option
def features(labels: Path, name: str, readings: Path | None, out: Path, as_json: bool, **options: Any) -> None:
    """Turn labelled recordings, or a host's readings, into a table for `velador train`.

    LABELS has the columns person, label and file, and start_s and end_s to label part of a file. With --readings it
    has person, label, start and end (ISO 8601). Any other column, such as a questionnaire's score, becomes a feature.
    """
    from velador.cli.feature_sources import from_export
    from velador.files.tables import read_table, write_table
    from velador.learn.feature_rows import one_row_a_person, with_columns_in_order
    from velador.learn.labels import TEXT_COLUMNS, spans_of

    check_replaceable(out, b",meta.recording,", [labels])
    chosen = options_of(name, readings is None, options)
    spans = spans_of(read_table(labels, TEXT_COLUMNS), readings is None, zone_of(options["timezone"]), options["event"])
    found = from_export(readings, spans, chosen) if readings else from_recordings(labels, spans, chosen)
    rows, left_out = gathered(found)
    for problem in left_out:
        kept = f"{problem['rows']} rows, and left out" if problem["rows"] else "no row"
        reasons = "; ".join(f"{reason} ({count})" for reason, count in problem["withheld"].items())
        click.echo(f"{labels.name}, data row {problem['row']} ({problem['person']}): {kept}: {reasons}", err=True)
    if not rows:
        raise InputError(f"{labels}: none of its rows gave any features, for the reasons above. No table was written.")
    rows = with_columns_in_order(one_row_a_person(rows, chosen.keys) if options["per"] == "person" else rows)
    write_table(out, rows)
    people = len({row["person"] for row in rows})
    if as_json:
        counts = {"rows": len(rows), "people": people, "left_out": left_out}
        print_json({"file": str(labels), "withheld": None, "out": str(out), "set": name, **counts})
    else:
        click.echo(f"Wrote {out}. Rows: {len(rows)}. People: {people}.")
        click.echo(f"Next: velador train {out} --model forest --person person --out model.json")


def options_of(name: str, in_files: bool, options: dict[str, Any]) -> "Options":
    from velador.cli.feature_sources import Options

    keys = FEATURE_SETS[name]
    if in_files and len({kind.split(".")[0] for kind in keys}) > 1:
        raise InputError(f"--set {name} joins two sensors, which only a node's readings do. Give --readings.")
    for flag in ("window", "beats", "preset"):
        if options[flag] and not (in_files and "ppg.hrv" in keys):
            raise InputError(f"--{flag} is for pulse recordings: these readings come as a node measures them.")
    if options["window"] and options["beats"]:
        raise InputError("Give --window or --beats, not both.")
    windows = options["step"], options["window"] or NODE_WINDOW_S, options["preset"] or KUBIOS.name, options["beats"]
    return Options(keys, *windows, options["rate"], options["column"], options["unit"])


def zone_of(name: str | None) -> tzinfo | None:
    from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

    try:
        return ZoneInfo(name) if name else None
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InputError(f"No time zone is named {name!r}. Give one such as Europe/Madrid or UTC.") from None


def from_recordings(labels: Path, spans: Sequence["Span"], options: "Options") -> "Found":
    """A bad file stops it: a table that quietly lacked someone would pass for the whole study."""
    from velador.cli.feature_sources import batches, from_files

    for span in spans:
        if span.file and not span.file.is_file():
            raise InputError(
                f"{labels}: data row {span.row}: no file {span.file}. Paths start from this table's folder."
            )
        if options.keys in (ERP, STEP_TEST) and not span.is_whole:
            raise InputError(f"{labels}: data row {span.row}: this set takes whole runs. Empty its start_s and end_s.")
    hidden = not sys.stderr.isatty()
    with click.progressbar(batches(spans, options.keys), file=sys.stderr, show_pos=True, hidden=hidden) as bar:
        for batch in bar:
            try:
                yield from from_files(batch, options)
            except InputError as error:
                raise InputError(describe(error, batch[0].file)) from None


def gathered(found: "Found") -> tuple[list["Row"], list[dict[str, Any]]]:
    """Every row, and an account of each span that lost any."""
    rows, left_out = [], []
    for span, part in found:
        rows += part.rows
        if part.withheld:
            left_out.append({"row": span.row, "person": span.person, "rows": len(part.rows), "withheld": part.withheld})
    return rows, left_out
