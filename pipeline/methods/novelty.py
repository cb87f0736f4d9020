"""Tells a window that is like no trained class. A classifier alone names the nearest, however far it is."""

import numpy as np

from pipeline.features.signals import Floats
from pipeline.learning.splits import run_folds, testable, time_folds
from pipeline.methods.interface import Arrays, Integers, Labelled
from pipeline.methods.linear import class_means, fit_whitening, nearest_on_path, spread_of, whiten

LEAST_SHRINKAGE = 0.05
KEPT_SHARE = 0.98
MARGIN = 1.2


def fit(data: Labelled) -> Arrays:
    """The limit comes from runs that the distance was not fitted to, or from stretches of time if runs are too few."""
    for folds in (run_folds(data.classes, data.runs), time_folds(data.classes, data.runs)):
        unseen = [np.empty(0)]
        for held_out in folds:
            if (tested := testable(data.classes, held_out)).any():
                shape = _fit_shape(data.take(~held_out))
                unseen.append(_distances(shape, data.features[tested], data.classes[tested]))
        if len(distances := np.concatenate(unseen)):
            break
    limit = MARGIN * np.quantile(distances, KEPT_SHARE) if len(distances) else 0.0
    return _fit_shape(data) | {"limit": np.array([max(limit, 1e-9)])}


def strangeness(arrays: Arrays, features: Floats, classes: Integers) -> Floats:
    """The distance from the class that was named, as a share of the limit."""
    return _distances(arrays, features, classes) / arrays["limit"][0]


def _fit_shape(data: Labelled) -> Arrays:
    present, means, scatter = class_means(data.features, data.classes)
    whitening = fit_whitening(scatter, spread_of(data.features), LEAST_SHRINKAGE)
    mean = means.mean(axis=0)
    ordered = np.array([data.amounts is not None and len(present) > 1])
    return whitening | {
        "mean": mean,
        "centres": whiten(whitening, means - mean),
        "classes": present,
        "ordered": ordered,
    }


def _distances(arrays: Arrays, features: Floats, classes: Integers) -> Floats:
    points = whiten(arrays, features - arrays["mean"])
    if arrays["ordered"][0]:
        return nearest_on_path(points, arrays["centres"])[1]
    return np.linalg.norm(points - arrays["centres"][np.searchsorted(arrays["classes"], classes)], axis=1)
