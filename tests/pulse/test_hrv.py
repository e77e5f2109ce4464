import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import interpolate, signal

from velador.errors import InputError
from velador.pulse import spectra
from velador.pulse.hrv import TOO_FEW_BEATS, hrv_from_beats, hrv_from_intervals, measure_hrv, sliding_hrv
from velador.pulse.presets import KUBIOS, PAPER_KEYS, POINCARE_KEYS
from velador.signals import Beats


def tones(count=500, **amplitudes_ms):
    """Intervals of 600 ms with a sine in each band named."""
    hz, t = {"lf": 0.1, "hf": 0.25, "above": 0.45}, 0.6 * np.arange(count)
    waves = sum(size * np.sin(2 * np.pi * hz[band] * t) for band, size in amplitudes_ms.items())
    return 600 + waves + np.random.default_rng(0).normal(0, 1, count)


def test_all_38_parameters_are_given_with_the_preset():
    values = hrv_from_intervals(tones(lf=20, hf=10)).values()
    assert len(set(PAPER_KEYS)) == 35
    assert all(isinstance(values[key], float | int) for key in PAPER_KEYS + POINCARE_KEYS)
    assert (values["preset"], values["usable_pct"], values["corrected_pct"]) == ("kubios", pytest.approx(100), 0)


def test_a_sine_has_half_its_squared_amplitude_in_its_band():
    result = hrv_from_intervals(tones(lf=20, hf=10))
    assert (result.fft.lf_ms2, result.fft.hf_ms2, result.fft.lf_nu) == pytest.approx((200, 50, 80), rel=0.03)
    for spectrum in (result.fft, result.ar):
        assert (spectrum.lf_peak_hz, spectrum.hf_peak_hz) == pytest.approx((0.1, 0.25), abs=0.004)
    assert (result.ar.lf_ms2, result.ar.hf_ms2) == pytest.approx((200, 50), rel=0.15)
    assert result.sd1_ms == pytest.approx(result.rmssd_ms / np.sqrt(2), rel=0.005)


def test_the_papers_hf_band_reaches_half_a_hertz():
    kubios, paper = (hrv_from_intervals(tones(lf=10, above=10), preset=name) for name in ("kubios", "paper"))
    assert kubios.fft.lf_nu > 95
    assert kubios.paper_lf_nu == paper.fft.lf_nu == pytest.approx(50, abs=2)


@pytest.mark.parametrize(("count", "given_"), [(3, 0), (6, 1), (60, 2), (149, 2), (152, 3)])
def test_a_parameter_that_the_length_cannot_support_is_none(count, given_):
    result = hrv_from_intervals(tones(count, hf=10))
    assert [x is not None for x in (result.mean_hr_bpm, result.rmssd_ms, result.fft)] == [n < given_ for n in range(3)]
    assert result.withheld == (None if given_ else TOO_FEW_BEATS)


def test_ectopic_and_missed_beats_are_left_out_unless_asked_for():
    clean = tones(lf=20, hf=10)
    spoiled = clean.copy()
    spoiled[[100, 101, 300]] = 400, 800, 1200
    corrected = hrv_from_intervals(spoiled)
    assert (corrected.corrected_pct, corrected.irregular) == (pytest.approx(0.6), False)
    assert corrected.rmssd_ms == pytest.approx(hrv_from_intervals(clean).rmssd_ms, rel=0.02)
    assert hrv_from_intervals(spoiled, correct=False).rmssd_ms > 4 * corrected.rmssd_ms


def test_an_irregular_episode_in_a_long_recording_is_reported():
    intervals_ms = tones(5000, hf=10)
    intervals_ms[2000:2200] = np.random.default_rng(0).uniform(350, 900, 200)
    result = hrv_from_intervals(intervals_ms)
    assert (result.irregular, result.irregular_pct) == (False, pytest.approx(4, abs=0.6))


def test_no_difference_is_taken_across_a_gap_and_a_long_one_costs_no_spectrum():
    intervals_ms = tones(hf=10)
    result = hrv_from_intervals(np.r_[intervals_ms, 3_600_000, intervals_ms + 90], np.arange(1001) != 500)
    assert result.nn50 == 0
    assert result.usable_pct == pytest.approx(15.2, abs=0.1)
    assert result.fft.hf_ms2 == pytest.approx(50, rel=0.1)


def test_constant_intervals_have_no_ratios():
    result = hrv_from_intervals([800] * 200)
    assert (result.mean_hr_bpm, result.rmssd_ms) == pytest.approx((75, 0), abs=1e-6)
    assert result.sd2_sd1 is result.fft is None


def test_windows_and_first_beats():
    beats = Beats.from_intervals(np.r_[tones(hf=10), tones(hf=10) + 400])
    windows = list(sliding_hrv(beats, 120, 300))
    assert [window.beats.span_s for window in windows] == [(0, 120), (300, 420), (600, 720)]
    assert [window.mean_hr_bpm for window in windows] == pytest.approx([100, 60, 60], abs=0.3)
    assert measure_hrv(beats.first(300)).values()["beats"] == 300


@given(st.lists(st.floats(5.1, 4000) | st.sampled_from([0, np.nan]), max_size=200), st.booleans())
def test_values_are_plain_and_never_nan(intervals_ms, correct):
    values = hrv_from_intervals(intervals_ms, correct=correct).values()
    assert all(type(value) in (float, int, bool, str, type(None)) for value in values.values())
    json.dumps(values, allow_nan=False)


@given(st.integers(4, 60), st.integers(0, 99))
def test_the_spline_is_scipys(count, seed):
    rng = np.random.default_rng(seed)
    x, y = rng.uniform(0.2, 3, count).cumsum(), rng.normal(size=count)
    at = np.linspace(x[0], x[-1] + 0.2, 50)
    np.testing.assert_allclose(spectra.spline(x, y, at), interpolate.CubicSpline(x, y)(at), atol=1e-8)


def test_welch_is_scipys():
    series = np.random.default_rng(0).normal(size=3000)
    np.testing.assert_allclose(
        spectra.welch_density(series, KUBIOS), signal.welch(series, 4, nperseg=1024, detrend=False)[1]
    )


@pytest.mark.parametrize(
    "call",
    [
        lambda: hrv_from_beats([0, 2, 1]),
        lambda: hrv_from_intervals([800, -800]),
        lambda: hrv_from_intervals([800, 800], usable=[True]),
        lambda: hrv_from_intervals([0.8] * 50),
        lambda: hrv_from_intervals([800], preset="task force"),
    ],
)
def test_wrong_arguments_are_refused(call):
    with pytest.raises(InputError):
        call()


def test_real_series_match_the_kubios_method(data):
    folder = data / "pulse/hrv_expected"
    for name, expected in json.loads((folder / "expected.json").read_text()).items():
        values = hrv_from_intervals(np.loadtxt(folder / f"{name}.txt"), correct=False).values()
        for key, truth in expected.items():
            own = next(key + unit for unit in ("", "_ms", "_ms2", "_bpm") if key + unit in values)
            assert values[own] == pytest.approx(truth, rel=0.005 if key.startswith("ar") else 0.0005, abs=1e-4)
