"""Sightings from a file, whether it holds a video or skin traces."""

from collections.abc import Iterator
from pathlib import Path

from velador.camera.follower import FaceFollower
from velador.camera.sighting import Sighting
from velador.errors import InputError
from velador.files.video import PICTURES, frames

TABLES = frozenset({".csv", ".dat", ".gz", ".tab", ".tsv", ".txt"})


def is_trace(path: Path) -> bool:
    return path.suffix.lower() in TABLES


def read_sightings(path: Path, rate_hz: float | None = None, crops: bool = True) -> Iterator[Sighting]:
    """Times count from the file's start. `rate_hz` serves files that carry no time."""
    if is_trace(path):
        from velador.files.traces import read_traces

        yield from read_traces(path, rate_hz)
        return
    if path.suffix.lower() in PICTURES:
        raise InputError(f"{path} is a still picture. Give a video, or a skin trace.")
    follower = None
    for t_s, frame in frames(path, rate_hz):
        follower = follower or FaceFollower(crops)  # only once the file has proved readable
        yield follower.observe(t_s, frame)
