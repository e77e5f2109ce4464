"""Files that only their owner may read: data folders, the token, and small state that must survive a power cut."""

import contextlib
import os
import secrets
from collections.abc import Iterator
from pathlib import Path

import filelock
import platformdirs

from velador.errors import InputError


def write_private(path: Path, content: bytes) -> None:
    """Whole or not at all."""
    partial = path.with_name(f"{path.name}.partial")
    with open(partial, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)


def touch_private(path: Path) -> Path:
    """SQLite gives its journal the database's own mode, so making the database first keeps both private."""
    if not path.exists():
        path.touch(0o600)
    return path


def token_path() -> Path:
    return platformdirs.user_config_path("velador") / "token"


def token() -> str:
    """This user's key to the page and the embedded broker, made by whichever command needs it first."""
    path = token_path()
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    with filelock.FileLock(path.with_suffix(".lock")):
        if not path.exists() or not path.read_text().strip():
            write_private(path, secrets.token_hex(24).encode())
        return path.read_text().strip()


@contextlib.contextmanager
def claimed(folder: Path, role: str) -> Iterator[None]:
    """Makes a data folder, and keeps a second node or host out of it."""
    folder.mkdir(0o700, parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(folder / f"{role}.lock").acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(f"{folder} is in use by another {role}. Stop that one, or give another --data.") from None
    with lock:
        yield
