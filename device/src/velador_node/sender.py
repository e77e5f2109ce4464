"""Decides what to send from the outbox: new readings at once, and the backlog as fast as the host acknowledges it.

The broker's own acknowledgements prove nothing, since it drops what it has acknowledged. Only the host's count.
"""

import logging
import math
from collections.abc import Callable
from dataclasses import dataclass

from velador.files.outbox import Held, Outbox
from velador.messages import BATCH_READINGS, Ack, Batch, Moment

WINDOW_READINGS = 8 * BATCH_READINGS  # of one run, sent and not yet acknowledged
RUNS_AT_ONCE = 4
RESEND_S = 2.0
PATIENCE_S = 20.0
log = logging.getLogger(__name__)


@dataclass
class Progress:
    sent: int
    moved_s: float  # when the acknowledgement last advanced


class Sender:
    def __init__(self, outbox: Outbox, boot: str, publish: Callable[[Batch], None]) -> None:
        self._outbox, self._boot, self._publish = outbox, boot, publish
        self._progress: dict[str, Progress] = {}
        self._unanswered_s: float | None = None  # since when

    def start_over(self) -> None:
        self._progress.clear()
        self._unanswered_s = None

    def send_new(self, run: str, seqs: range, now_s: float) -> None:
        """Ahead of any backlog, so that the page is live as soon as the link is."""
        held = self._outbox.runs[run]
        progress = self._progress.setdefault(run, Progress(held.acknowledged, now_s))
        if progress.sent == seqs[0] - 1:
            progress.sent = seqs[-1] if len(seqs) <= WINDOW_READINGS else progress.sent
        self._send(held, seqs[-WINDOW_READINGS:], now_s)

    def send_backlog(self, now_s: float) -> None:
        for held in [held for held in self._outbox.runs.values() if held.waiting][:RUNS_AT_ONCE]:
            progress = self._progress.setdefault(held.run.id, Progress(held.acknowledged, now_s))
            if now_s - progress.moved_s > RESEND_S:
                progress.sent, progress.moved_s = held.acknowledged, now_s
            last = min(held.last_seq, held.acknowledged + WINDOW_READINGS)
            self._send(held, range(max(progress.sent, held.acknowledged) + 1, last + 1), now_s)
            progress.sent = max(progress.sent, last)

    def acknowledge(self, ack: Ack, now_s: float) -> None:
        self._unanswered_s = None
        if held := self._outbox.runs.get(ack.run):
            before = held.acknowledged
            self._outbox.acknowledge(ack.run, ack.stored_up_to)
            if held.acknowledged < before or not held.waiting:
                self._progress.pop(ack.run, None)
            elif held.acknowledged > before and ack.run in self._progress:
                self._progress[ack.run].moved_s = now_s

    def _send(self, held: Held, seqs: range, now_s: float) -> None:
        for start in range(0, len(seqs), BATCH_READINGS):
            self._note_silence(now_s)
            part = seqs[start : start + BATCH_READINGS]
            readings, cards = self._outbox.read(part)
            self._publish(Batch(Moment(self._boot, now_s), held.run, held.oldest_seq, part[0], readings, cards))

    def _note_silence(self, now_s: float) -> None:
        """A publish that the broker's ACL denies looks like any other."""
        if self._unanswered_s is None:
            self._unanswered_s = now_s
        elif now_s - self._unanswered_s > PATIENCE_S:
            self._unanswered_s = math.inf
            log.warning(
                "no host acknowledges the readings, so they are kept. "
                "Check that the host runs, and that the broker lets this login use this bed's name."
            )
