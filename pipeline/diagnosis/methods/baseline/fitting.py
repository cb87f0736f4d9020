"""Fits a baseline to learned windows, and leaves out those that the rest cannot explain."""

from collections.abc import Collection

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from humwatch.daq.stream import Role
from humwatch.pipeline.diagnosis.features.signals import Floats
from humwatch.pipeline.diagnosis.learning.splits import Mask, time_folds
from humwatch.pipeline.diagnosis.methods.baseline.assessment import (
    FACTOR_LIMIT,
    FAN_HZ,
    drift_and_gain,
    growth,
    least_variance,
    prefix_of,
    role_sets,
    score_of,
)
from humwatch.pipeline.diagnosis.methods.baseline.features import Observed
from humwatch.pipeline.diagnosis.methods.baseline.pattern import Pattern
from humwatch.pipeline.diagnosis.methods.baseline.regression import (
    DRIFT,
    Regression,
    Values,
    View,
    along_factors,
    fit_factors,
    squared,
)
from humwatch.pipeline.diagnosis.methods.baseline.terms import offsets, terms_of, usual_point
from humwatch.pipeline.diagnosis.methods.interface import Arrays, Integers

# A stored baseline of another version is fitted afresh from the windows that it holds.
VERSION = 2
MAX_WINDOWS = 2000
# A window is left out at the first multiple of the limit, or if most of its neighbours in time pass the second.
ODD_ALONE, ODD_TOGETHER, NEIGHBOURS = 1.3, 0.7, 4
# Where more than this is odd, it is a way of running and no disturbance.
MOST_LEFT_OUT = 0.25
# The square of a normal deviate of variance 1, real or complex: its median, and what 99% stay under.
MEDIAN_SQUARE, TAIL_SQUARE = {False: 0.455, True: 0.693}, {False: 6.63, True: 4.61}
# A line's limit widens by this many times its wander, and an unmeasured load may go this many times further.
LONG_TAIL, HIDDEN_LOAD = 2.0, 2.0
# Phases are used if, on every sensor, lines that hold this share of the power keep within this share of themselves.
STEADY_POWER, STEADY_SCATTER = 0.25, 0.25
# A level is usual if it comes in this share of the windows, in one of every four stretches of time.
STRETCHES, USUAL_SHARE = 8, 0.05
# Fans that never ran while learning may start in summer. Between the lines, this share of the hum counts as seen.
FAN_SHARE, FLOW_SHARE = 0.1, 0.04
# The second harmonic of the current is new at this multiple of the usual, and this share of the current.
UNEVEN_LIMIT, LEAST_UNEVEN_CURRENT = 3.0, 0.002


def fit(seen: Observed, runs: Integers) -> Arrays:
    """`seen` holds no disturbed window."""
    arrays = _point(seen)
    for roles in role_sets(seen.recipe):
        phased = "driver_gains" in arrays and "voltage" in roles
        rows = seen.has_phase if phased else np.ones(len(seen), bool)
        fitted = _Fit(arrays, seen[rows], roles)
        view = fitted.view(runs[rows])
        arrays |= view.arrays(prefix_of(roles))
        if seen.lines and not phased:
            predicted, noise = view.regression.expected(fitted.terms), np.asarray(seen.noise(False))
            pattern = Pattern.fitted(fitted.values, predicted, noise, *drift_and_gain("temperature" not in roles))
            arrays |= pattern.arrays(prefix_of(roles))
    arrays |= {"learned": seen.features.astype(np.float32), "usual_logs": np.median(seen.logs, axis=0)}
    arrays["fit_version"] = np.array([VERSION])
    arrays["top_rms"] = _usual_top(seen.rms)
    if "driver_gains" in arrays and "current" in seen.operating:
        least = LEAST_UNEVEN_CURRENT * np.median(seen.operating["current"])
        arrays["top_uneven_current"] = np.array([max(UNEVEN_LIMIT * _usual_top(seen.uneven_current), least, 1e-300)])
    if seen.lines:
        shares = np.where(seen.layout.band_edges_hz[:-1] < FAN_HZ, FAN_SHARE, FLOW_SHARE)
        arrays["band_tops"] = np.hypot(_usual_top(seen.bands), np.outer(np.median(seen.rms, axis=0), shares))
    return arrays


def disturbed(seen: Observed, runs: Integers) -> Mask:
    """First by each line alone, since a factor could take up a disturbance; then against other stretches of time."""
    arrays = _point(seen)
    odd, rows = np.zeros(len(seen), bool), seen.has_phase if "driver_gains" in arrays else np.ones(len(seen), bool)
    fitted = _Fit(arrays, seen[rows], seen.recipe.operating)
    kept = np.ones(len(fitted.values), bool)
    # With no mains frequency, this step would take one of a machine's speeds for a disturbance.
    for _ in range(4 if seen.lines else 0):
        kept = _without(fitted.oddness(fitted.values - fitted.regression(kept).expected(fitted.terms)), kept)
    for _ in range(2):
        kept = _without(fitted.oddness(*fitted.held_out(runs[rows], kept)), kept)
    odd[rows] = ~kept
    return odd


def _without(oddness: Floats, before: Mask) -> Mask:
    around = np.median(sliding_window_view(np.pad(oddness, NEIGHBOURS, "reflect"), 2 * NEIGHBOURS + 1), axis=1)
    alone = oddness > ODD_ALONE
    return next((~odd for odd in (alone | (around > ODD_TOGETHER), alone) if odd.mean() <= MOST_LEFT_OUT), before)


def _usual_top(levels: Floats) -> Floats:
    stretches = np.array_split(levels, min(STRETCHES, len(levels)))
    return np.quantile([np.quantile(each, 1 - USUAL_SHARE, axis=0) for each in stretches], 0.75, axis=0, method="lower")


def _point(seen: Observed) -> Arrays:
    """With `driver_gains` only if the lines keep step with the voltage, which a channel on another clock does not."""
    arrays = usual_point(seen)
    if seen.has_phase.mean() >= 0.5:
        fitted = _Fit(arrays, seen[seen.has_phase], seen.recipe.operating)
        left = fitted.values - Regression.fitted(fitted.terms, fitted.values).expected(fitted.terms)
        power = np.median(squared(fitted.values), axis=0)
        steady = np.median(squared(left), axis=0) < STEADY_SCATTER**2 * power
        if ((power * steady).sum(axis=1) > STEADY_POWER * power.sum(axis=1)).all():
            return arrays
    arrays.pop("driver_gains", None)
    return arrays


class _Fit:
    def __init__(self, arrays: Arrays, seen: Observed, roles: Collection[Role]) -> None:
        self.phased = phased = "driver_gains" in arrays and "voltage" in roles
        moved = offsets(arrays, seen, [role for role in roles if role != "current" or arrays["load_moved"][0]])
        self.terms, self.values = terms_of(arrays, seen, moved, phased)[0], seen.values(phased)
        self.load = np.square(moved.get("current", np.zeros(len(seen))))[:, None, None]
        self.mean_square = np.median(squared(self.values), axis=0) if seen.lines else np.ones(self.values.shape[1:])
        self.least = least_variance(seen, self.mean_square, np.sqrt(self.mean_square), phased, seasonal=False)
        self.least = np.broadcast_to(self.least, self.values.shape)
        self._has_lines, self._noise = seen.lines > 0, seen.noise(phased)
        # A scatter from few windows may be too small by chance.
        self._few = 1 + 12 / len(seen)
        self._load_is_hidden = seen.lines > 0 and "current" not in roles

    def regression(self, rows: Mask) -> Regression:
        return Regression.fitted(self.terms[:, rows], self.values[rows])

    def held_out(self, runs: Integers, kept: Mask) -> tuple[Values, Floats]:
        """What a fit to the other stretches of time leaves of each window, and how far along the factors it lies."""
        left, reach, least = np.zeros_like(self.values), np.zeros(len(runs)), np.median(self.least, axis=0)
        for fold in time_folds(np.zeros_like(runs), runs):
            rest = kept & ~fold if (kept & ~fold).any() else ~fold
            residuals = self.values - self.regression(rest).expected(self.terms)
            factors = fit_factors(residuals[rest], least)
            own = squared(along_factors(factors, residuals[rest], squared(residuals[rest]).mean(axis=0) + least)[1])
            amounts, left[fold] = along_factors(factors, residuals[fold], own.mean(axis=0) + least)
            reach[fold] = np.abs(amounts).max(axis=(1, 2))
            if self._has_lines:
                values = self.values[fold]
                left[fold] /= np.sqrt(growth(values - left[fold], values - residuals[fold], self.mean_square))
        return left, reach

    def oddness(self, residuals: Values, reach: Floats | float = 0.0) -> Floats:
        """Over 1 is disturbed. Medians keep the disturbed windows from setting the scale."""
        steady, by_load = self._scatter(squared(residuals), robust=True)
        variance = self._allowance(steady, by_load) * (steady + by_load * self.load) * self._few + self.least
        return np.maximum(score_of(np.sqrt(squared(residuals) / variance)).max(axis=1), reach / FACTOR_LIMIT)

    def view(self, runs: Integers) -> View:
        everything = np.ones(len(runs), bool)
        regression, left = self.regression(everything), squared(self.held_out(runs, everything)[0])
        steady, by_load = self._scatter(left, robust=False)
        tail = np.quantile(left / (steady + by_load * self.load + self.least), 0.99, axis=0) / TAIL_SQUARE[self.phased]
        widening = np.maximum(tail, 1) * self._few * self._allowance(steady, by_load)
        factors = fit_factors(self.values - regression.expected(self.terms), np.median(self.least, axis=0))
        # An amplitude holds the noise that there was while learning, which may since have stopped.
        noise = 0 if self.phased or not self._has_lines else np.median(self._noise, axis=0)
        return View(*regression, self.mean_square, widening * steady + noise, widening * by_load, factors)

    def _allowance(self, steady: Floats, by_load: Floats) -> Floats:
        """What each variance is multiplied by, for tails that a few weeks do not show."""
        # A real deviate has a longer tail than a complex one.
        widening = np.full_like(steady, TAIL_SQUARE[self.phased] / TAIL_SQUARE[True])
        if self._has_lines:
            # What wanders widely does so by ratios, and so has a long upper tail.
            wander = np.sqrt((steady + by_load * self.load.mean()) / self.mean_square)
            widening *= np.square(1 + LONG_TAIL * np.minimum(wander, 0.4))
        if self._load_is_hidden:
            # What is more than drift in an even line is likely load, which may go far beyond what was seen.
            beyond_drift = np.maximum(1 - DRIFT**2 * self.mean_square / np.maximum(steady, 1e-300), 0)
            widening[:, 1::2] *= 1 + HIDDEN_LOAD**2 * beyond_drift[:, 1::2]
        return widening

    def _scatter(self, squares: Floats, *, robust: bool) -> tuple[Floats, Floats]:
        """A straight line in the load to the fourth power, through the lighter half and the heaviest quarter."""

        def typical(rows: np.ndarray) -> Floats:
            return (
                np.median(squares[rows], axis=0) / MEDIAN_SQUARE[self.phased] if robust else squares[rows].mean(axis=0)
            )

        order = np.argsort(load := self.load.ravel())
        light, heavy, overall = order[: len(order) // 2], order[-max(len(order) // 4, 1) :], typical(order)
        if load[heavy].mean() <= 1.5 * load[light].mean():
            return overall, np.zeros_like(overall)
        slope = np.maximum(typical(heavy) - typical(light), 0) / (load[heavy].mean() - load[light].mean())
        return np.maximum(overall - slope * load.mean(), np.minimum(typical(light), overall)), slope
