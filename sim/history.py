"""Load and oil temperature from a CSV file, in place of the made-up weeks."""

import csv

import numpy as np

from humwatch.daq.errors import InputError
from humwatch.daq.utc import iso_seconds
from humwatch.sim.settings import HistorySettings


class History:
    """Hour 0 is the first row. Values glide from row to row, and after the last the file starts again."""

    def __init__(self, settings: HistorySettings) -> None:
        seconds, self._temperature, *parts = _columns(settings)
        self._hours, load = (seconds - seconds[0]) / 3600, np.linalg.norm(parts, axis=0)
        self._load = np.minimum(load / (settings.rated_load or load.max() or 1), 1.5)

    def at(self, hour: float) -> tuple[float, float]:
        """The load per unit, and the temperature."""
        hour %= self._hours[-1]
        load, temperature = (float(np.interp(hour, self._hours, each)) for each in (self._load, self._temperature))
        return load, min(max(temperature, -30.0), 120.0)


def _columns(settings: HistorySettings) -> np.ndarray:
    path, names = settings.path, (settings.time, settings.temperature, *settings.load)
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            reader = csv.DictReader(file, restval="")
            if missing := [name for name in names if name not in (reader.fieldnames or ())]:
                raise InputError(f"{path} has no column {missing[0]!r}. It has: {', '.join(reader.fieldnames or ())}.")
            try:
                rows = np.array(
                    [[iso_seconds(row[names[0]]), *(float(row[name]) for name in names[1:])] for row in reader]
                )
            except UnicodeError:
                raise
            except ValueError as error:
                raise InputError(f"{path}, line {reader.line_num}: {error}.") from None
    except (OSError, UnicodeError, csv.Error) as error:
        raise InputError(f"The simulator's history {path} cannot be read: {error}.") from None
    if len(rows) < 2 or not np.isfinite(rows).all() or (np.diff(rows[:, 0]) <= 0).any():
        raise InputError(f"{path} needs two rows or more, with finite numbers and rising times.")
    return np.ascontiguousarray(rows.T)
