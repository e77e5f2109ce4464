"""What a monitor reports: a Reading, and for an inferred state the Card of its model."""

from typing import Literal

import msgspec

Source = Literal["ppg", "camera", "eog", "eeg"]
Value = float | int | bool | str | None

# Reasons to withhold that every kind of signal shares. The others stand beside the code that finds them.
SETTLING = "collecting enough signal"
NO_SIGNAL = "no signal: check the sensor"


class Reading(msgspec.Struct, frozen=True, omit_defaults=True):
    """One result. Values are plain Python scalars with units in their names, and None, never NaN, where unknown."""

    t_s: float  # the end of what it measured, on the feed's time axis
    kind: str
    source: Source
    values: dict[str, Value] = {}
    withheld: str | None = None  # why there is no result, in words that a person at the bed can act on
    channel: str | None = None
    model: str | None = None  # the id of the model's card; set on every inferred state, withheld or not


class Card(msgspec.Struct, frozen=True):
    """What someone who sees an inferred state should know of the model behind it, in plain sentences."""

    id: str  # changes whenever the model does
    title: str
    summary: str
    data: str  # what it was trained on, with credit
    performance: tuple[str, ...]
    limits: tuple[str, ...]
