"""A model: a classifier, what it must be fed, the evidence for it, and its card."""

import hashlib
import json
from collections.abc import Mapping
from functools import cached_property
from typing import Literal, NamedTuple

import msgspec
import numpy as np

from velador.learn.classifiers import TIED, AnyClassifier, scores_of
from velador.learn.streams import finite, setting_text
from velador.readings import Card, Value
from velador.signals import Floats

Method = Literal["oner", "mlp", "forest", "pls-knn", "pls-svm"]
Interval = tuple[float, float]
SIGNIFICANCE = 0.05
WINDOW_TOLERANCE = 0.1
TIE = "the model's vote is tied"


class Feature(msgspec.Struct, frozen=True, omit_defaults=True):
    name: str
    categories: tuple[str, ...] = ()  # empty for a number


class Window(msgspec.Struct, frozen=True, omit_defaults=True):
    """How one kind of reading was measured in training. What it leaves unsaid may be anything."""

    length_s: Interval | None = None
    settings: dict[str, str] = {}  # such as the HRV preset
    least_trials: float = 0  # in an ERP's average

    def mismatch(self, measured: Mapping[str, Value]) -> str | None:
        """Why a reading with these values is unlike the training rows."""
        for key, wanted in self.settings.items():
            if setting_text(measured.get(key)) != wanted:
                return f"the model was trained with {key} {wanted}, not {setting_text(measured.get(key)) or 'none'}"
        if (finite(measured.get("trials")) or 0) < self.least_trials * (1 - WINDOW_TOLERANCE):
            return f"the model needs an average of about {self.least_trials:.0f} trials"
        length_s = finite(measured.get("window_s")) or 0
        if self.is_longer_than(length_s) or (self.length_s and length_s > self.length_s[1] * (1 + WINDOW_TOLERANCE)):
            return f"the model needs a window of {self.span}, not {length_s:.0f} s"
        return None

    def is_longer_than(self, length_s: float) -> bool:
        return self.length_s is not None and length_s < self.length_s[0] * (1 - WINDOW_TOLERANCE)

    @property
    def span(self) -> str:
        return " to ".join(dict.fromkeys(f"{end:.0f}" for end in self.length_s or ())) + " s"


class Baseline(msgspec.Struct, frozen=True):
    """The model sees each number less its mean over the person's own baseline windows."""

    label: str  # what marks those windows in a table
    windows: int


class Performance(msgspec.Struct, frozen=True):
    """Each person weighs the same, however many rows they have. Tied votes count in `withheld_pct` alone."""

    validation: str
    rows: int
    people: int
    accuracy_pct: float | None
    accuracy_interval_pct: Interval
    majority_pct: float
    sensitivity_pct: float | None
    specificity_pct: float | None
    recall_pct: dict[str, float | None]
    auc: float | None
    withheld_pct: float
    confusion: list[list[float]]  # a row a true class; a column a predicted class, then withheld
    permutations: int
    p_value: float | None

    def shortfall(self) -> str | None:
        """Why this does not show the model to be better than chance."""
        if self.p_value is None:
            return "no permutation test was run"
        if self.p_value > SIGNIFICANCE:
            return f"shuffled labels do as well too often (p = {self.p_value:.3g} over {self.permutations} shuffles)"
        if (self.accuracy_pct or 0) <= self.majority_pct:
            return f"always answering the commonest class does as well ({self.majority_pct:.1f}%)"
        return None


class Evidence(msgspec.Struct, frozen=True):
    label: str
    person: str | None
    positive: str
    candidates: tuple[str, ...]  # the features that the method chose from
    settings: dict[str, float | int | str]
    cross_validation: Performance
    independent_test: Performance | None = None
    comparison: dict[str, Performance] = {}

    def shortfall(self) -> str | None:
        on_test = self.independent_test.shortfall() if self.independent_test else None
        return self.cross_validation.shortfall() or (on_test and f"on the test table, {on_test}")


class Wording(msgspec.Struct, frozen=True):
    """A Card without its id."""

    title: str
    summary: str
    data: str
    performance: tuple[str, ...]
    limits: tuple[str, ...]


class Prediction(NamedTuple):
    label: str | None
    probability: float | None = None
    withheld: str | None = None


class Model(msgspec.Struct, frozen=True, dict=True):
    wording: Wording = msgspec.field(name="card")
    kind: Literal["valence", "arousal", "state"]
    method: Method
    classes: tuple[str, ...]
    features: tuple[Feature, ...]
    windows: dict[str, Window]  # by SOURCE.KIND
    baseline: Baseline | None
    evidence: Evidence | None  # None for a rule that was published, not trained here
    classifier: AnyClassifier

    @cached_property
    def card(self) -> Card:
        checksum = digest(msgspec.to_builtins(self))
        return Card(f"{self.kind}-{self.method}-{checksum[:10]}", **msgspec.structs.asdict(self.wording))

    @property
    def event(self) -> str | None:
        """The stimulus of the ERPs that it reads."""
        return self.windows.get("eeg.erp", Window()).settings.get("event")

    def predict(self, x: Floats) -> list[Prediction]:
        """A row a case and a column a feature: NaN if missing, a category as its index, any baseline subtracted."""
        with np.errstate(all="ignore"):  # a score that overflows matches no class, and so is withheld
            scores = scores_of(self.classifier, x, len(self.classes))
        has_probability = self.classifier.gives_probability
        return [
            Prediction(None, withheld=TIE)
            if outcome == TIED
            else Prediction(self.classes[outcome], round(best, 4) if has_probability else None)
            for outcome, best in zip(self.classifier.decide(scores).tolist(), scores.max(axis=1).tolist(), strict=True)
        ]


def digest(content: object) -> str:
    """The same for the same JSON values, however they are spaced or ordered."""
    return hashlib.sha256(json.dumps(content, sort_keys=True, separators=(",", ":")).encode()).hexdigest()
