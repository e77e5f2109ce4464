"""Videos and pictures, decoded by OpenCV."""

import os
from collections.abc import Iterator
from itertools import count
from pathlib import Path

import cv2
import numpy as np

from velador.camera.geometry import Image
from velador.errors import InputError

PICTURES = frozenset({".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"})
# These hold frames and no clock. FFmpeg would take them for 25 fps, and so scale the heart rate.
BARE_STREAMS = frozenset({".264", ".265", ".h264", ".h265", ".hevc", ".mjpeg", ".mjpg"})
MOST_PIXELS = 8192 * 8192


def quieten() -> None:
    """The decoders' own complaints would bury our one message."""
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    log = getattr(cv2.utils, "logging", cv2)  # where OpenCV 5 and 4 keep it
    log.setLogLevel(0)


def frames(path: Path, rate_hz: float | None = None) -> Iterator[tuple[float, Image]]:
    """Each frame as B, G, R, with its own timestamp from the first. `rate_hz` serves bare streams, which have none."""
    if not path.is_file():
        raise InputError(f"{path}: no such video file. Check the path.")
    bare = path.suffix.lower() in BARE_STREAMS
    if bare and not rate_hz:
        raise InputError(f"{path} is a bare stream with no timestamps. Give --rate, or record into MP4, MKV or AVI.")
    quieten()
    # An absolute path cannot be taken for a URL.
    capture = cv2.VideoCapture(str(path.absolute()), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
    first_s, last_s = None, -np.inf
    try:
        for number in count():
            decoded, frame = capture.read()
            if not decoded:
                break
            t_s = number / rate_hz if bare and rate_hz else capture.get(cv2.CAP_PROP_POS_MSEC) / 1e3
            if t_s > last_s:
                first_s, last_s = t_s if first_s is None else first_s, t_s
                yield t_s - first_s, np.asarray(frame, np.uint8)
    finally:
        capture.release()
    if first_s is None:
        raise InputError(
            f"{path} is not a video that can be decoded. Check that it plays, or convert it to MJPEG in AVI."
        )


def read_picture(path: Path) -> Image:
    quieten()
    encoded = np.fromfile(path, np.uint8)
    try:
        picture = cv2.imdecode(encoded, cv2.IMREAD_COLOR)
    except cv2.error:  # empty, or past OpenCV's own limit of size
        picture = None
    if picture is None or picture.size > 3 * MOST_PIXELS:
        raise InputError(
            f"{path} is not a picture that can be decoded, of up to 64 megapixels. Save it as PNG or JPEG."
        )
    return np.asarray(picture, np.uint8)
