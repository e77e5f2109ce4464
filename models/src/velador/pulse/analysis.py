"""A whole recording's HRV, as `velador hrv` gives it."""

from dataclasses import dataclass

from velador.pulse.channels import beats_in
from velador.pulse.hrv import Hrv, measure_hrv, sliding_hrv
from velador.pulse.presets import KUBIOS, Preset
from velador.readings import Value
from velador.signals import Beats, Channel, Recording


@dataclass(frozen=True)
class Settings:
    preset: Preset = KUBIOS
    correct: bool = True
    column: str | None = None
    first_beats: int | None = None
    window_s: float | None = None
    step_s: float | None = None  # by default, the window's length


@dataclass(frozen=True)
class Analysis:
    settings: Settings
    channel: Channel | None  # None for a file of intervals
    beats: Beats  # all of them, also where only the first were measured
    hrv: Hrv
    windows: tuple[dict[str, Value], ...]
    notes: tuple[str, ...]

    def values(self) -> dict[str, Value]:
        channel = self.channel.name if self.channel else None
        return {"withheld": self.hrv.withheld, "channel": channel, **self.hrv.values()}


def analyse(recording: Recording, settings: Settings) -> Analysis:
    beats, channel = beats_in(recording, settings.column)
    chosen, notes = beats, recording.notes
    if settings.first_beats:
        chosen = beats.first(settings.first_beats)
        if len(chosen.times_s) < settings.first_beats:
            notes += (f"it has {len(chosen.times_s)} beats, fewer than the {settings.first_beats} asked for",)
    windows: tuple[dict[str, Value], ...] = ()
    if settings.window_s:
        step_s = settings.step_s or settings.window_s
        results = sliding_hrv(chosen, settings.window_s, step_s, preset=settings.preset, correct=settings.correct)
        windows = tuple(map(window_values, results))
        notes += () if windows else (f"it is shorter than one window of {settings.window_s:g} s",)
    hrv = measure_hrv(chosen, preset=settings.preset, correct=settings.correct)
    if hrv.noisy:
        notes += ("the wave is too noisy to time single beats, so it gives a rate but no variability",)
    return Analysis(settings, channel, beats, hrv, windows, notes)


def window_values(hrv: Hrv) -> dict[str, Value]:
    start_s, end_s = hrv.beats.span_s
    return {"withheld": hrv.withheld, "start_s": start_s, "end_s": end_s, **hrv.values()}
