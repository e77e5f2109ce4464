"""`velador host`, and the commands that work on its folder, whether or not it is running."""

import contextlib
import io
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

import click

from velador.broker_address import BrokerAddress
from velador.cli import service
from velador.errors import InputError

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from velador.stays import Scope

data_option = service.data_option("host")
PORT = click.IntRange(1, 65_535)


@click.command()
@data_option
@click.option("--mqtt-port", type=PORT, metavar="N", help="Of the embedded broker.  [default: 1883]")
@click.option("--http-port", type=PORT, metavar="N", default=8470, show_default=True, help="Of the station's page.")
@click.option("--broker", type=service.BROKER, help="Use this broker, such as Mosquitto, and embed none.")
@service.broker_ca_option
def host(
    data: Path, mqtt_port: int | None, http_port: int, broker: BrokerAddress | None, broker_ca: Path | None
) -> None:
    """Store what nodes report, and show it on a page."""
    stopping = service.stop_request()
    service.start_log()
    if broker and mqtt_port:
        raise InputError("--mqtt-port is the embedded broker's, which --broker replaces. Give one of them.")
    address = service.with_login(broker or BrokerAddress("127.0.0.1", mqtt_port or 1883), broker_ca)

    import asyncio

    from velador.files.private import claimed
    from velador_host.server import serve

    with claimed(data, "host"):
        asyncio.run(serve(data, address, broker is None, http_port, stopping))


@contextlib.contextmanager
def changing(data: Path) -> "Iterator[Connection]":
    from velador_host.store.database import open_store, writing

    with writing(open_store(data)) as db:
        yield db


@click.command()
@click.argument("bed", type=service.BED)
@click.option("--person", type=service.PERSON, required=True, help="Never a real name.")
@click.option("--consent", type=service.CONSENT, required=True, help=service.CONSENT_HELP)
@service.proxy_option
@data_option
def admit(bed: str, person: str, consent: "frozenset[Scope]", proxy: bool, data: Path) -> None:
    """Open a stay in BED, or change the consent of the person in it."""
    from velador.stays import new_stay
    from velador_host import ward

    if not consent:
        raise InputError(f"a stay needs some consent. To end one, use `velador discharge {bed}`.")
    with changing(data) as db:
        ward.admit(db, bed, new_stay(person, consent, "proxy" if proxy else "person"), time.time())
    click.echo(f"{person} is in {bed}, and has agreed to: {', '.join(sorted(consent))}.")


@click.command()
@click.argument("bed", type=service.BED)
@data_option
def discharge(bed: str, data: Path) -> None:
    """End the stay in BED. Whatever its node measures from now on is discarded."""
    from velador_host import ward

    with changing(data) as db:
        stay = ward.discharge(db, bed, time.time())
    click.echo(f"{stay.person} has left {bed}. Its node closes its sensors as soon as it hears.")


@click.command()
@click.argument("model", type=click.Path(dir_okay=False, path_type=Path), required=False)
@click.option("--to", "beds", type=service.BED, multiple=True, required=True, help="A bed; repeat it for several.")
@click.option("--withdraw", is_flag=True, help="Take the site's model off these beds.")
@data_option
def deploy(model: Path | None, beds: tuple[str, ...], withdraw: bool, data: Path) -> None:
    """Have nodes run a MODEL from `velador train`."""
    from velador.learn import model_file
    from velador.messages import Deployment
    from velador_host import ward

    if withdraw == bool(model):
        raise InputError("give either a model file or --withdraw.")
    deployment = Deployment()
    if model:
        with model.open("rb") as file:
            content = file.read(model_file.MAX_BYTES + 1)
        try:
            decoded = model_file.decode(content)
            model_file.check_deployable(decoded)
        except InputError as error:
            raise InputError(f"{model}: {error}") from None
        deployment = Deployment(decoded.card.id, content.decode())
    with changing(data) as db:
        for bed in beds:
            ward.deploy(db, bed, deployment)
    click.echo(f"{', '.join(beds)} will run {deployment.id or 'no model of the site'} once the host has told them.")


@contextlib.contextmanager
def output(path: Path | None) -> Iterator[TextIO]:
    from velador.files.private import touch_private

    if path is None:
        stream = io.TextIOWrapper(sys.stdout.buffer, "utf-8", newline="")
        yield stream
        stream.detach().flush()
    elif path.exists():
        raise InputError(f"{path} exists, and an export overwrites nothing. Give --out a new name.")
    else:
        with touch_private(path).open("w", encoding="utf-8", newline="") as file:
            yield file


@click.command()
@data_option
@click.option("--format", "format_", type=click.Choice(["jsonl", "csv"], case_sensitive=False), help="[default: jsonl]")
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), help="A new file.  [default: standard output]")
@click.option("--person", help="Only this person's readings.")
@click.option("--node", help="Only this bed's readings.")
def export(data: Path, format_: str | None, out: Path | None, person: str | None, node: str | None) -> None:
    """Write out a host's stored readings."""
    from velador_host.export import check_choice, records, write_csv, write_jsonl
    from velador_host.store.database import open_store

    with open_store(data).connect() as db:
        db.exec_driver_sql("BEGIN")  # one snapshot, for the cards and the readings
        check_choice(db, person, node)
        with output(out) as stream:
            if format_ == "csv" or (format_ is None and out and out.suffix.lower() == ".csv"):
                write_csv(records(db, person, node), stream)
            else:
                write_jsonl(db, records(db, person, node), stream)
