import runpy
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace
from tests.pulse.synthetic import beat_times, pulse_wave

from velador.learn import model_file
from velador.learn.classifiers import Forest, Rule, Scaling, Tree
from velador.learn.model import TIE, Baseline, Feature, Window
from velador.learn.settings import Validation
from velador.learn.streams import IRREGULAR
from velador.monitors.inference import AFTER_BASELINE, COLLECTING_BASELINE, InferenceMonitor, shipped_models
from velador.monitors.ppg import PpgMonitor
from velador.readings import Reading
from velador.signals import Chunk

TRAINING = Path(__file__).parents[2] / "models" / "training"
VALENCE = model_file.shipped("valence")
RISE = replace(
    VALENCE,
    kind="state",
    classes=("same", "faster"),
    features=(Feature("ppg.hrv.mean_hr_bpm"),),
    windows={"ppg.hrv": Window((300, 300), {"preset": "kubios"})},
    baseline=Baseline("rest", 1),
    classifier=Rule([5.0], [0, 1]),
)


def hrv(t_s, withheld=None, source="ppg", **values):
    return Reading(t_s, "hrv", source, {"window_s": 300.0, "preset": "kubios"} | values, withheld)


def answer(monitor, reading):
    [state] = monitor.feed(reading)
    assert (state.model, state.kind, state.t_s) == (monitor.model.card.id, monitor.model.kind, reading.t_s)
    assert bool(state.values) != bool(state.withheld)
    return state.withheld or state.values["label"]


def test_valence_follows_the_published_rule_in_the_papers_bands():
    shares = {"negative": [0, 29.34, 46.37, 64.24, 72.45, 100], "positive": [29.35, 29.4, 46.36, 64.25, 72.44]}
    for label, values in shares.items():
        assert {answer(InferenceMonitor(VALENCE), hrv(300, paper_lf_nu=v, fft_lf_nu=35.0)) for v in values} == {label}


@pytest.mark.parametrize(
    ("reading", "reason"),
    [
        (hrv(300, "no signal"), "no signal"),
        (hrv(300, mean_hr_bpm=None), "the signal does not support ppg.hrv.mean_hr_bpm"),
        (hrv(300, mean_hr_bpm=float("nan")), "the signal does not support ppg.hrv.mean_hr_bpm"),
        (hrv(300, mean_hr_bpm=70, irregular=True), IRREGULAR),
        (
            hrv(300, mean_hr_bpm=70, window_s=120),
            f"{COLLECTING_BASELINE} (the model needs a window of 300 s, not 120 s)",
        ),
        (hrv(300, mean_hr_bpm=70, window_s=600), "the model needs a window of 300 s, not 600 s"),
        (hrv(300, mean_hr_bpm=70, preset="paper"), "the model was trained with preset kubios, not paper"),
    ],
)
def test_an_unusable_window_is_withheld_and_is_no_baseline(reading, reason):
    monitor = InferenceMonitor(RISE)
    assert (answer(monitor, reading), monitor.baseline) == (reason, None)


def test_the_baseline_is_collected_first_and_no_scored_window_overlaps_it():
    monitor = InferenceMonitor(RISE)
    answers = [answer(monitor, hrv(t_s, mean_hr_bpm=80 if t_s < 620 else 90)) for t_s in range(300, 660, 30)]
    assert answers == [*[AFTER_BASELINE] * 10, "same", "faster"]


def test_a_baseline_of_several_windows_is_their_mean():
    monitor = InferenceMonitor(replace(RISE, baseline=Baseline("rest", 2)))
    answers = [answer(monitor, hrv(t_s, mean_hr_bpm=bpm)) for t_s, bpm in ((300, 70), (330, 90), (630, 84), (660, 86))]
    assert answers == [COLLECTING_BASELINE, AFTER_BASELINE, "same", "faster"]


def test_a_restart_keeps_the_baseline_unless_it_is_damaged_or_another_models():
    first = InferenceMonitor(RISE)
    first.feed(hrv(9000, mean_hr_bpm=80))
    assert answer(InferenceMonitor(RISE, first.baseline), hrv(300, mean_hr_bpm=90)) == "faster"  # after a reboot
    assert answer(InferenceMonitor(RISE, first.baseline), hrv(9030, mean_hr_bpm=90)) == AFTER_BASELINE
    assert InferenceMonitor(RISE, first.baseline[:-3]).baseline is None
    assert InferenceMonitor(replace(RISE, classifier=Rule([9.0], [0, 1])), first.baseline).baseline is None


def test_a_state_is_withheld_once_its_input_stops():
    monitor = InferenceMonitor(VALENCE)
    monitor.feed(hrv(300, paper_lf_nu=35.0))
    states = [state for t_s in range(301, 430) for state in monitor.feed(Reading(t_s, "heart_rate", "camera"))]
    assert [(state.t_s, state.withheld) for state in states] == [
        (t_s, "no recent ppg hrv reading") for t_s in (390, 420)
    ]


def test_without_its_sensor_a_shipped_model_is_silent_and_a_sites_says_why():
    for model, count in ((VALENCE, 0), (RISE, 1)):
        monitor = InferenceMonitor(model)
        assert sum(len(monitor.feed(Reading(t_s, "heart_rate", "camera"))) for t_s in range(100)) == count


def test_two_streams_are_joined_only_when_both_are_fresh_and_a_tie_is_withheld():
    stumps = [Tree([n, 0, 0], [50.0, 0, 0], [1, -1, -1], [2, -1, -1], [0, 0, 1]) for n in (0, 1)]
    features = (Feature("camera.hrv.mean_hr_bpm"), Feature("camera.expression.negative_pct"))
    forest = Forest(Scaling([0, 1], [-1, -1], [0, 0], [0, 0], [1, 1]), stumps)
    monitor = InferenceMonitor(replace(RISE, features=features, windows={}, baseline=None, classifier=forest))
    assert monitor.feed(Reading(130, "expression", "camera", {"negative_pct": 0})) == []
    assert monitor.feed(hrv(180, source="camera", mean_hr_bpm=80)) == []
    [state] = monitor.feed(Reading(182, "expression", "camera", {"negative_pct": 90}))
    assert (state.source, state.values) == ("camera", {"label": "faster", "probability": 1.0})
    assert monitor.feed(Reading(208, "expression", "camera", {"negative_pct": 10})) == []
    assert answer(monitor, hrv(210, source="camera", mean_hr_bpm=80)) == TIE


def test_arousal_is_on_by_default_only_if_it_beats_chance(monkeypatch):
    arousal = model_file.shipped("arousal")
    assert (arousal in shipped_models()) == (arousal.evidence.shortfall() is None)
    unproven = replace(arousal.evidence, cross_validation=replace(arousal.evidence.cross_validation, p_value=0.2))
    monkeypatch.setattr(model_file, "shipped", {"valence": VALENCE, "arousal": replace(arousal, evidence=unproven)}.get)
    assert shipped_models() == [VALENCE]


def test_the_shipped_rule_is_what_its_script_writes():
    assert runpy.run_path(str(TRAINING / "valence.py"))["valence"]() == VALENCE


def test_the_shipped_forest_was_trained_on_the_features_that_a_node_now_measures(data):
    """If this fails, the HRV has changed: run models/training/arousal.py again."""
    script = runpy.run_path(str(TRAINING / "arousal.py"))
    fresh = script["arousal"](data / "pulse" / "states", Validation(folds=2, repeats=1, permutations=0))
    shipped = model_file.shipped("arousal")
    assert (fresh.features, fresh.card.data) == (shipped.features, shipped.card.data)
    assert fresh.classifier.scaling.mean == pytest.approx(shipped.classifier.scaling.mean, rel=1e-3)


def test_a_person_who_stays_as_at_their_baseline_is_not_called_aroused():
    arousal = model_file.shipped("arousal")
    drifts = np.random.default_rng(0).normal(0, 0.2, (200, len(arousal.features))) * arousal.classifier.scaling.sd
    assert np.mean([answer.label == "high" for answer in arousal.predict(drifts)]) < 0.15


def test_both_shipped_models_answer_on_a_real_pulse_monitors_readings():
    rest, task = beat_times(620, 62, scatter=0.02), beat_times(310, 90, breathing=0.01)
    wave = pulse_wave(np.r_[rest[rest < 600], 600 + task[task > 0.4]], 901, 50)
    readings = PpgMonitor().feed(Chunk(0.0, 50.0, wave[:, None], ("ppg",)))
    labels = {}
    for name in ("valence", "arousal"):
        monitor = InferenceMonitor(model_file.shipped(name))
        labels[name] = {round(s.t_s): s.values.get("label") for reading in readings for s in monitor.feed(reading)}
    assert (labels["valence"][150], labels["valence"][180] in VALENCE.classes) == (None, True)
    assert [labels["arousal"][t_s] for t_s in (480, 900)] == [None, "high"]
