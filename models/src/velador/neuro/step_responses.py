"""The saccade that answers each step of a target, in the EOG channel's own unit and polarity."""

from dataclasses import dataclass, replace

import numpy as np

from velador.neuro.eog import RATE_HZ, EyeTrace, Movement, count, find_movements, movement_at
from velador.neuro.traces import robust_sd, stretches
from velador.signals import Floats

SHORTEST_LATENCY_S, LONGEST_LATENCY_S = 0.08, 1.0
ANTICIPATION_S = 0.4
LONGEST_ANSWER_S = 2.5  # the longest latency, and then 60° at 70°/s
SMALLEST_STEP_DEG = 0.5
SMOOTHING_SAMPLES = (41, 21, 13, 7, 1)
CLEAR_OF_NOISE_SDS = 4.5
LONGEST_DECAY_S = 10.0


@dataclass(frozen=True)
class Step:
    t_s: float
    size_deg: float
    until_s: float  # an answer starts before this, since any later one may belong to the next step

    @property
    def span(self) -> slice:
        return slice(count(self.t_s), count(self.until_s))

    @property
    def ahead(self) -> "Step":
        """The time in which a saccade would anticipate this step."""
        return Step(max(self.t_s - ANTICIPATION_S, 0), self.size_deg, self.t_s + 0.1)


@dataclass(frozen=True)
class Response:
    movement: Movement
    wrong_way: bool  # the eye first went away from the target
    peak_velocity: float  # signed, like the two below
    amplitude: float
    settled: float | None  # how far the eye had gone after any corrective saccade, if that was seen


def find_steps(stimulus_deg: Floats, rate_hz: float) -> list[Step]:
    """A jump may take a few samples, where the stimulus has been resampled."""
    starts, stops = stretches(np.abs(np.diff(stimulus_deg)) >= SMALLEST_STEP_DEG)
    sizes = stimulus_deg[stops] - stimulus_deg[starts]
    jumps = (np.abs(sizes) >= SMALLEST_STEP_DEG) & (stops - starts <= max(2, 0.03 * rate_hz))
    times_s = (starts[jumps] + 1) / rate_hz
    ends_s = np.r_[times_s[1:] + SHORTEST_LATENCY_S, np.inf][: len(times_s)]
    ends_s = np.minimum(np.minimum(ends_s, times_s + LONGEST_ANSWER_S), (len(stimulus_deg) - 1) / rate_hz)
    return [Step(*map(float, step)) for step in zip(times_s, sizes[jumps], ends_s, strict=True)]


class ResponseFinder:
    """Velocity thresholds miss slowed saccades, so each step's answer is sought at the time scale that fits it."""

    def __init__(self, trace: EyeTrace, steps: list[Step]) -> None:
        self.trace = trace
        velocity = np.where(trace.missing, 0, trace.velocity)
        for blink in find_movements(trace)[0]:
            velocity[blink.onset : blink.offset + count(0.05)] = 0
        self.smoothed = {n: np.convolve(velocity, np.full(n, 1 / n), "same") for n in SMOOTHING_SAMPLES}
        resting = np.zeros(len(velocity), dtype=bool)
        for step in steps:
            resting[max(count(step.t_s - 0.25), 0) : count(step.t_s + SHORTEST_LATENCY_S)] = True
        at = np.flatnonzero(resting & ~trace.unusable)
        # From differences, because an AC-coupled signal is still sinking while the eye rests.
        self.noise = {
            n: robust_sd(v[at] - v[np.maximum(at - n - count(0.05), 0)]) / np.sqrt(2) if len(at) else np.inf
            for n, v in self.smoothed.items()
        }

    def polarity(self, steps: list[Step]) -> int:
        """1 where the signal rises as the target does, or else -1."""
        velocity, votes = self.smoothed[21], 0.0
        for step in steps:
            ahead, after = velocity[step.ahead.span], velocity[step.span][: count(LONGEST_LATENCY_S + 0.2)]
            window = ahead if np.abs(ahead).max() > 2 * np.abs(after).max() else after
            votes += np.sign((window.max() + window.min()) * step.size_deg)
        return 1 if votes >= 0 else -1

    def response(self, step: Step, polarity: int) -> Response | None:
        """When the target keeps a rhythm, the eye may jump first and leave only a correction for afterwards."""
        ahead, after = self.first_saccade(step.ahead, polarity), self.first_saccade(step, polarity)
        return ahead if ahead and (not after or abs(ahead.amplitude) > 2 * abs(after.amplitude)) else after

    def first_saccade(self, step: Step, polarity: int) -> Response | None:
        direction = polarity * np.sign(step.size_deg)
        for width, velocity in self.smoothed.items():
            toward = velocity[step.span] * direction
            if len(toward) < count(0.2) or toward.max() <= CLEAR_OF_NOISE_SDS * self.noise[width]:
                continue
            starts, stops = stretches(toward > toward.max() / 2)
            first = np.argmax(stops - starts >= 0.4 * (stops - starts).max())
            # Smoothing over a third of a saccade's width takes 2% off its peak; noise would add far more.
            if stops[first] - starts[first] >= 3 * width:
                peak = int(step.span.start + starts[first] + toward[starts[first] : stops[first]].argmax())
                return self.measured(velocity, movement_at(velocity, peak, self.noise[width]), step)
        return None

    def measured(self, velocity: Floats, movement: Movement, step: Step) -> Response:
        position = self.trace.position
        end = max(min(movement.offset + count(0.5), step.span.stop), movement.offset + 1)
        before = np.median(position[max(movement.onset - count(0.1), 0) : movement.onset + 1])
        settled = np.median(position[max(end - count(0.1), movement.offset) : end]) - before
        amplitude = position[movement.offset] - position[movement.onset]
        wrong_way = (velocity[step.span.start : movement.peak + 1] / velocity[movement.peak]).min() < -0.6
        whole = not self.trace.unusable[movement.onset : end].any() and end < len(position) - count(0.02)
        return Response(
            movement,
            bool(wrong_way),
            float(velocity[movement.peak]),
            float(amplitude),
            float(settled) if whole else None,
        )


def find_responses(trace: EyeTrace, steps: list[Step]) -> tuple[list[Response | None], int, float | None]:
    """Each step's response, the wiring's polarity, and the time constant of an AC-coupled amplifier."""
    finder = ResponseFinder(trace, steps)
    polarity = finder.polarity(steps)
    responses, decay_s = [finder.response(step, polarity) for step in steps], None
    for _ in range(3):  # the decay hides a slow saccade's end, and so biases its own first estimate
        decay = fit_decay(trace, steps, responses)
        if decay is None or abs(decay[0] - (decay_s or 0)) < 0.03 * decay[0]:
            break
        decay_s, rest = decay
        lost = (trace.position - rest) / decay_s
        held = replace(trace, velocity=trace.velocity + lost, position=trace.position + np.cumsum(lost) / RATE_HZ)
        finder = ResponseFinder(held, steps)
        responses = [finder.response(step, polarity) for step in steps]
    return responses, polarity, decay_s


def fit_decay(trace: EyeTrace, steps: list[Step], responses: list[Response | None]) -> tuple[float, float] | None:
    """While the eye rests, an AC-coupled signal sinks toward a level at a rate set by its distance from it.

    Gives the time constant and that level, from a line through medians, which corrective saccades do not move.
    """
    width = count(0.15)
    starts = np.array(
        [
            start
            for step, response in zip(steps, responses, strict=True)
            if response
            for start in range(response.movement.offset + count(0.05), step.span.stop - width, width // 2)
        ],
        dtype=np.intp,
    )
    unusable = trace.unusable
    starts = starts[~unusable[starts] & ~unusable[starts + width]]
    if len(starts) < 12:
        return None
    first, last = trace.position[starts], trace.position[starts + width]
    level, slope = (first + last) / 2, (last - first) * RATE_HZ / width
    low, high = level <= np.quantile(level, 0.25), level >= np.quantile(level, 0.75)
    spread, fall = np.median(level[high]) - np.median(level[low]), np.median(slope[low]) - np.median(slope[high])
    if fall <= spread / LONGEST_DECAY_S:
        return None
    rests = level + slope * spread / fall
    if spread < 8 * robust_sd(rests) / np.sqrt(len(starts)):  # no steeper than chance would make it
        return None
    return float(spread / fall), float(np.median(rests))
