"""Works out from a table's first lines how it was saved: separator, decimal mark, titles and header."""

import csv
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from velador.files.cells import MISSING, as_number, from_text
from velador.files.dates import is_date

SAMPLE_LINES = 300
COMMENT = ("#", "%")
SPACES = " "
UNIT_CELL = re.compile(r"[(\[].*[)\]]|[mµμun]?[sv]|sec(onds)?|bpm|hz|deg|°|%|a\.?u\.?|counts?|-|", re.IGNORECASE)
Row = list[str]


@dataclass(frozen=True)
class Layout:
    separator: str
    decimal: str
    width: int
    header: Row  # empty where the table has none
    first_line: int  # of the data, from 0
    titles: tuple[str, ...]


def split_rows(lines: Iterable[str], separator: str) -> Iterator[Row]:
    if separator == SPACES:
        lines = (line.replace("\t", SPACES).strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def split_line(line: str, separator: str) -> Row:
    return [cell.strip() for cell in next(split_rows([line], separator), [])]


def filled_width(row: Row) -> int:
    return max((n + 1 for n, cell in enumerate(row) if cell.strip()), default=0)


def is_value(cell: str) -> bool:
    numbers = (as_number(cell, "."), as_number(cell, ","))
    return any(number is not None and not math.isnan(number) for number in numbers) or is_date(cell)


def find_layout(lines: list[str]) -> Layout | None:
    """None if the lines hold nothing."""
    filled = {n: line for n, line in enumerate(lines) if line.strip(' \t\n,;|"')}
    sample = dict(list(filled.items())[:SAMPLE_LINES])
    if not sample:
        return None
    separator = find_separator(list(sample.values()))
    rows = {n: split_line(line, separator) for n, line in sample.items()}
    first_line = find_first_data_line(rows)
    above = [split_line(sample[n].lstrip("#% "), separator) for n in rows if n < first_line]
    body = [row for n, row in rows.items() if n >= first_line and not row[0].startswith(COMMENT)]
    width = commonest(map(filled_width, body))
    header = find_header(above, width, commonest(map(len, body)))
    titles = tuple(line.strip() for n, line in sample.items() if n < first_line)
    width = max(len(header), width) if header else max(map(filled_width, body), default=1)
    return Layout(separator, find_decimal(body), width, header, first_line, titles)


def commonest(counts: Iterable[int]) -> int:
    tally = Counter(counts)
    return max(tally, key=lambda count: (tally[count], count), default=0)


def find_separator(lines: list[str]) -> str:
    """The first of the usual ones that splits most rows. A single column gets a tab, which splits nothing."""
    lines = [line for line in lines if not line.startswith(COMMENT)] or lines
    body = lines[len(lines) // 2 :][-30:]
    split = {mark: [split_line(line, mark) for line in body] for mark in ("\t", ";", "|", ",", SPACES)}
    marks = [mark for mark, rows in split.items() if commonest(map(len, rows)) > 1]
    if SPACES in marks and all(is_value(cell) for row in split[SPACES] for cell in row) and marks[0] == ",":
        return SPACES
    if holds_one_column(lines, body):
        return "\t"
    return marks[0] if marks else "\t"


def holds_one_column(lines: list[str], body: list[str]) -> bool:
    """Whether `0,812` is one number and not two."""
    if not all(as_number(line.strip(), ",") is not None for line in body):
        return all(as_number(line.strip()) is not None for line in body) and "," not in lines[0]
    words = [line for line in lines if not is_value(line.strip()) and line.strip().lower() not in MISSING]
    if words:
        return "," not in words[-1]
    pairs = [line.strip().partition(",") for line in lines]
    return (
        any(not comma or (len(fraction) > 1 and fraction.startswith("0")) for _, comma, fraction in pairs[:-1])
        or all(whole in ("0", "1") for whole, _, _ in pairs)
        or all(len(fraction) == 1 for _, _, fraction in pairs)
    )


def find_first_data_line(rows: dict[int, Row]) -> int:
    """The first row that has values wherever the later rows do."""
    later = [row for row in rows.values() if not row[0].startswith(COMMENT)] or list(rows.values())
    later = later[len(later) // 2 :][-30:]
    width = commonest(map(filled_width, later))
    columns = [[row[k] for row in later if k < len(row) and row[k].lower() not in MISSING] for k in range(width)]
    numeric = [k for k, cells in enumerate(columns) if 2 * sum(map(is_value, cells)) > len(cells)]
    if not numeric:
        return next(n for n, row in rows.items() if filled_width(row) >= width) + 1
    first = None
    for n, row in rows.items():
        cells = [row[k] for k in numeric if k < len(row) and row[k].lower() not in MISSING]
        values = sum(map(is_value, cells))
        if row[0].startswith(COMMENT) or (values and values < len(cells) <= 2 * values and first is not None):
            continue
        if values == len(cells):
            first = n if first is None and (values or n > min(rows)) else first
        elif values == 0 and filled_width(row) >= width and is_title_block(rows, first, n):
            first = None
    return max(rows) + 1 if first is None else first


def is_title_block(rows: dict[int, Row], start: int | None, header_line: int) -> bool:
    """Whether the lines above a row of names only looked like data, as `Subject,12` does."""
    above = [row for n, row in rows.items() if start is not None and start <= n < header_line]
    return not any(filled_width(row) > 1 and all(map(is_value, filter(None, row))) for row in above) and (
        len(above) < 2 or filled_width(rows[header_line]) > 1
    )


def find_header(above: list[Row], filled: int, cells: int) -> Row:
    """The row just above the data if it is as wide, with the units of a row of units in brackets."""
    if not above or filled_width(above[-1]) < min(filled, cells - 1) or (cells > 1 and len(above[-1]) < 2):
        return []
    header = [from_text(name) for name in above[-1][: filled_width(above[-1])]]
    if len(above) > 1 and filled_width(above[-2]) >= len(header) > 1 and all(map(UNIT_CELL.fullmatch, header)):
        units = [unit.strip("()[]-") for unit in header] + [""] * len(above[-2])
        names = above[-2][: filled_width(above[-2])]
        return [f"{name} [{unit}]" if unit else name for name, unit in zip(names, units, strict=False)]
    return header


def find_decimal(body: list[Row]) -> str:
    """The mark that more numbers need. `1,234` and `1.234` fit both, and alone are read the English way."""
    cells = [cell for row in body for cell in row if "," in cell or "." in cell]
    point, comma = ([as_number(cell, mark) is not None for cell in cells] for mark in ".,")
    needs_comma = sum(c and not p for p, c in zip(point, comma, strict=True))
    needs_point = sum(p and not c for p, c in zip(point, comma, strict=True))
    return "," if needs_comma > needs_point else "."
