"""Channels that would spoil an average, each with the reason."""

import numpy as np

from velador.neuro.runs import FAULTY_SHARE, Run
from velador.neuro.scalp import is_eye_channel, is_near_eyes
from velador.neuro.traces import MAD_TO_SD, Singles
from velador.signals import Floats

FLAT_SHARE, NOISY_TIMES = 0.02, 5.0  # of the median channel's amplitude
FEWEST_COMPARED = 6  # on a headband, the channels beside the reference are rightly several times smaller
DENSE_CHANNELS = 16
ALIKE, UNLIKE = 0.7, 0.4


def amplitudes(background: Singles) -> Floats:
    """Each channel's SD, unmoved by its blinks."""
    known = (row[np.isfinite(row)] for row in background[:, :: 1 + background.shape[1] // 5000])
    return np.array([MAD_TO_SD * float(np.median(np.abs(row))) if len(row) else 0.0 for row in known])


def find_bad_channels(run: Run) -> dict[str, str]:
    sizes, lost = amplitudes(run.background), run.faulty.mean(axis=0)
    whole = [n for n, name in enumerate(run.channels) if lost[n] <= FAULTY_SHARE and not is_eye_channel(name)]
    usual = float(np.median(sizes[whole])) if whole else 0.0
    noisy = NOISY_TIMES * usual if len(whole) >= FEWEST_COMPARED else np.inf
    bad = {}
    for name, size, share in zip(run.channels, sizes, lost, strict=True):
        if share > FAULTY_SHARE:
            bad[name] = f"railed, flat or missing in {share:.0%} of trials"
        elif size <= FLAT_SHARE * usual:
            bad[name] = "flat"
        elif size > noisy * (2 if is_near_eyes(name) else 1) and not is_eye_channel(name):
            bad[name] = f"noisy: {size / (usual or size):.0f} times the usual amplitude"
    sound = [n for n in whole if run.channels[n] not in bad]
    return bad | {run.channels[n]: "unlike every other channel" for n in loners(run.background, sizes, sound)}


def loners(background: Singles, sizes: Floats, rows: list[int]) -> list[int]:
    """On a dense cap every electrode resembles some other, unless it has lost contact."""
    if len(rows) < DENSE_CHANNELS:
        return []
    scaled = np.nan_to_num(background[rows, :: 1 + background.shape[1] // 5000] / sizes[rows, None]).clip(-3, 3)
    likeness = np.abs(np.corrcoef(scaled) - np.eye(len(rows))).max(axis=1)
    return [n for n, best in zip(rows, likeness, strict=True) if best < UNLIKE and np.median(likeness) > ALIKE]
