"""The areas whose colour is measured in each frame: skin, the paper's rectangle, and the head's surroundings."""

import cv2
import numpy as np

from velador.camera.faces import Face
from velador.camera.geometry import Image, Points, Pose, cut
from velador.camera.tracker import PATCH_PX
from velador.signals import Floats

SKIN_OUTLINES = (
    (103, 67, 109, 10, 338, 297, 332, 333, 299, 336, 9, 107, 69, 104),  # the forehead
    (116, 117, 118, 119, 120, 47, 126, 142, 203, 206, 207, 187, 123),  # the cheek on the picture's left
    (345, 346, 347, 348, 349, 277, 355, 371, 423, 426, 427, 411, 352),
    (168, 122, 217, 198, 220, 4, 440, 420, 437, 351),  # the nose
)
PAPER_BOUNDS = [33, 197, 263, 2]  # left, top, right, bottom: the mesh's stand-ins for points 37, 29, 46 and 34 of 68
SURROUNDINGS = np.array([-1 - 1j, 1 - 1j, -1 + 1j, 1 + 1j]) * 0.75  # clear of the face, and of the neck below it
SURROUNDING_REACH = 0.3
CLIPPED = 250


def mask(outline: Points, unclipped: Image) -> Floats:
    """Weights that sum to 1. Soft edges keep a slight movement from changing the mean."""
    corners = (np.c_[outline.real, outline.imag] + 0.5) * PATCH_PX - 0.5
    drawn = np.zeros((PATCH_PX, PATCH_PX), np.uint8)
    cv2.fillPoly(drawn, [corners.round().astype(np.int32)], (1,))
    weights = cv2.GaussianBlur(drawn * (unclipped + np.float32(1e-3)), (0, 0), 1.2).ravel()
    return np.asarray(weights / max(weights.sum(), 1e-9), np.float64)


def surroundings(pose: Pose) -> list[tuple[slice, slice]]:
    reach = SURROUNDING_REACH * pose.size_px
    return [
        (
            slice(max(0, int(c.imag - reach)), max(0, int(c.imag + reach))),
            slice(max(0, int(c.real - reach)), max(0, int(c.real + reach))),
        )
        for c in pose.centre + pose.side * SURROUNDINGS
    ]


class Regions:
    """Laid out once on a face. The skin regions then move with its pose, and the surroundings stay where they are."""

    def __init__(self, frame: Image, face: Face) -> None:
        points = face.pose.within(face.points)
        left, top, right, bottom = points[PAPER_BOUNDS]
        rectangle = np.array([left.real, right.real, right.real, left.real]) + 1j * np.repeat(
            [top.imag, bottom.imag], 2
        )
        unclipped = (cut(frame, face.pose, PATCH_PX)[..., 1] < CLIPPED).astype(np.uint8)
        outlines = [*(points[list(outline)] for outline in SKIN_OUTLINES), rectangle]
        self._masks = np.array([mask(outline, unclipped) for outline in outlines], np.float32)
        self._surroundings = surroundings(face.pose)
        self.laid_at = face.pose

    def colours(self, frame: Image, pose: Pose) -> Floats:
        """Mean R, G and B, a row an area: skin regions, the rectangle, then surroundings (0 if out of the frame)."""
        planes = cv2.split(cut(frame, pose, PATCH_PX))  # three times as fast as one product over all colours
        on_face = np.array([self._masks @ plane.ravel().astype(np.float32) for plane in planes]).T
        beside = [cv2.mean(part)[:3] if (part := frame[box]).size else (0, 0, 0) for box in self._surroundings]
        return np.concatenate([on_face, beside], dtype=np.float64)[:, ::-1]
