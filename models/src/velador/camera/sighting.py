"""The little that is kept of a frame."""

from dataclasses import dataclass

from velador.camera.geometry import Image
from velador.signals import Floats


@dataclass(frozen=True, slots=True)
class Crop:
    """A grey 48 px face for the expression network."""

    pixels: Image
    size_px: float  # in the frame that it came from
    yaw_deg: float = 0.0


@dataclass(frozen=True, slots=True)
class Sighting:
    """Colours are mean R, G and B from 0 to 255, a row an area. There are none where the face is withheld."""

    t_s: float
    withheld: str | None = None
    skin: Floats | None = None
    rectangle: Floats | None = None  # the paper's region
    background: Floats | None = None
    position: complex = 0j  # how far the head has moved since it was found, in face sizes
    crop: Crop | None = None
