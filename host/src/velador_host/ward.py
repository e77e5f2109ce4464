"""Who is in which bed, and what they have agreed to."""

from dataclasses import dataclass
from datetime import datetime, timezone
from typing import Any

from sqlalchemy import Connection, Row, select

from velador.errors import InputError
from velador.messages import Deployment, Status
from velador.readings import Reading
from velador.stays import SCOPES, Scope, Stay, scopes_needed
from velador_host.store.tables import beds, stays


@dataclass(frozen=True)
class StoredStay:
    key: int
    stay: Stay
    withdrawn: dict[Scope, float]

    def allows(self, reading: Reading, latest_time: float) -> bool:
        """A node that was offline goes on measuring after a withdrawal."""
        return all(latest_time <= self.withdrawn.get(scope, latest_time) for scope in scopes_needed(reading))


@dataclass(frozen=True)
class Bed:
    name: str
    stay: StoredStay | None
    stay_pending: bool
    model: str | None

    @property
    def occupant(self) -> StoredStay | None:
        return self.stay if self.stay and not self.stay.stay.ended else None


def stored_stay(row: Row[Any]) -> StoredStay:
    agreed_at = datetime.fromtimestamp(row.agreed_at, timezone.utc)
    return StoredStay(row.key, Stay(row.id, row.person, frozenset(row.scopes), row.agreed_by, agreed_at), row.withdrawn)


def find_beds(db: Connection, name: str | None = None) -> list[Bed]:
    query = select(beds.c.name, beds.c.stay_pending, beds.c.model, stays).select_from(beds.outerjoin(stays))
    rows = db.execute(query if name is None else query.where(beds.c.name == name))
    return [Bed(row.name, stored_stay(row) if row.key else None, row.stay_pending, row.model) for row in rows]


def known_bed(db: Connection, name: str) -> Bed:
    if found := find_beds(db, name):
        return found[0]
    names = ", ".join(db.scalars(select(beds.c.name).order_by(beds.c.name).limit(20))) or "none yet"
    raise InputError(f"no node named {name} has reported to this host. Its beds are: {names}.")


def ensure_bed(db: Connection, name: str) -> Bed:
    if found := find_beds(db, name):
        return found[0]
    db.execute(beds.insert().values(name=name, stay_pending=False))
    return Bed(name, None, False, None)


def record(db: Connection, bed: str, stay: Stay, now: float) -> StoredStay:
    """Takes a node's word for a new stay, or for a narrower one."""
    row = db.execute(select(stays).where(stays.c.bed == bed, stays.c.id == stay.id)).first()
    if row is None:
        scopes = sorted(stay.scopes)
        values: dict[str, Any] = {
            "bed": bed,
            "id": stay.id,
            "person": stay.person,
            "agreed_by": stay.agreed_by,
            "withdrawn": {},
        }
        values |= {"agreed_at": stay.agreed_at.timestamp(), "agreed_scopes": scopes, "scopes": scopes}
        insert = stays.insert().values(**values, ended_at=now if stay.ended else None).returning(stays)
        return stored_stay(db.execute(insert).one())
    if not stay.scopes <= set(row.agreed_scopes):  # an older, wider consent, from the backlog
        agreed = sorted(stay.scopes.union(row.agreed_scopes))
        db.execute(stays.update().where(stays.c.key == row.key).values(agreed_scopes=agreed))
    return narrow(db, stored_stay(row), stay.scopes, now, cut_off=False)


def narrow(db: Connection, stored: StoredStay, to: frozenset[Scope], now: float, cut_off: bool) -> StoredStay:
    """A change made on the node needs no cut-off: the node itself stopped measuring."""
    stay = stored.stay.narrowed(to)
    withdrawn = (dict.fromkeys(SCOPES - to, now) if cut_off else {}) | stored.withdrawn
    if (stay, withdrawn) != (stored.stay, stored.withdrawn):
        ended = {"ended_at": now} if stay.ended and not stored.stay.ended else {}
        change = stays.update().where(stays.c.key == stored.key)
        db.execute(change.values(scopes=sorted(stay.scopes), withdrawn=withdrawn, **ended))
    return StoredStay(stored.key, stay, withdrawn)


def occupy(db: Connection, name: str, stored: StoredStay, pending: bool) -> None:
    db.execute(beds.update().where(beds.c.name == name).values(stay=stored.key, stay_pending=pending))


def stays_of(db: Connection, name: str, person: str) -> list[StoredStay]:
    """There may be several: a node that is offline still measures under the one that a wider consent replaced."""
    rows = db.execute(select(stays).where(stays.c.bed == name))
    return [stored_stay(row) for row in rows if row.person.casefold() == person.casefold()]


def reconcile(db: Connection, bed: Bed, status: Status, now: float) -> Stay | None:
    """Adopts the stay in a node's heartbeat, and gives the stay that the node must be told of, if any."""
    reported = status.stay
    admitted = bed.occupant if bed.stay_pending and bed.stay and bed.stay.stay.id not in status.earlier_stays else None
    if reported is None:  # a stay that another node confirmed is not handed to one that knows nothing of it
        return admitted.stay if admitted else None
    if admitted and admitted.stay.id != reported.id:
        admitted = overrule(db, bed.name, reported, admitted, now)
        if not admitted.stay.ended:
            return admitted.stay
    stored = record(db, bed.name, reported, now)
    is_current = bed.stay is not None and bed.stay.key == stored.key
    is_later = bed.stay is None or stored.key > bed.stay.key or not stored.stay.ended
    if bed.stay_pending if is_current else is_later:
        occupy(db, bed.name, stored, pending=False)
        for row in db.execute(select(stays).where(stays.c.bed == bed.name, stays.c.ended_at.is_(None))).all():
            if row.key != stored.key:
                narrow(db, stored_stay(row), frozenset(), now, cut_off=False)
    return stored.stay if stored.stay.scopes != reported.scopes else None


def overrule(db: Connection, name: str, reported: Stay, admitted: StoredStay, now: float) -> StoredStay:
    """The node has yet to hear of an admission. Gives the admission as it then stands."""
    known = {stored.stay.id: stored.stay for stored in stays_of(db, name, admitted.stay.person)}
    stored = record(db, name, reported, now)
    admitted_at = admitted.stay.agreed_at.timestamp()
    if reported.person.casefold() != admitted.stay.person.casefold():
        if not reported.ended:  # since the admission, its sensors have been on someone else
            narrow(db, stored, frozenset(), admitted_at, cut_off=True)
        return admitted
    if reported.id not in known:
        narrow(db, stored, admitted.stay.scopes, admitted_at, cut_off=True)
        return admitted
    taken_back = known[reported.id].scopes - reported.scopes  # at the bed, while the node was offline
    keep = frozenset() if taken_back and reported.ended else SCOPES - taken_back
    return narrow(db, admitted, keep, now, cut_off=False)


def admit(db: Connection, name: str, stay: Stay, now: float) -> None:
    """For the person who is already there, this is a change of consent."""
    occupant = known_bed(db, name).occupant
    for bed in find_beds(db):
        if bed.occupant and (bed.occupant.stay.person.casefold() == stay.person.casefold()) != (bed.name == name):
            raise InputError(f"{bed.occupant.stay.person} is in {bed.name}. Discharge them first.")
    withdraw(db, name, stay.person, stay.scopes, now)
    if occupant is None or not stay.scopes <= occupant.stay.scopes:
        occupant = record(db, name, stay, now)
    occupy(db, name, occupant, pending=True)


def discharge(db: Connection, name: str, now: float) -> Stay:
    if not (occupant := known_bed(db, name).occupant):
        raise InputError(f"{name} is empty, so there is nobody to discharge.")
    withdraw(db, name, occupant.stay.person, frozenset(), now)
    return occupant.stay


def withdraw(db: Connection, name: str, person: str, keep: frozenset[Scope], now: float) -> None:
    for stored in stays_of(db, name, person):
        narrow(db, stored, keep, now, cut_off=True)


def awaits_node(db: Connection, name: str) -> bool:
    """Whether an admission is pending. Only the node's next heartbeat can tell whose readings it overrules."""
    return any(bed.stay_pending and bed.occupant for bed in find_beds(db, name))


def deploy(db: Connection, name: str, deployment: Deployment) -> None:
    known_bed(db, name)
    db.execute(beds.update().where(beds.c.name == name).values(model=deployment.id, model_file=deployment.file))


def deployment_of(db: Connection, name: str) -> Deployment:
    return Deployment(*db.execute(select(beds.c.model, beds.c.model_file).where(beds.c.name == name)).one())
