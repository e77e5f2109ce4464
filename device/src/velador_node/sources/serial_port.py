"""A board on a serial port: bytes to samples by its protocol, times from their arrival, and a chunk for each feed."""

import contextlib
import errno
import termios
from collections.abc import Sequence

import numpy as np
import serial

from velador.clock import monotonic_s
from velador.errors import InputError
from velador.messages import Sensor
from velador.neuro.traces import stretches
from velador.signals import Chunk
from velador_node.sample_clock import SampleClock, Timed
from velador_node.settings import Feed
from velador_node.sources.cyton import Cyton
from velador_node.sources.protocol import Protocol
from velador_node.sources.source import Emit, Source
from velador_node.sources.text_lines import TextLines

DECODERS: dict[str, type[Protocol]] = {"text": TextLines, "cyton": Cyton}
PORT_ERRORS = (OSError, termios.error)  # an unplug raises either; SerialException is an OSError
PULSE_LABELS = ("ppg", "pulse", "pleth", "ir", "green", "signal")
REST_S = 0.08  # between reads: a read for each line would keep a Pi busy
REST_BYTES = 1024  # the kernel holds 4,096, so a fast feed is read without rest
SILENT_S = 4.0  # an Arduino takes two seconds to boot when its port opens
WRONG_RATE = 0.02
LEAST_GAP_S = 0.1


def columns_of(feed: Feed, channels: Sequence[str]) -> list[int]:
    names, flag = [name.lower() for name in channels], f"--{feed.source}-channels"
    offered = f"{feed.port} sends {', '.join(channels)}"
    columns = []
    for wanted in feed.channels:
        if wanted.lower() in names:
            columns.append(names.index(wanted.lower()))
        elif wanted.isdecimal() and 1 <= int(wanted) <= len(names):
            columns.append(int(wanted) - 1)
        else:
            raise InputError(f"{offered}, and no {wanted}. Correct {flag}.")
    columns = columns or list(range(len(names)))
    if feed.source == "ppg" and len(columns) > 1:
        columns = [names.index(label) for label in PULSE_LABELS if label in names and not feed.channels][:1]
        if not columns:
            raise InputError(f"{offered}. Say which one is the pulse with {flag}.")
    return columns


def between_losses(timed: Timed) -> list[Timed]:
    """Leaves out the longer runs of lost frames, so that each is recorded as a gap."""
    start_s, rate_hz, samples = timed
    losses = np.column_stack(stretches(np.isnan(samples[:, 0])))
    edges = [0, *losses[np.diff(losses)[:, 0] >= LEAST_GAP_S * rate_hz].ravel().tolist(), len(samples)]
    spans = zip(edges[::2], edges[1::2], strict=True)
    return [(start_s + first / rate_hz, rate_hz, samples[first:end]) for first, end in spans if end > first]


class SerialPort(Source):
    def __init__(self, feeds: list[Feed], emit: Emit) -> None:
        super().__init__([feed.source for feed in feeds], emit)
        self._feeds = feeds
        self._path, self._baud, self._protocol = feeds[0].port, feeds[0].baud, feeds[0].protocol

    def read(self) -> None:
        protocol = DECODERS[self._protocol]()
        with self._open() as port:
            try:
                protocol.start(port)
                self._stream(port, protocol)
            except PORT_ERRORS:
                raise InputError(f"{self._path} was unplugged. Plug the board in again.") from None
            finally:
                with contextlib.suppress(*PORT_ERRORS):
                    protocol.stop(port)

    def _open(self) -> serial.Serial:
        try:
            return serial.Serial(self._path, self._baud, timeout=0.1, write_timeout=1, exclusive=True)
        except (*PORT_ERRORS, ValueError) as error:
            causes: dict[int | None, str] = {
                errno.ENOENT: "does not exist. Plug the board in, or give a port from /dev/serial/by-id",
                errno.EACCES: "may not be opened by this user. Add them to the dialout group, and log in again",
                errno.EAGAIN: "is in use. Close the program that has it",
                errno.EBUSY: "is in use. Close the program that has it",
            }
            other = f"is no serial port, or cannot run at {self._baud} baud. Give a port from /dev/serial/by-id"
            raise InputError(f"{self._path} {causes.get(getattr(error, 'errno', None), other)}.") from None

    def _stream(self, port: serial.Serial, protocol: Protocol) -> None:
        clock, channels = SampleClock(), protocol.channels
        heard_s = sampled_s = timed_s = monotonic_s()
        while not self.stopping.is_set():
            data = port.read(port.in_waiting + 1)  # waiting for one more byte makes the arrival time a fresh one
            data += port.read(port.in_waiting)
            now_s = monotonic_s()
            samples = protocol.decode(data)
            self.simulated |= protocol.simulated
            if protocol.channels != channels:
                clock, channels = SampleClock(), protocol.channels
            heard_s, sampled_s = now_s if data else heard_s, now_s if len(samples) else sampled_s
            if len(samples) and (timed := clock.feed(samples, now_s)):
                timed_s = now_s
                for piece in between_losses(timed) if protocol.has_counter else [timed]:
                    self._share(piece, protocol, clock.even or protocol.has_counter)
            elif now_s - sampled_s > SILENT_S:
                timed_s = now_s
                self._fell_silent(protocol, heard=heard_s > sampled_s + SILENT_S / 2)
            elif now_s - timed_s > 3 * SILENT_S:
                self.fail(f"{self._path} keeps no steady rate. Make the board send samples evenly.")
            if 0 < len(data) < REST_BYTES:
                self.stopping.wait(REST_S)

    def _fell_silent(self, protocol: Protocol, heard: bool) -> None:
        kind = self.kinds[0]
        fix = f"Check --{kind}-baud and --{kind}-protocol" if heard else "Check the board's power and its program"
        problem = f"{self._path} sends {'no samples that can be read' if heard else 'nothing'}. {fix}."
        if protocol.needs_start:  # a board that was switched off must be started again
            raise InputError(problem)
        self.fail(problem)

    def _share(self, timed: Timed, protocol: Protocol, even: bool) -> None:
        start_s, rate_hz, samples = timed
        for feed in self._feeds:
            try:
                columns = columns_of(feed, protocol.channels)
            except InputError as error:
                self.report(feed.source, Sensor(str(error)))
                continue
            self._check_rate(feed, feed.rate_hz or protocol.rate_hz, rate_hz)
            names = tuple(protocol.channels[column] for column in columns)
            self.emit(
                feed.source, Chunk(start_s, rate_hz, samples[:, columns], names, protocol.unit or feed.unit, even)
            )

    def _check_rate(self, feed: Feed, expected_hz: float | None, measured_hz: float) -> None:
        before = self._reported.get(feed.source, Sensor())
        error = abs(measured_hz / expected_hz - 1) if expected_hz else 0
        note = None
        if error > (WRONG_RATE / 2 if before.note else WRONG_RATE):
            note = before.note or (
                f"{self._path} sends {measured_hz:.0f} samples a second, not {expected_hz:g}. "
                f"The measured rate is used; correct --{feed.source}-rate."
            )
        self.report(feed.source, Sensor(note=note))
