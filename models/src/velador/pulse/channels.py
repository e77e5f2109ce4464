"""Finds the pulse in a recording: its list of beats, or the channel that holds a pulse wave."""

import re
from collections.abc import Sequence

from velador.errors import InputError
from velador.files.cells import find_name, list_names, name_key
from velador.pulse.beats import LOWEST_RATE_HZ, check_rate, find_beats
from velador.signals import Beats, Channel, Recording

PULSE_NAME = re.compile(r"ppg|pleth|bvp|(^|_)pulse?(_wave|_\d|$)|^(raw_)?(ir|infrared|red|green|blue)(_|$)")
ECG_NAME = re.compile(r"ecg|ekg|^(lead_)?(i|ii|iii|av[rlf]|mlii)$")
RATE_NAME = re.compile(r"bpm|(^|_|heart|pulse)rate")
OTHER_NAME = re.compile(r"eeg|exg|eog|emg|eda|gsr|resp|acc|temp|ambient")
TRIAL_S = 600


def beats_in(recording: Recording, column: str | None = None) -> tuple[Beats, Channel | None]:
    """The beats, and the channel that they came from, if any. Of several pulse channels the cleanest is used."""
    if recording.beats is not None:
        return recording.beats, None
    channels = [named(recording.channels, column)] if column else pulse_channels(recording.channels)
    channel = max(channels, key=cleanliness) if len(channels) > 1 else channels[0]
    if ECG_NAME.search(name_key(channel.name)) and not PULSE_NAME.search(name_key(channel.name)):
        raise InputError(f"{channel.name!r} is an ECG, and beats are found in a pulse wave. Export its RR intervals.")
    if holds_rates(channel):
        raise InputError(f"{channel.name!r} holds rates, which give no beats. Export the pulse wave or the intervals.")
    check_rate(channel.rate_hz)
    return find_beats(channel.samples, channel.rate_hz), channel


def named(channels: Sequence[Channel], column: str) -> Channel:
    names = [channel.name for channel in channels]
    if (name := find_name(names, column)) is None:
        raise InputError(f"no channel is named {column!r}. Give --column one of: {list_names(names)}.")
    return channels[names.index(name)]


def pulse_channels(channels: Sequence[Channel]) -> list[Channel]:
    keys = {channel: name_key(channel.name) for channel in channels}
    waves = [channel for channel in channels if channel.rate_hz >= LOWEST_RATE_HZ and not holds_rates(channel)]
    if likely := [channel for channel in waves if PULSE_NAME.search(keys[channel])]:
        return likely
    if "ambient" in keys.values() and (likely := [c for c in waves if keys[c].startswith("channel_")]):  # Polar's
        return likely
    if set(keys.values()) == {"r", "g", "b"}:  # a fingertip on a camera
        return list(channels)
    if len(channels) == 1 and not OTHER_NAME.search(keys[channels[0]]):
        return list(channels)
    ecg = " An ECG is not one: use its RR intervals." if any(map(ECG_NAME.search, keys.values())) else ""
    names = list_names([channel.name for channel in channels]) or "no channel"
    raise InputError(
        f"no channel is named as a pulse wave.{ecg} Name the wave, or the intervals, with --column. It has: {names}."
    )


def holds_rates(channel: Channel) -> bool:
    """A name of `hr` alone proves nothing: hobby loggers give it to the raw wave."""
    return RATE_NAME.search(name_key(f"{channel.name} {channel.unit}")) is not None


def cleanliness(channel: Channel) -> float:
    beats = find_beats(channel.samples[: round(TRIAL_S * channel.rate_hz)], channel.rate_hz)
    return float(beats.intervals_ms[beats.usable].sum() + beats.intervals_ms[beats.precise].sum())
