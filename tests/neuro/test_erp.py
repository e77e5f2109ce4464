import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tests.neuro.generated import CAP, HEADBAND, SIXTEEN, bump, eeg, known_erp, marker_codes, recording

from velador.errors import InputError
from velador.files.recordings import read_recording
from velador.neuro.epochs import output_times_ms
from velador.neuro.erp import FAULTY, TOO_LARGE, measure_erp
from velador.neuro.erp_results import differences
from velador.neuro.erp_settings import ErpSettings, PeakWindow
from velador.neuro.peaks import pick_peak
from velador.signals import Event

TIMES_MS = output_times_ms(ErpSettings())


def measure(samples, events, rate_hz=250, unit="uV", **settings):
    return measure_erp([recording(samples, events, rate_hz, unit)], ErpSettings(**settings))


def wave(erp, channel):
    return erp.averages[0].waves.mean_uv[erp.channels.index(channel)]


@pytest.mark.parametrize("rate_hz", [128, 250, 256.02, 1000])
def test_the_known_erp_comes_back_at_any_rate_through_offset_drift_and_hum(rate_hz):
    samples, events = eeg(["P8", "Pz"], 100, rate_hz, noise_uv=0.6)
    times_s = np.arange(len(samples["Pz"])) / rate_hz
    samples = {name: row + 5e4 + 40 * times_s + 200 * np.sin(2 * np.pi * 50 * times_s) for name, row in samples.items()}
    erp = measure(samples, events, rate_hz, reference="none")
    assert erp.averages[0].waves.mean_uv == pytest.approx(known_erp(["P8", "Pz"], TIMES_MS / 1000), abs=0.4)
    peaks = erp.averages[0].waves.peaks
    assert (peaks["P8"]["n170_ms"], peaks["Pz"]["p300_ms"]) == pytest.approx((170, 320), abs=2)


EIGHT = ["Fz", "C3", "Cz", "C4", "Pz", "PO7", "Oz", "PO8"]


@pytest.mark.parametrize(("names", "blinks"), [(CAP, 1.0), (SIXTEEN, 0.3), (SIXTEEN, 1.0), (EIGHT, 0.4)])
@pytest.mark.parametrize("named", [True, False])
def test_ica_takes_out_nine_tenths_of_the_blinks_and_leaves_the_erp(names, blinks, named):
    def run(share, **settings):
        samples, events = eeg(names, blinks=share)
        samples = samples if named else {f"ch{n}": row for n, row in enumerate(samples.values())}
        return measure(samples, events, **settings)

    clean, cleaned = run(0, ica=False), run(blinks)
    truth, dirty = clean.averages[0].waves.mean_uv, run(blinks, ica=False, reject_uv=1e4).averages[0].waves.mean_uv
    assert [component.kind for component in cleaned.eye_components] == ["blinks"]
    assert cleaned.averages[0].trials == 76
    assert np.abs(cleaned.averages[0].waves.mean_uv - truth).max() < 0.1 * np.abs(dirty - truth).max()
    assert np.corrcoef(cleaned.averages[0].waves.mean_uv.ravel(), truth.ravel())[0, 1] > 0.9


def test_ica_removes_nothing_where_there_are_no_eyes():
    erp = measure(*eeg())
    assert (erp.no_ica, erp.eye_components, erp.removed_channels, erp.reject_uv) == (None, (), {}, 100)


def test_data_already_on_the_average_reference_gives_the_same_result():
    samples, events = eeg(blinks=0.4)
    mean = np.mean(list(samples.values()), axis=0)
    again = measure({name: row - mean for name, row in samples.items()}, events)
    assert wave(again, "Pz") == pytest.approx(wave(measure(samples, events), "Pz"), abs=1)


def test_a_headband_rejects_its_blinks():
    erp = measure(*eeg(HEADBAND, blinks=0.4), reference="none")
    assert "8 channels" in erp.no_ica
    assert 20 < erp.averages[0].outcomes.count(TOO_LARGE) < 40
    assert np.abs(wave(erp, "AF7")).max() < 6


def test_bad_channels_are_named_and_stay_out_of_the_reference():
    samples, events = eeg(CAP, 120)
    rng = np.random.default_rng(1)
    bad = {"C3": np.zeros(30_000), "C4": rng.normal(0, 150, 30_000), "O1": rng.normal(0, 12, 30_000)}
    bad["P3"] = samples["P3"].clip(-4, 4)
    erp = measure(samples | bad | {"Right AUX": bad["C4"]}, events)
    words = {name: reason.split()[0] for name, reason in erp.removed_channels.items()}
    assert words == {"C3": "railed,", "P3": "railed,", "C4": "noisy:", "O1": "unlike", "Right AUX": "not"}
    assert wave(erp, "Pz") == pytest.approx(wave(measure(samples, events, exclude=tuple(bad)), "Pz"), abs=0.01)


@pytest.mark.parametrize("value", [np.nan, 187_500])
def test_a_gap_or_a_spell_at_the_rail_costs_only_its_own_trials(value):
    samples, events = eeg(HEADBAND)
    whole = measure(samples, events, reference="none")
    samples["TP9"][10_000:10_500] = value
    erp = measure(samples, events, reference="none")
    assert 1 <= erp.averages[0].outcomes.count(FAULTY) == 76 - erp.averages[0].trials <= 3
    assert wave(erp, "TP9") == pytest.approx(wave(whole, "TP9"), abs=0.6)


def test_runs_pool_across_rates_units_and_channel_orders_and_a_bad_one_is_left_out():
    first, second = eeg(HEADBAND, 60), eeg(HEADBAND[::-1], 60, 500, seed=1)
    runs = [
        recording(*first),
        recording({name.lower(): row / 1000 for name, row in second[0].items()}, second[1], 500, "mV"),
        recording({name: row.clip(-5, 5) for name, row in first[0].items()}, first[1]),
        recording(first[0], first[1][:2]),
    ]
    erp, *alone = (measure_erp(some, ErpSettings()) for some in (runs, runs[:1], runs[1:2]))
    assert [fault and fault[:15] for fault in erp.run_faults] == [None, None, "4 of 4 channels", "too few markers"]
    assert wave(erp, "TP10") == pytest.approx((wave(alone[0], "TP10") + wave(alone[1], "tp10")) / 2, abs=0.01)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"min_trials": 500}, "500 are needed"),
        ({"reject_uv": 1}, "too large"),
        ({"exclude": tuple(HEADBAND)}, "no EEG channel"),
        ({"exclude": tuple(HEADBAND[1:])}, "--reference none"),
        ({"unit": "V"}, "file's unit"),
        ({"rate_hz": 40}, "too slowly"),
    ],
)
def test_what_cannot_be_averaged_is_withheld(change, words):
    assert words in measure(*eeg(HEADBAND, 40), **change).withheld


def test_conditions_differ_only_where_they_do():
    samples, events = eeg()
    erp = measure(samples, events, reference="none")
    p_values = dict(zip(erp.channels, differences(erp)[0].p_values, strict=True))
    assert p_values["Pz"] < 0.01 < 0.05 < p_values["Fp1"]
    halves = [Event(event.t_s, "xy"[n % 2]) for n, event in enumerate(events) if event.label == "a"]
    assert differences(measure(samples, halves))[0].p_values.min() > 0.05


def test_a_delay_moves_the_peak():
    erp = measure(*eeg(["Pz"], noise_uv=1), reference="none", delay_ms=40)
    assert erp.averages[0].waves.peaks["Pz"]["p300_ms"] == pytest.approx(280, abs=2)


@given(st.integers(50, 225), st.sampled_from([-1, 1]))
def test_a_pick_is_the_peak_or_else_a_flagged_edge(half_ms, polarity):
    at, edge = pick_peak(TIMES_MS, polarity * bump(TIMES_MS, 2 * half_ms, 40), PeakWindow("p", (150, 350), polarity))
    assert (TIMES_MS[at], edge) == (np.clip(2 * half_ms, 150, 350), not 150 <= 2 * half_ms <= 350)


def test_the_haar_approximation_passes_over_a_one_sample_spike():
    spiky = bump(TIMES_MS, 300, 30) + 1.5 * (TIMES_MS == 180)
    assert TIMES_MS[pick_peak(TIMES_MS, spiky, PeakWindow("p", (150, 350), 1))[0]] == 300


@pytest.mark.parametrize(
    "wrong", [{"band_hz": (30, 1)}, {"epoch_ms": (0, 800)}, {"epoch_ms": (-200, 300)}, {"delay_ms": np.nan}]
)
def test_impossible_settings_are_refused(wrong):
    with pytest.raises(InputError):
        ErpSettings(**wrong)


def test_the_real_cap_gives_its_known_peak(data):
    erp = measure_erp([read_recording(data / "neuro/eeg_32ch/visual_attention.edf")], ErpSettings())
    peaks = erp.averages[0].waves.peaks["Cz"]
    assert (erp.averages[0].name, erp.averages[0].trials, len(erp.channels)) == ("square", 80, 30)
    assert (peaks["p300_ms"], peaks["p300_uv"]) == (pytest.approx(345, abs=4), pytest.approx(13.7, abs=0.5))
    assert [component.kind for component in erp.eye_components] == ["blinks", "eye movements"]


def test_the_real_headband_gives_its_known_trough_though_its_stamps_step_back(data):
    runs = [read_recording(path) for path in sorted(data.glob("neuro/eeg_muse/n170_*"))]
    erp = measure_erp(runs, ErpSettings({"faces": ("2",)}, reference="none"))
    mean = (wave(erp, "TP9") + wave(erp, "TP10"))[(TIMES_MS >= 170) & (TIMES_MS <= 260)] / 2
    assert (170 + 2 * mean.argmin(), mean.min()) == (pytest.approx(214, abs=4), pytest.approx(-1.7, abs=0.3))


def test_a_marker_channel_serves_as_events_do():
    samples, events = eeg(HEADBAND, 40)
    by_channel = measure(samples | {"Trigger": marker_codes(events, 10_000) * 0.9999}, ())
    assert (wave(by_channel, "TP9") == wave(measure(samples, events), "TP9")).all()


def test_a_headband_drops_a_channel_that_would_cost_its_trials_but_not_one_that_is_merely_larger():
    samples, events = eeg(HEADBAND, 60)
    scales = {"TP9": 12, "AF7": 0.2, "AF8": 0.2, "TP10": 1.5}
    erp = measure({name: scales[name] * row for name, row in samples.items()}, events, reference="none")
    assert (list(erp.removed_channels), erp.averages[0].trials) == (["TP9"], 30)
