"""The labels table of `velador features`: who was in which state, and where or when that was recorded."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, tzinfo
from itertools import pairwise
from pathlib import Path

from dateutil.parser import isoparse

from velador.errors import InputError
from velador.files.tables import Table
from velador.learn.columns import META, is_meta, person_key
from velador.readings import Value

TEXT_COLUMNS = ("person", "label", "file", "event", "start", "end")
OWN_COLUMNS = (*TEXT_COLUMNS, "start_s", "end_s")


@dataclass(frozen=True)
class Span:
    """A row of the table. Times are seconds: into the file or, for stored readings, since 1970."""

    row: int
    person: str
    label: str | None
    file: Path | None = None
    start_s: float = -math.inf
    end_s: float = math.inf
    event: str | None = None
    extras: dict[str, Value] = field(default_factory=dict)  # the other columns, such as questionnaire scores

    @property
    def is_whole(self) -> bool:
        return (self.start_s, self.end_s) == (-math.inf, math.inf)


def spans_of(table: Table, in_files: bool, zone: tzinfo | None = None, event: str | None = None) -> list[Span]:
    people, labels, events = required(table, "person"), optional(table, "label"), optional(table, "event")
    files = [table.path.parent / name for name in required(table, "file")] if in_files else [None] * len(table)
    own, other = (("start_s", "end_s"), ("start", "end"))[:: 1 if in_files else -1]
    for name in (name for name in other if table.find(name) not in (None, *map(table.find, own))):
        wanted = "seconds into the file" if in_files else "dates such as 2027-01-04T09:30Z"
        raise InputError(f"{table.path}: column {name!r} does not fit here. Give {' and '.join(own)}, as {wanted}.")
    starts, ends = (seconds(table, name) if in_files else instants(table, name, zone) for name in own)
    taken = {table.find(name) for name in OWN_COLUMNS}
    extras = {name: extra(table, name) for name in table.names if name not in taken}
    spans = [
        Span(
            row + 1,
            people[row],
            labels[row],
            files[row],
            -math.inf if math.isnan(starts[row]) else starts[row],
            math.inf if math.isnan(ends[row]) else ends[row],
            events[row] or event,
            {name: cells[row] for name, cells in extras.items()},
        )
        for row in range(len(table))
    ]
    check_apart(table, spans)
    return spans


def extra(table: Table, name: str) -> Sequence[Value]:
    if table.column(name).is_date and not is_meta(name):
        raise InputError(f"{table.path}: column {name!r} holds dates, which are no feature. Rename it {META}{name}.")
    if table.is_numeric(name):
        return [None if math.isnan(value) else value for value in table.numbers(name).tolist()]
    return table.text(name)


def as_one(spans: Sequence[Span]) -> Span:
    """Runs that are pooled. A score need stand in only one of their rows."""
    extras = dict(spans[0].extras)
    for span in spans[1:]:
        for name, value in span.extras.items():
            if value is not None and extras[name] not in (None, value) and not is_meta(name):
                raise InputError(
                    f"{span.person}'s pooled runs differ in {name!r} (data row {span.row}). Give it one value."
                )
            extras[name] = value if extras[name] is None else extras[name]
    return replace(spans[0], extras=extras)


def optional(table: Table, name: str) -> list[str | None]:
    return table.text(name) if name in table else [None] * len(table)


def required(table: Table, name: str) -> list[str]:
    cells = table.text(name)
    if None in cells:
        raise InputError(f"{table.path}: data row {cells.index(None) + 1} has no {name}. Fill it in.")
    return list(filter(None, cells))


def seconds(table: Table, name: str) -> list[float]:
    if name in table and table.column(name).is_date:  # 05:00 could be minutes or hours
        raise InputError(f"{table.path}: column {name!r} holds clock times. Give seconds from the file's start.")
    return table.numbers(name).tolist() if name in table else [math.nan] * len(table)


def instants(table: Table, name: str, zone: tzinfo | None) -> list[float]:
    def instant(row: int, cell: str) -> float:
        where = f"{table.path}: {name} {cell[:40]!r} in data row {row}"
        try:
            moment: datetime | None = isoparse(cell)
        except (ValueError, OverflowError):
            moment = None
        if moment is None or ":" not in cell:
            raise InputError(f"{where} is not an ISO 8601 date and time. Write it as 2027-01-04T09:30+01:00.")
        if not (moment.tzinfo or zone):
            raise InputError(f"{where} has no time zone. Add one, such as Z, or give --timezone Europe/Madrid.")
        return moment.replace(tzinfo=moment.tzinfo or zone).timestamp()

    return [math.nan if cell is None else instant(row, cell) for row, cell in enumerate(optional(table, name), 1)]


def check_apart(table: Table, spans: Iterable[Span]) -> None:
    """Signal that stands in two rows could sit on both sides of a fold, or be its own baseline."""
    timelines: dict[object, list[Span]] = {}
    for span in spans:
        if span.start_s >= span.end_s:
            raise InputError(f"{table.path}: data row {span.row} does not end after it starts. Correct it.")
        timelines.setdefault(span.file.resolve() if span.file else person_key(span.person), []).append(span)
    for timeline in timelines.values():
        for earlier, later in pairwise(sorted(timeline, key=lambda span: (span.event or "", span.start_s))):
            overlaps = later.event == earlier.event and later.start_s < earlier.end_s
            if overlaps or person_key(later.person) != person_key(earlier.person):
                raise InputError(
                    f"{table.path}: data rows {earlier.row} and {later.row} label the same signal. Give each its own "
                    "stretch, with a start and an end, and each file to one person."
                )
