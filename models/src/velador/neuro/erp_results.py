"""An Erp as plain values: its conditions, the differences between them, and the paper's feature vector."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from velador.neuro.epochs import epoch_times_ms, output_times_ms
from velador.neuro.erp import KEPT, Average, Erp
from velador.neuro.traces import Singles
from velador.readings import Reading, Value
from velador.signals import Floats

SHUFFLES = 499
FEATURE_KEYS = ("ms", "uv")


@dataclass(frozen=True)
class Difference:
    names: tuple[str, str]
    wave_uv: Floats
    sem_uv: Floats
    p_values: Floats  # a channel each, corrected for every channel and time


def differences(erp: Erp) -> list[Difference]:
    """The first condition minus each of the others."""
    found = []
    for second in erp.averages[1:]:
        first = erp.averages[0]
        if first.waves and second.waves:
            times_ms = epoch_times_ms(erp.settings)
            after = (times_ms > 0) & (times_ms <= erp.settings.epoch_ms[1])
            p_values = shuffle_test(first.waves.epochs[..., after], second.waves.epochs[..., after])
            sem_uv = np.hypot(first.waves.sem_uv, second.waves.sem_uv)
            found.append(
                Difference((first.name, second.name), first.waves.mean_uv - second.waves.mean_uv, sem_uv, p_values)
            )
    return found


def shuffle_test(first: Singles, second: Singles) -> Floats:
    """How often shuffled labels give, anywhere, as large a standardised difference as each channel's largest."""
    trials = np.concatenate([first, second]).reshape(len(first) + len(second), -1)
    trials -= trials.mean(axis=0)
    trials /= np.sqrt(np.einsum("ij,ij->j", trials, trials)) + 1e-12
    chosen = (np.arange(len(trials)) < len(first)).astype(np.float32)
    observed = np.abs(chosen @ trials).reshape(first.shape[1:]).max(axis=1)
    shuffled = np.random.default_rng(0).permuted(np.tile(chosen, (SHUFFLES, 1)), axis=1)
    largest = np.concatenate([np.abs(part @ trials).max(axis=1) for part in np.array_split(shuffled, 5)])
    return np.asarray((1 + (largest >= observed[:, None] * 0.9999).sum(axis=1)) / (1 + SHUFFLES))


def by_channel(erp: Erp, waves: Floats) -> dict[str, list[float]]:
    return dict(zip(erp.channels, waves.round(3).tolist(), strict=True))


def average_values(erp: Erp, average: Average) -> dict[str, object]:
    waves = average.waves
    return {
        "event": average.name or None,
        "withheld": average.withheld,
        "trials": average.trials,
        "trials_lost": Counter(outcome for outcome in average.outcomes if outcome != KEPT),
        "average_uv": by_channel(erp, waves.mean_uv) if waves else None,
        "sem_uv": by_channel(erp, waves.sem_uv) if waves else None,
        "peaks": waves.peaks if waves else None,
    }


def erp_values(erp: Erp) -> dict[str, object]:
    """The first condition stands at the top level, and the others beside it."""
    first, *others = erp.averages or [Average("", (), erp.withheld)]
    return {
        **average_values(erp, first),
        "times_ms": output_times_ms(erp.settings).tolist(),
        "other_conditions": [average_values(erp, average) for average in others],
        "differences": [
            {
                "events": difference.names,
                "average_uv": by_channel(erp, difference.wave_uv),
                "sem_uv": by_channel(erp, difference.sem_uv),
                "p_value": by_channel(erp, difference.p_values),
            }
            for difference in differences(erp)
        ],
        "removed_channels": erp.removed_channels,
        "eye_components": [
            {"kind": c.kind, "channel": c.channel, "peak_uv": round(c.peak_uv, 1)} for c in erp.eye_components
        ],
        "no_ica": erp.no_ica,
        "reject_uv": erp.reject_uv,
        "reference": erp.settings.reference,
        "unit_assumed": not erp.has_unit,
    }


def erp_readings(erp: Erp, t_s: float = 0.0) -> list[Reading]:
    """One for each condition and channel, as a node reports them."""
    if not erp.averages:
        return [Reading(t_s, "erp", "eeg", withheld=erp.withheld)]
    readings = []
    for average in erp.averages:
        counts: dict[str, Value] = {"event": average.name, "trials": average.trials, "preset": erp.settings.preset}
        peaks = average.waves.peaks if average.waves else {}
        readings += [
            Reading(t_s, "erp", "eeg", counts | peaks.get(name, {}), average.withheld, name) for name in erp.channels
        ]
        readings += [
            Reading(t_s, "erp", "eeg", {"event": average.name}, why, name) for name, why in erp.bad_channels.items()
        ]
    return readings


def erp_features(erp: Erp, spelling: Callable[[str], str] = str) -> dict[str, Value]:
    """The paper's feature vector, before the questionnaires: each channel's N170 and P300 latency and amplitude.

    With one condition the names are those of a node's readings, such as `eeg.erp.Cz.n170_uv`. With several, the
    condition follows the channel.
    """
    keys = [f"{peak.name}_{key}" for peak in erp.settings.peaks for key in FEATURE_KEYS]
    return {
        ".".join(["eeg.erp", spelling(channel), *([average.name] if len(erp.averages) > 1 else []), key]): peaks[key]
        for average in erp.averages
        if average.waves
        for channel, peaks in average.waves.peaks.items()
        for key in keys
    }


def cleaning_sentences(erp: Erp) -> list[str]:
    """What was removed, and why."""
    if erp.reject_uv is None:
        return []
    by_reason: dict[str, list[str]] = {}
    for name, reason in erp.removed_channels.items():
        by_reason.setdefault(reason, []).append(name)
    eyes = "; ".join(f"{c.kind} of up to {c.peak_uv:.0f} µV at {c.channel}" for c in erp.eye_components)
    return [
        *([] if erp.has_unit else ["No unit is stated, so µV is assumed. If that is wrong, give --unit."]),
        *(f"Left out {', '.join(names)}: {reason}." for reason, names in by_reason.items()),
        f"No ICA: {erp.no_ica}." if erp.no_ica else f"ICA removed {eyes or 'nothing: it found no eye component'}.",
        f"Trials over {erp.reject_uv:g} µV peak to peak are rejected.",
    ]


def difference_sentences(values: Mapping[str, Any]) -> list[str]:
    sentences = []
    for difference in values["differences"]:
        (first, second), p_values = difference["events"], difference["p_value"]
        channels = ", ".join(name for name, p_value in p_values.items() if p_value <= 0.05) or "no channel"
        sentences.append(f"Events {first} and {second} differ at {channels} (corrected p ≤ 0.05).")
    return sentences


def peak_cells(peaks: Mapping[str, Any], name: str) -> tuple[str, str, str]:
    """Latency, amplitude and any doubt, for people to read."""
    ms, uv, sem_uv, edge, clear = (peaks[f"{name}_{key}"] for key in ("ms", "uv", "sem_uv", "edge", "clear"))
    return (
        f"{ms:.0f}",
        f"{round(uv, 1) + 0.0:+.1f} ± {sem_uv:.1f}",
        "at the edge" if edge else "" if clear else "unclear",
    )
