"""A node's outbox and sender, and a host's ingest and store, joined by a network that the test controls."""

from datetime import datetime, timezone

import msgspec

from velador.files.outbox import Draft, Outbox
from velador.messages import Ack, Entry, Moment, Status, encode, topic
from velador.readings import Card
from velador.stays import SCOPES, new_id, new_stay
from velador_host.board import Board
from velador_host.export import records
from velador_host.ingest import Ingest, Message
from velador_host.node_clocks import Arrival
from velador_host.store.database import open_store
from velador_node.sender import Sender

EPOCH = 1_800_000_000.0
CARD = Card("model-1", "Title", "Summary", "Data", ("Performance",), ("Limit",))


def entry(t_s, number=0, kind="heart_rate", source="ppg", **more):
    wrong_date = datetime.fromtimestamp(t_s, timezone.utc)
    return Entry(t_s, kind, source, {"hr_bpm": number}, node_time=wrong_date, **more)


class Host:
    def __init__(self, folder):
        folder.mkdir(exist_ok=True)
        self.folder, self.store = folder, open_store(folder, create=True)
        self.restart()

    def restart(self):
        self.board = Board()
        self.ingest = Ingest(self.store, self.board)

    def take(self, now_s, subject, *messages, node="bed1"):
        payloads = [message if isinstance(message, bytes) else encode(message) for message in messages]
        arrival = Arrival(now_s, EPOCH + now_s)
        return [reply for *_, reply in self.ingest.take([Message(topic(node, subject), p, arrival) for p in payloads])]

    def stored(self):
        with self.store.connect() as db:
            return list(records(db))

    def numbers(self):
        return sorted(record["values"]["hr_bpm"] for record in self.stored() if record["kind"] != "lost")


class Node:
    def __init__(self, folder, stay=None):
        folder.mkdir(exist_ok=True)
        self.folder, self.stay = folder, stay or new_stay("P01", SCOPES)
        self.device, self.boot, self.wire = new_id(), new_id(), []
        self.restart()

    def restart(self):
        self.outbox, self.process = Outbox(self.folder), new_id()
        self.draft = Draft(self.boot, self.stay, cards={CARD.id: CARD})
        self.sender = Sender(self.outbox, self.boot, self.wire.append)

    def commit(self, now_s, entries, online=True):
        self.draft.entries += entries
        seqs = self.outbox.commit(self.draft)
        if online:
            self.sender.send_new(self.draft.id, seqs, now_s)

    def status(self, now_s, state="online", **more):
        acknowledged = {id_: held.acknowledged for id_, held in self.outbox.runs.items()}
        status = Status(
            state, self.device, self.process, Moment(self.boot, now_s), self.stay, acknowledged=acknowledged
        )
        return msgspec.structs.replace(status, **more)

    def hear(self, replies, now_s):
        for reply in replies:
            if isinstance(reply, Ack):
                self.sender.acknowledge(reply, now_s)

    def deliver(self, host, now_s):
        """Everything that waits, over a sound network."""
        self.hear(host.take(now_s, "status", self.status(now_s)), now_s)
        for _ in range(200):
            self.sender.send_backlog(now_s)
            batches, self.wire[:] = list(self.wire), []
            self.hear(host.take(now_s, "readings", *batches), now_s)
            if not self.outbox.backlog:
                return
        raise AssertionError("the backlog never drained")
