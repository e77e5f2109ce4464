"""A Jetson's CSI camera. pip's OpenCV has no GStreamer, so raw frames come through a pipe from `gst-launch-1.0`."""

import os
import queue
import signal
import subprocess
import threading
from contextlib import suppress

import cv2
import numpy as np

from velador.camera.geometry import Image
from velador.clock import monotonic_s
from velador.errors import InputError
from velador_node.sources.camera_base import WAIT_S, Grabs, LiveCamera
from velador_node.sources.source import Emit

WIDTH, HEIGHT = 640, 360
# Temporal noise reduction would smooth the pulse away. Argus prints to standard output, so frames get their own pipe.
PIPELINE = (
    "gst-launch-1.0 -q nvarguscamerasrc sensor-id={number} tnr-mode=0"
    " ! video/x-raw(memory:NVMM),width=1280,height=720,framerate=30/1"
    f" ! nvvidconv ! video/x-raw,format=BGRx,width={WIDTH},height={HEIGHT}"
    " ! fdsink fd={fd} sync=false"
)
QUEUED_FRAMES = 8
EXIT_S = 0.7


def pump(fd: int, frames: "queue.Queue[tuple[float, Image]]") -> None:
    """Raw frames carry no time, so a thread with nothing else to do stamps each one as it begins to arrive."""
    with os.fdopen(fd, "rb") as pipe:
        while pipe.peek(1):
            t_s, pixels = monotonic_s(), pipe.read(WIDTH * HEIGHT * 4)
            if len(pixels) == WIDTH * HEIGHT * 4:
                with suppress(queue.Full):
                    frames.put_nowait((t_s, np.frombuffer(pixels, np.uint8).reshape(HEIGHT, WIDTH, 4)))


class JetsonCamera(LiveCamera):
    def __init__(self, number: int, emit: Emit, crops: bool) -> None:
        super().__init__(f"Jetson camera {number}", emit, crops)
        self._number = number

    def grabs(self) -> Grabs:
        frames: queue.Queue[tuple[float, Image]] = queue.Queue(QUEUED_FRAMES)
        process = self._launch(frames)
        try:
            while process.poll() is None:
                try:
                    t_s, pixels = frames.get(timeout=WAIT_S)
                except queue.Empty:
                    yield None
                else:
                    yield t_s, np.asarray(cv2.cvtColor(pixels, cv2.COLOR_BGRA2BGR), np.uint8)
            raise InputError(
                f"{self.label} cannot be read. Check its ribbon cable, close other programs that use it, and run "
                "`sudo systemctl restart nvargus-daemon`."
            )
        finally:
            process.send_signal(signal.SIGINT)  # lets it hand the camera back to the Argus daemon
            with suppress(subprocess.TimeoutExpired):
                process.wait(EXIT_S)
            process.kill()
            process.wait()

    def _launch(self, frames: "queue.Queue[tuple[float, Image]]") -> "subprocess.Popen[bytes]":
        ours, theirs = os.pipe()
        threading.Thread(target=pump, args=(ours, frames), name="jetson pipe", daemon=True).start()
        words = PIPELINE.format(number=self._number, fd=theirs).split()
        try:
            return subprocess.Popen(words, pass_fds=[theirs], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        except FileNotFoundError:
            raise InputError(
                "gst-launch-1.0 is not installed. Run `sudo apt install gstreamer1.0-tools nvidia-l4t-gstreamer`."
            ) from None
        finally:
            os.close(theirs)
