"""Sensors open and readings out, for as long as one consent holds. Nothing outside its scopes is opened or computed."""

import contextlib
import queue
from typing import TYPE_CHECKING

from velador.clock import monotonic_s
from velador.messages import Sensor
from velador.readings import Card, Reading
from velador.readings import Source as Kind
from velador.signals import Chunk
from velador.stays import Stay, scope_of
from velador_node.analysis import Analysis
from velador_node.inference import Inference
from velador_node.settings import Settings, by_port
from velador_node.sources.serial_port import SerialPort
from velador_node.sources.source import Emit, Source

if TYPE_CHECKING:
    from velador.camera.sighting import Sighting

QUEUE = 2000
NOT_AGREED = "off, since the person has not agreed to it"
FRAME_GAP_S = 1.0
STOP_S = 1.5


def open_sources(settings: Settings, stay: Stay, emit: Emit) -> list[Source]:
    sources: list[Source] = []
    if "contact" in stay.scopes:
        sources += [SerialPort(feeds, emit) for feeds in by_port(settings.feeds)]
    for source in sources:  # they measure their rates while OpenCV and the monitors load
        source.start()
    if settings.camera and "camera" in stay.scopes:
        from velador_node.sources.camera import camera_source

        sources.append(camera_source(settings.camera, emit, crops="inference" in stay.scopes))
        sources[-1].start()
    return sources


class Capture:
    def __init__(self, settings: Settings, stay: Stay, inference: Inference | None) -> None:
        self.inference = inference
        self._items: queue.Queue[tuple[Kind, Chunk | Sighting | Sensor]] = queue.Queue(QUEUE)
        self._ends_s: dict[Kind, float] = {}
        self._stopping = False
        self._sources = open_sources(settings, stay, self._emit)
        opened = [kind for source in self._sources for kind in source.kinds]
        self._analysis = Analysis(opened, settings, inference is not None)
        self._sensors = {
            kind: Sensor("starting" if scope_of(kind) in stay.scopes else NOT_AGREED) for kind in settings.sources
        }

    @property
    def simulated(self) -> bool:
        """One simulated sensor marks the whole bed, since its readings enter those of the others."""
        return any(source.simulated for source in self._sources)

    @property
    def sensors(self) -> dict[Kind, Sensor]:
        return {
            kind: Sensor(own.problem or self._analysis.problem(kind), own.note) for kind, own in self._sensors.items()
        }

    def card(self, model: str) -> Card:
        return (self._analysis.cards | (self.inference.cards if self.inference else {}))[model]

    def _emit(self, kind: Kind, item: "Chunk | Sighting | Sensor") -> None:
        while not self._stopping:
            with contextlib.suppress(queue.Full):
                return self._items.put((kind, item), timeout=0.2)
        return None

    def readings(self) -> list[Reading]:
        """Of all that has arrived since the last call."""
        readings = self._analysis.finished()
        for _ in range(self._items.qsize()):
            kind, item = self._items.get()
            if isinstance(item, Sensor):
                self._sensors[kind] = item
                readings += self._condition(kind, item)
            else:
                readings += self._gap_before(kind, item) + self._analysis.feed(kind, item)
        return readings + (self.inference.feed(readings) if self.inference else [])

    def _condition(self, kind: Kind, sensor: Sensor) -> list[Reading]:
        if sensor == Sensor():
            return []
        return [Reading(monotonic_s(), "sensor", kind, {"note": sensor.note} if sensor.note else {}, sensor.problem)]

    def _gap_before(self, kind: Kind, item: "Chunk | Sighting") -> list[Reading]:
        if isinstance(item, Chunk):
            start_s, end_s, least_s = item.start_s, item.end_s, 0.5 / item.rate_hz
        else:
            start_s, end_s, least_s = item.t_s, item.t_s, FRAME_GAP_S
        gap_s = start_s - self._ends_s.get(kind, start_s)
        self._ends_s[kind] = end_s
        return [Reading(start_s, "gap", kind, {"duration_s": round(gap_s, 3)})] if gap_s > least_s else []

    def stop(self) -> list[Reading]:
        """Closes the sensors, and gives the last readings."""
        self._stopping = True
        for source in self._sources:
            source.stopping.set()
        deadline_s = monotonic_s() + STOP_S
        for source in self._sources:
            source.join(max(0, deadline_s - monotonic_s()))
        self._analysis.stop()
        return self.readings()
