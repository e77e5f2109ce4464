"""Works out from a table's first lines how it was saved: separator, decimal mark, titles and header."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice, pairwise

from velador.files.cells import MISSING, as_number, from_text, split_unit
from velador.files.dates import is_date

SAMPLE_LINES, SAMPLE_COLUMNS = 200, 40
COMMENT = ("#", "%")
SPACES = " "
COMMA_SPACE = ", "  # between decimal commas, as a logger that follows the computer's language writes
UNIT_CELL = re.compile(
    r"(in )?units?|[(\[].*[)\]]|[mµμun]?[sv]|m?sec(onds)?|(hh:)?mm:ss\S*|bpm|hz|deg|°|%|[an]\.?u\.?|counts?|-|",
    re.IGNORECASE,
)
Row = list[str]


@dataclass(frozen=True)
class Layout:
    separator: str
    decimal: str
    width: int
    header: Row  # empty where the table has none
    first_line: int  # of the data, from 0
    titles: tuple[str, ...]
    starts_with_value: bool  # the first column holds times or numbers


def split_rows(lines: Iterable[str], separator: str) -> Iterator[Row]:
    if separator == SPACES:
        lines = (line.replace("\t", SPACES).strip() for line in lines)
    elif separator == COMMA_SPACE:
        lines, separator = (line.replace(COMMA_SPACE, "\t") for line in lines), "\t"
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def split_line(line: str, separator: str) -> Row:
    return [cell.strip() for cell in next(split_rows([line], separator), [])] or [""]


def filled_width(row: Row) -> int:
    return max((n + 1 for n, cell in enumerate(row) if cell.strip()), default=0)


@lru_cache(4096)
def kind(cell: str) -> str:
    if cell.lower() in MISSING:
        return "missing"
    if as_number(cell, ".") is not None or as_number(cell, ",") is not None:
        return "number"
    return "date" if is_date(cell) else "text"


def is_value(cell: str) -> bool:
    return kind(cell) in ("number", "date")


def find_layout(lines: list[str]) -> Layout | None:
    """None if the lines hold nothing."""
    filled = ((n, line) for n, line in enumerate(lines) if line.strip(' \t\n,;|"'))
    sample = dict(islice(filled, SAMPLE_LINES))
    if not sample:
        return None
    separator = find_separator(list(sample.values()))
    rows = {n: split_line(line, separator) for n, line in sample.items()}
    first_line = find_first_data_line(rows)
    above = [split_line(sample[n].lstrip("#% "), separator) for n in rows if n < first_line]
    body = [row for n, row in rows.items() if n >= first_line and not is_comment(row)]
    width = commonest(map(filled_width, body))
    header = find_header(above, width, commonest(map(len, body)))
    titles = tuple(line.strip() for n, line in sample.items() if n < first_line)
    width = max(len(header), width) if header else max(map(filled_width, body), default=1)
    starts_with_value = holds_values(Counter(kind(row[0]) for row in body))
    return Layout(separator, find_decimal(body, separator), width, header, first_line, titles, starts_with_value)


def commonest(counts: Iterable[int]) -> int:
    tally = Counter(counts)
    return max(tally, key=lambda count: (tally[count], count), default=0)


def find_separator(lines: list[str]) -> str:
    """The first of the usual ones that splits most rows. A single column gets a tab, which splits nothing."""
    lines = [line for line in lines if not line.startswith(COMMENT)] or lines
    body = lines[len(lines) // 2 :][-30:]
    cells = [cell.strip() for line in body for cell in line.split(COMMA_SPACE)]
    if len(cells) >= 2 * len(body) and all(map(is_value, cells)) and any("," in cell for cell in cells):
        return COMMA_SPACE
    split = {mark: [split_line(line, mark) for line in body] for mark in ("\t", ";", "|", ",", SPACES)}
    marks = [mark for mark, rows in split.items() if commonest(map(len, rows)) > 1]
    spaced_values = all(is_value(cell) and cell[-1] != "," for row in split[SPACES] for cell in row)
    if SPACES in marks and spaced_values and marks[0] in (",", SPACES):
        return SPACES
    if holds_one_column(lines, body):
        return "\t"
    if len(marks) > 1 and not all(is_value(cell) for row in split[marks[0]] for cell in row if cell):
        # A text cell may hold another mark. Only the true one splits the header as it does the rows.
        return max(marks, key=lambda mark: (mark != SPACES, count_as_wide(lines[:30], split[mark], mark)))
    return marks[0] if marks else "\t"


def count_as_wide(lines: list[str], body: list[Row], separator: str) -> int:
    width = commonest(map(filled_width, body))
    return sum(filled_width(split_line(line, separator)) == width for line in lines)


def holds_one_column(lines: list[str], body: list[str]) -> bool:
    """Whether `0,812` is one number and not two."""
    if not all(as_number(line.strip(), ",") is not None for line in body):
        return all(as_number(line.strip()) is not None for line in body) and "," not in lines[0]
    words = [line for line in lines if not is_value(line.strip()) and line.strip().lower() not in MISSING]
    if words and "," in words[-1]:
        return False
    pairs = [line.strip().partition(",") for line in lines if line not in words]
    if any(not comma or (len(fraction) > 1 and fraction.startswith("0")) for _, comma, fraction in pairs[:-1]):
        return True
    wholes = [float(whole) for whole, _, _ in pairs if whole.isdecimal()]
    if len(wholes) > 8 and all(earlier < later for earlier, later in pairwise(wholes)):  # a clock or a counter
        return False
    return bool(words) or max(wholes, default=0) <= 1 or all(len(fraction) == 1 for _, _, fraction in pairs)


def find_first_data_line(rows: dict[int, Row]) -> int:
    """The first row that has numbers and dates where the later rows do, unless it is a title above the names."""
    later = [row for row in rows.values() if not is_comment(row)] or list(rows.values())
    later = later[len(later) // 2 :][-30:]
    width = commonest(map(filled_width, later))
    tallies = (Counter(kind(row[k]) for row in later if k < len(row)) for k in range(min(width, SAMPLE_COLUMNS)))
    kinds = {
        k: max(("number", "date"), key=tally.__getitem__) for k, tally in enumerate(tallies) if holds_values(tally)
    }
    if not kinds:
        return next(n for n, row in rows.items() if filled_width(row) >= width) + 1
    has_words = len(kinds) < min(width, SAMPLE_COLUMNS)
    data: list[int] = []
    whole_rows, has_names = 0, False
    for n, row in rows.items():
        if is_comment(row):
            continue
        fits = [kind(row[k]) == wanted for k, wanted in kinds.items() if k < len(row) and kind(row[k]) != "missing"]
        is_wide = filled_width(row) >= width
        # `Subject,12` looks like data until the names follow; but a word after real data is only a stray word.
        is_names = fits and not any(fits) and is_wide
        if has_names and has_words and n - 1 in rows:  # in a table with words, a row of them under the names is data
            is_names = is_names and is_units(row)
        if has_names and not data and is_units(row):  # some cells may be empty or dashes, as missing values are
            continue
        if is_names and whole_rows <= (0 if has_names or width == 1 else 2):
            data, whole_rows, has_names = [], 0, True
        elif has_names or data or (fits and 2 * sum(fits) > len(fits)):
            data.append(n)
            whole_rows += is_wide and any(fits) and all(fits)
    return data[0] if data else max(rows) + 1


def is_units(row: Row) -> bool:
    return all(UNIT_CELL.fullmatch(unquoted(cell)) for cell in row)


def unquoted(cell: str) -> str:
    return cell[1:-1] if len(cell) > 1 and cell[0] == cell[-1] == "'" else cell


def is_comment(row: Row) -> bool:
    return row[0].startswith(COMMENT) and row[0].lower() not in MISSING


def holds_values(tally: Counter[str]) -> bool:
    return tally["number"] + tally["date"] > tally["text"]


def find_header(above: list[Row], filled: int, cells: int) -> Row:
    """The row just above the data if it is as wide, with the units of a row of units in brackets."""
    rows = [[from_text(unquoted(name)) for name in row[: filled_width(row)]] for row in above[-2:]]
    if len(rows) > 1 and len(rows[0]) >= max(len(rows[1]), filled, 2) and is_units(rows[1]):
        units = [unit.strip("()[]-") for unit in rows[1]] + [""] * len(rows[0])
        pairs = zip(rows[0], units, strict=False)
        return [f"{name} [{unit}]" if unit and not split_unit(name)[1] else name for name, unit in pairs]
    if not rows or len(rows[-1]) < min(filled, cells - 1) or (cells > 1 and len(above[-1]) < 2):
        return []
    return rows[-1]


def find_decimal(body: list[Row], separator: str) -> str:
    """The mark that more numbers need. `1,234` and `1.234` fit both: then, with semicolons, the one that is used."""
    cells = [cell for row in body for cell in row if "," in cell or "." in cell]
    point, comma = ([as_number(cell, mark) is not None for cell in cells] for mark in ".,")
    needs_comma = sum(c and not p for p, c in zip(point, comma, strict=True))
    needs_point = sum(p and not c for p, c in zip(point, comma, strict=True))
    if needs_comma == needs_point and separator == ";":
        return "," if cells and not any("." in cell for cell in cells) else "."
    return "," if needs_comma > needs_point else "."
