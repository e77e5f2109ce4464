"""What is known of each bed right now: its node's last heartbeat and its latest readings. None of it is stored."""

import threading
from dataclasses import dataclass, field
from typing import Literal

from velador.messages import HEARTBEAT_S, Entry, Status

SILENT_S = 3.5 * HEARTBEAT_S  # the embedded broker sends no Will for a node that just falls silent
MOST_STREAMS = 500
HISTORY_ONLY = ("gap", "lost", "sensor")

State = Literal["online", "stopped", "offline"]
Stream = tuple[str, str, str | None, object]


@dataclass(frozen=True)
class Live:
    node: str
    stay: int
    entry: Entry
    measured_s: float  # on the host's monotonic clock


@dataclass
class Watch:
    status: Status | None = None
    heard_s: float | None = None
    twin_heard_s: float | None = None  # of another node with this name
    earlier_process: str | None = None
    latest: dict[int, dict[Stream, Live]] = field(default_factory=dict)  # by stay

    def state(self, now_s: float) -> State:
        if self.status is None or self.heard_s is None:
            return "offline"
        return "offline" if self.status.state == "online" and now_s - self.heard_s > SILENT_S else self.status.state

    def has_twin(self, now_s: float) -> bool:
        return self.twin_heard_s is not None and now_s - self.twin_heard_s < SILENT_S


class Board:
    def __init__(self) -> None:
        self._watches: dict[str, Watch] = {}
        self._lock = threading.Lock()
        self.problem: str | None = None
        self.connected = False

    def hear(self, node: str, status: Status, now_s: float) -> bool:
        """Whether this status speaks for the bed."""
        with self._lock:
            watch = self._watches.setdefault(node, Watch())
            if watch.status and status.process != watch.status.process:
                if status.state == "offline":
                    return False
                # A cloned card has the same device id, and shows itself by speaking again after its successor.
                is_other = status.device != watch.status.device or status.process == watch.earlier_process
                if is_other and watch.state(now_s) == "online":
                    watch.twin_heard_s = now_s
                    return False
                watch.earlier_process = watch.status.process
            watch.status, watch.heard_s = status, now_s
            return True

    def has_heard(self, node: str, now_s: float) -> bool:
        watch = self._watches.get(node)
        return watch is not None and watch.state(now_s) != "offline"

    def show(self, readings: list[Live]) -> None:
        with self._lock:
            for live in readings:
                entry = live.entry
                streams = self._watches.setdefault(live.node, Watch()).latest.setdefault(live.stay, {})
                stream = (entry.kind, entry.source, entry.channel, entry.values.get("event"))
                before = streams.get(stream)
                is_newer = before.measured_s <= live.measured_s if before else len(streams) < MOST_STREAMS
                if is_newer and entry.kind not in HISTORY_ONLY:
                    streams[stream] = live

    def watch(self, node: str, stay: int | None) -> tuple[Watch, list[Live]]:
        """A bed shows the readings of its current stay alone; those of earlier ones are forgotten here."""
        with self._lock:
            watch = self._watches.setdefault(node, Watch())
            watch.latest = {key: streams for key, streams in watch.latest.items() if stay is None or key >= stay}
            snapshot = Watch(watch.status, watch.heard_s, watch.twin_heard_s)
            return snapshot, list(watch.latest.get(stay or 0, {}).values())
