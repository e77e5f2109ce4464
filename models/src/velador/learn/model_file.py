"""The model file: one JSON object with a version, a checksum and the model. Nothing in it is ever run."""

from importlib.resources import files
from typing import Any

import msgspec

from velador.errors import InputError
from velador.learn.classifiers import require
from velador.learn.feature_sets import is_reported
from velador.learn.model import Model, digest
from velador.learn.streams import AVERAGED

FORMAT = "velador-model"
VERSION = 1
MAX_BYTES = 8 * 2**20
MAX_CARD_BYTES = 16 * 2**10
MAX_CLASSES = 20


class Header(msgspec.Struct):
    format: str
    version: int


class Envelope(Header):
    sha256: str
    model: dict[str, Any]


def encode(model: Model) -> bytes:
    content = msgspec.to_builtins(model)
    return within_limit(Envelope(FORMAT, VERSION, digest(content), content))


def within_limit(content: msgspec.Struct) -> bytes:
    data = msgspec.json.encode(content) + b"\n"
    if len(data) > MAX_BYTES:
        raise InputError(f"the model would be over {MAX_BYTES >> 20} MB. Use fewer or shallower trees, or fewer rows.")
    return data


def decode(data: bytes) -> Model:
    if len(data) > MAX_BYTES:
        raise InputError(f"the file is over {MAX_BYTES >> 20} MB, the limit for a model.")
    try:
        header = msgspec.json.decode(data, type=Header)
        require(header.format == FORMAT, f"its format is not {FORMAT}")
        if header.version == VERSION:
            envelope = msgspec.json.decode(data, type=Envelope)
            require(digest(envelope.model) == envelope.sha256, "its contents differ from their checksum")
            return checked(msgspec.convert(envelope.model, Model))
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise InputError(
            f"the model is damaged, or the file is not a model: {error}. Copy it again, or train it again."
        ) from None
    raise InputError(f"the model file has version {header.version}, and this Velador reads {VERSION}. Upgrade Velador.")


def checked(model: Model) -> Model:
    require(2 <= len(set(model.classes)) == len(model.classes) <= MAX_CLASSES, "its classes are not valid")
    require(len(msgspec.json.encode((model.wording, model.classes))) <= MAX_CARD_BYTES, "its card is too long")
    require(model.baseline is None or (model.evidence and model.baseline.windows > 0), "its baseline is incomplete")
    model.classifier.check(len(model.features), len(model.classes))
    return model


def shipped(name: str) -> Model:
    """The packaged "valence" or "arousal" model."""
    return decode((files("velador") / "weights" / f"{name}.json").read_bytes())


def check_deployable(model: Model) -> None:
    if unknown := [feature.name for feature in model.features if feature.categories or not is_reported(feature.name)]:
        raise InputError(
            f"the model needs features that no node reports: {', '.join(unknown[:5])}. "
            "Train it on a table from `velador features`, leaving any added columns out with --ignore."
        )
    if any(feature.name.startswith("eeg.erp.") for feature in model.features) and model.event is None:
        raise InputError(
            "the model does not say which stimulus its ERPs follow. Make its table with `velador features`."
        )
    if any(AVERAGED in window.settings for window in model.windows.values()):
        raise InputError("the model learned from each person's mean, and a node reports windows. Use --per window.")
    if model == shipped("valence"):
        return
    if shortfall := model.evidence.shortfall() if model.evidence else "it was never validated":
        raise InputError(
            f"the model does not beat chance on its own card: {shortfall}. "
            "Only a model that passes its permutation test is deployed; record more people and train it again."
        )
