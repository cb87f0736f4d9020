"""One model of every sensor's lines: a regression on the operating point, and what it leaves unexplained.

What no channel tells of, such as an unmeasured load, moves many lines together. Those directions are learned as
factors, and a window may go some way further along them than any learned window did.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from humwatch.pipeline.diagnosis.features.signals import Floats
from humwatch.pipeline.diagnosis.methods.interface import Arrays

# Real or complex.
Values = NDArray[Any]

# Lines drift by about this share for days on end, so thousands of windows tell no more than a few independent ones.
DRIFT, INDEPENDENT_WINDOWS = 0.03, 100
MOST_FACTORS, WINDOWS_PER_FACTOR = 5, 6
# A factor's unit is the reach of this share of the learned windows.
FACTOR_REACH = 0.99


class Regression(NamedTuple):
    # Shaped (lines, terms, sensors).
    coefficients: Values
    # Their covariance, for a line of size 1. Shaped (lines or 1, terms, terms).
    doubt: Values

    @classmethod
    def fitted(cls, terms: Values, values: Values) -> Self:
        count = len(values)
        weighted = terms.conj().mT * (min(count, INDEPENDENT_WINDOWS) / DRIFT**2 / count)
        prior = np.diag(np.arange(terms.shape[2]) > 0)
        doubt = np.linalg.inv(weighted @ terms + prior)
        return cls(doubt @ weighted @ np.ascontiguousarray(values.transpose(2, 0, 1)), doubt)

    def expected(self, terms: Values) -> Values:
        """Shaped (windows, sensors, lines)."""
        return (terms @ self.coefficients).transpose(1, 2, 0)


class View(NamedTuple):
    """For one set of supply channels. Each array after the first two starts (sensors, lines)."""

    coefficients: Values
    doubt: Values
    mean_square: Floats
    # The variance that is left: at any load, and per unit of the load to the fourth power.
    scatter: Floats
    load_scatter: Floats
    factors: Values

    @property
    def regression(self) -> Regression:
        return Regression(self.coefficients, self.doubt)

    @property
    def phased(self) -> bool:
        return self.coefficients.dtype.kind == "c"

    def arrays(self, prefix: str) -> Arrays:
        """A model file holds real numbers, so a complex array is stored as pairs under a name of its own."""
        return {
            f"{prefix}_{name}{'_pairs' * (its.dtype.kind == 'c')}": np.ascontiguousarray(its).view(np.float64)
            for name, its in self._asdict().items()
        }

    @classmethod
    def stored(cls, arrays: Arrays, prefix: str) -> Self:
        names = (f"{prefix}_{name}" for name in cls._fields)
        return cls._make(
            arrays[name] if name in arrays else arrays[f"{name}_pairs"].view(np.complex128) for name in names
        )


def by_window(terms: Values, matrices: Values) -> Values:
    """`terms @ matrices` with the windows first, and each multiplied alone, so that it rounds alike in any batch."""
    return (np.ascontiguousarray(terms.transpose(1, 0, 2))[:, :, None] @ matrices)[:, :, 0]


def squared(values: Values) -> Floats:
    return (values * values.conj()).real


def fit_factors(residuals: Values, least_variance: Floats) -> Values:
    """Factor analysis of each sensor. Shaped (sensors, lines, factors), with zeros for those that it does not need."""
    count, sensors, lines = residuals.shape
    most = max(min(MOST_FACTORS, count // WINDOWS_PER_FACTOR, lines // 3), 1)
    parts = 2 if residuals.dtype.kind == "c" else 1
    flat = np.ascontiguousarray(residuals.transpose(1, 0, 2)).view(np.float64)
    covariance, least = flat.mT @ flat / count, np.repeat(least_variance / parts, parts, axis=1)
    whole = np.diagonal(covariance, axis1=1, axis2=2)
    # Noise alone gives eigenvalues up to this (Marchenko and Pastur).
    chance = (1 + np.sqrt(flat.shape[2] / count)) ** 2
    own = whole + least
    for _ in range(5):
        scale = np.sqrt(own)
        sizes, directions = np.linalg.eigh(covariance / scale[:, :, None] / scale[:, None])
        sizes, directions = sizes[:, None, -most:], directions[..., -most:]
        loadings = scale[..., None] * directions * np.sqrt(np.where(sizes > chance, sizes - 1, 0))
        own = np.maximum(whole - np.square(loadings).sum(axis=2), 0) + least
    loadings = loadings.reshape(sensors, lines, parts, most)
    factors = loadings[:, :, 0] + 1j * loadings[:, :, 1] if parts == 2 else loadings[:, :, 0]
    amounts, _ = along_factors(factors, residuals, own.reshape(sensors, lines, parts).sum(axis=2))
    return factors * np.maximum(np.quantile(np.abs(amounts), FACTOR_REACH, axis=0), 2)[:, None]


def along_factors(factors: Values, residuals: Values, variance: Floats) -> tuple[Values, Values]:
    """How far each window lies along each factor, and the residuals that are left."""
    weighted = (factors.conj() / variance[..., None]).mT
    normal = (weighted @ factors).real + np.eye(factors.shape[-1])
    amounts = np.linalg.solve(normal, (weighted @ residuals[..., None]).real)
    return amounts[..., 0], residuals - (factors @ amounts)[..., 0]
