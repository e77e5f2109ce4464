"""A model's answer for each row of a table. Needs numpy alone."""

import numpy as np

from velador.errors import InputError
from velador.files.tables import Table
from velador.learn import columns
from velador.learn.baselines import REPEATS_BASELINE, subtract_baselines
from velador.learn.dataset import is_same, people_of
from velador.learn.model import Model, Prediction


def predict(model: Model, table: Table) -> list[Prediction]:
    """A model with a baseline finds each person's in the table, by the columns and the label that training used."""
    x = columns.feature_matrix(table, model.features)
    is_number = np.array([not feature.categories for feature in model.features])
    is_new = (x == columns.UNKNOWN) & ~is_number
    measured = zip(columns.meta_texts(table, "withheld"), columns.window_mismatches(table, model.windows), strict=True)
    reasons = [withheld or mismatch for withheld, mismatch in measured]
    for row, column in zip(*np.nonzero(is_new), strict=True):
        reasons[row] = f"the model never saw this value of {model.features[column].name}"
    if model.baseline and model.evidence:
        person, label = model.evidence.person or "person", model.evidence.label
        if person not in table or label not in table:
            raise InputError(
                f"{table.path}: the model needs each person's baseline. Add the columns {person!r} and {label!r}, "
                f"with {model.baseline.label!r} in the baseline's rows."
            )
        labels = zip(table.text(label), reasons, strict=True)
        is_baseline = [is_same(text, model.baseline.label) and not reason for text, reason in labels]
        x, unscored, _ = subtract_baselines(table, x, model.features, people_of(table, person), is_baseline)
        unscored = [None if why == REPEATS_BASELINE else why for why in unscored]  # a few values can match by chance
        reasons = [reason or why for reason, why in zip(reasons, unscored, strict=True)]
    if model.method != "oner":  # to OneR a missing value is a branch
        for row in np.flatnonzero(np.isnan(x).mean(axis=1) > 0.5):
            reasons[row] = reasons[row] or "most of the model's features are missing"
    answers = zip(model.predict(x), reasons, strict=True)
    return [Prediction(None, withheld=reason) if reason else answer for answer, reason in answers]
