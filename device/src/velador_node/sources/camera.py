"""The camera that `--camera` names, and the two that are no device: a video file and the simulated portrait."""

from collections.abc import Iterator
from pathlib import Path

from velador.camera.geometry import Image
from velador.camera.simulated import portrait_frames
from velador.clock import monotonic_s
from velador.files import video
from velador.messages import Sensor
from velador_node.settings import is_video_file
from velador_node.sources.camera_base import Camera, Frames
from velador_node.sources.jetson import JetsonCamera
from velador_node.sources.picamera import PiCamera
from velador_node.sources.source import Emit
from velador_node.sources.usb_camera import UsbCamera

MOST_BEHIND_S = 1.0


class PlayedCamera(Camera):
    def paced(self, frames: Iterator[tuple[float, Image]]) -> Frames:
        """Each frame when it is due. As with a real camera, those that we are too slow for are missed."""
        zero_s = None
        for t_s, frame in frames:
            zero_s = monotonic_s() - t_s if zero_s is None else zero_s
            ahead_s = zero_s + t_s - monotonic_s()
            if self.stopping.wait(max(0, ahead_s)):
                return
            if ahead_s > -MOST_BEHIND_S:
                yield zero_s + t_s, frame


class VideoFile(PlayedCamera):
    def __init__(self, path: Path, emit: Emit, crops: bool) -> None:
        super().__init__(emit, crops)
        self._path = path

    def frames(self) -> Frames:
        return self.paced(video.frames(self._path))

    def condition(self) -> Sensor:
        return Sensor(note="playing a video file, not a live camera")


class Portrait(PlayedCamera):
    def __init__(self, bpm: float, emit: Emit, crops: bool) -> None:
        super().__init__(emit, crops)
        self._bpm, self.simulated = bpm, True

    def frames(self) -> Frames:
        return self.paced(portrait_frames(self._bpm))


def camera_source(camera: str, emit: Emit, crops: bool) -> Camera:
    if is_video_file(camera):
        return VideoFile(Path(camera), emit, crops)
    kind, _, number = camera.partition(":")
    if kind == "simulated":
        return Portrait(float(number or 72), emit, crops)
    if kind == "picamera":
        return PiCamera(int(number or 0), emit, crops)
    if kind == "jetson":
        return JetsonCamera(int(number or 0), emit, crops)
    return UsbCamera(int(camera) if camera.isdecimal() else camera, emit, crops)
