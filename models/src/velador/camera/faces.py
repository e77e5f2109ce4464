"""Finding faces at any roll, with MediaPipe's face detectors and its 468-point mesh."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from math import ceil

import cv2
import numpy as np
from numpy.typing import NDArray

from velador.camera.geometry import Image, Points, Pose, cut, grid
from velador.camera.network import Network, packaged

NO_FACE = "no face in view: aim the camera at the face"
MANY_FACES = "more than one face in view"
TOO_SMALL = "the face is too small: move the camera closer"
TOO_DARK = "too dark: put more light on the face"

MESH_PX = 192
TURNS = (1, 1j, -1j, -1)
TILE_PX = 640  # the detector finds a 40 px face in a view of this size, but not in a larger one
TILE_OVERLAP_PX = 80
MESH_MARGIN = 1.5
MOST_REFITS, SETTLED = 4, 0.05
LEAST_BOX_LOGIT = -0.5
MOST_BOXES = 4
# The mesh's presence logit. A wrong fit, such as one upside down, can reach 7 or so: below SURE_PRESENCE a fit is
# believed only as the best of every roll, or where a face is already known to be.
LEAST_PRESENCE, SURE_PRESENCE = 3, 10
EYE_CORNERS = 33, 263
CHEEK_EDGES = 234, 454


@dataclass(frozen=True)
class Face:
    points: Points
    pose: Pose
    yaw_deg: float
    presence: float

    @property
    def is_sure(self) -> bool:
        return self.presence >= SURE_PRESENCE


def whole_view(frame: Image) -> Pose:
    height, width = frame.shape[:2]
    return Pose(complex(width - 1, height - 1) / 2, max(height, width))


def tiles(frame: Image) -> list[Pose]:
    """Overlapping views of a frame too large for a small face to be seen in the whole of it."""
    if max(frame.shape[:2]) <= TILE_PX:
        return []
    rows, columns = (
        np.linspace(TILE_PX / 2, n - TILE_PX / 2, max(1, ceil((n - TILE_OVERLAP_PX) / (TILE_PX - TILE_OVERLAP_PX))))
        for n in frame.shape[:2]
    )
    return [Pose(complex(x, y), TILE_PX) for y, x in product(rows, columns)]


def network_pixels(image: Image) -> NDArray[np.float32]:
    """RGB from 0 to 1, brightened if need be: a face must be found before it can be called too dark."""
    brightest = min(255.0, 4 * max(cv2.mean(image)[:3]) + 16)
    pixels = cv2.cvtColor(image, cv2.COLOR_BGR2RGB).astype(np.float32)
    pixels *= 1 / brightest
    return np.minimum(pixels, 1, out=pixels)


def around(points: Points) -> Pose:
    """The square that holds a mesh, with the eyes level."""
    across = points[EYE_CORNERS[1]] - points[EYE_CORNERS[0]]
    direction = np.exp(1j * np.angle(across))
    level = points / direction
    low, high = complex(level.real.min(), level.imag.min()), complex(level.real.max(), level.imag.max())
    return Pose(complex((low + high) / 2 * direction), complex(max((high - low).real, (high - low).imag) * direction))


def overlaps(pose: Pose, others: Iterable[Pose]) -> bool:
    return any(abs(pose.centre - other.centre) < max(pose.size_px, other.size_px) / 2 for other in others)


class Detector:
    def __init__(self, name: str, anchors: Points) -> None:
        self._network, self._anchors = Network(packaged(f"mediapipe/{name}.tflite")), anchors
        self._px = int(self._network.input["shape"][1])

    def boxes(self, frame: Image, view: Pose) -> list[Pose]:
        """Of the faces that are roughly upright in this view, the likeliest first."""
        offsets, logits = self._network(2 * network_pixels(cut(frame, view, self._px, cv2.BORDER_CONSTANT)) - 1)
        likely = np.flatnonzero(logits > LEAST_BOX_LOGIT)
        boxes: list[Pose] = []
        for anchor in likely[np.argsort(-logits[likely, 0])]:
            centre, size, left_eye, right_eye = offsets[anchor, :8].view(np.complex64) / self._px
            side = max(size.real, size.imag) * np.exp(1j * np.angle(right_eye - left_eye))
            box = Pose(complex(view.centre + view.side * (self._anchors[anchor] + centre)), complex(view.side * side))
            if not overlaps(box, boxes):
                boxes.append(box)
        return boxes[:MOST_BOXES]


class FaceFinder:
    def __init__(self) -> None:
        cv2.setNumThreads(1)  # on images this small, more threads cost more CPU than they save
        self._far = Detector("face_detection_full_range_sparse", grid(48).ravel())
        self._mesher = Network(packaged("mediapipe/face_landmark.tflite"))

    @cached_property
    def _near(self) -> Detector:
        return Detector("face_detection_short_range", np.r_[grid(16).repeat(2), grid(8).repeat(6)])

    def find(self, frame: Image, views: Iterable[Pose]) -> list[Face]:
        """Every sure face at any roll; or failing that, the one best fit."""
        turned = [view.scaled(turn) for view in views for turn in TURNS]
        faces = self._fits(frame, self._far, turned, [])
        if not any(face.is_sure for face in faces):
            faces += self._fits(frame, self._near, turned, [])
        return [face for face in faces if face.is_sure] or sorted(faces, key=lambda face: -face.presence)[:1]

    def find_other(self, frame: Image, views: Iterable[Pose], known: Pose) -> Face | None:
        """A second face that is roughly upright in one of these views."""
        return next((face for face in self._fits(frame, self._far, views, [known]) if face.is_sure), None)

    def settle(self, frame: Image, guess: Pose) -> Face | None:
        """The face near a rough guess. A mesh is right only when fitted from about its own pose."""
        face = self._fit(frame, guess)
        for _ in range(MOST_REFITS):
            if face.presence <= 0:
                break
            before, face = face.pose, self._fit(frame, face.pose)
            if before.distance(face.pose) < SETTLED:
                break
        return face if face.presence >= LEAST_PRESENCE else None

    def mesh(self, frame: Image, pose: Pose) -> Face | None:
        face = self._fit(frame, pose)
        return face if face.presence >= LEAST_PRESENCE else None

    def _fits(self, frame: Image, detector: Detector, views: Iterable[Pose], known: Sequence[Pose]) -> list[Face]:
        faces, taken = [], list(known)
        for box in (box for view in views for box in detector.boxes(frame, view)):
            if not overlaps(box, taken) and (face := self.settle(frame, box)) and not overlaps(face.pose, taken):
                faces.append(face)
                taken += [face.pose] if face.is_sure else []
        return faces

    def _fit(self, frame: Image, pose: Pose) -> Face:
        view = pose.scaled(MESH_MARGIN)
        mesh, presence = self._mesher(network_pixels(cut(frame, view, MESH_PX)))
        x, y, depth = mesh.reshape(-1, 3).T.astype(np.float64) / MESH_PX - 0.5
        points = view.centre + view.side * (x + 1j * y)
        left, right = CHEEK_EDGES
        yaw_deg = float(np.degrees(np.arctan2(depth[right] - depth[left], x[right] - x[left])))
        return Face(points, around(points), yaw_deg, presence.item())
