"""A sample a line, as sketches print for the Arduino Serial Plotter: `512`, `512,498` or `red:512 ir:498`."""

import math
import re
from collections import Counter

import numpy as np

from velador.signals import Floats
from velador_node.sources.protocol import Protocol

SIMULATED = "# simulated"
LEAD_OFF = "!"
LEARN_LINES = 8
RELEARN_LINES = 50  # in a row that do not fit: the board runs another sketch now
LONGEST_LINE = 4096

Labels = tuple[str, ...]


def split(line: str) -> list[str]:
    return line.replace(",", " ").replace(";", " ").split()


def parse(line: str) -> tuple[Labels, list[float]] | None:
    """Each part's label, empty if it has none, and its value. None unless every part has a value."""
    line = re.sub(r"(?<=[A-Za-z]) (?=[A-Za-z])", "_", line)  # a label of two words
    parts = split(re.sub(r"\s*[:=]\s*", ":", line))
    labels, values = [], []
    for part in parts:
        label, _, text = part.rpartition(":")
        try:
            value = math.nan if text == LEAD_OFF else float(text)
        except ValueError:
            return None
        labels.append(label)
        values.append(value if math.isfinite(value) else math.nan)
    return (tuple(labels), values) if parts else None


class TextLines(Protocol):
    """A line's shape is learned from the first few. A spoiled line is a missing sample; a message is none."""

    def __init__(self) -> None:
        self._tail = b""
        self._first = True  # we may have come in half way through a number
        self._header: list[str] = []
        self._labels: Labels = ()
        self._misfits: list[Labels] = []

    def decode(self, data: bytes) -> Floats:
        *lines, tail = (self._tail + data).replace(b"\r", b"\n").split(b"\n")
        self._tail = tail[:LONGEST_LINE]
        rows: list[list[float]] = []
        for line in lines:
            if row := self._row(line.decode(errors="replace").strip()):
                rows.append(row)
            self._first = False
            if len(self._misfits) >= (RELEARN_LINES if self._labels else LEARN_LINES):
                self._learn()
                rows.clear()
        return np.array(rows, np.float64).reshape(len(rows), len(self.channels))

    def _row(self, line: str) -> list[float] | None:
        self.simulated |= line == SIMULATED
        if not line or line.startswith("#"):
            return None
        missing = [math.nan] * len(self._labels)
        if line == LEAD_OFF and self._labels:
            return missing
        parsed = parse(line)
        if parsed and parsed[0] == self._labels:
            self._misfits.clear()
            return parsed[1]
        if parsed and not self._first:
            self._misfits.append(parsed[0])
        elif not parsed and not self._misfits and line[0].isalpha():
            self._header = [name.strip() for name in re.split("[,;\t]", line)]  # with spaces alone it is a banner
        words = set(re.findall(r"[A-Za-z]\w+", line))
        is_message = not re.search(r"[\d\ufffd:]|nan|inf|ovf", line) or (words and not words & set(self._labels))
        return None if is_message else missing

    def _learn(self) -> None:
        [(self._labels, _)] = Counter(self._misfits).most_common(1)
        header = self._header if len(self._header) == len(self._labels) else [""] * len(self._labels)
        names = [label or name for label, name in zip(self._labels, header, strict=True)]
        self.channels = tuple(name if name and names.count(name) == 1 else f"ch{n}" for n, name in enumerate(names, 1))
        self._misfits.clear()
