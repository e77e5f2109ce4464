"""The HRV report: the wave, the tachogram, both spectra, the Poincaré plot, the parameters and the settings."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Ellipse

from velador.pulse.analysis import Analysis, Settings
from velador.pulse.hrv import Hrv
from velador.pulse.presets import Preset
from velador.pulse.spectra import Spectrum
from velador.pulse.wave import runs
from velador.reports.page import BLUE, GREEN, GREY, ORANGE, RED, Section, new_figure, render
from velador.signals import Beats, Channel, Floats

COLUMNS, CLOSE_UP_S = 1400, 15
LABELS = {
    "mean_hr_bpm": "Mean HR (bpm)",
    "mean_rr_ms": "Mean RR (ms)",
    "sd_hr_bpm": "SD of HR (bpm)",
    "sdnn_ms": "SDNN (ms)",
    "rmssd_ms": "RMSSD (ms)",
    "nn50": "NN50",
    "pnn50_pct": "pNN50 (%)",
    "sd1_ms": "SD1 (ms)",
    "sd2_ms": "SD2 (ms)",
    "sd2_sd1": "SD2/SD1",
}
SPECTRAL_LABELS = {"peak_hz": "peak (Hz)", "ms2": "power (ms²)", "pct": "power (%)", "nu": "power (n.u.)"}
BRIEF_LABELS = {
    **{key: LABELS[key] for key in ("mean_hr_bpm", "sdnn_ms", "rmssd_ms")},
    "fft_lf_hf": "LF/HF",
    "usable_pct": "Usable (%)",
}


def hrv_page(name: str, analysis: Analysis) -> str:
    hrv = analysis.hrv
    sections = [Section("Summary", [*findings(hrv), *(f"Note: {note}." for note in analysis.notes)])]
    if analysis.channel:
        caption = "Shaded stretches were rejected. Below, a close-up with each beat marked on its upstroke."
        sections.append(Section(f"Pulse wave: {analysis.channel.name}", [caption], wave(analysis.channel, hrv.beats)))
    if not hrv.withheld:
        sections += [Section("Tachogram", figure=tachogram(hrv)), *parameter_sections(hrv)]
    if analysis.windows:
        sections.append(Section("Windows", figure=trends(analysis.windows)))
    return render(f"Heart rate variability: {name}", [*sections, settings_section(analysis.settings)])


def overview_page(results: Sequence[Mapping[str, Any]], settings: Settings) -> str:
    rows = [
        [row["file"], *(row[key] for key in BRIEF_LABELS), row["withheld"] or ("irregular" if row["irregular"] else "")]
        for row in results
    ]
    table = Section("Recordings", table=[["File", *BRIEF_LABELS.values(), "Remark"], *rows])
    return render("Heart rate variability", [table, settings_section(settings)])


def findings(hrv: Hrv) -> list[str]:
    if hrv.withheld:
        return [f"No result: {hrv.withheld}."]
    seconds = hrv.beats.span_s[1] - hrv.beats.span_s[0]
    found = f"{hrv.mean_hr_bpm:.1f} bpm, from {len(hrv.beats.times_s):,} beats in {seconds:,.0f} s."
    quality = (
        f"Usable intervals cover {hrv.usable_pct:.0f}% of that time; {hrv.corrected_pct:.1f}% of them were corrected"
    )
    if hrv.distorted_pct:
        quality += f", and {hrv.distorted_pct:.1f}% count for the rate alone, as a pulse was distorted"
    rhythm = "The rhythm is irregular, so nothing was corrected: the values below describe that irregularity."
    if not hrv.irregular:
        rhythm = f"Irregular episodes hold {hrv.irregular_pct:.1f}% of the beats. Sliding windows show when they came."
    return [f"{found} {quality}.", *([rhythm] if hrv.irregular_pct else [])]


def parameter_sections(hrv: Hrv) -> list[Section]:
    values = hrv.values()
    table = [("Parameter", "Value"), *((label, values[key]) for key, label in LABELS.items())]
    sections = [Section("Time domain and Poincaré plot", figure=poincare(hrv) if hrv.sd1_ms else None, table=table)]
    if not (hrv.fft and hrv.ar):
        need = "a less noisy wave" if hrv.noisy else "90 s of mostly usable intervals that vary"
        return [*sections, Section("Spectra", [f"Not given: they need {need}."])]
    labels = {
        f"{band}_{key}": f"{band.upper()} {label}"
        for key, label in SPECTRAL_LABELS.items()
        for band in ("vlf", "lf", "hf")
        if f"fft_{band}_{key}" in values
    } | {"total_ms2": "Total power (ms²)", "lf_hf": "LF/HF"}
    rows = [[label, values[f"fft_{key}"], values[f"ar_{key}"]] for key, label in labels.items()]
    figure = new_figure()
    for axes, spectrum, title in zip(
        figure.subplots(1, 2), (hrv.fft, hrv.ar), ("Welch", "Autoregressive"), strict=True
    ):
        draw_spectrum(axes, spectrum, hrv.preset, title)
    return [*sections, Section("Spectra", figure=figure, table=[["Parameter", "Welch", "AR"], *rows])]


def settings_section(settings: Settings) -> Section:
    preset = settings.preset
    bands = ", ".join(f"{low:g}–{high:g}" for low, high in (preset.vlf_hz, preset.lf_hz, preset.hf_hz))
    table = [
        ["Setting", "Value"],
        ["Preset", preset.name],
        ["Correction", "odd intervals left out of a regular rhythm" if settings.correct else "none"],
        ["Beats", f"the first {settings.first_beats}" if settings.first_beats else "all"],
        ["Resampling", f"cubic spline, {preset.resampling_hz:g} Hz"],
        ["Detrending", f"smoothness priors, λ = {preset.detrending_lambda:g}"],
        ["Welch", f"Hann, {preset.welch_window_s:g} s, 50% overlap, {preset.fft_points} points"],
        ["Autoregressive", f"order {preset.ar_order}, forward-backward least squares"],
        ["VLF, LF and HF (Hz)", bands],
    ]
    return Section("Settings", table=table)


def wave(channel: Channel, beats: Beats) -> Figure:
    figure, rate_hz = new_figure(4.4), channel.rate_hz
    whole, close = figure.subplots(2)
    samples = channel.samples[: round(beats.span_s[1] * rate_hz) + 1]
    starts = np.arange(0, len(samples), len(samples) // COLUMNS + 1)
    low, high = np.fmin.reduceat(samples, starts), np.fmax.reduceat(samples, starts)
    whole.plot(starts.repeat(2) / rate_hz, np.c_[low, high].ravel(), color=BLUE, linewidth=0.5)
    whole.set_xlim(beats.span_s)

    rejected_s = rejected_stretches(beats)
    inner_s = rejected_s[1:-1, 0] if len(rejected_s) > 2 else beats.times_s  # the first rejection shows the most
    start_s = max(0, min(inner_s[0] - CLOSE_UP_S / 2 if inner_s.size else 0, beats.span_s[1] - CLOSE_UP_S))
    rows = np.arange(round(start_s * rate_hz), min(round((start_s + CLOSE_UP_S) * rate_hz), len(samples)))
    shown_s = beats.between(start_s, start_s + CLOSE_UP_S).times_s
    close.plot(rows / rate_hz, samples[rows], color=BLUE, linewidth=1)
    close.plot(shown_s, np.interp(shown_s, rows / rate_hz, samples[rows]), "o", color=ORANGE, markersize=4)
    close.set(xlim=(start_s, start_s + CLOSE_UP_S), xlabel="Time (s)")
    for axes in (whole, close):
        spans = [(from_s, to_s - from_s) for from_s, to_s in rejected_s.tolist()]
        axes.broken_barh(spans, (0, 1), transform=axes.get_xaxis_transform(), facecolor=RED, alpha=0.18, zorder=3)
        axes.set_ylabel("Pulse wave")
    return figure


def rejected_stretches(beats: Beats) -> Floats:
    """A row a stretch, the two ends of the recording among them."""
    edges_s = np.concatenate([beats.span_s[:1], beats.times_s, beats.span_s[1:]])
    starts, stops = runs(np.r_[True, ~beats.usable, True][: len(edges_s) - 1])
    return np.column_stack([edges_s[starts], edges_s[stops]])


def tachogram(hrv: Hrv) -> Figure:
    figure, rhythm = new_figure(2.8), hrv.rhythm
    axes, times_s, intervals_ms = figure.subplots(), hrv.beats.times_s[1:], hrv.beats.intervals_ms
    axes.plot(times_s, np.where(rhythm.precise, intervals_ms, np.nan), ".-", color=BLUE, linewidth=0.8, markersize=2)
    left_out = {
        "rate only": (rhythm.kept & ~rhythm.precise, ".", GREY),
        "corrected": (rhythm.usable & ~rhythm.kept, "x", RED),
    }
    for label, (chosen, marker, colour) in left_out.items():
        if chosen.any():
            axes.plot(times_s[chosen], intervals_ms[chosen], marker, color=colour, markersize=4, label=label, zorder=1)
            axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False)
    axes.set(xlim=hrv.beats.span_s, xlabel="Time (s)", ylabel="RR (ms)")
    return figure


def draw_spectrum(axes: Axes, spectrum: Spectrum, preset: Preset, title: str) -> None:
    bands = {"VLF": (preset.vlf_hz, GREY), "LF": (preset.lf_hz, ORANGE), "HF": (preset.hf_hz, GREEN)}
    for label, (band, colour) in bands.items():
        hz = np.r_[band[0], spectrum.hz[(spectrum.hz > band[0]) & (spectrum.hz < band[1])], band[1]]
        axes.fill_between(hz, np.interp(hz, spectrum.hz, spectrum.density_ms2_hz), color=colour, alpha=0.7, label=label)
    shown = spectrum.hz <= 0.5
    axes.plot(spectrum.hz[shown], spectrum.density_ms2_hz[shown], color="black", linewidth=0.6)
    axes.set(title=title, xlim=(0, 0.5), ylim=(0, None), xlabel="Frequency (Hz)", ylabel="Density (ms²/Hz)")
    axes.legend(frameon=False)


def poincare(hrv: Hrv) -> Figure:
    figure, intervals_ms = new_figure(3.8), hrv.beats.intervals_ms
    axes, pairs = figure.subplots(), hrv.rhythm.precise[1:] & hrv.rhythm.precise[:-1]
    axes.plot(intervals_ms[:-1][pairs], intervals_ms[1:][pairs], ".", color=BLUE, alpha=0.4, markersize=4)
    centre = (hrv.mean_rr_ms or 0,) * 2
    size = 2 * (hrv.sd2_ms or 0), 2 * (hrv.sd1_ms or 0)
    axes.add_patch(
        Ellipse(centre, *size, angle=45, fill=False, color=ORANGE, linewidth=2, zorder=3, label="SD1, SD2 (detrended)")
    )
    axes.axline(centre, slope=1, color=GREY, linewidth=0.6)
    axes.set(aspect="equal", xlabel="RR (ms)", ylabel="Next RR (ms)")
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return figure


def trends(windows: Sequence[Mapping[str, Any]]) -> Figure:
    figure = new_figure(4.5)
    for axes, key in zip(figure.subplots(3, sharex=True), ("mean_hr_bpm", "rmssd_ms", "fft_lf_hf"), strict=True):
        values = np.array([window[key] for window in windows], dtype=float)
        axes.plot([window["end_s"] for window in windows], values, ".-", color=BLUE)
        axes.set_ylabel(BRIEF_LABELS[key])
    axes.set_xlabel("End of the window (s)")
    return figure
