"""Time `velador train` and `predict` beside the same work in plain scikit-learn, and measure false alarms.

python tests/benchmarks/learn.py speed    # CPU seconds for the same fits, on tables of the papers' sizes
python tests/benchmarks/learn.py default  # the whole command with its defaults
python tests/benchmarks/learn.py chance   # how often a table with no signal "beats chance"
"""

import resource
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
from sklearn.cross_decomposition import PLSRegression
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GroupKFold, permutation_test_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from velador.files.tables import read_table, write_table
from velador.learn.dataset import Roles
from velador.learn.settings import Settings, Validation
from velador.learn.training import train

# People, recordings a person, windows a recording, features.
MUSIC, FILM, GROUPS = (26, 4, 1, 35), (20, 2, 5, 9), (50, 1, 1, 244)
SIZES = {"oner": MUSIC, "mlp": MUSIC, "forest": FILM, "pls-knn": GROUPS, "pls-svm": GROUPS}
ROLES = Roles("label", "person")


class Components(PLSRegression):
    def fit_transform(self, x, y):
        return self.fit(x, y).transform(x)


def peer(method):
    """scikit-learn has no OneR, and its screen fails when nothing passes, so both take the best by the F test."""
    steps = {"learning_rate_init": 0.2, "momentum": 0.1, "max_iter": 1000, "n_iter_no_change": 1000}
    rest = {
        "mlp": (SelectKBest(k=8), MLPClassifier((5,), "logistic", solver="sgd", batch_size=10**6, **steps)),
        "forest": (SelectKBest(k=4), RandomForestClassifier(10, max_depth=30, min_samples_leaf=4, min_samples_split=5)),
        "pls-knn": (Components(2), StandardScaler(), KNeighborsClassifier(3)),
        "pls-svm": (Components(2), StandardScaler(), SVC(C=1.6, gamma=0.5)),
    }
    return make_pipeline(SimpleImputer(strategy="median"), StandardScaler(), *rest[method])


def study(path, size, effect, seed=0):
    people, recordings, windows, features = size
    rng = np.random.default_rng(seed)
    recording = np.repeat(np.arange(people * recordings), windows)
    person, y = recording // recordings, recording % 2
    x = rng.normal(size=(people, features))[person] + rng.normal(size=(people * recordings, features))[recording]
    x += 0.2 * rng.normal(size=x.shape) + effect * y[:, None] * (np.arange(features) < 4)
    cells = zip(person.tolist(), recording.tolist(), y.tolist(), x.tolist(), strict=True)
    names = [f"f{n}" for n in range(features)]
    write_table(
        path,
        (
            {"person": p, "meta.recording": r, "label": "ab"[c], **dict(zip(names, row, strict=True))}
            for p, r, c, row in cells
        ),
    )
    return x, y, person


def cpu_s(work, *arguments, **options):
    started = time.process_time()
    work(*arguments, **options)
    return time.process_time() - started


def speed(path):
    print("method    rows   velador  scikit-learn  ratio")
    for method, size in list(SIZES.items())[1:]:
        for scale, shuffles in ((1, 2 if method == "mlp" else 19), (20, 1)):
            x, y, people = study(path, (size[0] * scale, *size[1:]), effect=1)
            plan = Validation(repeats=1, permutations=shuffles, jobs=1)
            ours = cpu_s(train, read_table(path), ROLES, Settings(method), plan)
            options = {"groups": people, "cv": GroupKFold(10), "n_permutations": shuffles}
            theirs = cpu_s(permutation_test_score, peer(method), x, y, **options)
            print(f"{method:8} {len(y):5} {ours:8.2f} s {theirs:10.2f} s {theirs / ours:7.1f}")


def default(path):
    velador, model = Path(sys.executable).with_name("velador"), path.with_suffix(".json")
    print("command          wall      CPU")
    for method, size in SIZES.items():
        study(path, size, effect=1)
        for words in (
            ["train", path, "--model", method, "--person", "person", "--out", model],
            ["predict", model, path],
        ):
            started, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
            subprocess.run([velador, *words], check=True, capture_output=True)
            used_s = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2])
            print(f"{words[0]:7} {method:7} {time.perf_counter() - started:5.1f} s {used_s:6.1f} s")


def chance(path, tables=100):
    print(f"of {tables} tables with no signal: mean accuracy, and how many beat chance")
    for method in ("oner", "forest", "pls-svm"):
        results = []
        for seed in range(tables):
            study(path, SIZES[method], effect=0, seed=seed)
            plan = Validation(permutations=19, jobs=1)
            results.append(train(read_table(path), ROLES, Settings(method, seed=seed), plan).evidence)
        accuracy = np.mean([evidence.cross_validation.accuracy_pct for evidence in results])
        print(f"{method:8} {accuracy:.1f}% {sum(evidence.shortfall() is None for evidence in results):4}")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        {"speed": speed, "default": default, "chance": chance}[sys.argv[1]](Path(scratch) / "table.csv")
