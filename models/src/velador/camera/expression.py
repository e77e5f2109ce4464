"""Facial expression from the int8 ResNet-34: the crop, the limits of what it was trained for, and the network."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files

import cv2
import msgspec
import numpy as np

from velador.camera.expression_input import CROP_PX, network_input
from velador.camera.faces import MANY_FACES, NO_FACE, TOO_DARK, TOO_SMALL, Face, FaceFinder, tiles, whole_view
from velador.camera.geometry import Image, Pose, cut, grey
from velador.camera.network import Network, packaged
from velador.camera.sighting import Crop
from velador.readings import Card, Reading
from velador.signals import Floats

CLASSES = ("anger", "disgust", "fear", "happiness", "sadness", "surprise", "neutral")
NEGATIVE = frozenset({"anger", "disgust", "fear", "sadness"})

TURNED_AWAY = "the face is turned away from the camera"
NO_DETAIL = "the face shows too little detail: check the light and the focus"

# Mesh points of the eyes and the mouth, and where FER2013's crops have them.
LANDMARKS = np.array([[33, 133], [362, 263], [61, 291]])
LANDMARK_PLACES = np.array([0.32 + 0.39j, 0.68 + 0.39j, 0.5 + 0.76j]) - (0.5 + 0.5j)

LEAST_CROP_PX = 28
MOST_YAW_DEG = 50
LEAST_LEVEL = 10
LEAST_CONTRAST = 4
MOST_GRAIN = 0.6  # of the contrast; 1 for pure noise


@dataclass(frozen=True)
class Expression:
    """Of a picture, or of a whole video, which also has `windows` and `negative_pct`."""

    probabilities: Floats | None = None  # in the order of CLASSES
    withheld: str | None = None
    windows: Sequence[Reading] | None = None
    negative_pct: float | None = None

    @property
    def label(self) -> str | None:
        return None if self.probabilities is None else CLASSES[self.probabilities.argmax()]

    @property
    def by_class(self) -> dict[str, float] | None:
        if self.probabilities is None:
            return None
        return dict(zip(CLASSES, self.probabilities.round(4).tolist(), strict=True))


def crop_face(frame: Image, face: Face) -> Crop:
    found = face.points[LANDMARKS].mean(1)
    places = LANDMARK_PLACES - LANDMARK_PLACES.mean()
    side = complex(np.vdot(places, found) / np.vdot(places, places))
    pose = Pose(complex(found.mean() - side * LANDMARK_PLACES.mean()), side)
    return Crop(as_crop(cut(frame, pose, 2 * CROP_PX)).pixels, pose.size_px, face.yaw_deg)


def as_crop(image: Image) -> Crop:
    """A B, G, R image that is already cropped as FER2013's are."""
    pixels = cv2.resize(grey(image), (CROP_PX, CROP_PX), interpolation=cv2.INTER_AREA)
    return Crop(np.asarray(pixels, np.uint8), min(image.shape[:2]))


def grain(pixels: Image) -> float:
    """The noise's standard deviation, from the finest diagonal detail (Donoho and Johnstone 1994)."""
    p = pixels.astype(np.float32)
    return float(np.median(np.abs(p[::2, ::2] - p[1::2, ::2] - p[::2, 1::2] + p[1::2, 1::2]))) / (2 * 0.6745)


def outside_training(crop: Crop) -> str | None:
    """Why the network's answer could not be trusted. Such faces tend to read as calm."""
    if crop.size_px < LEAST_CROP_PX:
        return TOO_SMALL
    if abs(crop.yaw_deg) > MOST_YAW_DEG:
        return TURNED_AWAY
    level, contrast = crop.pixels.mean(), crop.pixels.std()
    if level < LEAST_LEVEL or contrast < LEAST_CONTRAST or grain(crop.pixels) > MOST_GRAIN * contrast:
        return TOO_DARK if level < 4 * LEAST_LEVEL else NO_DETAIL
    return None


def load_card() -> Card:
    return msgspec.json.decode((files("velador") / "weights" / "expression.card.json").read_bytes(), type=Card)


class ExpressionModel:
    def __init__(self) -> None:
        self._network = Network(packaged("expression.tflite"))

    def probabilities(self, pixels: Image) -> Floats:
        """In the order of CLASSES."""
        scale, zero = self._network.input["quantization"]
        [logits] = self._network(np.clip(np.rint(network_input(pixels) / scale + zero), -128, 127).astype(np.int8))
        odds = np.exp((logits.astype(np.float64) - logits.max()) * self._network.outputs[0]["quantization"][0])
        return np.asarray(odds / odds.sum(), np.float64)


class PictureReader:
    """The expression in single pictures. The networks are loaded when first needed."""

    def __init__(self, cropped: bool = False) -> None:
        self._cropped = cropped

    @cached_property
    def _finder(self) -> FaceFinder:
        return FaceFinder()

    @cached_property
    def _model(self) -> ExpressionModel:
        return ExpressionModel()

    def read(self, picture: Image) -> Expression:
        if self._cropped:
            crop = as_crop(picture)
        elif len(faces := self._faces(picture)) == 1:
            crop = crop_face(picture, faces[0])
        else:
            return Expression(withheld=MANY_FACES if faces else NO_FACE)
        if reason := outside_training(crop):
            return Expression(withheld=reason)
        return Expression(self._model.probabilities(crop.pixels))

    def _faces(self, picture: Image) -> list[Face]:
        whole = whole_view(picture)
        return self._finder.find(picture, [whole]) or self._finder.find(picture, tiles(picture))
