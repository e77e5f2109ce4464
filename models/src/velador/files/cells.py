"""One cell of a table: text that a spreadsheet must not run, numbers as people spell them, and column names."""

import math
import re
from collections.abc import Sequence
from typing import TypeVar

Cell = TypeVar("Cell")

SPREADSHEET_ERRORS = ("#n/a", "#value!", "#div/0!", "#ref!", "#num!", "#name?", "#null!")
MISSING = frozenset({"", "?", "na", "n/a", "nan", "null", "-", "--", *SPREADSHEET_ERRORS})
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
PLAIN_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
BRACKETED_UNIT = re.compile(r"(.*?\S)\s*[(\[]([^()\[\]]+)[)\]]")
# Digits may be grouped in threes by the mark that is not the decimal one, by a space or by an apostrophe.
GROUPED = {
    ".": re.compile(r"[-+]?[1-9]\d{0,2}([,'\s]\d{3})+(\.\d*)?"),
    ",": re.compile(r"[-+]?[1-9]\d{0,2}([.'\s]\d{3})+(,\d*)?"),
}


def as_text(value: Cell) -> Cell | str:
    """Put an apostrophe before text that a spreadsheet would run as a formula. Anything else comes back unchanged."""
    if isinstance(value, str) and is_formula(value):
        return "'" + value
    return value


def from_text(cell: str) -> str:
    """Undo `as_text`."""
    return cell[1:] if cell.startswith("'") and is_formula(cell[1:]) else cell


def is_formula(text: str) -> bool:
    starts_one = text.startswith(FORMULA_STARTS) or text.lstrip().startswith(FORMULA_STARTS)
    return starts_one and not PLAIN_NUMBER.fullmatch(text)


def as_number(cell: str, decimal: str = ".") -> float | None:
    """The number in a stripped cell: NaN where it is missing, None where it is text."""
    if cell.lower() in MISSING:
        return math.nan
    cell = cell.replace("−", "-")
    if GROUPED[decimal].fullmatch(cell):
        cell = re.sub(rf"[^-\d{decimal}]", "", cell)
    cell = cell.replace(decimal, ".")
    return float(cell) if PLAIN_NUMBER.fullmatch(cell) or cell.lower().lstrip("+-") == "inf" else None


def name_key(name: str) -> str:
    """What stays the same however a column's name is spelled: `Time (s)` and `time_s` share a key."""
    return re.sub(r"[\W_]+", "_", name.casefold()).strip("_") or name


def split_unit(name: str) -> tuple[str, str]:
    """`Fz [uV]` gives `Fz` and `uV`. Without brackets the unit is empty."""
    match = BRACKETED_UNIT.fullmatch(name)
    return (match[1], match[2].strip()) if match else (name, "")


def find_name(names: Sequence[str], wanted: str) -> str | None:
    """The one that is `wanted`: exactly, in another spelling, or but for its unit."""
    if wanted in names:
        return wanted
    key = name_key(wanted)
    spelled = (name for name in names if name_key(name) == key)
    return next(spelled, None) or next((name for name in names if name_key(split_unit(name)[0]) == key), None)


def list_names(names: Sequence[str]) -> str:
    return ", ".join(name[:40] for name in names[:12]) + (f" and {len(names) - 12} more" if len(names) > 12 else "")
