"""One contract for every kind of camera. The devices are fakes: none of this has run on real hardware."""

import queue
import sys
from itertools import pairwise

import pytest
from tests.node.fake_cameras import Picamera2, Rig, picture, plug_in

from velador.camera.sighting import Sighting
from velador.clock import monotonic_s
from velador.errors import InputError
from velador.messages import Sensor
from velador_node.sources import camera_base, source
from velador_node.sources.camera import camera_source
from velador_node.sources.picamera import ExposureLock

DEVICES = ["usb", "picamera", "jetson"]
every_camera = pytest.mark.parametrize("kind", [*DEVICES, "file", "simulated"])
every_device = pytest.mark.parametrize("kind", DEVICES)


@pytest.fixture
def rig(tmp_path):
    return Rig(tmp_path)


@pytest.fixture
def camera(kind, rig, monkeypatch):
    monkeypatch.setattr(camera_base, "STALL_S", 0.6)
    monkeypatch.setattr(source, "RETRY_S", 0.05)
    emitted = queue.Queue()
    camera = camera_source(plug_in(kind, rig, monkeypatch), lambda _, item: emitted.put(item), crops=False)
    camera.emitted = emitted
    yield camera
    camera.stopping.set()
    if camera.is_alive():
        camera.join()


def next_of(camera, wanted):
    while not wanted(item := camera.emitted.get(timeout=20)):
        pass
    return item


def sighting(camera):
    return next_of(camera, lambda item: isinstance(item, Sighting))


def problem(camera):
    return next_of(camera, lambda item: isinstance(item, Sensor) and item.problem).problem


@every_camera
def test_gives_the_face_in_true_colours_on_the_monotonic_clock(camera):
    began_s = monotonic_s()
    camera.start()
    sightings = [sighting(camera) for _ in range(10)]
    assert all(a < b for a, b in pairwise([began_s, *(s.t_s for s in sightings), monotonic_s()]))
    red, green, blue = sightings[-1].skin.mean(0)
    assert red > green > blue
    assert all(s.crop is None for s in sightings)


@every_camera
def test_stopping_closes_it_and_is_no_fault(camera, rig):
    camera.start()
    sighting(camera)
    camera.stopping.set()
    camera.join(10)
    assert not camera.is_alive()
    assert rig.count("closed") == rig.count("opened")
    assert not any(isinstance(item, Sensor) and item.problem for item in camera.emitted.queue)


@every_device
def test_a_stalled_one_is_reported_closed_and_opened_again(camera, rig):
    camera.start()
    sighting(camera)
    rig.stalled.touch()
    assert "has stopped sending pictures" in problem(camera)
    assert next_of(camera, lambda item: isinstance(item, Sensor)) == Sensor()
    assert sighting(camera).withheld is None
    assert rig.count("opened") == rig.count("closed") + 1 >= 2


@every_device
def test_a_stalled_one_can_be_stopped(camera, rig, monkeypatch):
    monkeypatch.setattr(camera_base, "STALL_S", 60)
    camera.start()
    sighting(camera)
    rig.stalled.touch()
    camera.join(0.2)
    camera.stopping.set()
    camera.join(8)
    assert not camera.is_alive()
    assert rig.count("closed") == 1


@every_device
def test_a_missing_one_is_reported_once_and_waited_for(camera, rig):
    rig.unplugged.touch()
    camera.start()
    assert "close other programs" in problem(camera)
    camera.join(0.4)
    rig.unplugged.unlink()
    assert camera.emitted.get(timeout=20) == Sensor()


@pytest.mark.parametrize("kind", ["file"])
def test_a_file_plays_at_its_own_pace_and_stays_ended(camera):
    began_s = monotonic_s()
    camera.start()
    assert problem(camera) == "the video has ended"
    assert monotonic_s() - began_s > 1.9
    camera.join(10)
    assert not camera.is_alive()


@pytest.mark.parametrize(("name", "hint"), [("picamera", "python3-picamera2"), ("jetson:1", "gstreamer1.0-tools")])
def test_missing_software_comes_with_its_install_line(name, hint, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "picamera2", None)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match=hint):
        next(camera_source(name, print, crops=False).frames())


@pytest.mark.parametrize("mono", [False, True])
def test_exposure_settles_is_held_and_settles_again_in_a_new_light(rig, mono):
    camera, frame = Picamera2(rig, mono), picture(256, 256)
    lock = ExposureLock(camera)

    def film(start_s, end_s, light):
        rig.light = light
        for n in range(round(10 * start_s), round(10 * end_s)):
            metadata = camera.metadata()
            lock.watch(n / 10, frame * (light * metadata["ExposureTime"] / 10_000), metadata)
        return camera.controls.get("ExposureTime")

    assert film(0, 0.9, light=1) is None
    assert film(0.9, 5, light=1) == 10_000
    assert camera.controls.get("ColourGains") == (None if mono else (1.6, 1.9))
    assert film(5, 6, light=0.3) == film(6, 9, light=0.8) == 10_000  # a passing shadow, and a slight change
    assert film(9, 11.5, light=0.25) == 0
    assert film(11.5, 20, light=0.25) == 40_000
