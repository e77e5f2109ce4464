"""A stay: one person at one bed, and what they agreed to."""

import re
import uuid
from datetime import datetime, timezone
from typing import Annotated, Literal, cast, get_args

import msgspec

from velador.errors import InputError
from velador.readings import Reading

Scope = Literal["contact", "camera", "inference", "record"]
SCOPES: frozenset[Scope] = frozenset(get_args(Scope))
AgreedBy = Literal["person", "proxy"]
Id = Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f-]{8,36}\Z")]
PSEUDONYM = r"\A[^\x00-\x1f\x7f-\x9f]{1,64}\Z"


def new_id() -> str:
    return uuid.uuid4().hex


class Stay(msgspec.Struct, frozen=True):
    """Scopes only ever narrow, and a stay with none has ended. Agreeing to more is a new stay, with its own record.

    So node and host can each change a stay while apart, and still agree on the outcome.
    """

    id: Id
    person: Annotated[str, msgspec.Meta(pattern=PSEUDONYM)]
    scopes: frozenset[Scope]
    agreed_by: AgreedBy
    agreed_at: Annotated[datetime, msgspec.Meta(tz=True)]

    @property
    def ended(self) -> bool:
        return not self.scopes

    def narrowed(self, to: frozenset[Scope]) -> "Stay":
        return msgspec.structs.replace(self, scopes=self.scopes & to)


def new_stay(person: str, scopes: frozenset[Scope], agreed_by: AgreedBy = "person") -> Stay:
    return Stay(new_id(), checked_person(person), scopes, agreed_by, datetime.now(timezone.utc))


def checked_person(person: str) -> str:
    if not re.match(PSEUDONYM, person.strip()):
        raise InputError(f"{person!r} is not a pseudonym. Give 1 to 64 printable characters, such as P01.")
    return person.strip()


def parse_scopes(text: str) -> frozenset[Scope]:
    words = set(text.lower().replace(",", " ").split())
    if words in ({"all"}, {"none"}):
        return SCOPES if "all" in words else frozenset()
    if not words or words - SCOPES:
        raise InputError(f"{text!r} is not a consent. Give all, none, or some of {','.join(get_args(Scope))}.")
    return cast(frozenset[Scope], frozenset(words))


def scope_of(source: str) -> Scope:
    return "camera" if source == "camera" else "contact"


def scopes_needed(reading: Reading) -> set[Scope]:
    return {scope_of(reading.source), "inference"} if reading.model else {scope_of(reading.source)}
