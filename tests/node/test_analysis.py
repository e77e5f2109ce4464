from pathlib import Path

import numpy as np

from velador.broker_address import BrokerAddress
from velador.monitors.ppg import UNEVEN
from velador.readings import Reading
from velador.signals import Chunk
from velador_node.analysis import Analysis, Guarded
from velador_node.settings import Settings
from velador_node.simulators.signals import ppg_counts

SETTINGS = Settings(Path(), "bed1", BrokerAddress("127.0.0.1", 1))


class Brittle:
    def feed(self, number):
        return [Reading(1 / number, "test", "ppg")]


def test_a_monitor_that_fails_is_reported_and_starts_again():
    guarded = Guarded(Brittle)
    first = guarded.monitor
    assert guarded.feed(0) == []
    assert "ZeroDivisionError" in guarded.problem
    assert guarded.monitor is not first
    assert (guarded.feed(2), guarded.problem) == ([Reading(0.5, "test", "ppg")], None)


def test_without_the_inference_scope_no_expression_model_is_loaded():
    analyses = [Analysis(["camera"], SETTINGS, inference) for inference in (False, True)]
    for analysis in analyses:
        analysis.stop()
    assert [len(analysis.cards) for analysis in analyses] == [0, 1]


def test_uneven_sampling_withholds_hrv_but_not_the_heart_rate():
    wave = ppg_counts(np.arange(60 * 100) / 100, 72, np.random.default_rng(0))
    readings = Analysis(["ppg"], SETTINGS, False).feed("ppg", Chunk(0, 100, wave, ("ppg",), even=False))
    last = {reading.kind: reading.withheld for reading in readings}
    assert last == {"heart_rate": None, "hrv": UNEVEN}
