import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tests.camera.scenes import beat_times, blood, trace, trace_sightings

from velador.camera.beats import TOO_NOISY, TOO_SHORT
from velador.monitors.camera_clip import clip_pulse
from velador.pulse.hrv import hrv_from_beats


def measured(beats, seconds, fps=30, method="pos", **noises):
    t = np.arange(seconds * fps) / fps
    clip = clip_pulse(trace_sightings(t, trace(t, blood(t, beats), **noises)), method)
    return clip, hrv_from_beats(beats[(beats > 0) & (beats < seconds)])


@pytest.mark.parametrize(("seconds", "fps"), [(120, 15), (100, 100), (400, 30)])
def test_a_clean_pulse_gives_the_true_variability(seconds, fps):
    clip, truth = measured(beat_times(seconds), seconds, fps, noise=0.01)
    assert clip.hrv["rmssd_ms"] == pytest.approx(truth.rmssd_ms, abs=2)
    assert clip.hrv["mean_hr_bpm"] == pytest.approx(truth.mean_hr_bpm, abs=0.3)
    assert clip.hrv["fft_lf_hf"] == pytest.approx(truth.fft.lf_hf, rel=0.2)
    assert clip.hrv["sd2_sd1"] == pytest.approx(truth.sd2_sd1, rel=0.1)


@settings(max_examples=30)
@given(st.floats(45, 130), st.floats(5, 90), st.floats(0.005, 0.12), st.sampled_from([0, 0.03]), st.integers(0, 99))
def test_rmssd_is_within_10_ms_or_withheld(bpm, rmssd_ms, noise, shared_noise, seed):
    clip, truth = measured(beat_times(60, bpm, rmssd_ms, seed), 60, noise=noise, shared_noise=shared_noise, seed=seed)
    assert clip.hrv_withheld or abs(clip.hrv["rmssd_ms"] - truth.rmssd_ms) < 10


def test_noise_that_every_region_shares_is_still_seen():
    clip, _ = measured(beat_times(90, rmssd_ms=15), 90, noise=0, shared_noise=0.07)
    assert clip.hr_bpm == pytest.approx(70, abs=1)
    assert (clip.hrv, clip.hrv_withheld) == ({}, TOO_NOISY)


def test_an_irregular_rhythm_is_not_reported_as_a_calm_one():
    clip, _ = measured(np.cumsum(np.random.default_rng(0).uniform(0.55, 0.95, 200)) - 2, 120)
    assert not clip.hrv


def test_the_papers_chain_passes_the_same_gate():
    clip, truth = measured(beat_times(120), 120, method="paper")
    assert clip.hrv["rmssd_ms"] == pytest.approx(truth.rmssd_ms, abs=10)


def test_a_short_clip_has_no_hrv():
    assert measured(beat_times(20), 20)[0].hrv_withheld == TOO_SHORT
