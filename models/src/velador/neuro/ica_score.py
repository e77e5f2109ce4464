"""The independence score of Rojas et al. 2009: how far stimulus and response lie from their independent components.

Departures from the paper, which leaves each of these open:
- the delay is that of the greatest absolute correlation, so that swapped electrodes change nothing;
- signals are z-scored;
- FastICA starts from the best of all rotations, and the least RMSE over the 8 orders and signs is taken.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

from velador.neuro.eog import EyeTrace, count
from velador.neuro.ica import fast_ica, whitener
from velador.neuro.traces import fast_length
from velador.signals import Floats

LONGEST_DELAY_S = 1.5
GAUSSIAN_LOG_COSH = 0.374567


@dataclass(frozen=True)
class IcaScore:
    rmse: float
    correlation: float
    components: Floats  # two rows at 200 Hz, in the order and sign that lie nearest to stimulus and response


def ica_score(stimulus: Floats, trace: EyeTrace) -> IcaScore | None:
    """None where the two are one signal, and so have no second component."""
    delay = best_delay(stimulus, trace.position)
    mixtures = np.array([stimulus[: len(stimulus) - delay], trace.position[delay:]])[:, ~trace.missing[delay:]]
    if not mixtures.size or not mixtures.std(axis=1).all():
        return None
    mixtures = (mixtures - mixtures.mean(axis=1, keepdims=True)) / mixtures.std(axis=1, keepdims=True)
    correlation = float(np.mean(mixtures[0] * mixtures[1]))
    mixtures[1] *= np.sign(correlation) or 1
    white = whitener(mixtures) @ mixtures
    if len(white) < 2:
        return None
    found = fast_ica(white, best_rotation(white)) @ white
    choices = [found[::order] * [[a], [b]] for order, a, b in product((1, -1), repeat=3)]
    errors = [float(np.sqrt(np.mean((mixtures - choice) ** 2))) for choice in choices]
    return IcaScore(min(errors), abs(correlation), choices[int(np.argmin(errors))])


def best_delay(stimulus: Floats, response: Floats) -> int:
    """The first delay at which the correlation peaks: a later one may match the next step, reversed."""
    length = fast_length(len(stimulus) + count(LONGEST_DELAY_S))
    first, second = (np.fft.rfft(signal - signal.mean(), length) for signal in (stimulus, response))
    match = np.fft.irfft(first.conj() * second, length)[: min(count(LONGEST_DELAY_S), len(stimulus) // 2)]
    near_best = int(np.argmax(np.abs(match) >= 0.9 * np.abs(match).max()))
    return near_best + int(np.argmax(match[near_best:] * np.sign(match[near_best])))


def best_rotation(white: Floats) -> Floats:
    """In two dimensions an unmixing is one angle, so the contrast can be tried at all of them."""
    angles = np.linspace(0, np.pi, 60, endpoint=False)
    projections = np.column_stack([np.cos(angles), np.sin(angles)]) @ white[:, :: 1 + white.shape[1] // 2000]
    contrast = (np.log(np.cosh(projections)).mean(axis=1) - GAUSSIAN_LOG_COSH) ** 2
    angle = angles[np.argmax(contrast[:30] + contrast[30:])]
    return np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
