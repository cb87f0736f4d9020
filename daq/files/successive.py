"""Refuses rows that each hold several successive samples of one signal, which would pass for channels."""

from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from humwatch.daq.errors import InputError

# A predictor of twice as many terms foretells this many tones.
MOST_TONES = 5


def check_not_successive(path: Path, columns: NDArray, *, is_titled_so: bool = False) -> None:
    """`columns` is shaped (columns, rows)."""
    values = columns.T[np.isfinite(columns).all(axis=0)].astype(np.float64)
    if len(columns) >= 4 and len(values) >= 32 and (is_titled_so or _runs_along_rows(values - values.mean())):
        raise InputError(
            f"{path} seems to hold {len(columns)} successive samples in each row. Save one row for each sample. If "
            "its columns are channels, give --channels '*'."
        )


def _runs_along_rows(values: NDArray) -> bool:
    width, spread, down = values.shape[1], values.std(axis=1).mean(), np.diff(values, axis=0).std()
    along = np.sqrt((np.diff(values) ** 2).mean(axis=0))
    orders = range(2, max(2, min(width // 2 - 1, 2 * MOST_TONES)) + 1, 2)
    if 1.5 * along.max() < down:
        return _error(values, orders[-1], orders[-1], 1e-3 * spread) < down
    # Rows that span whole periods are all alike, so only the wave within them tells. Sensors that each have a few
    # axes make a wave too, which repeats after those few.
    if width < 8 or any((values[:, n:] - values[:, :-n]).std() < 0.5 * along.mean() for n in (2, 3, 4, 6)):
        return False
    return any(
        _error(values, order, 0, 3e-3 * spread) < min(0.4 * spread, 6 * down + 0.03 * spread) for order in orders
    )


def _error(values: NDArray, order: int, first: int, slack: float) -> float:
    """How well the `order` cells before a cell foretell it, by a rule learned from column `first` on.

    It is infinite if the rule holds worse across a row's end than within rows.
    """
    width = values.shape[1]
    runs = sliding_window_view(values.ravel(), order + 1)[width - order :].reshape(-1, width, order + 1)
    within = runs[:128, first:].reshape(-1, order + 1)
    weights = np.linalg.lstsq(within[:, :-1], within[:, -1], rcond=1e-6)[0]
    errors = np.sqrt(((runs[..., :-1] @ weights - runs[..., -1]) ** 2).mean(axis=0))
    return float(errors.max()) if errors[:order].max() <= 1.25 * errors[order:].max() + slack else np.inf
