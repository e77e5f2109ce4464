"""Serves simulated boards on ptys, which a node opens as it would any serial port."""

import contextlib
import os
import pty
import time
import tty
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from velador.errors import InputError
from velador_node.simulators.boards import Board

BURST_S = 0.04


@contextlib.contextmanager
def linked_pty(link: Path) -> Iterator[int]:
    if link.exists():
        raise InputError(f"{link} exists. Name a new path for the simulated port.")
    board_end, node_end = pty.openpty()
    try:
        tty.setraw(node_end)
        os.set_blocking(board_end, False)
        link.unlink(missing_ok=True)  # the dead link of a simulator that was killed
        link.symlink_to(os.ttyname(node_end))
        yield board_end
    finally:
        link.unlink(missing_ok=True)
        os.close(board_end)
        os.close(node_end)


def serve(boards: Mapping[Path, Board], stopping: Callable[[], bool]) -> None:
    with contextlib.ExitStack() as stack:
        ports = {stack.enter_context(linked_pty(link)): board for link, board in boards.items()}
        began_s = time.monotonic()
        while not stopping():
            time.sleep(BURST_S)
            for port, board in ports.items():
                heard = b""
                with contextlib.suppress(BlockingIOError):
                    heard = os.read(port, 256)
                with contextlib.suppress(BlockingIOError):  # nobody is reading
                    os.write(port, board.talk(heard, time.monotonic() - began_s))
