"""The broker inside a host that is given none. It is not fit for a network, so it only ever listens on loopback."""

import hmac
import logging
from dataclasses import dataclass

from amqtt.broker import Broker
from amqtt.plugins.base import BaseAuthPlugin
from amqtt.session import Session


class TokenAuth(BaseAuthPlugin):  # type: ignore[misc]
    @dataclass
    class Config:
        token: str = ""

    async def authenticate(self, *, session: Session) -> bool:
        return hmac.compare_digest((session.password or "").encode(), self.config.token.encode())


async def start_broker(port: int, token: str) -> Broker:
    """Its own defaults, anonymous and on every interface, are replaced whole."""
    for name in ("amqtt", "transitions"):  # they log a traceback for each client that vanishes
        logging.getLogger(name).setLevel(logging.CRITICAL)
    broker = Broker(
        {
            "listeners": {"default": {"type": "tcp", "bind": f"127.0.0.1:{port}"}},
            "plugins": {f"{__name__}.{TokenAuth.__name__}": {"token": token}},
            "session_expiry_interval": 60,
        }
    )
    await broker.start()
    return broker
