import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from velador_node.sources.text_lines import LEARN_LINES, RELEARN_LINES, TextLines


def settled(line):
    """A decoder that has seen a cut line, and then enough whole ones to know their shape."""
    decoder = TextLines()
    decoder.decode(b"7\n" + line * LEARN_LINES)
    return decoder


@pytest.mark.parametrize(
    ("line", "channels"),
    [
        (b"512,-3.5\r\n", ("ch1", "ch2")),
        (b"512 -3.5\n", ("ch1", "ch2")),
        (b"512\t-3.5\t\r", ("ch1", "ch2")),
        (b"5.12e2; -3.5\n\n", ("ch1", "ch2")),
        (b"red:512,ir:-3.5\r\n", ("red", "ir")),
        (b"IR=512, Avg BPM=-3.5\r\n", ("IR", "Avg_BPM")),
        (b"red: 512  ir = -3.5\r\n", ("red", "ir")),
    ],
)
def test_reads_each_way_of_printing_a_line(line, channels):
    decoder = settled(line)
    assert decoder.decode(line).tolist() == [[512, -3.5]]
    assert decoder.channels == channels


def test_a_header_names_the_channels():
    decoder = TextLines()
    decoder.decode(b"Starting up now\nFp1,Fp2\n" + b"1,2\n" * 20)
    assert decoder.channels == ("Fp1", "Fp2")


def test_a_banner_names_no_channel():
    decoder = TextLines()
    decoder.decode(b"Pulse sensor ready\n" + b"72,833,512\n" * 20)
    assert decoder.channels == ("ch1", "ch2", "ch3")


def test_a_cut_first_line_is_no_sample():
    assert set(TextLines().decode(b"12\n" + b"512\n" * 20).ravel()) == {512}


@pytest.mark.parametrize("line", [b"!\n", b"51\xff,3\n", b"512\n", b"1,2,3\n", b"nan,inf\n"])
def test_a_spoiled_line_is_one_missing_sample(line):
    samples = settled(b"1,2\n").decode(line)
    assert samples.shape == (1, 2)
    assert np.isnan(samples).all()


@pytest.mark.parametrize("line", [b"Beat detected!\n", b"BPM: 72\n", b"# 5\n", b"*\n", b"\r\n"])
def test_a_message_is_no_sample(line):
    assert len(settled(b"512\n").decode(line)) == 0


def test_a_new_sketch_is_learned():
    decoder = settled(b"512\n")
    assert decoder.decode(b"a:1 b:2\n" * (RELEARN_LINES + 1)).tolist() == [[1, 2]]
    assert decoder.channels == ("a", "b")


@given(st.lists(st.lists(st.floats(-1e9, 1e9), min_size=2, max_size=2), min_size=1), st.integers(1, 40))
def test_any_chunking_gives_the_same_samples(rows, size):
    data, decoder = "".join(f"{a!r},{b!r}\r\n" for a, b in rows).encode(), settled(b"0,0\r\n")
    assert [row for at in range(0, len(data), size) for row in decoder.decode(data[at : at + size]).tolist()] == rows


@given(st.lists(st.binary() | st.text("0123456789.,:! \nab-").map(str.encode)))
def test_any_bytes_give_a_table_with_no_infinity(parts):
    decoder = TextLines()
    for part in parts:
        samples = decoder.decode(part)
        assert samples.shape[1] == len(decoder.channels)
        assert not np.isinf(samples).any()
