import json
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tests.neuro.generated import HEADBAND, eeg, fed, marker_codes, recording, steps

from velador.files.recordings import read_recording
from velador.monitors.eeg import EegMonitor
from velador.monitors.eog import EogMonitor
from velador.monitors.erp import MOST_TRIALS, ErpMonitor
from velador.monitors.step_test import StepTestMonitor
from velador.neuro import bands
from velador.neuro.eog import clean_eog, find_movements
from velador.neuro.erp import measure_erp
from velador.neuro.erp_settings import ErpSettings
from velador.neuro.simulated import eeg_uv, eog_uv

TIMES_S = np.arange(250 * 30) / 250


def noise(size=TIMES_S.size):
    return np.random.default_rng(1).normal(size=size)


def sine(hz, amplitude, times_s=TIMES_S):
    return amplitude * np.sin(2 * np.pi * hz * times_s)


def resting():
    return eeg_uv(TIMES_S, 1, np.random.default_rng(0))[:, 0]


@pytest.mark.parametrize("rate_hz", [100, 125, 250, 1000])
def test_band_powers_are_those_of_the_sines_whatever_the_rate_offset_and_hum(rate_hz):
    times_s = np.arange(rate_hz * 20) / rate_hz
    wave = 4e4 + 30 * times_s + sine(10, 20, times_s) + sine(20, 10, times_s) + sine(60, 10, times_s)
    readings = fed(EegMonitor(), {"Cz": wave + 0.1 * noise(len(wave)), "marker": 0 * wave}, rate_hz)
    assert {reading.channel for reading in readings} == {"Cz"}
    assert np.diff([reading.t_s for reading in readings]) == pytest.approx(5, abs=0.15)
    values = readings[-1].values
    assert [values[key] for key in ("alpha_uv2", "beta_uv2", "alpha_pct")] == pytest.approx([200, 50, 80], rel=0.02)
    assert values["contact"] == "good"


def test_counts_give_shares_only_and_millivolts_are_converted():
    plain, counts, millivolts = (
        fed(EegMonitor(), {"a": resting() * scale}, unit=unit)[-1].values
        for scale, unit in ((1, "uV"), (900, ""), (1e-3, "mV"))
    )
    assert millivolts == plain
    assert counts == {key: value for key, value in plain.items() if not key.endswith("uv2")}


@pytest.mark.parametrize(
    ("wave", "reason"),
    [
        (0 * TIMES_S + 12, bands.FLAT),
        (0 * TIMES_S - 187_500, bands.RAILED),
        (resting().clip(-8, 8), bands.RAILED),
        (TIMES_S * np.nan, bands.LEAD_OFF),
        (resting() + sine(50.1, 600), bands.MAINS),
        (resting() + sine(59.9, 600), bands.MAINS),
        (20 * noise(), bands.NOISE),
        (100 * resting(), bands.TOO_LARGE),
    ],
)
def test_a_bad_eeg_channel_is_withheld_and_its_neighbour_is_not(wave, reason):
    readings = fed(EegMonitor(), {"bad": wave, "good": resting()})
    assert {(reading.channel, reading.withheld) for reading in readings} == {("bad", reason), ("good", None)}


@pytest.mark.parametrize("gap_s", [0.3, 3, 12])
def test_a_gap_with_a_jump_in_offset_adds_no_power(gap_s):
    readings = fed(EegMonitor(), {"a": resting() + 5000 * (TIMES_S > 11.1)}, skip=(11, 11 + gap_s))
    assert max(reading.values.get("delta_uv2", 0) for reading in readings) < 150
    assert not readings[-1].withheld


@pytest.mark.parametrize("rate_hz", [100, 250, 1000])
def test_eye_rates_are_those_simulated(rate_hz):
    times_s = 2e6 + np.arange(rate_hz * 70) / rate_hz
    h, v = (eog_uv(times_s, np.random.default_rng(0)) + 3e4 + sine(50.2, 40, times_s)[:, None]).T
    values = fed(EogMonitor(), {"eog_v": -v, "stimulus_deg": 0 * h, "eog_h": h}, rate_hz, "", (30, 33))[-1].values
    assert values["blinks_per_min"] == pytest.approx(15, abs=1.5)
    assert values["saccades_per_min"] == pytest.approx(67, abs=3)


def test_a_lone_channel_gives_a_blink_rate_only_if_it_shows_blinks():
    h, v = eog_uv(TIMES_S, np.random.default_rng(0)).T
    assert fed(EogMonitor(), {"a": h})[-1].values["blinks_per_min"] is None
    assert fed(EogMonitor(), {"a": v})[-1].values["blinks_per_min"] == pytest.approx(15, abs=2.5)


@pytest.mark.parametrize(
    "wave",
    [
        noise(),
        noise().cumsum(),
        noise() + sine(50, 300),
        0 * TIMES_S,
        TIMES_S * np.nan,
        (noise() / 4).round(),
        noise() ** 5,
    ],
    ids=["white", "drift", "hum", "flat", "lead off", "last bit", "spikes"],
)
def test_no_eye_rates_come_from_nothing(wave):
    readings = fed(EogMonitor(), {"h": wave, "v": wave[::-1]})
    assert len(readings) >= 5
    assert all(reading.withheld and not reading.values for reading in readings)


def test_real_blinks_are_counted(data):
    channels = {c.name: c.samples for c in read_recording(data / "neuro/eeg_32ch/visual_attention.edf").channels}
    assert len(find_movements(clean_eog(channels["FPz"] - channels["EOG1"], 128))[0]) == 16


def test_the_simulators_join_up_across_calls():
    rng = np.random.default_rng(0)
    for simulate in (lambda times_s: eeg_uv(times_s, 3, rng), lambda times_s: eog_uv(times_s, rng)):
        pieces = np.vstack([simulate(part) for part in np.split(5e6 + TIMES_S, 300)])
        assert np.std(pieces - simulate(5e6 + TIMES_S)) < 6


def test_live_peaks_are_those_of_the_file():
    samples, events = eeg(blinks=0.3)
    offline = measure_erp([recording(samples, events)], ErpSettings()).averages[0]
    tail = {name: np.r_[row, row[:-3000:-1]] + 3e4 for name, row in samples.items()}
    readings = fed(ErpMonitor(), tail | {"marker": marker_codes(events, len(tail["Cz"]))})
    live = [r for r in readings if (r.channel, r.values["event"]) == ("Pz", "1")]
    assert "needed" in live[0].withheld
    assert live[-1].values["trials"] == offline.trials == 76
    assert live[-1].values["p300_ms"] == pytest.approx(offline.waves.peaks["Pz"]["p300_ms"], abs=4)
    assert live[-1].values["p300_uv"] == pytest.approx(offline.waves.peaks["Pz"]["p300_uv"], abs=0.4)


def test_live_counts_give_latencies_only_and_a_pause_starts_a_new_average():
    samples, events = eeg(["Pz"], seconds=200, noise_uv=3)
    events = [event for event in events if not 50 < event.t_s < 140 and event.t_s < 185]
    last = fed(ErpMonitor(), {"ch1": 45 * samples["Pz"], "marker": marker_codes(events, 50_000)}, unit="")[-2].values
    assert last["trials"] == sum(event.label == "a" and event.t_s > 100 for event in events)
    assert last["p300_ms"] == pytest.approx(320, abs=12)
    assert not any(key.endswith("_uv") for key in last)


def test_a_marker_channel_full_of_noise_is_withheld_and_fills_no_memory():
    samples, _ = eeg(HEADBAND, seconds=60)
    monitor = ErpMonitor()
    assert all("marker" in r.withheld for r in fed(monitor, samples | {"marker": (100 * noise(15_000)).round()}))
    assert sum(len(piece.labels) for piece in monitor.pieces) <= MOST_TRIALS


def test_a_live_step_test_ends_with_the_whole_result_and_the_next_starts_afresh():
    (stimulus, fast), (_, slow) = steps(500, 30), steps(90, 30)
    rest = np.zeros(200 * 15)
    feed = {"stimulus_deg": np.r_[stimulus, rest - 15, stimulus, rest - 15]}
    feed["eog_h"] = 3e4 - 14 * np.r_[fast, 0.15 * noise(3000), slow, 0.15 * noise(3000)]
    readings = fed(StepTestMonitor(), feed, 200)
    first, second = [reading for reading in readings if reading.t_s < 2e6 + 60][-1].values, readings[-1].values
    assert all(r.values["answered_steps"] == r.values["steps"] for r in readings if not r.withheld)
    assert (first["steps"], second["steps"]) == (20, 20)
    assert [first["peak_velocity_deg_s"], second["peak_velocity_deg_s"]] == pytest.approx([500, 90], rel=0.07)


def test_without_markers_the_test_monitors_say_and_keep_nothing():
    for monitor in (ErpMonitor(), StepTestMonitor()):
        assert fed(monitor, {"a": resting(), "b": resting()}) == []
        assert not monitor.recent.chunks


def test_the_monitors_load_neither_scipy_nor_scikit_learn():
    code = "import sys; from velador.monitors import eeg, eog, erp, step_test"
    code += "; print({'scipy', 'sklearn'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@settings(max_examples=15)
@given(
    st.sampled_from([1, 10, 60, 128, 500]),
    st.lists(st.tuples(st.floats(0, 1), st.floats(0, 1), st.sampled_from([np.nan, np.inf, 0, 1e30, -5e4])), max_size=4),
    st.integers(0, 3),
)
def test_whatever_a_feed_holds_readings_are_plain_and_finite(rate_hz, damage, column):
    times_s = np.arange(32 * rate_hz) / rate_hz
    rows = np.column_stack([eog_uv(times_s, np.random.default_rng(0)) / 9, times_s // 1 % 2, 20 * (times_s // 2 % 2)])
    for start, share, value in damage:
        rows[int(start * len(rows)) :][: 1 + int(share**3 * len(rows)), column] = value
    for monitor in (EegMonitor(), EogMonitor(), ErpMonitor(), StepTestMonitor()):
        for reading in fed(monitor, dict(zip(("h", "v", "marker", "stimulus_deg"), rows.T, strict=True)), rate_hz):
            assert reading.withheld or reading.values
            assert {type(value) for value in reading.values.values()} <= {float, int, bool, str, type(None)}
            json.dumps([reading.t_s, reading.values], allow_nan=False)
