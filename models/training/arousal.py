"""Train the shipped arousal forest, by the path that a site's own model takes.

    python models/training/arousal.py STATES_FOLDER

STATES_FOLDER holds stress_predict_rr.csv.gz: `subject,phase,label,time_s,rr_ms,ok`, the beat intervals of the
Stress-Predict Dataset's wrist PPG, with `time_s` from the start of each phase.

Each person's first usable rest is their baseline, as on a node. The data set's own "baseline" phase is left out:
people filled in questionnaires then, with a faster heart than at rest, and a forest that starts from it calls anyone
high who stays as they were. So is hyperventilation, a short breathing task. Windows are a node's 300 s and do not
overlap, which keeps the long interview from outweighing the rests. A window counts only if a node could have used it.
"""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from velador.files.tables import read_table, write_table
from velador.learn import model_file
from velador.learn.dataset import Roles
from velador.learn.feature_rows import Row, hrv_readings, rows_of
from velador.learn.feature_sets import FEATURE_SETS
from velador.learn.labels import Span
from velador.learn.model import Model
from velador.learn.settings import Settings, Validation
from velador.learn.training import train
from velador.signals import Beats

OUT = Path(__file__).parents[1] / "src" / "velador" / "weights" / "arousal.json"
WINDOW_S = 300.0
LABELS = {"stroop": "high", "interview": "high", "rest1": "low", "rest2": "low", "rest3": "low"}
SOURCE = (
    "wrist PPG of the Stress-Predict Dataset (Iqbal et al., Sensors 22(21):8135, 2022; MIT licence). "
    "High is a Stroop test or an interview, and low is the rest between tasks: the labels name a task, not a feeling."
)
LIMITS = (
    "It compares a person with their first four or five usable minutes, and assumes that they were at rest then.",
    "It learned from volunteers, not patients. Talking, moving, pain, fever and drugs also change the heart rate.",
)


def windows(folder: Path) -> Iterator[Row]:
    table = read_table(folder / "stress_predict_rr.csv.gz")
    people, phases = np.array(table.text("subject")), np.array(table.text("phase"))
    recordings = dict.fromkeys(zip(people.tolist(), phases.tolist(), strict=True))
    have_baseline = set()
    for number, (person, phase) in enumerate(recordings, 1):
        if phase in LABELS:
            rows = (people == person) & (phases == phase)
            beats = Beats.from_intervals(*(table.numbers(name)[rows] for name in ("rr_ms", "ok", "time_s")))
            span = Span(number, person, LABELS[phase])
            readings = hrv_readings(beats, span, WINDOW_S, WINDOW_S, "kubios")
            found = rows_of(readings, span, FEATURE_SETS["hrv-8"], WINDOW_S, source=phase)
            usable = [row for row in found.rows if None not in row.values()]
            if usable and span.label == "low" and person not in have_baseline:
                have_baseline.add(person)
                usable = [row | {"label": "baseline"} for row in usable]
            yield from usable


def arousal(folder: Path, validation: Validation) -> Model:
    with tempfile.TemporaryDirectory() as scratch:
        write_table(Path(scratch) / "windows.csv", windows(folder))
        table = read_table(Path(scratch) / "windows.csv")
    roles = Roles("label", "person", baseline="baseline")
    trained = train(table, roles, Settings("forest"), validation, positive="high", title="Arousal", source=SOURCE)
    wording = replace(trained.model.wording, limits=(*LIMITS, *trained.model.wording.limits))
    return replace(trained.model, kind="arousal", wording=wording)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Train the shipped arousal forest.")
    parser.add_argument("states_folder", type=Path)
    model = arousal(parser.parse_args().states_folder, Validation(repeats=20, permutations=999))
    OUT.write_bytes(model_file.encode(model))
    print(model.card.summary, model.card.data, *model.card.performance, *model.card.limits, sep="\n")
