"""Puts a table's rows on an even grid, from stamps that may jitter, repeat, step back or skip."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from velador.errors import InputError
from velador.signals import Floats, Indices

MAX_MISSING_SAMPLES = 50_000_000
MAX_STEP_BACK_S = 2.0
ROUNDING = 0.35  # of a step: how far stamps that were only rounded lie from the grid
JITTER_ROWS = 128
KNOT_S = 0.5


def no_rows() -> Indices:
    return np.empty(0, np.intp)


@dataclass(frozen=True)
class Grid:
    rate_hz: float
    rows_after_gaps: Indices = field(default_factory=no_rows)
    missing: Indices = field(default_factory=no_rows)  # samples in each gap
    knots: tuple[Floats, Floats] | None = None  # if the rate wandered: places by count, and by the clock

    def counted(self, rows: Indices) -> Indices:
        places: Indices = np.r_[0, np.cumsum(self.missing)][np.searchsorted(self.rows_after_gaps, rows, "right")]
        places += rows
        return places

    def times_s(self, rows: Indices) -> Floats:
        places = self.counted(rows)
        return (np.rint(np.interp(places, *self.knots)) if self.knots else places) / self.rate_hz

    def place(self, values: Floats) -> Floats:
        if self.missing.size:
            values = np.insert(values, np.repeat(self.rows_after_gaps, self.missing), np.nan)
        if self.knots is None:
            return values
        counted, clocked = self.knots
        placed = np.empty(int(clocked[-1]) + 1)
        for start in range(0, len(placed), 1 << 20):
            places = np.interp(np.arange(start, min(start + (1 << 20), len(placed))), clocked, counted)
            first, last = int(places[0]), min(int(places[-1]) + 2, len(values))
            placed[start : start + len(places)] = np.interp(places, np.arange(first, last), values[first:last])
        return placed


def check_length(path: Path, present: int, spanned: float) -> None:
    if spanned - present > MAX_MISSING_SAMPLES:
        raise InputError(f"{path}: its clock jumps by over {MAX_MISSING_SAMPLES:,} samples. Split the file there.")


def grid_from_counter(path: Path, counter: Floats, rate_hz: float, period: int | None = None) -> Grid:
    """A counter that skips shows lost samples. One that mostly does something else shows nothing."""
    steps = np.diff(counter) % period if period else np.diff(counter)
    usual = float(np.median(steps)) if steps.size else 0.0
    if not usual > 0 or np.mean(steps == usual) < 0.75:
        return Grid(rate_hz)
    before = np.flatnonzero(steps > 1.5 * usual)
    check_length(path, 0, steps[before].sum() / usual)
    return Grid(rate_hz, before + 1, np.rint(steps[before] / usual).astype(np.intp) - 1)


def grid_from_stamps(path: Path, stamps: Floats, unit_s: float) -> Grid:
    """Rows are taken to be evenly sampled, but for jumps that last and a clock that wanders further than it jitters."""
    steps = np.diff(stamps)
    if steps.size and steps.min() * unit_s < -MAX_STEP_BACK_S:
        raise InputError(
            f"{path}: its time goes back by {-steps.min() * unit_s:.4g} s at data row {steps.argmin() + 2}."
            " Split the file there, or give --rate to ignore its times."
        )
    if not steps.size or stamps[-1] <= stamps[0]:
        raise InputError(f"{path}: its time does not advance. Give the sampling rate with --rate.")
    before, missing = gaps_on_a_grid(steps) or gaps_among_jitter(stamps, steps)
    del steps
    check_length(path, 0, missing.sum())
    return fit_clock(Grid(1.0, before + 1, np.rint(missing).astype(np.intp)), stamps, unit_s)


def gaps_on_a_grid(steps: Floats) -> tuple[Indices, Floats] | None:
    """The row before each gap and the samples in it, if the stamps are exact but for rounding."""
    some = steps[:: len(steps) // 100_000 + 1]
    usual = np.median(some)
    if usual <= 0 or not (near := abs(some / usual - 1) < ROUNDING).any():
        return None
    step = some[near].mean()
    if steps.min() < (1 - ROUNDING) * step:
        return None
    before = np.flatnonzero(steps > (1 + ROUNDING) * step)
    missing = steps[before] / step - 1
    is_whole = (abs(missing - np.rint(missing)) < ROUNDING) | (missing > 3)
    return (before, missing) if is_whole.all() else None


def gaps_among_jitter(stamps: Floats, steps: Floats) -> tuple[Indices, Floats]:
    """A late stamp is followed by early ones, while after a gap they all stay late."""
    rows_per_stamp = len(steps) // int(np.count_nonzero(steps))
    reach = min(max(JITTER_ROWS, 4 * rows_per_stamp), max(len(steps) // 4, 1))
    some = stamps[: max(1 << 20, 4 * reach)]
    step = float(np.median(some[reach:] - some[:-reach])) / reach or steps.mean()
    stretches = some[: len(some) // reach * reach].reshape(-1, reach) - step * np.arange(reach)
    jitter = max(float(np.median(np.ptp(stretches, axis=1))), step)

    def jump(row: int, first: int, last: int) -> float:
        first, last = max(first, row + 1 - reach), min(last, row + 1 + reach)
        late = stamps[first:last] - step * np.arange(last - first)
        return float(np.median(late[row + 1 - first :]) - np.median(late[: row + 1 - first]))

    before = np.flatnonzero(steps > step + jitter)
    lasts = [jump(row, 0, len(stamps)) > max(jitter, steps[row] / 2) for row in before.tolist()]
    before = before[np.flatnonzero(lasts)]
    step = (steps.sum() - steps[before].sum()) / max(len(steps) - len(before), 1) or step
    edges = np.r_[0, before + 1, len(stamps)]
    jumps = np.array([jump(row, edges[n], edges[n + 2]) for n, row in enumerate(before.tolist())])
    return before, np.maximum(jumps / step, 0)


def fit_clock(grid: Grid, stamps: Floats, unit_s: float) -> Grid:
    """The rate from a line through the stamps, and knots where their local means leave that line."""
    last_place = len(stamps) - 1 + int(grid.missing.sum())
    step = (stamps[-1] - stamps[0]) / last_place
    some = np.arange(min(len(stamps), 100_000))
    jitter = np.percentile(abs(np.diff(stamps[some] - grid.counted(some) * step)), 99.5)
    size = int(np.clip(max(KNOT_S / unit_s, 20 * jitter) / step, 1, len(stamps) // 2))
    starts = np.arange(0, len(stamps) - size + 1, size)
    counted, clocked = np.empty(len(starts)), np.empty(len(starts))
    for first in range(0, len(starts), 4096):
        knots = slice(first, first + 4096)
        rows = starts[knots, None] + np.arange(size)
        counted[knots], clocked[knots] = grid.counted(rows).mean(axis=1), (stamps[rows] - stamps[0]).mean(axis=1)
    step, origin = np.polyfit(counted, clocked, 1) if clocked[-1] > clocked[0] else (step, 0.0)
    grid = replace(grid, rate_hz=tidy_rate(1 / (step * unit_s), last_place))
    wander = (clocked - origin) / step - counted
    if abs(wander).max() <= max(1, jitter / step):
        return grid
    counted = np.r_[0, counted, last_place]
    return replace(
        grid, knots=(counted, np.maximum.accumulate(counted + np.r_[wander[0], wander, wander[-1]] - wander[0]))
    )


def tidy_rate(rate_hz: float, samples: int) -> float:
    """124.99999 Hz is 125 Hz, if that moves no sample by more than a tenth of a step."""
    whole = round(rate_hz)
    return float(whole if abs(whole / rate_hz - 1) * max(samples, 1000) < 0.1 else rate_hz)
