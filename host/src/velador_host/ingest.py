"""Turns nodes' messages into rows, each reading exactly once, and says what to answer after the commit."""

import logging
from dataclasses import dataclass, field
from typing import Any

import msgspec
from sqlalchemy import Connection, Engine, select
from sqlalchemy.exc import OperationalError

from velador.errors import InputError
from velador.messages import MESSAGE_BYTES, Ack, Batch, Entry, Moment, Status, StayOrder, Subject, checked_name
from velador.readings import Card
from velador.stays import scopes_needed
from velador_host import spans, ward
from velador_host.board import Board, Live
from velador_host.node_clocks import Arrival, NodeClocks, boot_began_at, remember_boot
from velador_host.store.database import writing
from velador_host.store.tables import cards, readings, runs, set_aside

KEEP_SET_ASIDE, SET_ASIDE_BYTES = 1000, 65_536
LATEST_UNIX_S = 2.5e11  # what a date can still be written as
MALFORMED = (msgspec.DecodeError, UnicodeDecodeError, RecursionError, InputError)
log = logging.getLogger(__name__)

decode_batch = msgspec.json.Decoder(Batch).decode
decode_status = msgspec.json.Decoder(Status).decode
decode_entry = msgspec.json.Decoder(Entry).decode


@dataclass(frozen=True)
class Message:
    topic: str
    payload: bytes
    arrival: Arrival


@dataclass
class Outcome:
    """What may be said and shown only once the transaction holds."""

    replies: dict[tuple[str, Subject, str], object] = field(default_factory=dict)  # a later one replaces an earlier
    live: list[Live] = field(default_factory=list)


class Ingest:
    def __init__(self, store: Engine, board: Board) -> None:
        self._store, self._board = store, board
        self._clocks = NodeClocks()

    def take(self, messages: list[Message]) -> list[tuple[str, Subject, object]]:
        """Stores them in one transaction. If the store cannot, nothing is acknowledged, and the nodes send again."""
        outcome = Outcome()
        try:
            with writing(self._store) as db:
                for message in messages:
                    self._take(db, message, outcome)
        except OperationalError as error:
            problem = f"The host cannot store readings ({error.orig}). They wait on the nodes; check its disk."
            if problem != self._board.problem:
                log.error("%s", problem)
            self._board.problem = problem
            return []
        except Exception as error:  # one message that we did not foresee must not stop the others
            if len(messages) > 1:
                return [reply for message in messages for reply in self.take([message])]
            with writing(self._store) as db:
                put_aside(db, messages[0], messages[0].payload, error)
            return []
        if any(subject == "ack" for _, subject, _ in outcome.replies):
            self._board.problem = None
        self._board.show(outcome.live)
        return [(node, subject, reply) for (node, subject, _), reply in outcome.replies.items()]

    def _take(self, db: Connection, message: Message, outcome: Outcome) -> None:
        *_, node, subject = message.topic.split("/")
        try:
            if len(message.payload) > MESSAGE_BYTES:
                raise InputError(f"it is over {MESSAGE_BYTES:,} bytes")
            checked_name(node)
            content = decode_batch(message.payload) if subject == "readings" else decode_status(message.payload)
        except MALFORMED as error:
            put_aside(db, message, message.payload, error)
            return
        if isinstance(content, Status):
            self._take_status(db, node, content, message.arrival, outcome)
        elif self._board.has_heard(node, message.arrival.monotonic_s) or not ward.awaits_node(db, node):
            self._take_batch(db, node, content, message, outcome)

    def _offsets_s(self, node: str, sent: Moment, arrival: Arrival) -> tuple[float, float]:
        """From the node's present boot to the host's monotonic clock, and to its date."""
        offset_s = self._clocks.offset_s(node, sent, arrival)
        return offset_s, offset_s + arrival.unix_s - arrival.monotonic_s

    def _take_status(self, db: Connection, node: str, status: Status, arrival: Arrival, outcome: Outcome) -> None:
        for run, acknowledged in status.acknowledged.items():
            received = db.scalar(select(runs.c.received).where(runs.c.node == node, runs.c.id == run))
            if (stored_up_to := received[0][1] if received else 0) < acknowledged:
                outcome.replies[node, "ack", run] = Ack(run, stored_up_to)
        if not self._board.hear(node, status, arrival.monotonic_s) or status.sent is None:
            return
        remember_boot(db, node, status.sent.boot, self._offsets_s(node, status.sent, arrival)[1])
        bed = ward.ensure_bed(db, node)
        if stay := ward.reconcile(db, bed, status, arrival.unix_s):
            outcome.replies[node, "stay", ""] = StayOrder(status.process, stay)
        if bed.model != (status.refused_model or status.model):  # the last one that the node was sent
            outcome.replies[node, "model", ""] = ward.deployment_of(db, node)

    def _take_batch(self, db: Connection, node: str, batch: Batch, message: Message, outcome: Outcome) -> None:
        offset_s, began_at = self._offsets_s(node, batch.sent, message.arrival)
        is_live = batch.run.boot == batch.sent.boot
        stay = ward.record(db, node, batch.run.stay, message.arrival.unix_s)
        run, received = find_run(db, node, batch)
        zero_at = began_at if is_live else boot_began_at(db, node, batch.run.boot)
        last_seq = batch.first_seq + len(batch.readings) - 1
        shared = {"run": run, "stay": stay.key, "time_uncertain": zero_at is None}
        rows, models = [], set()
        for seq in (seq for hole in spans.missing(received, batch.first_seq, last_seq) for seq in hole):
            raw = batch.readings[seq - batch.first_seq]
            try:
                entry = checked_entry(raw, batch)
            except MALFORMED as error:
                put_aside(db, message, bytes(raw), error)
                continue
            time = None if zero_at is None else zero_at + entry.t_s
            if stay.allows(entry, began_at if time is None else time):
                rows.append(shared | row_of(entry, seq, entry.node_time.timestamp() if time is None else time))
                models.add(entry.model)
                if is_live:
                    outcome.live.append(Live(node, stay.key, entry, entry.t_s + offset_s))
        for hole in spans.missing(received, batch.run.first_seq, min(batch.oldest_seq, batch.first_seq) - 1):
            rows.append(shared | lost_row(hole, rows[0] if rows else None, message.arrival))
        if rows:
            db.execute(readings.insert(), rows)
        keep_cards(db, [card for card in batch.cards if card.id in models])
        received = spans.joined(spans.joined(received, batch.first_seq, last_seq), 0, batch.oldest_seq - 1)
        db.execute(runs.update().where(runs.c.key == run).values(received=received))
        outcome.replies[node, "ack", batch.run.id] = Ack(batch.run.id, received[0][1])


def find_run(db: Connection, node: str, batch: Batch) -> tuple[int, spans.Spans]:
    """Numbers from before the run count as received, so its first span ends at what to acknowledge."""
    run = batch.run
    row = db.execute(select(runs.c.key, runs.c.received).where(runs.c.node == node, runs.c.id == run.id)).first()
    if row is None:
        insert = runs.insert().values(node=node, id=run.id, boot=run.boot, received=[[0, max(0, run.first_seq - 1)]])
        row = db.execute(insert.returning(runs.c.key, runs.c.received)).one()
    return row.key, row.received


def checked_entry(raw: msgspec.Raw, batch: Batch) -> Entry:
    entry = decode_entry(raw)
    latest_s = batch.sent.t_s + 1 if batch.run.boot == batch.sent.boot else 1e10
    if not (-60 <= entry.t_s <= latest_s and 0 <= entry.node_time.timestamp() + 86_400 < LATEST_UNIX_S):
        raise InputError("its time is impossible")
    if not scopes_needed(entry) <= batch.run.stay.scopes:
        raise InputError("its stay's consent does not cover it")
    if entry.model and all(card.id != entry.model for card in batch.cards):
        raise InputError("it is inferred, and came without its model's card")
    return entry


def row_of(entry: Entry, seq: int, time: float) -> dict[str, Any]:
    row = msgspec.structs.asdict(entry)
    del row["node_time"]
    return row | {"seq": seq, "time": time}


def lost_row(hole: range, following: dict[str, Any] | None, arrival: Arrival) -> dict[str, Any]:
    """The record of readings that neither side holds any more, as after restoring a backup older than a week."""
    when = {"time": arrival.unix_s, "t_s": 0, "simulated": False}
    when = {key: following[key] for key in when} if following else when
    what = {"kind": "lost", "source": "node", "values": {"first_seq": hole[0], "last_seq": hole[-1]}}
    why = {"withheld": "the node no longer holds these readings", "channel": None, "model": None}
    return {"seq": hole[0], "time_uncertain": True, **when, **what, **why}


def keep_cards(db: Connection, used: list[Card]) -> None:
    for card in used:
        if not db.scalar(select(cards.c.id).where(cards.c.id == card.id)):
            db.execute(cards.insert().values(id=card.id, card=card))


def put_aside(db: Connection, message: Message, payload: bytes, error: Exception) -> None:
    """The latest are kept to look at, and their numbers count them all."""
    values = {"time": message.arrival.unix_s, "topic": message.topic[:200], "cause": str(error)[:300]}
    insert = set_aside.insert().values(**values, payload=payload[:SET_ASIDE_BYTES]).returning(set_aside.c.number)
    number = db.execute(insert).scalar_one()
    db.execute(set_aside.delete().where(set_aside.c.number <= number - KEEP_SET_ASIDE))
    if number <= 10 or number.bit_count() == 1:
        log.warning("set aside malformed message %d, on %r: %r", number, values["topic"], values["cause"])
