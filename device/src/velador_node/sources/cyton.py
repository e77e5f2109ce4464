"""The OpenBCI Cyton: eight channels at 250 Hz, in frames of A0, a counter, 24 data bytes, 6 others and C0 to C6."""

import time

import numpy as np
from numpy.typing import NDArray
from serial import Serial

from velador.errors import InputError
from velador.signals import Floats
from velador_node.sources.protocol import Protocol

FRAME_BYTES, HEADER, FIRST_FOOTER, LAST_FOOTER = 33, 0xA0, 0xC0, 0xC6
CHANNELS, RATE_HZ = 8, 250.0
UV_PER_COUNT = 4.5e6 / 24 / (2**23 - 1)  # the ADS1299 at the board's default gain
END_OF_REPLY, SIMULATED = b"$$$", b"simulated"
REPLY_S = 4.0
LOCK_FRAMES = 3  # with no checksum, a header and a footer alone also turn up inside the data

Bytes = NDArray[np.uint8]


def encode_frames(first_counter: int, samples_uv: Floats) -> bytes:
    counts = np.clip(np.round(samples_uv / UV_PER_COUNT), -(2**23), 2**23 - 1).astype(">i4")
    frames = np.zeros((len(counts), FRAME_BYTES), np.uint8)
    frames[:, 0], frames[:, 1], frames[:, -1] = HEADER, (first_counter + np.arange(len(counts))) % 256, FIRST_FOOTER
    frames[:, 2:26] = counts.view(np.uint8).reshape(-1, CHANNELS, 4)[..., 1:].reshape(-1, 3 * CHANNELS)
    return frames.tobytes()


def decode_frames(frames: Bytes) -> Floats:
    words = np.zeros((len(frames), CHANNELS, 4), np.uint8)
    words[..., :3] = frames[:, 2:26].reshape(-1, CHANNELS, 3)
    return np.asarray((words.view(">i4")[..., 0] >> 8) * UV_PER_COUNT, np.float64)


def sound_frames(data: Bytes) -> NDArray[np.bool_]:
    """For each offset, whether a frame starts there and the next one follows it, so that it lost no byte."""
    at, after = data[: -FRAME_BYTES - 1], data[FRAME_BYTES:-1]
    footer, counter, next_counter = data[FRAME_BYTES - 1 : -2], data[1:-FRAME_BYTES], data[FRAME_BYTES + 1 :]
    framed = (at == HEADER) & (after == HEADER) & (footer >= FIRST_FOOTER) & (footer <= LAST_FOOTER)
    return np.asarray(framed & (next_counter - counter == 1))


class Cyton(Protocol):
    channels = tuple(f"ch{n}" for n in range(1, CHANNELS + 1))
    unit = "uV"
    rate_hz = RATE_HZ
    needs_start = True
    has_counter = True

    def __init__(self) -> None:
        self._tail = b""
        self._locked = False
        self._counter: int | None = None

    def start(self, port: Serial) -> None:
        port.write(b"s")
        time.sleep(0.1)
        port.reset_input_buffer()
        banner = self._ask(port, b"v")
        self.simulated = SIMULATED in banner
        if b"Daisy" in banner:  # its frames would pass for the main board's, at every other count
            self._ask(port, b"c")
        self._ask(port, b"d")
        port.write(b"b")

    def _ask(self, port: Serial, command: bytes) -> bytes:
        port.write(command)
        reply, deadline = b"", time.monotonic() + REPLY_S
        while END_OF_REPLY not in reply and time.monotonic() < deadline:
            reply += port.read(port.in_waiting or 1)
        if END_OF_REPLY not in reply or b"Failure" in reply:
            raise InputError(f"no Cyton answers on {port.port}. Switch the board to PC and its dongle to GPIO 6.")
        return reply

    def stop(self, port: Serial) -> None:
        port.write(b"s")

    def decode(self, data: bytes) -> Floats:
        buffer = np.frombuffer(self._tail + data, np.uint8)
        sound, at = sound_frames(buffer), 0
        lock_bytes = (LOCK_FRAMES - 1) * FRAME_BYTES
        blocks = [np.empty((0, CHANNELS))]
        while at < len(sound):
            if not self._locked:
                starts = at + np.flatnonzero(sound[at : max(0, len(sound) - lock_bytes)])
                starts = starts[sound[starts[:, None] + FRAME_BYTES * np.arange(LOCK_FRAMES)].all(axis=1)]
                if not len(starts):
                    at = max(at, len(sound) - lock_bytes)
                    break
                at = int(starts[0])
            run = sound[at::FRAME_BYTES]
            self._locked = bool(run.all())
            count = len(run) if self._locked else int(run.argmin())
            blocks += self._take(buffer[at : at + count * FRAME_BYTES].reshape(count, FRAME_BYTES))
            at += count * FRAME_BYTES
        self._tail = buffer[at:].tobytes()
        return np.concatenate(blocks)

    def _take(self, frames: Bytes) -> list[Floats]:
        """A loss longer than the counter's 256 frames shows in the arrival times instead."""
        if not len(frames):
            return []
        lost = 0 if self._counter is None else (int(frames[0, 1]) - self._counter - 1) % 256
        self._counter = int(frames[-1, 1])
        return [np.full((lost, CHANNELS), np.nan), decode_frames(frames)]
