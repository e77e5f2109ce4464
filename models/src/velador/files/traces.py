"""Skin traces: a table of `t_s` or `frame`, then REGION_r, REGION_g and REGION_b for each region."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from velador.camera.faces import NO_FACE
from velador.camera.sighting import Sighting
from velador.errors import InputError
from velador.files.cells import split_unit
from velador.files.tables import Table, list_names, read_table
from velador.signals import Floats

COLOUR_COLUMN = re.compile(r"(?:(.*)[\W_])?(r|g|b|red|green|blue)\W*", re.IGNORECASE)
MOST_REGIONS = 64
LONGEST_S = 7 * 24 * 3600


def regions(table: Table) -> dict[str, Floats]:
    """Each region's colours, as (frames, R G B)."""
    names: dict[str, dict[str, str]] = {}
    for name in table.names:
        if match := COLOUR_COLUMN.fullmatch(split_unit(name)[0]):
            names.setdefault((match[1] or "skin").lower(), {})[match[2][0].lower()] = name
    whole = {region: columns for region, columns in names.items() if len(columns) == 3}
    if not 0 < len(whole) <= MOST_REGIONS:
        raise InputError(
            f"{table.path}: a skin trace needs the columns REGION_r, REGION_g and REGION_b, for 1 to {MOST_REGIONS}"
            f" regions. It has: {list_names(table.names)}."
        )
    return {region: np.column_stack([table.numbers(columns[c]) for c in "rgb"]) for region, columns in whole.items()}


def mostly_filled(areas: dict[str, Floats]) -> dict[str, Floats]:
    """A row counts only if all its regions are there, so one that is mostly empty would cost the others theirs."""
    filled = {name: np.isfinite(colours.sum(1)).sum() for name, colours in areas.items()}
    return {name: colours for name, colours in areas.items() if filled[name] > 0.8 * max(filled.values())}


def times_s(table: Table, rate_hz: float | None) -> Floats:
    if name := table.find("t_s", "time_s"):
        times = table.numbers(name)
    elif rate_hz:
        times = (table.numbers("frame") if "frame" in table else np.arange(len(table), dtype=np.float64)) / rate_hz
    else:
        raise InputError(f"{table.path}: it has no t_s column. Give the frame rate with --rate.")
    known = times[np.isfinite(times)]
    if not len(known) or (np.diff(known) < 0).any() or known[-1] - known[0] > LONGEST_S:
        raise InputError(f"{table.path}: its times must rise, in seconds, over a week at most. Sort it, or split it.")
    return np.asarray(times - known[0], np.float64)


def read_traces(path: Path, rate_hz: float | None = None) -> Iterator[Sighting]:
    """Regions named `background…` expose a flickering lamp, and one named `rect` is the paper's."""
    table = read_table(path)
    areas = mostly_filled(regions(table))
    beside = [areas.pop(name) for name in list(areas) if name.startswith("background")]
    if not areas:
        raise InputError(f"{path}: no skin region has any values. Check that it was saved whole.")
    times, skin = times_s(table, rate_hz), np.stack(list(areas.values()), axis=1)
    background = np.stack(beside, axis=1) if beside else skin[:, :0]
    rectangle = areas.get("rect", skin.mean(1))
    whole = np.isfinite(skin.sum((1, 2)) + background.sum((1, 2))) & (skin.max((1, 2)) > 0)
    _, rows = np.unique(times, return_index=True)
    for row in rows[np.isfinite(times[rows])]:
        t_s = float(times[row])
        yield Sighting(t_s, None, skin[row], rectangle[row], background[row]) if whole[row] else Sighting(t_s, NO_FACE)
