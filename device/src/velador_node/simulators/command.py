"""`velador simulate`."""

from pathlib import Path

import click

from velador.cli import service
from velador_node.settings import CONTACTS, PROTOCOLS


@click.command()
@click.argument("kind", type=click.Choice(CONTACTS, case_sensitive=False))
@click.argument("port", type=click.Path(path_type=Path))
@click.option("--protocol", type=click.Choice(PROTOCOLS, case_sensitive=False), default="text", show_default=True)
@click.option("--rate", type=click.FloatRange(25, 2000), default=125, show_default=True, help="Of a text feed, in Hz.")
@click.option("--bpm", type=click.FloatRange(20, 250), default=72, show_default=True, help="The pulse's mean rate.")
def simulate(kind: str, port: Path, protocol: str, rate: float, bpm: float) -> None:
    """Make PORT a simulated board's serial port, for a node to read."""
    stopping = service.stop_request()
    from velador_node.simulators.boards import CytonBoard, TextBoard
    from velador_node.simulators.ports import serve
    from velador_node.simulators.signals import signal_of

    signal, labels = signal_of(kind, bpm)
    click.echo(f"Simulating {kind.upper()} on {port}. Ctrl-C stops it.", err=True)
    serve({port: CytonBoard(signal) if protocol == "cyton" else TextBoard(signal, rate, labels)}, stopping)
