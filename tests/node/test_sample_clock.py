import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from velador_node.sample_clock import SampleClock

BOOT_S = 86_400.0


def timed(true_s, read_every_s=0.09, seed=0, stalled_s=(0, 0), clock=None):
    """Sends samples, each holding its true time, through a jittery reader. Gives both times, and the chunks."""
    rng, clock, chunks, sent, now_s = np.random.default_rng(seed), clock or SampleClock(), [], 0, 0.0
    while sent < len(true_s):
        now_s = max(now_s + read_every_s, true_s[sent])
        now_s = stalled_s[1] if stalled_s[0] < now_s < stalled_s[1] else now_s
        due = min(len(true_s), np.searchsorted(true_s, now_s) + 1)
        now_s = max(now_s, true_s[due - 1])
        if chunk := clock.feed(true_s[sent:due, None], BOOT_S + now_s + rng.exponential(0.003)):
            chunks.append(chunk)
        sent = due
    given_s = np.concatenate([start_s - BOOT_S + np.arange(len(rows)) / rate for start_s, rate, rows in chunks])
    return given_s, np.concatenate([rows[:, 0] for *_, rows in chunks]), chunks


def gaps_s(chunks):
    jumps = [b[0] - (a[0] + len(a[2]) / a[1]) for a, b in itertools.pairwise(chunks)]
    return [jump for jump in jumps if abs(jump) > 1e-6]


@settings(max_examples=20)
@given(st.floats(25, 1000), st.sampled_from([0.02, 0.09, 0.25]), st.integers(0, 99))
def test_every_sample_gets_its_true_time_whatever_the_rate(rate_hz, read_every_s, seed):
    true_s = np.arange(int(40 * rate_hz)) / rate_hz
    given_s, kept_s, chunks = timed(true_s, read_every_s, seed)
    assert np.array_equal(kept_s, true_s[: len(kept_s)])
    assert kept_s[-1] > 39.5
    assert abs(given_s - kept_s).max() < 0.015
    assert chunks[0][1] == pytest.approx(rate_hz, rel=0.006)
    assert gaps_s(chunks) == []


@pytest.mark.parametrize("stall_s", [0.3, 3])
def test_a_busy_reader_makes_no_gap(stall_s):
    true_s = np.arange(3000) / 100
    given_s, kept_s, chunks = timed(true_s, stalled_s=(10, 10 + stall_s))
    assert gaps_s(chunks) == []
    assert abs(given_s - kept_s).max() < 0.01


@pytest.mark.parametrize("lost_s", [0.1, 0.5, 1.1, 1.8, 20])
def test_lost_samples_become_a_gap_of_their_length(lost_s):
    true_s = np.arange(3000) / 100
    given_s, kept_s, chunks = timed(true_s + lost_s * (true_s > 10))
    [gap_s] = gaps_s(chunks)
    assert gap_s == pytest.approx(lost_s + (len(true_s) - len(kept_s)) / 100, abs=0.015)
    assert len(true_s) - len(kept_s) < 20
    assert abs(given_s - kept_s)[-1500:].max() < 0.015


@pytest.mark.parametrize("at_s", [0.3, 1, 1.7])
def test_a_loss_while_the_rate_is_measured_does_not_bend_it(at_s):
    true_s = np.arange(1000) / 100
    *_, chunks = timed(true_s + 0.6 * (true_s > at_s))
    assert [rate_hz for _, rate_hz, _ in chunks] == pytest.approx([100] * len(chunks), rel=0.01)


@pytest.mark.parametrize(
    ("stall_s", "every", "even"), [(0, 1, True), (0.04, 300, False), (0.025, 125, False), (0.02, 300, False)]
)
def test_a_program_that_stalls_is_told_from_a_reader_that_does(stall_s, every, even):
    clock, numbers = SampleClock(), np.arange(4000)
    timed(numbers / 125 + stall_s * (numbers // every), stalled_s=(20, 20.5), clock=clock)
    assert clock.even == even


@pytest.mark.parametrize("second_hz", [50, 90, 110, 250])
def test_a_board_that_changes_its_rate_is_followed(second_hz):
    true_s = np.r_[np.arange(1500) / 100, 15 + np.arange(20 * second_hz) / second_hz]
    given_s, kept_s, chunks = timed(true_s)
    assert (np.diff(given_s) > 0).all()
    assert abs(given_s - kept_s).max() < 0.2
    assert abs(given_s - kept_s)[-10 * second_hz :].max() < 0.01
    assert chunks[-1][1] == pytest.approx(second_hz, rel=0.002)


def test_a_drifting_clock_is_followed_without_a_gap():
    true_s = np.cumsum(1 / np.linspace(100, 100.3, 60_000))
    given_s, kept_s, chunks = timed(true_s, read_every_s=0.25)
    assert gaps_s(chunks) == []
    assert abs(given_s - kept_s).max() < 0.02


@pytest.mark.parametrize("burst_s", [0.5, 1.0])
def test_a_dongle_that_sends_in_bursts_makes_no_gap(burst_s):
    given_s, kept_s, chunks = timed(np.arange(10_000) / 250.33, read_every_s=burst_s)
    assert gaps_s(chunks) == []
    assert abs(given_s - kept_s).max() < 0.02
