"""The settings of an ERP analysis. Their defaults are those of Quintero-Zea et al. 2017."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import Literal

from velador.errors import InputError
from velador.neuro.channels import plain

MOST_CONDITIONS = 32


@dataclass(frozen=True)
class PeakWindow:
    name: str
    window_ms: tuple[float, float]
    polarity: Literal[-1, 1]


@dataclass(frozen=True)
class ErpSettings:
    # Each condition's marker labels. With none given, every label is a condition, the most frequent first.
    conditions: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    reference: Literal["average", "none"] = "average"
    band_hz: tuple[float, float] = (0.1, 30.0)
    epoch_ms: tuple[float, float] = (-200.0, 800.0)
    delay_ms: float = 0.0  # from a marker to its stimulus
    ica: bool = True
    reject_uv: float | None = None  # peak to peak; by default it depends on whether ICA removed the eyes
    min_trials: int = 10
    exclude: tuple[str, ...] = ()
    peaks: tuple[PeakWindow, ...] = (PeakWindow("n170", (150, 350), -1), PeakWindow("p300", (150, 350), 1))

    def __post_init__(self) -> None:
        (low_hz, high_hz), (start_ms, end_ms) = self.band_hz, self.epoch_ms
        if not (0.01 <= low_hz <= high_hz / 2 and 5 <= high_hz <= 100):
            raise InputError(
                f"A band starts at 0.01 Hz or above and ends from 5 to 100 Hz, not {low_hz:g} to {high_hz:g}."
            )
        if not -2000 <= start_ms <= -20 < 0 < end_ms <= 4000:
            raise InputError(
                f"An epoch starts from -2000 to -20 ms and ends by 4000 ms, not {start_ms:g} to {end_ms:g}."
            )
        if not abs(self.delay_ms) <= 10_000 or not (self.reject_uv is None or self.reject_uv > 0):
            raise InputError("The delay must be within 10,000 ms, and the rejection limit above 0 µV.")
        for peak in self.peaks:
            if not start_ms < peak.window_ms[0] <= peak.window_ms[1] - 10 < end_ms - 10:
                raise InputError(
                    f"The {peak.name.upper()} window must be 10 ms or longer"
                    f" and lie inside the epoch of {start_ms:g} to {end_ms:g} ms."
                )

    @property
    def preset(self) -> str:
        """The settings that move a peak and are not the defaults. A model answers only where they match its own."""
        usual = ErpSettings()
        names = [own.name for own in fields(self) if own.name not in ("conditions", "min_trials", "peaks")]
        changed = [
            f"{name} {spelled(value)}" for name in names if (value := getattr(self, name)) != getattr(usual, name)
        ]
        changed += [
            f"{peak.name} {'positive' if peak.polarity > 0 else 'negative'} {spelled(peak.window_ms)}"
            for peak in self.peaks
            if peak not in usual.peaks
        ]
        return " and ".join(changed) or "default"

    def conditions_for(self, labels: Iterable[str]) -> dict[str, set[str]]:
        """Which of a recording's labels belong to each condition."""
        counts = Counter(labels)
        if self.conditions:
            return {
                name: {own for word in words for own in matching(word, counts)}
                for name, words in self.conditions.items()
            }
        if len(counts) > MOST_CONDITIONS:
            raise InputError(f"The markers have {len(counts)} different labels. Name the stimuli with --event.")
        return {label: {label} for label, _ in counts.most_common()}


def spelled(value: object) -> str:
    parts = value if isinstance(value, tuple) else (value,)
    return " ".join(str(part).lower().removesuffix(".0") for part in parts)


def matching(word: str, labels: Mapping[str, int]) -> list[str]:
    """The label itself, or else those that differ in case or spacing, or by a prefix such as `Stimulus/`."""
    if word in labels:
        return [word]
    return [label for label in labels if plain(word) in (plain(label), plain(label.rpartition("/")[2]))]
