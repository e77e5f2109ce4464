"""The step test: latency, peak velocity and gain of the saccade that answers each jump of a target."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from velador.neuro.eog import LOWEST_RATE_HZ, RATE_HZ, TOO_SLOW, EyeTrace, Movement, clean_eog, count, find_movements
from velador.neuro.ica_score import IcaScore, ica_score
from velador.neuro.main_sequence import Saccade, fit_main_sequence, normal_velocity
from velador.neuro.step_responses import (
    LONGEST_LATENCY_S,
    SHORTEST_LATENCY_S,
    Response,
    Step,
    find_responses,
    find_steps,
)
from velador.neuro.traces import held
from velador.readings import Value
from velador.signals import Floats

FEWEST_ANSWERS = 4
SMALLEST_GAIN, LARGEST_GAIN = 0.25, 2.0
LARGEST_STEP_DEG = 120
NOT_DEGREES = "the target's position is not known to be in degrees: convert it, and name its channel stimulus_deg"
ANSWERED, ANTICIPATED = "answered", "anticipated"
SMALLEST_COMPARED_DEG = 10  # the 20 Hz low-pass takes too much off the peak of a smaller saccade


@dataclass(frozen=True)
class Trial:
    step: Step
    outcome: str  # answered, anticipated, or why neither
    saccade: Saccade | None = None

    @property
    def size_deg(self) -> int:
        return round(abs(self.step.size_deg))

    def values(self) -> dict[str, Value]:
        saccade = self.saccade
        amplitude_deg = saccade.amplitude_deg if saccade else None
        return {
            "t_s": round(self.step.t_s, 3),
            "step_deg": round(self.step.size_deg, 2),
            "outcome": self.outcome,
            "latency_ms": round(1000 * (saccade.onset_s - self.step.t_s), 1)
            if saccade and self.outcome == ANSWERED
            else None,
            "peak_velocity_deg_s": saccade.peak_velocity_deg_s if saccade else None,
            "amplitude_deg": amplitude_deg,
            "gain": round(amplitude_deg / abs(self.step.size_deg), 3) if amplitude_deg else None,
        }


@dataclass(frozen=True)
class StepTest:
    withheld: str | None
    trials: list[Trial] = field(default_factory=list)
    stimulus_deg: Floats = field(default_factory=lambda: np.empty(0))  # at 200 Hz, like the response
    response_deg: Floats = field(default_factory=lambda: np.empty(0))
    deg_per_unit: float | None = None
    polarity: int | None = None
    decay_s: float | None = None
    ica: IcaScore | None = None
    self_calibrated: bool | None = None

    def set_up(self) -> list[str]:
        """What was found out about the recording."""
        facts = {
            "calibrated on its own steps": self.self_calibrated,
            "wired in reverse": self.polarity == -1,
            f"AC-coupled, with a decay of {self.decay_s or 0:.1f} s that is corrected for": self.decay_s,
        }
        return [fact for fact, holds in facts.items() if holds]


def run_step_test(
    stimulus_deg: Floats,
    eog: Floats,
    rate_hz: float,
    deg_per_unit: float | None = None,
    vertical: Floats | None = None,
) -> StepTest:
    """With no `deg_per_unit`, the steps calibrate the signal: the eye is taken to end up on the target."""
    if rate_hz < LOWEST_RATE_HZ:
        return StepTest(TOO_SLOW)
    stimulus_deg = held(stimulus_deg)
    steps = [step for step in find_steps(stimulus_deg, rate_hz) if step.until_s - step.t_s > 0.4]
    if any(abs(step.size_deg) > LARGEST_STEP_DEG for step in steps):
        return StepTest(f"the target jumps by over {LARGEST_STEP_DEG}°, which no eye can follow: check its unit")
    if len(steps) < FEWEST_ANSWERS:
        reason = f"the target jumps and rests {len(steps)} times, and a step test needs {FEWEST_ANSWERS}"
        return StepTest(reason, [Trial(step, "not measured") for step in steps])
    trace = clean_eog(eog, rate_hz)
    responses, polarity, decay_s = find_responses(trace, steps)
    scale = deg_per_unit or own_scale(steps, responses)
    blinks = [] if vertical is None else find_movements(clean_eog(vertical, rate_hz))[0]
    trials = [judged(step, response, trace, scale, blinks) for step, response in zip(steps, responses, strict=True)]
    stimulus_deg = stimulus_deg[(np.arange(len(trace.position)) * rate_hz / RATE_HZ + 1e-6).astype(np.intp)]
    if shortfall := too_few_answers(trials) or miscalibration(trials):
        return StepTest(shortfall, [Trial(t.step, "not measured" if t.saccade else t.outcome) for t in trials])
    response_deg = np.where(trace.missing, np.nan, polarity * scale * trace.position)
    response_deg += stimulus_deg.mean() - np.nanmean(response_deg)
    ica = ica_score(stimulus_deg, trace)
    return StepTest(None, trials, stimulus_deg, response_deg, scale, polarity, decay_s, ica, not deg_per_unit)


def own_scale(steps: list[Step], responses: list[Response | None]) -> float:
    ratios = [abs(s.size_deg / r.settled) for s, r in zip(steps, responses, strict=True) if r and r.settled]
    return float(np.median(ratios)) if ratios else 0.0


def judged(step: Step, response: Response | None, trace: EyeTrace, scale: float, blinks: list[Movement]) -> Trial:
    if response is None or abs(response.amplitude) * scale < SMALLEST_GAIN * abs(step.size_deg):
        return Trial(step, "no signal" if trace.unusable[step.span].mean() > 0.1 else "no saccade")
    movement = response.movement
    latency_s = movement.onset / RATE_HZ - step.t_s
    # Reaching the amplifier's limit late in a saccade hides its size, but neither its start nor its peak.
    if (
        trace.missing[min(step.span.start, movement.onset) : movement.offset].any()
        or trace.railed[movement.onset : movement.peak + 1].any()
    ):
        return Trial(step, "no signal")
    if any(movement.overlaps(blink) for blink in blinks):
        return Trial(step, "blink")
    if response.wrong_way:
        return Trial(step, "wrong way")
    if latency_s > LONGEST_LATENCY_S:
        return Trial(step, "too late")
    whole = not trace.railed[movement.peak : movement.offset + 1].any() and movement.offset < len(
        trace.position
    ) - count(0.02)
    amplitude_deg = abs(response.amplitude) * scale if whole else None
    times_s = movement.onset / RATE_HZ, movement.offset / RATE_HZ
    outcome = ANSWERED if latency_s >= SHORTEST_LATENCY_S else ANTICIPATED
    return Trial(step, outcome, Saccade.rounded(*times_s, amplitude_deg, abs(response.peak_velocity) * scale))


def too_few_answers(trials: list[Trial]) -> str | None:
    """Where the eye is not following the target, a few of its movements fall after a step by chance."""
    outcomes = Counter(trial.outcome for trial in trials)
    answered = outcomes.pop(ANSWERED, 0) + outcomes.pop(ANTICIPATED, 0)
    if answered >= max(
        FEWEST_ANSWERS, 3 * outcomes["wrong way"], (len(trials) - outcomes["blink"] - outcomes["no signal"]) / 2
    ):
        return None
    causes = ", ".join(f"{outcome}: {number}" for outcome, number in outcomes.most_common())
    return f"only {answered} of {len(trials)} steps were answered ({causes}): check the electrodes and the task"


def miscalibration(trials: list[Trial]) -> str | None:
    gain = median(trial.values()["gain"] for trial in trials) or 0
    if gain <= LARGEST_GAIN:
        return None
    return f"the eye seems to move {gain:.1f} times as far as the target: check the calibration and the unit"


def median(values: Iterable[Value]) -> float | None:
    known = [value for value in values if isinstance(value, float)]
    return round(float(np.median(known)), 3) if known else None


def medians(trials: Sequence[Trial]) -> dict[str, Value]:
    rows = [trial.values() for trial in trials]
    return {
        key: median(row[key] for row in rows) for key in ("latency_ms", "peak_velocity_deg_s", "amplitude_deg", "gain")
    }


def counts(trials: Sequence[Trial]) -> dict[str, Value]:
    return {"steps": len(trials), "answered_steps": sum(trial.saccade is not None for trial in trials)}


def headline(tests: Sequence[StepTest]) -> dict[str, Value]:
    """Velocity grows with size, so the medians are those of one size: the most used, and of equals the largest."""
    trials = [trial for test in tests for trial in test.trials]
    used = Counter(trial.size_deg for trial in trials)
    answered = Counter(trial.size_deg for trial in trials if trial.saccade)
    size = max((size for size in used if answered[size] >= FEWEST_ANSWERS), key=lambda s: (used[s], s), default=None)
    chosen = [trial for trial in trials if size in (None, trial.size_deg)]
    scores = [test.ica for test in tests if test.ica and any(trial in chosen for trial in test.trials)]
    ica = {"ica_rmse": median(s.rmse for s in scores), "correlation": median(s.correlation for s in scores)}
    return counts(trials) | {"step_deg": size} | medians(chosen) | ica


def step_test_values(tests: Sequence[StepTest]) -> dict[str, object]:
    """Everything that one recording, or several of one person, measured."""
    trials = [trial for test in tests for trial in test.trials]
    saccades = [trial.saccade for trial in trials if trial.saccade]
    return {
        **headline(tests),
        "by_step": [size_values(size, trials) for size in sorted({trial.size_deg for trial in trials})],
        "main_sequence": fit_main_sequence(saccades),
        "saccades": saccades or None,
        "trials": [trial.values() for trial in trials],
    }


def size_values(size_deg: int, trials: Sequence[Trial]) -> dict[str, Value]:
    own = [trial for trial in trials if trial.size_deg == size_deg]
    normal = normal_velocity(size_deg) if size_deg >= SMALLEST_COMPARED_DEG else None
    return {"step_deg": size_deg, **counts(own), **medians(own), "normal_velocity_deg_s": normal}
