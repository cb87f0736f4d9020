"""Statistics of a signal along its last axis, as the VMD paper defines them."""

from functools import reduce

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
TINY = 1e-150
_LONGEST_SUM = 8192


def dot(x: Floats, y: Floats) -> Floats:
    """Not by BLAS, whose rounding depends on its threads. Long rows go in parts, which NumPy would cut by the shape."""
    parts = (slice(first, first + _LONGEST_SUM) for first in range(0, max(x.shape[-1], 1), _LONGEST_SUM))
    return reduce(np.add, (np.einsum("...i,...i->...", x[..., part], y[..., part]) for part in parts))


def energy(x: Floats) -> Floats:
    """Eq. 3: the plain sum of squares."""
    return dot(x, x)


def kurtosis(x: Floats) -> Floats:
    """Eq. 4: population moments with no minus 3, so 1.5 for a sine. A constant gives 0."""
    squares = x - x.mean(axis=-1, keepdims=True)
    squares *= squares
    return x.shape[-1] * energy(squares) / np.maximum(np.square(squares.sum(axis=-1)), TINY)


def rms(x: Floats) -> Floats:
    return np.sqrt(energy(x) / x.shape[-1])


def crest_factor(x: Floats) -> Floats:
    return np.maximum(x.max(axis=-1), -x.min(axis=-1)) / np.maximum(rms(x), TINY)


def log(values: Floats) -> Floats:
    """The natural logarithm, finite at zero."""
    return np.log(np.maximum(values, TINY))
