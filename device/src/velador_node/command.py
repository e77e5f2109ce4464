"""`velador node`."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from velador.cli import service
from velador.errors import InputError
from velador_node.settings import CONTACTS, PROTOCOLS, Feed, Settings, by_port, is_video_file


def parse_channels(text: str) -> tuple[str, ...]:
    """Labels, or numbers from 1 with ranges such as 1-6."""
    channels: list[str] = []
    for part in text.replace(",", " ").split():
        span = re.fullmatch(r"(\d{1,2})-(\d{1,2})", part)
        channels += (span and [str(n) for n in range(int(span[1]), int(span[2]) + 1)]) or [part]
    if not channels or len(set(channels)) < len(channels):
        raise InputError(f"{text!r} is not a list of different channels. Give labels or numbers, as 1-6 or Fp1,Fp2.")
    return tuple(channels)


FEED_OPTIONS: dict[str, dict[str, Any]] = {
    "protocol": {"type": click.Choice(PROTOCOLS, case_sensitive=False), "help": "[default: text]"},
    "baud": {"type": click.IntRange(300, 12_000_000), "metavar": "N", "help": "[default: 115200]"},
    "rate": {"type": click.FloatRange(1, 20_000), "metavar": "HZ", "help": "The rate to expect."},
    "channels": {"type": service.Checked("list", parse_channels), "help": "Labels or numbers.  [default: all]"},
    "unit": {"type": click.Choice(["uV", "mV", "V", "deg"], case_sensitive=False), "help": "Of a text feed's numbers."},
}


def feed_options(command: Callable[..., None]) -> Callable[..., None]:
    for source in reversed(CONTACTS):
        for name, details in reversed(FEED_OPTIONS.items()):
            if (source, name) != ("ppg", "unit"):
                command = click.option(f"--{source}-{name}", **details)(command)
        command = click.option(f"--{source}", metavar="PORT", help=f"The {source.upper()} board's serial port.")(
            command
        )
    return command


def feeds_from(options: dict[str, Any]) -> tuple[Feed, ...]:
    feeds = []
    for source in CONTACTS:
        given = {name: value for name in FEED_OPTIONS if (value := options.get(f"{source}_{name}")) is not None}
        if options[source]:
            feeds.append(Feed(source, options[source], rate_hz=given.pop("rate", None), **given))
        elif given:
            raise InputError(f"--{source}-{next(iter(given))} is given without its port. Add --{source} PORT.")
    by_port(tuple(feeds))
    return tuple(feeds)


def use_config(context: click.Context, _option: click.Parameter, path: Path | None) -> None:
    if path:
        from velador_node.config import read_config

        options = {str(o.name): o for o in context.command.params if isinstance(o, click.Option) and o.expose_value}
        context.default_map = read_config(path, options)


@click.command()
@click.option(
    "--config",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    callback=use_config,
    is_eager=True,
    expose_value=False,
    help="A TOML file with these flags as its keys. Flags win over it.",
)
@service.data_option("node")
@click.option("--name", type=service.BED, default="bed1", show_default=True, help="The bed; unique on its broker.")
@click.option("--broker", type=service.BROKER, default="mqtt://127.0.0.1:1883", show_default=True)
@service.broker_ca_option
@click.option("--person", type=service.PERSON, help="Opens a stay, once. Never a real name.")
@click.option("--consent", type=service.CONSENT, help=service.CONSENT_HELP)
@service.proxy_option
@click.option("--visit", metavar="LABEL", help="A new label opens a new stay for a person who has had one here.")
@click.option(
    "--camera",
    metavar="N|FILE",
    help="A USB camera's number or device, picamera[:N], jetson[:N], a video file, or simulated[:BPM].",
)
@click.option(
    "--hrv-preset", type=click.Choice(["kubios", "paper"], case_sensitive=False), default="kubios", show_default=True
)
@click.option(
    "--hrv-window", type=click.IntRange(30, 3600), default=300, show_default=True, metavar="S", help="Of the PPG's HRV."
)
@feed_options
def node(**options: Any) -> None:
    """Read one bed's sensors and report to a host."""
    stopping = service.stop_request()
    service.start_log()
    feeds = feeds_from(options)
    if not feeds and not options["camera"]:
        raise InputError("the node has no sensor. Give --ppg, --eog or --eeg a serial port, or --camera a number.")
    if (options["person"] is None) != (options["consent"] is None):
        raise InputError("--person and --consent go together, as in --person P01 --consent contact,camera.")
    if not feeds and is_video_file(options["camera"]):  # with no other sensor there is nothing to carry on with
        from velador.files.video import frames

        next(frames(Path(options["camera"])))
    broker = service.with_login(options["broker"], options["broker_ca"])
    settings = Settings(
        options["data"], options["name"], broker, feeds, options["camera"], options["hrv_preset"], options["hrv_window"]
    )

    from velador.files.private import claimed
    from velador_node.loop import Node
    from velador_node.state import Admission, State

    with claimed(settings.data, "node"):
        state = State(settings.data, settings.name)
        if options["person"]:
            by_proxy = options["proxy"]
            state.admit(
                Admission(options["person"], options["consent"], "proxy" if by_proxy else "person", options["visit"])
            )
        Node(settings, state).run(stopping)
