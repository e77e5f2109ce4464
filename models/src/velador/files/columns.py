"""What each column of a table is for: time, a counter, markers, intervals or a signal."""

import re
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from velador.errors import InputError
from velador.files import intervals
from velador.files.cells import list_names, name_key, split_unit
from velador.files.dates import DAY_S
from velador.files.tables import Column, Table
from velador.files.timing import Grid, grid_from_counter, grid_from_stamps
from velador.signals import Beats, Channel, Event, Floats, Recording

TIME_UNITS_S = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1.0),
    **dict.fromkeys(("ms", "msec", "millis", "milliseconds"), 1e-3),
    **dict.fromkeys(("us", "μs", "usec", "micros", "microseconds"), 1e-6),
    **dict.fromkeys(("ns", "nanos", "nanoseconds"), 1e-9),
    **dict.fromkeys(("min", "minutes"), 60.0),
    "days": DAY_S,  # a spreadsheet's dates
}
TIME_NAME = re.compile(r"(.*_)?(t|ts|(date|unix)?times?(_?stamps?)?|timer|date|elapsed|clock|tiempo|zeit|temps)(_.*)?")
COUNTER_NAME = re.compile(r"(sample|frame|packet|row)?_?(index|idx|number|num|no|counter|n?seq)?s?|n|#|unnamed_0")
MARKER_NAME = re.compile(r"(markers?|events?|triggers?|annotations?|elements)(_?(\d+|channel))?")
UNIT_SUFFIX = re.compile(r".+_(uv|μv|mv|deg)")  # not _v: eog_v is vertical
SUFFIX_UNITS = {"uv": "µV", "μv": "µV", "mv": "mV", "deg": "deg"}
MUSE_CHANNELS = frozenset({"tp9", "af7", "af8", "tp10"})
MAX_WORD_SHARE = 0.05


@dataclass(frozen=True)
class Options:
    rate_hz: float | None = None
    unit: str | None = None
    column: str | None = None


def recording_of_table(table: Table, options: Options) -> Recording:
    clocks = [column for column in table.columns if is_time(table, column)]
    for column in table.columns:
        if column.words and not clocks and not options.rate_hz and has_time_name(column):
            table.numbers(column.name)  # raises, naming the cell that is no time
        if options.column is None and intervals.is_interval_name(column.name) and 2 * len(column.words) > len(table):
            table.numbers(column.name)
    counters = [column for column in table.columns if column not in clocks and is_counter(table, column)]
    if clocks and is_newest_first(clocks[0].values):
        return recording_of_table(table.take(np.arange(len(table))[::-1]), options)
    others = [column for column in table.columns if column not in clocks + counters and not is_marker(column)]
    signals = [column for column in others if len(column.words) <= MAX_WORD_SHARE * len(table)]
    if options.column is not None:
        signals = [table.column(options.column)]
    if len(signals) == 1 and (rows := intervals.sparse_rows(signals[0])) is not None:
        return recording_of_table(table.take(rows), options)
    if beats := listed_beats(table, signals, clocks, options):
        named = [column.name for column in signals if intervals.holds_intervals(column)]
        choice = [f"of the intervals in {list_names(named)}, the first were read: --column chooses"] * (len(named) > 1)
        return Recording((), notes=(*table.notes, *choice), beats=beats)
    if not signals:
        raise InputError(f"{table.path}: no column holds a signal. It has: {list_names(table.names)}.")
    notes = list(table.notes)
    grid = find_grid(table, clocks, counters, options.rate_hz, notes)
    return recording_on_grid(replace(table, notes=tuple(notes)), grid, {c: unit_of(table, c.name) for c in signals})


def recording_on_grid(table: Table, grid: Grid, units: dict[Column, str]) -> Recording:
    channels = [Channel(c.name, grid.rate_hz, unit, partial(grid.place, c.values)) for c, unit in units.items()]
    events = [event for column in table.columns if is_marker(column) for event in marker_events(column, grid)]
    notes = [f"{len(c.words)} cells of {c.name!r} are not numbers, and count as missing" for c in units if c.words]
    if grid.missing.sum():
        notes.append(f"{grid.missing.sum() / grid.rate_hz:.4g} s are missing; gaps: {grid.missing.size}")
    if grid.knots:
        notes.append("its sampling rate wanders, so it was resampled at its mean rate")
    return Recording(tuple(channels), tuple(events), (*table.notes, *notes))


def has_time_name(column: Column) -> bool:
    return name_key(column.name) in TIME_UNITS_S or TIME_NAME.fullmatch(name_key(column.name)) is not None


def is_time(table: Table, column: Column) -> bool:
    if column.is_date or has_time_name(column):
        return len(column.words) <= MAX_WORD_SHARE * len(table) and rises(column.values, or_falls=True)
    is_first_of_unnamed = not table.has_header and len(table.columns) > 1 and column is table.columns[0]
    return is_first_of_unnamed and rises(column.values) and not counts(column.values)


def rises(values: Floats, or_falls: bool = False) -> bool:
    some = values[:: len(values) // 200 + 1]
    steps = np.diff(some[np.isfinite(some)])
    return bool(not steps.size or np.mean(steps >= 0) > 0.9 or (or_falls and np.mean(steps <= 0) > 0.9))


def is_newest_first(stamps: Floats) -> bool:
    steps = np.diff(stamps[:: len(stamps) // 200 + 1])
    return bool((steps < 0).sum() > (steps > 0).sum())


def counts(values: Floats) -> bool:
    return len(values) > 1 and bool(np.mean(np.diff(values[:1000]) == 1) > 0.8)


def is_counter(table: Table, column: Column) -> bool:
    is_unnamed_first = column.name == "column 1" and len(table.columns) > 1
    return bool(is_unnamed_first or COUNTER_NAME.fullmatch(name_key(column.name))) and counts(column.values)


def is_marker(column: Column) -> bool:
    return MARKER_NAME.fullmatch(name_key(column.name)) is not None


def marker_events(column: Column, grid: Grid) -> list[Event]:
    """A marker stays with its row. One that is held over several rows is one event."""
    rows = np.flatnonzero(abs(column.values) > 0)
    labels = {row: f"{column.values[row]:.15g}" for row in rows.tolist()} | column.words
    onsets = [row for row in sorted(labels) if labels.get(row - 1) != labels[row]]
    times_s = grid.times_s(np.array(onsets, np.intp)).tolist()
    return [Event(t_s, labels[row]) for t_s, row in zip(times_s, onsets, strict=True)]


def unit_of(table: Table, name: str) -> str:
    key = name_key(name)
    if unit := split_unit(name)[1]:
        return unit
    if suffix := UNIT_SUFFIX.fullmatch(key):
        return SUFFIX_UNITS[suffix[1]]
    is_muse = {name_key(own).removeprefix("raw_") for own in table.names} >= MUSE_CHANNELS
    return "µV" if is_muse and (key.removeprefix("raw_") in MUSE_CHANNELS or "aux" in key) else ""


def listed_beats(table: Table, signals: list[Column], clocks: list[Column], options: Options) -> Beats | None:
    """The beats of a table that lists them, and None for a table of samples."""
    stamps = filled_stamps(clocks[0]) if clocks else None
    numeric = [column for column in table.columns if 2 * len(column.words) < len(table)]
    if len(numeric) == 1 and (beats := beats_of_times(table, numeric[0], options)):
        return beats
    named = list(filter(intervals.holds_intervals, signals))
    if stamps is None:
        is_bare = len(signals) == 1 and not options.rate_hz
        found = signals if is_bare else named if len(signals) == 1 or not options.rate_hz else []
        return intervals.beats_of_intervals(table, found[0], options.unit, None) if found else None
    found = named or [column for column in signals if intervals.keeps_time(column.values, stamps)]
    step = (stamps[-1] - stamps[0]) / max(len(stamps) - 1, 1)
    unit_s = stated_unit_s(clocks[0]) or (1.0 if step < 100 else 1e-3)
    if not found or 0 < step * unit_s < intervals.PLAUSIBLE_MS[0] / 1000:
        return None
    return intervals.beats_of_intervals(table, found[0], options.unit, stamps * unit_s if step else None)


def beats_of_times(table: Table, column: Column, options: Options) -> Beats | None:
    """A lone column that only rises, by a heart's uneven steps: times, or the sample numbers of a detector's peaks."""
    steps = np.diff(column.values)
    if steps.size < 8 or not (steps > 0).all() or steps.min() == steps.max():
        return None
    unit_s = stated_unit_s(column) or TIME_UNITS_S.get(options.unit or "")
    if unit_s is None and not has_time_name(column) and (steps % 1 == 0).all() and np.median(steps) > 4:
        if not options.rate_hz:
            raise InputError(
                f"{table.path}: {column.name!r} rises by whole numbers. If they are the beats' sample numbers, give the"
                " sampling rate with --rate; if their times, --unit ms."
            )
        unit_s = 1 / options.rate_hz
    return intervals.beats_of_times(column.values * (unit_s or TIME_UNITS_S[intervals.plausible_unit(steps) or "s"]))


def filled_stamps(column: Column) -> Floats:
    """With a stamp on every row, and clock times carried over midnight."""
    stamps = column.values
    if np.isnan(stamps).any():
        known = np.flatnonzero(np.isfinite(stamps))
        if known.size < 2:
            return np.zeros(len(stamps))
        step = (stamps[known[-1]] - stamps[known[0]]) / (known[-1] - known[0])
        rows = np.arange(len(stamps))
        stamps = np.interp(rows, known, stamps[known] - step * known) + step * rows
    if column.is_date and stamps.max() <= DAY_S:
        stamps = np.unwrap(stamps, period=3600 if stamps.max() < 3600 else DAY_S)
    return stamps


def stated_unit_s(column: Column) -> float | None:
    """The unit that the name gives, or that makes the stamps a Unix time between 2001 and 2100."""
    if column.is_date:
        return 1.0
    if unit_s := TIME_UNITS_S.get(name_key(column.name).rpartition("_")[2]):
        return unit_s
    return next((unit_s for unit_s in (1, 1e-3, 1e-6, 1e-9) if 1e9 < column.values[-1] * unit_s < 4.1e9), None)


def find_grid(
    table: Table, clocks: list[Column], counters: list[Column], rate_hz: float | None, notes: list[str]
) -> Grid:
    if clocks:
        try:
            grid = grid_of_clock(table, min(clocks, key=roughness), rate_hz, notes)
        except InputError:
            if not rate_hz:
                raise
            notes.append("its times are unusable, so --rate was used")
        else:
            if rate_hz and abs(rate_hz / grid.rate_hz - 1) > 0.02:
                notes.append(f"its own times give {grid.rate_hz:.5g} Hz, so --rate was not used")
            return grid
    if not rate_hz:
        raise InputError(
            f"{table.path}: no column holds the time. Give the sampling rate with --rate, or name a column of"
            f" intervals with --column. It has: {list_names(table.names)}."
        )
    return grid_from_counter(table.path, counters[0].values, rate_hz) if counters else Grid(rate_hz)


def roughness(clock: Column) -> float:
    """A sensor's own clock is smoother than that of the phone that logged it."""
    steps = np.diff(clock.values[:1000])
    steps = steps[np.isfinite(steps)]
    return float(steps.std() / steps.mean()) if steps.size and steps.mean() > 0 else np.inf


def grid_of_clock(table: Table, clock: Column, rate_hz: float | None, notes: list[str]) -> Grid:
    stamps, unit_s = filled_stamps(clock), stated_unit_s(clock)
    if unit_s is None:
        steps = np.diff(stamps[:10_000])
        step = float(steps[steps <= np.percentile(steps, 99.5, method="higher")].mean()) if steps.size else 0.0
        if counts(stamps) or step <= 0:
            if rate_hz and step > 0:
                return grid_from_counter(table.path, stamps, rate_hz)
            raise InputError(
                f"{table.path}: {clock.name!r} goes up by {step:.0f} a row, which may be seconds, milliseconds or a"
                " count. Give the sampling rate with --rate."
            )
        # Units lie a factor of 1,000 or more apart, so only one gives a rate between 4 and 4,000 Hz.
        usual_hz = rate_hz or 126
        unit = min(("days", "s", "ms", "us", "ns"), key=lambda u: abs(np.log(step * TIME_UNITS_S[u] * usual_hz)))
        unit_s = TIME_UNITS_S[unit]
        notes.append(f"{clock.name!r} has no unit, and was read as {unit}")
    return grid_from_stamps(table.path, stamps, unit_s)
