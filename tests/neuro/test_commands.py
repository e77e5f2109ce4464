import csv
import json

import numpy as np
import pytest
from tests.neuro.generated import HEADBAND, eeg, marker_codes, steps, write_csv, write_edf

from velador.neuro.simulated import eased


def objects(result):
    assert result.exit_code == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


@pytest.fixture(scope="module")
def cap(tmp_path_factory):
    return write_edf(tmp_path_factory.mktemp("cap") / "cap.edf", *eeg(seconds=80, blinks=0.3))


@pytest.fixture
def cohort(tmp_path):
    for n in range(8):
        samples, events = eeg(HEADBAND, 30, seed=n)
        write_edf(tmp_path / f"{n:03}_run1.edf", samples, events[: 2 if n == 7 else None])
    (tmp_path / "runs.csv").write_text(
        "Person;File;Group\n" + "".join(f"{n:03};{n:03}_*.edf;{'xy'[n % 2]}\n" for n in range(8))
    )
    (tmp_path / "scores.csv").write_text("person,ehs_total\n" + "".join(f"{n:03},{n - 3}\n" for n in range(8, -1, -1)))
    return [
        "erp",
        "--event=a",
        "--cohort",
        tmp_path / "runs.csv",
        "--scores",
        tmp_path / "scores.csv",
        "--table",
        tmp_path / "out.csv",
    ]


def test_erp_keeps_the_contract(velador, cap):
    [result] = objects(velador("erp", cap, "--event", "A", "--event", "both=a+b", "--json"))
    assert (result["file"], result["withheld"], result["trials"]) == (str(cap), None, 40)
    assert result["times_ms"] == list(range(-200, 801, 2))
    assert len(result["average_uv"]["Pz"]) == 501
    assert result["peaks"]["Pz"]["p300_ms"] == pytest.approx(320, abs=20)
    assert result["other_conditions"][0]["trials"] == 59


def test_erp_windows_and_polarity_can_be_set(velador, cap):
    [result] = objects(velador("erp", cap, "--p300-ms", 120, 220, "--p300-polarity", "negative", "--json"))
    assert result["peaks"]["P8"]["p300_ms"] == result["peaks"]["P8"]["n170_ms"]


def test_erp_says_what_it_removed_and_draws_it(velador, cap, tmp_path):
    result = velador("erp", cap, "--exclude", "o1", "--report", tmp_path / "out.html")
    assert "Left out O1: excluded." in result.stdout
    assert "ICA removed blinks" in result.stdout
    assert (tmp_path / "out.html").read_text().count("<img") == 3


def test_erp_of_a_table_with_no_unit_is_withheld_unless_it_looks_like_microvolts(velador, tmp_path):
    samples, events = eeg(["Cz", "Pz"], 30)
    volts = {name: row / 1000 for name, row in samples.items()}
    path = write_csv(tmp_path / "mv.csv", 250, **volts, marker=marker_codes(events, 7500))
    [bare] = objects(velador("erp", path, "--json", "--report", tmp_path / "out.html"))
    assert ("--unit" in bare["withheld"], bare["peaks"], bare["trials"]) == (True, None, 0)
    assert objects(velador("erp", path, "--unit", "mV", "--json"))[0]["trials"] == 14


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--event", "c"], "one of: a, b"),
        (["--exclude", "X9"], "'X9'"),
        (["--n170-ms", 300, 100], "N170 window"),
        ([], "twice"),
    ],
)
def test_erp_refuses_bad_input(velador, cap, words, message):
    result = velador("erp", cap, *(words or [cap]))
    assert (result.exit_code, message in result.stderr) == (2, True)


def test_a_cohort_gives_a_row_a_person_that_train_takes(velador, cohort, tmp_path):
    people = objects(velador(*cohort, "--json"))
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    assert [(row["person"], float(row["ehs_total"])) for row in rows] == [(f"{n:03}", n - 3) for n in range(8)]
    assert sum(name.startswith("eeg.erp.") for name in rows[0]) == 16
    assert float(rows[2]["eeg.erp.TP10.n170_uv"]) == people[2]["peaks"]["TP10"]["n170_uv"]
    assert "too few markers" in rows[7]["meta.withheld"]
    words = "--model pls-knn --label Group --person person --permutations 0 --json".split()  # noqa: SIM905
    [card] = objects(velador("train", tmp_path / "out.csv", *words, "--out", tmp_path / "model.json"))
    assert "ehs_total" in card["features"]
    assert "exists" in velador(*cohort).stderr


def test_scores_are_joined_after_a_spreadsheet_has_dropped_the_zeros(velador, cohort, tmp_path):
    (tmp_path / "scores.csv").write_text("person,ehs_total\n" + "".join(f"{n},{n - 3}\n" for n in range(8)))
    objects(velador(*cohort, "--json"))
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    assert [(row["person"], float(row["ehs_total"])) for row in rows] == [(f"{n:03}", n - 3) for n in range(8)]


def test_a_model_withholds_on_peaks_that_were_measured_another_way(velador, cohort, tmp_path):
    model, other = tmp_path / "model.json", tmp_path / "other.csv"
    objects(velador(*cohort, "--json"))
    objects(velador(*cohort[:-1], other, "--reference", "none", "--p300-ms", 250, 500, "--json"))
    words = "--model pls-knn --label Group --person person --permutations 0 --json".split()  # noqa: SIM905
    objects(velador("train", tmp_path / "out.csv", *words, "--out", model))
    assert objects(velador("predict", model, tmp_path / "out.csv", "--json"))[0]["label"]
    reason = objects(velador("predict", model, other, "--json"))[0]["withheld"]
    assert reason == "the model was trained with preset default, not reference none and p300 positive 250 500"


@pytest.mark.parametrize(
    ("name", "line", "message"),
    [
        ("runs.csv", "009;000_run1.edf;x", "again for 009"),
        ("runs.csv", "009;nothing.edf;x", "no file matches"),
        ("scores.csv", "001,50", "both"),
    ],
)
def test_a_cohort_that_contradicts_itself_is_refused(velador, cohort, tmp_path, name, line, message):
    (tmp_path / name).write_text((tmp_path / name).read_text() + line + "\n")
    result = velador(*cohort)
    assert (result.exit_code, message in result.stderr, (tmp_path / "out.csv").exists()) == (2, True, False)


def step_file(folder, name, *settings, counts=False, **more):
    stimulus, eye = steps(*settings, **more)
    eog = {"eog_h": 30_000 - 400 * eye} if counts else {"eog_deg": eye}
    return write_csv(folder / f"{name}.csv", 200, stimulus_deg=stimulus, **eog)


def test_saccades_gives_an_object_a_file_and_draws_each_kind(velador, tmp_path):
    x = 10 * eased((np.arange(1000) / 500 - 1) / 0.05) + np.random.default_rng(0).normal(0, 0.01, 1000)
    files = step_file(tmp_path, "steps", 400, 20), write_csv(tmp_path / "gaze.csv", 500, x_deg=x, y_deg=0 * x)
    files += (write_csv(tmp_path / "flat.csv", 500, eog_deg=0 * x),)
    test, gaze, flat = objects(velador("saccades", *files, "--json", "--report", tmp_path / "out.html"))
    assert (test["steps"], test["answered_steps"], len(test["saccades"])) == (20, 20, 20)
    assert gaze["saccades"][0]["amplitude_deg"] == pytest.approx(10, abs=0.1)
    assert (bool(flat["withheld"]), flat["saccades"], gaze["ica_rmse"]) == (True, None, None)
    assert (tmp_path / "out.html").read_text().count("<img") == 3
    assert "20 of 20 answered" in velador("saccades", *files).stdout


@pytest.mark.parametrize(("name", "scale"), [("stimulus", 1 / 20), ("target", 3), ("stimulus_deg", 35)])
def test_a_target_in_codes_or_pixels_calibrates_nothing(velador, tmp_path, name, scale):
    stimulus, eye = steps(400, 20)
    path = write_csv(tmp_path / "steps.csv", 200, eog_h=400 * eye, **{name: stimulus * scale})
    [result] = objects(velador("saccades", path, "--json"))
    assert (bool(result["withheld"]), result["peak_velocity_deg_s"]) == (True, None)


def test_a_calibration_run_scales_the_test(velador, tmp_path):
    calibration, test = (
        step_file(tmp_path, "c", 450, 30, counts=True),
        step_file(tmp_path, "t", 300, 20, counts=True, gain=0.8),
    )
    [result] = objects(velador("saccades", test, "--calibration", calibration, "--json"))
    assert (result["gain"], result["self_calibrated"]) == (pytest.approx(0.8, abs=0.02), False)
    flat = write_csv(tmp_path / "flat.csv", 200, eog_h=np.zeros(1000))
    assert "flat.csv: It cannot serve" in velador("saccades", test, "--calibration", flat).stderr


def test_pooled_step_sizes_give_the_main_sequence(velador, tmp_path):
    files = [step_file(tmp_path, size, 500 * (1 - np.exp(-size / 14)), size) for size in (10, 20, 30, 60)]
    [result] = objects(velador("saccades", *files, "--pool", "--json"))
    assert [size["step_deg"] for size in result["by_step"]] == [10, 20, 30, 60]
    assert result["main_sequence"] == pytest.approx({"v_max_deg_s": 500, "c_deg": 14}, rel=0.06)
    assert "different step sizes" in velador("saccades", *files, "--cohort").stdout


def test_a_cohort_splits_into_slow_and_normal(velador, tmp_path):
    files = [step_file(tmp_path, n, speed, seed=n) for n, speed in enumerate([70, 75, 80, 85, 500, 550, 600, 650])]
    results = objects(velador("saccades", *files, "--cohort", "--json", "--report", tmp_path / "out.html"))
    assert [result["group"] for result in results] == ["low"] * 4 + ["high"] * 4


@pytest.mark.parametrize(("names", "message"), [("xy", "--deg-per-unit"), ("abc", "--horizontal")])
def test_saccades_does_not_guess_units_or_channels(velador, tmp_path, names, message):
    result = velador("saccades", write_csv(tmp_path / "a.csv", 200, **dict.fromkeys(names, steps(400)[1])))
    assert (result.exit_code, message in result.stderr) == (2, True)
