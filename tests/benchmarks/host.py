"""Readings stored and exported per CPU-second, at two sizes of store: `python -m tests.benchmarks.host`."""

import os
import tempfile
import time
from pathlib import Path

from tests.wire.rig import Host, Node, entry

from velador.messages import encode
from velador_host.export import records, write_jsonl


def rate(count, work):
    began = time.process_time()
    work()
    return f"{count / (time.process_time() - began):,.0f}"


def measure(folder, count, each):
    host, node = Host(folder / "host"), Node(folder / "node")
    node.commit(1, [entry(1, 70.25) for _ in range(count)], online=False)
    for first in range(1, count, each):
        node.sender.send_new(node.draft.id, range(first, first + each), 1)
    payloads = [encode(batch) for batch in node.wire]
    stored = rate(count, lambda: [host.take(1, "readings", *payloads[n : n + 8]) for n in range(0, len(payloads), 8)])
    with host.store.connect() as db, Path(os.devnull).open("w") as nowhere:
        exported = rate(count, lambda: write_jsonl(db, records(db), nowhere))
    print(f"{count:,} readings, {each} a message: {stored} stored and {exported} exported per CPU-second")


if __name__ == "__main__":
    for count, each in ((10_000, 1), (50_000, 50), (500_000, 50)):
        with tempfile.TemporaryDirectory() as folder:
            measure(Path(folder), count, each)
