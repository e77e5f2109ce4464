"""Commits readings to the outbox: together, once a second, since a commit for each would wear out an SD card."""

import contextlib
import logging
import sqlite3
import time
import uuid
from collections.abc import Callable
from datetime import datetime, timezone
from pathlib import Path

import msgspec

from velador.clock import monotonic_s
from velador.files.outbox import Draft, Outbox
from velador.messages import Entry
from velador.readings import Card, Reading
from velador.stays import Stay

COMMIT_S = 0.85
TIDY_S = 3600.0
MOST_UNWRITTEN = 50_000  # about three hours of a bed with every sensor
log = logging.getLogger(__name__)


def boot_id() -> str:
    """Where the system has none, each process counts as a boot."""
    path = Path("/proc/sys/kernel/random/boot_id")
    return path.read_text().strip() if path.exists() else str(uuid.uuid4())


class Journal:
    def __init__(self, outbox: Outbox, boot: str) -> None:
        self._outbox, self._boot = outbox, boot
        self._drafts: list[Draft] = []
        self._committed_s = -COMMIT_S
        self._tidied_s: float | None = None
        self.problem: str | None = None

    @property
    def unwritten(self) -> int:
        return sum(len(draft.entries) for draft in self._drafts)

    def begin(self, stay: Stay) -> None:
        self._drafts = [draft for draft in self._drafts if draft.entries] + [Draft(self._boot, stay)]

    def add(self, readings: list[Reading], simulated: bool, card: Callable[[str], Card]) -> None:
        draft, boot_unix_s = self._drafts[-1], time.time() - monotonic_s()
        for reading in readings:
            node_time = datetime.fromtimestamp(boot_unix_s + reading.t_s, timezone.utc)
            draft.entries.append(Entry(**msgspec.structs.asdict(reading), node_time=node_time, simulated=simulated))
            if reading.model:
                draft.cards[reading.model] = card(reading.model)
        if len(draft.entries) > MOST_UNWRITTEN:
            self._give_up_oldest(draft)

    def _give_up_oldest(self, draft: Draft) -> None:
        first, last = draft.entries[0], draft.entries[MOST_UNWRITTEN // 10]
        before_s = float(first.values["duration_s"] or 0) if first.kind == "lost" else 0
        values = {"duration_s": round(before_s + last.t_s - first.t_s, 3)}
        reason = "the node's disk took no readings for this long"
        gap = msgspec.structs.replace(last, kind="lost", values=values, withheld=reason, channel=None, model=None)
        draft.entries[: MOST_UNWRITTEN // 10 + 1] = [gap]

    def commit(self, now_s: float, at_once: bool = False) -> list[tuple[str, range]]:
        """The runs and sequence numbers that it committed. What the disk refuses waits in memory."""
        waiting = [draft for draft in self._drafts if draft.entries]
        committed: list[tuple[str, range]] = []
        if not waiting or (now_s - self._committed_s < COMMIT_S and not at_once):
            return committed
        self._committed_s = now_s
        try:
            for draft in waiting:
                committed.append((draft.id, self._outbox.commit(draft)))
            if self._tidied_s is None or now_s - self._tidied_s >= TIDY_S or at_once:
                passed_s, self._tidied_s = now_s - (self._tidied_s or now_s), now_s
                self._outbox.tidy(passed_s)
                self._outbox.lay_ballast()
        except sqlite3.Error as error:
            self._cannot_write(error)
        else:
            self.problem = None
        return committed

    def _cannot_write(self, error: sqlite3.Error) -> None:
        if not self.problem:
            self.problem = f"the node cannot write its outbox ({error}); readings wait in memory. Free some disk space."
            log.error("%s", self.problem)
        with contextlib.suppress(sqlite3.Error, OSError):  # tried again at the next commit
            self._outbox.make_room()
