"""Runs a model on the other monitors' readings."""

from typing import cast

import msgspec
import numpy as np

from velador.learn import model_file
from velador.learn.model import Model, Prediction
from velador.learn.streams import Joiner, Moment, kind_of
from velador.readings import Reading, Source, Value

STALE_S = 90.0
REMINDER_S = 30.0
COLLECTING_BASELINE = "collecting this person's baseline: they should be at rest"
AFTER_BASELINE = "waiting for a window that starts after the baseline"


def shipped_models() -> list[Model]:
    """The packaged models that are on by default: the published rule, and any other that beats chance."""
    models = [model_file.shipped(name) for name in ("valence", "arousal")]
    return [model for model in models if not (model.evidence and model.evidence.shortfall())]


class PersonalBaseline(msgspec.Struct, frozen=True):
    model: str
    mean: list[float]
    start_s: float
    end_s: float
    version: int = 1


def restored(data: bytes | None, model: Model) -> PersonalBaseline | None:
    """A stored baseline that is damaged, or is another model's, is collected again."""
    try:
        baseline = msgspec.json.decode(data or b"", type=PersonalBaseline)
    except msgspec.DecodeError:
        return None
    fits = (baseline.version, baseline.model, len(baseline.mean)) == (1, model.card.id, len(model.features))
    return baseline if fits else None


class InferenceMonitor:
    """One model for one stay. `baseline` is what an earlier monitor of the same stay collected."""

    def __init__(self, model: Model, baseline: bytes | None = None) -> None:
        self.model = model
        self._joiner = Joiner((feature.name for feature in model.features), model.event)
        self._source = cast(Source, model.features[0].name.split(".")[0])
        self._baseline = restored(baseline, model)
        self._resting: list[tuple[Moment, list[float]]] = []
        self._stale_at_s: float | None = None

    @property
    def baseline(self) -> bytes | None:
        """To be stored with the stay, once it has been collected."""
        return None if self._baseline is None else msgspec.json.encode(self._baseline)

    def feed(self, reading: Reading) -> list[Reading]:
        if moment := self._joiner.feed(reading):
            self._stale_at_s = moment.end_s + STALE_S
            return [self._report(moment.end_s, self._infer(moment))]
        if self._stale_at_s is None:
            # A bed without the sensor hears nothing of a shipped model, but a site must learn why its own is idle.
            if reading.source == self._source or self.model.kind == "state":
                self._stale_at_s = reading.t_s + STALE_S
        elif reading.t_s >= self._stale_at_s:
            self._stale_at_s = reading.t_s + REMINDER_S
            streams = dict.fromkeys(kind_of(stream).replace(".", " ") for stream in self._joiner.streams)
            return [self._report(reading.t_s, Prediction(None, withheld=f"no recent {' and '.join(streams)} reading"))]
        return []

    def _infer(self, moment: Moment) -> Prediction:
        if reason := self._unusable(moment):
            return Prediction(None, withheld=reason)
        values = [cast(float, moment.value(feature.name)) for feature in self.model.features]
        if self.model.baseline is None:
            return self.model.predict(np.array([values]))[0]
        if self._baseline is None:
            self._collect(moment, values, self.model.baseline.windows)
        if self._baseline is None:
            return Prediction(None, withheld=COLLECTING_BASELINE)
        if (
            moment.start_s < self._baseline.end_s and moment.end_s > self._baseline.start_s
        ) or moment.end_s == self._baseline.end_s:
            return Prediction(None, withheld=AFTER_BASELINE)
        return self.model.predict(np.array([values]) - self._baseline.mean)[0]

    def _unusable(self, moment: Moment) -> str | None:
        if moment.withheld:
            return moment.withheld
        for stream, reading in moment.readings.items():
            window = self.model.windows.get(kind_of(stream))
            if window and (reason := window.mismatch(reading.values)):
                # The signal that fills the window is the baseline, so this is when the person should rest.
                is_resting = self.model.baseline and not self._baseline
                is_filling = window.is_longer_than(moment.window_s(stream) or 0)
                return f"{COLLECTING_BASELINE} ({reason})" if is_resting and is_filling else reason
        missing = [feature.name for feature in self.model.features if moment.value(feature.name) is None]
        return f"the signal does not support {missing[0]}" if missing else None

    def _collect(self, moment: Moment, values: list[float], windows: int) -> None:
        self._resting.append((moment, values))
        if len(self._resting) >= windows:
            mean = np.mean([row for _, row in self._resting], axis=0).tolist()
            self._baseline = PersonalBaseline(self.model.card.id, mean, self._resting[0][0].start_s, moment.end_s)
            self._resting.clear()

    def _report(self, t_s: float, prediction: Prediction) -> Reading:
        values: dict[str, Value] = {} if prediction.withheld else {"label": prediction.label}
        if prediction.probability is not None:
            values["probability"] = prediction.probability
        return Reading(t_s, self.model.kind, self._source, values, prediction.withheld, model=self.model.card.id)
