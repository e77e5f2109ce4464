"""The node's one loop: capture under the current stay, commit, send, and do as the host says."""

import logging
from collections.abc import Callable
from typing import Literal

import msgspec

from velador.clock import monotonic_s
from velador.errors import InputError
from velador.files.outbox import Outbox
from velador.learn.model import Model
from velador.messages import HEARTBEAT_S, Ack, Deployment, Moment, Status, StayOrder
from velador.readings import Reading
from velador.stays import Stay, new_id
from velador_node.capture import Capture
from velador_node.inference import Inference, checked_model
from velador_node.journal import Journal, boot_id
from velador_node.sender import Sender
from velador_node.settings import Settings
from velador_node.state import State
from velador_node.uplink import CONNECTED, Uplink

TICK_S = 0.1
INVENTORY_S, INVENTORY_RUNS = 60.0, 2000
EARLIER_STAYS = 20
FAREWELL_S = 1.0
log = logging.getLogger(__name__)


class Node:
    def __init__(self, settings: Settings, state: State) -> None:
        self._settings, self._state = settings, state
        self._boot, self._process = boot_id(), new_id()
        self._outbox = Outbox(settings.data)
        self._journal = Journal(self._outbox, self._boot)
        self._uplink = Uplink(settings.broker, settings.name, Status("offline", state.saved.device, self._process))
        self._sender = Sender(self._outbox, self._boot, lambda batch: self._uplink.publish("readings", batch))
        self._stay: Stay | None = None
        self._capture: Capture | None = None
        self._site_model: Model | None = None
        self._refusal: tuple[str | None, str] | None = None
        self._heartbeat_due_s = self._inventory_due_s = 0.0

    def run(self, stopping: Callable[[], bool]) -> None:
        self._load_model(self._state.saved.deployment)
        self._follow_stay()
        try:
            while not stopping():
                self._uplink.arrived.wait(TICK_S)
                self._listen()
                if self._state.saved.stay != self._stay:
                    self._follow_stay()
                if self._capture:
                    self._keep(self._capture, self._capture.readings())
                self._send()
                self._state.retry()
        finally:
            self._stop()

    def _follow_stay(self) -> None:
        self._end_capture()
        self._stay = stay = self._state.saved.stay
        self._heartbeat_due_s = 0
        if stay is None or stay.ended:
            log.info("no stay: the sensors are closed. Give --person and --consent, or use `velador admit` on the host")
            return
        log.info("%s has agreed to: %s", stay.person, ", ".join(sorted(stay.scopes)))
        self._journal.begin(stay)
        inference = Inference(self._site_model, self._state.saved.baselines) if "inference" in stay.scopes else None
        self._capture = Capture(self._settings, stay, inference)

    def _end_capture(self) -> None:
        if capture := self._capture:
            self._capture = None
            self._journal.add(capture.stop(), capture.simulated, capture.card)

    def _keep(self, capture: Capture, readings: list[Reading]) -> None:
        self._journal.add(readings, capture.simulated, capture.card)
        if capture.inference and any(reading.model for reading in readings):
            self._state.keep_baselines(capture.inference.baselines)

    def _listen(self) -> None:
        for subject, payload in self._uplink.received():
            try:
                if subject == CONNECTED:
                    self._sender.start_over()
                    self._heartbeat_due_s = self._inventory_due_s = 0
                elif subject == "ack":
                    self._sender.acknowledge(msgspec.json.decode(payload, type=Ack), monotonic_s())
                elif subject == "stay":
                    order = msgspec.json.decode(payload, type=StayOrder)
                    if order.process == self._process:
                        self._state.obey(order.stay)
                elif self._load_model(deployment := msgspec.json.decode(payload, type=Deployment)):
                    self._state.keep_deployment(deployment)
            except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
                log.warning("ignored a malformed %s message: %s", subject, error)

    def _load_model(self, deployment: Deployment) -> bool:
        """A bad model leaves the old one running."""
        self._heartbeat_due_s = 0
        before = self._site_model
        try:
            self._site_model, self._refusal = checked_model(deployment), None
        except InputError as error:
            self._refusal = deployment.id, f"refused the model {deployment.id}: {error}"
            log.warning("%s", self._refusal[1])
            return False
        if self._site_model and self._site_model != before:
            log.info("running the site's model %s", deployment.id)
        elif before and not self._site_model:
            log.info("the site's model is withdrawn")
        if self._capture and self._capture.inference:
            self._capture.inference.deploy(self._site_model)
        return True

    def _send(self, last: bool = False) -> None:
        committed = self._journal.commit(monotonic_s(), at_once=last)
        if not self._uplink.connected:
            return
        now_s = monotonic_s()
        if now_s >= self._heartbeat_due_s:
            self._heartbeat_due_s = now_s + HEARTBEAT_S
            self._uplink.publish("status", self._status("online", now_s))
        for run, seqs in committed:
            self._sender.send_new(run, seqs, now_s)
        self._sender.send_backlog(now_s)

    def _status(self, state: Literal["online", "stopped"], now_s: float) -> Status:
        acknowledged = {}
        if now_s >= self._inventory_due_s:
            self._inventory_due_s = now_s + INVENTORY_S
            acknowledged = {h.run.id: h.acknowledged for h in list(self._outbox.runs.values())[-INVENTORY_RUNS:]}
        refused_model, refusal = self._refusal or (None, None)
        return Status(
            state,
            self._state.saved.device,
            self._process,
            Moment(self._boot, now_s),
            self._state.saved.stay,
            self._state.saved.earlier_stays[-EARLIER_STAYS:],
            self._capture.sensors if self._capture else {},
            simulated=self._capture is not None and self._capture.simulated,
            backlog=self._outbox.backlog,
            problems=[problem for problem in (self._journal.problem, self._state.problem, refusal) if problem],
            model=self._site_model.card.id if self._site_model else None,
            refused_model=refused_model,
            acknowledged=acknowledged,
        )

    def _stop(self) -> None:
        self._end_capture()
        self._send(last=True)
        deadline_s = monotonic_s() + FAREWELL_S
        while self._uplink.connected and self._outbox.backlog and monotonic_s() < deadline_s:
            self._uplink.arrived.wait(TICK_S)
            self._listen()
            self._sender.send_backlog(monotonic_s())
        self._uplink.publish("status", self._status("stopped", monotonic_s()))
        self._uplink.close()
        self._outbox.close()
        log.info("stopped; %d readings wait for the host", self._outbox.backlog)
        if self._journal.unwritten:
            log.error("%d more are lost: the disk would not take them", self._journal.unwritten)
