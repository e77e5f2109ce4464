"""Text formats that state their rate above the table: OpenBCI GUI, OpenSignals, BioSPPy and Empatica E4."""

import json
import re
from dataclasses import replace

import numpy as np

from velador.errors import InputError
from velador.files.cells import as_number
from velador.files.columns import Options, recording_of_table, recording_on_grid
from velador.files.dates import is_date
from velador.files.tables import Column, Table, column_names
from velador.files.timing import Grid, grid_from_counter
from velador.signals import Beats, Recording

STATED_RATE = re.compile(
    r"\bsampl(?:e|ing)[ _]?(?:rate|frequency)\W{0,6}(?:hz\W{0,6})?(\d+(?:[.,]\d+)?)\s*(khz)?", re.I
)
EMPATICA_RATES_HZ = (1, 4, 32, 64)
CYTON_COUNTER_PERIOD = 256
GANGLION_HZ = 200


def recording_of_text(table: Table, options: Options) -> Recording:
    titles = "\n".join(table.titles)
    stated = STATED_RATE.search(titles)
    rate_hz = float(stated[1].replace(",", ".")) * (1000 if stated[2] else 1) if stated else None
    if titles.startswith("%OpenBCI") and rate_hz:
        return read_openbci(table, titles, rate_hz)
    if titles.startswith("# OpenSignals"):
        return read_opensignals(table)
    if labels := re.search(r"^# Labels:= *(.+)", titles, re.M):
        table = renamed(table, labels[1].split("\t"))
    return read_empatica(table) or recording_of_table(table, replace(options, rate_hz=rate_hz or options.rate_hz))


def renamed(table: Table, names: list[str]) -> Table:
    names = column_names(names, len(names))
    columns = [replace(column, name=name) for column, name in zip(table.columns, names, strict=False)]
    return replace(table, columns=(*columns, *table.columns[len(columns) :]), has_header=True)


def read_openbci(table: Table, titles: str, rate_hz: float) -> Recording:
    """Its stamps are the computer's, so the time comes from the stated rate and the board's counter."""
    if "Sample Index" not in table:  # before version 5: the counter, the channels, three of acceleration, the time
        stated = re.search(r"Number of channels = (\d{1,3})", titles)
        count = int(stated[1]) if stated else 4 if rate_hz == GANGLION_HZ else 16 if len(table.columns) > 16 else 8
        names = [f"EXG Channel {n}" for n in range(count)] + [f"Accel Channel {n}" for n in range(3)]
        table = renamed(table, ["Sample Index", *names])
    units = {c: "µV" if "EXG" in c.name else "g" if "Accel" in c.name else "" for c in table.columns if is_sensor(c)}
    counter = table.columns[0].values
    is_cyton = np.nanmax(counter) > 201  # a Ganglion counts packets of two samples, to 200
    grid = grid_from_counter(table.path, counter, rate_hz, CYTON_COUNTER_PERIOD) if is_cyton else Grid(rate_hz)
    return recording_on_grid(table, grid, units)


def is_sensor(column: Column) -> bool:
    return column.name.startswith(("EXG", "Accel", "Analog", "Digital")) and not column.is_date


def read_opensignals(table: Table) -> Recording:
    """Samples stay in counts: each sensor has its own transfer function."""
    try:
        devices = list(json.loads(table.titles[1].lstrip("# ")).values())
        devices.sort(key=lambda device: device.get("position", 0))
        names = [sensor_name(device, label) for device in devices for label in device["column"]]
        rate_hz, period = float(devices[0]["sampling rate"]), 2 ** min(int(devices[0]["resolution"][0]), 32)
        if not 0 < rate_hz < np.inf:
            raise ValueError
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError):
        raise InputError(f"{table.path}: the OpenSignals header is damaged. Export the file again.") from None
    table = renamed(table, names)
    counter = table.columns[0].values
    grid = grid_from_counter(table.path, counter, rate_hz, period if np.nanmax(counter) < period else None)
    return recording_on_grid(table, grid, {column: "" for column in table.columns if "nSeq" not in column.name})


def sensor_name(device: dict[str, list[str]], label: str) -> str:
    sensor = dict(zip(device["label"], device["sensor"], strict=False)).get(label)
    return f"{label} {sensor}" if sensor and sensor != "RAW" else label


def is_unix_time(value: float | None) -> bool:
    return value is not None and 1e9 < value < 4.1e9


def read_empatica(table: Table) -> Recording | None:
    """An E4 file starts with its Unix time, or its date: then `IBI`, or on the next line the rate."""
    first, is_dated = table.columns[0].values, is_date(table.names[0])
    if len(table.names) == 2 and table.names[1] == "IBI" and (is_dated or is_unix_time(as_number(table.names[0]))):
        beats = Beats.from_intervals(table.numbers("IBI") * 1000, ends_s=table.numbers(table.names[0]))
        return Recording((), notes=table.notes, beats=beats)
    rate_row = 0 if is_dated else 1
    if len(first) < 3 or not (is_dated or is_unix_time(first[0])) or first[rate_row] not in EMPATICA_RATES_HZ:
        return None
    rate_hz = float(first[rate_row])
    names = {64: ["BVP"], 32: ["ACC x", "ACC y", "ACC z"], 1: ["HR"]}.get(int(rate_hz), [table.path.stem])
    columns = [Column(name, table.numbers(own)[rate_row + 1 :]) for name, own in zip(names, table.names, strict=False)]
    return recording_on_grid(table, Grid(rate_hz), dict.fromkeys(columns, ""))
