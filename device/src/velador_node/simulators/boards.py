"""The boards' side of each serial protocol."""

import numpy as np

from velador.signals import Floats
from velador_node.simulators.signals import Signal
from velador_node.sources import cyton, text_lines


class Board:
    def __init__(self, signal: Signal, rate_hz: float) -> None:
        self._signal, self._rate_hz = signal, rate_hz
        self._count = 0

    def talk(self, heard: bytes, elapsed_s: float) -> bytes:
        """What the board has sent by now, given what it has been told since the last call."""
        first, self._count = self._count, int(elapsed_s * self._rate_hz)
        samples = self._signal(np.arange(first, self._count, dtype=np.float64) / self._rate_hz)
        return self.answer(heard) + self.encode(first, samples)

    def answer(self, heard: bytes) -> bytes:
        return b""

    def encode(self, first: int, samples: Floats) -> bytes:
        raise NotImplementedError


class TextBoard(Board):
    def __init__(self, signal: Signal, rate_hz: float, labels: tuple[str, ...]) -> None:
        super().__init__(signal, rate_hz)
        self._labels = labels

    def encode(self, first: int, samples: Floats) -> bytes:
        rows = [" ".join(f"{k}:{v:.5g}" for k, v in zip(self._labels, row, strict=True)) for row in samples.tolist()]
        return "".join(f"{line}\r\n" for line in (text_lines.SIMULATED, *rows)).encode()


class CytonBoard(Board):
    def __init__(self, signal: Signal) -> None:
        super().__init__(lambda times_s: padded(signal(times_s)), cyton.RATE_HZ)
        self._streaming = False

    def answer(self, heard: bytes) -> bytes:
        replies = {
            "v": b"OpenBCI V3 8-16 channel (" + cyton.SIMULATED + b")\nFirmware: v3.1.2\n" + cyton.END_OF_REPLY,
            "d": b"updating channel settings to default" + cyton.END_OF_REPLY,
        }
        commands = heard.decode("latin-1")
        for command in commands:
            self._streaming = command == "b" or (self._streaming and command not in "sv")
        return b"".join(replies.get(command, b"") for command in commands)

    def encode(self, first: int, samples: Floats) -> bytes:
        return cyton.encode_frames(first, samples) if self._streaming else b""


def padded(samples: Floats) -> Floats:
    return np.pad(samples, ((0, 0), (0, cyton.CHANNELS - samples.shape[1])))
