from pathlib import Path

import numpy as np

from velador.broker_address import BrokerAddress
from velador.readings import Reading
from velador.signals import Chunk
from velador_node.analysis import Analysis, Guarded
from velador_node.settings import Settings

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


def test_a_feed_too_slow_for_its_monitor_is_named():
    analysis = Analysis(["ppg"], SETTINGS, inference=False)
    assert analysis.feed("ppg", Chunk(0, 2, np.zeros((4, 1)), ("ppg",))) == []
    assert "2 samples a second" in analysis.problem("ppg")


def test_without_the_inference_scope_no_expression_model_is_loaded():
    analyses = [Analysis(["camera"], SETTINGS, inference) for inference in (False, True)]
    for analysis in analyses:
        analysis.stop()
    assert [len(analysis.cards) for analysis in analyses] == [0, 1]
