"""How well predicted classes match the true ones."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

CLASS_COUNT = 7


@dataclass(frozen=True)
class Score:
    accuracy_pct: float
    macro_f1: float
    recall: list[float]

    def __str__(self) -> str:
        return f"{self.accuracy_pct:.2f}%, macro F1 {self.macro_f1:.3f}"


def score(got: NDArray[Any], truth: NDArray[Any]) -> Score:
    """A face that was withheld, given as -1, counts as wrong."""
    right, said, true = (np.bincount(x, minlength=CLASS_COUNT) for x in (got[got == truth], got[got >= 0], truth))
    return Score(100 * right.sum() / len(truth), (2 * right / (said + true)).mean(), (right / true).tolist())
