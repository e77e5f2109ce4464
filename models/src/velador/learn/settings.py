"""How a model is fitted and validated. Every default is its paper's."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, Literal

from velador.learn.model import Method

Screen = Literal["states", "both", "none"]

TITLES: dict[Method, str] = {
    "oner": "OneR",
    "mlp": "Multilayer perceptron",
    "forest": "Random forest",
    "pls-knn": "PLS with nearest neighbours",
    "pls-svm": "PLS with an SVM",
}
USED_BY: dict[Method, tuple[str, ...]] = {
    "oner": ("bucket",),
    "mlp": ("bucket", "best", "hidden", "learning_rate", "momentum", "epochs"),
    "forest": ("screen", "trees", "depth", "leaf", "split"),
    "pls-knn": ("components", "neighbours"),
    "pls-svm": ("components", "cost", "sigma"),
}
# The papers give their winners and not their grids. Each grid holds its winner.
GRIDS: dict[Method, dict[str, tuple[float, ...]]] = {
    "oner": {"bucket": (7, 5, 10, 15)},
    "mlp": {"hidden": (5, 3, 10)},
    "forest": {"trees": (10, 25), "depth": (30, 3), "leaf": (4, 1, 10)},
    "pls-knn": {"components": (2, 1, 3), "neighbours": (3, 5, 7)},
    "pls-svm": {"components": (2, 1, 3), "cost": (1.6, 0.4), "sigma": (1.0, 2.0)},
}


@dataclass(frozen=True)
class Settings:
    method: Method
    bucket: int = 7
    best: int = 8
    hidden: int = 5
    learning_rate: float = 0.2
    momentum: float = 0.1
    epochs: int = 1000
    screen: Screen = "states"
    trees: int = 10
    depth: int = 30
    leaf: int = 4
    split: int = 5
    components: int = 2
    neighbours: int = 3
    cost: float = 1.6
    sigma: float = 1.0
    grid: bool = False
    seed: int = 0

    def in_use(self) -> dict[str, float | int | str]:
        return {name: getattr(self, name) for name in (*USED_BY[self.method], "seed")}

    def on_grid(self) -> Iterator["Settings"]:
        grid = GRIDS[self.method]
        for point in product(*grid.values()):
            changes: dict[str, Any] = dict(zip(grid, point, strict=True))
            yield replace(self, grid=False, **changes)


@dataclass(frozen=True)
class Validation:
    folds: int | None = 10  # None leaves one person out at a time
    repeats: int = 5  # one split is noisy at the papers' sizes
    permutations: int = 199
    jobs: int = -1  # processes; -1 for one a core
