"""`velador hrv`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from velador.cli.output import each_file, files_argument, json_option, print_json, rate_option, report_option
from velador.cli.overwriting import check_replaceable
from velador.pulse.presets import KUBIOS, PRESETS

if TYPE_CHECKING:
    from velador.pulse.analysis import Analysis

SECONDS = click.FloatRange(1, 1e7)
TABLE_START = b"file,withheld,"


@click.command()
@files_argument
@click.option("--column", metavar="NAME", help="The column or channel that holds the pulse wave or the intervals.")
@rate_option
@click.option("--unit", type=click.Choice(["ms", "s"]), help="Says that bare numbers are intervals, in this unit.")
@click.option("--preset", type=click.Choice(list(PRESETS)), default=KUBIOS.name, show_default=True, help="The bands.")
@click.option("--no-correction", is_flag=True, help="Keep every measured interval, ectopic ones too.")
@click.option("--beats", type=click.IntRange(2), metavar="N", help="Use only the first N beats.")
@click.option("--window", type=SECONDS, metavar="S", help="Also measure sliding windows of this length.")
@click.option("--step", type=SECONDS, metavar="S", help="From one window to the next.  [default: the window]")
@json_option
@report_option
@click.option(
    "--csv",
    "table",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="OUT.csv",
    help="Write a row for each file, or with --window for each window.",
)
def hrv(
    files: tuple[Path, ...],
    column: str | None,
    rate: float | None,
    unit: str | None,
    preset: str,
    no_correction: bool,
    beats: int | None,
    window: float | None,
    step: float | None,
    as_json: bool,
    report: Path | None,
    table: Path | None,
) -> None:
    """Heart rate and its variability from a pulse wave (PPG) or a list of intervals."""
    from velador.files.recordings import read_recording
    from velador.files.tables import write_table
    from velador.pulse.analysis import Settings, analyse

    if step and not window:
        raise click.UsageError("--step needs --window.")
    if table:
        check_replaceable(table, TABLE_START, (*files, report))
    settings = Settings(PRESETS[preset], not no_correction, column, beats, window, step)

    def analyse_file(path: Path) -> "Analysis":
        return analyse(read_recording(path, rate, unit, column), settings)

    overview: list[dict[str, Any]] = []
    rows: list[dict[str, Any]] = []
    for path, analysis in each_file(files, analyse_file, as_json):
        overview.append({"file": str(path), **analysis.values()})
        windows = analysis.windows
        rows += [{"file": str(path), **values} for values in windows] if window else overview[-1:]
        if as_json:
            extras = {"notes": analysis.notes, "beats_s": analysis.beats.times_s.round(4)}
            print_json(overview[-1] | extras | ({"windows": windows} if window else {}))
        else:
            click.echo(summary(overview[-1], analysis.notes, windows))
        if report and len(files) == 1:
            from velador.reports.hrv import hrv_page

            report.write_text(hrv_page(path.name, analysis), encoding="utf-8")
    if table and rows:
        write_table(table, rows)
    if report and len(files) > 1 and overview:
        from velador.reports.hrv import overview_page

        report.write_text(overview_page(overview, settings), encoding="utf-8")


def summary(values: Mapping[str, Any], notes: tuple[str, ...], windows: Sequence[Mapping[str, Any]]) -> str:
    shown = readable(values)
    source = f", channel {values['channel']}" if values["channel"] else ""
    lines = [f"{values['file']}: {values['beats']} beats in {values['window_s']:.0f} s{source}"]
    if values["withheld"]:
        lines.append(f"Withheld    {values['withheld']}")
    else:
        rhythm = "irregular, so nothing was corrected" if values["irregular"] else "regular"
        if values["irregular_pct"] and not values["irregular"]:
            rhythm = f"regular but for episodes, which hold {shown['irregular_pct']}% of the beats"
        lines += [
            "Heart rate  {mean_hr_bpm} bpm (RR {mean_rr_ms} ms), ".format_map(shown) + rhythm,
            "Time        SDNN {sdnn_ms} ms, RMSSD {rmssd_ms} ms, pNN50 {pnn50_pct}%".format_map(shown),
            "Poincaré    SD1 {sd1_ms} ms, SD2 {sd2_ms} ms".format_map(shown),
            "Welch       LF {fft_lf_ms2} ms², HF {fft_hf_ms2} ms², LF nu {fft_lf_nu}, LF/HF {fft_lf_hf}".format_map(
                shown
            ),
            "AR          LF {ar_lf_ms2} ms², HF {ar_hf_ms2} ms², LF nu {ar_lf_nu}, LF/HF {ar_lf_hf}".format_map(shown),
            "Quality     {usable_pct}% usable, {corrected_pct}% corrected, preset {preset}".format_map(shown),
        ]
    for window in windows:
        result = "{mean_hr_bpm} bpm, RMSSD {rmssd_ms} ms, LF/HF {fft_lf_hf}".format_map(readable(window))
        lines.append(f"{window['start_s']:.0f}–{window['end_s']:.0f} s".ljust(11) + f" {window['withheld'] or result}")
    return "\n  ".join(lines + [f"Note        {note}" for note in notes])


def readable(values: Mapping[str, Any]) -> dict[str, str]:
    return {
        key: "–" if value is None else f"{value:.{2 if 'lf_hf' in key else 1}f}" if isinstance(value, float) else value
        for key, value in values.items()
    }
