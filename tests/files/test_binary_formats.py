import gzip
import json

import edfio
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from velador.errors import InputError
from velador.files.recordings import read_recording
from velador.files.text import TRUNCATED
from velador.signals import Event

WAVE = 100 * np.sin(np.arange(400) / 7)
BRAINVISION = """Brain Vision Data Exchange Header File Version 1.0
[Common Infos]
Codepage=UTF-8
DataFile=old name.eeg
MarkerFile=old name.vmrk
DataFormat=BINARY
DataOrientation={}
NumberOfChannels=2
SamplingInterval=2000
[Binary Infos]
BinaryFormat=INT_16
[Channel Infos]
Ch1=a\\1b,,0.5,mV
Ch2=Cz,,
"""


def edf_bytes(kind=edfio.Edf, signal=edfio.EdfSignal):
    signals = [signal(WAVE, 100, label="Cz", physical_dimension="uV"), signal(WAVE[:40], 10, label="slow")]
    return kind(signals, annotations=[edfio.EdfAnnotation(3.25, 0.5, "señal")]).to_bytes()


@pytest.fixture
def read(tmp_path):
    def write_and_read(content):
        (tmp_path / "file").write_bytes(content)
        return read_recording(tmp_path / "file")

    return write_and_read


@pytest.mark.parametrize(
    "content",
    [edf_bytes(), edf_bytes(edfio.Bdf, edfio.BdfSignal), gzip.compress(edf_bytes())],
    ids=["edf", "bdf", "gzip"],
)
def test_what_edfio_writes_is_read(read, content):
    recording = read(content)
    assert [(c.name, c.rate_hz, c.unit) for c in recording.channels] == [("Cz", 100, "uV"), ("slow", 10, "")]
    np.testing.assert_allclose(recording.channels[0].samples, WAVE, atol=0.01)
    assert (recording.events, recording.notes) == ((Event(3.25, "señal", 0.5),), ())


def test_a_discontinuous_file_keeps_its_gap(read):
    content = edf_bytes().replace(b"EDF+C", b"EDF+D").replace(b"+3\x14\x14", b"+6\x14\x14").replace(b"+3.25", b"+6.25")
    recording = read(content)
    np.testing.assert_allclose(recording.channels[0].samples, np.r_[WAVE[:300], [np.nan] * 300, WAVE[300:]], atol=0.01)
    assert recording.events[0].t_s == 6.25


def test_a_truncated_file_gives_its_whole_records(read):
    recording = read(edf_bytes()[:-30])
    assert (len(recording.channels[0].samples), recording.notes) == (300, (TRUNCATED,))
    with pytest.raises(InputError, match="header is damaged"):
        read(edf_bytes()[:300])


@pytest.mark.parametrize(
    "patch",
    [
        lambda edf: edf[:236] + b"-1      " + edf[244:],
        lambda edf: edf[:256].replace(b" ", b"\0") + edf[256:],
        lambda edf: edf[:9] + b"\n" + edf[10:],
        lambda edf: edf[:184] + b"1280    " + edf[192:1024] + b" " * 256 + edf[1024:],
        lambda edf: edf[:584] + b" " * 8 + edf[592:],
        lambda edf: edf + b"\x1a",
    ],
    ids=["uncounted", "zeros for spaces", "line break", "longer header", "unscaled annotations", "spare byte"],
)
def test_odd_headers_give_the_same_recording(read, patch):
    test_what_edfio_writes_is_read(read, patch(edf_bytes()))


def test_a_unit_in_utf_8_and_a_stale_count(read):
    content = edf_bytes().replace(b"uV ", "µV".encode(), 1)
    recording = read(content[:236] + b"2" + content[237:])
    assert (recording.channels[0].unit, len(recording.channels[0].samples)) == ("µV", 400)
    assert "4 data records where its header says 2" in recording.notes[0]


def test_status_triggers_ignore_the_amplifiers_bits(read):
    status = np.full(400, 1 << 20)
    status[50:55] += 7
    status[200:] += 1 << 16
    full = (-(1 << 23), (1 << 23) - 1)
    content = edfio.Bdf([edfio.BdfSignal(status.astype(float), 100, label="Status", physical_range=full)]).to_bytes()
    assert read(content).events == (Event(0.5, "7"),)


@given(st.integers(0, 1100), st.sampled_from([b"0", b"-1", b"9999", b" ", b"x", b"1e99"]))
def test_a_damaged_edf_is_read_or_refused_clearly(tmp_path_factory, place, damage):
    content, path = bytearray(edf_bytes()), tmp_path_factory.getbasetemp() / "damaged.edf"
    content[place : place + len(damage)] = damage
    path.write_bytes(content)
    try:
        outcome = str(path) if all(len(channel.samples) for channel in read_recording(path).channels) else ""
    except InputError as error:
        outcome = str(error)
    assert str(path) in outcome


@pytest.mark.parametrize("orientation", ["MULTIPLEXED", "VECTORIZED"])
def test_brainvision_with_renamed_files(tmp_path, orientation):
    counts = np.array([[2, 4, 6], [-1, 0, 1]], "<i2")
    (tmp_path / "r.vhdr").write_text(BRAINVISION.format(orientation))
    (tmp_path / "r.eeg").write_bytes((counts.T if orientation == "MULTIPLEXED" else counts).tobytes())
    (tmp_path / "r.vmrk").write_text("Brain Vision\n[Marker Infos]\nMk1=New Segment,,1,1,0\nMk2=Stimulus,S  1,3,1,0\n")
    recording = read_recording(tmp_path / "r.vhdr")
    assert [(c.name, c.rate_hz, c.unit, c.samples.tolist()) for c in recording.channels] == [
        ("a,b", 500, "mV", [1, 2, 3]),
        ("Cz", 500, "µV", [-1, 0, 1]),
    ]
    assert recording.events == (Event(0.004, "Stimulus/S  1"),)


@pytest.mark.parametrize(
    ("orientation", "skipped", "text"),
    [("MULTIPLEXED", "SkipLines=1", "a Cz\n2 -1,5\n4 0\n"), ("VECTORIZED", "SkipColumns=1", "a 2 4\nCz -1,5 0\n")],
)
def test_brainvision_as_text(tmp_path, orientation, skipped, text):
    header = BRAINVISION.format(orientation).replace("BINARY", "ASCII")
    (tmp_path / "r.vhdr").write_text(f"{header}[ASCII Infos]\nDecimalSymbol=,\n{skipped}\n")
    (tmp_path / "r.eeg").write_text(text)
    assert [c.samples.tolist() for c in read_recording(tmp_path / "r.vhdr").channels] == [[1, 2], [-1.5, 0]]


def test_real_files_agree_with_their_reference_values(data, velador):
    folder = data / "neuro/formats"
    for name, truth in json.loads((folder / "expected.json").read_text()).items():
        channels = json.loads(velador("inspect", folder / name, "--json").stdout)["channels"]
        means = [s["mean"] for s in truth.get("signals", [])] or truth.get("mean_uV") or [truth["FP1_mean_uV"]]
        assert [channel["mean"] for channel in channels[: len(means)]] == pytest.approx(means, abs=0.01)
