"""Dates and clock times in a table, as seconds."""

import re
import warnings
from collections.abc import Sequence
from datetime import datetime, timezone
from functools import lru_cache

import numpy as np

from velador.signals import Floats

DAY_S = 86_400
STAMP = re.compile(
    r"\[?(?P<day>[^:]*\d[^\d:]+?)??(?P<hours>\d{1,3}):(?P<minutes>\d\d)(:(?P<seconds>\d\d))?([.,:](?P<fraction>\d+))?"
    r"\s*(?P<half>[ap]m)?\s*(z|utc|gmt)?((?P<zone_h>[-+]\d\d):?(?P<zone_min>\d\d)?)?( (?P<day_after>[\d/.-]{6,10}))?]?",
    re.IGNORECASE,
)
ISO_WITHOUT_ZONE = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?")


def is_date(cell: str) -> bool:
    return len(cell) < 60 and STAMP.fullmatch(cell.strip("'")) is not None


class Clock:
    """Reads one column of stamps, block after block. Only differences between its results mean anything."""

    def __init__(self) -> None:
        self.day_s: float | None = None

    def seconds(self, cells: Sequence[str]) -> Floats:
        """NaN where a cell is no stamp."""
        if ISO_WITHOUT_ZONE.fullmatch(cells[0]):
            try:
                with warnings.catch_warnings():
                    warnings.simplefilter("error")
                    since_1970 = np.array(cells, "datetime64[us]") - np.datetime64(0, "us")
                return np.asarray(since_1970 / np.timedelta64(1, "s"))
            except (ValueError, Warning):
                pass
        return np.array([self.read(cell.strip(" '")) for cell in cells])

    def read(self, cell: str) -> float:
        if len(cell) >= 60 or not (stamp := STAMP.fullmatch(cell)):
            return np.nan
        first, second, fraction = int(stamp["hours"]), int(stamp["minutes"]), float(f"0.{stamp['fraction'] or 0}")
        if stamp["fraction"] and not stamp["seconds"]:  # 12:34.5 is minutes and seconds, as spreadsheets show it
            return 60 * first + second + fraction
        if stamp["half"]:
            first = first % 12 + 12 * (stamp["half"].lower() == "pm")
        zone_s = 3600 * abs(int(stamp["zone_h"] or 0)) + 60 * int(stamp["zone_min"] or 0)
        zone_s *= -1 if (stamp["zone_h"] or "").startswith("-") else 1
        day = stamp["day"] or stamp["day_after"]
        clock_s = 3600 * first + 60 * second + int(stamp["seconds"] or 0) + fraction
        return (self.start_of(day) if day else 0) + clock_s - zone_s

    def start_of(self, day: str) -> float:
        """01/02 may be in January or February: the reading nearest to the day before it keeps the steps right."""
        readings = day_readings(day.rstrip("T_-, "))
        latest = readings[0] if self.day_s is None else self.day_s
        self.day_s = min(readings, key=lambda start_s: abs(start_s - latest))
        return self.day_s


@lru_cache(64)
def day_readings(day: str) -> tuple[float, ...]:
    from dateutil import parser

    try:
        midnight = datetime(2000, 1, 1, tzinfo=timezone.utc)
        return tuple(parser.parse(day, default=midnight, dayfirst=first).timestamp() for first in (False, True))
    except (ValueError, OverflowError):
        return (np.nan,)
