import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from velador.learn import oner
from velador.learn.model import Feature


@pytest.mark.parametrize("bucket", [6, 7])
def test_prints_and_predicts_what_weka_does(data, train, predict, bucket):
    expectations = sorted((data / "pulse" / "oner").glob("*.expected.json"))
    assert len(expectations) == 11
    for path in expectations:
        name, weka = path.name.split(".")[0], json.loads(path.read_text())[f"bucket_{bucket}"]
        card = train(path.with_name(f"{name}.csv"), "oner", "--bucket", bucket)
        assert card["rule"] == weka["weka_text"].rsplit("\n(", 1)[0], name
        assert [row["label"] for row in predict(path.with_name(f"{name}.probe.csv"))] == weka["probe_predictions"], name


def test_a_value_on_a_cut_goes_up_and_an_unseen_missing_value_is_the_first_class(table, train, predict):
    card = train(table(x=range(8), label=["z"] * 4 + ["a"] * 4), "oner", "--bucket", 2)
    assert card["rule"] == "x:\n\t< 3.5\t-> z\n\t>= 3.5\t-> a"
    assert [row["label"] for row in predict(table(x=[3.49, 3.5, "?"]))] == ["z", "a", "a"]


@given(st.lists(st.tuples(st.none() | st.integers(0, 12), st.integers(0, 2)), min_size=2), st.integers(1, 8))
def test_a_rule_gets_right_as_many_rows_as_it_claims_in_any_row_order(rows, bucket):
    x, y = np.array([[0], *([value] for value, _ in rows)], dtype=float), np.array([0, *(label for _, label in rows)])
    [(rule, correct)] = oner.rules(x, y, [Feature("x")], 3, bucket)
    assert (rule.decide(rule.scores(x, 3)) == y).sum() == correct
    assert oner.rules(x[::-1], y[::-1], [Feature("x")], 3, bucket) == [(rule, correct)]
