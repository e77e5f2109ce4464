import csv
import json
from datetime import datetime, timezone

import numpy as np
import pytest
from tests.camera import scenes
from tests.pulse.synthetic import beat_times, pulse_wave

from velador.errors import InputError
from velador.learn import model_file
from velador.learn.feature_sets import FEATURE_SETS, REPORTED
from velador.monitors.inference import InferenceMonitor
from velador.monitors.ppg import PpgMonitor
from velador.pulse.hrv import hrv_from_intervals
from velador.readings import Reading
from velador.signals import Chunk

NOON_S = datetime(2027, 1, 4, 12, tzinfo=timezone.utc).timestamp()


@pytest.fixture
def features(velador, tmp_path):
    """Gives the rows of features.csv, or with `fails` the message."""

    def run(labels, *options, fails=False):
        result = velador("features", labels, "--out", tmp_path / "features.csv", *options)
        assert result.exit_code == (2 if fails else 0), result.output
        return result.stderr if fails else list(csv.DictReader((tmp_path / "features.csv").read_text().splitlines()))

    return run


@pytest.fixture
def intervals(table):
    def write(name, seconds, bpm, seed=0):
        return table(name, rr_ms=1000 * np.diff(beat_times(seconds, bpm, seed, scatter=0.02))).name

    return write


@pytest.fixture
def export(tmp_path):
    def write(readings, **keys):
        lines = (
            {
                "node": "bed1",
                "seq": seq,
                "person": "P1",
                "time": datetime.fromtimestamp(NOON_S + r.t_s, timezone.utc).isoformat(),
            }
            | {"kind": r.kind, "source": r.source, "values": r.values, "withheld": r.withheld, "channel": r.channel}
            | keys
            for seq, r in enumerate(readings)
        )
        (tmp_path / "export.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
        return tmp_path / "export.jsonl"

    return write


def stored_hrv(until_s):
    """As a node that starts at noon reports it. The heart rate tells the time."""
    values = ({"window_s": min(t_s, 300), "preset": "kubios", "mean_hr_bpm": t_s} for t_s in range(30, until_s, 30))
    return [Reading(own["mean_hr_bpm"], "hrv", "ppg", own) for own in values]


def column(rows, name):
    return [float(row[name]) for row in rows]


def test_the_sets_are_the_papers_and_a_node_reports_every_key():
    assert len(FEATURE_SETS["hrv"]["ppg.hrv"]) == 35
    assert all(set(names) <= set(REPORTED[kind]) for keys in FEATURE_SETS.values() for kind, names in keys.items())
    assert set(REPORTED["ppg.hrv"]) <= set(hrv_from_intervals([800] * 20).values())


def test_windows_lie_inside_their_labelled_stretch_and_other_columns_are_joined(table, intervals, features):
    name = intervals("p1.csv", 600, 70)
    spans = {"start_s": [0, 360], "end_s": [360, 480], "gender": ["f", "f"]}
    rows = features(table(person=["007"] * 2, label=["calm", "tense"], file=[name] * 2, **spans))
    assert [(row["person"], row["label"], row["gender"]) for row in rows] == [("007", "calm", "f")] * 3 + [
        ("007", "tense", "f")
    ]
    assert column(rows, "meta.start_s") == [0, 30, 60, 360]
    assert column(rows, "meta.ppg.hrv.window_s") == [300, 300, 300, 120]
    assert column(rows, "ppg.hrv.mean_hr_bpm") == pytest.approx([70] * 4, abs=0.5)


def test_the_oner_papers_window_is_300_beats_in_its_own_bands(table, intervals, features):
    files = [intervals("long.csv", 400, 80), intervals("short.csv", 100, 80)]
    [row] = features(table(person=["A", "B"], label=["x", "y"], file=files), "--beats", 300, "--preset", "paper")
    assert (row["meta.ppg.hrv.preset"], float(row["meta.ppg.hrv.window_s"])) == ("paper", pytest.approx(224, abs=2))


def test_a_file_and_a_nodes_stored_readings_give_the_same_features(table, features, export):
    wave = pulse_wave(beat_times(335, 66, scatter=0.02), 335, 50)
    name = table("wave.csv", time_s=np.arange(len(wave)) / 50, ppg=wave).name
    from_file = features(table(person=["P1"], label=["calm"], file=[name]), "--set", "hrv-8")
    stored = export(PpgMonitor().feed(Chunk(0.0, 50.0, wave[:, None], ("ppg",))))
    from_node = features(table(person=["P1"], label=["calm"]), "--set", "hrv-8", "--readings", stored)
    assert len(from_file) == 2
    for key in FEATURE_SETS["hrv-8"]["ppg.hrv"]:
        assert column(from_node, f"ppg.hrv.{key}") == pytest.approx(
            column(from_file, f"ppg.hrv.{key}"), rel=0.03, abs=0.3
        )


def test_a_model_trained_on_recordings_runs_on_a_nodes_readings(table, intervals, features, train, tmp_path):
    study = [(f"P{n}", label, 60 + n + rise) for n in range(10) for label, rise in (("calm", 0), ("tense", 25))]
    files = [intervals(f"{n}.csv", 130, bpm, seed=n) for n, (_, _, bpm) in enumerate(study)]
    people, labels, _ = zip(*study, strict=True)
    features(table(person=people, label=labels, file=files), "--window", 100, "--set", "hrv-8")
    train(tmp_path / "features.csv", "oner", "--person", "person", "--permutations", 19)
    model = model_file.decode((tmp_path / "model.json").read_bytes())
    model_file.check_deployable(model)
    wave, monitor = pulse_wave(beat_times(125, 90), 125, 50), InferenceMonitor(model)
    readings = PpgMonitor(window_s=100).feed(Chunk(0.0, 50.0, wave[:, None], ("ppg",)))
    assert [state.values.get("label") for r in readings for state in monitor.feed(r)] == [None, None, "tense", "tense"]

    features(table(person=people, label=labels, file=files), "--window", 100, "--per", "person")
    assert train(tmp_path / "features.csv", "oner", "--person", "person", "--permutations", 19)["rows"] == 20
    with pytest.raises(InputError, match="each person's mean"):
        model_file.check_deployable(model_file.decode((tmp_path / "model.json").read_bytes()))


def test_a_stored_window_that_straddles_two_labels_has_neither(table, features, export):
    times = {"start": ["2027-01-04T12:00Z", "2027-01-04 13:06"], "end": ["2027-01-04T13:06+01:00", "2027-01-04 13:12"]}
    labels, stored = (
        table(person=["P1", "p1"], label=["calm", "tense"], **times),
        export(stored_hrv(900), simulated=True),
    )
    assert "has no time zone" in features(labels, "--readings", stored, fails=True)
    rows = features(labels, "--readings", stored, "--timezone", "Europe/Madrid")
    assert column(rows, "ppg.hrv.mean_hr_bpm") == [300, 330, 360, 660, 690, 720]
    assert column(rows, "meta.simulated") == [1] * 6


def test_readings_with_an_uncertain_time_get_no_timed_label(table, features, export):
    labels = table(person=["P1"], label=["calm"], start=["2027-01-04T12:00Z"])
    assert "clock was uncertain" in features(
        labels, "--readings", export(stored_hrv(900), time_uncertain=True), fails=True
    )


def test_a_stored_erp_is_its_last_average_and_a_node_runs_its_model_on_that_event(
    table, features, export, train, tmp_path
):
    def erp(t_s, uv, trials=40):
        peaks = [({"event": event, "trials": trials, "n170_uv": own}) for event, own in (("face", uv), ("house", 0))]
        return [Reading(t_s, "erp", "eeg", values, channel=channel) for values in peaks for channel in ("P7", "P8")]

    labels, stored = table(person=["P1"], label=["case"]), export(erp(10, -9, trials=5) + erp(20, -4))
    assert "several events (face, house)" in features(labels, "--set", "erp", "--readings", stored, fails=True)
    [row] = features(labels, "--set", "erp", "--readings", stored, "--event", "face")
    assert (row["eeg.erp.P8.n170_uv"], row["meta.eeg.erp.event"], row["meta.eeg.erp.trials"]) == ("-4.0", "face", "40")

    cohort = {"label": ["case"] * 10 + ["control"] * 10, "eeg.erp.P8.n170_uv": range(-10, 10)}
    train(table(**cohort, **{"meta.eeg.erp.event": ["face"] * 20, "meta.eeg.erp.trials": [40] * 20}), "oner")
    monitor = InferenceMonitor(model_file.decode((tmp_path / "model.json").read_bytes()))
    states = [state for reading in erp(10, -9, trials=5) + erp(20, -4) for state in monitor.feed(reading)]
    assert [s.withheld or s.values["label"] for s in states] == [
        "the model needs an average of about 40 trials",
        "case",
    ]


def test_a_skin_trace_gives_the_cameras_hrv_over_180_s(table, features):
    t = np.arange(212 * 30) / 30
    skin = scenes.trace(t, scenes.blood(t, scenes.beat_times(215)), noise=0.005)
    colours = {f"cheek{n}_{c}": skin[:, n, k] for n in range(skin.shape[1]) for k, c in enumerate("rgb")}
    labels = table(person=["A"], label=["calm"], file=[table("trace.csv", t_s=t, **colours).name])
    rows = features(labels, "--set", "camera-hrv")
    assert column(rows, "meta.camera.hrv.window_s") == pytest.approx([180, 180], abs=1)
    assert column(rows, "camera.hrv.mean_hr_bpm") == pytest.approx([70, 70], abs=1)
    assert "holds no expression" in features(labels, "--set", "video", fails=True)


def test_erp_runs_pool_into_a_row_a_person_with_their_scores(data, table, features):
    runs = [data / "neuro" / "eeg_muse" / f"n170_s1_ses1_run{n}.csv.gz" for n in (1, 2)]
    [row] = features(table(person=["A"] * 2, label=["x"] * 2, file=runs, rpq=[None, 12]), "--set", "erp", "--event", 2)
    assert 150 <= float(row["eeg.erp.TP9.n170_ms"]) <= 350
    assert (float(row["rpq"]), int(row["meta.eeg.erp.trials"]) > 100) == (12, True)


def test_a_step_test_gives_its_medians(data, table, features):
    labels = table(person=["A"], label=["x"], file=[data / "neuro" / "eog_steps" / "s1_steps_30deg.csv.gz"])
    [row] = features(labels, "--set", "saccades")
    assert all(float(row[f"eog.step_test.{key}"]) > 0 for key in ("latency_ms", "peak_velocity_deg_s", "ica_rmse"))
    assert row["meta.eog.step_test.step_deg"] == "30"


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({}, "label the same signal"),
        ({"start_s": [0, 50], "end_s": [60, 99]}, "label the same signal"),
        ({"person": ["A", "B"], "start_s": [0, 60], "end_s": [60, 99]}, "each file to one person"),
        ({"start_s": [60, 70], "end_s": [50, 99]}, "does not end after it starts"),
        ({"start_s": [500, 600], "end_s": [600, 700]}, "none of its rows gave any features"),
        ({"file": ["a.csv", "b.csv"]}, "data row 2: no file"),
        ({"person": ["A", None]}, "data row 2 has no person"),
        ({"start": ["2027-01-04T12:00Z"] * 2}, "Give start_s and end_s"),
    ],
)
def test_labels_that_cannot_be_trusted_get_a_message(table, intervals, features, columns, cause):
    plain = {"person": ["A", "A"], "label": ["calm", "tense"], "file": [intervals("a.csv", 100, 70)] * 2}
    assert cause in features(table(**plain | columns), fails=True)


def test_a_recording_is_not_overwritten(table, intervals, velador, tmp_path):
    labels = table(person=["A"], label=["calm"], file=[intervals("a.csv", 100, 70)])
    before = (tmp_path / "a.csv").read_bytes()
    assert velador("features", labels, "--out", tmp_path / "a.csv").exit_code == 2
    assert (tmp_path / "a.csv").read_bytes() == before
