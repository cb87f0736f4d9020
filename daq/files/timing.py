"""Measures a time or index column: its step, its jitter and its holes."""

import math

import numpy as np
from numpy.typing import NDArray

from humwatch.daq.files.tracks import MAX_RATE_HZ
from humwatch.daq.recording.pieces import Span

DAY = 86_400.0
# Seconds since 1970 between 2001 and 2096 are taken for a clock.
UNIX_TIMES = 1e9, 4e9
# Jitter is told from a hole by comparing this many times on either side.
NEIGHBOURS = 16
# Past this share of steps that are holes, the samples are simply uneven.
MAX_HOLE_SHARE = 0.1
MAX_DOUBT = 0.01
# The usual step is learned from this many, while the times are still small and so printed finely.
STEPS_TO_LEARN = 10_000
ROWS_TO_FIT = 1024


class Timeline:
    """Takes a column block by block, in bounded memory, and places each row on a sample counter."""

    def __init__(self) -> None:
        self.rows = 0
        self.first = 0.0
        # The first row whose time is missing or runs backwards.
        self.bad_row: int | None = None
        self._step = 0.0
        self._resolution = 0.0
        # The last digit of the times that the step was learned from.
        self._digit = 0.0
        self._recent = np.empty(0)
        # For times, and the step up to each. Fresh memory for every block would cost more than the arithmetic.
        self._scratch = np.zeros((2, 0))
        self._judged = 0
        # Per hole: the row after it, and the time that it adds to the usual step.
        self._holes: list[tuple[int, float]] = []
        # Over the stretches between holes: rows, and the centred sums of row x row, row x time and time x time.
        self._sums = np.zeros(4)

    # An infinite time is told as a bad row, and needs no warning from NumPy.
    @np.errstate(invalid="ignore")
    def add(self, times: NDArray) -> None:
        if not len(times) or self.bad_row is not None:
            return
        if not self.rows:
            self.first = float(times[0])
        if (size := len(self._recent) + len(times)) > self._scratch.shape[1]:
            self._scratch = np.zeros((2, size + 2 * NEIGHBOURS))
        known, steps = self._scratch[:, :size]
        known[: len(self._recent)] = self._recent
        np.subtract(times, self.first, out=known[len(self._recent) :], dtype=np.float64)
        self.rows += len(times)
        np.subtract(known[1:], known[:-1], out=steps[1:])
        if not (steps.min() >= 0 and known[-1] < math.inf):
            self.bad_row = self.rows - len(known) + int(np.flatnonzero(~(steps >= 0) | ~np.isfinite(known))[0])
            return
        if not self._step and known[-1] > known[0]:
            moving = np.flatnonzero(steps > 0)
            self._learn(known[: moving[STEPS_TO_LEARN]] if len(moving) > STEPS_TO_LEARN else known)
        self._recent = known
        self._judge(self.rows - NEIGHBOURS, steps)

    def finish(self) -> None:
        if self.bad_row is None:
            self._judge(self.rows, np.diff(self._recent, prepend=self._recent[:1]))

    @property
    def step(self) -> float:
        """The slope of the best straight line through the times, holes left out."""
        return float(self._sums[2] / self._sums[1]) if self._sums[1] else 0.0

    @property
    def jitter(self) -> float:
        """The RMS distance of the times from that line."""
        rows, _, row_time, time_time = self._sums
        residue = time_time - self.step * row_time
        return math.sqrt(residue / rows) if residue > 1e-14 * time_time else 0.0

    @property
    def is_even(self) -> bool:
        return self.bad_row is None and self.step > 0 and len(self._holes) <= MAX_HOLE_SHARE * self.rows

    @property
    def doubt(self) -> float:
        """The share by which the step may be wrong."""
        return max(1e-7, 4 * self.jitter / (self.step * self.rows))

    def rate(self, seconds_per_unit: float, max_doubt: float = MAX_DOUBT) -> float | None:
        """The rate, to no more digits than the times can tell. None if they are too coarse to tell."""
        if self.doubt > max_doubt or not 0 < (rate := 1 / (self.step * seconds_per_unit)) < MAX_RATE_HZ:
            return None
        rounded = (float(f"{rate:.{digits}g}") for digits in range(1, 18))
        return next(value for value in rounded if abs(value / rate - 1) <= min(self.doubt, 5e-4))

    def spans(self) -> list[Span]:
        spans, row, sample = [], 0, 0
        for next_row, extra in [*self._holes, (self.rows, 0.0)]:
            spans.append((sample, sample + next_row - row))
            row, sample = next_row, spans[-1][1] + max(1, round((extra + self._step) / self.step) - 1)
        return spans

    def _learn(self, times: NDArray) -> None:
        """Finds the usual step, and the resolution of a clock that is coarser than it."""
        steps, self._digit = np.diff(times), _last_digit(times[:256] + self.first)
        moving, usual = steps[steps > 0], float(np.median(steps))
        long = np.flatnonzero(steps > 1.5 * usual)
        if len(moving) < 0.98 * len(steps):
            # The time stands still for some rows, then ticks.
            self._resolution = float(np.median(moving))
        elif len(long) >= 8:
            spacing, jump = np.diff(long), float(np.median(steps[long]))
            between = np.median(spacing)
            # Rounding puts its long steps at regular places (1, 1, 2, 1, 1, 2 ms); lost rows do not.
            is_rounded = between < 64 and jump < 2.1 * usual and (abs(spacing - between) <= 1).mean() > 0.9
            # Rows that were stamped on arrival come in bunches.
            is_bunched = between < 256 and jump > 4 * between * usual
            self._resolution = usual if is_rounded else 2 * jump if is_bunched else 0.0
        is_usual = steps <= max(1.5 * usual, 2.5 * self._resolution)
        is_usual[long] |= self._are_rounded(times, long + 1, usual)
        self._step = float(steps[is_usual].mean())

    def _are_rounded(self, times: NDArray, rows: NDArray, step: float) -> NDArray[np.bool_]:
        """Whether the step up to each row is just rounding, since larger times are printed with fewer decimals."""
        rounded, printed = np.zeros(len(rows), np.bool_), abs(times + self.first)
        # From one such mark to the next, both significant digits and 32-bit floats keep the same last digit.
        size = np.maximum(printed[rows], printed[rows - 1])
        marks = np.maximum(10 ** np.floor(np.log10(size)), 2 ** np.floor(np.log2(size)))
        for mark in np.unique(marks)[-8:]:
            alike = printed[(printed >= mark) & (printed < 2 * mark)]
            if len(alike) > 2 and (digit := _last_digit(alike[:: len(alike) // 997 + 1])) > 1.5 * self._digit:
                longest = max(1, math.ceil(step / digit - 1e-3)) * digit
                rounded |= (marks == mark) & (times[rows] - times[rows - 1] <= 1.01 * longest)
        return rounded

    def _judge(self, end_row: int, steps: NDArray) -> None:
        """Finds the holes before `end_row`. A late time that the next ones make up for is jitter, not a hole."""
        times, first_row = self._recent, self.rows - len(self._recent)
        start, stop = self._judged - first_row, end_row - first_row
        if stop <= start or not self._step:
            return
        limit = max(1.5 * self._step, self._step + 1.01 * self._resolution)
        longest, holes = steps[start:stop].max(), np.empty(0, np.intp)
        if longest > limit:
            holes = np.flatnonzero(steps[start:stop] > limit) + start
            suspects = holes[~self._are_rounded(times, holes, self._step)]
            lateness = times - self._step * np.arange(len(times))
            around = np.arange(NEIGHBOURS)
            before = lateness[np.maximum(suspects[:, None] - 1 - around, 0)]
            after = lateness[np.minimum(suspects[:, None] + around, len(times) - 1)]
            holes = suspects[after.min(axis=1) - np.median(before, axis=1) > 0.5 * self._step]
        self._holes += zip((holes + first_row).tolist(), (steps[holes] - self._step).tolist(), strict=True)
        self._judged, self._recent = end_row, times[max(0, stop - NEIGHBOURS) :]
        # Of many regular times, a few tell the line as well as all.
        every = (stop - start) // ROWS_TO_FIT // 8 * 8 + 1 if longest < 1.05 * self._step else 1
        self._fit(times[start:stop:every].copy(), holes - start, every)

    def _fit(self, times: NDArray, holes: NDArray, every: int) -> None:
        """Each time stands for `every` rows."""
        rows = np.arange(len(times), dtype=np.float64)
        if len(holes):
            starts = np.r_[0, holes[holes > 0]]
            lengths = np.diff(starts, append=len(times))
        for values in (rows, times):
            values -= np.repeat(np.add.reduceat(values, starts) / lengths, lengths) if len(holes) else values.mean()
        sums = len(rows), (rows * rows).sum() * every**2, (rows * times).sum() * every, (times * times).sum()
        self._sums += np.array(sums) * every


def _last_digit(times: NDArray) -> float:
    """The coarsest grid that the times lie on: a power of ten, or the spacing of 32-bit floats."""
    if not 1e-30 < (largest := float(abs(times).max())) < 1e30:
        return 0.0
    is_single = np.allclose(times, times.astype(np.float32), rtol=1e-14, atol=0)
    spacing = float(np.spacing(np.float32(largest))) if is_single else 0.0
    for digit in 10.0 ** (math.floor(math.log10(largest)) - np.arange(12)):
        if abs(times / digit - (times / digit).round()).max() < 1e-4:
            return max(spacing, float(digit))
    return spacing
