"""Checks on the arguments of the public functions."""

import math
import numbers

import numpy as np
from numpy.typing import ArrayLike, NDArray

from humwatch.daq.errors import InputError

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
MAX_SAMPLES = 100_000_000
FEWEST_ROWS, MOST_COLUMNS = 256, 32
MAX_MAGNITUDE = 1e290  # so that the sum of any series is finite


def whole_number(name: str, value: object, least: int, most: float = math.inf) -> int:
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or not least <= value <= most:
        allowed = f"of at least {least}" if most == math.inf else f"from {least} to {most:,}"
        raise InputError(f"{name} must be a whole number {allowed}, not {value!r}.")
    return int(value)


def number(name: str, value: object, *, zero: bool, below: float = math.inf) -> float:
    """A finite number that is positive, or zero if that is allowed."""
    if not isinstance(value, numbers.Real) or not (0 < float(value) < below or (zero and value == 0)):
        allowed = ("0 or more" if zero else "above 0") + ("" if below == math.inf else f" and below {below:g}")
        raise InputError(f"{name} must be a finite number, {allowed}, not {value!r}.")
    return float(value)


def real_array(name: str, values: ArrayLike) -> Floats:
    if np.ma.is_masked(values):
        raise InputError(f"{name} has masked values. Fill them or cut them out first.")
    try:
        array = np.asarray(values)
        if array.dtype.kind not in "biufO":
            raise TypeError(f"its type is {array.dtype}")
        return np.require(array, np.float64, ["C", "ALIGNED"])
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a rectangular array of real numbers: {error}.") from None


def require_finite(name: str, array: Floats) -> None:
    if not -MAX_MAGNITUDE < array.min() <= array.max() < MAX_MAGNITUDE:
        index = np.unravel_index((np.abs(array) < MAX_MAGNITUDE).argmin(), array.shape)
        rule = f"smaller than {MAX_MAGNITUDE:g}" if np.isfinite(array[index]) else "finite, not NaN or inf"
        raise InputError(f"{name}[{', '.join(map(str, index))}] is {array[index]}. Every value must be {rule}.")


def refuse_transposed(name: str, shape: tuple[int, ...]) -> None:
    """Hundreds of series of a few samples each are almost surely a few channels in columns."""
    if len(shape) > 1 and shape[-1] <= MOST_COLUMNS and shape[-2] >= max(FEWEST_ROWS, 16 * shape[-1]):
        raise InputError(
            f"{name} has the shape {shape}, so it is almost surely transposed: time must be the last axis. Give "
            f"np.swapaxes({name}, -1, -2), or {name}[..., None, :] if each series really has {shape[-1]} samples."
        )


def signal_rows(x: ArrayLike, needed: int, purpose: str) -> tuple[Floats, tuple[int, ...]]:
    """The signal as read-only contiguous rows of float64, and the shape of its leading axes."""
    signal = real_array("x", x)
    if signal.ndim == 0:
        raise InputError("x must be an array with time on its last axis, not a single value.")
    length = signal.shape[-1]
    refuse_transposed("x", signal.shape)
    if length < needed:
        hint = f" Its shape is {signal.shape}, and time must be the last axis." if signal.ndim > 1 else ""
        raise InputError(f"{purpose} needs at least {needed} samples, but x has {length}.{hint}")
    if length > MAX_SAMPLES:
        raise InputError(f"x has {length:,} samples, and the limit is {MAX_SAMPLES:,}. Cut it into windows.")
    if signal.size == 0:
        raise InputError(f"x holds no series: its shape is {signal.shape}.")
    require_finite("x", signal)
    rows = signal.reshape(-1, length)
    rows.flags.writeable = False  # numba would compile once for writable input and again for read-only input
    return rows, signal.shape[:-1]
