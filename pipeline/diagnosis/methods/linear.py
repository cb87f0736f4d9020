"""Scaling, PCA and whitening: fitted once, kept as arrays, applied with NumPy."""

import numpy as np

from humwatch.pipeline.diagnosis.features.signals import Floats
from humwatch.pipeline.diagnosis.methods.interface import Arrays, Integers

MAX_MAP_POINTS = 2000
# Of a feature's whole spread, for one that happens not to vary within any class.
LEAST_SCATTER_SHARE = 1e-3


def product(rows: Floats, matrix: Floats) -> Floats:
    """`rows @ matrix`, a row at a time: BLAS rounds a row of a larger product differently."""
    return (np.ascontiguousarray(rows)[:, None] @ matrix)[:, 0]


def spread_of(features: Floats) -> Floats:
    """Each column's standard deviation, or 1 for a column that varies by rounding alone."""
    spread = features.std(axis=0)
    return np.where(spread > 1e-12 * np.abs(features).max(axis=0), spread, 1.0)


def scatter_of(features: Floats, classes: Integers) -> Floats:
    """Each column's standard deviation within a class, and no less than a hundredth of its whole spread."""
    return np.maximum(class_means(features, classes)[2].std(axis=0), 1e-2 * spread_of(features))


def fit_pca(features: Floats, components: int, *, standardise: bool) -> tuple[Floats, Floats, float]:
    """The mean, the matrix that maps centred features to components, and the share of variance that is kept."""
    mean = features.mean(axis=0)
    spread = spread_of(features) if standardise else np.ones(len(mean))
    _, singular, axes = np.linalg.svd((features - mean) / spread, full_matrices=False)
    axes = axes[:components]
    # An axis has no sign of its own; fixing one keeps the map from flipping between trainings.
    axes = axes * np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)])[:, None]
    variance = np.square(singular)
    return mean, (axes / spread).T, float(variance[:components].sum() / max(variance.sum(), 1e-300))


def fit_class_whitening(features: Floats, classes: Integers, least_shrinkage: float) -> Arrays:
    """The whitening of the scatter within classes, with the `classes` present, their `mean` and whitened `centres`."""
    present, means, scatter = class_means(features, classes)
    whitening = fit_whitening(scatter, LEAST_SCATTER_SHARE * spread_of(features), least_shrinkage)
    mean = means.mean(axis=0)
    return whitening | {"classes": present, "mean": mean, "centres": whiten(whitening, means - mean)}


def class_means(features: Floats, classes: Integers) -> tuple[Integers, Floats, Floats]:
    """The classes that are present, their means, and each row's difference from its own class's mean."""
    present, position = np.unique(classes, return_inverse=True)
    means = np.array([features[classes == one].mean(axis=0) for one in present])
    return present, means, features - means[position]


def fit_whitening(scatter: Floats, least_scatter: Floats | float, least_shrinkage: float) -> Arrays:
    """The map under which `scatter` (rows of differences) has unit covariance, after Ledoit-Wolf shrinkage.

    It is kept as a scale and a low-rank correction, so its size does not grow with the square of the features.
    """
    from sklearn.covariance import ledoit_wolf_shrinkage

    scale = np.maximum(np.sqrt(np.square(scatter).mean(axis=0)), least_scatter)
    scaled = scatter / scale
    rows, columns = scaled.shape
    shrinkage = ledoit_wolf_shrinkage(scaled, assume_centered=True) if rows > 1 else 1.0
    shrinkage = float(np.clip(shrinkage, least_shrinkage, 1.0))
    variances, axes = np.linalg.eigh((scaled.T @ scaled if columns <= rows else scaled @ scaled.T) / rows)
    variances, axes = variances[variances > 1e-9], axes[:, variances > 1e-9]
    if columns > rows:
        axes = scaled.T @ axes / np.sqrt(variances * rows)
    gains = np.sqrt(shrinkage / ((1 - shrinkage) * variances + shrinkage)) - 1
    return {"scale": scale * np.sqrt(shrinkage), "axes": np.ascontiguousarray(axes), "gains": gains}


def whiten(arrays: Arrays, differences: Floats) -> Floats:
    scaled = differences / arrays["scale"]
    return scaled + product(product(scaled, arrays["axes"]) * arrays["gains"], arrays["axes"].T)


def squared_distances(points: Floats, others: Floats) -> Floats:
    """Shaped (points, others)."""
    lengths = np.vecdot(points, points)[:, None] + np.vecdot(others, others)
    return np.maximum(lengths - 2 * product(points, others.T), 0)


def nearest_on_path(points: Floats, corners: Floats) -> Floats:
    """Each point's nearest place on the line through the corners: 1.5 is midway from the second to the third."""
    steps = corners[1:] - corners[:-1]
    lengths = np.maximum(np.vecdot(steps, steps), 1e-300)
    along = product(points, steps.T) - np.vecdot(corners[:-1], steps)
    shares = np.minimum(np.maximum(along / lengths, 0), 1)
    squared = squared_distances(points, corners[:-1]) - shares * (2 * along - shares * lengths)
    step = squared.argmin(axis=1)
    return step + shares[np.arange(len(points)), step]


def evenly(count: int, most: int) -> Integers:
    """At most `most` of the positions below `count`, evenly spaced."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.int64)


def training_map(points: Floats, classes: Integers) -> Arrays:
    """Enough of the training windows to draw them."""
    shown = evenly(len(points), MAX_MAP_POINTS)
    return {"training_points": points[shown, :3], "training_classes": classes[shown]}
