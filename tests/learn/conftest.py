import json

import numpy as np
import pytest

from velador.files.tables import write_table


@pytest.fixture
def table(tmp_path):
    """Writes columns as a CSV file."""

    def write(name="table.csv", /, **columns):
        cells = [np.asarray(column, dtype=object).tolist() for column in columns.values()]
        write_table(tmp_path / name, [dict(zip(columns, row, strict=True)) for row in zip(*cells, strict=True)])
        return tmp_path / name

    return write


@pytest.fixture
def study():
    """Columns of a study: each person has a calm and a tense recording, each of near-identical windows."""

    def make(effect=3.0, people=16, windows=3, seed=0, prefix="P", names=("f0", "f1", "f2")):
        rng = np.random.default_rng(seed)
        state = np.tile(np.repeat([0, 1], windows), people)
        features = np.repeat(rng.normal(size=(2 * people, len(names))), windows, axis=0)
        features += 0.05 * rng.normal(size=features.shape) + effect * state[:, None]
        return {
            "person": np.repeat([f"{prefix}{n}" for n in range(people)], 2 * windows),
            "label": np.array(["calm", "tense"])[state],
            **dict(zip(names, features.T, strict=True)),
        }

    return make


@pytest.fixture
def train(velador, tmp_path):
    """Runs `velador train` quickly, into model.json. Gives the card, or with `fails` the message."""

    def run(path, model, *options, fails=False):
        quick = ("--permutations", 0, "--repeats", 1, "--jobs", 1)
        result = velador("train", path, "--model", model, "--out", tmp_path / "model.json", "--json", *quick, *options)
        assert result.exit_code == (2 if fails else 0), result.output
        return result.stderr if fails else json.loads(result.stdout)

    return run


@pytest.fixture
def predict(velador, tmp_path):
    def run(path):
        result = velador("predict", tmp_path / "model.json", path, "--json")
        assert result.exit_code == 0, result.output
        return [json.loads(line) for line in result.stdout.splitlines()]

    return run
