"""EDF, EDF+ and BDF.

edfio, which the tests compare against, decodes a whole BDF at once and keeps the start of each data record private.
A day-long or discontinuous file needs both done otherwise.
"""

import re
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from velador.errors import InputError
from velador.files.markers import trigger_events
from velador.files.text import TRUNCATED, read_bytes
from velador.files.timing import check_length
from velador.signals import Channel, Event, Floats, Recording

Bytes = NDArray[np.uint8]
EDF_MAGIC, BDF_MAGIC = b"0       ", b"\xffBIOSEMI"
BLOCK_BYTES, NUMBERS_START = 256, 168
FIELD_BYTES = (16, 80, 8, 8, 8, 8, 8, 80, 8)
ANNOTATION_LABELS = ("EDF Annotations", "BDF Annotations")
ANNOTATION_LIST = re.compile(rb"([-+]\d+(?:\.\d*)?)(?:\x15(\d+(?:\.\d*)?))?\x14([^\x00]*)")
UTF8_MICRO = re.compile("Âµ|Î¼")  # the header should be ASCII
TRIGGER_BITS = 0xFFFF  # the bits above them report on the amplifier


@dataclass(frozen=True)
class Signal:
    label: str
    unit: str
    gain: float
    offset: float
    per_record: int


def is_edf(head: bytes) -> bool:
    is_one_block = b"\n" not in head[NUMBERS_START:BLOCK_BYTES]  # a table too can start with a zero and spaces
    return head.startswith(BDF_MAGIC) or (head[:8].replace(b"\0", b" ") == EDF_MAGIC and is_one_block)


def read_edf(path: Path) -> Recording:
    notes: list[str] = []
    content = read_bytes(path, notes)
    try:
        signals, header_bytes, promised, record_s = decode_header(content)
    except ValueError:
        raise InputError(f"{path}: the EDF header is damaged or cut short. Export or copy the file again.") from None
    width = 3 if bytes(content[:8]) == BDF_MAGIC else 2
    ends = np.cumsum([signal.per_record * width for signal in signals])
    body = content[header_bytes:]
    count, spare = divmod(len(body), int(ends[-1]))
    if not count:
        raise InputError(f"{path}: not one whole data record. Check that the file was saved or copied whole.")
    if 0 < promised < count:  # the recorder stopped before it could count, or something was appended
        notes.append(f"it holds {count} data records where its header says {promised}, and all were read")
    elif (count < promised or (spare and count != promised)) and not notes:
        notes.append(TRUNCATED)
    parts = list(zip(signals, np.hsplit(body[: count * ends[-1]].reshape(count, -1), ends[:-1]), strict=True))
    starts_s, events = decode_annotations([part for signal, part in parts if signal.label in ANNOTATION_LABELS])
    places = record_places(path, starts_s, record_s, count) if bytes(content[195:197]) == b"+D" else None

    channels = []
    for signal, part in parts:
        if signal.label not in ANNOTATION_LABELS and signal.per_record and record_s:
            rate_hz = signal.per_record / record_s
            check_length(path, count * signal.per_record, 0 if places is None else places[-1] * signal.per_record)
            samples = partial(decode_samples, part, width, signal, places)
            channels.append(Channel(signal.label, rate_hz, signal.unit, samples))
            if signal.label.lower() == "status" and width == 3:
                codes = spread((decode_integers(part, width) & TRIGGER_BITS).astype(np.float64), places)
                events += trigger_events(codes, rate_hz)
    return Recording(tuple(channels), tuple(events), tuple(notes))


def decode_header(content: Bytes) -> tuple[list[Signal], int, int, float]:
    """The signals, the header's size, the number of data records that it promises, and a record's seconds."""
    head = bytes(content[:BLOCK_BYTES]).replace(b"\0", b" ")
    count, start, fields = int(head[252:256]), BLOCK_BYTES, []
    record_s = decode_number(head[244:252].decode("latin-1"))
    if count < 1 or len(content) < BLOCK_BYTES * (count + 1) or record_s < 0:
        raise ValueError
    for size in FIELD_BYTES:
        text = bytes(content[start : start + size * count]).decode("latin-1")
        fields.append([text[n * size : (n + 1) * size].strip(" \0") for n in range(count)])
        start += size * count
    signals = [decode_signal(*values) for values in zip(*fields, strict=True)]
    if min(signal.per_record for signal in signals) < 0 or not any(signal.per_record for signal in signals):
        raise ValueError
    stated_bytes = int(head[184:192]) if head[184:192].strip().isdigit() else 0
    return signals, max(stated_bytes, BLOCK_BYTES * (count + 1)), int(head[236:244]), record_s


def decode_signal(label: str, _transducer: str, unit: str, *rest: str) -> Signal:
    low, high, digital_low, digital_high = (0, 0, 0, 0) if label in ANNOTATION_LABELS else map(decode_number, rest[:4])
    if low == high or digital_low == digital_high:  # not calibrated, so its unit means nothing
        return Signal(label, "", 1.0, 0.0, int(rest[5]))
    gain = (high - low) / (digital_high - digital_low)
    return Signal(label, UTF8_MICRO.sub("µ", unit), gain, low - gain * digital_low, int(rest[5]))


def decode_number(field: str) -> float:
    if not np.isfinite(number := float(field.replace(",", "."))):
        raise ValueError
    return number


def decode_integers(part: Bytes, width: int) -> NDArray[np.int16 | np.int32]:
    """A row a data record."""
    if width == 2:
        return np.ascontiguousarray(part).view("<i2")
    padded = np.zeros((len(part), part.shape[1] // 3, 4), np.uint8)
    padded[..., 1:] = part.reshape(len(part), -1, 3)
    return np.asarray(padded.view("<i4")[..., 0] >> 8)


def decode_samples(part: Bytes, width: int, signal: Signal, places: Floats | None) -> Floats:
    records = decode_integers(part, width).astype(np.float64)
    records *= signal.gain
    records += signal.offset
    return spread(records, places)


def spread(records: Floats, places: Floats | None) -> Floats:
    """The records end to end, or each at its place with NaN between them."""
    if places is None:
        return records.ravel()
    per_record = records.shape[1]
    starts = np.rint(places * per_record).astype(np.intp)
    samples = np.full(starts[-1] + per_record, np.nan)
    for start, record in zip(starts, records, strict=True):
        samples[start : start + per_record] = record
    return samples


def record_places(path: Path, starts_s: list[float], record_s: float, count: int) -> Floats | None:
    """Where each record of a discontinuous file starts, in records."""
    if not record_s:
        return None
    places: Floats = np.array(starts_s) / record_s
    if len(places) != count or (np.diff(places) < 0.5).any():
        raise InputError(f"{path}: its data records overlap or lack their start times. Export the file again.")
    return places


def decode_annotations(parts: list[Bytes]) -> tuple[list[float], list[Event]]:
    """Each record's start, and the events, both from the first sample. A record's first list states its start."""
    starts_s: list[float] = []
    events: list[Event] = []
    for part in parts:
        for record in part:
            for n, (onset, duration, texts) in enumerate(ANNOTATION_LIST.findall(record.tobytes())):
                if n == 0 and part is parts[0]:
                    starts_s.append(float(onset))
                t_s = float(onset) - (starts_s[0] if starts_s else 0)
                labels = filter(None, texts.decode(errors="replace").split("\x14"))
                events += [Event(t_s, label, float(duration or 0)) for label in labels]
    return [start_s - starts_s[0] for start_s in starts_s], events
