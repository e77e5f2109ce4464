import csv
import json

import numpy as np
import pytest
from tests.pulse.synthetic import beat_times, pulse_wave

T = np.arange(12_000) / 100
WAVE = pulse_wave(beat_times(120, 72), 120, 100).round(4)
NOISE = np.random.default_rng(0).normal(size=T.size).round(4)


@pytest.fixture
def table(tmp_path):
    def write(name="wave.csv", **columns):
        np.savetxt(
            tmp_path / name, np.column_stack(list(columns.values())), "%g", ",", header=",".join(columns), comments=""
        )
        return tmp_path / name

    return write


def objects(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_one_bad_file_costs_the_others_nothing(velador, table, tmp_path):
    files = [table(time_s=T, ppg=WAVE), tmp_path / "absent.csv", table("=noise.csv", time_s=T, ppg=NOISE)]
    result = velador("hrv", *files, "--json", "--csv", tmp_path / "out.csv", "--report", tmp_path / "out.html")
    good, bad, noise = objects(result)
    assert result.exit_code == 2
    assert (good["withheld"], round(good["mean_hr_bpm"]), len(good["beats_s"])) == (None, 72, 143)
    assert bad["error"]
    assert (noise["withheld"], noise["mean_hr_bpm"], noise["beats_s"]) == ("no pulse in the signal", None, [])
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    assert [row["rmssd_ms"] for row in rows] == [str(good["rmssd_ms"]), ""]
    assert "no pulse in the signal" in (tmp_path / "out.html").read_text()


def test_windows_first_beats_and_preset(velador, table):
    path = table(ppg=WAVE)
    options = ["--rate=100", "--beats=100", "--window=60", "--step=20", "--preset=paper", "--json"]
    [result] = objects(velador("hrv", path, *options))
    assert (result["beats"], len(result["beats_s"]), result["preset"]) == (100, 143, "paper")
    assert [(window["start_s"], window["end_s"]) for window in result["windows"]] == [(0, 60), (20, 80)]


def test_the_cleanest_pulse_channel_is_used_and_named(velador, table):
    path = table(time_s=T, red=NOISE, ir=WAVE, ecg=NOISE)
    assert objects(velador("hrv", path, "--json"))[0]["channel"] == "ir"
    assert objects(velador("hrv", path, "--json", "--column", "RED"))[0]["withheld"]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"time_s": T, "a": WAVE, "b": WAVE}, "--column"),
        ({"time_s": T, "ECG": WAVE}, "is an ECG"),
        ({"time_s": T, "hr_bpm": 70 + WAVE}, "holds rates"),
        ({"time_s": T * 100, "hr": 70 + NOISE}, "list of heart rates"),
    ],
)
def test_what_is_no_pulse_wave_is_refused(velador, table, columns, message):
    result = velador("hrv", table(**columns))
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr
    assert "wave.csv" in result.stderr


def test_a_recording_is_never_written_over(velador, table):
    first, second = table("a.csv", time_s=T, ppg=WAVE), table("b.csv", time_s=T, ppg=WAVE)
    before = first.read_bytes()
    assert velador("hrv", "--csv", first, second).exit_code == 2
    assert first.read_bytes() == before


@pytest.mark.parametrize(
    ("columns", "figures"),
    [({"time_s": T, "<b>ppg": WAVE}, 4), ({"time_s": T, "ppg": T * np.nan}, 1), ({"rr": 800 + 9 * NOISE[:6]}, 1)],
)
def test_the_report_draws_what_there_is(velador, table, tmp_path, columns, figures):
    assert velador("hrv", table(**columns), "--report", tmp_path / "r.html").exit_code == 0
    page = (tmp_path / "r.html").read_text()
    assert page.count("data:image/png") == figures
    assert "<b>" not in page


def test_inspect_lists_channels_and_events(velador, table):
    path = table(time_s=T, sample=np.arange(T.size), ppg=np.where(T < 1, np.nan, 2), marker=5 * (T == 3))
    [result] = objects(velador("inspect", path, "--json"))
    assert result["channels"] == [
        {"name": "ppg", "rate_hz": 100, "unit": None, "samples": 12_000, "missing": 100, "mean": 2}
    ]
    assert result["events"] == [{"t_s": 3, "label": "5", "duration_s": 0}]
    assert "Events: 5 (1)" in velador("inspect", path).stdout
