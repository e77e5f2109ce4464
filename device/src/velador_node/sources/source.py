"""What every source shares: one reader thread, which reports a failure once and tries again."""

import logging
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING

from velador.errors import InputError
from velador.messages import Sensor
from velador.readings import Source as Kind

if TYPE_CHECKING:
    from velador.camera.sighting import Sighting
    from velador.signals import Chunk

RETRY_S = 1.0
log = logging.getLogger(__name__)

Emit = Callable[[Kind, "Chunk | Sighting | Sensor"], None]


class Source(threading.Thread):
    def __init__(self, kinds: list[Kind], emit: Emit) -> None:
        super().__init__(name="+".join(kinds), daemon=True)
        self.kinds, self.emit = kinds, emit
        self.stopping = threading.Event()
        self.simulated = False
        self._reported: dict[Kind, Sensor] = {}

    def read(self) -> None:
        """Emits until told to stop or until there is no more. Raises InputError to be tried again."""
        raise NotImplementedError

    def run(self) -> None:
        while True:
            try:
                return self.read()
            except InputError as error:
                self.fail(str(error))
            except Exception as error:  # a fault of ours must not end the watch either
                self.fail(f"the reader failed ({error!r}); trying again", trace=True)
            if self.stopping.wait(RETRY_S):
                return None

    def fail(self, problem: str, trace: bool = False) -> None:
        for kind in self.kinds:
            self.report(kind, Sensor(problem), trace)

    def report(self, kind: Kind, sensor: Sensor, trace: bool = False) -> None:
        if sensor != self._reported.get(kind):
            self._reported[kind] = sensor
            log.info("%s: %s", kind, sensor.problem or sensor.note or "reading", exc_info=trace)
            self.emit(kind, sensor)
