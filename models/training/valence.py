"""Write the published OneR rule of Riganello et al. (2009, figure 2) as a model file.

python models/training/valence.py
"""

from pathlib import Path

from velador.learn import model_file
from velador.learn.classifiers import Rule
from velador.learn.model import Feature, Model, Window, Wording

OUT = Path(__file__).parents[1] / "src" / "velador" / "weights" / "valence.json"

# The figure leaves 29.35 to 29.45 without a label; it goes to the interval above.
RULE = Rule(cuts=[29.35, 46.37, 64.25, 72.45], outcomes=[0, 1, 0, 1, 0])

CARD = Wording(
    title="Valence, by a published rule",
    summary="Calls a feeling positive or negative from one number: the low-frequency share of heart rate variability.",
    data="The OneR rule of Riganello et al. (2009), learned from 26 healthy people who each heard four pieces of "
    "music and named what they felt. Their data is not public, so the rule has not been trained or validated here.",
    performance=(
        "Weak: its authors report 70.3% on 64 recordings of 16 patients, where always answering negative scores "
        "60.9%. That gap could be chance (one-sided p = 0.08).",
    ),
    limits=(
        "It has not been shown to beat chance. It is here because it is the paper's result.",
        "A small change in the measurement flips the label: the rule has five bands, one of them 8 points wide.",
        "The paper used 300 beats during music; a node uses its last 3 to 5 minutes, whatever is happening.",
        "It is not a measure of what this person feels. Base no decision on it.",
    ),
)


def valence() -> Model:
    return Model(
        wording=CARD,
        kind="valence",
        method="oner",
        classes=("negative", "positive"),
        features=(Feature("ppg.hrv.paper_lf_nu"),),  # always in the paper's bands, so any preset will do
        windows={"ppg.hrv": Window(length_s=(190.0, 300.0))},
        baseline=None,
        evidence=None,
        classifier=RULE,
    )


if __name__ == "__main__":
    OUT.write_bytes(model_file.encode(valence()))
