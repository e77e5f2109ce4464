"""Ties each node's monotonic clock to the host's. A node's date is never asked: a Pi may boot with any."""

from collections import deque
from dataclasses import dataclass

from sqlalchemy import Connection, select

from velador.messages import Moment
from velador_host.store.tables import boots

WINDOW_S = 60.0
SAVE_CHANGE_S = 0.1


@dataclass(frozen=True)
class Arrival:
    monotonic_s: float
    unix_s: float


class NodeClocks:
    """A message can only be delayed, so the quickest of the last minute gives the offset between the two clocks."""

    def __init__(self) -> None:
        self._quickest: dict[str, tuple[str, deque[tuple[float, float]]]] = {}

    def offset_s(self, node: str, sent: Moment, arrival: Arrival) -> float:
        """What to add to a time of this boot to put it on the host's monotonic clock."""
        if self._quickest.get(node, ("",))[0] != sent.boot:
            self._quickest[node] = sent.boot, deque()
        candidates, offset_s = self._quickest[node][1], arrival.monotonic_s - sent.t_s
        while candidates and candidates[-1][1] >= offset_s:
            candidates.pop()
        candidates.append((sent.t_s, offset_s))
        while candidates[0][0] < sent.t_s - WINDOW_S:
            candidates.popleft()
        return candidates[0][1]


def boot_began_at(db: Connection, node: str, boot: str) -> float | None:
    """When an earlier boot's clock read zero, if that boot ever reached this host."""
    began_at: float | None = db.scalar(select(boots.c.began_at).where(boots.c.node == node, boots.c.id == boot))
    return began_at


def remember_boot(db: Connection, node: str, boot: str, began_at: float) -> None:
    known = boot_began_at(db, node, boot)
    if known is None:
        db.execute(boots.insert().values(node=node, id=boot, began_at=began_at))
    elif abs(known - began_at) > SAVE_CHANGE_S:
        db.execute(boots.update().where(boots.c.node == node, boots.c.id == boot).values(began_at=began_at))
