import numpy as np
import pytest

METHODS = ["oner", "mlp", "forest", "pls-knn", "pls-svm"]
BY_PERSON = ("--person", "person")
X, LABELS = np.random.default_rng(0).normal(size=12).round(3).tolist(), ["a", "b"] * 6


@pytest.mark.parametrize(
    ("columns", "options", "cause"),
    [
        ({"label": ["a"] * 12}, (), "only one class, 'a'"),
        ({"label": ["a"] * 11 + ["b"]}, (), "too few rows: class 'b' has 1"),
        ({"label": ["a", "b", "A"] * 4}, (), "both 'A' and 'a'"),
        ({"person": ["P1", "P2"] * 6}, BY_PERSON, "too few people: class 'a' has 1"),
        ({"person": ["P1", "P2", "P3", None] * 3}, BY_PERSON, "data row 4 has no 'person'"),
        ({"x": [*X[:4], "oops", *X[5:]]}, (), "'oops' in data row 5, where a number belongs"),
        ({"x": [f"{x} ms" for x in X]}, (), "'0.126 ms' in data row 1, where a number belongs"),
        ({"x": [1e35, *X[1:]]}, (), "a number past"),
        ({"code": [7, 3] * 6}, (), "'code' merely repeats the label"),
        ({"task": ["rest", "maths"] * 6}, (), "'task' merely repeats the label"),
        ({"code": [None, 3, *[7, 3] * 5]}, (), "'code' merely repeats the label"),
        ({"dose": [None, 3] * 6}, (), "'dose' merely repeats the label"),
        ({"person": [1, 1, 2, 2, 3, 3] * 2}, ("--ignore", "person"), "and it repeats"),
        ({"Subject ID": [1, 1, 2, 2, 3, 3] * 2}, (), "is column 'Subject ID' a person's id?"),
        ({"who": [f"V{n // 2}" for n in range(12)]}, (), "is column 'who' a person's id?"),
        ({"meta.person": [1, 1, 2, 2, 3, 3] * 2}, (), "'meta.person' looks like a person's id, and it repeats"),
        ({"person": list("ABCDEFGHIJKL"), "MRN": [*range(12)]}, BY_PERSON, "'MRN' looks like an id too"),
        ({name: [*X[:11], X[1]] for name in "xyz"}, (), "data row 12 is a copy of row 2"),
        ({"when": [f"2027-01-04 10:{n + 10}:00" for n in range(12)]}, (), "holds dates or times"),
        ({}, ("--label", "state"), "no column is named 'state'"),
        ({}, ("--ignore", "x"), "no column is left"),
        ({}, ("--positive", "c"), "not one of the classes"),
        ({}, ("--bucket", 3), "--bucket does not go with --model forest"),
        ({}, ("--grid", "--trees", 3), "--trees does not go with --grid"),
        ({}, ("--baseline", "rest"), "--baseline needs --person"),
    ],
)
def test_a_table_that_cannot_be_trusted_gets_a_message_naming_the_cause(
    table, train, tmp_path, columns, options, cause
):
    assert cause in train(table(**{"x": X, "label": LABELS, **columns}), "forest", *options, fails=True)
    assert not (tmp_path / "model.json").exists()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("x", [[1, 2, 3, 4], [5, 5, 5, 5], [None, 1, None, None]], ids=["plain", "flat", "missing"])
def test_a_tiny_table_trains_and_its_interval_says_how_little_that_means(table, train, predict, method, x):
    path = table(x=x, label=["no", "no", "yes", "yes"])
    card = train(path, method, *(("--epochs", 20) if method == "mlp" else ()), "--permutations", 2, "--grid")
    low, high = card["accuracy_interval_pct"]
    assert high - low > 55
    assert (card["validation"], card["beats_chance"], len(predict(path))) == ("leave one row out", False, 4)


@pytest.mark.parametrize("method", METHODS)
def test_a_text_column_is_a_category_and_an_unseen_one_is_withheld(table, train, predict, method):
    colours = ["red", "green", "blue", "red"] * 10
    labels = ["warm" if colour == "red" else "cold" for colour in colours[:-1]] + ["cold"]
    train(table(colour=colours, label=labels), method, "--folds", 2)
    rows = predict(table(colour=["Red", "blue", "mauve"]))
    assert [row["label"] for row in rows] == ["warm", "cold", None]
    assert "never saw this value of colour" in rows[2]["withheld"]


def test_no_other_file_is_overwritten(table, velador):
    path, other = table(x=X, label=LABELS), table("other.csv", x=X)
    for outputs in (("--out", path), ("--out", other), ("--out", path.with_name("m.json"), "--report", path)):
        before = path.read_bytes(), other.read_bytes()
        assert velador("train", path, "--model", "oner", *outputs).exit_code == 2
        assert (path.read_bytes(), other.read_bytes()) == before


def test_an_accent_encoded_in_two_ways_is_one_class(table, train):
    labels = ["estre\u0301s", *(["calma", "estrés"] * 6)[:11]]
    assert train(table(x=X, label=labels), "oner")["classes"] == ["calma", "estrés"]


def test_one_person_spelled_in_two_ways_is_one_person(table, train):
    people = ["Zoë", "ZOE\u0308", "P1", "p01", "007", "7", *np.repeat(["P10", "P100", "P101"], 2)]
    assert train(table(person=people, x=X, label=LABELS), "oner", *BY_PERSON)["people"] == 6


@pytest.mark.parametrize("ids", [np.repeat(np.r_[1:9, 11:15], [1, 3] * 6), np.tile(range(101, 113), 2)])
def test_numbered_people_are_noticed_whatever_their_column_is_called(table, train, ids):
    assert "is column 'inmate' a person's id?" in train(
        table(inmate=ids, x=X * 2, label=LABELS * 2), "oner", fails=True
    )


def test_a_second_numbering_of_people_is_refused_but_a_table_sorted_by_age_is_not(table, study, train):
    columns = study(people=24)
    assert "'n' looks like an id too" in train(table(**columns, n=np.arange(144) // 6), "oner", *BY_PERSON, fails=True)
    assert train(table(**columns, age=20 + np.arange(144) // 12), "oner", *BY_PERSON)["people"] == 24


def test_scores_are_no_ids_and_their_repeats_no_copies(table, train):
    rng = np.random.default_rng(0)
    scores = {name: rng.integers(0, 3, 120) for name in "xyz"} | {"age": rng.integers(20, 32, 120)}
    assert train(table(**scores, label=LABELS * 10), "oner")["rows"] == 120


def test_leave_one_out_holds_out_a_person(table, study, train):
    assert train(table(**study()), "oner", *BY_PERSON, "--leave-one-out")["validation"] == "leave one person out"


def test_an_independent_table_is_scored_and_must_pass_too(table, study, train):
    options = (table(**study()), "oner", *BY_PERSON, "--permutations", 19, "--test")
    good = train(*options, table("test.csv", **study(seed=1, prefix="Q", people=10)))
    assert (good["independent_test"]["people"], good["beats_chance"]) == (10, True)
    assert good["independent_test"]["accuracy_pct"] > 85
    assert not train(*options, table("test.csv", **study(seed=1, prefix="Q", effect=0)))["beats_chance"]


def test_a_test_table_that_shares_people_or_rows_is_refused(table, study, train):
    options = (table(**study()), "oner", *BY_PERSON, "--test")
    assert "shares people" in train(*options, table("test.csv", **study(seed=1, prefix="p")), fails=True)
    assert "also in the training table" in train(*options, table("test.csv", **study(prefix="Q")), fails=True)


def test_the_forest_compares_hrv_alone_expression_alone_and_both(table, study, train):
    columns = study(names=["camera.hrv.mean_hr_bpm"]) | study(0, seed=1, names=["camera.expression.negative_pct"])
    card = train(table(**columns), "forest", *BY_PERSON)
    scores = {name: part["accuracy_pct"] for name, part in card["comparison"].items()}
    assert scores["expression alone"] < 70 < min(scores["HRV alone"], scores["both"])
    assert scores["both"] == card["accuracy_pct"]


def test_a_feature_that_the_label_was_cut_from_is_named_on_the_card(table, train):
    card = train(table(score=X, label=["high" if x > 0 else "low" for x in X]), "oner", "--bucket", 2)
    assert any("score alone separates the classes" in limit for limit in card["limits"])


def test_mixed_presets_are_refused_and_other_windows_withheld(table, study, train, predict):
    columns = study(names=["ppg.hrv.sdnn_ms"]) | {"meta.ppg.hrv.window_s": [300] * 96}
    mixed = table(**columns, **{"meta.ppg.hrv.preset": ["kubios", "paper"] * 48})
    assert "preset has kubios, paper" in train(mixed, "oner", *BY_PERSON, fails=True)
    train(table(**columns), "oner", *BY_PERSON)
    rows = predict(table(**{"ppg.hrv.sdnn_ms": [9, 9], "meta.ppg.hrv.window_s": [295, 60]}))
    assert [row["withheld"] for row in rows] == [None, "the model needs a window of 300 s, not 60 s"]


def test_a_row_whose_measurement_was_withheld_is_counted_and_never_scored(table, train, predict):
    path = table(x=X, label=LABELS, **{"meta.withheld": ["railed", *[None] * 11]})
    card = train(path, "oner")
    assert (card["rows"], predict(path)[0]["withheld"]) == (11, "railed")
    assert "Rows left out because the row's measurement was withheld: 1." in card["limits"]


def with_baselines(people=12):
    """People differ far more than states do."""
    rng, labels = np.random.default_rng(0), ["rest", "calm", "tense"] * people
    rates = np.repeat(rng.uniform(50, 100, people), 3) + np.tile([0, 0, 6], people) + rng.normal(0, 0.5, 3 * people)
    return {"person": np.repeat([f"P{n}" for n in range(people)], 3).tolist(), "label": labels, "hr": rates.tolist()}


def test_a_baseline_is_subtracted_and_never_scored(table, train, predict):
    card = train(table(**with_baselines()), "oner", *BY_PERSON, "--baseline", "rest")
    assert (card["classes"], card["rows"], card["accuracy_pct"]) == (["calm", "tense"], 24, 100)
    rows = predict(table(person=["A", "A", "A", "B"], label=["rest", None, None, None], hr=[120, 120.5, 127, 70]))
    assert [row["label"] for row in rows] == [None, "calm", "tense", None]
    assert rows[3]["withheld"] == "this person has no baseline"


def test_a_row_that_repeats_or_overlaps_the_baseline_is_left_out(table, train):
    columns = with_baselines() | {"meta.start_s": [0, 300, 600] * 12, "meta.end_s": [300, 600, 900] * 12}
    columns["hr"][1], columns["meta.start_s"][4] = columns["hr"][0], 270
    assert train(table(**columns), "oner", *BY_PERSON, "--baseline", "rest")["rows"] == 22


def test_a_table_without_the_models_features_is_refused(table, study, train, velador, tmp_path):
    train(table(**study()), "pls-svm", *BY_PERSON)
    result = velador("predict", tmp_path / "model.json", table(f0=[1.0], f2=[2.0]))
    assert (result.exit_code, "missing: f1" in result.stderr) == (2, True)


@pytest.mark.parametrize(("method", "section"), [("oner", "The rule"), ("pls-knn", "The PLS plane")])
def test_the_report_draws_the_evidence_and_keeps_labels_as_text(table, study, train, tmp_path, method, section):
    columns = study()
    columns["label"] = np.where(columns["label"] == "calm", "<b>$\\bad$", "tense")
    train(table(**columns), method, *BY_PERSON, "--report", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert page.count("<img") == 3
    assert section in page
    assert "<b>" not in page
