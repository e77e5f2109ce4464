"""Readings and a labelled span to rows of a training table. Readings from a file and from a host go the same way."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from statistics import fmean

from velador.errors import InputError
from velador.files.tables import list_names
from velador.learn.columns import META, is_meta
from velador.learn.feature_sets import ERP, STEP_TEST, Keys
from velador.learn.labels import Span
from velador.learn.streams import AMOUNTS, AVERAGED, SETTINGS, Joiner, Moment, kind_of, stream_of
from velador.pulse.hrv import measure_hrv, sliding_hrv
from velador.readings import Reading, Value
from velador.signals import Beats

Row = dict[str, Value]
SLACK_S = 0.5
FULL_SHARE = 0.98
NO_WINDOW = "it holds no whole window or result"


@dataclass
class Rows:
    rows: list[Row] = field(default_factory=list)
    withheld: Counter[str] = field(default_factory=Counter)


def hrv_readings(
    beats: Beats, span: Span, window_s: float, step_s: float, preset: str, first_beats: int | None = None
) -> list[Reading]:
    """A span shorter than the window is one window, as on a node that has only run that long."""
    if span.start_s >= beats.span_s[1] or span.end_s <= beats.span_s[0]:
        return []
    inside = beats.between(span.start_s, span.end_s)
    if first_beats and len(inside.times_s) < first_beats:
        return [Reading(inside.span_s[1], "hrv", "ppg", withheld=f"fewer than {first_beats} beats")]
    results = [] if first_beats else list(sliding_hrv(inside, window_s, step_s, preset=preset))
    results = results or [measure_hrv(inside.first(first_beats) if first_beats else inside, preset=preset)]
    return [Reading(hrv.beats.span_s[1], "hrv", "ppg", hrv.values(), hrv.withheld) for hrv in results]


def rows_of(readings: Sequence[Reading], span: Span, keys: Keys, step_s: float, source: str) -> Rows:
    """`readings` are of one feed, in order. `source` names that feed, so that `train` can tell which rows overlap."""
    inside = [r for r in readings if span.start_s <= r.t_s <= span.end_s + SLACK_S and kind_of(stream_of(r)) in keys]
    is_test = keys in (ERP, STEP_TEST)
    moments = final_result(inside, span.event) if is_test else list(windows(inside, span, keys, step_s))
    found = Rows(withheld=Counter([] if moments else [NO_WINDOW]))
    for moment in moments:
        names = (f"{stream}.{key}" for stream in moment.readings for key in keys[kind_of(stream)])
        values = {name: moment.value(name) for name in names}
        if all(value is None for value in values.values()) or (moment.withheld and not is_test):
            found.withheld[moment.withheld or "the signal supports none of the features"] += 1
        else:
            row: Row = {"person": span.person, "label": span.label, **values, **span.extras}
            found.rows.append(row | describe(moment, span, source))
    return found


def final_result(readings: Sequence[Reading], event: str | None) -> list[Moment]:
    """A test's running result as it last stood. A bad channel leaves its cells empty, and spoils no other."""
    events = dict.fromkeys(str(reading.values["event"]) for reading in readings if "event" in reading.values)
    if event is None and len(events) > 1:
        raise InputError(
            f"it has several events ({list_names(list(events))}). Choose with --event, or an event column."
        )
    own = [reading for reading in readings if event is None or reading.values.get("event", event) == event]
    return [Moment({stream_of(r): r for r in own if r.t_s == own[-1].t_s})] if own else []


def windows(readings: Sequence[Reading], span: Span, keys: Keys, step_s: float) -> Iterator[Moment]:
    joiner = Joiner(f"{kind}.{key}" for kind, names in keys.items() for key in names)
    whole = [moment for moment in map(joiner.feed, readings) if moment and moment.start_s >= span.start_s - SLACK_S]
    return spaced(full_windows(whole), step_s)


def full_windows(moments: Sequence[Moment]) -> Iterator[Moment]:
    """A node's window grows until it is full. Only the longest count, beside the withheld, which are tallied."""
    lengths_s = [min(moment.window_s(stream) or math.inf for stream in moment.readings) for moment in moments]
    longest_s = max(filter(math.isfinite, lengths_s), default=0)
    return (moment for moment, length_s in zip(moments, lengths_s, strict=True) if length_s >= FULL_SHARE * longest_s)


def spaced(moments: Iterable[Moment], step_s: float) -> Iterator[Moment]:
    due_s = -math.inf
    for moment in moments:
        if moment.end_s >= due_s:
            due_s = moment.end_s + FULL_SHARE * step_s
            yield moment


def describe(moment: Moment, span: Span, source: str) -> Row:
    meta: Row = {"recording": span.row, "source": source, "start_s": moment.start_s, "end_s": moment.end_s}
    for stream, reading in moment.readings.items():
        meta |= {f"{kind_of(stream)}.{key}": reading.values[key] for key in AMOUNTS + SETTINGS if key in reading.values}
    return {META + key: round(value, 3) if isinstance(value, float) else value for key, value in meta.items()}


def one_row_a_person(rows: Iterable[Row], keys: Keys) -> list[Row]:
    """The mean of each person's windows under each label."""
    groups: dict[tuple[Value, Value], list[Row]] = {}
    for row in rows:
        groups.setdefault((row["person"], row["label"]), []).append(row)
    means = [merged(group) for group in groups.values()]
    if all(len(group) == 1 for group in groups.values()):
        return means
    return [row | {f"{META}{kind}.{AVERAGED}": "per person" for kind in keys} for row in means]


def merged(group: Sequence[Row]) -> Row:
    row: Row = {}
    for name in dict.fromkeys(name for own in group for name in own):
        known = [own[name] for own in group if own.get(name) is not None]
        numbers = [value for value in known if isinstance(value, int | float) and name != META + "recording"]
        row[name] = fmean(numbers) if numbers else "+".join(dict.fromkeys(map(str, known))) or None
    del row[META + "start_s"], row[META + "end_s"]  # the spans are apart, and a mean has no times
    return row


def with_columns_in_order(rows: Sequence[Row]) -> list[Row]:
    """Every row with every column, the features before the meta. Cz and CZ are one channel."""
    spellings: dict[str, str] = {}
    respelled = [{spellings.setdefault(name.casefold(), name): value for name, value in row.items()} for row in rows]
    names = sorted(spellings.values(), key=is_meta)
    return [{name: row.get(name) for name in names} for row in respelled]
