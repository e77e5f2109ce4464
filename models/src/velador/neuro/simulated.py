"""Simulated EEG and EOG. Each is a function of time plus fresh noise, so successive calls join up."""

import numpy as np

from velador.signals import Floats

UV_PER_DEG = 12.0
FIXATION_S = 0.9
BLINK_EVERY_S = 4.0


def scatter(numbers: Floats, salt: float) -> Floats:
    """A fixed, random-looking value from 0 to 1 for each whole number."""
    return np.sin((numbers % 100_003) * 12.9898 + salt * 78.233) * 43758.5453 % 1


def eeg_uv(times_s: Floats, channels: int, rng: np.random.Generator) -> Floats:
    """Resting EEG: a 1/f background, and 10 Hz alpha that waxes and wanes and is strongest in the last channels."""
    hz = np.geomspace(0.7, 45, 90) * (1 + 0.04 * scatter(np.arange(90.0), 1))
    phases = 2 * np.pi * scatter(np.arange(90.0 * channels), 2).reshape(90, channels)
    angles = 2 * np.pi * np.outer(times_s, hz)
    background = 1.6 * (np.sin(angles) @ np.cos(phases) + np.cos(angles) @ np.sin(phases))
    alpha = np.sin(2 * np.pi * 10.1 * times_s) * (1 + 0.4 * np.sin(0.83 * times_s) + 0.3 * np.sin(0.17 * times_s))
    return np.asarray(background + np.outer(alpha, np.linspace(10, 22, channels)) + rng.normal(0, 1, background.shape))


def eog_uv(times_s: Floats, rng: np.random.Generator) -> Floats:
    """Horizontal and vertical EOG of someone looking about: 67 saccades and 15 blinks a minute."""
    number = np.floor(times_s / FIXATION_S)
    since_s = times_s - (number + 0.4 * scatter(number, 3)) * FIXATION_S
    old, new = gaze_deg(number - 1), gaze_deg(number)
    duration_s = 0.021 + 0.0022 * np.hypot(*(new - old).T)
    gaze = old + (new - old) * eased(since_s / duration_s)[:, None]
    eog = UV_PER_DEG * gaze + rng.normal(0, 4, gaze.shape)
    return np.asarray(eog + np.outer(blinks(times_s), [10, 280]))


def gaze_deg(number: Floats) -> Floats:
    side = 1 - 2 * (number % 2)
    return np.column_stack([side * (3 + 12 * scatter(number, 4)), 8 * scatter(number, 5) - 4])


def blinks(times_s: Floats) -> Floats:
    """From 0 to 1 and back, during a fixation."""
    number = np.floor(times_s / BLINK_EVERY_S)
    fixation = np.floor((number + 0.25 + 0.45 * scatter(number, 6)) * BLINK_EVERY_S / FIXATION_S)
    since_s = times_s - (fixation + 0.62) * FIXATION_S
    return eased(since_s / 0.09) - eased((since_s - 0.09) / 0.18)


def eased(progress: Floats) -> Floats:
    return np.asarray((1 - np.cos(np.pi * np.clip(progress, 0, 1))) / 2)
