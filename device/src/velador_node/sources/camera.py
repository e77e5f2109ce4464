"""Cameras. Frames end here, in the reader's thread: only sightings leave it."""

import time
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from velador.camera.follower import FaceFollower
from velador.camera.geometry import Image
from velador.camera.simulated import portrait_frames
from velador.clock import monotonic_s
from velador.errors import InputError
from velador.files import video
from velador.messages import Sensor
from velador_node.settings import is_video_file
from velador_node.sources.source import Emit, Source

Frames = Iterator[tuple[float, Image]]
MOST_BEHIND_S = 1.0


class Camera(Source):
    def __init__(self, emit: Emit, crops: bool) -> None:
        super().__init__(["camera"], emit)
        self._crops = crops

    def frames(self) -> Frames:
        """With times on the monotonic clock."""
        raise NotImplementedError

    def read(self) -> None:
        cv2.setNumThreads(1)
        follower = FaceFollower(self._crops)
        for t_s, frame in self.frames():
            if self.stopping.is_set():
                return
            self.report("camera", self.condition())
            self.emit("camera", follower.observe(t_s, frame))
        self.fail("the video has ended")

    def condition(self) -> Sensor:
        return Sensor()

    def paced(self, frames: Frames) -> Frames:
        """Each frame when it is due. As with a real camera, those that we are too slow for are missed."""
        zero_s = None
        for t_s, frame in frames:
            zero_s = monotonic_s() - t_s if zero_s is None else zero_s
            ahead_s = zero_s + t_s - monotonic_s()
            if self.stopping.wait(max(0, ahead_s)) or ahead_s > -MOST_BEHIND_S:
                yield zero_s + t_s, frame


class VideoFile(Camera):
    def __init__(self, path: Path, emit: Emit, crops: bool) -> None:
        super().__init__(emit, crops)
        self._path = path

    def frames(self) -> Frames:
        return self.paced(video.frames(self._path))

    def condition(self) -> Sensor:
        return Sensor(note="playing a video file, not a live camera")


class Portrait(Camera):
    def __init__(self, bpm: float, emit: Emit, crops: bool) -> None:
        super().__init__(emit, crops)
        self._bpm, self.simulated = bpm, True

    def frames(self) -> Frames:
        return self.paced(portrait_frames(self._bpm))


class UsbCamera(Camera):
    def __init__(self, device: int | str, emit: Emit, crops: bool) -> None:
        super().__init__(emit, crops)
        self._device = device

    def frames(self) -> Frames:
        video.quieten()
        capture = cv2.VideoCapture(self._device)
        try:
            if not capture.isOpened():
                raise InputError(
                    f"camera {self._device} cannot be opened. Plug it in, close other programs that use it, "
                    "and check that this user is in the video group."
                )
            for setting, value in ((cv2.CAP_PROP_FRAME_WIDTH, 640), (cv2.CAP_PROP_FRAME_HEIGHT, 480)):
                capture.set(setting, value)
            while (result := capture.read())[0]:
                # V4L2 stamps a frame when it is taken, which leaves out our own jitter. Other systems do not.
                age_s = time.monotonic() - capture.get(cv2.CAP_PROP_POS_MSEC) / 1e3
                yield monotonic_s() - (age_s if 0 <= age_s < 10 else 0), np.asarray(result[1], np.uint8)
        finally:
            capture.release()
        raise InputError(f"camera {self._device} has stopped. Check its cable.")


def camera_source(camera: str, emit: Emit, crops: bool) -> Camera:
    if is_video_file(camera):
        return VideoFile(Path(camera), emit, crops)
    if camera.startswith("simulated"):
        return Portrait(float(camera.partition(":")[2] or 72), emit, crops)
    return UsbCamera(int(camera) if camera.isdecimal() else camera, emit, crops)
