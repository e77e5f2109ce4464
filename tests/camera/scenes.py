"""Generated scenes and skin traces whose true pulse is known."""

from dataclasses import dataclass

import cv2
import numpy as np

from velador.camera.follower import FaceFollower
from velador.camera.sighting import Sighting
from velador.camera.simulated import BLOOD_BGR, portrait, pulse

PICTURE, ABSORBED = portrait()
FACE_CENTRE, FACE_PX = (133, 132), 116
SKIN_RGB = np.array([180.0, 140.0, 125.0])


@dataclass
class Scene:
    """The simulated portrait. `move`, `light` and `cover` are functions of time."""

    bpm: float | None = 72
    seconds: float = 12
    fps: float = 15
    size: tuple[int, int] = (256, 256)
    face_px: float = FACE_PX
    roll_deg: float = 0
    depth: float = 0.5  # 1 is the demo's pulse; the real clips have about 0.3
    tone: float = 1  # the share of light that the skin returns; the pulse fades with it twice over
    noise: float = 1.5
    move: object = lambda t: (0, 0, 0)  # x and y in pixels, and roll in degrees
    light: object = lambda t: 1  # one gain, or one each for B, G and R, or an image of them
    cover: object = lambda t: False
    seed: int = 0

    def frames(self):
        cv2.setRNGSeed(self.seed)
        skin = ABSORBED[..., 1:2] / np.maximum(PICTURE[..., 1:2], 1) / 0.0077
        still = PICTURE * (1 - skin * (1 - self.tone ** np.float32([1.2, 1, 0.8])))
        absorbed = still * skin * BLOOD_BGR * np.float32(0.01 * self.depth * self.tone**0.5)
        noise = np.empty((*self.size[::-1], 3), np.float32)
        for t in np.arange(0, self.seconds, 1 / self.fps).tolist():
            frame = self.placed(still - absorbed * pulse(t, self.bpm) if self.bpm else still, *self.move(t))
            frame *= np.asarray(self.light(t), np.float32)
            if self.cover(t):
                cv2.circle(frame, (self.size[0] // 2, self.size[1] // 2), int(0.6 * self.face_px), (90, 110, 150), -1)
            cv2.randn(noise.reshape(len(noise), -1), 0, self.noise)
            yield t, cv2.add(frame, noise, dtype=cv2.CV_8U)

    def placed(self, picture, x, y, roll_deg):
        scale = self.face_px / FACE_PX
        if scale < 0.7:
            picture = cv2.GaussianBlur(picture, (0, 0), 0.4 / scale)
        matrix = cv2.getRotationMatrix2D(FACE_CENTRE, self.roll_deg + roll_deg, scale)
        matrix[:, 2] += np.array(self.size) / 2 - FACE_CENTRE + (x, y)
        return cv2.warpAffine(picture, matrix, self.size, borderValue=(95, 100, 105))

    def sightings(self, crops=False):
        return sightings_of(self.frames(), crops)

    def film(self, path, codec="HFYU"):
        writer = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*codec), self.fps, self.size)
        for _, frame in self.frames():
            writer.write(frame)
        writer.release()
        return path


def sightings_of(frames, crops=False):
    follower = FaceFollower(crops)
    return [follower.observe(t_s, frame) for t_s, frame in frames]


def sine(hz, amplitude=1.0):
    return lambda t: amplitude * np.sin(2 * np.pi * hz * t)


def beat_times(seconds, bpm=70, rmssd_ms=35, seed=0):
    """Beats that vary with breathing, with a slower wave and by chance, with about this RMSSD."""
    rng = np.random.default_rng(seed)
    t = np.arange(-2, seconds + 4, 60 / bpm)
    swings = sine(0.25)(t) + 1.5 * sine(0.1)(t) + 0.6 * rng.standard_normal(len(t))
    return -2 + np.cumsum(60 / bpm + swings * rmssd_ms / 1000 / np.diff(swings).std())


def blood(t, beats):
    """A steep rise and a second hump, both shorter in a fast heart."""
    scale = min(1, np.diff(beats).mean() / 0.85)
    since = (t[:, None] - beats[np.clip(np.searchsorted(beats, t)[:, None] + [-2, -1, 0], 0, len(beats) - 1)]) / scale
    return (np.exp(-(((since - 0.15) / 0.11) ** 2)) + 0.4 * np.exp(-(((since - 0.42) / 0.16) ** 2))).sum(1)


def trace(t, wave, noise=0.02, shared_noise=0.0, regions=3, seed=0):
    """Skin colours, as (frames, regions, R G B), that darken with the wave."""
    rng = np.random.default_rng(seed)
    skin = SKIN_RGB * (1 - 0.005 * BLOOD_BGR[::-1] * wave[:, None, None])
    return skin + rng.normal(0, noise, (len(t), regions, 3)) + rng.normal(0, shared_noise, (len(t), 1, 3))


def trace_sightings(t, skin):
    return [Sighting(t_s, None, row, row[0], row[:0]) for t_s, row in zip(t.tolist(), skin, strict=True)]
