"""A face with a generated pulse, for the demo and the tests: the portrait in Matplotlib's sample data."""

from collections.abc import Iterator
from importlib.metadata import distribution
from itertools import count
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from velador.camera.geometry import Image
from velador.files.video import read_picture

BLOOD_BGR = np.array([0.53, 0.77, 0.33], np.float32)  # relative pulse strength (de Haan and van Leest 2014)
PULSE_DEPTH = 0.01
NOISE_FRAMES = 16


def portrait() -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """A 256 px picture, and the light that a full pulse takes from each of its pixels."""
    path = distribution("matplotlib").locate_file("matplotlib/mpl-data/sample_data/grace_hopper.jpg")
    picture = 0.8 * cv2.resize(read_picture(Path(str(path)))[:448, 32:480], (256, 256), interpolation=cv2.INTER_AREA)
    skin = np.zeros((256, 256), np.float32)
    cv2.ellipse(skin, (133, 128), (50, 62), 0, 0, 360, (1,), -1)
    absorbed = picture * cv2.GaussianBlur(skin, (0, 0), 2)[..., None] * BLOOD_BGR * PULSE_DEPTH
    return picture.astype(np.float32), absorbed.astype(np.float32)


def pulse(t_s: float, bpm: float) -> float:
    """From about -1 to 1, a little faster and slower with each breath."""
    phase = 2 * np.pi * (bpm / 60 * t_s + 0.03 * np.sin(1.5 * t_s))
    return float(np.sin(phase) + 0.3 * np.sin(2 * phase))


def portrait_frames(bpm: float, fps: float = 15) -> Iterator[tuple[float, Image]]:
    """Endless and unpaced. As in a real camera, noise is what lets a pulse smaller than one grey level through."""
    picture, absorbed = portrait()
    rng = np.random.default_rng(0)
    noisy = picture + rng.standard_normal((NOISE_FRAMES, *picture.shape), np.float32)
    for number in count():
        t_s = number / fps
        frame = cv2.addWeighted(noisy[rng.integers(NOISE_FRAMES)], 1, absorbed, -pulse(t_s, bpm), 0, dtype=cv2.CV_8U)
        yield t_s, np.asarray(frame, np.uint8)
