"""Statistics of a signal along its last axis, as the VMD paper defines them."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
TINY = 1e-150
_LONGEST_SUM = 10_000


def dot(x: Floats, y: Floats) -> Floats:
    """Long rows go in parts. BLAS would share one among its threads, and the rounding would depend on their number."""
    total = np.vecdot(x[..., :_LONGEST_SUM], y[..., :_LONGEST_SUM])
    for first in range(_LONGEST_SUM, x.shape[-1], _LONGEST_SUM):
        total = total + np.vecdot(x[..., first : first + _LONGEST_SUM], y[..., first : first + _LONGEST_SUM])
    return total


def mean(x: Floats) -> Floats:
    """Several times as quick as NumPy's."""
    return dot(x, np.ones(x.shape[-1])) / x.shape[-1]


def energy(x: Floats) -> Floats:
    """Eq. 3: the plain sum of squares."""
    return dot(x, x)


def kurtosis(x: Floats) -> Floats:
    """Eq. 4: population moments with no minus 3, so 1.5 for a sine. A constant gives 0."""
    centred = x - mean(x)[..., None]
    second = energy(centred)
    return x.shape[-1] * energy(np.square(centred, out=centred)) / np.maximum(np.square(second), TINY)


def rms(x: Floats) -> Floats:
    return np.sqrt(energy(x) / x.shape[-1])


def crest_factor(x: Floats) -> Floats:
    return np.maximum(x.max(axis=-1), -x.min(axis=-1)) / np.maximum(rms(x), TINY)


def log(values: Floats) -> Floats:
    """The natural logarithm, finite at zero."""
    return np.log(np.maximum(values, TINY))
