"""Reads back the JSON Lines of `velador export`."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Annotated

import msgspec

from velador.errors import InputError
from velador.files.text import text_blocks
from velador.readings import Reading, Source, Value


class Line(msgspec.Struct):
    node: str
    time: Annotated[datetime, msgspec.Meta(tz=True)]
    person: str | None
    kind: str
    source: Source
    values: dict[str, Value]
    withheld: str | None = None
    channel: str | None = None
    stay: str | None = None
    simulated: bool = False
    time_uncertain: bool = False


@dataclass
class Feed:
    """One person's readings from one stay on one node, in order, with seconds since 1970 for their times."""

    person: str
    node: str
    time_uncertain: bool
    simulated: bool = False
    readings: list[Reading] = field(default_factory=list)


def lines_of(path: Path) -> Iterator[Line]:
    decoder = msgspec.json.Decoder(Line)
    texts = (text for block in text_blocks(path, []) for text in block.removesuffix("\n").split("\n"))
    for number, text in enumerate(texts, 1):
        try:
            if text.strip():
                yield decoder.decode(text)
        except (msgspec.DecodeError, RecursionError) as error:
            raise InputError(
                f"{path}: line {number} is not a reading ({error}). Make the file with `velador export --format jsonl`."
            ) from None


def read_export(path: Path, kinds: Collection[str]) -> list[Feed]:
    """Only readings of these kinds, each given as SOURCE.KIND, are kept."""
    feeds: dict[object, Feed] = {}
    for line in lines_of(path):
        if line.person and f"{line.source}.{line.kind}" in kinds:
            key = (line.person, line.node, line.time_uncertain)
            feed = feeds.setdefault((*key, line.stay), Feed(*key))
            feed.simulated |= line.simulated
            t_s = line.time.timestamp()
            feed.readings.append(Reading(t_s, line.kind, line.source, line.values, line.withheld, line.channel))
    for feed in feeds.values():
        feed.readings.sort(key=lambda reading: reading.t_s)
    return list(feeds.values())
