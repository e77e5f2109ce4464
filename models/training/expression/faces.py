"""FER2013 faces with FER+ votes, and the ways in which a bedside camera spoils them."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from velador.camera.expression_input import CROP_PX, network_input

Grey = NDArray[np.uint8]
VOTE_COLUMNS = [4, 5, 6, 1, 3, 2, 0]  # FER+ lists its votes in another order than the classes


@dataclass(frozen=True)
class Faces:
    images: Grey
    votes: NDArray[np.float32]
    label: NDArray[np.int8]  # -1 where no class has a majority


def load(folder: Path, pattern: str) -> Faces:
    parts = [np.load(path) for path in sorted(folder.glob(pattern))]
    if not parts:
        raise SystemExit(f"{folder} holds no {pattern}: see models/training/README.md for the data")
    images, votes, label = (np.concatenate([part[key] for part in parts]) for key in ("images", "votes", "label"))
    return Faces(images, votes[:, VOTE_COLUMNS].astype(np.float32), label)


def soft_targets(faces: Faces) -> tuple[Grey, NDArray[np.float32]]:
    """The faces that at least half of the voters put in our classes, and their vote shares without lone votes."""
    votes = np.where(faces.votes > 1, faces.votes, 0)
    kept = votes.sum(1) >= 5
    return faces.images[kept], votes[kept] / votes[kept].sum(1, keepdims=True)


def misaligned(face: Grey, rng: np.random.Generator) -> Grey:
    centre = (CROP_PX - 1) / 2
    move = cv2.getRotationMatrix2D((centre, centre), rng.normal(0, 7), np.exp(rng.normal(0, 0.08)))
    move[:, 2] += rng.normal(0, 1.8, 2)
    mirrored = cv2.flip(face, 1) if rng.random() < 0.5 else face
    moved = cv2.warpAffine(mirrored, move, (CROP_PX, CROP_PX), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    return np.asarray(moved, np.uint8)


def small(face: Grey, px: int) -> Grey:
    return np.asarray(
        cv2.resize(cv2.resize(face, (px, px), interpolation=cv2.INTER_AREA), (CROP_PX, CROP_PX)), np.uint8
    )


def dim(face: Grey, light: float, noise: float, rng: np.random.Generator) -> Grey:
    return np.asarray(np.clip(face * light + rng.normal(0, noise, face.shape), 0, 255), np.uint8)


def spoiled(face: Grey, rng: np.random.Generator) -> Grey:
    face = misaligned(face, rng)
    face = (255 * (face / 255) ** np.exp(rng.normal(0, 0.2)) + 0.5).astype(np.uint8)
    if rng.random() < 0.25:  # a hand, a tube or a pillow
        (top, left), (height, width) = rng.integers(0, CROP_PX - 6, 2), rng.integers(6, 18, 2)
        face[top : top + height, left : left + width] = rng.integers(256)
    if rng.random() < 0.15:
        face = small(face, int(rng.integers(22, 40)))
    if rng.random() < 0.2:
        face = dim(face, rng.uniform(0.15, 0.5), rng.uniform(1, 4), rng)
    return face


def batch(images: Grey | list[Grey]) -> NDArray[np.float32]:
    """Network inputs as (faces, rows, columns, 1)."""
    return np.stack([network_input(image) for image in images])[..., None]
