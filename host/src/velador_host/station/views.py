"""What the page is told. A value past its time is left out here, so that no client can show it as live."""

import time

import msgspec
from sqlalchemy import Connection, Integer, cast, func, select

from velador.clock import monotonic_s
from velador.messages import Sensor, Status
from velador.readings import Source, Value
from velador.stays import scopes_needed
from velador_host import ward
from velador_host.board import Board, Live, State
from velador_host.store.tables import readings, set_aside

# A few times the interval at which each kind is reported.
LIVE_S = {"heart_rate": 5.0, "expression": 12.0, "eeg_bands": 15.0, "eye_activity": 15.0}
OTHERS_LIVE_S = 75.0
FORGET_S = 600.0
TREND_S, TREND_STEP_S = 600, 2
TWIN = "Two nodes use this bed's name. Give each its own --name."
UNKNOWN_STAY = "Not monitored: this node is new, and does not hold the stay. Admit the person again."


class ReadingView(msgspec.Struct):
    kind: str
    source: str
    channel: str | None
    values: dict[str, Value]
    withheld: str | None
    model: str | None
    event: Value
    age_s: float
    live_for_s: float  # how much longer; none once it is stale


class BedView(msgspec.Struct):
    name: str
    state: State
    heard_ago_s: float | None
    stay: str | None
    person: str | None
    scopes: list[str]
    simulated: bool
    backlog: int
    problems: list[str]
    sensors: dict[Source, Sensor]
    readings: list[ReadingView]


class WardView(msgspec.Struct):
    beds: list[BedView]
    problems: list[str]
    set_aside: int


def ward_view(db: Connection, board: Board) -> WardView:
    now_s = monotonic_s()
    beds = [bed_view(bed, board, now_s) for bed in ward.find_beds(db)]
    problems = [None if board.connected else "The host cannot reach its broker, so no readings arrive.", board.problem]
    return WardView(beds, list(filter(None, problems)), db.scalar(select(func.max(set_aside.c.number))) or 0)


def bed_view(bed: ward.Bed, board: Board, now_s: float) -> BedView:
    watch, latest = board.watch(bed.name, bed.stay.key if bed.stay else None)
    state, status = watch.state(now_s), watch.status
    stay = bed.occupant.stay if bed.occupant else None
    online = status if state == "online" else None
    shown = [live for live in latest if stay and scopes_needed(live.entry) <= stay.scopes]
    shown = [live for live in shown if now_s - live.measured_s < FORGET_S]
    shown = [live for live in shown if live.entry.kind != "state" or (status and live.entry.model == status.model)]
    has_twin, is_unknown = watch.has_twin(now_s), stay and online and not online.stay and not bed.stay_pending
    return BedView(
        bed.name,
        state,
        None if watch.heard_s is None else now_s - watch.heard_s,
        stay.id if stay else None,
        stay.person if stay else None,
        sorted(stay.scopes) if stay else [],
        simulated=bool(status and status.simulated) or any(live.entry.simulated for live in shown),
        backlog=online.backlog if online else 0,
        problems=[
            *(online.problems if online else []),
            *([TWIN] if has_twin else []),
            *([UNKNOWN_STAY] if is_unknown else []),
        ],
        sensors=online.sensors if online else {},
        readings=[reading_view(live, None if has_twin else online, now_s) for live in shown],
    )


def reading_view(live: Live, online: Status | None, now_s: float) -> ReadingView:
    entry, age_s = live.entry, max(0.0, now_s - live.measured_s)
    is_sensing = online is not None and not online.sensors.get(entry.source, Sensor()).problem
    live_for_s = max(0.0, LIVE_S.get(entry.kind, OTHERS_LIVE_S) - age_s) if is_sensing else 0.0
    values = entry.values if live_for_s else {}
    return ReadingView(
        entry.kind,
        entry.source,
        entry.channel,
        values,
        entry.withheld,
        entry.model,
        entry.values.get("event"),
        age_s,
        live_for_s,
    )


class Trend(msgspec.Struct):
    span_s: float
    step_s: float
    hr_bpm: dict[str, list[tuple[float, float]]]  # by source: seconds ago, and the mean of that step


def trend(db: Connection, bed: ward.Bed) -> Trend:
    """From the store, so that readings which came late fill their gap."""
    result, now = Trend(TREND_S, TREND_STEP_S, {}), time.time()
    if bed.occupant is None:
        return result
    own = readings.c
    query = (
        select(own.source, func.avg(own.time), func.avg(own["values"]["hr_bpm"].as_float()))
        .where(own.stay == bed.occupant.key, own.kind == "heart_rate", own.time.between(now - TREND_S, now + 1))
        .where(own.withheld.is_(None), ~own.time_uncertain)
        .group_by(own.source, cast(own.time / TREND_STEP_S, Integer))
        .order_by(func.avg(own.time))
    )
    for source, at, hr_bpm in db.execute(query):
        if hr_bpm is not None:
            result.hr_bpm.setdefault(source, []).append((round(now - at, 1), round(hr_bpm, 1)))
    return result
