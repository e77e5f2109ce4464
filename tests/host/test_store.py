import csv
import io
import json
import sqlite3

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from tests.wire.rig import CARD, EPOCH, Host, Node, entry

from velador.stays import SCOPES, new_stay
from velador_host.export import iso
from velador_host.store.tables import metadata

PERSON = '=HYPERLINK("x"), é'


@pytest.fixture
def host(tmp_path):
    host, node = Host(tmp_path / "host #1?"), Node(tmp_path / "node", new_stay(PERSON, SCOPES))
    node.commit(9, [entry(5, -1.5, simulated=True), entry(3, 2, "valence", model=CARD.id, withheld="@why")])
    node.deliver(host, 9)
    return host


def test_the_migrations_make_todays_tables(host):
    with host.store.connect() as db:
        assert compare_metadata(MigrationContext.configure(db), metadata) == []


def test_json_lines_are_in_order_of_time_and_carry_the_card(velador, host):
    inferred, measured = map(json.loads, velador("export", "--data", host.folder).stdout.splitlines())
    assert inferred["card"]["limits"] == ["Limit"]
    expected = {"node": "bed1", "seq": 1, "time": iso(EPOCH + 5), "person": PERSON, "kind": "heart_rate"}
    expected |= {"source": "ppg", "values": {"hr_bpm": -1.5}, "withheld": None, "simulated": True}
    assert expected.items() <= measured.items()


def test_in_csv_text_stays_text_and_numbers_stay_numbers(velador, host):
    rows = csv.DictReader(io.StringIO(velador("export", "--data", host.folder, "--format", "csv").stdout))
    assert [(row["person"], row["name"], row["value"], row["withheld"]) for row in rows] == [
        (f"'{PERSON}", "hr_bpm", "2", "'@why"),
        (f"'{PERSON}", "hr_bpm", "-1.5", ""),
    ]


def test_an_export_is_private_and_overwrites_nothing(velador, host, tmp_path):
    out = tmp_path / "out.csv"
    assert [velador("export", "--data", host.folder, "--out", out).exit_code for _ in range(2)] == [0, 2]
    assert len(out.read_text().splitlines()) == 3
    assert [path.stat().st_mode & 0o077 for path in (out, host.folder / "store.sqlite")] == [0, 0]


def test_a_wrong_folder_a_damaged_store_and_a_later_one_are_named(velador, host, tmp_path):
    assert "holds no host's store" in velador("export", "--data", tmp_path).stderr
    (tmp_path / "store.sqlite").write_text("not a database, and long enough to show it")
    assert "cannot be opened" in velador("export", "--data", tmp_path).stderr
    with sqlite3.connect(host.folder / "store.sqlite") as db:
        db.execute("UPDATE alembic_version SET version_num = '99'")
    assert "a later Velador" in velador("export", "--data", host.folder).stderr
