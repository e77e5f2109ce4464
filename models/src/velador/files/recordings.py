"""The one way in for every recording: the format is told from the content, not from the name."""

import os
from dataclasses import replace
from pathlib import Path

from velador.errors import InputError
from velador.files.brainvision import is_brainvision, read_brainvision
from velador.files.columns import Options
from velador.files.edf import is_edf, read_edf
from velador.files.intervals import is_hrm, read_hrm
from velador.files.loggers import recording_of_text
from velador.files.tables import read_table
from velador.files.text import read_head
from velador.signals import Recording


def read_recording(
    path: str | os.PathLike[str], rate_hz: float | None = None, unit: str | None = None, column: str | None = None
) -> Recording:
    """Read any supported file.

    `rate_hz` serves files that carry no time, and `unit` channels or intervals that state none. `column` says which
    of a table's columns to read, where several could be the intervals.
    """
    path = Path(path)
    if rate_hz is not None and not 0 < rate_hz <= 1e6:
        raise InputError(f"A sampling rate must be above 0 and at most 1,000,000 Hz, not {rate_hz}.")
    head = read_head(path)
    if is_edf(head):
        recording = read_edf(path)
    elif is_brainvision(head) or (path.suffix.lower() == ".eeg" and path.with_suffix(".vhdr").is_file()):
        recording = read_brainvision(path)
    elif is_hrm(head):
        recording = read_hrm(path)
    else:
        recording = recording_of_text(read_table(path), Options(rate_hz, unit, column))
    channels = tuple(channel.with_unit(channel.unit or unit or "") for channel in recording.channels)
    return replace(recording, channels=channels, events=tuple(sorted(recording.events, key=lambda event: event.t_s)))
