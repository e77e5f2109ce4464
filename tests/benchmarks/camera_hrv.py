"""The camera's HRV gate on generated skin traces: python -m tests.benchmarks.camera_hrv."""

import numpy as np
from tests.camera.scenes import beat_times, blood, trace, trace_sightings

from velador.monitors.camera_clip import clip_pulse
from velador.pulse.hrv import hrv_from_beats

TRACES = 60


def rmssd_error_ms(noise, seed):
    """Jittered frames, breathing that moves the pulse's height and level, and some noise that all regions share."""
    rng = np.random.default_rng(seed)
    seconds, fps = rng.choice([60, 180]), rng.choice([15, 30, 60])
    beats = beat_times(seconds, rng.uniform(50, 110), rng.uniform(8, 70), seed)
    t = (np.arange(seconds * fps) + rng.uniform(0, 0.3, seconds * fps)) / fps
    wave = blood(t, beats) * (1 + rng.uniform(0, 0.1) * np.sin(1.5 * t)) + rng.uniform() * np.cos(1.5 * t)
    hrv = clip_pulse(trace_sightings(t, trace(t, wave, noise, rng.uniform(0, noise / 2), seed=seed))).hrv
    return abs(hrv["rmssd_ms"] - hrv_from_beats(beats[(beats > 0) & (beats < seconds)]).rmssd_ms) if hrv else None


if __name__ == "__main__":
    for noise in (0.01, 0.03, 0.06, 0.1, 0.2):
        errors = [error for seed in range(TRACES) if (error := rmssd_error_ms(noise, seed)) is not None]
        spread = f"; RMSSD error {np.median(errors):.1f} ms, at worst {max(errors):.1f}" if errors else ""
        print(f"noise of {noise} grey levels: {len(errors)} of {TRACES} given{spread}")
