"""Named HRV settings. Results are comparable only within one preset, so each result carries its preset's name."""

from dataclasses import dataclass

from velador.errors import InputError

Band = tuple[float, float]


@dataclass(frozen=True)
class Preset:
    name: str
    vlf_hz: Band
    lf_hz: Band
    hf_hz: Band
    fft_points: int
    resampling_hz: float = 4.0
    detrending_lambda: float = 500.0
    welch_window_s: float = 256.0
    ar_order: int = 16


KUBIOS = Preset("kubios", (0.0, 0.04), (0.04, 0.15), (0.15, 0.4), fft_points=1024)
PAPER = Preset("paper", (0.01, 0.04), (0.04, 0.15), (0.15, 0.5), fft_points=4000)  # Riganello et al. 2009
PRESETS = {preset.name: preset for preset in (KUBIOS, PAPER)}

TIME_DOMAIN_KEYS = ("mean_rr_ms", "sdnn_ms", "mean_hr_bpm", "sd_hr_bpm", "rmssd_ms", "nn50", "pnn50_pct")
SPECTRUM_KEYS = (
    *("vlf_peak_hz", "lf_peak_hz", "hf_peak_hz", "vlf_ms2", "lf_ms2", "hf_ms2", "total_ms2"),
    *("vlf_pct", "lf_pct", "hf_pct", "lf_hf", "lf_nu", "hf_nu", "lf_hf_nu"),
)
PAPER_KEYS = (*TIME_DOMAIN_KEYS, *(f"{method}_{key}" for method in ("fft", "ar") for key in SPECTRUM_KEYS))  # the 35
POINCARE_KEYS = ("sd1_ms", "sd2_ms", "sd2_sd1")


def find_preset(preset: Preset | str) -> Preset:
    if isinstance(preset, Preset):
        return preset
    if preset.lower() not in PRESETS:
        raise InputError(f"No HRV preset is named {preset!r}. Choose one of: {', '.join(PRESETS)}.")
    return PRESETS[preset.lower()]
