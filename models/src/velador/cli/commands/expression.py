"""`velador expression`: facial expression in pictures and videos."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from velador.cli.output import each_file, files_argument, json_option, print_json, rate_option, report_option
from velador.errors import InputError

if TYPE_CHECKING:
    from velador.camera.expression import Expression


@click.command()
@files_argument
@click.option(
    "--cropped", is_flag=True, help="The pictures are already tight, upright crops of one face, as in FER2013."
)
@rate_option
@report_option
@json_option
def expression(files: tuple[Path, ...], cropped: bool, rate: float | None, report: Path | None, as_json: bool) -> None:
    """Facial expression in pictures, folders of pictures, or videos.

    A label says how a face looks, not what the person feels.
    """
    from velador.camera.expression import PictureReader, load_card
    from velador.files.sightings import is_trace, read_sightings
    from velador.files.video import PICTURES, read_picture
    from velador.monitors.camera_clip import clip_expression

    card, reader = load_card(), PictureReader(cropped)

    def analyse(path: Path) -> "Expression":
        if path.suffix.lower() in PICTURES:
            return reader.read(read_picture(path))
        if path.is_dir() or is_trace(path):
            raise InputError(f"{path} holds no pictures. Give pictures, a folder of them, or a video.")
        if cropped:
            raise InputError(f"{path} is not a picture, and --cropped is for pictures. Leave it out for a video.")
        return clip_expression(read_sightings(path, rate))

    drawn = []
    for path, result in each_file(with_folders_opened(files, PICTURES), analyse, as_json):
        if as_json:
            print_json({"file": str(path), "model": card.id, **json_keys(result)})
        else:
            click.echo(f"{path}: {summary(result)}")
        if report:
            drawn.append((path.name, result))
    if report and drawn:
        from velador.reports.expression import page

        report.write_text(page(drawn, card), encoding="utf-8")


def with_folders_opened(paths: Sequence[Path], suffixes: frozenset[str]) -> list[Path]:
    def pictures(folder: Path) -> list[Path]:
        return sorted(p for p in folder.iterdir() if p.suffix.lower() in suffixes and not p.name.startswith("."))

    return [found for path in paths for found in (path.is_dir() and pictures(path)) or [path]]


def json_keys(result: "Expression") -> dict[str, object]:
    keys: dict[str, object] = {"withheld": result.withheld, "label": result.label, "probabilities": result.by_class}
    if result.windows is not None:
        keys["negative_pct"] = result.negative_pct
        keys["windows"] = [
            {"t_s": round(window.t_s, 3), "label": window.values.get("label"), "withheld": window.withheld}
            for window in result.windows
        ]
    return keys


def summary(result: "Expression") -> str:
    if result.by_class is None:
        return f"withheld: {result.withheld}"
    likely = sorted(result.by_class.items(), key=lambda item: -item[1])[:3]
    text = ", ".join(f"{name} {share:.0%}" for name, share in likely if share >= 0.05)
    return text if result.negative_pct is None else f"{text}; negative {result.negative_pct:.0f}% of the time"
