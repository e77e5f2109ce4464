import contextlib
import random
import sqlite3
import time

import msgspec
from tests.wire.rig import Node, entry

BACKLOG = 60_000


def committed(site):
    with contextlib.closing(sqlite3.connect(site.folder / "bed1" / "outbox.sqlite")) as outbox:
        return {seq: msgspec.json.decode(row) for seq, row in outbox.execute("SELECT seq, entry FROM readings")}


def test_killing_node_broker_and_host_at_random_loses_and_doubles_nothing(site, program):
    """A backlog keeps readings in flight, so that the kills fall in the middle of sending, storing and answering."""
    earlier = Node(site.folder / "bed1")
    earlier.commit(1, [entry(1, number) for number in range(BACKLOG)], online=False)
    earlier.outbox.close()
    starts = {
        "broker": lambda: site.mosquitto(program),
        "host": lambda: site.host("--broker", site.broker_url),
        "bed1": lambda: site.node("--person P01 --consent all --ppg ppg"),
    }
    site.simulate("ppg ppg")
    for start in starts.values():
        start()
    rng, left_at_kills = random.Random(0), []
    for victim in rng.sample([*starts] * 5, 15):
        site.until(lambda: site.bed().get("state") == "online")
        time.sleep(rng.uniform(0, 0.4))
        left_at_kills.append(site.bed()["backlog"])
        seen = committed(site).keys()
        site.kill(victim)
        time.sleep(rng.uniform(0, 0.5))
        starts[victim]()
        assert committed(site).keys() >= seen
    site.until(lambda: site.live("heart_rate", "ppg") and site.bed()["backlog"] < 5)
    assert (site.stop("bed1"), site.stop("host")) == (0, 0)

    stored = sorted((record["seq"], record["values"]) for record in site.export())
    assert stored == [(seq, reading.get("values", {})) for seq, reading in committed(site).items()]
    assert len(stored) > BACKLOG
    assert sum(left > 1000 for left in left_at_kills) >= 3
