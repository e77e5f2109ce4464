"""What the expression network is fed. Training and the node share it, so that they cannot drift apart."""

import cv2
import numpy as np
from numpy.typing import NDArray

CROP_PX = 48
INPUT_PX = 96


def network_input(crop: NDArray[np.uint8]) -> NDArray[np.float32]:
    """A grey 48 px FER-style crop, enlarged and standardised: otherwise a dim face reads as a calm one."""
    face = crop.astype(np.float32)
    face = (face - face.mean()) / (face.std() + 1)
    return np.asarray(cv2.resize(np.clip(face, -4, 4), (INPUT_PX, INPUT_PX)), np.float32)
