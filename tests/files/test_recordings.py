import json
from datetime import datetime, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tests.pulse.synthetic import beat_times, pulse_wave

from velador.errors import InputError
from velador.files.recordings import read_recording
from velador.files.timing import grid_from_stamps

T = np.arange(3000) / 100
X = np.sin(T).round(5)
START = datetime(2024, 1, 31, 23, 59, 50)
DATES = [START + timedelta(seconds=t) for t in T]
RR_MS = (800 + 60 * np.random.default_rng(0).normal(size=80)).round()
CLOCKS = {
    "seconds": ("time_s", T),
    "ms by name": ("Time (ms)", T * 1000),
    "ms by size": ("timer", T * 1000),
    "unix": ("timestamp", 1.7e9 + T),
    "unix ms": ("timestamp", 1.7e12 + T * 1000),
    "spreadsheet days": ("date", 45_000 + T / 86_400),
    "iso": ("when", [date.isoformat() for date in DATES]),
    "zone": ("when", [date.isoformat() + "+02:00" for date in DATES]),
    "day first": ("when", [date.strftime("%d/%m/%Y %H:%M:%S.%f") for date in DATES]),
    "month first": ("when", [date.strftime("%m/%d/%Y %I:%M:%S.%f %p") for date in DATES]),
    "over midnight": ("when", [date.strftime("%H:%M:%S.%f") for date in DATES]),
    "whole seconds": ("when", [date.strftime("%Y-%m-%d %H:%M:%S") for date in DATES]),
    "repeating": ("time_s", T // 0.016 * 0.016),
    "in packets": ("time_s", np.arange(3000) // 12 * 0.12),
    "on some rows": ("time_s", [t if n % 10 == 0 else "" for n, t in enumerate(T)]),
    "jittering": ("time_s", T + np.random.default_rng(0).exponential(0.01, T.size)),
}


@pytest.fixture
def read(tmp_path):
    def write_and_read(header, *columns, **options):
        rows = (",".join(map(str, row)) for row in zip(*columns, strict=True))
        (tmp_path / "r.csv").write_text("\n".join([header, *rows, ""]))
        return read_recording(tmp_path / "r.csv", **options)

    return write_and_read


@pytest.mark.parametrize("form", CLOCKS)
def test_each_kind_of_time_gives_the_same_samples(read, form):
    name, stamps = CLOCKS[form]
    [channel] = read(f"{name},ppg", stamps, X).channels
    assert channel.rate_hz == pytest.approx(100, rel=0.002)
    assert channel.samples.tolist() == X.tolist()


def test_no_header_and_newest_first(read):
    for recording in (read("", T, X), read("time,ppg", T[::-1], X[::-1])):
        [channel] = recording.channels
        assert (channel.rate_hz, channel.samples.tolist()) == (100, X.tolist())


@given(st.integers(300, 4000), st.integers(30, 900), st.sampled_from([0, 0.002, 0.01]), st.sampled_from([64, 256]))
def test_missing_rows_become_a_gap_of_their_length(start, length, jitter_s, rate_hz):
    rows = np.r_[:start, start + length : 6000]
    stamps = (rows / rate_hz + np.random.default_rng(start).uniform(0, jitter_s, rows.size)).round(3)
    grid = grid_from_stamps("file", stamps, 1.0)
    assert grid.rate_hz == pytest.approx(rate_hz, rel=0.001)
    assert grid.rows_after_gaps.tolist() == [start]
    assert abs(grid.missing[0] - length) <= (1 if jitter_s else 0)


def test_a_rate_that_wanders_is_resampled(read):
    stamps = T + 0.3 * np.sin(T / 3)
    [channel] = read("time_s,ppg", stamps, np.sin(stamps)).channels
    assert abs(channel.samples - np.sin(np.arange(len(channel.samples)) / channel.rate_hz)).max() < 0.04


def test_muse_markers_keep_their_rows_when_stamps_step_back(read):
    rows = np.arange(6000)
    stamps = (150_000 + rows / 256 + 0.02 * (rows % 96 < 12) - rows % 96 / 9600).round(3)
    recording = read("timestamps,TP9,AF7,AF8,TP10,Marker0", stamps, rows, rows, rows, rows, 2 * (rows % 500 == 7))
    channel = recording.channels[0]
    assert (len(recording.channels), channel.unit, len(channel.samples)) == (4, "µV", 6000)
    assert [round(event.t_s * channel.rate_hz) for event in recording.events] == list(range(7, 6000, 500))
    assert {event.label for event in recording.events} == {"2"}


def test_a_unit_comes_only_from_the_file_or_the_user(read):
    columns = ("time_s,Fz [mV],cz_uv,eog_v", T, X, X, X)
    assert [channel.unit for channel in read(*columns).channels] == ["mV", "µV", ""]
    assert [channel.unit for channel in read(*columns, unit="uV").channels] == ["mV", "µV", "uV"]


@pytest.mark.parametrize(
    "table",
    [
        ("", RR_MS),
        ("", RR_MS / 1000),
        ("RR Interval (ms)", RR_MS),
        ("beat,rr_ms,hr", range(80), RR_MS, 60_000 / RR_MS),
        ("", RR_MS.cumsum() / 1000, RR_MS),
        ("time_ms,IBI", RR_MS.cumsum() - RR_MS, RR_MS),
        ("time_s", np.r_[0, RR_MS.cumsum()] / 1000),
        ("timestamp,rr", 1.7e9 + RR_MS.cumsum() // 5000 * 5, RR_MS),
    ],
)
def test_lists_of_intervals_and_of_beats(read, table):
    beats = read(*table).beats
    np.testing.assert_allclose(beats.intervals_ms, RR_MS, atol=0.01)
    assert beats.usable.all()


def test_time_that_no_interval_covers_is_a_gap(read):
    kept = np.r_[:30, 32:80]
    beats = read("1646836594.000000, IBI", RR_MS.cumsum()[kept] / 1000, RR_MS[kept] / 1000).beats
    assert np.flatnonzero(~beats.usable).tolist() == [30]
    assert beats.times_s[-1] == pytest.approx(RR_MS.sum() / 1000)


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (("", 60_000 / RR_MS), {}, "Heart rates are neither"),
        (("", RR_MS), {"unit": "s"}, "intervals in s"),
        (("", (500 + 200 * pulse_wave(beat_times(30, 70), 30, 100)).round()), {}, "like a pulse wave.*--rate.*--unit"),
        (("a,b", X, X), {}, "--rate.*--column"),
        (("time,ppg", range(3000), X), {}, "seconds, milliseconds or a count.*--rate"),
        (("time_s,ppg", np.r_[T[:2900], T[:100]], X), {}, "goes back.*row 2901.*--rate"),
        (("time_s,ppg", np.r_[T[:1500], T[1500:] + 1.7e9], X), {}, "clock jumps"),
        (("time_s,ppg", [f"{t} s" for t in T], X), {}, "where a number belongs"),
        (("time_s,ppg", T, X), {"column": "ir"}, "no column is named 'ir'"),
    ],
)
def test_what_is_ambiguous_names_the_flag(read, table, options, message):
    with pytest.raises(InputError, match=message):
        read(*table, **options)


def test_a_rate_settles_unclear_times_but_never_overrides_clear_ones(read):
    assert read("time,ppg", range(3000), X, rate_hz=50).channels[0].rate_hz == 50
    recording = read("time_s,ppg", T, X, rate_hz=50)
    assert recording.channels[0].rate_hz == 100
    assert "--rate was not used" in recording.notes[0]


def test_openbci_packets_lost_by_the_counter_are_missing(read):
    rows = np.r_[:254, 258:600]
    header = "%OpenBCI Raw EXG Data\n%Sample Rate = 250 Hz\nSample Index, EXG Channel 0, Marker Channel"
    recording = read(header, rows % 256, rows, 3 * (rows == 300))
    assert np.flatnonzero(np.isnan(recording.channels[0].samples)).tolist() == [254, 255, 256, 257]
    assert [(event.t_s, event.label) for event in recording.events] == [(1.2, "3")]


def test_opensignals_and_empatica_state_their_rates(read):
    device = {"column": ["nSeq", "A1"], "label": ["A1"], "sensor": ["BVP"], "sampling rate": 100, "resolution": [4, 10]}
    header = f"# OpenSignals Text File Format\n# {json.dumps({'00': device})}\n# EndOfHeader"
    channels = read(header, [f"{n % 16}\t{x}\t" for n, x in enumerate(X)]).channels + read("", [1.6e9, 64, *X]).channels
    assert [(channel.name, channel.rate_hz) for channel in channels] == [("A1 BVP", 100), ("BVP", 64)]
    assert all(channel.samples.tolist() == X.tolist() for channel in channels)


def test_polar_hrm_is_read_only_in_interval_mode(read):
    assert read("[Params]\nInterval=238\n\n[HRData]", [800, 900]).beats.intervals_ms == pytest.approx([800, 900])
    with pytest.raises(InputError, match="heart rate every 5 s"):
        read("[Params]\nInterval=5\n\n[HRData]", [80, 90])


def test_real_muse_runs_lose_and_gain_no_rows(data):
    [channel, *_] = read_recording(data / "neuro/eeg_muse/n170_s1_ses1_run1.csv.gz").channels
    assert (round(channel.rate_hz, 2), len(channel.samples)) == (256.02, 30732)


@given(
    st.lists(
        st.lists(
            st.sampled_from(["", "0", "1", "2.5", "-3", "800", "x", "time", "rr", "1:02", '"', "1e308"]), max_size=3
        ),
        max_size=12,
    ),
    st.sampled_from([None, 100]),
)
def test_any_small_table_is_read_or_refused_clearly(tmp_path_factory, rows, rate_hz):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_text("\n".join(map(",".join, rows)))
    try:
        recording = read_recording(path, rate_hz)
    except InputError as error:
        message = str(error)
    else:
        message = (
            str(path) if recording.beats or all(len(c.samples) and c.rate_hz > 0 for c in recording.channels) else ""
        )
    assert str(path) in message
