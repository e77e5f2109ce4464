"""Files, plain or gzipped, as bytes or as blocks of whole lines."""

import gzip
import io
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from velador.errors import InputError

BLOCK_CHARS = 1 << 19
MAX_LINE_CHARS = 1 << 24
MAX_FILE_CHARS = 1 << 32
MAX_UNZIPPED_BYTES = 1 << 30
TRUNCATED = "the file is truncated: what is whole was read"


class CutGzip(gzip.GzipFile):
    """Gives what is whole of an archive that was cut short."""

    was_cut = False

    def read1(self, size: int = -1) -> bytes:
        try:
            return super().read1(size)
        except EOFError:
            self.was_cut = True
            return b""
        except (zlib.error, gzip.BadGzipFile) as error:
            raise InputError(f"{self.name}: the gzip archive is damaged ({error}). Copy it again.") from None


def open_bytes(path: Path) -> CutGzip | io.BufferedReader:
    with path.open("rb") as file:
        zipped = file.read(2) == b"\x1f\x8b"
    return CutGzip(path) if zipped else path.open("rb")


def text_blocks(path: Path, notes: list[str]) -> Iterator[str]:
    """Blocks that end at a line's end. If the file was cut, its last part of a line is dropped and `notes` says so."""
    source, chars = open_bytes(path), 0
    with io.TextIOWrapper(source, encoding="utf-8-sig", errors="backslashreplace") as stream:
        while block := stream.read(BLOCK_CHARS):
            rest_of_line = stream.readline(MAX_LINE_CHARS)
            block += rest_of_line
            chars += len(block)
            if "\0" in block.rstrip("\0"):
                raise InputError(f"{path}: not UTF-8 text, nor a format that Velador reads. Save it as CSV (UTF-8).")
            if len(rest_of_line) == MAX_LINE_CHARS or chars > MAX_FILE_CHARS:
                raise InputError(f"{path}: past the limit of 16 MB a line or 4 GB of text. Split the file.")
            if getattr(source, "was_cut", False) or block.endswith("\0"):  # a power cut leaves zeros at the end
                notes.append(TRUNCATED)
                yield block[: block.rfind("\n") + 1]
                return
            yield block
        if getattr(source, "was_cut", False):
            notes.append(TRUNCATED)


def read_text(path: Path) -> str:
    return "".join(text_blocks(path, []))


def read_bytes(path: Path, notes: list[str]) -> NDArray[np.uint8]:
    """A plain file is mapped, not read."""
    with open_bytes(path) as source:
        if not isinstance(source, CutGzip):
            return np.asarray(np.memmap(path, mode="r")) if source.read(1) else np.empty(0, np.uint8)
        content = bytearray()
        while more := source.read1(BLOCK_CHARS):
            content += more
            if len(content) > MAX_UNZIPPED_BYTES:
                raise InputError(f"{path}: past the limit of 1 GB for a gzipped binary file. Unzip it first.")
        notes += [TRUNCATED] * source.was_cut
        return np.frombuffer(content, np.uint8)


def read_head(path: Path) -> bytes:
    """Enough of the file's start to tell its format."""
    with open_bytes(path) as source:
        return source.read1(1024)
