import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tests.camera.scenes import Scene, sightings_of

from velador.camera.faces import MANY_FACES, NO_FACE, TOO_DARK, TOO_SMALL, FaceFinder, whole_view
from velador.camera.follower import FaceFollower
from velador.camera.geometry import Pose, cut, grid
from velador.camera.network import Network
from velador.camera.tracker import Tracker


def still(**changes):
    return next(Scene(**changes).frames())[1]


def reasons(sightings):
    return {sighting.withheld for sighting in sightings}


@pytest.fixture(scope="module")
def finder():
    return FaceFinder()


@given(st.floats(20, 150), st.floats(-3.2, 3.2), st.floats(110, 140), st.floats(110, 140))
def test_a_cut_holds_the_points_that_its_pose_says(size_px, roll, x, y):
    ramps = np.dstack([*np.meshgrid(np.arange(256), np.arange(256)), np.zeros((256, 256))]).astype(np.uint8)
    pose = Pose(complex(x, y), size_px * np.exp(1j * roll))
    patch = cut(ramps, pose, 24)
    assert np.abs(patch[..., 0] + 1j * patch[..., 1] - (pose.centre + pose.side * grid(24))).max() < 1.6


@pytest.mark.parametrize("face_px", [40, 150])
@pytest.mark.parametrize("roll_deg", range(0, 360, 45))
def test_a_face_is_found_upright_at_any_roll_down_to_40_px(finder, roll_deg, face_px):
    frame = still(roll_deg=roll_deg, face_px=face_px, size=(640, 480))
    [face] = finder.find(frame, [whole_view(frame)])
    assert face.pose.distance(Pose(320 + 240j, face_px * np.exp(-1j * np.radians(roll_deg + 3)))) < 0.15


def test_a_40_px_face_is_found_in_a_large_frame():
    frame = still(face_px=40, size=(1280, 720), move=lambda t: (400, 200, 0))
    assert sightings_of((t_s, frame) for t_s in range(8))[-1].withheld is None


def test_a_face_that_fills_the_frame_is_found():
    assert reasons(Scene(seconds=1, face_px=240).sightings()) == {None}


def test_the_tracker_follows_to_a_tenth_of_a_pixel_as_the_light_changes(finder):
    frames = Scene(seconds=2, move=lambda t: (9 * t, -5 * t, 6 * t), light=lambda t: 1 - t / 4).frames()
    first = next(frames)[1]
    start = finder.find(first, [whole_view(first)])[0].pose
    tracker = Tracker(first, start)
    for t, frame in frames:
        assert tracker.follow(frame)
        expected = 128 + 128j + (start.centre - 128 - 128j) * np.exp(-1j * np.radians(6 * t)) + (9 - 5j) * t
        assert abs(tracker.pose.centre - expected) < 0.1


def test_the_networks_run_rarely_on_a_still_face(monkeypatch):
    calls, run = [], Network.__call__
    monkeypatch.setattr(Network, "__call__", lambda network, image: calls.append(1) or run(network, image))
    Scene(seconds=4, fps=30).sightings()
    assert len(calls) < 25


def test_a_sudden_move_loses_no_frame_and_leaves_hardly_a_step_in_the_traces():
    sightings = Scene(seconds=2, bpm=None, move=lambda t: (22 * (t > 1), 0, 0)).sightings()
    assert reasons(sightings) == {None}
    assert np.abs(np.diff([s.skin for s in sightings], axis=0)).max() < 2


def test_a_hidden_face_is_taken_up_again_as_soon_as_it_shows():
    for sighting in Scene(seconds=3, cover=lambda t: 1.2 < t < 2.1).sightings():
        assert sighting.withheld == (NO_FACE if 1.2 < sighting.t_s < 2.1 else None)


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"cover": lambda t: True}, NO_FACE),
        ({"face_px": 26}, TOO_SMALL),
        ({"light": lambda t: 0.09}, TOO_DARK),
        ({"light": lambda t: 0}, TOO_DARK),
    ],
)
def test_each_way_of_failing_has_its_own_reason(changes, reason):
    assert reasons(Scene(seconds=1.5, **changes).sightings()) == {reason}


@pytest.mark.parametrize("turns", [0, 1, 2])
def test_a_second_face_withholds_until_it_leaves(turns):
    one = still()
    alone, both = (np.hstack([one, other]) for other in (np.zeros_like(one), np.rot90(one, turns)))
    sightings = sightings_of((n / 5, both if 1 <= n / 5 < 9 else alone) for n in range(60))
    assert reasons(sightings[:5] + sightings[54:]) == {None}
    assert reasons(sightings[35:45]) == {MANY_FACES}


def test_a_jump_of_time_or_of_frame_size_is_survived():
    small, large = still(), still(size=(320, 240))
    assert reasons(sightings_of([(1e7, small), (1e7 + 900, small), (5, small), (5.1, large)])) == {None}


def test_crops_come_once_a_second_and_only_when_allowed():
    assert sum(s.crop is not None for s in Scene(seconds=2, fps=10).sightings(crops=True)) == 2
    assert not any(s.crop for s in Scene(seconds=2).sightings(crops=False))


@pytest.mark.parametrize("shape", [(1, 1), (2, 900), (300, 300)])
def test_noise_holds_no_face(shape):
    noise = cv2.blur(np.random.default_rng(0).integers(40, 256, (*shape, 3), np.uint8), (2, 2))
    assert FaceFollower().observe(0, noise).withheld == NO_FACE
