"""`velador inspect`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from velador.cli.output import each_file, files_argument, json_option, print_json, rate_option

if TYPE_CHECKING:
    from velador.signals import Channel

LABELS_SHOWN = 12


@click.command()
@files_argument
@rate_option
@click.option("--unit", metavar="UNIT", help="For channels or intervals that state none.")
@click.option("--column", metavar="NAME", help="Read only this column of a table.")
@json_option
def inspect(files: tuple[Path, ...], rate: float | None, unit: str | None, column: str | None, as_json: bool) -> None:
    """Show the channels and events that Velador reads from a recording."""
    from velador.files.recordings import read_recording

    def describe(path: Path) -> dict[str, Any]:
        recording = read_recording(path, rate, unit, column)
        return {
            "file": str(path),
            "withheld": None,
            "channels": [describe_channel(channel) for channel in recording.channels],
            "events": recording.events,
            "beats": len(recording.beats.times_s) if recording.beats else None,
            "notes": recording.notes,
        }

    for _, result in each_file(files, describe, as_json):
        if as_json:
            print_json(result)
        else:
            click.echo(summary(result))


def describe_channel(channel: "Channel") -> dict[str, Any]:
    import numpy as np

    samples = channel.samples
    known = np.isfinite(samples)
    return {
        "name": channel.name,
        "rate_hz": channel.rate_hz,
        "unit": channel.unit or None,
        "samples": len(samples),
        "missing": int((~known).sum()),
        "mean": float(samples.mean(where=known)) if known.any() else None,
    }


def summary(result: dict[str, Any]) -> str:
    lines = [result["file"]]
    if channels := result["channels"]:
        width = max(len("Channel"), *(len(channel["name"]) for channel in channels))
        lines.append(f"{'Channel':{width}} {'Hz':>8} {'Seconds':>9} {'Missing':>8} {'Mean':>12}  Unit")
        for channel in channels:
            mean = "–" if channel["mean"] is None else f"{channel['mean']:.6g}"
            lines.append(
                f"{channel['name']:{width}} {channel['rate_hz']:8.6g} {channel['samples'] / channel['rate_hz']:9.1f}"
                f" {channel['missing']:8} {mean:>12}  {channel['unit'] or 'not stated'}"
            )
    if result["beats"] is not None:
        lines.append(f"A list of {result['beats']} beats")
    if labels := Counter(event.label for event in result["events"]):
        counts = [f"{label} ({count})" for label, count in labels.most_common(LABELS_SHOWN)]
        lines.append(f"Events: {', '.join(counts)}" + (" and others" if len(labels) > LABELS_SHOWN else ""))
    return "\n  ".join(lines + [f"Note: {note}" for note in result["notes"]])
