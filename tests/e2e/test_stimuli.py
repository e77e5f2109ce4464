"""Responses planted in a board's signal, as the host stores them."""

import threading

import numpy as np
import pytest
from tests.neuro import generated

from velador_node.simulators.boards import TextBoard
from velador_node.simulators.ports import serve

RATE_HZ = 200
SCALP = ["Fz", "Cz", "Pz", "P8"]
LATENCY_MS, STEP_DEG, SLOWED_DEG_S = 250, 30, 90


def playing(columns):
    samples = np.column_stack(list(columns.values()))
    return TextBoard(lambda t_s: samples[np.rint(t_s * RATE_HZ).astype(int) % len(samples)], RATE_HZ, tuple(columns))


@pytest.fixture
def boards(site):
    eeg, events = generated.eeg(SCALP, rate_hz=RATE_HZ, noise_uv=1.0)
    marker = generated.marker_codes(events, len(eeg["Pz"]), RATE_HZ)
    stimulus, eye = generated.steps(SLOWED_DEG_S, STEP_DEG, latency_s=LATENCY_MS / 1000, rate_hz=RATE_HZ)
    by_port = {
        site.folder / "eeg": playing(eeg | {"marker": marker}),
        site.folder / "eog": playing({"eog_h": np.rint(512 - 8 * eye), "stimulus_deg": stimulus}),  # raw, and reversed
    }
    done = threading.Event()
    server = threading.Thread(target=serve, args=(by_port, done.is_set))
    server.start()
    yield
    done.set()
    server.join()


@pytest.mark.usefixtures("boards")
def test_a_planted_erp_and_slowed_saccades_reach_the_host(site):
    def shown(kind):
        return [r["values"] for r in site.bed().get("readings", []) if r["kind"] == kind and not r["withheld"]]

    site.host()
    site.node("--person P01 --consent contact --eeg eeg --eeg-unit uV --eog eog")
    site.until(lambda: len(shown("erp")) >= len(SCALP) and shown("step_test"))
    site.stop("bed1")
    site.until(lambda: site.bed()["state"] == "stopped")
    stored = [record for record in site.export() if not record["withheld"]]

    peaks = {r["channel"]: r["values"] for r in stored if r["kind"] == "erp" and r["values"]["event"] == "1"}
    planted_uv = generated.known_erp(SCALP, np.array([0.17, 0.32]))
    planted_uv -= planted_uv.mean(axis=0)  # the average reference
    for channel, peak, at_ms, uv in (("P8", "n170", 170, planted_uv[3, 0]), ("Pz", "p300", 320, planted_uv[2, 1])):
        assert peaks[channel][f"{peak}_ms"] == pytest.approx(at_ms, abs=10)
        assert peaks[channel][f"{peak}_uv"] == pytest.approx(uv, abs=1)
        assert peaks[channel][f"{peak}_clear"]

    *_, test = (record["values"] for record in stored if record["kind"] == "step_test")
    assert test["answered_steps"] == test["steps"] >= 4
    assert test["step_deg"] == STEP_DEG
    assert test["latency_ms"] == pytest.approx(LATENCY_MS, abs=25)
    assert test["peak_velocity_deg_s"] == pytest.approx(SLOWED_DEG_S, rel=0.1)
    assert test["gain"] == pytest.approx(1, abs=0.05)
