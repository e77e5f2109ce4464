"""A Raspberry Pi camera through picamera2, with its exposure and white balance held still."""

from concurrent.futures import TimeoutError as NoFrameYet
from importlib import import_module
from typing import Any

from velador.camera.geometry import Image
from velador.clock import monotonic_s
from velador.errors import InputError
from velador_node.sources.camera_base import WAIT_S, Grabs, LiveCamera, taken_s
from velador_node.sources.source import Emit

STREAM = {"size": (640, 480), "format": "RGB888"}  # which arrives as B, G, R
SETTLE_S = 1.0
TAKE_EFFECT_S = 0.5  # a control reaches the picture several frames after it is set
CHANGED_RATIO, CHANGED_S = 1.5, 2.0


class ExposureLock:
    """Automatic exposure and white balance hunt by more than the pulse. They run only after the light has changed."""

    def __init__(self, camera: Any) -> None:
        self._camera = camera
        self._automatic = True
        self._since_s: float | None = None
        self._level, self._usual_s = 0.0, 0.0

    def watch(self, t_s: float, frame: Image, metadata: dict[str, Any]) -> None:
        self._since_s = t_s if self._since_s is None else self._since_s
        if self._automatic:
            if t_s - self._since_s >= SETTLE_S:
                held = {name: metadata.get(name) for name in ("ExposureTime", "AnalogueGain", "ColourGains")}
                self._switch(t_s, {"AwbEnable": False, **held})
            return
        level = float(frame[::16, ::16].mean()) + 1
        if t_s - self._since_s < TAKE_EFFECT_S:
            self._level = level
        if self._level / CHANGED_RATIO < level < self._level * CHANGED_RATIO:
            self._usual_s = t_s
        elif t_s - self._usual_s >= CHANGED_S:
            self._switch(t_s, {"AwbEnable": True, "ExposureTime": 0, "AnalogueGain": 0})  # 0 means automatic

    def _switch(self, t_s: float, controls: dict[str, Any]) -> None:
        """A mono sensor has no colour controls, and picamera2 refuses any that a camera lacks."""
        offered = self._camera.camera_controls
        self._camera.set_controls({name: to for name, to in controls.items() if name in offered and to is not None})
        self._automatic, self._since_s = not self._automatic, t_s


class PiCamera(LiveCamera):
    def __init__(self, number: int, emit: Emit, crops: bool) -> None:
        super().__init__(f"Raspberry Pi camera {number}", emit, crops)
        self._number = number

    def grabs(self) -> Grabs:
        camera = self._open()
        try:
            camera.configure(camera.create_video_configuration(main=STREAM))  # for preview, the rate would fall at dusk
            camera.start()
            lock, job = ExposureLock(camera), None
            while True:
                job = job or camera.capture_request(wait=False)
                try:
                    request, job = camera.wait(job, timeout=WAIT_S), None
                except NoFrameYet:
                    yield None
                    continue
                try:
                    frame, metadata = request.make_array("main"), request.get_metadata()
                finally:
                    request.release()
                t_s = taken_s(monotonic_s() - metadata["SensorTimestamp"] / 1e9)
                lock.watch(t_s, frame, metadata)
                yield t_s, frame
        finally:
            camera.cancel_all_and_flush()  # or closing would queue behind a capture that never ends
            camera.close()

    def _open(self) -> Any:
        try:
            return import_module("picamera2").Picamera2(self._number)
        except ImportError:
            raise InputError(
                "picamera2 is not installed. Run `sudo apt install python3-picamera2`, and make Velador's environment "
                "with `python3 -m venv --system-site-packages`."
            ) from None
        except (IndexError, RuntimeError):  # older releases raise the first for a camera that is not there
            raise InputError(
                f"{self.label} cannot be opened. Check its ribbon cable with `rpicam-hello --list-cameras`, and close "
                "other programs that use it."
            ) from None
