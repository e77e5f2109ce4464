"""The papers' feature sets, as keys of the readings that a node reports."""

from velador.learn.streams import kind_of, split_name
from velador.pulse.presets import PAPER_KEYS, POINCARE_KEYS

Keys = dict[str, tuple[str, ...]]  # by SOURCE.KIND

SCREENED_HRV = ("mean_hr_bpm", "pnn50_pct", "sdnn_ms", "rmssd_ms", "fft_lf_hf", *POINCARE_KEYS)  # video paper, table 5
EXPRESSION: Keys = {"camera.expression": ("negative_pct",)}
ERP: Keys = {"eeg.erp": ("n170_ms", "n170_uv", "p300_ms", "p300_uv")}
STEP_TEST: Keys = {"eog.step_test": ("latency_ms", "peak_velocity_deg_s", "gain", "ica_rmse")}

FEATURE_SETS: dict[str, Keys] = {
    "hrv": {"ppg.hrv": PAPER_KEYS},
    "hrv-8": {"ppg.hrv": SCREENED_HRV},
    "hrv-expression": {"ppg.hrv": SCREENED_HRV, **EXPRESSION},
    "video": {"camera.hrv": SCREENED_HRV, **EXPRESSION},
    "camera-hrv": {"camera.hrv": SCREENED_HRV},
    "expression": EXPRESSION,
    "erp": ERP,
    "saccades": STEP_TEST,
}

ALL_HRV = (*PAPER_KEYS, *POINCARE_KEYS, "paper_lf_nu")
REPORTED: Keys = {
    "ppg.hrv": ALL_HRV,
    "camera.hrv": ALL_HRV,
    "ppg.heart_rate": ("hr_bpm",),
    "camera.heart_rate": ("hr_bpm",),
    **EXPRESSION,
    **ERP,
    **STEP_TEST,
}


def is_reported(feature: str) -> bool:
    stream, key = split_name(feature)
    kind = kind_of(stream)
    return key in REPORTED.get(kind, ()) and (stream != kind) == (kind in ERP)
