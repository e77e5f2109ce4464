"""A recording of the eyes, measured as what it is: a step test, an eye tracker's gaze, or free EOG."""

import re
from collections.abc import Sequence

import numpy as np

from velador.errors import InputError
from velador.neuro.channels import eye_columns, in_degrees, is_stimulus, plain, says_eye
from velador.neuro.gaze import NO_VELOCITIES, VELOCITY_RATE_HZ, Viewing, eog_saccades, gaze_saccades
from velador.neuro.main_sequence import fit_main_sequence
from velador.neuro.step_test import NOT_DEGREES, StepTest, headline, median, run_step_test, step_test_values
from velador.signals import Channel, Floats, Recording

ChannelNames = tuple[str | None, str | None]


def measure_eyes(
    recording: Recording, deg_per_unit: float | None = None, names: ChannelNames = (None, None)
) -> StepTest | Viewing:
    """`deg_per_unit` serves channels that are not in degrees, and `names` says which are horizontal and vertical."""
    stimulus = next((channel for channel in recording.channels if is_stimulus(channel.name)), None)
    horizontal, vertical = eye_channels(recording.channels, names)
    if not (main := horizontal or vertical) or (stimulus and not horizontal):
        raise InputError("No channel holds the eyes' position. It takes x_deg and y_deg, eog_deg, or eog_h.")
    scale = 1.0 if in_degrees(main.name, main.unit) else deg_per_unit
    across, down = (None if channel is None else beside(main, channel) for channel in (horizontal, vertical))
    is_gaze = bool(re.match("(gaze|eye)?[xy](?!eo)", plain(main.name)))
    if stimulus and not in_degrees(stimulus.name, stimulus.unit):
        return StepTest(NOT_DEGREES)
    if stimulus:
        return run_step_test(beside(main, stimulus), main.samples, main.rate_hz, scale, None if is_gaze else down)
    if not is_gaze:
        return eog_saccades(across, down, main.rate_hz, scale)
    if not scale:
        raise InputError(f"{main.name!r} is not in degrees. Name the columns x_deg and y_deg, or give --deg-per-unit.")
    x_deg, y_deg = (np.zeros(len(main.samples)) if axis is None else axis * scale for axis in (across, down))
    return gaze_saccades(x_deg, y_deg, main.rate_hz)


def eye_channels(channels: Sequence[Channel], names: ChannelNames) -> list[Channel | None]:
    own = [channel.name for channel in channels]
    listed = ", ".join(name[:40] for name in own[:16]) or "none"
    if any(names):
        by_name = {plain(channel.name): channel for channel in channels}
        for name in names:
            if name and plain(name) not in by_name:
                raise InputError(f"No channel is named {name!r}. The channels are: {listed}.")
        return [by_name[plain(name)] if name else None for name in names]
    columns = eye_columns(own)
    is_guess = columns[0] is not None and not says_eye(own[columns[0]])
    if is_guess and sum(not is_stimulus(name) for name in own) > 2:
        raise InputError(f"No channel is named as the eyes'. Choose one with --horizontal. The channels are: {listed}.")
    return [None if n is None else channels[n] for n in columns]


def beside(main: Channel, other: Channel) -> Floats:
    """The other channel's samples, at the main one's rate."""
    samples = other.samples
    if other.rate_hz == main.rate_hz:
        return samples
    rows = np.arange(len(main.samples)) * other.rate_hz / main.rate_hz
    return samples[np.minimum((rows + 1e-6).astype(np.intp), len(samples) - 1)]


def calibrate(recording: Recording, names: ChannelNames = (None, None)) -> float:
    """Degrees per unit, from a recording in which the eyes follow a stepping target."""
    test = measure_eyes(recording, None, names)
    if not isinstance(test, StepTest) or not test.deg_per_unit:
        raise InputError(f"It cannot serve as a calibration: {test.withheld or 'it has no stimulus_deg channel'}.")
    return test.deg_per_unit


def eye_values(result: StepTest | Viewing) -> dict[str, object]:
    """Every key is there for either kind, so that scripts need not ask which it was."""
    if isinstance(result, StepTest):
        return {
            "kind": "step_test",
            "withheld": result.withheld,
            **step_test_values([result]),
            "deg_per_unit": result.deg_per_unit,
            "self_calibrated": result.self_calibrated,
            "polarity": result.polarity,
            "decay_s": result.decay_s and round(result.decay_s, 2),
            "notes": result.set_up(),
        }
    saccades = result.saccades or []
    return {
        "kind": "free_viewing",
        "withheld": result.withheld,
        **dict.fromkeys(headline([])),
        "peak_velocity_deg_s": median(saccade.peak_velocity_deg_s for saccade in saccades),
        "amplitude_deg": median(saccade.amplitude_deg for saccade in saccades),
        "seen_s": round(result.seen_s, 2),
        "saccades_per_min": None if result.withheld else round(60 * len(saccades) / result.seen_s, 1),
        "blinks": result.blinks,
        "main_sequence": fit_main_sequence(saccades),
        "saccades": result.saccades,
        "notes": [NO_VELOCITIES] if result.rate_hz < VELOCITY_RATE_HZ else [],
    }
