"""The node's outbox: every reading, in SQLite, until a week after the host has said that it is stored."""

import contextlib
import os
import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from velador.errors import InputError
from velador.files.private import touch_private
from velador.messages import Entry, Run, encode
from velador.readings import Card
from velador.stays import Stay, new_id

VERSION = 1
# So that a host restored from a backup can catch up. It is counted in running time, which no wrong date can shorten.
KEEP_S = 7 * 86_400
BALLAST, BALLAST_BYTES = "ballast", 8_000_000
SCHEMA = f"""
BEGIN;
-- Without AUTOINCREMENT the numbers would start again whenever the table empties.
CREATE TABLE readings (seq INTEGER PRIMARY KEY AUTOINCREMENT, model TEXT, entry BLOB NOT NULL);
CREATE TABLE runs (
    id TEXT PRIMARY KEY, run BLOB NOT NULL, oldest_seq INTEGER NOT NULL, last_seq INTEGER NOT NULL,
    acknowledged INTEGER NOT NULL
);
CREATE TABLE receipts (run TEXT, seq INTEGER, age_s REAL NOT NULL, PRIMARY KEY (run, seq));
CREATE TABLE cards (id TEXT PRIMARY KEY, card BLOB NOT NULL);
PRAGMA user_version = {VERSION};
COMMIT;
"""


@dataclass
class Held:
    """What the outbox holds of one run."""

    run: Run
    oldest_seq: int
    last_seq: int
    acknowledged: int

    @property
    def waiting(self) -> int:
        return self.last_seq - self.acknowledged


@dataclass
class Draft:
    """Readings that are yet to be committed to a run."""

    boot: str
    stay: Stay
    entries: list[Entry] = field(default_factory=list)
    cards: dict[str, Card] = field(default_factory=dict)
    id: str = field(default_factory=new_id)


def drop_ballast(folder: Path) -> None:
    (folder / BALLAST).unlink(missing_ok=True)


class Outbox:
    def __init__(self, folder: Path) -> None:
        path = touch_private(folder / "outbox.sqlite")
        self._ballast = folder / BALLAST
        self._unsaved: set[str] = set()
        self._db = sqlite3.connect(path)
        try:
            try:
                self.runs = self._load(path)
            except sqlite3.OperationalError:
                drop_ballast(folder)
                self.runs = self._load(path)
        except sqlite3.OperationalError as error:
            raise InputError(f"{path} cannot be opened: {error}. Free some disk space; it holds readings.") from None
        except sqlite3.DatabaseError as error:
            raise InputError(f"{path} is damaged: {error}. Move it aside, and keep it, to start a new one.") from None

    def _load(self, path: Path) -> dict[str, Held]:
        [version] = self._db.execute("PRAGMA user_version").fetchone()
        if version > VERSION:
            raise InputError(f"{path} was written by a later Velador (format {version}). Upgrade this one.")
        self._db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;" + ("" if version else SCHEMA))
        rows = self._db.execute("SELECT id, run, oldest_seq, last_seq, acknowledged FROM runs ORDER BY oldest_seq")
        return {id_: Held(msgspec.json.decode(run, type=Run), *numbers) for id_, run, *numbers in rows}

    @property
    def backlog(self) -> int:
        return sum(held.waiting for held in self.runs.values())

    def commit(self, draft: Draft) -> range:
        """Moves the draft's entries to the disk, all or none, and gives their sequence numbers."""
        with self._db:
            rows = [(entry.model, encode(entry)) for entry in draft.entries]
            self._db.executemany("INSERT INTO readings (model, entry) VALUES (?, ?)", rows)
            [last] = self._db.execute("SELECT last_insert_rowid()").fetchone()
            first = last - len(rows) + 1
            before = self.runs.get(draft.id) or Held(Run(draft.id, draft.boot, first, draft.stay), first, 0, first - 1)
            held = Held(before.run, before.oldest_seq, last, before.acknowledged)
            cards = [(card.id, encode(card)) for card in draft.cards.values()]
            self._db.executemany("INSERT OR IGNORE INTO cards VALUES (?, ?)", cards)
            self._save([*(self.runs[id_] for id_ in self._unsaved), held])
        self.runs[draft.id] = held
        self._unsaved.clear()
        draft.entries.clear()
        return range(first, last + 1)

    def _save(self, runs: Iterable[Held]) -> None:
        rows = [(h.run.id, encode(h.run), h.oldest_seq, h.last_seq, h.acknowledged) for h in runs]
        self._db.executemany("REPLACE INTO runs VALUES (?, ?, ?, ?, ?)", rows)

    def read(self, seqs: range) -> tuple[list[msgspec.Raw], list[Card]]:
        """The entries as stored, and the cards of the models that they name."""
        span = (seqs[0], seqs[-1])
        entries = self._db.execute("SELECT entry FROM readings WHERE seq BETWEEN ? AND ? ORDER BY seq", span)
        cards = self._db.execute(
            "SELECT card FROM cards WHERE id IN (SELECT model FROM readings WHERE seq BETWEEN ? AND ?)", span
        )
        return [msgspec.Raw(entry) for [entry] in entries], [msgspec.json.decode(card, type=Card) for [card] in cards]

    def acknowledge(self, run: str, stored_up_to: int) -> None:
        """It may go down: a restored host holds less. To spare the SD card it is written with the next commit."""
        held = self.runs[run]
        held.acknowledged = max(held.oldest_seq - 1, min(stored_up_to, held.last_seq))
        self._unsaved.add(run)

    def tidy(self, passed_s: float, keep_s: float = KEEP_S) -> None:
        """Notes what has been acknowledged by now, and frees what was acknowledged `keep_s` ago."""
        with self._db:
            self._db.execute("UPDATE receipts SET age_s = age_s + ?", [passed_s])
            receipts = [(id_, held.acknowledged) for id_, held in self.runs.items()]
            self._db.executemany("INSERT OR IGNORE INTO receipts VALUES (?, ?, 0)", receipts)
            due = "SELECT run, max(seq) FROM receipts WHERE age_s >= ? GROUP BY run"
            freed = [self._free(self.runs[id_], seq) for id_, seq in self._db.execute(due, [keep_s]).fetchall()]
            self._save([*self.runs.values(), *freed])
            self._db.execute("DELETE FROM receipts WHERE age_s >= ?", [keep_s])
            self._db.execute("DELETE FROM receipts WHERE run IN (SELECT id FROM runs WHERE oldest_seq > last_seq)")
            self._db.execute("DELETE FROM runs WHERE oldest_seq > last_seq")
        self.runs.update((held.run.id, held) for held in freed)
        self.runs = {id_: held for id_, held in self.runs.items() if held.oldest_seq <= held.last_seq}
        self._unsaved.clear()

    def _free(self, held: Held, up_to: int) -> Held:
        up_to = max(held.oldest_seq - 1, min(up_to, held.acknowledged))
        self._db.execute("DELETE FROM readings WHERE seq BETWEEN ? AND ?", (held.oldest_seq, up_to))
        return Held(held.run, up_to + 1, held.last_seq, held.acknowledged)

    def lay_ballast(self) -> None:
        """On a full disk even DELETE fails, so some room is kept back."""
        if not self._ballast.exists():
            try:
                self._ballast.write_bytes(os.urandom(BALLAST_BYTES))
            except OSError:
                self._ballast.unlink(missing_ok=True)

    def make_room(self) -> None:
        """Gives up the ballast and all that the host already has."""
        self._ballast.unlink(missing_ok=True)
        self.tidy(0, keep_s=0)

    def close(self) -> None:
        with contextlib.closing(self._db), contextlib.suppress(sqlite3.Error), self._db:  # at worst they are sent again
            self._save(self.runs[id_] for id_ in self._unsaved)
