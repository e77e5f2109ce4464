"""Features as a node reports them. A feature is named SOURCE.KIND[.CHANNEL].KEY; all but the key is its stream."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from velador.readings import Reading, Value

MAX_SKEW_S = 45.0  # streams report every 30 s, each in its own phase
AVERAGED = "averaged"  # a setting that only tables have
SETTINGS = ("preset", "event", "step_deg", AVERAGED)  # values of a reading that change what its other values mean
AMOUNTS = ("window_s", "trials")  # and those that say how much signal they rest on
IRREGULAR = "the rhythm is irregular, so its variability says nothing of a state"


def stream_of(reading: Reading) -> str:
    return ".".join(filter(None, (reading.source, reading.kind, reading.channel)))


def split_name(feature: str) -> tuple[str, str]:
    stream, _, key = feature.rpartition(".")
    return stream, key


def kind_of(stream: str) -> str:
    """SOURCE.KIND."""
    return ".".join(stream.split(".")[:2])


def finite(value: Value) -> float | None:
    return float(value) if isinstance(value, int | float) and math.isfinite(value) else None


def setting_text(value: Value) -> str | None:
    """As a table spells it."""
    return None if value is None else str(value).removesuffix(".0")


@dataclass(frozen=True)
class Moment:
    """A reading from each of several streams, all of about the same time."""

    readings: dict[str, Reading]

    @property
    def end_s(self) -> float:
        return max(reading.t_s for reading in self.readings.values())

    @property
    def start_s(self) -> float:
        return min(reading.t_s - (self.window_s(stream) or 0) for stream, reading in self.readings.items())

    @property
    def withheld(self) -> str | None:
        reasons = (r.withheld or (IRREGULAR if r.values.get("irregular") else None) for r in self.readings.values())
        return next(filter(None, reasons), None)

    def value(self, feature: str) -> float | None:
        stream, key = split_name(feature)
        return finite(self.readings[stream].values.get(key))

    def window_s(self, stream: str) -> float | None:
        return self.value(f"{stream}.window_s")


class Joiner:
    """Gathers readings into Moments, for a training table and for a running model alike. None is used twice."""

    def __init__(self, features: Iterable[str], event: str | None = None) -> None:
        """A node reports an ERP for each kind of stimulus; `event` is the one that counts."""
        self.streams = dict.fromkeys(split_name(feature)[0] for feature in features)
        self.event = event
        self.waiting: dict[str, Reading] = {}

    def feed(self, reading: Reading) -> Moment | None:
        stream = stream_of(reading)
        if stream not in self.streams or reading.values.get("event", self.event) != self.event:
            return None
        self.waiting[stream] = reading
        if len(self.waiting) < len(self.streams):
            return None
        self.waiting = {name: r for name, r in self.waiting.items() if abs(reading.t_s - r.t_s) <= MAX_SKEW_S}
        if len(self.waiting) < len(self.streams):
            return None
        return Moment({name: self.waiting.pop(name) for name in self.streams})
