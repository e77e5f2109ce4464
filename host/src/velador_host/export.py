"""Stored readings as JSON Lines or CSV, in order of time. Both stream, so memory does not grow with the store."""

import csv
from collections.abc import Iterable, Iterator
from datetime import datetime, timezone
from typing import Any, TextIO

import msgspec
from sqlalchemy import Connection, select

from velador.errors import InputError
from velador.files.cells import as_text
from velador_host.store.tables import cards, readings, runs, stays

FORMAT_VERSION = 1
Record = dict[str, Any]
COLUMNS = (
    *("node", "seq", "time", "person", "kind", "source", "channel", "name", "value", "withheld", "model"),
    *("simulated", "time_uncertain", "stay", "run", "format"),
)


def iso(unix_s: float) -> str:
    return datetime.fromtimestamp(unix_s, timezone.utc).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def check_choice(db: Connection, person: str | None, node: str | None) -> None:
    """A mistyped name must not pass for someone with no readings."""
    for flag, column, wanted in (("--person", stays.c.person, person), ("--node", stays.c.bed, node)):
        if wanted is not None and not db.scalar(select(column).where(column == wanted).limit(1)):
            raise InputError(f"the store knows no {wanted}. Check {flag}, and its letter case.")


def records(db: Connection, person: str | None = None, node: str | None = None) -> Iterator[Record]:
    own = readings.c
    query = select(
        *(runs.c.node, own.seq, own.time, stays.c.person, own.kind, own.source, own.channel, own["values"]),
        *(own.withheld, own.model, own.simulated, own.time_uncertain, stays.c.id.label("stay"), runs.c.id.label("run")),
    ).select_from(readings.join(runs).join(stays))
    for column, wanted in ((stays.c.person, person), (runs.c.node, node)):
        query = query if wanted is None else query.where(column == wanted)
    rows = db.execute(query.order_by(own.time, own.run, own.seq).execution_options(yield_per=1000))
    names = [str(name) for name in rows.keys()]  # noqa: SIM118
    for row in rows:
        yield dict(zip(names, row, strict=True), time=iso(row[2]), format=FORMAT_VERSION)


def write_jsonl(db: Connection, stored: Iterable[Record], out: TextIO) -> None:
    """The first reading of each model carries its card."""
    unseen = {id_: card for id_, card in db.execute(select(cards))}  # noqa: C416
    for record in stored:
        if card := unseen.pop(record["model"], None):
            record["card"] = card
        out.write(msgspec.json.encode(record).decode() + "\n")


def write_csv(stored: Iterable[Record], out: TextIO) -> None:
    """A row a value, since each kind has its own. A withheld reading with none has one row."""
    writer, name_at = csv.writer(out), COLUMNS.index("name")
    writer.writerow(COLUMNS)
    for record in stored:
        row = [as_text(record.get(column)) for column in COLUMNS]
        for name, value in record["values"].items() or [(None, None)]:
            row[name_at : name_at + 2] = as_text(name), as_text(value)
            writer.writerow(row)
