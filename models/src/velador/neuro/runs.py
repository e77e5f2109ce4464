"""A run of EEG once it is cut into epochs, and several pooled into one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from velador.neuro.scalp import site
from velador.neuro.traces import Singles
from velador.signals import Flags, Floats

BACKGROUND_RATE_HZ = 62.5
FAULTY_SHARE = 0.2  # of trials, in which a channel may be railed, flat or missing


@dataclass(frozen=True)
class Run:
    channels: tuple[str, ...]
    labels: tuple[str, ...]  # of each trial
    onsets_s: Floats  # from the start of the background
    epochs: Singles  # trial, channel, time; in µV where the unit is known
    faulty: Flags  # trial, channel
    background: Singles  # channel, time: the run above 1 Hz, for judging channels and fitting ICA; NaN where faulty
    has_unit: bool
    skipped: dict[str, str] = field(default_factory=dict)  # channels, with the reason
    cut_short: tuple[str, ...] = ()  # the labels of markers too near the start or the end


def pooled(runs: Sequence[Run]) -> Run:
    """A copy of the runs end to end, with the channels that all of them have."""
    rows = [{site(name): n for n, name in enumerate(run.channels)} for run in runs]
    same = all(run.channels == runs[0].channels for run in runs)
    names = [name for name in runs[0].channels if all(site(name) in row for row in rows)]
    picks = [slice(None) if same else [row[site(name)] for name in names] for row in rows]
    skipped = {name: reason for run in runs for name, reason in run.skipped.items()}
    skipped |= {
        name: "not in every run" for run in runs for name in run.channels if not all(site(name) in row for row in rows)
    }
    starts_s = np.cumsum([0, *(run.background.shape[1] for run in runs)]) / BACKGROUND_RATE_HZ
    return Run(
        tuple(names),
        tuple(label for run in runs for label in run.labels),
        np.concatenate([run.onsets_s + start_s for run, start_s in zip(runs, starts_s, strict=False)]),
        np.concatenate([run.epochs[:, pick] for run, pick in zip(runs, picks, strict=True)]),
        np.concatenate([run.faulty[:, pick] for run, pick in zip(runs, picks, strict=True)]),
        np.hstack([run.background[pick] for run, pick in zip(runs, picks, strict=True)]),
        all(run.has_unit for run in runs),
        skipped,
        tuple(label for run in runs for label in run.cut_short),
    )


def without(run: Run, removed: Mapping[str, str]) -> Run:
    if not removed:
        return run
    rows = np.array([name not in removed for name in run.channels])
    names = tuple(name for name in run.channels if name not in removed)
    arrays = run.epochs[:, rows], run.faulty[:, rows], run.background[rows]
    return Run(names, run.labels, run.onsets_s, *arrays, run.has_unit, run.skipped | dict(removed), run.cut_short)
