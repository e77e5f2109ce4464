import random
import shutil
import sqlite3
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tests.wire.rig import CARD, EPOCH, Host, Node, entry

from velador.files.outbox import KEEP_S
from velador.readings import Reading
from velador.stays import new_id
from velador_host import spans
from velador_host.export import iso
from velador_node.journal import Journal
from velador_node.sender import WINDOW_READINGS


def entries(numbers, t_s=1.0):
    return [entry(t_s, number) for number in numbers]


@pytest.mark.parametrize("seed", range(4))
def test_loss_doubling_reordering_and_restarts_store_each_reading_once(host, node, seed):
    rng, count = random.Random(seed), 0
    for now_s in range(1, 100):
        new = rng.choice([1, 3, 70, 200])
        node.commit(now_s, entries(range(count, count + new)), online=rng.random() < 0.7)
        count += new
        node.sender.send_backlog(now_s)
        rng.shuffle(node.wire)
        arriving = [batch for batch in node.wire[::2] for _ in range(rng.choice([0, 1, 1, 2]))]
        del node.wire[::2]
        node.hear([ack for ack in host.take(now_s, "readings", *arriving) if rng.random() < 0.7], now_s)
        node.outbox.tidy(now_s, keep_s=0)
        rng.choices([node.restart, host.restart, lambda: None], [1, 1, 10])[0]()
    node.deliver(host, 200)
    assert host.numbers() == list(range(count))
    assert sorted(record["seq"] for record in host.stored()) == list(range(1, count + 1))


def test_only_the_hosts_word_frees_a_reading_and_a_week_later(host, node):
    node.commit(1, entries(range(10)))
    for passed_s in (0, 5 * KEEP_S):
        node.outbox.tidy(passed_s)
    node.deliver(host, 2)
    for passed_s, kept in ((KEEP_S, 10), (KEEP_S - 1, 10), (1, 0)):
        node.outbox.tidy(passed_s)
        assert len(node.outbox.read(range(1, 11))[0]) == kept
    node.commit(3, entries([10]))
    node.deliver(host, 4)
    assert [record["seq"] for record in host.stored()] == list(range(1, 12))


def test_a_live_reading_passes_the_backlog_and_what_is_in_flight_is_bounded(node):
    node.commit(1, entries(range(5000)), online=False)
    node.commit(2, entries([5000]))
    for _ in range(5):
        node.sender.send_backlog(2)
    assert node.wire[0].first_seq == 5001
    assert sum(len(batch.readings) for batch in node.wire) == 1 + WINDOW_READINGS


def test_a_broker_with_no_host_behind_it_is_reported_once(node, caplog):
    for now_s in range(1, 60):
        node.commit(now_s, entries([now_s]))
    assert caplog.text.count("no host acknowledges") == 1


def test_a_card_restored_from_an_image_does_not_collide(host, node, tmp_path):
    node.commit(1, entries([0]), online=False)
    node.outbox.close()
    shutil.copytree(node.folder, tmp_path / "image")
    node.restart()
    for number, each in enumerate((node, Node(tmp_path / "image", node.stay)), 1):
        each.commit(2, entries([number]))
        each.deliver(host, 20 * number)
    assert host.numbers() == [0, 1, 2]


def test_a_host_restored_from_a_backup_catches_up_and_records_what_it_cannot(host, node, tmp_path):
    for numbers, passed_s in ((range(5), 0), (range(5, 9), KEEP_S)):
        node.commit(1, entries(numbers))
        node.deliver(host, 2)
        node.outbox.tidy(passed_s)
    restored = Host(tmp_path / "restored")
    node.deliver(restored, 10)
    assert restored.numbers() == [5, 6, 7, 8]
    assert [r["values"] for r in restored.stored() if r["kind"] == "lost"] == [{"first_seq": 1, "last_seq": 5}]


def test_time_comes_from_the_hosts_clock_and_not_from_delay_or_the_nodes_date(host, node):
    host.take(1000, "status", node.status(10))
    node.commit(12, [entry(11.5)])
    host.take(1030, "readings", *node.wire)
    [record] = host.stored()
    assert (record["time"], record["time_uncertain"]) == (iso(EPOCH + 1001.5), False)


@pytest.mark.parametrize("met_the_host", [True, False])
def test_an_earlier_boots_times_are_right_or_marked_uncertain(host, node, met_the_host):
    if met_the_host:
        host.take(1000, "status", node.status(10))
    node.commit(60, [entry(60)], online=False)
    node.boot = new_id()
    node.restart()
    host.restart()
    node.deliver(host, 5)
    [record] = host.stored()
    assert record["time"] == iso(EPOCH + 1050 if met_the_host else 60)
    assert record["time_uncertain"] != met_the_host
    assert host.board.watch("bed1", 1)[1] == []


def test_a_store_that_cannot_write_acknowledges_nothing(host, node):
    node.commit(1, entries([0]))
    with sqlite3.connect(host.folder / "store.sqlite") as db:
        db.execute("ALTER TABLE readings RENAME TO away")
        assert host.take(1, "readings", *node.wire) == []
        assert "cannot store" in host.board.problem
        db.execute("ALTER TABLE away RENAME TO readings")
    node.deliver(host, 5)
    assert (host.numbers(), host.board.problem) == ([0], None)


def test_on_a_full_disk_the_node_frees_what_is_stored_and_loses_nothing(host, node):
    journal = Journal(node.outbox, node.boot)
    journal.begin(node.stay)
    node.outbox._db.execute("PRAGMA max_page_count = 25")
    problems = []
    for second in range(1, 60):
        readings = [Reading(second, "heart_rate", "ppg", {"hr_bpm": 50 * second + n}) for n in range(50)]
        journal.add(readings, False, lambda _: CARD)
        journal.commit(second)
        problems.append(journal.problem)
        node.deliver(host, second)
    journal.commit(60)
    node.deliver(host, 60)
    assert any(problems)
    assert host.numbers() == list(range(50, 3000))


def test_what_memory_cannot_hold_for_a_dead_disk_is_recorded_as_lost(host, node, monkeypatch):
    monkeypatch.setattr("velador_node.journal.MOST_UNWRITTEN", 100)
    journal = Journal(node.outbox, node.boot)
    journal.begin(node.stay)
    for second in range(1, 131):
        journal.add([Reading(second, "heart_rate", "ppg", {"hr_bpm": second})], False, lambda _: CARD)
    journal.commit(131)
    node.deliver(host, 131)
    assert host.numbers() == list(range(32, 131))
    assert (host.stored()[0]["kind"], host.stored()[0]["values"]) == ("lost", {"duration_s": 30})


@given(st.lists(st.tuples(st.integers(0, 60), st.integers(0, 9))), st.integers(0, 70), st.integers(-1, 70))
def test_spans_behave_as_sets(added, first, last):
    held, numbers = [], set()
    for start, more in added:
        held = spans.joined(held, start, start + more)
        numbers |= set(range(start, start + more + 1))
    assert len(held) == sum(n - 1 not in numbers for n in numbers)
    assert [n for hole in spans.missing(held, first, last) for n in hole] == sorted({*range(first, last + 1)} - numbers)


def test_the_manuals_example_is_a_batch_that_a_host_stores(host):
    manual = (Path(__file__).parents[2] / "docs" / "mqtt.md").read_text()
    [ack] = host.take(1, "readings", manual.split("```json")[1].split("```")[0].encode())
    assert ack.stored_up_to == 2
    assert [record["values"].get("hr_bpm") for record in host.stored()] == [None, 71.8]
