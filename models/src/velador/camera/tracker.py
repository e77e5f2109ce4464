"""Following a face between detections, to a small part of a pixel, by aligning it with one remembered view.

This is the inverse compositional method of Baker and Matthews (2004): all the algebra is done once, and a step is one
product. Unlike a mesh fitted to every frame, it does not shake the skin regions, and it cannot drift.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from velador.camera.geometry import Image, Pose, cut, grey, grid

PATCH_PX, TEMPLATE_PX = 96, 32
MOST_STEPS = 5
SETTLED = 0.004  # of the face's size; what is left after such a step is far smaller
LEAST_LIKENESS = 0.85

PLACES = grid(TEMPLATE_PX).ravel()
# The face's own oval, and less of the mouth, which moves by itself.
WEIGHTS = np.clip(6 * (1 - np.hypot(PLACES.real / 0.44, PLACES.imag / 0.52)), 0, 1) * np.where(
    PLACES.imag > 0.15, 0.5, 1
)


def features(patch: Image) -> NDArray[np.float32]:
    small = cv2.resize(grey(patch).astype(np.float32), (TEMPLATE_PX, TEMPLATE_PX), interpolation=cv2.INTER_AREA)
    return np.asarray(cv2.GaussianBlur(small, (5, 5), 0.8), np.float32)


class Tracker:
    def __init__(self, frame: Image, pose: Pose) -> None:
        self.pose = pose
        self.likeness = 1.0
        self._drift = 0j  # over the last frame; a head that is moving tends to go on
        template = features(cut(frame, pose, PATCH_PX)).astype(np.float64)
        down, across = (slope.ravel() * TEMPLATE_PX for slope in np.gradient(template))
        x, y, look = PLACES.real, PLACES.imag, template.ravel()
        motions = [across, down, across * x + down * y, down * x - across * y]
        lighting = [look, look * x, look * y, np.ones_like(x)]  # so that a change of light is not taken for a movement
        basis = np.array(motions + lighting) * WEIGHTS
        self._solve = np.linalg.solve(basis @ basis.T + 1e-6 * np.eye(len(basis)), basis * WEIGHTS)
        self._basis = basis

    def follow(self, frame: Image) -> bool:
        """Move the pose onto the face in this frame. If it no longer looks as it did, stay put and return False."""
        pose, self._drift = Pose(self.pose.centre + self._drift, self.pose.side), 0j
        for _ in range(MOST_STEPS):
            seen = features(cut(frame, pose, PATCH_PX)).ravel()
            fit = self._solve @ seen
            right, down, growth, turn, gain = fit[:5].tolist()
            if gain < 0.2:
                return False
            shift, change = complex(right, down) / gain, complex(growth, turn) / gain
            if (step := abs(shift) + abs(change) / 2) > 0.25:
                return False
            side = pose.side / (1 + change)
            pose = Pose(pose.centre - side * shift, side)
            if step < SETTLED:
                break
        else:
            return False
        unexplained = seen * WEIGHTS - fit @ self._basis
        contrast = (seen - seen @ WEIGHTS / WEIGHTS.sum()) * WEIGHTS
        self.likeness = float(1 - unexplained @ unexplained / (contrast @ contrast + 1e-9))
        if self.likeness < LEAST_LIKENESS:
            return False
        self.pose, self._drift = pose, pose.centre - self.pose.centre
        return True
