"""Density peaks clustering (Rodriguez and Laio, 2014), as a scikit-learn estimator."""

import math
from copy import copy
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from humwatch.daq.errors import InputError
from humwatch.pipeline.kernels import pairs
from humwatch.pipeline.kernels.checks import Floats, number, require_finite, whole_number

MAX_POINTS = 500_000
_NEIGHBOURS = 8  # that link a point to its hill


class DensityPeaks(ClusterMixin, BaseEstimator):
    """Centres are dense points far from any denser one. Every other point joins its nearest denser neighbour.

    The result, labels included, is the same for any order of the rows. Equal rows always share a cluster.

    To find the passes between peaks, each point is linked to its eight nearest neighbours. A centre must also be a
    cutoff away from any denser point. That rule was chosen on synthetic blobs and on the benchmark's seven point sets.

    Args:
        n_clusters: Take this many centres, those with the largest `gamma_`. By default, take every peak that rises
            above the pass to a higher peak by more than counting noise.
        density: "gaussian" sums exp(-(distance / cutoff)^2) over the other points; "cutoff" counts those nearer
            than the cutoff.
        cutoff: A Euclidean distance. By default, the one that `cutoff_quantile` of all pairs of distinct points
            lie below.

    Attributes:
        labels_: Each row's cluster, numbered by falling `gamma_` of the centres.
        n_clusters_: Fewer than asked for only if there are fewer distinct points.
        center_indices_, cluster_centers_: The centres' rows and coordinates.
        rho_, delta_, gamma_: The decision graph: density, distance to a denser point, and their product.
        cutoff_: The cutoff that was used.
    """

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        density: str = "gaussian",
        cutoff: float | None = None,
        cutoff_quantile: float = 0.02,
    ) -> None:
        self.n_clusters = n_clusters
        self.density = density
        self.cutoff = cutoff
        self.cutoff_quantile = cutoff_quantile

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Cluster the rows of `X`, shape (points, features)."""
        data = self._checked(X, reset=True)
        self._check_settings(len(data))
        # Sorting gives every tie one outcome, and lets the passes skip pairs that lie far apart on the widest axis.
        extents = np.ptp(data, axis=0)
        self._axes = np.argsort(-extents, kind="stable")
        self._unit = 2.0 ** math.frexp(extents.max())[1]  # dividing by it is exact, and keeps squares in range
        points, first, inverse, copies = np.unique(self._scaled(data), True, True, True, axis=0)
        columns = np.ascontiguousarray(points.T)
        if self.cutoff is not None:
            cutoff = self.cutoff / self._unit
        else:
            cutoff = pairs.distance_quantile(columns, self.cutoff_quantile) if len(points) > 1 else 1.0
        rho = pairs.densities(columns, copies.astype(float), cutoff, self.density == "gaussian")

        # From here on the points stand in order of falling density.
        order = np.argsort(-rho, kind="stable")
        points, rho, of_row = points[order], rho[order], order.argsort()[inverse]
        parents, delta = pairs.nearest_earlier(np.ascontiguousarray(points.T))
        self._tree = KDTree(points, leafsize=32)
        centres = np.lexsort((-delta, -rho * delta))
        if self.n_clusters is None:
            is_peak = _stands_out(self._tree, rho, copies.mean()) & (delta >= cutoff)
            centres = centres[is_peak[centres] | (centres == 0)]
        self._parents, self._of_row, self._centres = parents, of_row, centres[: self.n_clusters]
        self.center_indices_ = first[order[self._centres]]
        self.cluster_centers_ = data[self.center_indices_]
        self.rho_, self.delta_, self.cutoff_ = rho[of_row], delta[of_row] * self._unit, cutoff * self._unit
        self.gamma_ = self.rho_ * self.delta_
        return self._keep_centres(len(self._centres))

    def merged(self, n_clusters: int) -> Self:
        """A copy that keeps only this many of the centres, without another pass over all pairs."""
        check_is_fitted(self)
        return copy(self).set_params(n_clusters=n_clusters)._keep_centres(whole_number("n_clusters", n_clusters, 1))

    def _keep_centres(self, count: int) -> Self:
        self._centres = self._centres[:count]
        self._labels = _follow_to_centres(self._parents, self._centres)
        self.labels_, self.n_clusters_ = self._labels[self._of_row], len(self._centres)
        self.center_indices_, self.cluster_centers_ = self.center_indices_[:count], self.cluster_centers_[:count]
        return self

    def predict(self, X: ArrayLike) -> Any:
        """For each row of `X`, the cluster of the nearest fitted point."""
        check_is_fitted(self)
        return self._labels[self._tree.query(self._scaled(self._checked(X, reset=False)))[1]]

    def _scaled(self, data: Floats) -> Floats:
        return np.clip(data[:, self._axes] / self._unit, -1e150, 1e150)

    def _checked(self, X: ArrayLike, reset: bool) -> Floats:
        try:
            data = validate_data(self, X, dtype=np.float64, reset=reset, ensure_all_finite=False)
        except ValueError as error:
            raise InputError(str(error)) from None
        require_finite("X", data)
        return data

    def _check_settings(self, rows: int) -> None:
        if rows > MAX_POINTS:
            raise InputError(f"X has {rows:,} points, and the limit is {MAX_POINTS:,}. Fit a sample, then predict.")
        if self.n_clusters is not None and whole_number("n_clusters", self.n_clusters, 1) > rows:
            raise InputError(f"n_clusters={self.n_clusters} needs at least that many points, but n_samples={rows}.")
        if self.density not in ("gaussian", "cutoff"):
            raise InputError(f'density must be "gaussian" or "cutoff", not {self.density!r}.')
        if self.cutoff is not None:
            number("cutoff", self.cutoff, zero=False)
        number("cutoff_quantile", self.cutoff_quantile, zero=False, below=1)


def _stands_out(tree: KDTree, rho: Floats, copies: float) -> Any:
    """Whether each point tops an island, or a hill that exceeds its pass by the Poisson error of the difference."""
    count = len(rho)
    links = min(_NEIGHBOURS, round(math.sqrt(count)), count // 4)
    saddle = np.full(count, -1)
    _, neighbours = tree.query(tree.data, range(1, links + 2), workers=pairs.thread_parts(count))
    pairs.saddle_points(neighbours, np.empty_like(saddle), saddle)
    return (saddle < 0) | (rho - rho[saddle] > np.sqrt(copies * (rho + rho[saddle] + 2)))


def _follow_to_centres(parents: Any, centres: Any) -> Any:
    roots, labels = parents.copy(), np.zeros_like(parents)
    roots[centres], labels[centres] = centres, np.arange(len(centres))
    for _ in range(len(roots).bit_length()):
        roots = roots[roots]
    return labels[roots]
