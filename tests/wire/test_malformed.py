import json
import random

import msgspec
import pytest
from sqlalchemy import select
from tests.wire.rig import entry

from velador.messages import encode
from velador_host.store.tables import set_aside


def causes(host):
    with host.store.connect() as db:
        return list(db.scalars(select(set_aside.c.cause)))


@pytest.mark.parametrize("subject", ["readings", "status"])
def test_junk_is_counted_and_stops_nothing(host, node, subject):
    junk = [b"", b"\xff\xfe", b"null", b'{"sent": 1}', b"[" * 100_000, b'{"a":' * 100_000, b" " * 1_000_001]
    node.commit(1, [entry(1, 7)])
    host.take(1, subject, *junk)
    host.take(1, "readings", junk[1], *node.wire, junk[2])
    assert host.numbers() == [7]
    assert len(causes(host)) == len(junk) + 2


@pytest.mark.parametrize(
    "bad", [{"t_s": None}, {"t_s": 1e300}, {"source": "radar"}, {"values": {"a": [1]}}, {"model": "no-card"}]
)
def test_a_bad_reading_is_set_aside_once_and_holds_up_no_other(host, node, bad):
    node.commit(1, [entry(1, number) for number in range(3)])
    [batch] = node.wire
    batch.readings[1] = msgspec.Raw(json.dumps(json.loads(bytes(batch.readings[1])) | bad))
    [ack] = host.take(1, "readings", batch, batch)
    assert (ack.stored_up_to, host.numbers(), len(causes(host))) == (3, [0, 2], 1)


def test_after_any_mutated_messages_the_store_still_takes_and_exports(host, node):
    node.commit(1, [entry(1, 7)])
    rng, odd = random.Random(0), [None, -1, 0, 2**53, 2**70, 1e300, "", "\0", [], {}, "0001-01-01T00:00:00+23:00"]
    for number in range(400):
        subject, message = rng.choice([("readings", node.wire[0]), ("status", node.status(1))])
        tree = part = json.loads(encode(message))
        while isinstance(part[key := rng.choice(list(part))], dict | list) and part[key] and rng.random() < 0.9:
            part = part[key] if isinstance(part[key], dict) else part[key][0]
            if not isinstance(part, dict):
                part = tree
        part[key] = rng.choice(odd)
        host.take(1, subject, json.dumps(tree).encode(), node=f"other{number}")
    node.deliver(host, 2)
    assert [record["values"] for record in host.stored() if record["node"] == "bed1"] == [{"hr_bpm": 7}]
    assert len(causes(host)) > 200
