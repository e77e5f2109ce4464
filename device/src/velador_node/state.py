"""What a node remembers across restarts: its stays, the site's model, and the current stay's baselines."""

import logging
from pathlib import Path

import msgspec

from velador.errors import InputError
from velador.files.outbox import drop_ballast
from velador.files.private import write_private
from velador.messages import Deployment, encode
from velador.stays import AgreedBy, Scope, Stay, new_id, new_stay

VERSION = 1
log = logging.getLogger(__name__)


class Admission(msgspec.Struct, frozen=True):
    """What --person, --consent, --proxy and --visit say."""

    person: str
    scopes: frozenset[Scope]
    agreed_by: AgreedBy = "person"
    visit: str | None = None


class Saved(msgspec.Struct):
    version: int
    device: str
    name: str
    stay: Stay | None = None
    earlier_stays: list[str] = []
    visits: list[tuple[str, str | None]] = []  # every person and visit that has had a stay here
    flags: Admission | None = None  # as last obeyed
    deployment: Deployment = Deployment()
    baselines: dict[str, bytes] = {}  # by model


class State:
    def __init__(self, folder: Path, name: str) -> None:
        self._path = folder / "node.json"
        self.problem: str | None = None
        if not self._path.exists():
            write_private(self._path, encode(Saved(VERSION, new_id(), name)))
        self.saved = self._load()
        if self.saved.name != name:  # the host would take its stay and its readings for another bed's
            raise InputError(f"{folder} is the folder of {self.saved.name}. Give {name} its own with --data.")

    def _load(self) -> Saved:
        try:
            saved = msgspec.json.decode(self._path.read_bytes(), type=Saved)
        except msgspec.DecodeError as error:
            raise InputError(f"{self._path} is damaged: {error}. Remove it, and admit the person again.") from None
        if saved.version > VERSION:
            raise InputError(f"{self._path} was written by a later Velador (format {saved.version}). Upgrade this one.")
        return saved

    def _save(self) -> None:
        """A change holds at once, even on a disk that will not take it."""
        try:
            write_private(self._path, encode(self.saved))
        except OSError as error:
            drop_ballast(self._path.parent)  # for the next try
            problem = f"the node cannot save its stay ({error.strerror}). Free some disk space."
            if problem != self.problem:
                log.error("%s", problem)
            self.problem = problem
        else:
            self.problem = None

    def retry(self) -> None:
        if self.problem:
            self._save()

    def keep_baselines(self, baselines: dict[str, bytes]) -> None:
        if baselines != self.saved.baselines:
            self.saved.baselines = baselines
            self._save()

    def keep_deployment(self, deployment: Deployment) -> None:
        self.saved.deployment = deployment
        self._save()

    def admit(self, flags: Admission) -> None:
        """Flags open a stay once. Given again they can narrow or end it, but never widen or reopen it."""
        saved = self.saved
        if flags != saved.flags:  # or a restart would undo what the host has changed since
            self._follow(flags)
        elif not flags.scopes and (own := self._stay_of(flags.person)):  # a refusal holds whatever the host says
            self._narrow(own, flags.scopes)
        saved.flags = flags
        self._save()
        granted = own.scopes if (own := self._stay_of(flags.person)) else frozenset()
        if flags.scopes != granted:
            log.warning(
                "%s's stay %s, and a restart cannot change that. If they agree anew, add --visit with a new label.",
                flags.person,
                f"covers {', '.join(sorted(granted))}" if granted else "has ended",
            )

    def _follow(self, flags: Admission) -> None:
        visits = [visit for person, visit in self.saved.visits if person == flags.person.casefold()]
        is_new = not visits or (flags.visit is not None and flags.visit not in visits)
        if is_new and flags.scopes:
            self._open(new_stay(flags.person, flags.scopes, flags.agreed_by), flags.visit)
        elif own := self._stay_of(flags.person):
            self._narrow(own, flags.scopes)
        elif (other := self.saved.stay) and not other.ended:
            raise InputError(
                f"{other.person} is in this bed, not {flags.person}. Correct --person, or, if {flags.person} is here "
                "and agrees anew, add --visit with a new label."
            )

    def _stay_of(self, person: str) -> Stay | None:
        stay = self.saved.stay
        return stay if stay and stay.person.casefold() == person.casefold() else None

    def obey(self, stay: Stay) -> None:
        """Takes the host's word on the bed's stay."""
        current = self.saved.stay
        if current and current.id == stay.id:
            self._narrow(current, stay.scopes)
        elif not stay.ended and stay.id not in self.saved.earlier_stays:
            self._open(stay, None)
        if self.saved.stay != current:
            self._save()

    def _open(self, stay: Stay, visit: str | None) -> None:
        if self.saved.stay:
            self.saved.earlier_stays.append(self.saved.stay.id)
        self.saved.stay, self.saved.baselines = stay, {}
        self.saved.visits.append((stay.person.casefold(), visit))

    def _narrow(self, stay: Stay, scopes: frozenset[Scope]) -> None:
        self.saved.stay = stay.narrowed(scopes)
        if "inference" not in self.saved.stay.scopes:
            self.saved.baselines = {}
