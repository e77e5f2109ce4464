import csv

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal
from tests.pulse.synthetic import beat_times, lifeless, pulse_wave

from velador.errors import InputError
from velador.files.recordings import read_recording
from velador.pulse import beats as detector
from velador.pulse.beats import NO_PULSE, NOT_A_PULSE_WAVE, find_beats
from velador.pulse.channels import beats_in
from velador.pulse.hrv import hrv_from_beats, hrv_from_ppg, measure_hrv
from velador.readings import NO_SIGNAL

TRUTH = beat_times(60, 72)
WAVE = pulse_wave(TRUTH, 60, 125)


def errors_ms(beats, truth):
    """Of each usable interval, against the true one that starts at the beat before its upstroke."""
    return (beats.intervals_ms - 1000 * np.diff(truth)[np.searchsorted(truth, beats.times_s[:-1]) - 1])[beats.usable]


@given(st.floats(30, 220), st.floats(25, 1000), st.sampled_from([1e-9, -1, -3000]), st.sampled_from([0, 2e5]))
def test_any_rate_polarity_and_unit(bpm, rate_hz, gain, level):
    truth = beat_times(40, bpm)
    beats = find_beats(gain * (pulse_wave(truth, 40, rate_hz, noise=0.003) + level), rate_hz)
    assert beats.intervals_ms[beats.usable].sum() > 35_000
    assert errors_ms(beats, truth).std() < (4 if rate_hz < 50 else 2)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda x, t: x + 1.5 * np.sin(1.4 * t),
        lambda x, t: x * (1 + 0.5 * np.sin(1.4 * t)),
        lambda x, t: x + 2 * np.sin(2 * np.pi * 50 * t),
        lambda x, t: np.minimum(x, 0.6),
        lambda x, t: np.where(np.arange(x.size) % 311 == 5, -50, x),
        lambda x, t: np.where(np.arange(x.size) % 17 == 5, np.nan, x),
        lambda x, t: pulse_wave(TRUTH, 60, 125, dicrotic=0.75),
    ],
    ids=["wander", "breathing", "hum", "clipping", "glitches", "lost samples", "dicrotic"],
)
def test_common_faults_cost_no_beats(spoil):
    beats = find_beats(spoil(WAVE, np.arange(WAVE.size) / 125), 125)
    assert beats.usable.sum() >= 69
    assert errors_ms(beats, TRUTH).std() < 4


@pytest.mark.parametrize(
    "filler", [np.nan, 0.0, np.random.default_rng(0).normal(0, 0.01, 3125)], ids=["nan", "flat", "noise"]
)
def test_a_sensor_that_falls_off_leaves_a_gap(filler):
    wave = WAVE.copy()
    wave[2500:5625] = filler
    beats = find_beats(wave, 125)
    assert not beats.between(20.5, 44.5).times_s.size
    assert beats.usable.sum() > 36
    assert abs(errors_ms(beats, TRUTH)).max() < 15


@pytest.mark.parametrize("seed", range(3))
def test_no_beats_without_a_heart(seed):
    for name, samples in lifeless(200, 100, seed).items():
        beats = find_beats(samples, 100)
        assert (name, beats.times_s.size, beats.absence) == (name, 0, NO_SIGNAL if name == "flat" else NO_PULSE)


@given(st.floats(4.2, 12), st.sampled_from([25, 100, 250]))
def test_a_tremor_faster_than_any_heart_is_not_read_at_half_its_rate(hz, rate_hz):
    t = np.arange(30 * rate_hz) / rate_hz
    assert hrv_from_ppg(np.sin(2 * np.pi * hz * t) + np.random.default_rng(0).normal(0, 0.02, t.size), rate_hz).withheld


@pytest.mark.parametrize("hz", [0.9, 1.3, 1.9])
def test_a_lamps_aliased_flicker_is_no_pulse(hz):
    light = abs(np.sin(np.pi * hz * np.arange(6000) / 100)) + np.random.default_rng(0).normal(0, 0.01, 6000)
    assert hrv_from_ppg(light, 100).withheld == NO_PULSE


def test_noise_does_not_pass_for_variability():
    truth = beat_times(200, 72, breathing=0.003, scatter=0)
    wave = pulse_wave(truth, 200, 125)
    sway = signal.sosfilt(
        signal.butter(2, [0.5, 5], "band", fs=125, output="sos"), np.random.default_rng(0).normal(size=wave.size)
    )
    clean, noisy = hrv_from_ppg(wave, 125), hrv_from_ppg(wave + 0.13 * sway / sway.std(), 125)
    assert (clean.noisy, clean.rmssd_ms) == (False, pytest.approx(3, abs=1.5))
    assert (noisy.noisy, noisy.rmssd_ms, noisy.fft, noisy.mean_hr_bpm) == (True, None, None, pytest.approx(72, abs=0.5))


@pytest.mark.parametrize(
    ("lengths_s", "sizes"), [([1.1, 0.6], [1, 0.38]), ([1.05, 0.75, 0.45], [1, 1, 0.3])], ids=["bigeminy", "trigeminy"]
)
def test_weak_early_beats_are_counted(lengths_s, sizes):
    truth = np.cumsum(np.tile(lengths_s, 50))
    found = hrv_from_ppg(pulse_wave(truth, truth[-1] + 0.5, 125, noise=0.003, dicrotic=0.2, sizes=sizes), 125)
    assert (found.irregular, found.mean_hr_bpm) == (True, pytest.approx(60 / np.mean(lengths_s), rel=0.02))


def test_an_ecg_is_refused_by_its_shape():
    t = np.arange(60 * 250)[:, None] / 250 - TRUTH
    ecg = (np.exp(-0.5 * (t / 0.01) ** 2) + 0.2 * np.exp(-0.5 * ((t - 0.25) / 0.05) ** 2)).sum(axis=1)
    assert find_beats(ecg, 250).absence == NOT_A_PULSE_WAVE


@pytest.mark.parametrize(
    "lengths_s",
    [np.random.default_rng(1).uniform(0.45, 1.0, 170), np.tile([0.55, 1.05], 75)],
    ids=["fibrillation", "bigeminy"],
)
def test_an_irregular_rhythm_is_reported_and_not_corrected(lengths_s):
    truth = np.cumsum(lengths_s)
    found = measure_hrv(find_beats(pulse_wave(truth, truth[-1] + 0.5, 125), 125))
    exact = hrv_from_beats(truth, correct=False)
    assert (found.irregular, found.corrected_pct) == (True, 0)
    assert (found.mean_hr_bpm, found.rmssd_ms) == pytest.approx((exact.mean_hr_bpm, exact.rmssd_ms), rel=0.03)


def test_large_true_variability_is_not_smoothed_away():
    truth = beat_times(200, 60, breathing=0.12, scatter=0.04)
    found, exact = hrv_from_ppg(pulse_wave(truth, 200, 100, noise=0.03), 100), hrv_from_beats(truth)
    assert (found.rmssd_ms, found.fft.hf_ms2) == pytest.approx((exact.rmssd_ms, exact.fft.hf_ms2), rel=0.05)


@given(st.floats(5, 50))
def test_seams_between_blocks_lose_and_double_nothing(block_s):
    whole = find_beats(WAVE, 125)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(detector, "BLOCK_S", block_s)
        pieced = find_beats(WAVE, 125)
    np.testing.assert_allclose(pieced.times_s, whole.times_s, atol=0.002)
    assert (pieced.usable == whole.usable).all()


@given(st.lists(st.sampled_from([0.0, 1.0, -5.0, np.nan, np.inf, 1e300]), max_size=80), st.sampled_from([15, 25, 1000]))
def test_scraps_give_no_rate_and_no_error(samples, rate_hz):
    assert measure_hrv(find_beats(samples, rate_hz)).withheld


def test_a_rate_too_low_for_a_wave_is_refused():
    with pytest.raises(InputError, match="heart rates"):
        find_beats(np.full(600, 70.0), 1)


def test_real_loggers_give_their_heart_rates(data):
    folder = data / "pulse/formats"
    for row in csv.DictReader((folder / "expected.csv").read_text().splitlines()):
        beats, _ = beats_in(read_recording(folder / row["file"], float(row["rate_hz"] or 0) or None))
        assert measure_hrv(beats).mean_hr_bpm == pytest.approx(
            float(row["mean_hr_bpm"]), abs=float(row["tolerance_bpm"])
        )


def test_real_patients_against_their_ecg(data):
    folder, shares, errors = data / "pulse/ppg", [], []
    for row in csv.DictReader((folder / "index.csv").read_text().splitlines()):
        found = measure_hrv(beats_in(read_recording(folder / f"{row['record']}.csv.gz"))[0])
        exact = measure_hrv(read_recording(folder / f"{row['record']}.beats.csv").beats)
        shares.append(len(found.beats.times_s) / len(exact.beats.times_s))
        assert found.mean_hr_bpm == pytest.approx(exact.mean_hr_bpm, abs=1.5)
        assert found.irregular == (row["rhythm"] == "irregular") or 5 < float(row["irregular_pct"]) < 7
        errors += [abs(found.rmssd_ms - exact.rmssd_ms)] * (row["rhythm"] == "regular")
    assert np.mean(abs(np.array(shares) - 1)) < 0.01
    assert np.median(errors) < 3
