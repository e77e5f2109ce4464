"""Stand-ins for picamera2, V4L2 and a Jetson's GStreamer, each with the habits of its maker's code.

They all film one picture. A Rig holds the state of the bench in files, since one of them is another process.
"""

import os
import sys
import time
from concurrent.futures import CancelledError, Future, TimeoutError
from types import SimpleNamespace

import cv2
import numpy as np

from velador.camera.simulated import portrait
from velador.clock import monotonic_s

FPS = 30


def picture(width, height):
    frame = np.full((height, width, 3), 90, np.uint8)
    frame[:256, :256] = portrait()[0]
    return frame


class Rig:
    def __init__(self, folder):
        self.folder, self.light = folder, 1.0
        self.stalled, self.unplugged, self.log = (folder / name for name in ("stalled", "unplugged", "log"))
        self.log.touch()

    def note(self, event):
        with self.log.open("a") as log:
            print(event, file=log)

    def count(self, event):
        return self.log.read_text().split().count(event)

    def open(self):
        """A stall lasts until the camera is opened again."""
        self.stalled.unlink(missing_ok=True)
        self.note("opened")


class VideoCapture:
    """OpenCV's cap_v4l.cpp: a read waits out the select timeout, and the time is the driver's CLOCK_MONOTONIC."""

    def __init__(self, rig):
        self.rig, self.opened, self.stamp_ms = rig, not rig.unplugged.exists(), 0
        self.frame = picture(640, 480)
        if self.opened:
            rig.open()

    def isOpened(self):
        return self.opened

    def set(self, setting, value):
        return True

    def get(self, setting):
        assert setting == cv2.CAP_PROP_POS_MSEC
        return self.stamp_ms

    def read(self):
        if self.rig.stalled.exists():
            time.sleep(int(os.environ.get("OPENCV_VIDEOIO_V4L_SELECT_TIMEOUT", 10)))
            return False, None
        self.stamp_ms = time.monotonic() * 1e3
        time.sleep(1 / FPS)
        return True, self.frame.copy()

    def release(self):
        if self.opened:
            self.rig.note("closed")


class Picamera2:
    """picamera2 0.3.38: six buffers that must be released, jobs that queue, and controls that must be advertised."""

    def __init__(self, rig, mono=False):
        if rig.unplugged.exists():
            raise RuntimeError("No camera number 0 found")
        rig.open()
        self.rig, self.jobs, self.free_buffers, self.controls, self.started = rig, [], 6, {}, False
        colour = () if mono else ("AwbEnable", "ColourGains")
        self.camera_controls = dict.fromkeys(("ExposureTime", "AnalogueGain", *colour))

    def create_video_configuration(self, main):
        return {"main": {"format": "XBGR8888", "size": (1280, 720)} | main}

    def configure(self, configuration):
        main = configuration["main"]
        self.frame = {"RGB888": picture(*main["size"]), "BGR888": picture(*main["size"])[..., ::-1]}[main["format"]]

    def start(self):
        self.started = True

    def set_controls(self, controls):
        for name in controls.keys() - self.camera_controls.keys():
            raise RuntimeError(f"Control {name} is not advertised by libcamera")
        self.controls |= controls

    def capture_request(self, wait):
        assert wait is False
        self.jobs.append(Future())
        return self.jobs[-1]

    def wait(self, job, timeout):
        if not (self.started and self.free_buffers and job is self.jobs[0]) or self.rig.stalled.exists():
            time.sleep(timeout)
            raise TimeoutError
        self.jobs.pop(0)
        self.free_buffers -= 1
        metadata = self.metadata()
        time.sleep(1 / FPS)
        frame = cv2.convertScaleAbs(self.frame, alpha=self.rig.light * metadata["ExposureTime"] / 10_000)
        return SimpleNamespace(make_array={"main": frame}.get, get_metadata=lambda: metadata, release=self.release)

    def metadata(self):
        return {
            "SensorTimestamp": int(monotonic_s() * 1e9),
            "ExposureTime": self.controls.get("ExposureTime") or round(10_000 / self.rig.light),
            "AnalogueGain": 2.0,
            **({"ColourGains": (1.6, 1.9)} if "ColourGains" in self.camera_controls else {}),
        }

    def release(self):
        self.free_buffers += 1

    def cancel_all_and_flush(self):
        while self.jobs:
            self.jobs.pop().set_exception(CancelledError())

    def close(self):
        assert not self.jobs, "stop() would wait for ever behind this job"
        self.rig.note("closed")


# nvarguscamerasrc prints to standard output whatever the flags, and a pipe delivers frames in pieces.
GST_LAUNCH = f"""#!{sys.executable} -S
import os, re, sys, time
here, line = os.path.dirname(sys.argv[0]), " ".join(sys.argv)
print("GST_ARGUS: Creating output stream", flush=True)
if os.path.exists(here + "/unplugged") or not re.search(r"nvarguscamerasrc sensor-id=0 .*NVMM.* nvvidconv ", line):
    sys.exit(1)
width, height, fd = re.search(r"BGRx,width=(\\d+),height=(\\d+) ! fdsink fd=(\\d+)", line).groups()
frame = open(f"{{here}}/{{width}}x{{height}}.bgrx", "rb").read()
if os.path.exists(here + "/stalled"):
    os.remove(here + "/stalled")
with open(here + "/log", "a", buffering=1) as log, open(int(fd), "wb") as pipe:
    try:
        print("opened", file=log)
        while True:
            time.sleep(1 / {FPS})
            if not os.path.exists(here + "/stalled"):
                pipe.write(frame)
                pipe.flush()
    except KeyboardInterrupt:
        print("closed", file=log)
"""


def plug_in(kind, rig, monkeypatch):
    """Returns what to give `--camera`."""
    if kind == "usb":
        monkeypatch.setattr(cv2, "VideoCapture", lambda device, backend: VideoCapture(rig))
        return "0"
    if kind == "picamera":
        monkeypatch.setitem(sys.modules, "picamera2", SimpleNamespace(Picamera2=lambda number: Picamera2(rig)))
    if kind == "jetson":
        cv2.cvtColor(picture(640, 360), cv2.COLOR_BGR2BGRA).tofile(rig.folder / "640x360.bgrx")
        (rig.folder / "gst-launch-1.0").write_text(GST_LAUNCH)
        (rig.folder / "gst-launch-1.0").chmod(0o755)
        monkeypatch.setenv("PATH", str(rig.folder))
    if kind == "file":
        writer = cv2.VideoWriter(str(rig.folder / "clip.avi"), cv2.VideoWriter_fourcc(*"MJPG"), FPS, (256, 256))
        for frame in [picture(256, 256)] * 2 * FPS:
            writer.write(frame)
        writer.release()
        return str(rig.folder / "clip.avi")
    return kind
