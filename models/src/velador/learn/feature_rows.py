"""Readings and a labelled span to rows of a training table. Readings from a file and from a host go the same way."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from statistics import fmean

from velador.learn.columns import META
from velador.learn.feature_sets import ERP, STEP_TEST, Keys
from velador.learn.labels import Span
from velador.learn.streams import Joiner, Moment, stream_of, without_channel
from velador.pulse.hrv import measure_hrv, sliding_hrv
from velador.readings import Reading, Value
from velador.signals import Beats

Row = dict[str, Value]
SLACK_S = 0.5
FULL_SHARE = 0.95
NO_WINDOW = "no whole window lies inside it"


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
    inside = [reading for reading in readings if span.start_s <= reading.t_s <= span.end_s + SLACK_S]
    streams = dict.fromkeys(map(stream_of, inside))
    features = [
        f"{stream}.{key}"
        for kind, names in keys.items()
        for stream in [stream for stream in streams if without_channel(stream) == kind] or [kind]
        for key in names
    ]
    joined = filter(None, map(Joiner(features).feed, inside))
    moments = [moment for moment in joined if moment.start_s >= span.start_s - SLACK_S]
    is_running_total = keys.keys() <= ERP.keys() | STEP_TEST.keys()
    found = Rows()
    for moment in moments[-1:] if is_running_total else spaced(full_windows(moments), step_s):
        values = {name: moment.value(name) for name in features}
        if all(value is None for value in values.values()) or (moment.withheld and not is_running_total):
            found.withheld[moment.withheld or "the signal supports none of the features"] += 1
        else:
            row: Row = {"person": span.person, "label": span.label, **values, **span.extras}
            found.rows.append(row | describe(moment, span, source))
    if not moments:
        found.withheld[NO_WINDOW] += 1
    return found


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
    for stream in moment.readings:
        settings: Row = {"window_s": moment.window_s(stream), "preset": moment.preset(stream)}
        meta |= {f"{stream}.{key}": value for key, value in settings.items() if value is not None}
    return {META + key: round(value, 3) if isinstance(value, float) else value for key, value in meta.items()}


def one_row_a_person(rows: Iterable[Row]) -> list[Row]:
    """The mean of each person's windows under each label."""
    groups: dict[tuple[Value, Value], list[Row]] = {}
    for row in rows:
        groups.setdefault((row["person"], row["label"]), []).append(row)
    return [merged(group) for group in groups.values()]


def merged(group: Sequence[Row]) -> Row:
    row: Row = {}
    for name in dict.fromkeys(name for own in group for name in own):
        known = [own[name] for own in group if own.get(name) is not None]
        numbers = [value for value in known if isinstance(value, float)]
        row[name] = fmean(numbers) if numbers else "+".join(dict.fromkeys(map(str, known))) or None
    del row[META + "start_s"], row[META + "end_s"]  # the spans are apart, and a mean has no times
    return row
