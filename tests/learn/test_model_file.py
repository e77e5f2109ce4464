import json
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from velador.errors import InputError
from velador.learn import model_file
from velador.learn.classifiers import Rule
from velador.learn.model import digest

HRV = ["ppg.hrv.mean_hr_bpm", "ppg.hrv.sdnn_ms"]


@pytest.fixture
def saved(table, study, train, tmp_path):
    def save(method="forest", *options, effect=3, names=HRV):
        train(table(**study(effect, names=names)), method, "--person", "person", "--folds", 3, *options)
        return (tmp_path / "model.json").read_bytes()

    return save


def resealed(document):
    return json.dumps(document | {"sha256": digest(document["model"])}).encode()


def test_a_model_survives_saving_and_reformatting_and_its_id_follows_its_content(saved):
    data = saved()
    model = model_file.decode(data)
    assert model_file.encode(model) == data
    assert model_file.decode(json.dumps(json.loads(data), indent=2, sort_keys=True).encode()).card == model.card
    assert model_file.decode(saved("forest", "--seed", 1)).card.id != model.card.id


def test_a_changed_digit_a_cut_file_a_new_version_and_a_huge_file_are_refused(saved):
    data = saved()
    for bad, cause in [
        (data.replace(b'"rows":96', b'"rows":97'), "checksum"),
        (data[:-20], "damaged"),
        (b"\x80\x04pickle", "not a model"),
        (b'{"x":' + b"[" * 100_000, "not a model"),
        (data.replace(b'"version":1', b'"version":2'), "version 2"),
        (data + b" " * model_file.MAX_BYTES, "limit"),
    ]:
        with pytest.raises(InputError, match=cause):
            model_file.decode(bad)


def test_a_tree_that_loops_is_refused(saved):
    document = json.loads(saved())
    document["model"]["classifier"]["trees"][0]["left"][0] = 0
    with pytest.raises(InputError, match="loops"):
        model_file.decode(resealed(document))


@pytest.mark.parametrize("method", ["oner", "mlp", "forest", "pls-knn", "pls-svm"])
def test_any_edit_is_refused_or_still_predicts(saved, method):
    data = saved(method)

    @settings(max_examples=150, suppress_health_check=list(HealthCheck))
    @given(st.data())
    def edit(draw):
        document = json.loads(data)
        parent, key = document["model"], draw.draw(st.sampled_from(["classifier"] * 5 + ["classes", "features"]))
        while isinstance(child := parent[key], dict | list) and child and draw.draw(st.integers(0, 4)):
            parent, key = (
                child,
                draw.draw(st.sampled_from(list(child if isinstance(child, dict) else range(len(child))))),
            )
        shorter = [child[1:]] if isinstance(child, list) else []
        parent[key] = draw.draw(st.sampled_from([*shorter, -7, -1, 0, 3, 10**30, 10**400, 1e308, None, "x", [], [[]]]))
        try:
            model = model_file.decode(resealed(document))
        except InputError:
            return
        answers = model.predict(np.array([[0.0], [3.0], [np.nan]]).repeat(len(model.features), axis=1))
        assert all(answer.label in model.classes or answer.withheld for answer in answers)

    edit()


def test_only_a_model_that_beats_chance_on_features_that_a_node_reports_is_deployable(saved):
    tested = ("oner", "--permutations", 19)
    model_file.check_deployable(model_file.decode(saved(*tested)))
    for data, cause in [
        (saved("oner"), "no permutation test"),
        (saved(*tested, effect=0), "shuffled labels do as well"),
        (saved(*tested, names=["age"]), "no node reports: age"),
        (saved(*tested, names=["ppg.hrv.magic"]), "no node reports"),
    ]:
        with pytest.raises(InputError, match=cause):
            model_file.check_deployable(model_file.decode(data))


def test_the_published_rule_is_the_one_exception_and_its_card_says_how_weak_it_is():
    rule = model_file.shipped("valence")
    model_file.check_deployable(rule)
    assert "could be chance" in rule.card.performance[0]
    with pytest.raises(InputError, match="never validated"):
        model_file.check_deployable(replace(rule, classifier=Rule([50.0], [0, 1])))


def test_predicting_imports_neither_scikit_learn_nor_scipy():
    code = (
        "import sys, numpy, velador.learn.prediction, velador.monitors.inference as inference\n"
        "for model in inference.shipped_models(): model.predict(numpy.zeros((1, len(model.features))))\n"
        "print(sorted({'sklearn', 'scipy'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "[]\n"
