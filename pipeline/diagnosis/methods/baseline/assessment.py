"""How far each sensor's window is from the baseline, allowing for the operating point and for the doubt about it."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from math import hypot

import numpy as np

from humwatch.daq.stream import Role
from humwatch.pipeline.diagnosis.batches import places_by_key
from humwatch.pipeline.diagnosis.features.signals import Floats
from humwatch.pipeline.diagnosis.methods.baseline import pattern
from humwatch.pipeline.diagnosis.methods.baseline.features import LEAST_SHARE_OF_HUM, Observed
from humwatch.pipeline.diagnosis.methods.baseline.regression import (
    DRIFT,
    Values,
    View,
    along_factors,
    by_window,
    squared,
)
from humwatch.pipeline.diagnosis.methods.baseline.terms import PER_STEP, offsets, terms_of
from humwatch.pipeline.diagnosis.methods.interface import Arrays, Recipe

# No line counts as steadier than this share of itself.
LEAST_SCATTER = 0.02
# All lines may rise or fall together by this much. With no thermometer, the seasons add to that and to each line.
GAIN, SEASONAL_GAIN, SEASONAL_SCATTER = 0.025, 0.06, 0.025
# A new mount shifts the modes a little, so heat moves its lines otherwise than it was learned to.
REMOUNTED_SCATTER = 0.05
# Where the factors raise a line its variance rises with it, up to this many times.
MOST_GROWTH = 4.0
# A change is one line this many standard deviations out, or the third furthest this many, or the eighth.
RANKS, RANK_LIMITS = np.array([1, 3, 8]), np.array([4.5, 3.0, 2.3])
# In units of the furthest that the learned windows went.
FACTOR_LIMIT = 4.0
# Shorted turns draw a current that the windings do not feel as load. All that load drives may be off by this share.
LOAD_GAIN, TELLING_LOAD = 0.08, 3.2
# With phases and without, where the load's part of a line is less well known.
SHORTFALL_LIMIT = {True: 2.4, False: 3.2}
# Load moves a line or two, either way. If all but one of the clearest even lines have risen, load is not the cause.
EVEN_LINES, CLEAREST_LINES, BEYOND_LOAD_LIMIT, RISEN_LOAD = slice(1, 16, 2), 4, 2.5, 1.2
# What a load that was never seen may do to the higher even lines and the odd ones, as a share of what it does at 2f.
LOAD_BEYOND_2F, LOAD_AT_ODD = 0.3, 0.015
# Times the highest that was learned or is expected: what lies between the lines, and the whole level.
BAND_LIMIT, LEVEL_LIMIT = 2.5, 2.0
# The tones of fans and pumps lie below this.
FAN_HZ = 300.0
# The doubt about most lines, as a share of themselves: past the second, only a gross change can show.
DOUBTFUL, BLIND = 0.08, 0.2


@dataclass(frozen=True, eq=False)
class Departure:
    """Of the lines from one view. Arrays are shaped (windows, sensors, lines) unless they say otherwise."""

    values: Values
    # By the operating point alone; the part of that which the load drives; and with the factors too.
    predicted: Values
    by_load: Values
    expected: Values
    variance: Floats
    sigmas: Floats
    # The doubt about most lines, one for each window.
    doubt: Floats
    # Shares of a limit, for each window and sensor: the rise that no load explains, and the worst of every test.
    beyond_load: Floats
    score: Floats

    @property
    def blind(self) -> np.ndarray:
        return self.doubt > BLIND

    def __getitem__(self, rows: slice) -> "Departure":
        return Departure(**{name: its[rows] for name, its in vars(self).items()})


@dataclass(frozen=True, eq=False)
class Assessment:
    seen: Observed
    roles: tuple[Role, ...]
    view: View
    lines: Departure
    # Each as a share of its limit.
    bands: Floats
    level: Floats
    # The current's second harmonic over the most that counts as usual, one for each window. It is only a clue.
    uneven_current: Floats

    @cached_property
    def score(self) -> Floats:
        """Over 1 is `changed`. Shaped (windows, sensors), with NaN for a failed sensor."""
        return np.maximum(np.maximum(self.lines.score, self.level), self.bands.max(axis=2, initial=0))

    def of(self, row: int) -> "Assessment":
        """Of one window."""
        one = slice(row, row + 1)
        shares = self.bands[one], self.level[one], self.uneven_current[one]
        return Assessment(self.seen[one], self.roles, self.view, self.lines[one], *shares)


def role_sets(recipe: Recipe) -> list[tuple[Role, ...]]:
    """Each has a view, so that judging goes on when a supply channel fails. The fullest comes first."""
    sets: list[tuple[Role, ...]] = []
    # Tags fail together when their server does, and must not take the channels with them.
    for roles in (recipe.operating, [role for role in recipe.operating if role not in PER_STEP], list(recipe.wired)):
        sets += [*combinations(roles, len(roles)), *combinations(roles, max(len(roles) - 1, 0)), ()]
    return sorted(dict.fromkeys(sets), key=len, reverse=True)


def prefix_of(roles: Collection[Role]) -> str:
    return "_".join(("with", *roles))


def alike_in_supply(seen: Observed) -> list[list[int]]:
    """The rows, in groups that can be assessed together."""
    working = np.isfinite(list(seen.operating.values())).reshape(-1, len(seen))
    return places_by_key(zip(*working.tolist(), seen.has_phase.tolist(), strict=True))


def changed_without_temperature(arrays: Arrays, found: Assessment) -> dict[int, Assessment]:
    """A temperature far from those learned, true or not, must not hide what would show with no thermometer at all."""
    rows = np.flatnonzero((found.lines.doubt > DOUBTFUL) & ~(found.score > 1).any(axis=1)).tolist()
    if not rows or "temperature" not in found.roles:
        return {}
    second = assess(arrays, found.seen[rows], without="temperature")
    return {row: second.of(place) for place, row in enumerate(rows) if (second.score[place] > 1).any()}


def assess(arrays: Arrays, seen: Observed, without: Role | None = None) -> Assessment:
    """Every window must have the same supply channels working."""
    working = {role for role, values in seen.operating.items() if role != without and np.isfinite(values[0])}
    if "driver_gains" in arrays and not seen.has_phase.all():
        working.discard("voltage")
    roles = next(each for each in role_sets(seen.recipe) if working.issuperset(each))
    view, uneven = View.stored(arrays, prefix_of(roles)), np.zeros(len(seen))
    lines = _depart(arrays, view, seen, roles)
    if seen.lines:
        bands = _rise(seen.bands / arrays["band_tops"], BAND_LIMIT)
        level = np.sqrt(squared(lines.predicted).sum(axis=2))
    else:
        bands, level = seen.bands[..., :0], np.exp(np.minimum(lines.predicted[..., seen.layout.bands], 80))
    if view.phased and "current" in roles:
        uneven = seen.uneven_current / arrays["top_uneven_current"]
    # A prediction that is itself in doubt excuses no level.
    level = np.maximum(arrays["top_rms"], level * ~lines.blind[:, None])
    return Assessment(seen, roles, view, lines, bands, _rise(seen.rms / level, LEVEL_LIMIT), uneven)


def _rise(ratio: Floats, limit: float) -> Floats:
    """0 at the usual top, and 1 at the limit."""
    return (ratio - 1) / (limit - 1)


def _depart(arrays: Arrays, view: View, seen: Observed, roles: Collection[Role]) -> Departure:
    moved, seasonal = offsets(arrays, seen, roles), "temperature" not in roles
    unlearned_load = moved.pop("current") if "current" in moved and not arrays["load_moved"][0] else None
    (terms, first_of_load), values = terms_of(arrays, seen, moved, view.phased), seen.values(view.phased)
    predicted = by_window(terms, view.coefficients).mT.copy()
    by_load = by_window(terms[..., first_of_load:], view.coefficients[:, first_of_load:]).mT.copy()
    # The variance of `predicted` for a line of size 1. It grows with the distance from what was learned.
    uncertainty = np.vecdot(terms.transpose(1, 0, 2), by_window(terms, view.doubt)).real[:, None].copy()
    variance = least_variance(seen, view.mean_square, predicted, view.phased, seasonal=seasonal).copy()
    doubt = uncertainty * np.maximum(view.mean_square, view.scatter / DRIFT**2)
    if "remounted" in arrays:
        doubt += REMOUNTED_SCATTER**2 * view.mean_square * arrays["remounted"][:, None]
    variance += view.scatter + doubt
    if "current" in moved:
        load = np.square(moved["current"])[:, None, None]
        variance += view.load_scatter * load
        doubt += view.load_scatter * np.maximum(load - 1, 0)
    beyond_load = np.zeros(values.shape[:2])
    if unlearned_load is not None:
        if seen.lines >= CLEAREST_LINES:
            rise = _rise_of_core_lines(view, values, predicted, variance)
            beyond_load = rise / BEYOND_LOAD_LIMIT * (unlearned_load[:, None] > RISEN_LOAD)
        unknown = np.square(unlearned_load - 1 if seen.lines else np.log(unlearned_load + 1e-6))[:, None, None]
        uncertainty = uncertainty + LOAD_BEYOND_2F**2 * unknown
        variance += _of_unlearned_load(view, values - predicted, unknown) if seen.lines else unknown

    factors = np.empty((*values.shape, view.factors.shape[2] + 1), values.dtype)
    factors[..., :-1] = view.factors
    factors[..., -1] = drift_and_gain(seasonal)[1] * (predicted if seen.lines else seen.layout.is_level)
    residuals = values - predicted
    # A failed sensor's values are NaN, which the solver must not see.
    if (failed := np.isnan(seen.rms)).any():
        residuals[failed], variance[failed] = 0, 1
    (amounts, _), (left, load_left) = along_factors(factors, np.array([residuals, by_load]), variance)
    score = np.maximum(np.abs(amounts).max(axis=2) / FACTOR_LIMIT, beyond_load)
    if seen.lines:
        if "current" in moved:
            score = np.maximum(
                score, _shortfall(by_load / variance, load_left, left, failed) / SHORTFALL_LIMIT[view.phased]
            )
        variance += view.scatter * (growth(predicted + residuals - left, predicted, view.mean_square) - 1)
    if seen.lines and not view.phased and unlearned_load is None:
        learned = pattern.Pattern.stored(arrays, prefix_of(roles))
        sigmas = np.abs(learned.deviates(values, predicted, np.asarray(seen.noise(False)), doubt))
        score = np.maximum(score, pattern.score_of(sigmas))
    else:
        sigmas = np.sqrt(squared(left) / variance)
        score = np.maximum(score, score_of(sigmas))
    return Departure(
        values=values,
        predicted=predicted,
        by_load=by_load,
        expected=predicted + residuals - left,
        variance=variance,
        sigmas=sigmas,
        doubt=np.sqrt(np.sort(uncertainty[:, 0])[:, uncertainty.shape[2] // 2]),
        beyond_load=beyond_load,
        score=score,
    )


def _of_unlearned_load(view: View, residuals: Values, unknown: Floats) -> Floats:
    """It may do anything at 2f, but to another line only a share of what it has done there."""
    shares = np.where(np.arange(residuals.shape[2]) % 2, LOAD_BEYOND_2F, LOAD_AT_ODD) ** 2
    # An amplitude shows about half of what is added to its phasor, and some sensors show less than others.
    done = 4 * np.fmax.reduce(squared(residuals[..., 1:2]), axis=1, keepdims=True)
    variance = shares * np.fmin(unknown * view.mean_square.max(axis=1, keepdims=True), done)
    variance[..., 1] = unknown[..., 0] * view.mean_square[:, 1]
    return variance


def _rise_of_core_lines(view: View, values: Values, predicted: Values, variance: Floats) -> Floats:
    """In standard deviations, of which a factor's unit is about two."""
    sigma = np.sqrt(variance + squared(view.factors).sum(axis=2) / 4)[..., EVEN_LINES]
    now, before = np.abs(values[..., EVEN_LINES]), np.abs(predicted[..., EVEN_LINES])
    clearest = np.argsort(-before / sigma)[..., :CLEAREST_LINES]
    return np.sort(np.take_along_axis((now - before) / sigma, clearest, axis=2))[
        ..., clearest.shape[2] // CLEAREST_LINES
    ]


def _shortfall(weighted_load: Values, load_left: Values, left: Values, failed: np.ndarray) -> Floats:
    """How surely a share of all that the load should drive is missing. The sensors that load reaches must agree."""
    weight, along = np.maximum(np.vecdot(weighted_load, load_left).real, 0), np.vecdot(weighted_load, left).real
    shortfall = -along / np.sqrt(weight * (1 + weight * LOAD_GAIN**2) + 1e-12)
    telling = (weight > TELLING_LOAD**2) & ~failed
    agreed = (shortfall * telling).sum(axis=1, keepdims=True) / np.maximum(telling.sum(axis=1, keepdims=True), 1)
    return np.minimum(shortfall, agreed)


def drift_and_gain(seasonal: bool) -> tuple[float, float]:
    """How far a steady line may move alone, and all lines together."""
    return (hypot(LEAST_SCATTER, SEASONAL_SCATTER), SEASONAL_GAIN) if seasonal else (LEAST_SCATTER, GAIN)


def least_variance(seen: Observed, mean_square: Floats, predicted: Values, phased: bool, *, seasonal: bool) -> Floats:
    share = drift_and_gain(seasonal)[0] ** 2
    if not seen.lines:
        return np.full(predicted.shape, share)
    hum = LEAST_SHARE_OF_HUM**2 * mean_square.sum(axis=1, keepdims=True)
    return share / 2 * (squared(predicted) + mean_square) + hum + seen.noise(phased)


def growth(expected: Values, predicted: Values, mean_square: Floats) -> Floats:
    return np.clip(squared(expected) / np.maximum(squared(predicted), mean_square), 1, MOST_GROWTH)


def score_of(sigmas: Floats) -> Floats:
    ranks = np.minimum(RANKS, sigmas.shape[-1])
    return (np.sort(sigmas)[..., -ranks] / RANK_LIMITS[np.searchsorted(RANKS, ranks, "right") - 1]).max(axis=-1)
