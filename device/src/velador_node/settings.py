"""What a node is told to do, by flags or by its TOML file."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from velador.broker_address import BrokerAddress
from velador.errors import InputError

Contact = Literal["ppg", "eog", "eeg"]
CONTACTS: tuple[Contact, ...] = ("ppg", "eog", "eeg")
PROTOCOLS = ("text", "cyton")


@dataclass(frozen=True)
class Feed:
    """One kind of signal on a serial port. Several feeds may share a port, each with its own channels."""

    source: Contact
    port: str
    protocol: str = "text"
    baud: int = 115_200
    rate_hz: float | None = None  # as expected; the rate that counts is measured
    channels: tuple[str, ...] = ()
    unit: str = ""


@dataclass(frozen=True)
class Settings:
    data: Path
    name: str
    broker: BrokerAddress
    feeds: tuple[Feed, ...] = ()
    camera: str | None = None
    hrv_preset: str = "kubios"
    hrv_window_s: float = 300

    @property
    def sources(self) -> list[Literal[Contact, "camera"]]:
        return [*(feed.source for feed in self.feeds), *(("camera",) if self.camera else ())]


def is_video_file(camera: str) -> bool:
    return not re.fullmatch(r"\d{1,3}|/dev/.+|(picamera|jetson)(:\d)?|simulated(:\d{2,3})?", camera)


def by_port(feeds: tuple[Feed, ...]) -> list[list[Feed]]:
    ports: dict[str, list[Feed]] = {}
    for feed in feeds:
        ports.setdefault(feed.port, []).append(feed)
    for port, sharing in ports.items():
        flags = " and ".join(f"--{feed.source}" for feed in sharing)
        if len({(feed.protocol, feed.baud) for feed in sharing}) > 1:
            raise InputError(f"{flags} share {port}, so give them the same protocol and baud rate.")
        if len(sharing) > 1 and (vague := [feed.source for feed in sharing if not feed.channels]):
            raise InputError(f"{flags} share {port}. Say which channels are whose, as in --{vague[0]}-channels 1,2.")
    return list(ports.values())
