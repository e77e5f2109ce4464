"""Which intervals count: odd ones are left out of a regular rhythm, never out of an irregular one."""

from dataclasses import dataclass

import numpy as np

from velador.pulse.running import running_median, running_sum
from velador.signals import Beats, Flags

SHORTEST_MS, LONGEST_MS = 230, 2500  # 30 to 220 bpm, with room for their variation
NEIGHBOURHOOD = 11
ODD_DEVIATION = 0.2
IRREGULAR_SHARE = 0.05
EPISODE_BEATS, EPISODE_SHARE = 61, 0.15
FEWEST_ODD = 4  # one ectopic beat makes two odd intervals, and is no rhythm


@dataclass(frozen=True)
class Rhythm:
    usable: Flags  # measured, and of a length that a heart can have
    kept: Flags  # usable, and not corrected away
    precise: Flags  # kept, and between two undistorted pulses
    irregular: bool
    episodes: Flags  # usable, and in a stretch that is irregular even if the whole is not


def judge_rhythm(beats: Beats, correct: bool = True) -> Rhythm:
    """A rhythm is irregular when over 5% of its intervals lie more than 20% from the median of the 11 around them."""
    intervals_ms = beats.intervals_ms
    if not intervals_ms.size:
        return Rhythm(beats.usable, beats.usable, beats.usable, False, beats.usable)
    usable = beats.usable & (intervals_ms >= SHORTEST_MS) & (intervals_ms <= LONGEST_MS) if correct else beats.usable
    odd = np.zeros(len(usable), bool)
    measured_ms = intervals_ms[usable]
    odd[usable] = abs(measured_ms / running_median(measured_ms, NEIGHBOURHOOD) - 1) > ODD_DEVIATION
    trusted = usable & np.r_[True, usable[:-1]] & np.r_[usable[1:], True]  # beside a disturbance, blame that
    irregular = bool(odd[trusted].sum() >= FEWEST_ODD and odd[trusted].mean() > IRREGULAR_SHARE)
    episodes = usable & (
        irregular | (running_sum(1.0 * (odd & trusted), EPISODE_BEATS) > EPISODE_SHARE * EPISODE_BEATS)
    )
    if irregular or not correct:
        return Rhythm(usable, usable, usable, irregular, episodes)
    kept = usable & ~odd
    return Rhythm(usable, kept, kept if beats.precise is None else kept & beats.precise, irregular, episodes)
