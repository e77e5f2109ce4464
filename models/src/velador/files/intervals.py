"""Tables that list beat-to-beat intervals or beat times, and Polar's HRM files."""

import re
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from velador.errors import InputError
from velador.files.cells import as_number, name_key
from velador.files.dates import DAY_S
from velador.files.tables import Column, Table
from velador.files.text import read_text
from velador.pulse.beats import find_beats
from velador.signals import SHORTEST_BEAT_GAP_S, Beats, Flags, Floats, Indices, Recording

INTERVAL_NAME = re.compile(r"(r_?r|rri|ibi|nn|nni|p_?p|ppi|(inter_?)?beat)?_?(intervals?)?(_?(ms|msec|s|sec|seconds))?")
UNITS_MS = {"ms": 1.0, "s": 1000.0}
PLAUSIBLE_MS = (250, 2500)
HRM_INTERVAL_MODE = "238"
EXACT_S, BATCH_GAP_S, LATE_STAMP_BEATS = 0.003, 2.0, 10
MOST_STRAY_SHARE, MOST_REPEATED_SHARE = 0.02, 0.8
BLUETOOTH_TICKS = 1024  # a second, in the Heart Rate Service's intervals
YES = ("true", "t", "yes", "y", "ok", "valid", "good")
TRIAL_RATES_HZ, MOST_BEATS_A_BREATH = (30, 100, 300, 1000), 16


def is_interval_name(name: str) -> bool:
    match = INTERVAL_NAME.fullmatch(name_key(name))
    return bool(match and (match[1] or match[2]))


def plausible_unit(values: Floats) -> str | None:
    """The unit in which these could be a heart's intervals: the two ranges lie far apart."""
    known = values[values > 0]
    if not known.size or np.mean(values < 0) > MOST_STRAY_SHARE:  # a logger may write -1 for a lost beat
        return None
    return next((u for u, ms in UNITS_MS.items() if PLAUSIBLE_MS[0] <= np.median(known) * ms <= PLAUSIBLE_MS[1]), None)


def holds_intervals(column: Column) -> bool:
    return is_interval_name(column.name) and plausible_unit(column.values) is not None


def sparse_rows(column: Column) -> Indices | None:
    """The rows with an interval, where a logger writes each beside the wave's sample and leaves the rest empty."""
    if not holds_intervals(column):
        return None
    rows = np.flatnonzero(column.values > 0)
    return rows if len(rows) < 0.2 * len(column.values) else None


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
    intervals_ms = np.maximum(values, 0) * UNITS_MS[likely]
    if str(BLUETOOTH_TICKS) in column.name and likely == "ms":
        intervals_ms *= 1000 / BLUETOOTH_TICKS
    if doubt := mixed_units(intervals_ms, values) or (unit is None and not_one_a_beat(column, intervals_ms, stamps_s)):
        raise InputError(f"{table.path}: {column.name!r} {doubt}")
    ends_s = None if stamps_s is None else interval_ends(table, intervals_ms, stamps_s)
    return Beats.from_intervals(intervals_ms, marked_usable(table), ends_s)


def mixed_units(intervals_ms: Floats, values: Floats) -> str | None:
    """`1.117` among numbers like `882` is 1,117 ms, and leaving it out would bias every result."""
    low_ms, high_ms = PLAUSIBLE_MS
    strays = np.any([(ms >= low_ms) & (ms <= high_ms) for ms in (intervals_ms * 1000, intervals_ms / 1000)], axis=0)
    if strays.mean() <= MOST_STRAY_SHARE:
        return None
    return f"mixes ms and s, or groups thousands, as in {values[strays][0]:g}. Save it in one unit, with no grouping."


def not_one_a_beat(column: Column, intervals_ms: Floats, stamps_s: Floats | None) -> str | None:
    """A logger that writes its latest interval on every row repeats some and skips others, which ruins HRV."""
    if "sample" in name_key(column.name):
        return "counts samples. Convert it to ms or s."
    known_ms = intervals_ms[intervals_ms > 0]
    is_held = np.ptp(known_ms) > 0 and np.mean(np.diff(known_ms) == 0) > MOST_REPEATED_SHARE
    if stamps_s is not None and len(stamps_s) > LATE_STAMP_BEATS and (step_s := np.median(np.diff(stamps_s))) > 0:
        ticks_evenly = np.mean(abs(np.diff(stamps_s) / step_s - 1) < 0.2) > 1 - MOST_STRAY_SHARE
        is_held |= ticks_evenly and abs(np.median(known_ms) / 1000 / step_s - 1) > 5 * MOST_STRAY_SHARE
    if not is_held:
        return None
    return (
        "has a row for each tick of a clock, not for each beat. Export one interval a beat; for a wave in this file,"
        " give --column and --rate. If each row is a beat, give --unit."
    )


def looks_like_wave(values: Floats) -> bool:
    """A sensor's counts lie in the same range as intervals in ms. Breathing moves those too, but in fewer steps."""
    some = values[np.isfinite(values)][:30_000]
    some = np.clip(some, *np.percentile(some, [1, 99]))  # one stray number would hide how smooth the rest are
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
        return is_set(table, name)
    return ~is_set(table, "blocker") if "blocker" in table else None  # Polar's mark for movement


def is_set(table: Table, name: str) -> Flags:
    return np.array([cell is not None and (cell.lower() in YES or bool(as_number(cell))) for cell in table.text(name)])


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


def beats_of_times(times_s: Floats) -> Beats | None:
    steps_s = np.diff(times_s)
    if plausible_unit(steps_s) != "s" or np.ptp(steps_s) <= EXACT_S:
        return None
    return Beats.from_times(times_s - origin_s(times_s[0]))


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
