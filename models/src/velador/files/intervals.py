"""Tables that list beat-to-beat intervals or beat times, and Polar's HRM files."""

import re
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from velador.errors import InputError
from velador.files.cells import name_key
from velador.files.dates import DAY_S
from velador.files.tables import Column, Table
from velador.files.text import read_text
from velador.pulse.beats import find_beats
from velador.signals import SHORTEST_BEAT_GAP_S, Beats, Flags, Floats, Recording

INTERVAL_NAME = re.compile(r"(r_?r|rri|ibi|nn|nni|p_?p|ppi|(inter_?)?beat)?_?(intervals?)?(_?(ms|msec|s|sec|seconds))?")
UNITS_MS = {"ms": 1.0, "s": 1000.0}
PLAUSIBLE_MS = (250, 2500)
HRM_INTERVAL_MODE = "238"
EXACT_S, BATCH_GAP_S, LATE_STAMP_BEATS = 0.003, 2.0, 10
TRIAL_RATES_HZ, MOST_BEATS_A_BREATH = (30, 100, 300, 1000), 16


def is_interval_name(name: str) -> bool:
    match = INTERVAL_NAME.fullmatch(name_key(name))
    return bool(match and (match[1] or match[2]))


def plausible_unit(values: Floats) -> str | None:
    """The unit in which these could be a heart's intervals: the two ranges lie far apart."""
    known = values[values > 0]
    if not known.size or (values < 0).any():
        return None
    return next((u for u, ms in UNITS_MS.items() if PLAUSIBLE_MS[0] <= np.median(known) * ms <= PLAUSIBLE_MS[1]), None)


def beats_of_intervals(table: Table, column: Column, unit: str | None, stamps_s: Floats | None) -> Beats:
    values = table.numbers(column.name)
    likely = plausible_unit(values)
    if likely is None or unit not in (None, likely):
        raise InputError(
            f"{table.path}: {column.name!r} does not hold beat intervals in {unit or 'ms or s'}. For a sampled signal,"
            " give its rate with --rate. Heart rates are neither, and give no HRV: export the intervals or the wave."
        )
    if unit is None and stamps_s is None and not is_interval_name(column.name) and looks_like_wave(values):
        raise InputError(
            f"{table.path}: these numbers rise and fall like a pulse wave. Give its sampling rate with --rate, or"
            f" --unit {likely} if they are intervals."
        )
    intervals_ms = values * UNITS_MS[likely]
    ends_s = None if stamps_s is None else interval_ends(table, intervals_ms, stamps_s)
    return Beats.from_intervals(intervals_ms, marked_usable(table), ends_s)


def looks_like_wave(values: Floats) -> bool:
    """A sensor's counts lie in the same range as intervals in ms. Breathing moves those too, but in fewer steps."""
    some = values[np.isfinite(values)][:30_000]
    if some.size < 2 or np.diff(some).var() >= 0.4 * some.var():
        return False
    for rate_hz in TRIAL_RATES_HZ:
        beats = find_beats(some, rate_hz)
        steps = beats.intervals_ms[beats.usable] / 1000 * rate_hz
        if steps.sum() > 0.3 * len(some) and np.median(steps) > MOST_BEATS_A_BREATH:
            return True
    return False


def marked_usable(table: Table) -> Flags | None:
    if name := table.find("ok", "usable", "valid"):
        return np.array([(cell or "0").lower() not in ("0", "false", "no") for cell in table.text(name)])
    if "blocker" in table:  # Polar's mark for movement
        return np.asarray(table.numbers("blocker") == 0)
    return None


def interval_ends(table: Table, intervals_ms: Floats, stamps_s: Floats) -> Floats:
    """The intervals keep the time, and stamps only show gaps: a phone stamps a whole batch when it arrives."""
    lengths_s = np.where(intervals_ms > 0, intervals_ms, np.median(intervals_ms[intervals_ms > 0])) / 1000
    steps_s = np.diff(stamps_s)
    if (steps_s < -LATE_STAMP_BEATS).any():
        raise InputError(f"{table.path}: its time goes back at data row {steps_s.argmin() + 2}. Split the file there.")
    for ends_s in (stamps_s, stamps_s + lengths_s):  # an exact stamp marks an interval's end, or its start
        spare_s = np.diff(ends_s) - lengths_s[1:]
        if np.mean(abs(spare_s) < EXACT_S) > 0.3 and np.mean(spare_s < -SHORTEST_BEAT_GAP_S) < 0.02:
            return np.asarray(ends_s - origin_s(ends_s[0] - lengths_s[0]))
    elapsed_s = np.cumsum(lengths_s)
    late_s = np.pad(stamps_s - elapsed_s, (0, LATE_STAMP_BEATS - 1), "edge")
    jumps_s = np.diff(sliding_window_view(late_s, LATE_STAMP_BEATS).min(axis=1))
    is_gap = (jumps_s > BATCH_GAP_S) & (steps_s > BATCH_GAP_S)
    return np.asarray(elapsed_s + np.r_[0, np.cumsum(jumps_s * is_gap)])


def origin_s(first_s: float) -> float:
    """Times within a day count from the recording's start already; later ones are dates."""
    return first_s if first_s > DAY_S else 0.0


def keeps_time(values: Floats, stamps: Floats) -> bool:
    """Whether these are the steps between the stamps, as in a table of beat times and intervals."""
    values, steps = values[1:1000], np.diff(stamps[:1000])
    unit, step_unit = plausible_unit(values), plausible_unit(steps)
    if unit is None or step_unit is None:
        return False
    steps_ms = steps * UNITS_MS[step_unit]
    return bool(np.median(abs(steps_ms - values * UNITS_MS[unit])) < 0.3 * steps_ms.std())


def beats_of_times(values: Floats) -> Beats | None:
    """Numbers that only rise, by a heart's uneven steps."""
    steps = np.diff(values)
    if steps.size < 8 or not (steps > 0).all() or (unit := plausible_unit(steps)) is None:
        return None
    times_s = values * UNITS_MS[unit] / 1000
    return Beats.from_times(times_s - origin_s(times_s[0])) if np.ptp(np.diff(times_s)) > EXACT_S else None


def is_hrm(head: bytes) -> bool:
    return b"[params]" in head[:16].lower()


def read_hrm(path: Path) -> Recording:
    text = read_text(path)
    mode, rows = re.search(r"^Interval=(\d+)", text, re.M | re.I), re.search(r"^\[HRData]([^\[]*)", text, re.M | re.I)
    if not mode or not rows or not (intervals_ms := [int(ms) for ms in re.findall(r"^ *(\d{1,9})", rows[1], re.M)]):
        raise InputError(f"{path}: a Polar HRM file with no Interval setting or no [HRData]. Export it again.")
    if mode[1] != HRM_INTERVAL_MODE:
        raise InputError(f"{path}: it holds a heart rate every {mode[1]} s, which gives no HRV. Record in R-R mode.")
    return Recording((), beats=Beats.from_intervals(intervals_ms))
