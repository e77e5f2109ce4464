import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from velador.neuro import traces
from velador.neuro.channels import eye_columns
from velador.neuro.ica import fast_ica, whitener
from velador.neuro.scalp import is_near_eyes, position

masks = st.lists(st.booleans(), min_size=1, max_size=60).map(np.array)


@given(st.integers(1, 10**8))
def test_a_fast_length_is_long_enough_and_wastes_little(count):
    assert count <= traces.fast_length(count) <= 1.15 * count + 1


@given(masks, st.integers(0, 70))
def test_widening_reaches_exactly_so_far(mask, reach):
    assert traces.widened(mask, reach).tolist() == [
        mask[max(n - reach, 0) : n + reach + 1].any() for n in range(len(mask))
    ]


@given(masks, st.integers(0, 59))
def test_only_the_stretch_with_the_seed_is_touched(mask, seed):
    expected = np.zeros_like(mask)
    for start, stop in zip(*traces.stretches(mask), strict=True):
        expected[start:stop] = start <= seed < stop
    assert (traces.touching(mask, np.arange(len(mask)) == seed) == expected).all()


def test_the_low_pass_is_a_butterworth_run_both_ways():
    walk = np.random.default_rng(0).normal(size=5000).cumsum()
    expected = signal.sosfiltfilt(signal.butter(4, 20, fs=1000, output="sos"), walk)
    assert traces.low_pass(walk, 1000, 20)[300:-300] == pytest.approx(expected[300:-300], abs=0.01)


def test_clipping_is_found_and_a_sine_is_not():
    wave = np.sin(2 * np.pi * np.arange(2500) / 25).round(3)
    assert not traces.clipped(wave).any()
    assert (traces.clipped(np.minimum(wave, 0.5)) == (wave >= 0.5)).all()


def test_fast_ica_agrees_with_scikit_learn():
    from sklearn.decomposition import FastICA

    rng = np.random.default_rng(0)
    mixed = rng.normal(size=(4, 4)) @ rng.laplace(size=(4, 5000))
    white = whitener(mixed) @ (mixed - mixed.mean(axis=1, keepdims=True))
    theirs = FastICA(random_state=0, tol=1e-8).fit_transform(mixed.T).T
    assert np.abs(np.corrcoef(fast_ica(white, np.eye(4)) @ white, theirs)[:4, 4:]).max(axis=1).min() > 0.9999


def test_whitening_drops_the_rank_that_an_average_reference_took():
    rows = np.random.default_rng(0).normal(size=(6, 1000)).astype(np.float32)
    assert whitener(rows - rows.mean(axis=0)).shape == (5, 6)


@pytest.mark.parametrize(
    ("names", "columns"),
    [
        (["eog_v", "eog_h"], (1, 0)),
        (["VEOG", "HEOG"], (1, 0)),
        (["v"], (None, 0)),
        (["stimulus_deg", "a", "b"], (1, 2)),
        (["stimulus_deg", "eog_deg"], (1, None)),
        (["stimulus_deg", "eog_deg", "trial"], (1, None)),
        (["stimulus_deg"], (None, None)),
    ],
)
def test_eye_channels_go_by_name_and_then_by_order(names, columns):
    assert eye_columns(names) == columns


def test_positions_follow_from_names():
    assert position("Cz") == (0, 0)
    assert position("EEG T3-REF") == position("T7") == pytest.approx((-0.8, 0))
    assert position("FP2") == pytest.approx((0.8 * np.sin(np.pi / 10), 0.8 * np.cos(np.pi / 10)))
    assert position("EXG Channel 1") is None
    assert [name for name in ("Fp1", "AF3", "F7", "VEOG", "Fz", "F3", "T7") if is_near_eyes(name)] == [
        "Fp1",
        "AF3",
        "F7",
        "VEOG",
    ]
