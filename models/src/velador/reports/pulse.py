"""The report of `velador pulse`. It holds no frame."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from numpy.lib.stride_tricks import sliding_window_view

from velador.camera.expression import load_card
from velador.camera.rhythm import RATE_HZ
from velador.camera.spectra import SEARCH_HZ, Spectra
from velador.monitors.camera_clip import ClipPulse
from velador.monitors.camera_pulse import RATE_WINDOW_S
from velador.reports.expression import card_section, shade_withheld, timeline_section
from velador.reports.page import BLUE, GREY, Section, new_figure, render

MOST_SPECTRA = 600
EXCERPT_S = 20
HRV_ROWS = {
    "mean_hr_bpm": "Mean heart rate (bpm)",
    "rmssd_ms": "RMSSD (ms)",
    "sdnn_ms": "SDNN (ms)",
    "pnn50_pct": "pNN50 (%)",
    "fft_lf_hf": "LF/HF",
    "sd2_sd1": "SD2/SD1",
    "timing_noise_ms": "RMSSD that timing noise alone would give (ms)",
}


def page(clips: Sequence[tuple[str, ClipPulse]], method: str) -> str:
    sections = [section for name, clip in clips for section in clip_sections(name, clip, method)]
    if any(clip.expressions for _, clip in clips):
        sections.append(card_section(load_card()))
    return render("Pulse from the camera", sections)


def clip_sections(name: str, clip: ClipPulse, method: str) -> list[Section]:
    verdict = f"Heart rate withheld: {clip.withheld}."
    if clip.hr_bpm:
        verdict = f"Heart rate {clip.hr_bpm:.1f} bpm by the method “{method}”, from {clip.pulse_pct:.0f}% of the clip."
    figure = new_figure(7)
    rate, spectrum, wave = figure.subplots(3)
    draw_rate(rate, clip)
    draw_spectra(spectrum, clip)
    draw_wave(wave, clip)
    reasons = Counter(window.withheld for window in clip.windows if window.withheld).most_common()
    guide = "Each point is the rate over the 10 s before it. Grey stretches were withheld."
    sections = [
        Section(name, [verdict, guide], figure, [("Withheld because", "Seconds"), *reasons] if reasons else ()),
        Section(
            f"{name}: heart rate variability",
            [f"Withheld: {clip.hrv_withheld}."] if clip.hrv_withheld else [],
            table=[("Parameter", "Value"), *((text, clip.hrv[key]) for key, text in HRV_ROWS.items())]
            if clip.hrv
            else (),
        ),
    ]
    return [*sections, timeline_section(f"{name}: expression", clip.expressions)] if clip.expressions else sections


def draw_rate(axes: Axes, clip: ClipPulse) -> None:
    bpm = np.array([window.values.get("hr_bpm") for window in clip.windows], np.float64)
    axes.plot([window.t_s for window in clip.windows], bpm, ".-", color=BLUE, markersize=4)
    shade_withheld(axes, clip.windows)
    limits = (np.nanmin(bpm) - 8, np.nanmax(bpm) + 8) if np.isfinite(bpm).any() else (40, 200)
    axes.set(xlim=(0, max(clip.duration_s, 1)), ylim=limits, ylabel="Heart rate (bpm)")


def draw_spectra(axes: Axes, clip: ClipPulse) -> None:
    axes.set(xlim=(0, max(clip.duration_s, 1)), ylim=(38, 205), xlabel="Time (s)", ylabel="Spectrum (bpm)")
    if not clip.waves:
        return
    t_s, wave = (np.concatenate(parts) for parts in zip(*clip.waves, strict=True))
    length = round(RATE_WINDOW_S * RATE_HZ)
    ends_s = np.linspace(0, clip.duration_s, min(MOST_SPECTRA, round(4 * clip.duration_s)))
    padded = np.r_[np.zeros(length), np.nan_to_num(wave)]
    spectra = Spectra(length, RATE_HZ)
    power = spectra.power(sliding_window_view(padded, length)[np.searchsorted(t_s, ends_s)])[:, spectra.searched]
    power /= power.max(1, keepdims=True) + 1e-30
    last_seen_s = np.r_[-np.inf, t_s[np.isfinite(wave)]]
    power[(ends_s - last_seen_s[np.searchsorted(last_seen_s, ends_s) - 1] > 1) | (ends_s < t_s[0] + 4)] = 0
    extent = (0, clip.duration_s, 60 * SEARCH_HZ[0], 60 * SEARCH_HZ[1])
    axes.imshow(power.T, cmap="Blues", origin="lower", aspect="auto", extent=extent, vmin=0, vmax=1)
    shade_withheld(axes, clip.windows)


def draw_wave(axes: Axes, clip: ClipPulse) -> None:
    """Beats cannot be told apart in a long clip, so it shows the stretch around its clearest window."""
    read = [window for window in clip.windows if not window.withheld]
    clearest_s = max(read, key=lambda window: float(window.values["snr_db"] or 0)).t_s if read else 0
    start_s = max(0, min(clearest_s - 0.75 * EXCERPT_S, clip.duration_s - EXCERPT_S - 1))
    end_s = max(1, min(clip.duration_s, start_s + EXCERPT_S + 1))
    for t_s, wave in clip.waves:
        shown = (t_s >= start_s) & (t_s <= end_s)
        axes.plot(t_s[shown], wave[shown], color=BLUE if read else GREY, linewidth=1)
    axes.set(xlim=(start_s, end_s), yticks=[], xlabel="Time (s)", ylabel="Pulse wave")
