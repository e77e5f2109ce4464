"""The contract that every analysis command keeps: JSON Lines or a summary, and exit 2 on bad input."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

import click

from velador.errors import InputError

BAD_INPUT = 2
SAW_BAD_INPUT = "velador.saw_bad_input"
Result = TypeVar("Result")


def checked_report(_context: click.Context, _option: click.Parameter, path: Path | None) -> Path | None:
    """With the page's name forgotten, the first recording would take its place and be overwritten."""
    if path and path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--report would write over {path}. Name the page first, as in --report out.html.")
    if path and not path.parent.is_dir():
        raise InputError(f"{path.parent} is no folder, so {path.name} cannot be written there. Make it first.")
    return path


files_argument = click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path))
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON Lines and nothing else.")
report_option = click.option(
    "--report",
    type=click.Path(dir_okay=False, path_type=Path),
    callback=checked_report,
    metavar="OUT.html",
    help="Draw the result as one page.",
)
rate_option = click.option(
    "--rate", type=click.FloatRange(0, 1e6, min_open=True), metavar="HZ", help="For files that carry no time."
)


def describe(error: Exception, path: Path | None = None) -> str:
    if isinstance(error, OSError) and error.strerror:
        name = error.filename or path
        return f"{name}: {error.strerror}. Check the path." if name else error.strerror
    return str(error) if path is None or path.name in str(error) else f"{path}: {error}"


def complain(error: Exception, path: Path | None = None) -> None:
    click.echo(f"Error: {describe(error, path)}", err=True)


def print_json(result: Mapping[str, object]) -> None:
    """One line. NaN becomes null, and numpy's arrays and scalars become plain ones."""
    import msgspec

    click.echo(msgspec.json.encode(result, enc_hook=lambda value: value.tolist()))


def each_file(paths: Sequence[Path], analyse: Callable[[Path], Result], as_json: bool) -> Iterator[tuple[Path, Result]]:
    """Analyse each file in turn. A bad one is reported and costs the others nothing; the command then exits 2."""
    for path in with_progress(paths):
        try:
            result = analyse(path)
        except (InputError, OSError) as error:
            click.get_current_context().meta[SAW_BAD_INPUT] = True
            complain(error, path)
            if as_json and len(paths) > 1:  # keeps the lines in step with the inputs
                print_json({"file": str(path), "withheld": describe(error, path), "error": True})
        else:
            yield path, result


def with_progress(paths: Sequence[Path]) -> Iterator[Path]:
    hidden = len(paths) < 2 or not sys.stderr.isatty()
    with click.progressbar(paths, file=sys.stderr, show_pos=True, hidden=hidden) as bar:
        yield from bar
