"""Opens the store, and brings it up to today's tables."""

import contextlib
import sqlite3
from collections.abc import Iterator
from pathlib import Path

import msgspec
from sqlalchemy import URL, Connection, Engine, create_engine, event, inspect, text
from sqlalchemy.exc import DatabaseError

from velador.errors import InputError
from velador.files.private import touch_private

REVISION = "1"
FILE = "store.sqlite"


def open_store(folder: Path, create: bool = False) -> Engine:
    path = folder / FILE
    if not create and not path.exists():
        raise InputError(f"{folder} holds no host's store. Give --data the folder that `velador host` uses.")
    engine = create_engine(
        URL.create("sqlite", database=str(touch_private(path))),
        connect_args={"isolation_level": None, "timeout": 10},
        json_serializer=lambda value: msgspec.json.encode(value).decode(),
        json_deserializer=msgspec.json.decode,
        hide_parameters=True,  # or an error would write people's readings into the log
    )
    event.listen(engine, "connect", configure)
    try:
        with engine.connect() as db:
            revision = revision_of(db)
        if revision != REVISION:
            migrate(engine, path)
    except DatabaseError as error:
        raise InputError(f"{path} cannot be opened: {error.orig}. Restore it from a backup.") from None
    return engine


def configure(connection: sqlite3.Connection, _record: object) -> None:
    """A commit must be on the disk before it is acknowledged, since the node then lets go of it."""
    connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;")


@contextlib.contextmanager
def writing(engine: Engine) -> Iterator[Connection]:
    """One transaction. It takes the write lock first, so that what it reads stays true while a command also writes."""
    with engine.begin() as db:
        db.exec_driver_sql("BEGIN IMMEDIATE")
        yield db


def revision_of(db: Connection) -> str | None:
    versioned = inspect(db).has_table("alembic_version")
    return db.scalar(text("SELECT version_num FROM alembic_version")) if versioned else None


def migrate(engine: Engine, path: Path) -> None:
    from alembic import command
    from alembic.config import Config
    from alembic.util import CommandError

    config = Config()
    config.set_main_option("script_location", "velador_host.store:migrations")
    with writing(engine) as db:
        config.attributes["connection"] = db
        try:
            command.upgrade(config, REVISION)
        except CommandError:
            raise InputError(f"{path} was written by a later Velador. Upgrade this one.") from None
