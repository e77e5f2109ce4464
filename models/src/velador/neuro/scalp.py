"""What a 10-10 name says about an electrode: where it is, and whether it is an EEG electrode at all."""

import re

import numpy as np

from velador.neuro.channels import is_marker, plain

OLD_NAMES = {"t3": "t7", "t4": "t8", "t5": "p7", "t6": "p8", "m1": "tp9", "m2": "tp10", "a1": "t9", "a2": "t10"}
# Each row's distance in front of Cz, in tenths of the way from nasion to inion.
ROWS = {"fp": 4, "af": 3, "f": 2, "fc": 1, "ft": 1, "c": 0, "t": 0, "cp": -1, "tp": -1, "p": -2, "po": -3, "o": -4}
EYE = re.compile(r".*eog.*|[hv]eo[lrud]?|[lr]oc|eye.*|[si]o[12]|lo[12]")
NOT_EEG = re.compile(
    r".*(aux|ecg|ekg|emg|resp|ppg|pleth|accel|gyro|digital|analog|gsr|temp|other|battery).*|cb[12]|erg\d"
)


def site(name: str) -> str:
    """`EEG Fp1-REF`, `RAW_TP9` and `Cz..` are named for their sites."""
    word = plain(re.sub(r"^(eeg|raw)[\W_]+(?=[a-z])|-(ref|le|ar|avg|[am][12])$", "", name.strip().lower()))
    return OLD_NAMES.get(word, word)


def position(name: str) -> tuple[float, float] | None:
    """Seen from above, nose up, with Cz at the origin and Fpz, T7 and Oz on a circle of radius 0.8."""
    match = re.fullmatch(r"([a-z]+?)(z|[1-9]|10)", site(name))
    if not match or match[1] not in ROWS:
        return None
    row, number = ROWS[match[1]], 0 if match[2] == "z" else int(match[2])
    side = -1 if number % 2 else 1
    out = (number + 1) // 2 / (1 if abs(row) == 4 else 4)  # 0 on the midline and 1 on the circle
    rim = 0.8 * np.array([side * np.cos(row * np.pi / 10), np.sin(row * np.pi / 10)])
    x, y = rim * out if out > 1 else (rim[0] * out, 0.2 * row + (rim[1] - 0.2 * row) * out**2)
    return (float(x), float(y)) if out <= 1.25 else None


def is_eye_channel(name: str) -> bool:
    return bool(EYE.fullmatch(plain(name)))


def is_near_eyes(name: str) -> bool:
    x, y = position(name) or (0, 0)
    return is_eye_channel(name) or y > 0.55 or (y > 0.2 and np.hypot(x, y) > 0.79)


def is_other_signal(name: str) -> bool:
    return is_marker(name) or bool(NOT_EEG.fullmatch(plain(name)))
