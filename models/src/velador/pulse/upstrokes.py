"""Picks the rises of a wave that are heartbeats, and times them between samples."""

from dataclasses import dataclass

import numpy as np

from velador.pulse.running import running_median, running_quantile
from velador.pulse.wave import TINY, Wave, runs
from velador.signals import Flags, Floats, Indices

REFRACTORY_S = 0.22
CELL_S, REACH_CELLS, USUAL_CELLS = 0.25, 9, 33
PLAIN_SHARE, FAINT_SHARE = 0.45, 0.04
DICROTIC_S, DICROTIC_SHARE = 0.45, 0.75
USUAL_BEATS, USUAL_QUANTILE = 21, 0.3  # below the median, since the beats still hidden lengthen some intervals
# In usual intervals: the gap that may hide a beat, the room that one needs, and how late a dicrotic wave can come.
GAP, ROOM, DICROTIC_DELAY = 1.3, 0.55, 0.75
LEAST_EXCESS = 0.2
BUZZ_RISES, BUZZ_SHORT_S, BUZZ_LONG_S = 15, 0.245, 0.32
COUPLED_SHARE, COUPLED_BEATS = 0.3, 9


@dataclass(frozen=True)
class Rises:
    """Each stretch in which the wave goes up."""

    times_s: Floats  # the centre of its squared slope, which is about half way up
    steepest: Floats
    share: Floats  # of the size of the usual beat thereabouts


def find_upstrokes(wave: Wave) -> tuple[Floats, Flags]:
    """Their times, and which of them lie in a buzz."""
    rises = find_rises(wave)
    plain = plain_beats(rises)
    plain |= coupled_beats(rises, plain)
    chosen = plain | hidden_beats(wave, rises, plain)
    return rises.times_s[chosen], in_buzz(rises)[chosen]


def in_buzz(rises: Rises) -> Flags:
    """Where large rises come faster than a heart beats. Every second one of a tremor or a hum would pass for a beat."""
    large_s = rises.times_s[rises.share > PLAIN_SHARE]
    if len(large_s) < 2:
        return np.zeros(len(rises.share), bool)
    short_s, long_s = (running_quantile(np.diff(large_s), BUZZ_RISES, quantile) for quantile in (0.2, 0.8))
    buzzes = (short_s < BUZZ_SHORT_S) & (long_s < BUZZ_LONG_S)  # a double-peaked pulse has long spaces too
    return np.asarray(np.interp(rises.times_s, large_s[1:], buzzes) > 0)


def find_rises(wave: Wave) -> Rises:
    starts, stops = runs(wave.slope > 0)
    if not starts.size:
        return Rises(np.empty(0), np.empty(0), np.empty(0))
    rising = np.maximum(wave.slope, 0)
    steepest, heights = np.maximum.reduceat(rising, starts), np.add.reduceat(rising, starts)
    weights = rising * rising
    places = np.add.reduceat(weights * np.arange(len(rising)), starts) / (np.add.reduceat(weights, starts) + TINY)
    times_s, sizes = places / wave.rate_hz, np.sqrt(steepest * heights)
    share = sizes / usual_size(times_s, sizes)
    whole = (starts > 0) & (stops < len(rising)) & (share > FAINT_SHARE) & ~wave.dead[places.astype(np.intp)]
    return Rises(times_s[whole], steepest[whole], share[whole])


def usual_size(times_s: Floats, sizes: Floats) -> Floats:
    """Any two seconds hold a beat, and the median over several of them ignores an artifact."""
    cells = (times_s / CELL_S).astype(np.intp)
    largest = np.zeros(cells.max() + 1)
    np.maximum.at(largest, cells, sizes)
    nearby = running_quantile(largest, REACH_CELLS, 1)
    return np.asarray(running_median(nearby, USUAL_CELLS)[cells] + TINY)


def plain_beats(rises: Rises) -> Flags:
    """Large rises, but for those too near a larger one, or just after it as its dicrotic wave is."""
    chosen: list[int] = []
    times_s, share = rises.times_s.tolist(), rises.share.tolist()
    for n in np.flatnonzero(rises.share > PLAIN_SHARE).tolist():
        delay_s = times_s[n] - times_s[chosen[-1]] if chosen else np.inf
        if delay_s < REFRACTORY_S:
            chosen[-1] = max(chosen[-1], n, key=share.__getitem__)
        elif delay_s > DICROTIC_S or share[n] > DICROTIC_SHARE * min(share[chosen[-1]], 1):
            chosen.append(n)
    plain = np.zeros(len(share), bool)
    plain[chosen] = True
    return plain


def coupled_beats(rises: Rises, plain: Flags) -> Flags:
    """Bigeminy's weak beats, which leave no long interval to search: most gaps hold one, too late to be dicrotic."""
    coupled, beats = np.zeros(len(plain), bool), np.flatnonzero(plain)
    if len(beats) < COUPLED_BEATS:
        return coupled
    others = beats[0] + np.flatnonzero(~plain[beats[0] : beats[-1]])
    gaps = np.searchsorted(beats, others) - 1
    before, after, times_s = beats[gaps], beats[gaps + 1], rises.times_s
    room_s = np.minimum(times_s[others] - times_s[before], times_s[after] - times_s[others])
    fits = (room_s > DICROTIC_S) & (rises.steepest[others] > COUPLED_SHARE * rises.steepest[before])
    holds_one = np.bincount(gaps[fits], minlength=len(beats) - 1) == 1
    coupled[others] = fits & (holds_one & (running_median(1.0 * holds_one, COUPLED_BEATS) > 0))[gaps]
    return coupled


def hidden_beats(wave: Wave, rises: Rises, plain: Flags) -> Flags:
    """Smaller rises that are no dicrotic waves, and have room for a beat around them, largest first."""
    hidden, beats_s = np.zeros(len(plain), bool), rises.times_s[plain]
    if len(beats_s) < 3:
        return hidden
    others = np.flatnonzero(~plain & (rises.times_s > beats_s[0]) & (rises.times_s < beats_s[-1]))
    times_s, share = rises.times_s[others], rises.share[others]
    before = np.searchsorted(beats_s, times_s) - 1
    usual_s, gap_s = running_quantile(np.diff(beats_s), USUAL_BEATS, USUAL_QUANTILE)[before], np.diff(beats_s)[before]
    delay_s = times_s - beats_s[before]
    room_s = np.maximum(ROOM * usual_s, REFRACTORY_S)
    fits = (np.minimum(delay_s, gap_s - delay_s) > room_s) & (gap_s > GAP * usual_s)
    early = np.flatnonzero(fits & (delay_s < DICROTIC_DELAY * usual_s))
    fits[early] = excess_slope(wave, rises, plain, others[early], before[early]) > LEAST_EXCESS

    taken_s: dict[int, list[float]] = {}
    for n in np.flatnonzero(fits)[np.argsort(-share[fits])].tolist():
        in_gap_s = taken_s.setdefault(before[n], [])
        if all(abs(times_s[n] - other_s) > room_s[n] for other_s in in_gap_s):
            in_gap_s.append(times_s[n])
            hidden[others[n]] = True
    return hidden


def excess_slope(wave: Wave, rises: Rises, plain: Flags, chosen: Indices, before: Indices) -> Floats:
    """How much steeper each chosen rise is than the wave is that long after other beats, as a share of an upstroke."""
    beats_s, steepest = rises.times_s[plain], rises.steepest[plain]
    delay_s = rises.times_s[chosen] - beats_s[before]
    nearby = np.clip(before[:, None] + np.arange(-4, 5), 0, len(beats_s) - 1)
    places = np.minimum((beats_s[nearby] + delay_s[:, None]) * wave.rate_hz, len(wave.slope) - 1)
    # Below the median: in trigeminy, five of these nine are followed by an early beat.
    typical = np.sort(wave.slope[np.rint(places).astype(np.intp)] / steepest[nearby], axis=1)[:, 3]
    return np.asarray(rises.steepest[chosen] / steepest[before] - typical)
