import csv
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tests.neuro.generated import bump, steps

from velador.files.recordings import read_recording
from velador.neuro.gaze import eog_saccades, gaze_saccades
from velador.neuro.groups import c_means, find_groups
from velador.neuro.main_sequence import Saccade, fit_main_sequence, normal_velocity
from velador.neuro.saccades import measure_eyes
from velador.neuro.simulated import UV_PER_DEG, eased, eog_uv
from velador.neuro.step_test import headline, run_step_test

TIMES_S = np.arange(10_000) / 200


def result(stimulus, eog, deg_per_unit=1.0, rate_hz=200, vertical=None):
    return headline([run_step_test(stimulus, eog, rate_hz, deg_per_unit, vertical)])


@pytest.mark.parametrize(("peak_deg_s", "size_deg"), [(600, 60), (400, 20), (250, 10), (70, 60), (70, 30), (70, 10)])
@pytest.mark.parametrize("decay_s", [None, 1.2, 0.32])
def test_saccades_fast_or_slowed_are_measured_through_either_coupling(peak_deg_s, size_deg, decay_s):
    test = run_step_test(*steps(peak_deg_s, size_deg, 0.3, decay_s, gain=0.9), 200, 1.0)
    values = headline([test])
    assert values["answered_steps"] == 20
    assert values["peak_velocity_deg_s"] == pytest.approx(peak_deg_s, rel=0.08)
    assert values["latency_ms"] == pytest.approx(255, abs=25)
    assert values["gain"] == pytest.approx(0.9, abs=0.04)
    assert test.decay_s == (decay_s and pytest.approx(decay_s, rel=0.15))


@pytest.mark.parametrize("mains_hz", [50, 60])
def test_reversed_counts_with_hum_calibrate_themselves(mains_hz):
    stimulus, eye = steps(450, 30, rate_hz=1000)
    counts = 32768 - 500 * (eye + 8 * np.sin(2 * np.pi * mains_hz * np.arange(len(eye)) / 1000))
    test = run_step_test(stimulus, counts.round(), 1000)
    assert (test.polarity, test.self_calibrated) == (-1, True)
    assert test.deg_per_unit == pytest.approx(1 / 500, rel=0.01)
    assert headline([test])["peak_velocity_deg_s"] == pytest.approx(450, rel=0.03)


def test_self_calibration_still_shows_a_saccade_that_falls_short():
    stimulus, first = steps(350, 30, gain=0.7)
    values = result(stimulus, first + steps(200, 30, gain=0.3, latency_s=0.55)[1], None)
    assert (values["gain"], values["latency_ms"]) == (pytest.approx(0.7, abs=0.02), pytest.approx(250, abs=10))


def test_a_signal_without_noise_is_not_taken_for_a_railed_one():
    assert result(*steps(300, noise_deg=0))["answered_steps"] == 20


def test_blinks_are_not_taken_for_answers():
    stimulus, eye = steps(300, 20, latency_s=0.6)
    jumps_s = TIMES_S[np.flatnonzero(np.diff(stimulus))]
    before = sum(25 * bump(TIMES_S, at_s + 0.25, 0.045) for at_s in jumps_s)
    assert result(stimulus, eye + before)["latency_ms"] == pytest.approx(600, abs=10)
    lids = sum(25 * bump(TIMES_S, at_s + 0.65, 0.045) for at_s in jumps_s[:3]) + eye[::-1] % 0.1
    assert [trial.outcome for trial in run_step_test(stimulus, eye, 200, 1, lids).trials[:4]] == [
        *["blink"] * 3,
        "answered",
    ]


@pytest.mark.parametrize("kind", ["white", "drift", "flat", "missing", "looking about", "railed", "railed both ways"])
def test_a_test_without_answers_is_withheld(kind):
    (stimulus, eye), rng = steps(400), np.random.default_rng(0)
    eog = {
        "white": rng.normal(size=len(eye)),
        "drift": rng.normal(size=len(eye)).cumsum(),
        "flat": 0 * eye,
        "missing": np.nan * eye,
        "looking about": eog_uv(TIMES_S, rng)[:, 0],
        "railed": eye.clip(None, 45),
        "railed both ways": eye.clip(15, 45),
    }[kind]
    test = run_step_test(stimulus, eog, 200)
    assert test.withheld
    assert headline([test])["peak_velocity_deg_s"] is None


def test_a_target_that_glides_is_no_step_test():
    glide = 20 * np.sin(TIMES_S)
    assert "jumps" in run_step_test(glide, glide, 200, 1).withheld


def test_the_ica_score_falls_with_speed_and_ignores_polarity_scale_and_delay():
    normal, slowed, slowest = (result(*steps(speed))["ica_rmse"] for speed in (600, 240, 70))
    assert normal > slowed + 0.02 > slowest + 0.07
    stimulus, eye = steps(240, latency_s=0.5)
    assert result(stimulus, 9 - 40 * eye, None)["ica_rmse"] == pytest.approx(slowed, abs=0.005)


@pytest.mark.parametrize("seed", range(3))
def test_the_ica_score_is_that_of_scikit_learn_from_any_seed(seed):
    from sklearn.decomposition import FastICA

    test = run_step_test(*steps(150, decay_s=1.2), 200, 1)
    mixed = np.array([[1, 0.6], [0.3, 1]]) @ test.ica.components
    theirs = FastICA(random_state=seed, tol=1e-9).fit_transform(mixed.T).T
    assert np.abs(np.corrcoef(test.ica.components, theirs)[:2, 2:]).max(axis=1).min() > 0.9999


def test_real_step_tests_match_their_reference_values(data):
    folder = data / "neuro/eog_steps"
    for row in csv.DictReader((folder / "expected.csv").read_text().splitlines()):
        scale = json.loads((folder / row["calibration"]).read_text())["deg_per_count"]
        values = headline([measure_eyes(read_recording(folder / row["file"]), scale, ("eog_h", None))])
        assert values["answered_steps"] >= 21
        assert values["latency_ms"] == pytest.approx(float(row["latency_ms"]), abs=15)
        assert values["peak_velocity_deg_s"] == pytest.approx(float(row["peak_velocity_deg_s"]), rel=0.12)


@given(st.floats(300, 800), st.floats(6, 25))
def test_the_main_sequence_comes_back(v_max, c_deg):
    fit = fit_main_sequence([Saccade(0, 0, a, v_max * (1 - np.exp(-a / c_deg))) for a in (10, 20, 30, 60) * 3])
    assert fit == pytest.approx({"v_max_deg_s": v_max, "c_deg": c_deg}, rel=0.03)


def test_neither_one_step_size_nor_normal_values_are_extrapolated():
    assert fit_main_sequence([Saccade(0, 0, 30 + n / 10, 400 + n) for n in range(20)]) is None
    assert [normal_velocity(deg) for deg in (4, 15, 60)] == [None, 352, None]


@pytest.mark.parametrize("rate_hz", [120, 500, 1000])
@pytest.mark.parametrize(("size_deg", "peak_deg_s"), [(2, 110), (20, 400), (20, 70), (60, 70)])
def test_a_free_saccade_is_measured(rate_hz, size_deg, peak_deg_s):
    times_s, duration_s = np.arange(6 * rate_hz) / rate_hz, np.pi / 2 * size_deg / peak_deg_s
    path = size_deg * eased((times_s - 3) / duration_s)
    x, y = np.outer([0.6, -0.8], path) + np.random.default_rng(0).normal(0, 0.02, (2, len(path)))
    [saccade] = gaze_saccades(x, y, rate_hz).saccades
    assert (saccade.onset_s, saccade.offset_s) == pytest.approx((3, 3 + duration_s), abs=0.01 + 0.13 * duration_s)
    assert saccade.amplitude_deg == pytest.approx(size_deg, rel=0.06)
    assert saccade.peak_velocity_deg_s == (pytest.approx(peak_deg_s, rel=0.2) if rate_hz >= 200 else None)


@pytest.mark.parametrize("filler", [0, -32768])
def test_filled_in_tracking_is_not_counted_as_seen(filler):
    x, y = 5 + np.random.default_rng(0).normal(0, 0.02, (2, 2000))
    x[1000:1600] = y[1000:1600] = filler
    viewing = gaze_saccades(x, y, 200)
    assert (viewing.seen_s, viewing.saccades) == (7, [])


def test_gaze_with_no_noise_is_measured():
    x = 10 * eased((np.arange(2000) / 500 - 2) / 0.05)
    [saccade] = gaze_saccades(x, 0 * x, 500).saccades
    assert saccade.amplitude_deg == pytest.approx(10, abs=0.1)


def test_pixels_or_microvolts_are_not_taken_for_degrees():
    stimulus, eye = steps(400, 20)
    assert "check its unit" in gaze_saccades(512 + 35 * eye, 384 + 0 * eye, 200).withheld
    assert "check the calibration" in run_step_test(stimulus, 12 * eye, 200, 1).withheld


def test_pursuit_noise_and_a_blink_are_no_saccades():
    x, y = np.random.default_rng(0).normal(0, 0.05, (2, len(TIMES_S)))
    y += 15 * bump(TIMES_S, 20, 0.06)
    y[np.abs(TIMES_S - 20) < 0.05] = np.nan
    assert gaze_saccades(x + 10 * np.sin(2 * TIMES_S), y, 200).saccades == []


@given(st.lists(st.sampled_from([0.0, 0.1, 5.0, -30.0, np.nan]), max_size=80), st.sampled_from([50, 200, 2000]))
def test_any_scrap_of_signal_gives_ordered_saccades_or_a_reason(values, rate_hz):
    x = np.repeat(values, 5).astype(float)
    for viewing in (gaze_saccades(x, x, rate_hz), eog_saccades(x, None, rate_hz, 1)):
        assert bool(viewing.withheld) == (viewing.saccades is None)
        assert all(s.onset_s < s.offset_s for s in viewing.saccades or ())
    assert run_step_test(x, x[::-1], rate_hz).trials is not None


def test_free_eog_gives_sizes_only_with_a_calibration():
    h, v = eog_uv(TIMES_S, np.random.default_rng(0)).T
    bare, sized = eog_saccades(h, v, 200, None), eog_saccades(h, v, 200, 1 / UV_PER_DEG)
    assert (len(bare.saccades), bare.blinks) == (pytest.approx(55, abs=1), pytest.approx(12, abs=1))
    assert {saccade.amplitude_deg for saccade in bare.saccades} == {None}
    assert np.median([saccade.amplitude_deg for saccade in sized.saccades]) == pytest.approx(18, abs=2)


@pytest.mark.parametrize(
    ("files", "every", "noise_deg", "floor"),
    [
        ("*", 1, 0, 0.95),
        ("*500hz", 2, 0, 0.94),
        ("*500hz", 4, 0, 0.94),
        ("*500hz", 8, 0, 0.88),
        ("*500hz", 1, 0.1, 0.92),
        ("*500hz", 1, 0.25, 0.86),
        ("*500hz", 2, 0.25, 0.81),
    ],
)
def test_free_viewing_agrees_with_the_experts(data, files, every, noise_deg, floor):
    hits = total = 0
    for path in data.glob(f"neuro/gaze_labelled/{files}.csv.gz"):
        times_s, x, y, label, _ = np.loadtxt(path, delimiter=",", skiprows=1).T
        rng = np.random.default_rng(0)
        x, y = (axis[::every] + rng.normal(0, noise_deg, len(axis[::every])) for axis in (x, y))
        found = gaze_saccades(x, y, 1 / (times_s[every] - times_s[0])).saccades
        edges = np.diff(np.r_[0, label == 2, 0])
        total += len(found) + (edges > 0).sum()
        for start, end in zip(times_s[edges[:-1] > 0], times_s[edges[1:] < 0], strict=True):
            if partner := next((s for s in found if s.onset_s <= end and start <= s.offset_s), None):
                found.remove(partner)
                hits += 1
    assert 2 * hits / total >= floor


@given(st.lists(st.integers(0, 1000), min_size=2, max_size=30, unique=True))
def test_c_means_membership_follows_the_nearer_centre(values):
    values = np.array(values, float)
    centres, low = c_means(values)
    assert centres[0] < centres[1]
    assert ((low - 0.5) * (centres.mean() - values) > -1e-6).all()


def test_two_groups_are_supported_only_when_there_are_two():
    rng = np.random.default_rng(0)
    two = find_groups(np.r_[rng.normal(0.3, 0.04, 6), rng.normal(0.7, 0.04, 6)])
    assert (two.unsupported, (two.low_membership > 0.5).tolist()) == (None, [True] * 6 + [False] * 6)
    assert sum(not find_groups(rng.normal(0.8, 0.05, 30)).unsupported for _ in range(100)) <= 1
    assert "outliers" in find_groups(np.r_[rng.normal(0.8, 0.01, 11), 0.2]).unsupported
    assert "too few" in find_groups(np.array([0.2, 0.21, 0.8, 0.81])).unsupported


@pytest.mark.parametrize("latency_s", [-0.25, 0.02])
def test_an_anticipated_saccade_has_a_velocity_but_no_latency(latency_s):
    values = result(*steps(400, 20, latency_s=latency_s))
    assert (values["answered_steps"], values["latency_ms"]) == (20, None)
    assert (values["peak_velocity_deg_s"], values["gain"]) == pytest.approx((400, 1), rel=0.05)
