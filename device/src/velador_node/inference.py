"""The models that run on a stay's readings: the shipped ones, and the one that the site has deployed."""

from velador.errors import InputError
from velador.learn import model_file
from velador.learn.model import Model
from velador.messages import Deployment
from velador.monitors.inference import InferenceMonitor, shipped_models
from velador.readings import Card, Reading


def checked_model(deployment: Deployment) -> Model | None:
    if deployment.file is None:
        return None
    model = model_file.decode(deployment.file.encode())
    model_file.check_deployable(model)
    if model.card.id != deployment.id:
        raise InputError("the model is not the one that its message names.")
    return model


class Inference:
    def __init__(self, site_model: Model | None, baselines: dict[str, bytes]) -> None:
        self._monitors: dict[str, InferenceMonitor] = {}
        self._stored = baselines
        self.cards: dict[str, Card] = {}
        self.deploy(site_model)

    def deploy(self, site_model: Model | None) -> None:
        models = {model.card.id: model for model in [*shipped_models(), site_model] if model}
        self._monitors = {
            id_: self._monitors.get(id_) or InferenceMonitor(model, self._stored.get(id_))
            for id_, model in models.items()
        }
        self.cards |= {id_: model.card for id_, model in models.items()}

    def feed(self, readings: list[Reading]) -> list[Reading]:
        return [state for r in readings for monitor in self._monitors.values() for state in monitor.feed(r)]

    @property
    def baselines(self) -> dict[str, bytes]:
        return self._stored | {id_: monitor.baseline for id_, monitor in self._monitors.items() if monitor.baseline}
