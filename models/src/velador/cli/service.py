"""What the commands that keep running share: their options, their log, and stopping cleanly."""

import logging
import os
import signal
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from velador.broker_address import TOKEN_USER, BrokerAddress, parse_broker
from velador.errors import InputError


class Checked(click.ParamType):  # type: ignore[type-arg]  # generic only in the latest releases of click
    """An option's type from a function that raises InputError."""

    def __init__(self, name: str, parse: Callable[[str], Any]) -> None:
        self.name, self._parse = name, parse

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return self._parse(str(value))
        except InputError as error:
            self.fail(str(error), param, ctx)


def _name(text: str) -> str:
    from velador.messages import checked_name

    return checked_name(text)


def _person(text: str) -> str:
    from velador.stays import checked_person

    return checked_person(text)


def _scopes(text: str) -> frozenset[str]:
    from velador.stays import parse_scopes

    return parse_scopes(text)


BED, PERSON, CONSENT = Checked("bed", _name), Checked("pseudonym", _person), Checked("scopes", _scopes)
BROKER = Checked("url", parse_broker)
CONSENT_HELP = "What the person agreed to: all, none, or some of contact,camera,inference,record."

proxy_option = click.option("--proxy", is_flag=True, help="A proxy agreed on the person's behalf.")
broker_ca_option = click.option(
    "--broker-ca",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="The certificate of the authority that signed an mqtts:// broker's, if the system does not know it.",
)


def data_option(role: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    def default() -> Path:
        import platformdirs

        return platformdirs.user_data_path("velador") / role

    kind = click.Path(file_okay=False, path_type=Path)
    help_ = f"The {role}'s folder.  [default: velador/{role} in your user data folder]"
    return click.option("--data", type=kind, default=default, metavar="DIR", help=help_)


def with_login(broker: BrokerAddress, ca_file: Path | None) -> BrokerAddress:
    """The token goes only to loopback: an address on another machine always names its own user."""
    from velador.files.private import token

    if ca_file:
        check_authority(ca_file, broker)
    if broker.user is None:
        return replace(broker, user=TOKEN_USER, password=token(), ca_file=ca_file)
    return replace(broker, password=broker.password or os.environ.get("VELADOR_BROKER_PASSWORD"), ca_file=ca_file)


def check_authority(ca_file: Path, broker: BrokerAddress) -> None:
    import ssl

    if not broker.tls:
        raise InputError(f"--broker-ca is given, but {broker} is not encrypted. Use mqtts://.")
    try:
        ssl.create_default_context(cafile=ca_file)
    except ssl.SSLError:
        raise InputError(f"{ca_file} holds no certificate. Give --broker-ca a PEM file.") from None


def start_log() -> None:
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S", level=logging.WARNING)
    for package in ("velador_node", "velador_host"):
        logging.getLogger(package).setLevel(logging.INFO)


def stop_request() -> Callable[[], bool]:
    """From now on Ctrl-C, SIGTERM and a closed terminal only make the returned function true."""
    received: list[int] = []
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)
        if number and not (name == "SIGHUP" and signal.getsignal(number) == signal.SIG_IGN):  # as nohup leaves it
            signal.signal(number, lambda number, _frame: received.append(number))
    return lambda: bool(received)
