"""A command replaces only what it wrote itself, and says so before its long work, not after."""

from collections.abc import Iterable
from pathlib import Path

from velador.errors import InputError


def check_replaceable(path: Path, mark: bytes, in_use: Iterable[Path | None] = ()) -> None:
    """`mark` stands in the first line of the command's own files. `in_use` are the run's other files."""
    if not path.resolve().parent.is_dir():
        raise InputError(f"{path}: its folder does not exist. Make it, or choose another.")
    if path.resolve() in [other.resolve() for other in in_use if other]:
        raise InputError(f"{path}: this run already uses that file. Choose another name.")
    if path.is_file() and path.stat().st_size:
        with path.open("rb") as existing:
            if mark not in existing.readline(1 << 20):
                raise InputError(f"{path}: it exists, and is not an earlier result. Choose another name.")
