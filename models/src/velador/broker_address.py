"""Where a broker is and how to log in to it."""

import ipaddress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote, urlsplit

from velador.errors import InputError

if TYPE_CHECKING:
    from paho.mqtt.client import Client

PORTS = {"mqtt": 1883, "mqtts": 8883}
TOKEN_USER = "velador"
KEEPALIVE_S = 10


@dataclass(frozen=True)
class BrokerAddress:
    host: str
    port: int
    tls: bool = False
    user: str | None = None
    password: str | None = field(default=None, repr=False)
    ca_file: Path | None = None

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{'mqtts' if self.tls else 'mqtt'}://{host}:{self.port}"

    def configure(self, client: "Client") -> None:
        """Sets a client up to connect, and to keep trying, once its owner starts it."""
        client.username_pw_set(self.user, self.password)
        if self.tls:
            client.tls_set(str(self.ca_file) if self.ca_file else None)
        client.reconnect_delay_set(1, 1 if is_loopback(self.host) else 10)
        client.connect_async(self.host, self.port, KEEPALIVE_S)

    def unreachable(self) -> str:
        certificate = ", its certificate against --broker-ca, and this machine's date" if self.tls else ""
        return f"waiting for the broker at {self}. If it should be up, check that it runs{certificate}."

    def refusal(self, reason: str) -> str:
        if self.user == TOKEN_USER:
            return f"{self} refused the token ({reason}). Run as the host's user, or give --broker a user of its own."
        return f"{self} refused the login ({reason}). Check the user in --broker, and VELADOR_BROKER_PASSWORD."


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def parse_broker(url: str) -> BrokerAddress:
    """Messages leave out the address as given, since it may hold a password."""
    try:
        parts = urlsplit(url)
        host, port = parts.hostname or "", parts.port or PORTS[parts.scheme]
        usable = bool(host.encode("idna")) and parts.scheme in PORTS and parts.port != 0
    except (ValueError, KeyError):
        usable = False
    if not usable:
        raise InputError("that is not a broker's address. Give mqtt://127.0.0.1:1883 or mqtts://USER@HOST:8883.")
    if not is_loopback(host) and not (parts.scheme == "mqtts" and parts.username):
        raise InputError(
            f"{host} is another machine, and readings cross a network only encrypted and with a login of their own. "
            f"Give mqtts://USER@{host}:8883."
        )
    user, password = (unquote(part) if part else None for part in (parts.username, parts.password))
    return BrokerAddress(host, port, parts.scheme == "mqtts", user, password)
