import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tests.benchmarks.camera_scenes import GREENISH, lamp, nodding, wander
from tests.camera.scenes import SKIN_RGB, Scene, beat_times, blood, sine, trace, trace_sightings

from velador.camera import paper
from velador.camera.rate import heart_rate
from velador.camera.rhythm import FEW_FRAMES, FLICKER, MOVING, NO_COLOUR, NO_PULSE, OUT_OF_RANGE
from velador.camera.traces import Traces, pack
from velador.files.sightings import read_sightings
from velador.monitors.camera_clip import clip_pulse


def traces_of(t, skin):
    return Traces(t, skin, skin[:, 0], skin[:, :0], 0j * t)


def beating(bpm, fps=30, seconds=10, second_harmonic=0.3):
    t = np.arange(0, seconds, 1 / fps)
    return traces_of(t, trace(t, 0.5 * sine(bpm / 60)(t) + 0.5 * second_harmonic * sine(bpm / 30)(t + 0.1)))


def rates(clip):
    return [window.values["hr_bpm"] for window in clip.windows if not window.withheld]


@given(st.floats(40, 200), st.sampled_from([7.5, 10, 15, 25, 30, 60, 100]))
def test_any_rate_is_read_far_finer_than_a_6_bpm_bin(bpm, fps):
    assert heart_rate(beating(bpm, fps)).hr_bpm == pytest.approx(bpm, abs=0.7)


@given(st.floats(20, 100), st.floats(0.5, 1.1))
def test_a_strong_harmonic_never_doubles_the_rate(bpm, second_harmonic):
    got = heart_rate(beating(bpm, second_harmonic=second_harmonic)).hr_bpm
    assert got is None or abs(got - bpm) < 2


@given(st.floats(15, 60), st.sampled_from([8, 10, 20]))
def test_a_slow_heart_is_read_from_40_bpm_and_never_taken_for_a_faster_one(bpm, seconds):
    t = np.arange(30 * seconds) / 30
    got = heart_rate(traces_of(t, trace(t, blood(t, np.arange(-5, 30, 60 / bpm))))).hr_bpm
    assert (got is None and bpm < 40) or abs(got - bpm) < 2


@given(st.integers(0, 1000))
def test_uneven_frames_are_read_on_their_own_times(seed):
    t = np.cumsum(np.random.default_rng(seed).uniform(0.02, np.linspace(0.04, 0.15, 200)))
    assert heart_rate(traces_of(t, trace(t, sine(1.3)(t)))).hr_bpm == pytest.approx(78, abs=0.5)


@given(st.integers(0, 1000))
def test_resampling_keeps_a_straight_line_straight(seed):
    t = np.cumsum(np.random.default_rng(seed).uniform(0.01, 0.2, 50))
    even = traces_of(t, trace(t, t)).evenly(3 * t[:, None], 20)[:, 0]
    assert even == pytest.approx(3 * (np.arange(len(even)) + 0.5) / 20)


@pytest.mark.parametrize("drifting", [False, True])
def test_noise_and_drifting_colour_are_no_pulse(drifting):
    t, rng = np.arange(150) / 15, np.random.default_rng(0)
    for noise in rng.normal(0, 0.1, (200, 150, 3, 3)):
        assert heart_rate(traces_of(t, SKIN_RGB + (noise.cumsum(0) if drifting else noise))).hr_bpm is None


def test_what_cannot_hold_a_pulse_says_why():
    usual = beating(70)
    flat, grey = np.broadcast_to(SKIN_RGB, usual.skin.shape), usual.skin[..., [1, 1, 1]]
    one_region = np.where(np.arange(3)[:, None] == 0, usual.skin, trace(usual.t_s, 0 * usual.t_s))
    assert heart_rate(traces_of(usual.t_s, flat)).withheld == NO_PULSE
    assert heart_rate(traces_of(usual.t_s, grey)).withheld == NO_COLOUR
    assert heart_rate(traces_of(usual.t_s, one_region)).withheld == NO_PULSE
    assert heart_rate(beating(70, fps=5)).withheld == FEW_FRAMES
    assert heart_rate(beating(220)).withheld == OUT_OF_RANGE


@pytest.mark.parametrize("fps", [30, 100])
def test_the_papers_chain_reads_the_rate_at_any_frame_rate(fps):
    assert heart_rate(beating(84, fps), "paper").hr_bpm == pytest.approx(84, abs=0.5)


def test_the_papers_band_edge_cannot_double_a_slow_heart():
    assert heart_rate(beating(42), "paper").hr_bpm is None


def test_the_papers_wavelet_levels_pass_the_pulse_band():
    hz = np.array([0.05, 0.39, 1.2, 3.125, 12])
    assert paper.approximation(hz, 4) - paper.approximation(hz, 7) == pytest.approx([0, 0.5, 1, 0.5, 0], abs=0.03)


def test_a_long_clips_rate_is_the_mean_of_a_changing_one():
    t = np.arange(400 * 15) / 15
    clip = clip_pulse(trace_sightings(t, trace(t, blood(t, np.cumsum(np.linspace(1, 0.6, 505)) - 2))))
    assert clip.hr_bpm == pytest.approx(60 / 0.8, abs=0.5)
    assert rates(clip)[0] < 62 < 97 < rates(clip)[-1]


def test_a_pulse_in_a_small_part_of_a_clip_does_not_speak_for_it():
    t = np.arange(100 * 15) / 15
    clip = clip_pulse(trace_sightings(t, trace(t, blood(t, beat_times(100)) * (t < 20))))
    assert (clip.hr_bpm, clip.withheld) == (None, NO_PULSE)
    assert rates(clip)
    assert all(window.withheld for window in clip.windows if window.t_s > 28)


@pytest.mark.parametrize(
    "changes",
    [
        {"roll_deg": 100},
        {"tone": 0.4},
        {"move": wander(4)},
        {"light": lambda t: 1 - t / 20},
        {"cover": lambda t: 5 < t < 5.8},
        lamp(1.8, 0.012, GREENISH),
        nodding(1.7, 3),
    ],
)
def test_a_living_face_is_read(changes):
    clip = clip_pulse(Scene(**changes).sightings())
    assert [clip.hr_bpm, *rates(clip)] == pytest.approx([72] * (1 + len(rates(clip))), abs=2)


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"bpm": None}, NO_PULSE),
        ({"bpm": None, **nodding(1.2, 2)}, MOVING),
        ({"bpm": None, **lamp(1.2, 0.005, GREENISH)}, FLICKER),
        ({"bpm": None, **lamp(1.2, 0.05)}, NO_PULSE),
        ({"move": wander(25)}, MOVING),
    ],
)
def test_photographs_lamps_and_thrashing_give_no_reading(changes, reason):
    clip = clip_pulse(Scene(**changes).sightings())
    assert (clip.hr_bpm, clip.withheld, rates(clip)) == (None, reason, [])


@pytest.mark.parametrize("codec", ["MJPG", "mp4v"])
@pytest.mark.parametrize("bpm", [None, 93])
def test_compressed_video_is_right_or_withheld(tmp_path, codec, bpm):
    clip = clip_pulse(read_sightings(Scene(bpm, tone=0.6).film(tmp_path / "clip.avi", codec), crops=False))
    assert all(bpm and abs(got - bpm) < 3 for got in filter(None, [clip.hr_bpm, *rates(clip)]))


@pytest.mark.parametrize(("name", "bpm"), [("vitallens_1/video.mp4", 75.7), ("physrecorder/face_mjpeg.avi", 71.0)])
def test_real_clips_are_read_and_losing_a_tenth_of_the_frames_barely_moves_them(data, name, bpm):
    sightings = list(read_sightings(data / "camera" / name, crops=False))
    whole = heart_rate(pack(sightings)).hr_bpm
    assert whole == pytest.approx(bpm, abs=0.6)
    for kept in np.random.default_rng(0).random((20, len(sightings))) > 0.1:
        assert heart_rate(pack(np.array(sightings)[kept])).hr_bpm == pytest.approx(whole, abs=1.5)
