"""Files as other devices, versions and languages write them."""

import json

import numpy as np
import pytest
from tests.pulse.synthetic import beat_times, pulse_wave

from velador.errors import InputError
from velador.files.recordings import read_recording
from velador.files.tables import read_table
from velador.pulse.channels import beats_in
from velador.pulse.hrv import measure_hrv

RR_MS = (800 + 60 * np.random.default_rng(0).normal(size=80)).round().astype(int)
ENDS_MS = np.cumsum(RR_MS)
WAVE = (500 + 200 * pulse_wave(beat_times(30, 72), 30, 64)).round(2)
T = np.arange(len(WAVE)) / 64


@pytest.fixture
def save(tmp_path):
    def write(header, *columns, separator=","):
        rows = (separator.join(map(str, row)) for row in zip(*columns, strict=True))
        (tmp_path / "r.csv").write_text("\n".join([header, *rows, ""]), encoding="utf-8")
        return tmp_path / "r.csv"

    return write


@pytest.mark.parametrize(
    ("header", "columns"),
    [
        ("2022-03-09 14:36:34\n64.0", [WAVE]),
        ("My E4\n1646836594.00\n64.0", [WAVE]),
        ("time_s,ppg_calibrated", [T, WAVE]),
        ("time_s,IR Value,temperature", [T, WAVE, T * 0]),
        ("time_s,ppg\n,-", [T, WAVE]),
        ("'Elapsed time','PLETH','II'\n'hh:mm:ss.mmm','NU','mV'", [[f"'0:{t:09.6f}'" for t in T], WAVE, T * 0]),
    ],
)
def test_each_wave_gives_its_rate(save, header, columns):
    beats, channel = beats_in(read_recording(save(header, *columns)))
    assert (channel.rate_hz, channel.samples.tolist()) == (64, WAVE.tolist())
    assert measure_hrv(beats).mean_hr_bpm == pytest.approx(72, abs=0.5)


@pytest.mark.parametrize(
    ("header", "columns", "options"),
    [
        ("RR (1/1024 s)", [RR_MS * 1.024], {}),
        ("time_s,RR [ms],hr\n,ms,-", [ENDS_MS / 1000, RR_MS, RR_MS * 0], {}),
        ("time_s,type", [np.r_[0, ENDS_MS] / 1000, ["N"] * 81], {}),
        ("peak", [np.r_[0, ENDS_MS] * 2], {"rate_hz": 2000}),
        ("peak", [np.r_[0, ENDS_MS]], {"unit": "ms"}),
        ("ecg,rr", [np.arange(800) % 7, [RR_MS[n // 10] if n % 10 == 0 else "" for n in range(800)]], {"column": "rr"}),
    ],
)
def test_each_list_gives_its_intervals(save, header, columns, options):
    beats = read_recording(save(header, *columns), **options).beats
    np.testing.assert_allclose(beats.intervals_ms[beats.usable], RR_MS)


@pytest.mark.parametrize(
    ("header", "columns", "cause"),
    [
        ("signal,ibi", [np.resize(WAVE, 1600), RR_MS.repeat(20)], "each tick of a clock"),
        ("time_s,rr", [range(60), RR_MS[np.searchsorted(ENDS_MS, 1000 * np.arange(60))]], "each tick of a clock"),
        ("peak", [ENDS_MS * 360 // 1000], "sample numbers"),
        ("time_s,rr,hr", [ENDS_MS / 1000, [f"{ms} ms" for ms in RR_MS], RR_MS / 9], "where a number belongs"),
        ("RR (samples)", [RR_MS // 2], "counts samples"),
        ("rr", [[f"{ms:,}".replace(",", ".") for ms in RR_MS + 180]], "groups thousands"),
        ("", [1646836594 + ENDS_MS], "does not hold beat intervals"),
        ("", [np.r_[60_000, WAVE]], "like a pulse wave"),
        ("1646836594.00\n64.0", [[*WAVE, "(1.5)", *WAVE]], "where a number belongs"),
    ],
)
def test_numbers_that_are_no_intervals_are_not_read_as_such(save, header, columns, cause):
    with pytest.raises(InputError, match=cause):
        read_recording(save(header, *columns))


@pytest.mark.parametrize(("name", "good", "bad"), [("valid", "Y", "N"), ("ok", 1, 0), ("blocker", "false", "true")])
def test_marked_and_negative_intervals_are_unusable(save, name, good, bad):
    beats = read_recording(save(f"rr,{name}", [*RR_MS[:79], -1], [bad] + [good] * 79)).beats
    assert np.flatnonzero(~beats.usable).tolist() == [0, 79]


def test_a_choice_among_intervals_is_told(save):
    assert "rr, ibi" in read_recording(save("rr,ibi", RR_MS, RR_MS + 9)).notes[0]


def test_an_old_ganglion_file_with_decimal_commas(save):
    cells, stamps = [str(value).replace(".", ",") for value in WAVE], np.arange(len(WAVE))
    header = "%OpenBCI Raw EEG Data\n%\n%Sample Rate = 200.0 Hz"
    path = save(header, stamps % 201, *[cells] * 7, ["12:00:53.329"] * len(WAVE), stamps, separator=", ")
    channels = read_recording(path).channels
    assert [channel.unit for channel in channels] == ["µV"] * 4 + ["g"] * 3
    assert channels[3].samples.tolist() == WAVE.tolist()


def test_two_opensignals_devices_keep_their_channels_apart(save):
    device = {"sensor": ["RAW"], "column": ["nSeq", "CH1"], "label": ["CH1"], "sampling rate": 64, "resolution": [16]}
    header = f"# OpenSignals Text File Format\n# {json.dumps({'a': device, 'b': device})}\n# EndOfHeader"
    counter = range(len(T))
    channels = read_recording(save(header, counter, T, counter, WAVE, separator="\t")).channels
    assert [channel.name for channel in channels] == ["CH1", "CH1 4"]


@pytest.mark.parametrize(("separator", "text"), [(",", "left; rested"), (",", "a|b"), (";", "1,2,3"), ("\t", "a, b")])
def test_another_separator_in_a_text_cell(save, separator, text):
    table = read_table(save(separator.join("pnx"), ["P1"] * 9, [text] * 9, range(9), separator=separator))
    assert (table.names, table.text("n")[0]) == (("p", "n", "x"), text)
