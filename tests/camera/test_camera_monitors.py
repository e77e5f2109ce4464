import pickle

import numpy as np
import pytest
from tests.camera.scenes import Scene, beat_times, blood, trace, trace_sightings

from velador.camera.agreement import DISAGREES
from velador.camera.expression import CLASSES, NO_DETAIL, TURNED_AWAY, ExpressionModel
from velador.camera.faces import MANY_FACES, NO_FACE, TOO_DARK, TOO_SMALL
from velador.camera.sighting import Crop, Sighting
from velador.monitors.camera_pulse import CameraPulseMonitor
from velador.monitors.expression import ExpressionMonitor
from velador.readings import SETTLING, Reading

BOOT_S = 5e6


def pulsing(seconds, start_s=BOOT_S, fps=15):
    t = np.arange(seconds * fps + 1) / fps
    return trace_sightings(start_s + t, trace(t, blood(t, beat_times(seconds)), noise=0.01))


def fed(monitor, sightings, kind):
    return [reading for sighting in sightings for reading in monitor.feed(sighting) if reading.kind == kind]


def beside_contact(contact_bpm, seconds, kind="heart_rate"):
    monitor, readings = CameraPulseMonitor(), []
    for sighting in pulsing(seconds):
        monitor.note(Reading(sighting.t_s, "heart_rate", "ppg", {"hr_bpm": contact_bpm}))
        readings += fed(monitor, [sighting], kind)
    return readings


@pytest.fixture(scope="module")
def face():
    return Scene(seconds=0.01).sightings(crops=True)[0].crop.pixels


def test_heart_rate_comes_each_second_and_within_10_s():
    readings = fed(CameraPulseMonitor(), pulsing(12), "heart_rate")
    assert [r.t_s - BOOT_S for r in readings] == pytest.approx(range(1, 13))
    assert [r.withheld for r in readings] == [SETTLING] * 7 + [None] * 5
    assert readings[-1].values["hr_bpm"] == pytest.approx(70, abs=2)


@pytest.mark.parametrize("reason", [NO_FACE, MANY_FACES])
def test_a_face_that_has_gone_gives_no_stale_rate(reason):
    gone = [Sighting(BOOT_S + 12 + n / 15, reason) for n in range(1, 61)]
    readings = fed(CameraPulseMonitor(), pulsing(12) + gone + pulsing(12, BOOT_S + 16.1), "heart_rate")
    assert [r.withheld for r in readings[13:]] == [reason] * 3 + [SETTLING] * 7 + [None] * 5


@pytest.mark.parametrize("jump_s", [3600, -3600])
def test_after_a_jump_in_time_it_starts_afresh_without_a_burst(jump_s):
    readings = fed(CameraPulseMonitor(), pulsing(10) + pulsing(10, BOOT_S + jump_s), "heart_rate")
    assert len(readings) <= 21
    assert [r.withheld for r in readings[-10:]] == [SETTLING] * 7 + [None] * 3


def test_hrv_comes_every_30_s_over_180_s_and_memory_stops_growing():
    monitor, sightings = CameraPulseMonitor(), pulsing(420)
    readings = fed(monitor, sightings[:3001], "hrv")
    held = len(pickle.dumps(monitor))
    readings += fed(monitor, sightings[3001:], "hrv")
    assert len(pickle.dumps(monitor)) < 1.02 * held
    assert [r.withheld for r in readings] == [SETTLING] * 5 + [None] * 9
    assert readings[-1].values["window_s"] == pytest.approx(180)
    assert readings[-1].values["rmssd_ms"] == pytest.approx(35, abs=5)
    assert all(type(readings[-1].values[key]) is float for key in ("mean_hr_bpm", "fft_lf_hf", "sd2_sd1"))


def test_agreement_with_the_contact_sensor_is_reported():
    values = beside_contact(66, 30)[-1].values
    assert values["contact_difference_bpm"] == pytest.approx(values["hr_bpm"] - 66, abs=0.11)
    assert values["agreement_bias_bpm"] == pytest.approx(4, abs=1)
    assert 0 < values["agreement_limits_bpm"] < 3


def test_a_rate_15_bpm_from_the_contact_sensors_is_withheld_and_so_is_its_hrv():
    reading = beside_contact(90, 12)[-1]
    assert reading.withheld == DISAGREES
    assert "hr_bpm" not in reading.values
    assert beside_contact(90, 180, "hrv")[-1].withheld == DISAGREES


def test_an_old_contact_reading_vetoes_nothing():
    monitor = CameraPulseMonitor()
    monitor.note(Reading(BOOT_S - 5, "heart_rate", "ppg", {"hr_bpm": 140}))
    assert fed(monitor, pulsing(10), "heart_rate")[-1].values.keys() == {"hr_bpm", "snr_db"}


def test_expression_is_smoothed_and_e_mo_is_the_negative_share_of_180_s(face, monkeypatch):
    labels = iter(["happiness"] * 20 + ["anger"] + ["happiness"] * 299 + ["sadness"] * 90 + ["neutral"] * 71)
    monkeypatch.setattr(ExpressionModel, "probabilities", lambda *_: np.eye(7)[CLASSES.index(next(labels))])
    monitor = ExpressionMonitor()
    readings = fed(monitor, [Sighting(BOOT_S + n / 2, crop=Crop(face, 100)) for n in range(481)], "expression")
    assert "anger" not in {r.values["label"] for r in readings}
    assert readings[0].values["negative_pct"] is None
    assert readings[-1].values["negative_pct"] == pytest.approx(25, abs=1.5)
    assert readings[-1].values["window_s"] == 180
    assert {r.model for r in readings} == monitor.cards.keys()


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda face: {"withheld": NO_FACE}, NO_FACE),
        (lambda face: {}, NO_DETAIL),
        (lambda face: {"crop": Crop(face, 20)}, TOO_SMALL),
        (lambda face: {"crop": Crop(face, 100, yaw_deg=-65)}, TURNED_AWAY),
        (lambda face: {"crop": Crop(face // 16, 100)}, TOO_DARK),
        (lambda face: {"crop": Crop(np.random.default_rng(0).permuted(face), 100)}, NO_DETAIL),
    ],
)
def test_expression_is_withheld_outside_its_training_and_still_names_its_model(face, spoil, reason):
    monitor = ExpressionMonitor()
    [reading] = fed(monitor, [Sighting(n / 2, **spoil(face)) for n in range(5)], "expression")
    assert (reading.withheld, reading.values) == (reason, {})
    assert reading.model in monitor.cards
