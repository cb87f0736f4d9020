"""Tells a window that is like no trained class. A classifier alone names the nearest, however far it is.

Distances are in units of the classes' own scatter. A window is strange if it lies far from the class that was named,
or about as near to a second class as to the first, which is where a new kind of fault tends to land.
"""

from typing import NamedTuple

import numpy as np

from humwatch.pipeline.diagnosis.features.signals import Floats
from humwatch.pipeline.diagnosis.learning.splits import run_folds, testable, time_folds
from humwatch.pipeline.diagnosis.methods.interface import Arrays, Integers, Labelled
from humwatch.pipeline.diagnosis.methods.linear import fit_class_whitening, nearest_on_path, squared_distances, whiten

LEAST_SHRINKAGE = 0.2
# Each limit starts from what this share of held-out windows stay within.
KEPT_SHARE = 0.98
DISTANCE_MARGIN = 1.3
# If more held-out windows than this are misnamed, a name is given only this near: a multiple of the runs' own scatter.
MOST_MISNAMED, FAMILIAR_MARGIN = 0.1, 2.0
# The ratio of the nearest distance to the next: its limit goes this much of the way on towards 1.
RATIO_MARGIN, LEAST_RATIO_LIMIT = 0.2, 0.7
# An amount of fault may lie this many steps from the class that was named.
REACH = 0.6
# The true path between two amounts is curved. At its middle it may stray this share of the step from a straight line.
BOW = 0.25


class _Trial(NamedTuple):
    """How windows fared while they were held out."""

    # The distance and the ratio that nearly all stayed within.
    usual: Floats
    misnamed: float


def fit(data: Labelled) -> Arrays:
    """The limits come from runs that the distance was not fitted to, or from stretches of time if runs are too few."""
    other_runs, same_runs = run_folds(data.classes, data.runs), time_folds(data.classes, data.runs)
    unseen = _held_out(data, other_runs) or _held_out(data, same_runs)
    distance, ratio = (0.0, 0.0) if unseen is None else unseen.usual
    distance *= DISTANCE_MARGIN
    if unseen and unseen.misnamed > MOST_MISNAMED and (familiar := _held_out(data, same_runs)):
        # Runs that differ so much that they are misnamed would only widen the limit until it lets everything in.
        distance = min(distance, FAMILIAR_MARGIN * familiar.usual[0])
    limits = [max(distance, 1e-9), max(ratio + RATIO_MARGIN * (1 - ratio), LEAST_RATIO_LIMIT)]
    arrays = fit_shape(data) | {"limits": np.array(limits)}
    return arrays if data.amounts is None else arrays | {"amounts": data.amounts[arrays["classes"]]}


def strangeness(arrays: Arrays, features: Floats, classes: Integers) -> Floats:
    """As a share of the limit, given the class that was named for each window."""
    points, centres = whiten(arrays, features - arrays["mean"]), arrays["centres"]
    named = np.searchsorted(arrays["classes"], classes)
    distance = np.linalg.norm(points - centres[named], axis=1)
    if "amounts" not in arrays:
        return np.maximum(distance / arrays["limits"][0], _nearness(points, centres)[1] / arrays["limits"][1])
    # Between two amounts of a fault is still that fault. Between none and some is not healthy.
    if (faults := arrays["amounts"][named] > 0).any():
        distance[faults] = np.minimum(distance[faults], _off_path(points[faults], centres, named[faults]))
    return distance / arrays["limits"][0]


def fit_shape(data: Labelled) -> Arrays:
    return fit_class_whitening(data.features, data.classes, LEAST_SHRINKAGE)


def _held_out(data: Labelled, folds: list[np.ndarray]) -> _Trial | None:
    nearness, misnamed = [], []
    for held_out in folds:
        if (tested := testable(data.classes, held_out)).any():
            shape = fit_shape(data.take(~held_out))
            points = whiten(shape, data.features[tested] - shape["mean"])
            named = shape["classes"][squared_distances(points, shape["centres"]).argmin(axis=1)]
            nearness.append(_nearness(points, shape["centres"]))
            # The next amount of the same fault is a near miss.
            misnamed.append(np.abs(named - data.classes[tested]) > (data.amounts is not None))
    if not nearness:
        return None
    return _Trial(np.quantile(np.hstack(nearness), KEPT_SHARE, axis=1), float(np.hstack(misnamed).mean()))


def _nearness(points: Floats, centres: Floats) -> Floats:
    """Two rows: the distance to the nearest centre, and its ratio to the next nearest."""
    distances = np.sqrt(np.sort(squared_distances(points, centres), axis=1))
    following = distances[:, 1] if len(centres) > 1 else np.inf
    return np.array([distances[:, 0], distances[:, 0] / np.maximum(following, 1e-300)])


def _off_path(points: Floats, centres: Floats, named: Integers) -> Floats:
    place = np.clip(nearest_on_path(points, centres), named - REACH, named + REACH)
    before = np.minimum(place.astype(np.int64), len(centres) - 2)
    share, step = place - before, centres[before + 1] - centres[before]
    distance = np.linalg.norm(points - centres[before] - share[:, None] * step, axis=1)
    return np.maximum(distance - 4 * BOW * share * (1 - share) * np.linalg.norm(step, axis=1), 0)
