"""Where a face lies in a frame. Points are complex numbers, x + iy, so that turning and scaling is one product."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

Image = NDArray[np.uint8]
Points = NDArray[np.complex128]


@dataclass(frozen=True, slots=True)
class Pose:
    """A square in the frame. In its own coordinates it runs from -0.5 to 0.5, and the face in it is upright."""

    centre: complex
    side: complex  # its top edge, from left to right

    @property
    def size_px(self) -> float:
        return abs(self.side)

    def within(self, points: Points) -> Points:
        """Points of the frame, in the square's own coordinates."""
        return (points - self.centre) / self.side

    def scaled(self, factor: complex) -> "Pose":
        return Pose(self.centre, self.side * factor)

    def distance(self, other: "Pose") -> float:
        """The furthest that a point on this face's outline lies from its place on the other's, in face sizes."""
        return (abs(other.centre - self.centre) + abs(other.side - self.side) / 2) / self.size_px


def cut(frame: Image, pose: Pose, px: int, border: int = cv2.BORDER_REPLICATE) -> Image:
    """The pose's square, upright, as an image of `px` by `px`."""
    step, centre = pose.side / px, pose.centre
    if (factor := int(abs(step))) > 1:  # interpolation alone would skip pixels, and with them part of the pulse
        reach = (abs(pose.side.real) + abs(pose.side.imag)) / 2 + factor
        top, bottom = block_bounds(centre.imag, reach, frame.shape[0], factor)
        left, right = block_bounds(centre.real, reach, frame.shape[1], factor)
        if bottom > top and right > left:
            size = (right - left) // factor, (bottom - top) // factor
            frame = np.asarray(cv2.resize(frame[top:bottom, left:right], size, interpolation=cv2.INTER_AREA), np.uint8)
            step, centre = step / factor, (centre - complex(left, top) - (factor - 1) * (0.5 + 0.5j)) / factor
    corner = centre - step * (px - 1) * (0.5 + 0.5j)
    matrix = np.array([[step.real, -step.imag, corner.real], [step.imag, step.real, corner.imag]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return np.asarray(cv2.warpAffine(frame, matrix, (px, px), flags=flags, borderMode=border), np.uint8)


def block_bounds(middle: float, reach: float, length: int, block: int) -> tuple[int, int]:
    """Whole blocks around `middle`, on a grid that stays put as the face moves."""
    return max(0, int((middle - reach) // block)) * block, min(
        length // block, int((middle + reach) // block) + 1
    ) * block


def grid(px: int) -> Points:
    """The pixel centres of a cut image, in its pose's own coordinates."""
    line = (np.arange(px) + 0.5) / px - 0.5
    return np.asarray(line + 1j * line[:, None], np.complex128)


def grey(image: Image) -> Image:
    return np.asarray(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), np.uint8)
