"""The node's MQTT connection. It waits for a broker that is down, and hands what arrives to the loop."""

import contextlib
import logging
import queue
import threading
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from velador.broker_address import BrokerAddress
from velador.messages import Status, Subject, encode, topic

INBOX = 1000
CONNECTED = "connected"
log = logging.getLogger(__name__)


class Uplink:
    """Callbacks only queue, since an exception in one would end paho's thread unnoticed."""

    def __init__(self, broker: BrokerAddress, name: str, will: Status) -> None:
        self._broker, self._name = broker, name
        self._inbox: queue.Queue[tuple[str, bytes]] = queue.Queue(INBOX)
        self._said = ""
        self.connected = False
        self.arrived = threading.Event()
        # An id of its own for each process: a broker ends the older of two connections that share one.
        self._client = client = Client(CallbackAPIVersion.VERSION2, f"velador-{will.process[:15]}")
        client.on_connect, client.on_message = self._on_connect, self._on_message
        client.on_connect_fail, client.on_disconnect = self._on_failure, self._on_disconnect
        client.will_set(topic(name, "status"), encode(will))
        broker.configure(client)
        client.loop_start()

    def publish(self, subject: Subject, message: object) -> None:
        """At QoS 0: the outbox is the queue, and paho's own has no bound."""
        if self.connected:
            self._client.publish(topic(self._name, subject), encode(message))

    def received(self) -> list[tuple[str, bytes]]:
        self.arrived.clear()
        return [self._inbox.get() for _ in range(self._inbox.qsize())]

    def close(self) -> None:
        self._client.on_disconnect = None
        self._client.disconnect()
        stopper = threading.Thread(target=self._client.loop_stop, daemon=True)  # it can block for two keep-alives
        stopper.start()
        stopper.join(0.5)

    def _say(self, text: str) -> None:
        if text != self._said:
            self._said = text
            log.info("%s", text)

    def _hand_over(self, subject: str, payload: bytes) -> None:
        with contextlib.suppress(queue.Full):  # the host says everything again
            self._inbox.put_nowait((subject, payload))
        self.arrived.set()

    def _on_connect(self, client: Client, _data: Any, _flags: Any, code: ReasonCode, _properties: Any) -> None:
        if code.is_failure:
            self._say(self._broker.refusal(str(code)))
            return
        subjects: tuple[Subject, ...] = ("ack", "stay", "model")
        client.subscribe([(topic(self._name, subject), 0) for subject in subjects])
        self.connected = True
        self._say(f"connected to {self._broker}")
        self._hand_over(CONNECTED, b"")

    def _on_failure(self, _client: Client, _data: Any) -> None:
        self._say(f"{self._broker.unreachable()} Readings are kept until then.")

    def _on_disconnect(self, *_: Any) -> None:
        if self.connected:
            self._say(f"lost {self._broker}")
        self.connected = False

    def _on_message(self, _client: Client, _data: Any, message: MQTTMessage) -> None:
        if not message.retain:  # a host retains nothing, and an old order must not open a stay
            self._hand_over(message.topic.rpartition("/")[2], bytes(message.payload))
