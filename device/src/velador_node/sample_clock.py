"""Gives a board's samples their times, from when they arrive. Boards send no time, and few keep their nominal rate.

Samples can arrive late but never early, so the board's clock is the line under all (count, arrival) points.
"""

from collections import deque

import numpy as np

from velador.signals import Floats

MEASURE_S = 2.0  # samples are held back for this long at the start, and after a gap
REMEMBER_S = 60.0
REFIT_S = 0.5
LATE_S = 0.05
UNEVEN_S = 0.003
CATCH_UP_S = 1.25  # a delay is made good within this; if it is not, samples were lost
STEER_S, MOST_STEER, MOST_OFFSET_S = 20.0, 0.001, 0.08

Point = tuple[int, float]
Timed = tuple[float, float, Floats]  # start_s, rate_hz, samples


def floor_line(points: "deque[Point]") -> tuple[float, float]:
    """The period, and the time of count 0, of the line that is under every point and nearest to them on average.

    That is the edge of their lower convex hull which spans the mean count (Moon, Skelly and Towsley 1999).
    """
    hull: list[Point] = []
    for n, t in points:
        while len(hull) > 1:
            (n0, t0), (n1, t1) = hull[-2:]
            if (t1 - t0) * (n - n0) < (t - t0) * (n1 - n0):
                break
            hull.pop()
        hull.append((n, t))
    middle = sum(n for n, _ in points) / len(points)
    right = next(index for index, (n, _) in enumerate(hull) if n > middle)
    (n0, t0), (n1, t1) = hull[right - 1 : right + 1]
    period_s = (t1 - t0) / (n1 - n0)
    return period_s, t0 - n0 * period_s


def lateness(points: "deque[Point]", line: tuple[float, float]) -> Floats:
    counts, arrived_s = np.array(points, np.float64).T
    return np.asarray(arrived_s - line[1] - counts * line[0])


def is_even(points: "deque[Point]", line: tuple[float, float]) -> bool:
    """A delay on the way is gone by the next read. When a board's program stalls, the following samples stay late."""
    least_s = lateness(points, line)[: len(points) // 3 * 3].reshape(-1, 3).min(axis=1)
    return len(least_s) < 30 or float(np.diff(least_s).std()) < UNEVEN_S + line[0] / 4


class SampleClock:
    def __init__(self) -> None:
        self.even = True
        self._points: deque[Point] = deque()
        self._held: list[tuple[Point, Floats]] = []
        self._line: tuple[float, float] | None = None
        self._fitted_s = 0.0
        self._doubted_s = np.inf  # since when the first line has not fitted
        self._count = 0
        self._next_s = -np.inf  # where the samples given out so far end
        self._offset_s = 0.0  # of the fitted line from them
        self._joined = False

    def feed(self, samples: Floats, arrived_s: float) -> Timed | None:
        """The samples whose times are now sure, if any. A loss shows as a jump in `start_s`."""
        self._count += len(samples)
        self._held.append(((self._count, arrived_s), samples))
        if self._line is None:
            return self._measure(arrived_s)
        period_s, zero_s = self._line
        late_s = arrived_s - zero_s - self._count * period_s
        has_changed = late_s < -LATE_S - period_s or abs(self._offset_s) > MOST_OFFSET_S
        if late_s <= LATE_S + period_s and not has_changed:
            return self._release(self._line)
        if has_changed or arrived_s - self._held[0][0][1] > CATCH_UP_S:
            self._line, self._joined, self._offset_s = None, False, 0.0
            self._points.clear()
            self._forget_before_loss(period_s)
        return None

    def _forget_before_loss(self, period_s: float) -> None:
        """What came before a loss is less late than all that came after it, and would bend the new line."""
        lateness_s = [t - n * period_s for (n, t), _ in self._held]
        since_s = min(lateness_s[-3:]) - LATE_S
        del self._held[: max((index + 1 for index, late_s in enumerate(lateness_s) if late_s < since_s), default=0)]

    def _measure(self, arrived_s: float) -> Timed | None:
        points = deque(point for point, _ in self._held)
        if len(points) > 1 and arrived_s - points[-2][1] > CATCH_UP_S:  # a pause is no part of the rate
            del self._held[:-1]
            self._doubted_s = np.inf
        elif arrived_s - points[0][1] >= MEASURE_S and len(points) > 3:
            line = floor_line(points)
            self._doubted_s = min(self._doubted_s, arrived_s)
            late_s = lateness(points, line) - line[0]
            fits = np.median(late_s) < LATE_S / 5 and late_s[-1] < LATE_S
            if line[0] > 0 and (fits or arrived_s - self._doubted_s > MEASURE_S):  # by then any one loss is out
                self._line, self._doubted_s = line, np.inf
                return self._release(line)
            del self._held[0]  # a line that few points are near spans a loss
        return None

    def _release(self, line: tuple[float, float]) -> Timed | None:
        self._remember([point for point, _ in self._held])
        samples = np.concatenate([block for _, block in self._held])
        self._held.clear()
        period_s, zero_s = line
        start_s = zero_s + (self._count - len(samples) + 1) * period_s
        offset_s = start_s - self._next_s
        if self._joined:  # steer gently, so that no beat interval is bent
            start_s, self._offset_s = self._next_s, offset_s
            period_s *= 1 + min(max(offset_s / STEER_S, -MOST_STEER), MOST_STEER)
        elif offset_s < period_s:  # time never runs backwards, and a break must show as one
            overlap = int(np.ceil(1 - offset_s / period_s))
            start_s, samples = start_s + overlap * period_s, samples[overlap:]
        self._joined = len(samples) > 0
        if not self._joined:
            return None
        self._next_s = start_s + len(samples) * period_s
        return start_s, 1 / period_s, samples

    def _remember(self, points: list[Point]) -> None:
        self._points.extend(points)
        now_s = points[-1][1]
        if now_s - self._fitted_s >= REFIT_S:
            while self._points[0][1] < now_s - REMEMBER_S and len(self._points) > 4:
                self._points.popleft()
            self._line, self._fitted_s = floor_line(self._points), now_s
            self.even = is_even(self._points, self._line)
