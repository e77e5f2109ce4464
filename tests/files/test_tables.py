import csv
import gzip

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from velador.errors import InputError
from velador.files import text
from velador.files.cells import as_text, from_text
from velador.files.tables import read_table, write_table

CLEAN = "time_s,ppg\n0.0,1.5\n0.5,-2.25\n1.0,1003.5\n1.5,4.0\n"
SAVED_AS = {
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", "   "),
    "space after the comma": CLEAN.replace(",", ", "),
    "decimal comma": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal comma": "".join('"' + '","'.join(r.split(",")).replace(".", ",") + '"\n' for r in CLEAN.split()),
    "grouped digits": CLEAN.replace("1003.5", '"1,003.5"'),
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "other names": CLEAN.replace("time_s,ppg", "Time (s), PPG"),
    "titles": "Ward 3 export\nSubject,12\n\n" + CLEAN,
    "a date as title": "2024-03-01 10:00\n" + CLEAN,
    "commented header": "# " + CLEAN,
    "row of units": CLEAN.replace("time_s,ppg", "time,ppg\ns,mV"),
    "empty rows": CLEAN.replace("\n", "\n\n,\n"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "header again": CLEAN.replace("1.0,", "time_s,ppg\n1.0,"),
    "footer": CLEAN + "End of export\n",
    "total": CLEAN + "Total,1006.75\n",
    "no last newline": CLEAN.strip(),
}


@pytest.fixture
def table_of(tmp_path):
    def read(content, **options):
        (tmp_path / "t.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / "t.csv", **options)

    return read


@pytest.mark.parametrize("form", SAVED_AS)
def test_each_way_of_saving_gives_the_clean_table(table_of, form):
    table = table_of(SAVED_AS[form])
    assert len(table.names) == 2
    assert table.numbers("time_s").tolist() == [0, 0.5, 1, 1.5]
    assert table.numbers("ppg").tolist() == [1.5, -2.25, 1003.5, 4]


@given(
    st.lists(st.tuples(st.floats(-1e9, 1e9), st.none() | st.floats(-1e9, 1e9)), min_size=2, max_size=30),
    st.sampled_from([(",", "."), (";", "."), (";", ","), ("\t", ","), ("\t", ".")]),
    st.booleans(),
)
def test_numbers_survive_any_dialect(tmp_path_factory, rows, dialect, zipped):
    separator, decimal = dialect
    lines = [separator.join("?" if x is None else f"{x:.4f}".replace(".", decimal) for x in row) for row in rows]
    content = "\n".join([f"a{separator}b", *lines, ""]).encode()
    path = tmp_path_factory.getbasetemp() / "dialect"
    path.write_bytes(gzip.compress(content) if zipped else content)
    table = read_table(path)
    np.testing.assert_allclose(np.c_[table.numbers("A"), table.numbers("B")], np.array(rows, float), atol=6e-5)


@pytest.mark.parametrize(
    ("content", "values"),
    [
        ("rr\n0,812\n1,1\n0,9\n", [0.812, 1.1, 0.9]),
        ("0,812\n1,013\n0,95\n", [0.812, 1.013, 0.95]),
        ("812 790 801\n", [812, 790, 801]),
        ("812,790,801", [812, 790, 801]),
    ],
)
def test_a_single_list_is_one_column(table_of, content, values):
    [column] = table_of(content).columns
    assert column.values.tolist() == values


def test_a_comma_that_could_be_either(table_of):
    assert table_of("a;b\n1,234;1\n2,500;2\n").numbers("a").tolist() == [1.234, 2.5]
    assert len(table_of("Export\n" + "".join(f"{8 * n},512\n" for n in range(20))).columns) == 2


def test_text_columns_and_missing_cells(table_of):
    table = table_of('id,colour,x\n007,"red, dark",1\n7,?,\n8,blue,#DIV/0!\n', text=["ID"])
    assert table.text("id") == ["007", "7", "8"]
    assert table.text("colour") == ["red, dark", None, "blue"]
    assert table.text("x") == ["1", None, None]
    assert (table.is_numeric("x"), table.is_numeric("colour")) == (True, False)


def test_a_first_row_of_words_under_the_header_is_data(table_of):
    table = table_of("person,score\nP0,about 1\nP1,1.5\nP2,2\nP3,4\n")
    assert table.text("score") == ["about 1", "1.5", "2", "4"]


def test_a_table_of_words_alone_has_a_header(table_of):
    assert table_of("Survey\ncolour,label\nred,yes\nblue,no\nred,no\n").text("label") == ["yes", "no", "no"]


@pytest.mark.parametrize("row", [0, 1, 4])
def test_a_stray_word_is_named_and_never_taken_for_the_header(table_of, row):
    lines = [f"{n}.5,a" for n in range(12)]
    lines[row] = "oops,a"
    with pytest.raises(InputError, match=f"'oops' in data row {row + 1}"):
        table_of("\n".join(["x,label", *lines])).numbers("x")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("a,b\n", "no rows"),
        (CLEAN + "2.0,1,7\n", "line 6 has 3 cells"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (b"\x1f\x8b" + bytes(30), "damaged"),
    ],
)
def test_what_cannot_be_read_names_its_cause(table_of, content, cause):
    with pytest.raises(InputError, match=cause):
        table_of(content)


def test_a_cut_file_gives_its_whole_rows_and_says_so(table_of):
    content = "".join(f"{n},{n * n}\n" for n in range(5000)).encode()
    for cut in (gzip.compress(content)[:9000], content[: content.index(b"2000,") + 2], content[:9001] + bytes(500)):
        table = table_of(cut)
        assert len(table) > 500
        assert (table.columns[1].values == np.arange(len(table)) ** 2).all()
        assert table.notes == (text.TRUNCATED,)


def test_blocks_do_not_change_the_result(table_of, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_CHARS", 257)
    table = table_of("n,remark\n" + "".join(f'{n},"two\nlines"\n' if n > 60 else f"{n},\n" for n in range(300)))
    assert table.numbers("n").tolist() == list(range(300))
    assert table.text("remark") == [None] * 61 + ["two\nlines"] * 239


def test_written_text_stays_text_and_reads_back(tmp_path):
    rows = [{"=name": "=cmd()", "x": -1.5}, {"=name": "@a, b", "x": float("nan"), "late": True}]
    write_table(tmp_path / "out.csv", rows)
    written = list(csv.reader((tmp_path / "out.csv").read_text().splitlines()))
    assert written == [["'=name", "x", "late"], ["'=cmd()", "-1.5", ""], ["'@a, b", "", "True"]]
    assert read_table(tmp_path / "out.csv").text("=name") == ["=cmd()", "@a, b"]


@given(st.text("=+-@\t a1", max_size=6))
def test_no_text_starts_a_formula(cell):
    assert not as_text(cell).lstrip().startswith(("=", "@"))
    assert from_text(as_text(cell)) == cell
