"""What every camera shares. Frames end here, in the reader's thread: only sightings leave it."""

from collections.abc import Generator
from contextlib import closing

from velador.camera.follower import FaceFollower
from velador.camera.geometry import Image
from velador.clock import monotonic_s
from velador.errors import InputError
from velador.messages import Sensor
from velador_node.sources.source import Emit, Source

Frames = Generator[tuple[float, Image], None, None]
Grabs = Generator[tuple[float, Image] | None, None, None]

WAIT_S = 0.25
FIRST_FRAME_S, STALL_S = 10.0, 3.0
OLDEST_FRAME_S = 10.0


class Camera(Source):
    def __init__(self, emit: Emit, crops: bool) -> None:
        super().__init__(["camera"], emit)
        self._crops = crops

    def frames(self) -> Frames:
        """B, G, R, with times on the monotonic clock."""
        raise NotImplementedError

    def condition(self) -> Sensor:
        return Sensor()

    def read(self) -> None:
        follower = None
        with closing(self.frames()) as frames:
            for t_s, frame in frames:
                if self.stopping.is_set():
                    return
                follower = follower or FaceFollower(self._crops)
                self.report("camera", self.condition())
                self.emit("camera", follower.observe(t_s, frame))
        if not self.stopping.is_set():
            self.fail("the video has ended")


class LiveCamera(Camera):
    """One that stalls is closed and reported, and then opened again like any source that fails."""

    def __init__(self, label: str, emit: Emit, crops: bool) -> None:
        super().__init__(emit, crops)
        self.label = label

    def grabs(self) -> Grabs:
        """Opens the device, and closes it on leaving. Yields None at least once a second while no frame comes."""
        raise NotImplementedError

    def frames(self) -> Frames:
        last_s, due_s = 0.0, monotonic_s() + FIRST_FRAME_S
        with closing(self.grabs()) as grabs:
            for grab in grabs:
                if self.stopping.is_set():
                    return
                if grab and grab[0] > last_s:  # a driver that hands out one frame again and again has stalled too
                    yield grab
                    last_s, due_s = grab[0], monotonic_s() + STALL_S
                elif monotonic_s() > due_s:
                    break
        raise InputError(f"{self.label} has stopped sending pictures, and is being opened again. Check its cable.")


def taken_s(age_s: float) -> float:
    """When a frame of this age was taken. An age that cannot be true means that its stamp is on another clock."""
    return monotonic_s() - (age_s if 0 <= age_s < OLDEST_FRAME_S else 0)
