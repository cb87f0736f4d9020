"""Density peaks clustering (Rodriguez and Laio, 2014)."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist, pdist
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted, validate_data


class DensityPeaks(ClusterMixin, BaseEstimator):
    """After `fit`: `labels_`, `n_clusters_`, `center_indices_`, `cluster_centers_`, `cutoff_`, and the decision
    graph's `rho_`, `delta_` and `gamma_`."""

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
        data = validate_data(self, X, dtype=np.float64)
        points, first, inverse, weights = np.unique(data, True, True, True, axis=0)
        self.cutoff_ = self.cutoff or (np.quantile(pdist(points), self.cutoff_quantile) if len(points) > 1 else 1.0)
        distances = cdist(points, points)
        near = np.exp(-((distances / self.cutoff_) ** 2)) if self.density == "gaussian" else distances < self.cutoff_
        rho = near @ weights - 1.0
        order = np.argsort(-rho, kind="stable")
        parent, delta = np.full(len(points), order[0]), distances[order[0]].copy()
        for rank, point in enumerate(order[1:], 1):
            parent[point] = order[distances[point, order[:rank]].argmin()]
            delta[point] = distances[point, parent[point]]
        delta[order[0]] = distances[order[0]].max()
        gamma = rho * delta
        ranked = order[np.argsort(-gamma[order], kind="stable")]
        top = gamma[ranked[: int(len(points) ** 0.5) + 2]] + 1e-300
        count = self.n_clusters or (int((top[:-1] / top[1:]).argmax()) + 1 if len(top) > 1 else 1)
        labels = np.full(len(points), -1)
        labels[ranked[:count]] = np.arange(len(ranked[:count]))
        for point in order:
            if labels[point] < 0:
                labels[point] = labels[parent[point]]
        self.labels_, self.rho_, self.delta_, self.gamma_ = (each[inverse] for each in (labels, rho, delta, gamma))
        self.center_indices_, self.cluster_centers_ = first[ranked[:count]], points[ranked[:count]]
        self.n_clusters_ = len(self.center_indices_)
        self._points, self._labels = points, labels
        return self

    def predict(self, X: ArrayLike) -> Any:
        check_is_fitted(self)
        return self._labels[KDTree(self._points).query(validate_data(self, X, dtype=np.float64, reset=False))[1]]
