"""What a channel's name and unit say about it."""

import re
from collections.abc import Sequence

UV_PER_UNIT = {"nv": 1e-3, "uv": 1.0, "µv": 1.0, "μv": 1.0, "microvolts": 1.0, "mv": 1e3, "v": 1e6}
MARKER = re.compile(r"markers?\d*|trig(ger)?|status|stim?\d*|events?")
HORIZONTAL = re.compile(r"(eog|eye|gaze)?(h|x|horizontal)(eog?)?(deg|uv|mv|counts|px)?")
VERTICAL = re.compile(r"(eog|eye|gaze)?(v|y|vertical)(eog?)?(deg|uv|mv|counts|px)?")


def plain(name: str) -> str:
    """A name without its case and punctuation."""
    return re.sub(r"[\W_]", "", name.lower())


def uv_per_unit(unit: str) -> float | None:
    return UV_PER_UNIT.get(unit.strip().lower())


def is_marker(name: str) -> bool:
    return bool(MARKER.fullmatch(plain(name)))


def is_stimulus(name: str) -> bool:
    return plain(name) in ("stimulusdeg", "stimulus", "target", "targetdeg")


def says_eye(name: str) -> bool:
    return bool(HORIZONTAL.fullmatch(plain(name)) or re.search("eog|eye", plain(name)))


def eye_columns(names: Sequence[str]) -> tuple[int | None, int | None]:
    """The horizontal and the vertical channel: by name where any is named so, or else the first and the second."""
    horizontal, vertical = (
        next((n for n, name in enumerate(names) if pattern.fullmatch(plain(name))), None)
        for pattern in (HORIZONTAL, VERTICAL)
    )
    if horizontal is not None:
        return horizontal, vertical
    others = [n for n, name in enumerate(names) if n != vertical and not is_stimulus(name) and not is_marker(name)]
    others = [n for n in others if says_eye(names[n])] or others
    first, second, *_ = *others, None, None
    return first, second if vertical is None else vertical


def in_degrees(name: str, unit: str) -> bool:
    return unit.strip().lower() in ("deg", "degree", "degrees", "°") or plain(name).endswith("deg")
