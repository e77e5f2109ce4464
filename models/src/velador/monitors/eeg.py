"""EEG at a bedside: band powers and contact quality for each channel."""

from velador.neuro.bands import summarise_bands
from velador.neuro.channels import is_marker, uv_per_unit
from velador.neuro.feed import RecentSignal
from velador.readings import Reading
from velador.signals import Chunk

EVERY_S = 5.0


class EegMonitor:
    def __init__(self) -> None:
        self.recent = RecentSignal(keep_s=EVERY_S, every_s=EVERY_S)

    def feed(self, chunk: Chunk) -> list[Reading]:
        if not self.recent.add(chunk):
            return []
        signal = self.recent.joined()
        summaries = {
            name: summarise_bands(samples, signal.rate_hz, uv_per_unit(signal.unit))
            for name, samples in zip(signal.channels, signal.samples.T, strict=True)
            if not is_marker(name)
        }
        return [Reading(chunk.end_s, "eeg_bands", "eeg", s.values, s.withheld, name) for name, s in summaries.items()]
