"""Runs a host: the broker if it is ours, ingest, and the station."""

import asyncio
import contextlib
import socket
from collections.abc import Callable, Iterator
from pathlib import Path

import click
import uvicorn

from velador.broker_address import BrokerAddress
from velador.errors import InputError
from velador.files.private import token
from velador_host.board import Board
from velador_host.downlink import Downlink
from velador_host.ingest import Ingest
from velador_host.station.app import station
from velador_host.store.database import open_store

LOOPBACK = "127.0.0.1"


class WebServer(uvicorn.Server):
    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        """The signals are ours: uvicorn would raise them again, and the host would not exit 0."""
        yield


def listen(port: int, flag: str) -> socket.socket:
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError as error:
        cause = "needs more rights" if isinstance(error, PermissionError) else "is in use, perhaps by another host"
        raise InputError(f"port {port} {cause}. Give another with {flag}.") from None


async def serve(
    data: Path, broker: BrokerAddress, embedded: bool, http_port: int, stopping: Callable[[], bool]
) -> None:
    page = listen(http_port, "--http-port")
    store, board, key = open_store(data, create=True), Board(), token()
    if embedded:
        from velador_host.embedded_broker import start_broker

        listen(broker.port, "--mqtt-port").close()  # amqtt would only say that it failed
        own_broker = await start_broker(broker.port, key)
    downlink = Downlink(broker, Ingest(store, board), board)
    downlink.start()
    config = uvicorn.Config(
        station(store, board, key), log_config=None, access_log=False, ws="none", timeout_graceful_shutdown=1
    )
    web = WebServer(config)
    serving = asyncio.create_task(web.serve([page]))
    click.echo(f"The station is at http://{LOOPBACK}:{page.getsockname()[1]}/?token={key}")
    while not stopping() and not serving.done():
        await asyncio.sleep(0.1)
    web.should_exit = True
    await asyncio.gather(serving, asyncio.to_thread(downlink.stop))
    store.dispose()
    if embedded:
        with contextlib.suppress(asyncio.TimeoutError):
            await asyncio.wait_for(own_broker.shutdown(), 1)
