"""Heart rate variability: the 35 parameters of Riganello et al. 2009, and the Poincaré plot's three.

Departures from the paper, which names its software but no settings: intervals are detrended as in Kubios HRV; odd
intervals are left out, not replaced; and no successive difference is taken across a gap.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from velador.errors import InputError
from velador.pulse import spectra
from velador.pulse.beats import find_beats
from velador.pulse.presets import KUBIOS, PAPER, POINCARE_KEYS, SPECTRUM_KEYS, TIME_DOMAIN_KEYS, Preset, find_preset
from velador.pulse.rhythm import Rhythm, judge_rhythm
from velador.pulse.spectra import Spectrum
from velador.readings import Value
from velador.signals import Beats, Flags, Floats

TOO_FEW_BEATS = "too few usable beats"
FEWEST_INTERVALS, FEWEST_PAIRS = 4, 8
VARIABILITY_S, SPECTRUM_S = 10.0, 90.0
SPECTRUM_USABLE_S, SPECTRUM_USABLE_SHARE = 60.0, 0.5
SCRAPS_SHARE = 0.1  # less than this of a window, and under a minute, cannot speak for it
LONGEST_GAP_S = 10.0
HARMLESS_NOISE_MS, MOST_NOISE_SHARE = 15.0, 0.5  # noise of half the RMSSD has made it 15% too high


@dataclass(frozen=True)
class Hrv:
    """A parameter that the beats cannot support is None. If there is not even a heart rate, `withheld` says why."""

    preset: Preset
    beats: Beats = field(repr=False)
    rhythm: Rhythm = field(repr=False)  # the intervals that the parameters rest on
    usable_pct: float  # of the time, the share that usable intervals cover
    corrected_pct: float | None  # of the usable intervals, the share left out as ectopic or misplaced
    distorted_pct: float | None  # and the share that counts for the rate alone, as a pulse was misshapen
    withheld: str | None = None
    irregular: bool | None = None  # if so, nothing is corrected, and the values describe the arrhythmia
    irregular_pct: float | None = None  # of the usable intervals, the share in irregular episodes
    noisy: bool = False  # the wave's noise would pass for variability, so only the rate is given
    mean_rr_ms: float | None = None
    mean_hr_bpm: float | None = None
    sdnn_ms: float | None = None
    sd_hr_bpm: float | None = None
    rmssd_ms: float | None = None
    nn50: int | None = None
    pnn50_pct: float | None = None
    sd1_ms: float | None = None
    sd2_ms: float | None = None
    sd2_sd1: float | None = None
    fft: Spectrum | None = None
    ar: Spectrum | None = None
    paper_lf_nu: float | None = None  # Welch LF nu with the paper's bands, which its valence rule needs

    def values(self) -> dict[str, Value]:
        """The flat keys of `velador hrv --json` and of a node's `hrv` reading."""
        spectral = {
            f"{method}_{key}": getattr(spectrum, key, None)
            for method, spectrum in (("fft", self.fft), ("ar", self.ar))
            for key in SPECTRUM_KEYS
        }
        return {
            "preset": self.preset.name,
            "window_s": self.beats.span_s[1] - self.beats.span_s[0],
            "beats": len(self.beats.times_s),
            **{
                key: getattr(self, key)
                for key in ("usable_pct", "corrected_pct", "distorted_pct", "irregular", "irregular_pct", "noisy")
            },
            **{key: getattr(self, key) for key in TIME_DOMAIN_KEYS + POINCARE_KEYS},
            **spectral,
            "paper_lf_nu": self.paper_lf_nu,
        }


def hrv_from_ppg(samples: ArrayLike, rate_hz: float, *, preset: Preset | str = KUBIOS, correct: bool = True) -> Hrv:
    """A pulse wave of either polarity, in any unit, with NaN where a sample is missing."""
    return measure_hrv(find_beats(samples, rate_hz), preset=preset, correct=correct)


def hrv_from_intervals(
    intervals_ms: ArrayLike, usable: ArrayLike | None = None, *, preset: Preset | str = KUBIOS, correct: bool = True
) -> Hrv:
    """`usable` has a flag for each interval. With `correct=False` every usable interval is kept."""
    return measure_hrv(Beats.from_intervals(intervals_ms, usable), preset=preset, correct=correct)


def hrv_from_beats(
    times_s: ArrayLike, usable: ArrayLike | None = None, *, preset: Preset | str = KUBIOS, correct: bool = True
) -> Hrv:
    """`usable` has a flag for each interval, so one fewer than there are beats."""
    return measure_hrv(Beats.from_times(times_s, usable), preset=preset, correct=correct)


def sliding_hrv(
    beats: Beats, window_s: float, step_s: float, *, preset: Preset | str = KUBIOS, correct: bool = True
) -> Iterator[Hrv]:
    """Every whole window; each one's times are in its `beats.span_s`."""
    if not (window_s > 0 and step_s > 0):
        raise InputError(f"The window and the step must be above 0 s, not {window_s} and {step_s}.")
    first_s, last_s = beats.span_s
    for start_s in np.arange(first_s, last_s - window_s + 1e-6, step_s).tolist():
        yield measure_hrv(beats.between(start_s, start_s + window_s), preset=preset, correct=correct)


def measure_hrv(beats: Beats, *, preset: Preset | str = KUBIOS, correct: bool = True) -> Hrv:
    rhythm, all_ms = judge_rhythm(beats, correct), beats.intervals_ms
    window_s, usable_s = beats.span_s[1] - beats.span_s[0], float(all_ms[rhythm.usable].sum()) / 1000
    result = Hrv(
        find_preset(preset),
        beats,
        rhythm,
        usable_pct=min(100 * usable_s / window_s, 100.0) if window_s > 0 else 0.0,
        corrected_pct=share_pct(~rhythm.kept, rhythm.usable),
        distorted_pct=share_pct(rhythm.kept & ~rhythm.precise, rhythm.usable),
    )
    if rhythm.kept.sum() < FEWEST_INTERVALS or usable_s < min(SCRAPS_SHARE * window_s, SPECTRUM_USABLE_S):
        return replace(result, withheld=beats.absence or TOO_FEW_BEATS)
    intervals_ms, joined = all_ms[rhythm.precise], np.diff(np.flatnonzero(rhythm.precise)) == 1
    mean_ms, kept_s = float(all_ms[rhythm.kept].mean()), float(intervals_ms.sum()) / 1000
    result = replace(result, irregular=rhythm.irregular, mean_rr_ms=mean_ms, mean_hr_bpm=60_000 / mean_ms)
    result = replace(result, irregular_pct=share_pct(rhythm.episodes, rhythm.usable))
    if joined.sum() < FEWEST_PAIRS or kept_s < VARIABILITY_S:
        return result

    # A long gap is shortened, or a straight line would be most of what the spectra describe.
    times_s = np.r_[0, np.cumsum(np.minimum(np.diff(beats.times_s[1:][rhythm.precise]), LONGEST_GAP_S))]
    grid_s, series_ms = spectra.resample(times_s, intervals_ms, joined, result.preset.resampling_hz)
    series_ms -= spectra.smooth_trend(series_ms, result.preset.detrending_lambda)
    varied = with_variability(result, spectra.spline(grid_s, series_ms, times_s) + mean_ms, joined)
    if is_mostly_noise(varied):
        return replace(result, noisy=True)
    covered = float(np.diff(times_s)[joined].sum() + intervals_ms[1:][~joined].sum() / 1000) / times_s[-1]
    if round(window_s, 1) < SPECTRUM_S or kept_s < SPECTRUM_USABLE_S or covered < SPECTRUM_USABLE_SHARE:
        return varied
    return with_spectra(varied, series_ms)


def is_mostly_noise(result: Hrv) -> bool:
    if result.beats.noise_ms is None or result.rmssd_ms is None:
        return False
    noise_ms = np.sqrt(np.mean(result.beats.noise_ms[1:][result.rhythm.precise] ** 2))
    return bool(noise_ms > max(HARMLESS_NOISE_MS, MOST_NOISE_SHARE * result.rmssd_ms))


def share_pct(chosen: Flags, among: Flags) -> float | None:
    return 100 * float(chosen[among].mean()) if among.any() else None


def with_variability(result: Hrv, detrended_ms: Floats, joined: Flags) -> Hrv:
    earlier, later = detrended_ms[:-1][joined], detrended_ms[1:][joined]
    changes_ms = later - earlier
    sd1_ms, sd2_ms = (float(np.std(pairs, ddof=1) / np.sqrt(2)) for pairs in (changes_ms, later + earlier))
    nn50 = int((abs(changes_ms) > 50).sum())
    return replace(
        result,
        sdnn_ms=float(detrended_ms.std(ddof=1)),
        sd_hr_bpm=float((60_000 / detrended_ms).std(ddof=1)),
        rmssd_ms=float(np.sqrt(np.mean(changes_ms**2))),
        nn50=nn50,
        pnn50_pct=100 * nn50 / len(changes_ms),
        sd1_ms=sd1_ms,
        sd2_ms=sd2_ms,
        sd2_sd1=sd2_ms / sd1_ms if sd1_ms > 1e-3 else None,
    )


def with_spectra(result: Hrv, series_ms: Floats) -> Hrv:
    preset = result.preset
    if (fft := spectra.summarise(spectra.welch_density(series_ms, preset), preset)) is None:
        return result
    paper = spectra.summarise(spectra.welch_density(series_ms, PAPER), PAPER)
    ar = spectra.summarise(spectra.ar_density(series_ms, preset), preset)
    return replace(result, fft=fft, ar=ar, paper_lf_nu=paper.lf_nu if paper else None)
