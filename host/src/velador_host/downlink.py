"""The host's MQTT connection: it queues what the nodes say, and one thread stores it and answers."""

import contextlib
import logging
import queue
import threading
import time
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from velador.broker_address import BrokerAddress
from velador.clock import monotonic_s
from velador.messages import MESSAGE_BYTES, encode, topic
from velador.stays import new_id
from velador_host.board import Board
from velador_host.ingest import Ingest, Message
from velador_host.node_clocks import Arrival

QUEUE = 5000
MESSAGES_A_COMMIT = 200
log = logging.getLogger(__name__)


class Downlink(threading.Thread):
    def __init__(self, broker: BrokerAddress, ingest: Ingest, board: Board) -> None:
        super().__init__(name="ingest", daemon=True)
        self._broker, self._ingest, self._board = broker, ingest, board
        self._messages: queue.Queue[Message] = queue.Queue(QUEUE)
        self._stopping = False
        self._said = ""
        self._client = client = Client(CallbackAPIVersion.VERSION2, f"velador-{new_id()[:15]}")
        client.on_connect, client.on_message = self._on_connect, self._on_message
        client.on_connect_fail = lambda *_: self._say(broker.unreachable())
        client.on_disconnect = lambda *_: setattr(board, "connected", False)
        broker.configure(client)

    def run(self) -> None:
        self._client.loop_start()
        while not self._stopping:
            try:
                self._answer([self._messages.get(timeout=0.2)])
            except queue.Empty:
                continue
            except Exception:  # unacknowledged, the readings come again
                log.exception("storing failed")
        self._client.disconnect()

    def _answer(self, messages: list[Message]) -> None:
        messages += [self._messages.get() for _ in range(min(self._messages.qsize(), MESSAGES_A_COMMIT))]
        for node, subject, reply in self._ingest.take(messages):
            self._client.publish(topic(node, subject), encode(reply))

    def stop(self) -> None:
        self._stopping = True
        self.join(2)

    def _say(self, text: str) -> None:
        if text != self._said:
            self._said = text
            log.info("%s", text)

    def _on_connect(self, client: Client, _data: Any, _flags: Any, code: ReasonCode, _properties: Any) -> None:
        self._board.connected = not code.is_failure
        self._say(self._broker.refusal(str(code)) if code.is_failure else f"listening to {self._broker}")
        if not code.is_failure:
            client.subscribe([(topic("+", "readings"), 0), (topic("+", "status"), 0)])

    def _on_message(self, _client: Client, _data: Any, message: MQTTMessage) -> None:
        """A retained message is of any age, and would pass for a live one."""
        if not message.retain:
            arrival = Arrival(monotonic_s(), time.time())
            with contextlib.suppress(queue.Full):  # unacknowledged, the readings come again
                self._messages.put_nowait(Message(message.topic, bytes(message.payload[: MESSAGE_BYTES + 1]), arrival))
