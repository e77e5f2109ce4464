"""Version 1 of the MQTT topics and their JSON messages. docs/mqtt.md describes them for other clients."""

import re
from datetime import datetime
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from velador.errors import InputError
from velador.readings import Card, Reading, Source
from velador.stays import Id, Stay

ROOT = "velador/v1"
BATCH_READINGS = 50
HEARTBEAT_S = 2.0
MESSAGE_BYTES = 1_000_000  # from a node; a full batch of the longest readings is under a tenth of it

Subject = Literal["readings", "status", "ack", "stay", "model"]
Seq = Annotated[int, Meta(ge=0, le=2**53)]
Seconds = Annotated[float, Meta(ge=0, le=1e10)]

encode = msgspec.json.Encoder(enc_hook=lambda number: number.item(), order="deterministic").encode


def checked_name(name: str) -> str:
    """A bed's name is part of its topics, so it may hold no separator or wildcard."""
    if not re.fullmatch(r"\w[\w.-]{0,63}", name):
        raise InputError(f"{name!r} cannot name a bed. Use up to 64 letters, digits, '.', '_' or '-', such as bed1.")
    return name


def topic(node: str, subject: Subject) -> str:
    return f"{ROOT}/{node}/{subject}"


class Moment(Struct, frozen=True):
    """A time on a node's monotonic clock, which has a meaning only within one boot."""

    boot: Id
    t_s: Seconds


class Entry(Reading, frozen=True, kw_only=True):
    """A reading as the outbox keeps it."""

    node_time: Annotated[datetime, Meta(tz=True)]  # t_s by the node's own date, which may be wrong
    simulated: bool = False


class Run(Struct, frozen=True):
    """The readings of one node process under one consent, numbered without a break from `first_seq`.

    Its id is random, so a card that is cloned or restored from an image cannot collide with what the host holds.
    """

    id: Id
    boot: Id
    first_seq: Seq
    stay: Stay


class Batch(Struct, frozen=True):
    """Consecutive readings of one run. It is whole in itself, so batches may arrive in any order, and twice."""

    sent: Moment
    run: Run
    oldest_seq: Seq  # the node no longer holds anything of this run before it
    first_seq: Seq
    readings: Annotated[list[msgspec.Raw], Meta(min_length=1, max_length=1000)]  # raw: a bad one spoils no other
    cards: list[Card] = []


class Ack(Struct, frozen=True):
    run: Id
    stored_up_to: Seq


class Sensor(Struct, frozen=True, omit_defaults=True):
    problem: str | None = None  # why it gives nothing
    note: str | None = None  # what is amiss though it works


class Status(Struct, frozen=True, omit_defaults=True):
    """The heartbeat. As the node's Will it holds no more than `state`, `device` and `process`."""

    state: Literal["online", "stopped", "offline"]
    device: Id  # of the node's data folder: tells two nodes with one name apart
    process: Id  # so that a late Will cannot mark its successor offline
    sent: Moment | None = None
    stay: Stay | None = None
    earlier_stays: list[Id] = []  # the last few: a host restored from a backup may think one is yet to begin
    sensors: dict[Source, Sensor] = {}
    simulated: bool = False
    backlog: Seq = 0
    problems: list[str] = []
    model: str | None = None
    refused_model: str | None = None
    acknowledged: dict[Id, Seq] = {}  # by run, now and then: a host restored from a backup sees what it lacks


class StayOrder(Struct, frozen=True):
    """The host's word on a bed's stay. It names the process that it answers, since another may share the bed's name."""

    process: Id
    stay: Stay


class Deployment(Struct, frozen=True):
    """The site's model that a node is to run: its card's id and the model file's text, or neither."""

    id: str | None = None
    file: str | None = None
