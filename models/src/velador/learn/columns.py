"""What each column of a table is: a feature, a person's id, or a record of how the features were measured."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from velador.errors import InputError
from velador.files.cells import name_key
from velador.files.tables import Column, Table, list_names
from velador.learn.model import Feature, Window
from velador.learn.streams import AMOUNTS, SETTINGS, kind_of, split_name
from velador.readings import Value
from velador.signals import Floats

META = "meta."  # columns that start so describe a row, and are never features
MAX_CATEGORIES = 100
MAX_MAGNITUDE = 1e30
FEWEST_IDS = 10
UNKNOWN = -1.0  # the index of a category that training never saw
PERSON_NAME = re.compile(
    r"(persona?|subj(ect)?|sub|sujeto|participante?|patient|paciente|volunteer|individual|pseudonym|user)"
    r"(_?(id|no|nr|num|number|code|name|label))?|[psu]?id|id_.*|.*_id|name|mrn|index|row|column_1|unnamed_0"
)
NUMBER_WITH_UNIT = re.compile(r"\W?[-+]?\d+([.,]\d+)?\s*\D{0,8}")
NUMBERED_CODE = re.compile(r"[^\W\d]{1,12}[-_ ]?\d+")


def text_key(text: str) -> str:
    """The same for texts that differ only in letter case or in how an accent is encoded."""
    return unicodedata.normalize("NFKC", text).casefold()


def person_key(name: str) -> str:
    """The same for P01, p01 and P1, and for 007 and the 7 that a spreadsheet makes of it."""
    return re.sub(r"(?<![\d.])0+(?=\d)", "", text_key(name))


def is_meta(name: str) -> bool:
    return name.lower().startswith(META)


def is_named_as_an_id(name: str) -> bool:
    return bool(PERSON_NAME.fullmatch(name_key(name[len(META) :] if is_meta(name) else name)))


def counts_up(values: Floats) -> bool:
    """Whole numbers that repeat and leave hardly a gap, each in one block of rows or all equally common."""
    distinct, counts = np.unique(values, return_counts=True)
    if not FEWEST_IDS <= len(distinct) <= len(values) / 2 or not (distinct == np.rint(distinct)).all():
        return False
    in_blocks = np.count_nonzero(np.diff(values)) == len(distinct) - 1
    return bool(np.mean(np.diff(distinct) == 1) >= 0.8 and (in_blocks or np.ptp(counts) == 0))


def looks_like_an_id(table: Table, name: str) -> bool:
    column = table.column(name)
    if is_named_as_an_id(name) or counts_up(column.values):
        return True
    words = set() if holds_numbers(column) else set(column.words.values())
    numbered = len(words) >= 4 and all(map(NUMBERED_CODE.fullmatch, words))
    return numbered or len(words) > max(10, len(table) / 25)


def holds_numbers(column: Column) -> bool:
    """Mostly numbers, or many different ones with a unit typed into the cell."""
    with_unit = set(filter(NUMBER_WITH_UNIT.fullmatch, column.words.values()))
    return len(with_unit) > 5 or bool(len(column.words) <= np.isfinite(column.values).sum())


def feature_of(table: Table, name: str) -> Feature:
    column = table.column(name)
    if column.is_date:
        raise InputError(
            f"{table.path}: column {name!r} holds dates or times, which say when a row was recorded and nothing of "
            f"the person. Leave it out with --ignore {name}."
        )
    if holds_numbers(column):
        return Feature(name)  # reading it refuses any text among the numbers
    categories = spellings(table, name)
    if len(categories) > MAX_CATEGORIES:
        raise InputError(
            f"{table.path}: column {name!r} has {len(categories)} different texts, and the limit for a category is "
            f"{MAX_CATEGORIES}. Leave it out with --ignore {name}."
        )
    return Feature(name, categories)


def spellings(table: Table, name: str) -> tuple[str, ...]:
    """A column's distinct texts, sorted."""
    texts = sorted({unicodedata.normalize("NFC", text) for text in table.text(name) if text})
    seen: dict[str, str] = {}
    for text in texts:
        if (other := seen.setdefault(text_key(text), text)) != text:
            raise InputError(f"{table.path}: column {name!r} has both {other!r} and {text!r}. Spell them one way.")
    return tuple(texts)


def feature_matrix(table: Table, features: Sequence[Feature]) -> Floats:
    if absent := [feature.name for feature in features if feature.name not in table]:
        raise InputError(
            f"{table.path}: the model needs features that are missing: {list_names(absent)}. "
            "Make this table as the training table was made."
        )
    return np.column_stack([values_of(table, feature) for feature in features])


def values_of(table: Table, feature: Feature) -> Floats:
    if feature.categories:
        index = {text_key(category): float(n) for n, category in enumerate(feature.categories)}
        texts = table.text(feature.name)
        return np.array([np.nan if text is None else index.get(text_key(text), UNKNOWN) for text in texts])
    values = table.numbers(feature.name)
    if (np.abs(values) > MAX_MAGNITUDE).any():
        raise InputError(f"{table.path}: column {feature.name!r} has a number past {MAX_MAGNITUDE:g}. Correct it.")
    return values


def meta_numbers(table: Table, key: str) -> Floats:
    return table.numbers(META + key) if META + key in table else np.full(len(table), np.nan)


def meta_texts(table: Table, key: str) -> Sequence[str | None]:
    return table.text(META + key) if META + key in table else [None] * len(table)


def kinds_of(features: Sequence[Feature]) -> list[str]:
    return list(filter(None, dict.fromkeys(kind_of(split_name(feature.name)[0]) for feature in features)))


def windows_of(table: Table, features: Sequence[Feature], rows: Sequence[int]) -> dict[str, Window]:
    """How these rows were measured, where the table says."""
    windows = {}
    for kind in kinds_of(features):
        lengths, trials = ([n for n in meta_numbers(table, f"{kind}.{key}")[rows].tolist() if n > 0] for key in AMOUNTS)
        settings = {key: text for key in SETTINGS if (text := only_setting(table, f"{kind}.{key}", rows))}
        window = Window((min(lengths), max(lengths)) if lengths else None, settings, min(trials, default=0))
        if window != Window():
            windows[kind] = window
    return windows


def only_setting(table: Table, key: str, rows: Sequence[int]) -> str | None:
    texts = meta_texts(table, key)
    found = sorted(set(filter(None, (texts[row] for row in rows))))
    if len(found) > 1:
        raise InputError(
            f"{table.path}: rows were measured in different ways ({META}{key} has {list_names(found)}), so their "
            "values cannot be compared. Make the table with one."
        )
    return found[0] if found else None


def window_mismatches(table: Table, windows: dict[str, Window]) -> list[str | None]:
    """For each row, how it was measured otherwise than the model's training rows. What a table omits is trusted."""
    reasons: list[str | None] = [None] * len(table)
    for kind, window in windows.items():
        as_trained: dict[str, Value] = {
            **window.settings,
            "window_s": max(window.length_s or [0]),
            "trials": window.least_trials,
        }
        stated = {key: meta_texts(table, f"{kind}.{key}") for key in SETTINGS}
        amounts = {key: meta_numbers(table, f"{kind}.{key}").tolist() for key in AMOUNTS}
        for row in range(len(table)):
            measured = as_trained | {key: cells[row] for key, cells in stated.items() if cells[row]}
            measured |= {key: cells[row] for key, cells in amounts.items() if cells[row] > 0}
            reasons[row] = reasons[row] or window.mismatch(measured)
    return reasons
