"""EOG at a bedside: how often the person blinks and looks about."""

from collections import deque
from dataclasses import dataclass

from velador.neuro.bands import FLAT, LEAD_OFF, MAINS, RAILED
from velador.neuro.channels import eye_columns
from velador.neuro.eog import LOWEST_RATE_HZ, RATE_HZ, STILL, TOO_SLOW, EyeTrace, clean_eog, count, eye_events
from velador.neuro.feed import RecentSignal
from velador.readings import NO_SIGNAL, SETTLING, Reading, Value
from velador.signals import Chunk

EVERY_S, WINDOW_S, SHORTEST_S = 5.0, 60.0, 9.0
MARGIN_S = 0.7  # a blink is known only once it is over, so counting runs this far behind
FEWEST_EVENTS = 3


@dataclass(frozen=True)
class Tally:
    end_s: float
    seen_s: float
    blinks: int
    saccades: int
    vertical: bool  # only a vertical channel is sure to show blinks


class EogMonitor:
    def __init__(self) -> None:
        self.recent = RecentSignal(keep_s=2 * EVERY_S, every_s=EVERY_S)
        self.tallies: deque[Tally] = deque()

    def feed(self, chunk: Chunk) -> list[Reading]:
        if not self.recent.add(chunk):
            return []
        while self.tallies and not 0 < chunk.end_s - self.tallies[0].end_s < WINDOW_S:
            self.tallies.popleft()
        withheld = self.tally(self.recent.joined()) or self.shortfall()
        return [Reading(chunk.end_s, "eye_activity", "eog", {} if withheld else self.rates(), withheld)]

    def tally(self, signal: Chunk) -> str | None:
        """Count the events since the last look, or say why they cannot be counted."""
        if signal.rate_hz < LOWEST_RATE_HZ:
            return TOO_SLOW
        from_s = max(self.tallies[-1].end_s if self.tallies else 0, signal.end_s - MARGIN_S - 1.1 * EVERY_S)
        new = slice(max(count(from_s - signal.start_s), count(0.2)), count(signal.end_s - MARGIN_S - signal.start_s))
        traces = [
            None if n is None else clean_eog(signal.samples[:, n], signal.rate_hz) for n in eye_columns(signal.channels)
        ]
        faults = [trace_fault(trace, new) if trace else None for trace in traces]
        horizontal, vertical = (None if fault else trace for trace, fault in zip(traces, faults, strict=True))
        if not (main := horizontal or vertical):
            return faults[0] or faults[1] or NO_SIGNAL
        blinks, saccades = (
            sum(new.start <= event.peak < new.stop for event in events) for events in eye_events(horizontal, vertical)
        )
        seen_s = float((~main.unusable[new]).sum() / RATE_HZ)
        self.tallies.append(Tally(signal.end_s - MARGIN_S, seen_s, blinks, saccades, vertical is not None))
        return None

    def shortfall(self) -> str | None:
        if sum(tally.seen_s for tally in self.tallies) < SHORTEST_S:
            return SETTLING
        return STILL if sum(tally.blinks + tally.saccades for tally in self.tallies) < FEWEST_EVENTS else None

    def rates(self) -> dict[str, Value]:
        seen_s = sum(tally.seen_s for tally in self.tallies)
        able = [tally for tally in self.tallies if tally.vertical]
        if not self.tallies[-1].vertical:  # a lone channel may be placed either way: believe it once it shows blinks
            able = [tally for tally in self.tallies if not tally.vertical]
            able = able if sum(tally.blinks for tally in able) >= 2 else []
        able_s = sum(tally.seen_s for tally in able)
        return {
            "blinks_per_min": round(60 * sum(t.blinks for t in able) / able_s, 1) if able_s >= SHORTEST_S else None,
            "saccades_per_min": round(60 * sum(tally.saccades for tally in self.tallies) / seen_s, 1),
            "window_s": round(seen_s, 1),
        }


def trace_fault(trace: EyeTrace, new: slice) -> str | None:
    if trace.missing[new].mean() > 0.5:
        return LEAD_OFF
    if trace.unusable[new].mean() > 0.5:
        return RAILED if trace.velocity.any() else FLAT
    return MAINS if trace.swamped else None
