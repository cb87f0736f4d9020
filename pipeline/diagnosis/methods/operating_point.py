"""Keeps a load from passing for a fault, or from hiding one, in a classifier that reads the current.

Shorted turns draw current, and so does a load. So a class is named only at a current and voltage that its examples had,
and a fault only if the other features rule out the healthy machine without the current's help.
A window is not called healthy if its current is halfway from the healthy examples' to the least that a fault drew.

The last columns of `features` are the logarithms of the supply that `roles` names. `shape` is what `novelty` fitted.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from humwatch.daq.stream import Role
from humwatch.pipeline.diagnosis.features.signals import Floats
from humwatch.pipeline.diagnosis.learning.splits import run_folds, testable
from humwatch.pipeline.diagnosis.methods import novelty
from humwatch.pipeline.diagnosis.methods.interface import Arrays, Integers, Labelled
from humwatch.pipeline.diagnosis.methods.linear import class_means, evenly, nearest_on_path, product, whiten

MOST_SEEN_OF_A_CLASS = 100
# How far from an example's a value may be: a multiple of how far held-out runs were, and at least this share.
GAP_MARGIN = 3.0
LEAST_TOLERANCE: dict[Role, float] = {"current": 0.05, "voltage": 0.01}
# Between two amounts, the current may stray this share of their step from a straight line.
BOW = 0.05
# A fault lies at least halfway from the healthy class, and this many RMS errors of held-out runs from it.
LEAST_REACH, REACH_MARGIN = 0.5, 2.5
# A version 1 model holds only each class's mean, and a scale that is at least 0.45 of the scatter about it.
SCALES_TOLERATED = 7.0


class Doubts(NamedTuple):
    """Each as a share of its limit, for each window."""

    # The class that was named was never seen at this current or voltage.
    unseen: Floats
    # But for the current, the healthy machine could have given this window.
    may_be_load: Floats


def fit(data: Labelled, shape: Arrays, roles: Sequence[Role]) -> Arrays:
    assert data.healthy is not None
    gaps: list[Floats] = []
    squares, counts = np.zeros((2, 2, len(shape["classes"])))
    for held_out in run_folds(data.classes, data.runs):
        rest, tested = data.take(~held_out), data.take(testable(data.classes, held_out))
        if len(tested.classes):
            gaps.append(_gaps(_seen(rest, roles), tested.features[:, -len(roles) :], tested.classes))
        if "current" in roles and data.healthy in rest.classes:
            fold = _fit_own_shape(rest, roles) or novelty.fit_shape(rest)
            healthy = np.searchsorted(fold["classes"], data.healthy)
            places = np.searchsorted(fold["classes"], tested.classes)
            ways = _ways(*_without_current(fold, tested.features, roles), healthy)
            # A fault's own runs count too, since healthy ones share a recording with their reference.
            for side, counted in enumerate([places[:, None] == healthy, places[:, None] == np.arange(ways.shape[1])]):
                columns = np.searchsorted(shape["classes"], fold["classes"])
                squares[side, columns] += (counted * np.square(ways - side)).sum(axis=0)
                counts[side, columns] += counted.sum(axis=0)
    reach = np.maximum(REACH_MARGIN * np.sqrt(squares / np.maximum(counts, 1)).max(axis=0), LEAST_REACH)
    usual_gap = np.quantile(np.vstack(gaps), novelty.KEPT_SHARE, axis=0) if gaps else 0.0
    tolerance = np.maximum(GAP_MARGIN * usual_gap, [LEAST_TOLERANCE[role] for role in roles])
    limits = {"tolerance": tolerance, "reach": reach, "healthy": np.array([data.healthy])}
    return _seen(data, roles) | limits | _fit_own_shape(data, roles)


def _fit_own_shape(data: Labelled, roles: Sequence[Role]) -> Arrays:
    """Of what is left once a measured voltage has explained its part. Shrinkage would blur so tight a relation."""
    if len(roles) < 2:
        return {}
    scatter = class_means(data.features, data.classes)[2]
    slopes = scatter[:, -1] @ scatter / max(float(np.square(scatter[:, -1]).sum()), 1e-300)
    slopes[-1] = 0
    left = data.features - data.features[:, -1:] * slopes
    return novelty.fit_shape(replace(data, features=left)) | {"voltage_slopes": slopes}


def inferred(class_features: Floats, shape: Arrays, roles: Sequence[Role], healthy: int) -> Arrays:
    """What `fit` would give, as nearly as an older model tells."""
    tolerance = SCALES_TOLERATED * shape["scale"][-len(roles) :] + [LEAST_TOLERANCE[role] for role in roles]
    centres = _without_current(shape, class_features, roles)[1]
    # Held-out windows strayed up to the limit in all directions together, and so far less in one.
    strayed = 0.5 * shape["limits"][0] / np.maximum(np.linalg.norm(centres - centres[healthy], axis=1), 1e-9)
    seen = {"seen": class_features[:, -len(roles) :], "seen_classes": shape["classes"]}
    return seen | {"tolerance": tolerance, "reach": np.maximum(strayed, LEAST_REACH), "healthy": np.array([healthy])}


def doubts(arrays: Arrays, shape: Arrays, features: Floats, classes: Integers, roles: Sequence[Role]) -> Doubts:
    supply, healthy = features[:, -len(roles) :], arrays["healthy"][0]
    # With the voltage known, a load cannot mimic the flux of a fault, so the span between the examples is safe too.
    gaps = _gaps(arrays, supply, classes, spanning=len(roles) > 1) / arrays["tolerance"]
    may_be_load, is_fault = np.zeros(len(features)), classes != healthy
    if "current" not in roles or healthy not in shape["classes"]:
        return Doubts(gaps.max(axis=1), may_be_load)
    if not is_fault.all():
        gaps[~is_fault, 0] = np.maximum(gaps[~is_fault, 0], _towards_faults(supply[~is_fault, 0], arrays))
    if is_fault.any():
        points, centres = _without_current(shape | arrays, features[is_fault], roles)
        named, supply = np.searchsorted(shape["classes"], classes[is_fault]), supply[is_fault]
        way = _ways(points, centres, np.searchsorted(shape["classes"], healthy))[np.arange(len(named)), named]
        # At a current that the healthy examples drew too, the current is no part of the evidence.
        drawn = _gaps(arrays, supply, np.full_like(named, healthy))[:, 0] > LEAST_TOLERANCE["current"]
        may_be_load[is_fault] = drawn * arrays["reach"][named] / np.maximum(way, 0.01)
        if "amounts" in shape:
            between = _off_path(nearest_on_path(points, centres), supply[:, 0], arrays, shape["classes"])
            gaps[is_fault, 0] = np.minimum(gaps[is_fault, 0], between)
    return Doubts(gaps.max(axis=1), may_be_load)


def _seen(data: Labelled, roles: Sequence[Role]) -> Arrays:
    by_class = [np.flatnonzero(data.classes == one) for one in np.unique(data.classes)]
    rows = np.concatenate([its[evenly(len(its), MOST_SEEN_OF_A_CLASS)] for its in by_class])
    return {"seen": data.features[rows, -len(roles) :], "seen_classes": data.classes[rows]}


def _gaps(arrays: Arrays, supply: Floats, classes: Integers, *, spanning: bool = False) -> Floats:
    """How far each value is from the nearest that its class's examples had, or from their whole span."""
    gaps = np.zeros_like(supply)
    for one in set(classes.tolist()):
        if len(seen := arrays["seen"][arrays["seen_classes"] == one]):
            offsets = supply[classes == one, None] - seen
            beyond = not spanning or ~((offsets.min(axis=1) < 0) & (offsets.max(axis=1) > 0))
            gaps[classes == one] = np.abs(offsets).min(axis=1) * beyond
    return gaps


def _towards_faults(current: Floats, arrays: Arrays) -> Floats:
    """Where every fault drew more than the healthy machine, the share of the way to the middle between them."""
    seen, is_healthy = arrays["seen"][:, 0], arrays["seen_classes"] == arrays["healthy"][0]
    highest = seen[is_healthy].max()
    between = seen[~is_healthy].min(initial=np.inf) - highest
    return (current - highest) / max(between / 2, LEAST_TOLERANCE["current"]) * (between > 0)


def _off_path(place: Floats, current: Floats, arrays: Arrays, classes: Integers) -> Floats:
    """The current's distance from what the amount at each place on the path draws, as a share of the limit."""
    sums, counts = np.bincount(arrays["seen_classes"], arrays["seen"][:, 0]), np.bincount(arrays["seen_classes"])
    usual = sums[classes] / counts[classes]
    before = np.minimum(place.astype(np.int64), len(usual) - 2)
    share, step = place - before, usual[before + 1] - usual[before]
    limit = arrays["tolerance"][0] + 4 * BOW * share * (1 - share) * np.abs(step)
    return np.abs(current - usual[before] - share * step) / limit


def _without_current(shape: Arrays, features: Floats, roles: Sequence[Role]) -> tuple[Floats, Floats]:
    """The whitened windows and centres, with the direction in which the current moves them taken out."""
    direction = whiten(shape, np.eye(1, features.shape[1], features.shape[1] - len(roles)))
    direction /= np.linalg.norm(direction)
    features = features - features[:, -1:] * shape.get("voltage_slopes", 0)
    points, centres = whiten(shape, features - shape["mean"]), shape["centres"]
    return points - product(points, direction.T) * direction, centres - (centres @ direction.T) * direction


def _ways(points: Floats, centres: Floats, healthy: int | np.integer) -> Floats:
    """Shaped (points, centres): the share of the way from the healthy centre to each other one."""
    steps = centres - centres[healthy]
    return product(points - centres[healthy], steps.T) / np.maximum(np.square(steps).sum(axis=1), 1e-300)
