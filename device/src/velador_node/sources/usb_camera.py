"""A USB camera through OpenCV, which on Linux is V4L2."""

import os
import sys
import time

import cv2
import numpy as np

from velador.errors import InputError
from velador.files import video
from velador_node.sources.camera_base import WAIT_S, Grabs, LiveCamera, taken_s
from velador_node.sources.source import Emit

SETTINGS = {cv2.CAP_PROP_FRAME_WIDTH: 640, cv2.CAP_PROP_FRAME_HEIGHT: 480, cv2.CAP_PROP_FPS: 30}


class UsbCamera(LiveCamera):
    def __init__(self, device: int | str, emit: Emit, crops: bool) -> None:
        super().__init__(f"camera {device}", emit, crops)
        self._device = device

    def grabs(self) -> Grabs:
        video.quieten()
        os.environ.setdefault("OPENCV_VIDEOIO_V4L_SELECT_TIMEOUT", "1")  # or a stalled read blocks for 10 s
        capture = cv2.VideoCapture(self._device, cv2.CAP_V4L2 if sys.platform == "linux" else cv2.CAP_ANY)
        try:
            if not capture.isOpened():
                raise InputError(
                    f"{self.label} cannot be opened. Plug it in, close other programs that use it, and check that this "
                    "user is in the video group. For a ribbon-cable camera, give --camera picamera or --camera jetson."
                )
            for setting, value in SETTINGS.items():
                capture.set(setting, value)
            while True:
                delivered, frame = capture.read()
                if delivered:
                    # V4L2 stamps a frame when it is taken, which leaves out our own jitter. Other systems do not.
                    age_s = time.monotonic() - capture.get(cv2.CAP_PROP_POS_MSEC) / 1e3
                    yield taken_s(age_s), np.asarray(frame, np.uint8)
                else:
                    self.stopping.wait(WAIT_S)  # an unplugged camera fails at once
                    yield None
        finally:
            capture.release()
