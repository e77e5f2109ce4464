"""Runs one stay's monitors: the quick ones in the node's loop, and the slow ones in a thread of their own."""

import contextlib
import logging
import queue
import threading
from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING, Any, Protocol

from velador.readings import Card, Reading, Source
from velador_node.settings import Settings

if TYPE_CHECKING:
    from velador.camera.sighting import Sighting
    from velador.signals import Chunk

SLOW_QUEUE = 600
log = logging.getLogger(__name__)


class Monitor(Protocol):
    def feed(self, item: Any, /) -> list[Reading]: ...


class Guarded:
    """A monitor that starts afresh after a fault, so that the others carry on."""

    def __init__(self, make: Callable[[], Monitor]) -> None:
        self._make, self._faults = make, 0
        self.monitor = make()
        self.problem: str | None = None

    def feed(self, item: object) -> list[Reading]:
        try:
            readings = self.monitor.feed(item)
        except Exception as error:
            self.problem = f"its analysis failed ({type(error).__name__}) and starts again; see the node's log"
            self._faults += 1
            if self._faults.bit_count() == 1:  # ever more rarely
                log.exception("%s failed and starts again (%d so far)", type(self.monitor).__name__, self._faults)
            self.monitor = self._make()
            return []
        self.problem = None if readings else self.problem
        return readings


class SlowLane(threading.Thread):
    """What it has no time for it drops, which its monitors see as a gap."""

    def __init__(self, monitors: list[Guarded]) -> None:
        super().__init__(name="slow monitors", daemon=True)
        self.monitors = monitors
        self.results: queue.SimpleQueue[Reading] = queue.SimpleQueue()
        self._items: queue.Queue[object] = queue.Queue(SLOW_QUEUE)
        self._stopping = False
        self.start()

    def offer(self, item: object) -> None:
        with contextlib.suppress(queue.Full):
            self._items.put_nowait(item)

    def run(self) -> None:
        while not self._stopping and (item := self._items.get()) is not None:
            for monitor in self.monitors:
                for reading in monitor.feed(item):
                    self.results.put(reading)

    def stop(self) -> None:
        self._stopping = True
        self.offer(None)
        self.join(0.4)


def monitors_for(
    source: Source, settings: Settings, inference: bool
) -> tuple[Callable[[], Monitor], list[Callable[[], Monitor]]]:
    """The quick monitor and the slow ones. Each is imported only for a bed that needs it, to save memory."""
    if source == "ppg":
        from velador.monitors.ppg import PpgMonitor

        return partial(PpgMonitor, settings.hrv_preset, settings.hrv_window_s), []
    if source == "eeg":
        from velador.monitors.eeg import EegMonitor
        from velador.monitors.erp import ErpMonitor

        return EegMonitor, [ErpMonitor]
    if source == "eog":
        from velador.monitors.eog import EogMonitor
        from velador.monitors.step_test import StepTestMonitor

        return EogMonitor, [StepTestMonitor]
    from velador.monitors.camera_pulse import CameraPulseMonitor
    from velador.monitors.expression import ExpressionMonitor

    return CameraPulseMonitor, [ExpressionMonitor] if inference else []


class Analysis:
    def __init__(self, sources: Iterable[Source], settings: Settings, inference: bool) -> None:
        self._quick: dict[Source, Guarded] = {}
        self._slow: dict[Source, SlowLane] = {}
        self.cards: dict[str, Card] = {}
        for source in sources:
            quick, slow = monitors_for(source, settings, inference)
            self._quick[source] = Guarded(quick)
            if slow:
                self._slow[source] = lane = SlowLane([Guarded(make) for make in slow])
                for guarded in lane.monitors:
                    self.cards |= getattr(guarded.monitor, "cards", {})

    def feed(self, source: Source, item: "Chunk | Sighting") -> list[Reading]:
        if source in self._slow:
            self._slow[source].offer(item)
        return self._shared(self._quick[source].feed(item))

    def problem(self, source: Source) -> str | None:
        return self._quick[source].problem if source in self._quick else None

    def finished(self) -> list[Reading]:
        """What the slow monitors have found since the last call."""
        lanes = [lane.results for lane in self._slow.values()]
        return self._shared([results.get() for results in lanes for _ in range(results.qsize())])

    def _shared(self, readings: list[Reading]) -> list[Reading]:
        """The camera's pulse is checked against the contact sensor's."""
        camera: Any = self._quick.get("camera")
        for reading in readings if camera else ():
            camera.monitor.note(reading)
        return readings

    def stop(self) -> None:
        for lane in self._slow.values():
            lane.stop()
