"""Tables as people save them, read into named columns; and CSV that is safe to open in a spreadsheet."""

import csv
import io
import itertools
import math
import os
from array import array
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from velador.errors import InputError
from velador.files.cells import MISSING, as_number, as_text, find_name, from_text, name_key
from velador.files.cells import list_names as list_names
from velador.files.dates import Clock, is_date
from velador.files.layout import COMMENT, SPACES, Layout, Row, filled_width, find_layout, is_value, split_rows
from velador.files.text import TRUNCATED, text_blocks
from velador.signals import Floats, Indices

MAX_CELLS = 250_000_000
LARGEST_NUMBER = 1e38  # loggers write the largest float for "no value"
TOTALS = ("total", "totals", "sum", "mean", "average")


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    values: Floats  # NaN where a cell is missing or text; dates and clock times are in seconds
    words: dict[int, str] = field(default_factory=dict)  # the cells that are text, by row
    is_date: bool = False


@dataclass(frozen=True)
class Table:
    """Names are looked up whatever their case, spacing and punctuation: `time_s` finds `Time (s)`."""

    path: Path
    columns: tuple[Column, ...]
    has_header: bool = True  # without one, the names are `column 1`, `column 2` and so on
    titles: tuple[str, ...] = ()  # the lines above the data
    notes: tuple[str, ...] = ()

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    def __len__(self) -> int:
        return len(self.columns[0].values)

    def __contains__(self, name: str) -> bool:
        return self.find(name) is not None

    def find(self, *names: str) -> str | None:
        """The file's own spelling of the first of these names that it has."""
        return next(filter(None, (find_name(self.names, name) for name in names)), None)

    def column(self, name: str) -> Column:
        if (own := self.find(name)) is None:
            raise InputError(f"{self.path}: no column is named {name!r}. It has: {list_names(self.names)}.")
        return self.columns[self.names.index(own)]

    def take(self, rows: Indices) -> "Table":
        """Only these rows, in this order."""
        places = np.full(len(self), -1)
        places[rows] = np.arange(len(rows))
        columns = []
        for column in self.columns:
            words = {int(places[row]): word for row, word in column.words.items() if places[row] >= 0}
            columns.append(replace(column, values=column.values[rows], words=words))
        return replace(self, columns=tuple(columns))

    def is_numeric(self, name: str) -> bool:
        return not self.column(name).words

    def numbers(self, name: str) -> Floats:
        """NaN where a cell is missing. Text among them is an error."""
        column = self.column(name)
        for row, word in column.words.items():
            raise InputError(
                f"{self.path}: column {column.name!r} has {word[:40]!r} in data row {row + 1}, where a number belongs."
                " Correct that cell, or empty it."
            )
        return column.values

    def text(self, name: str) -> list[str | None]:
        """None where a cell is missing. Numbers are spelled plainly (`1.0` as `1`), unless read with `text=`."""
        column = self.column(name)
        return [
            column.words.get(row, None if math.isnan(value) else repr(value).removesuffix(".0"))
            for row, value in enumerate(column.values.tolist())
        ]


class ColumnReader:
    def __init__(self, name: str, decimal: str, keep_text: bool) -> None:
        self.name, self.decimal, self.keep_text = name, decimal, keep_text
        self.values = array("d")  # grows in place, where joining blocks would need the memory twice
        self.words: dict[int, str] = {}
        self.clock: Clock | None = None

    def add_numbers(self, numbers: Floats) -> None:
        self.values.frombytes(np.where(abs(numbers) < LARGEST_NUMBER, numbers, np.nan).tobytes())

    def add_cells(self, cells: Sequence[str]) -> None:
        if not self.values and not self.keep_text and is_date(next(filter(None, cells), "").strip()):
            self.clock = Clock()
        if self.clock:
            return self.add_numbers(self.clock.seconds(cells))
        if self.decimal == "." and not self.keep_text and "_" not in "".join(cells):  # float() takes 1_2 for 12
            try:
                return self.add_numbers(np.array(cells, dtype=np.float64))
            except ValueError:
                pass
        stripped = [cell.strip() for cell in cells]
        meanings = {cell: self.meaning(cell) for cell in set(stripped)}
        for row, cell in enumerate(stripped, len(self.values)):
            if meanings[cell] is None:
                self.words[row] = from_text(cell)
        return self.add_numbers(np.array([meanings[cell] for cell in stripped], dtype=np.float64))

    def meaning(self, cell: str) -> float | None:
        return None if self.keep_text and cell.lower() not in MISSING else as_number(cell, self.decimal)

    def column(self) -> Column:
        return Column(self.name, np.frombuffer(self.values), self.words, self.clock is not None)


class TableReader:
    def __init__(self, path: Path, layout: Layout, text: Collection[str], notes: list[str]) -> None:
        self.path, self.layout, self.notes = path, layout, notes
        self.lines_read = layout.first_line
        kept = {name_key(name) for name in text}
        names = column_names(layout.header, layout.width)
        self.readers = [ColumnReader(name, layout.decimal, name_key(name) in kept) for name in names]

    def add(self, block: str) -> None:
        if block.strip():
            if (numbers := self.plain_numbers(block)) is not None:
                for reader, column in zip(self.readers, numbers.T, strict=True):
                    reader.add_numbers(column)
            elif rows := self.rows(block):
                for reader, cells in zip(self.readers, zip(*rows, strict=True), strict=True):
                    reader.add_cells(cells)
        self.lines_read += block.count("\n")
        if len(self.readers[0].values) * self.layout.width > MAX_CELLS:
            raise InputError(f"{self.path}: past the limit of {MAX_CELLS:,} cells. Split the file.")

    def plain_numbers(self, block: str) -> Floats | None:
        """The quick way, for a block that holds nothing but numbers."""
        separator, decimal = self.layout.separator, self.layout.decimal
        if any(reader.keep_text for reader in self.readers) or (decimal == "," and ("." in block or "," in separator)):
            return None
        lines = block.replace(decimal, ".").split("\n")
        try:
            numbers = np.loadtxt(lines, delimiter=separator.strip(SPACES) or None, comments=None, ndmin=2)
        except ValueError:
            return None
        return numbers if numbers.shape[1] == self.layout.width else None

    def rows(self, block: str) -> list[Row]:
        width, header = self.layout.width, self.layout.header
        rows = list(split_rows(io.StringIO(block), self.layout.separator))
        if not block.endswith("\n") and len(rows) > 1 and len(rows[-1]) < min(width, len(rows[-2])):
            self.notes.append(TRUNCATED)
            rows.pop()
        while rows and self.is_footer(rows[-1]):
            rows.pop()
        fitted = (
            row if len(row) == width and row[0][:1] not in "#% " and row != header else self.fit(row, n)
            for n, row in enumerate(rows, self.lines_read + 1)
        )
        return [row for row in fitted if row]

    def is_footer(self, row: Row) -> bool:
        """A spreadsheet's closing row, under a column of times or numbers."""
        return not any(row) or (row[0].strip(" :").lower() in TOTALS and self.layout.starts_with_value)

    def fit(self, row: Row, line: int) -> Row:
        """An unusual row at the table's width; empty if it is blank, a remark or the header again."""
        width, filled = self.layout.width, filled_width(row)
        row = [cell.strip() for cell in row[:filled]]
        if not row or row == self.layout.header or (row[0].startswith(COMMENT) and not any(map(is_value, row[1:]))):
            return []
        if filled > width:
            raise InputError(
                f"{self.path}: line {line} has {filled} cells where the table has {width} columns."
                " Correct it, or put quotes around a cell that holds the separator."
            )
        if filled == 1 < width and row[0].lower() not in MISSING and not is_value(row[0]):
            return []
        return row + [""] * (width - filled)


def column_names(header: Row, width: int) -> list[str]:
    """One for each column, and no two alike."""
    names: dict[str, None] = {}
    for n, name in enumerate(header + [""] * (width - len(header)), 1):
        names[f"{name} {n}" if name in names else name or f"column {n}"] = None
    return list(names)


def read_table(path: str | os.PathLike[str], text: Collection[str] = ()) -> Table:
    """Read a table, plain or gzipped. Columns named in `text` keep their spelling, as ids such as 007 must."""
    path, notes = Path(path), list[str]()
    blocks = text_blocks(path, notes)
    lines = io.StringIO(next(blocks, "")).readlines()
    csv.field_size_limit(1 << 24)
    if (layout := find_layout(lines)) is None:
        raise InputError(f"{path}: the file is empty. Check that it was saved or copied whole.")
    reader = TableReader(path, layout, text, notes)
    block = ""
    for more in itertools.chain(["".join(lines[layout.first_line :])], blocks):
        block += more
        if block.count('"') % 2 == 0 or len(block) > len(more):  # or a quoted cell runs on into the next block
            reader.add(block)
            block = ""
    reader.add(block)
    columns = tuple(column.column() for column in reader.readers)
    if not len(columns[0].values):
        raise InputError(f"{path}: no rows of data. Check that it is a table, and was saved whole.")
    if not layout.header and len(columns[0].values) == 1 and not any(column.words for column in columns):
        columns = (Column("column 1", np.concatenate([column.values for column in columns])),)  # a list on one line
    return Table(path, columns, bool(layout.header), layout.titles, tuple(notes))


def write_table(path: str | os.PathLike[str], rows: Iterable[Mapping[str, object]]) -> None:
    """Write CSV with a column for each key. None and NaN become empty cells, and text stays text in a spreadsheet."""
    rows = list(rows)
    names = list(dict.fromkeys(name for row in rows for name in row))
    with Path(path).open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(as_text, names))
        for row in rows:
            writer.writerow(None if value != value else as_text(value) for value in map(row.get, names))
