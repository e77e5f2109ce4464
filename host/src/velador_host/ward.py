"""Who is in which bed, and what they have agreed to."""

from dataclasses import dataclass
from datetime import datetime, timezone
from typing import Any

from sqlalchemy import Connection, Row, select

from velador.errors import InputError
from velador.messages import Deployment
from velador.readings import Reading
from velador.stays import SCOPES, Scope, Stay, scopes_needed
from velador_host.store.tables import beds, stays


@dataclass(frozen=True)
class StoredStay:
    key: int
    stay: Stay
    withdrawn: dict[Scope, float]

    def allows(self, reading: Reading, time: float | None) -> bool:
        """A node that was offline goes on measuring after a withdrawal. An unknown time may be after any."""
        cut_offs = [self.withdrawn[scope] for scope in scopes_needed(reading) if scope in self.withdrawn]
        return not cut_offs or (time is not None and time <= min(cut_offs))


@dataclass(frozen=True)
class Bed:
    name: str
    stay: StoredStay | None
    stay_pending: bool
    model: str | None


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


def reconcile(db: Connection, bed: Bed, reported: Stay | None, now: float) -> Stay | None:
    """Adopts the stay in a node's heartbeat, and gives the stay that the node must be told of, if any."""
    own = bed.stay.stay if bed.stay and not bed.stay.stay.ended else None
    if reported is None:
        return own
    stored = record(db, bed.name, reported, now)
    is_current = bed.stay is not None and bed.stay.key == stored.key
    if bed.stay_pending and own and not is_current:
        return own
    if is_current and bed.stay_pending:
        occupy(db, bed.name, stored, pending=False)
    elif not is_current and (bed.stay is None or stored.key > bed.stay.key or not stored.stay.ended):
        if bed.stay:
            narrow(db, bed.stay, frozenset(), now, cut_off=False)
        occupy(db, bed.name, stored, pending=False)
    return stored.stay if stored.stay.scopes != reported.scopes else None


def admit(db: Connection, name: str, stay: Stay, now: float) -> None:
    """For the person who is already there, this is a change of consent."""
    bed = ensure_bed(db, name)
    if bed.stay and not bed.stay.stay.ended:
        if bed.stay.stay.person != stay.person:
            raise InputError(f"{bed.stay.stay.person} is in {name}. Discharge them first.")
        narrowed = narrow(db, bed.stay, stay.scopes, now, cut_off=True)
        if narrowed.stay.scopes == stay.scopes:
            return
        narrow(db, narrowed, frozenset(), now, cut_off=False)
    occupy(db, name, record(db, name, stay, now), pending=True)


def discharge(db: Connection, name: str, now: float) -> Stay:
    bed = known_bed(db, name)
    if bed.stay is None or bed.stay.stay.ended:
        raise InputError(f"{name} is empty, so there is nobody to discharge.")
    # The node may still be measuring under an earlier stay of theirs, which a wider consent replaced.
    for row in db.execute(select(stays).where(stays.c.bed == name, stays.c.person == bed.stay.stay.person)).all():
        narrow(db, stored_stay(row), frozenset(), now, cut_off=True)
    return bed.stay.stay


def deploy(db: Connection, name: str, deployment: Deployment) -> None:
    known_bed(db, name)
    db.execute(beds.update().where(beds.c.name == name).values(model=deployment.id, model_file=deployment.file))


def deployment_of(db: Connection, name: str) -> Deployment:
    return Deployment(*db.execute(select(beds.c.model, beds.c.model_file).where(beds.c.name == name)).one())
