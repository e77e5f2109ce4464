import itertools
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tests.pulse.synthetic import beat_times, lifeless, pulse_wave

from velador.monitors.ppg import NO_PULSE, NO_SIGNAL, PpgMonitor
from velador.pulse.beats import find_beats
from velador.pulse.hrv import measure_hrv
from velador.readings import SETTLING
from velador.signals import Chunk

CLOCK_S, RATE_HZ = 5e6, 100


def counts(seconds, bpm=72):
    return np.round(2000 + 300 * pulse_wave(beat_times(seconds, bpm), seconds, RATE_HZ))


def feed(samples, sizes=(10,), monitor=None, start_s=CLOCK_S, wobble=0.0):
    monitor, readings, at = monitor or PpgMonitor(), [], 0
    for n, size in enumerate(itertools.cycle(sizes)):
        if at >= len(samples):
            break
        chunk = Chunk(start_s, RATE_HZ * (1 + wobble * (-1) ** n), samples[at : at + size, None], ("ppg",))
        readings += monitor.feed(chunk)
        at, start_s = at + size, chunk.end_s
    return readings


def nearly(values):
    return {key: pytest.approx(x, rel=1e-3) if isinstance(x, float) else x for key, x in values.items()}


def of_kind(readings, kind="heart_rate"):
    return [reading for reading in readings if reading.kind == kind]


@pytest.mark.parametrize(("bpm", "first_s"), [(32, 10), (45, 7), (72, 6), (215, 5)])
def test_a_rate_every_second_and_the_first_one_soon(bpm, first_s):
    rates = of_kind(feed(counts(25.5, bpm), sizes=(300, *[10] * 300), wobble=0.001))
    assert [reading.t_s - CLOCK_S for reading in rates] == list(range(1, 26))
    assert {reading.withheld for reading in rates[:first_s]} == {SETTLING, None}
    assert [reading.values["hr_bpm"] for reading in rates[first_s - 1 :]] == pytest.approx(
        [bpm] * (26 - first_s), rel=0.025
    )
    assert not any(reading.values.get("irregular") for reading in rates)


@settings(max_examples=15)
@given(st.lists(st.integers(1, 700), min_size=1, max_size=6))
def test_chunk_sizes_change_nothing(sizes):
    samples = counts(33)
    samples[1200:1450] = np.nan
    whole, pieced = feed(samples, [len(samples)]), feed(samples, sizes)
    assert [(r.t_s, r.kind, r.withheld) for r in pieced] == [(r.t_s, r.kind, r.withheld) for r in whole]
    for one, other in zip(pieced, whole, strict=True):
        assert one.values == nearly(other.values)


def test_live_hrv_is_the_files():
    samples = counts(150)
    readings = of_kind(feed(samples, monitor=PpgMonitor("paper", window_s=120, step_s=50)), "hrv")
    assert [(r.t_s - CLOCK_S, r.values["window_s"]) for r in readings] == [(50, 50), (100, 100), (150, 120)]
    assert readings[0].values["fft_lf_hf"] is None
    offline = measure_hrv(find_beats(samples[3000:], RATE_HZ), preset="paper").values()
    assert readings[-1].values == nearly(offline)


@pytest.mark.parametrize("name", ["lead off", "flat", "white", "drift", "band", "sine"])
@pytest.mark.parametrize("size", [3, 100])
def test_nothing_stale_after_the_pulse_stops(name, size):
    after = lifeless(40, RATE_HZ).get(name, np.full(4000, np.nan))
    readings = feed(np.r_[counts(20), 2000 + size * (after - after[0]) / (after.std() or 1)], sizes=(100,))
    rates = of_kind(readings)
    assert rates[19].values
    assert all(reading.withheld and not reading.values for reading in rates[23:])
    assert {reading.withheld for reading in rates[30:]} == {NO_SIGNAL if name in ("lead off", "flat") else NO_PULSE}
    assert all(reading.withheld and "rmssd_ms" not in reading.values for reading in of_kind(readings, "hrv"))


def test_noise_never_gives_a_rate():
    for name, samples in lifeless(40, RATE_HZ, seed=4).items():
        assert all(reading.withheld for reading in feed(samples, sizes=(500,))), name


def test_a_gap_makes_no_long_interval_and_the_rate_returns():
    monitor, samples = PpgMonitor(), counts(60)
    readings = feed(samples[:2000], monitor=monitor) + feed(samples[3270:], monitor=monitor, start_s=CLOCK_S + 32.7)
    rates = {round(r.t_s - CLOCK_S): r.values.get("hr_bpm") for r in of_kind(readings)}
    assert list(rates) == [*range(1, 21), *range(33, 61)]
    assert rates[33] is None
    assert [rates[second] for second in range(39, 61)] == pytest.approx([72] * 22, abs=1.5)
    assert of_kind(readings, "hrv")[-1].values["usable_pct"] == pytest.approx(75, abs=4)


def test_a_sudden_tachycardia_and_an_irregular_rhythm_are_followed():
    lengths_s = np.r_[
        np.diff(beat_times(28, 60)), np.diff(beat_times(18, 160)), np.random.default_rng(0).uniform(0.45, 1, 60)
    ]
    rates = of_kind(feed(pulse_wave(np.cumsum(lengths_s), 90, RATE_HZ), sizes=(100,)))
    assert [rates[n].values["hr_bpm"] for n in (25, 42)] == pytest.approx([60, 160], rel=0.02)
    assert [rates[n].values["irregular"] for n in (25, 42, 85)] == [False, False, True]


def test_state_stays_bounded():
    monitor, sizes = PpgMonitor(window_s=30), []
    for part, samples in enumerate(counts(300).reshape(2, -1)):
        feed(samples, (1000,), monitor, CLOCK_S + 150 * part)
        sizes.append(len(pickle.dumps(monitor)))
    assert sizes[1] < 1.02 * sizes[0]
