"""BrainVision: a .vhdr header that names a data file and a marker file."""

import configparser
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from velador.errors import InputError
from velador.files.text import TRUNCATED, read_bytes, read_text
from velador.signals import Channel, Event, Floats, Recording

SAMPLE_TYPES = {"INT_16": "<i2", "UINT_16": "<u2", "INT_32": "<i4", "IEEE_FLOAT_32": "<f4"}
Sections = dict[str, dict[str, str]]


def is_brainvision(head: bytes) -> bool:
    return head.replace(b" ", b"").removeprefix(b"\xef\xbb\xbf").startswith(b"BrainVision")


def read_brainvision(path: Path) -> Recording:
    try:
        return decode(path.with_suffix(".vhdr") if path.suffix.lower() in (".vmrk", ".eeg") else path)
    except InputError:
        raise
    except (LookupError, ValueError, ZeroDivisionError, configparser.Error) as error:
        raise InputError(f"{path}: a BrainVision setting is missing or wrong ({error}). Export it again.") from None


def decode(path: Path) -> Recording:
    header = read_sections(path)
    common, notes = header["common infos"], list[str]()
    rate_hz = 1e6 / float(common["samplinginterval"])
    if not 0 < rate_hz < np.inf:
        raise ValueError("SamplingInterval")
    channels = []
    for n, stored in enumerate(read_samples(path, header, notes), 1):
        name, _reference, resolution, unit, *_ = *split_entry(header["channel infos"][f"ch{n}"]), "", "", ""
        channels.append(Channel(name, rate_hz, unit or "µV", partial(scale, stored, float(resolution or 1))))
    events = []
    if name := common.get("markerfile", ""):
        if (markers := companion(path, name)).is_file():
            events = read_markers(markers, rate_hz)
        else:
            notes.append(f"its marker file {markers.name} is missing, so it has no events")
    return Recording(tuple(channels), tuple(events), tuple(notes))


def read_sections(path: Path) -> Sections:
    content = path.read_bytes().split(b"[Comment]")[0]  # free text from there on
    text = content.decode("utf-8" if b"codepage=utf-8" in content.lower() else "cp1252", errors="replace")
    parser = configparser.ConfigParser(interpolation=None, strict=False, delimiters="=", allow_no_value=True)
    parser.read_string(text.partition("\n")[2])
    return {name.lower(): dict(section) for name, section in parser.items()}


def split_entry(entry: str) -> list[str]:
    return [field.replace(r"\1", ",") for field in entry.split(",")]


def companion(header: Path, name: str) -> Path:
    """People rename the three files together, and leave the old names in the header."""
    named = header.with_name(PureWindowsPath(name).name.replace("$b", header.stem))
    renamed = header.with_suffix(named.suffix)
    return renamed if renamed.is_file() and not named.is_file() else named


def read_samples(path: Path, header: Sections, notes: list[str]) -> NDArray[Any]:
    """A row a channel."""
    common = header["common infos"]
    if common["dataformat"].upper() == "ASCII":
        return read_ascii(companion(path, common["datafile"]), header)
    sample_type = np.dtype(SAMPLE_TYPES[header["binary infos"]["binaryformat"].upper()])
    if header["binary infos"].get("usebigendianorder", "").upper() == "YES":
        sample_type = sample_type.newbyteorder()
    content, channels = read_bytes(companion(path, common["datafile"]), notes), int(common["numberofchannels"])
    count, spare = divmod(len(content), channels * sample_type.itemsize)
    samples = content[: len(content) - spare].view(sample_type)
    is_cut = spare or count < int(common.get("datapoints", 0))
    if common.get("dataorientation", "").upper() != "VECTORIZED":
        notes += [TRUNCATED] if is_cut else []
        return samples.reshape(count, channels).T
    if is_cut:
        raise InputError(f"{path}: the data is truncated, and stored channel by channel. Copy it again.")
    return samples.reshape(channels, count)


def read_ascii(path: Path, header: Sections) -> Floats:
    common, form = header["common infos"], header["ascii infos"]
    lines = read_text(path).replace(form.get("decimalsymbol", "."), ".").splitlines()[int(form.get("skiplines", 0)) :]
    rows = np.loadtxt([" ".join(line.split()[int(form.get("skipcolumns", 0)) :]) for line in lines], ndmin=2)
    samples = rows if common.get("dataorientation", "").upper() == "VECTORIZED" else rows.T
    if len(samples) != int(common["numberofchannels"]):
        raise ValueError("NumberOfChannels")
    return samples


def scale(stored: NDArray[Any], resolution: float) -> Floats:
    return stored.astype(np.float64) * resolution


def read_markers(path: Path, rate_hz: float) -> list[Event]:
    entries = map(split_entry, read_sections(path).get("marker infos", {}).values())
    return [
        Event((int(position) - 1) / rate_hz, f"{kind}/{text}" if text else kind, duration_s(rest, rate_hz))
        for kind, text, position, *rest in entries
        if (kind, int(position)) != ("New Segment", 1)
    ]


def duration_s(fields: list[str], rate_hz: float) -> float:
    points = int(fields[0] or 0) if fields else 0
    return points / rate_hz if points > 1 else 0.0
