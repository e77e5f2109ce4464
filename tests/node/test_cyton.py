import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from velador.neuro.bands import summarise_bands
from velador.neuro.simulated import eeg_uv
from velador_node.sources.cyton import FRAME_BYTES, UV_PER_COUNT, Cyton, encode_frames
from velador_node.sources.serial_port import between_losses

SAMPLES = np.random.default_rng(0).integers(-(2**23), 2**23, (600, 8)) * UV_PER_COUNT
STREAM = encode_frames(200, SAMPLES)


def decoded(data, size=10**6):
    decoder = Cyton()
    return np.concatenate([decoder.decode(data[at : at + size]) for at in range(0, len(data), size)])


def test_a_frame_is_big_endian_twos_complement_at_gain_24():
    values = bytes.fromhex("7fffff 800000 000001 ffffff") + bytes(12)
    data = b"".join(bytes([0xA0, n]) + values + bytes(6) + b"\xc0" for n in range(5))
    assert decoded(data)[0, :4] == pytest.approx([187_500, -187_500, 0.02235, -0.02235], rel=1e-4)


@given(st.integers(1, 500), st.integers(0, 32))
def test_any_chunking_and_a_start_in_mid_frame(size, cut):
    assert np.array_equal(decoded(STREAM[cut:], size), SAMPLES[bool(cut) : -1])


@given(st.integers(200, 5000), st.integers(1, 200 * FRAME_BYTES), st.integers(1, 500))
def test_lost_bytes_become_a_gap_of_the_right_length_and_no_wrong_value(at, lost, size):
    samples = decoded(STREAM[:at] + STREAM[at + lost :], size)
    known = ~np.isnan(samples[:, 0])
    assert len(samples) == len(SAMPLES) - 1
    assert np.array_equal(samples[known], SAMPLES[:-1][known])
    assert (~known).sum() <= lost // FRAME_BYTES + 3


def test_data_that_looks_like_header_and_footer_does_not_mislead():
    samples = np.tile([0x0000C0, 0xA00000 - 2**24, *[0] * 6], (50, 1)) * UV_PER_COUNT
    assert np.array_equal(decoded(encode_frames(0, samples)[3:]), samples[1:-1])


@pytest.mark.parametrize("seed", range(3))
def test_noise_gives_no_samples(seed):
    assert len(decoded(np.random.default_rng(seed).bytes(200_000), 999)) == 0


def test_a_long_loss_becomes_a_gap_and_a_short_one_missing_samples():
    samples = SAMPLES.copy()
    samples[[10, *range(100, 300)]] = np.nan
    assert [(start_s, len(rows)) for start_s, _, rows in between_losses((0, 250, samples))] == [(0, 100), (1.2, 300)]


def test_scattered_lost_frames_hardly_move_the_band_powers():
    whole = eeg_uv(np.arange(1250) / 250, 1, np.random.default_rng(0))[:, 0]
    holed = np.where(np.arange(1250) % 100 // 2 == 25, np.nan, whole)
    expected, got = (summarise_bands(samples, 250, 1).values for samples in (whole, holed))
    assert (expected.pop("contact"), got.pop("contact")) == ("good", "fair")
    assert got == pytest.approx(expected, rel=0.05, abs=0.1)
