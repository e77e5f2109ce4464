"""Event-related potentials as in Quintero-Zea et al. 2017, from one person's runs to averages and their peaks.

Departures from the paper:
- eye components are chosen by rule and subtracted, and trials are rejected by amplitude, where a person looked;
- ICA is fitted without the evoked response;
- bad channels are left out, of the average reference too;
- the reference is applied after ICA, which gives the same sum and spares ICA the lost rank.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from velador.files.markers import trigger_events
from velador.neuro.bad_channels import amplitudes, find_bad_channels
from velador.neuro.channels import is_marker
from velador.neuro.epochs import (
    EXCLUDED,
    NOT_EEG,
    cut_run,
    epoch_times_ms,
    output_times_ms,
    run_fault,
    to_output_rate,
)
from velador.neuro.erp_settings import ErpSettings
from velador.neuro.eye_components import EyeComponent, find_eye_components, remove_components
from velador.neuro.peaks import peak_values
from velador.neuro.runs import Run, pooled, without
from velador.neuro.scalp import is_eye_channel, site
from velador.neuro.traces import Singles, held
from velador.readings import Value
from velador.signals import Flags, Floats, Recording

REJECT_AFTER_ICA_UV, REJECT_WITHOUT_ICA_UV = 150.0, 100.0
USUAL_AMPLITUDE_UV, PLAUSIBLE_AMPLITUDE_UV = 10.0, (0.3, 300.0)
SMALLEST_KEPT_SHARE = 0.2
EYES_ONLY = "EOG, used only to find the eyes' signal"
KEPT, FAULTY, TOO_LARGE, CUT_SHORT = "kept", "railed or missing signal", "too large", "too near an end of the run"


@dataclass(frozen=True)
class Waves:
    """A row for each of the Erp's channels."""

    mean_uv: Floats
    sem_uv: Floats
    peaks: dict[str, dict[str, Value]]
    epochs: Singles  # those kept


@dataclass(frozen=True)
class Average:
    """One condition."""

    name: str
    outcomes: tuple[str, ...]  # of each trial: kept, or why not
    withheld: str | None = None
    waves: Waves | None = None

    @property
    def trials(self) -> int:
        return 0 if self.withheld else self.outcomes.count(KEPT)


@dataclass(frozen=True)
class Erp:
    settings: ErpSettings
    withheld: str | None
    averages: tuple[Average, ...] = ()
    channels: tuple[str, ...] = ()
    removed_channels: dict[str, str] = field(default_factory=dict)
    eye_components: tuple[EyeComponent, ...] = ()
    no_ica: str | None = None  # why it did not run
    reject_uv: float | None = None
    has_unit: bool = True
    run_faults: tuple[str | None, ...] = ()  # of each run given: why it was left out

    @property
    def bad_channels(self) -> dict[str, str]:
        """Those that were meant to give an ERP."""
        return {name: why for name, why in self.removed_channels.items() if why not in (NOT_EEG, EXCLUDED, EYES_ONLY)}


def measure_erp(recordings: Sequence[Recording], settings: ErpSettings) -> Erp:
    """Pool one person's runs. One that went wrong is left out, and if all did the result is withheld."""
    recordings = [with_markers(recording) for recording in recordings]
    conditions = settings.conditions_for(event.label for recording in recordings for event in recording.events)
    wanted = {label for labels in conditions.values() for label in labels}
    runs, faults = [], []
    for recording in recordings:
        run = cut_run(recording.channels, [event for event in recording.events if event.label in wanted], settings)
        faults.append(run if isinstance(run, str) else run_fault(run, len(recording.events)) or unit_fault(run))
        if isinstance(run, Run) and not faults[-1]:
            runs.append(run)
    if runs:
        return replace(average_runs(runs, conditions, settings), run_faults=tuple(faults))
    return Erp(settings, "; ".join(dict.fromkeys(fault or "" for fault in faults)), run_faults=tuple(faults))


def with_markers(recording: Recording) -> Recording:
    """With marker channels turned into events. A BDF's reader has done that already for `Status`."""
    events = list(recording.events)
    for channel in recording.channels:
        if is_marker(channel.name) and not (recording.events and site(channel.name) == "status"):
            events += trigger_events(held(channel.samples).round(), channel.rate_hz)
    signals = tuple(channel for channel in recording.channels if not is_marker(channel.name))
    return replace(recording, channels=signals, events=tuple(sorted(events, key=lambda event: event.t_s)))


def unit_fault(run: Run) -> str | None:
    usual = float(np.median(amplitudes(run.background)))
    if PLAUSIBLE_AMPLITUDE_UV[0] <= usual <= PLAUSIBLE_AMPLITUDE_UV[1]:
        return None
    if run.has_unit:
        return f"its amplitude of {usual:.3g} µV is not that of EEG: check the electrodes and the file's unit"
    return f"it states no unit, and an amplitude of {usual:.3g} is not EEG in µV: give --unit"


def average_runs(
    runs: Sequence[Run], conditions: Mapping[str, set[str]], settings: ErpSettings, in_counts: bool = False
) -> Erp:
    """With `in_counts` the runs are scaled to the usual size of EEG, and only their latencies mean anything."""
    run = pooled(runs)
    if not run.labels:
        return Erp(settings, "no trials: no marker of these events has a whole epoch around it")
    run = without(run, find_bad_channels(run))
    if in_counts and run.channels:
        scale = USUAL_AMPLITUDE_UV / float(np.median(amplitudes(run.background)))
        run = replace(run, epochs=run.epochs * scale, background=run.background * scale)
    found = find_eye_components(run, settings) if settings.ica else "switched off"
    no_ica, components = (found, []) if isinstance(found, str) else (None, found)
    remove_components(run.epochs, components)
    limit_uv = settings.reject_uv or (REJECT_AFTER_ICA_UV if components else REJECT_WITHOUT_ICA_UV)
    lost = run.faulty.any(axis=1)
    run = without(run, {name: EYES_ONLY for name in run.channels if is_eye_channel(name)})
    run = without(run, spoilers(run, limit_uv, settings))
    erp = Erp(settings, None, (), run.channels, run.skipped, tuple(components), no_ica, limit_uv, run.has_unit)
    if reason := channel_shortage(run, settings):
        return replace(erp, withheld=reason)
    if settings.reference == "average":
        run.epochs[:] -= run.epochs.mean(axis=1, keepdims=True)
    lost = lost if components else run.faulty.any(axis=1)
    outcomes = np.where(lost, FAULTY, np.where(too_large(run.epochs, limit_uv, settings).any(axis=1), TOO_LARGE, KEPT))
    averages = tuple(average(name, labels, run, outcomes.tolist(), settings) for name, labels in conditions.items())
    return replace(erp, withheld=averages[0].withheld, averages=averages)


def too_large(epochs: Singles, limit_uv: float, settings: ErpSettings) -> Flags:
    first, last = np.searchsorted(epoch_times_ms(settings), settings.epoch_ms)
    return np.asarray(np.ptp(epochs[..., first : last + 1], axis=2) > limit_uv)


def spoilers(run: Run, limit_uv: float, settings: ErpSettings) -> dict[str, str]:
    """Channels that by themselves would cost over a third of the trials. Blinks reach several, and so cost trials."""
    over = too_large(run.epochs, limit_uv, settings)
    shares = (over & (over.sum(axis=1, keepdims=True) <= max(1, len(run.channels) // 16))).mean(axis=0)
    return {
        name: f"it alone is over {limit_uv:g} µV in {share:.0%} of trials"
        for name, share in zip(run.channels, shares, strict=True)
        if share > 1 / 3 and len(run.channels) > 2
    }


def channel_shortage(run: Run, settings: ErpSettings) -> str | None:
    if not run.channels:
        return "no usable channel: " + "; ".join(f"{name}: {why}" for name, why in list(run.skipped.items())[:4])
    if len(run.channels) == 1 and settings.reference == "average":
        return "one channel is its own average: use --reference none"
    return None


def average(name: str, labels: set[str], run: Run, outcomes: list[str], settings: ErpSettings) -> Average:
    own = [n for n, label in enumerate(run.labels) if label in labels]
    fates = (*(outcomes[n] for n in own), *(CUT_SHORT for label in run.cut_short if label in labels))
    kept = run.epochs[[n for n in own if outcomes[n] == KEPT]]
    if len(kept) < (needed := max(settings.min_trials, 2, SMALLEST_KEPT_SHARE * len(own))):
        losses = "".join(f"; {fate}: {number}" for fate, number in Counter(fates).items() if fate != KEPT)
        return Average(
            name, fates, f"{len(kept)} of {len(fates)} trials are usable, and {np.ceil(needed):.0f} are needed{losses}"
        )
    times_ms = output_times_ms(settings)
    wave_uv = to_output_rate(kept.mean(axis=0), settings)
    spreads = np.array([kept[:, n].std(axis=0, ddof=1) for n in range(len(run.channels))])  # spares a copy of them all
    sem_uv = np.abs(to_output_rate(spreads, settings)) / np.sqrt(len(kept))
    peaks = {
        channel: {
            key: value for peak in settings.peaks for key, value in peak_values(times_ms, wave, sem, peak).items()
        }
        for channel, wave, sem in zip(run.channels, wave_uv, sem_uv, strict=True)
    }
    return Average(name, fates, None, Waves(wave_uv, sem_uv, peaks, kept))
