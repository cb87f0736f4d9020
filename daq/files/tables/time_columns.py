"""Finds which of a table's columns tell the time. Several may do so together."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from humwatch.daq.files.axes import PREFIXES, AxisKind, axis_kind, chosen_time, may_be_temperature
from humwatch.daq.files.options import ReadOptions
from humwatch.daq.files.tables.grid import Column
from humwatch.daq.files.tables.preamble import Preamble
from humwatch.daq.files.timing import DAY, UNIX_TIMES
from humwatch.daq.files.units import seconds_per

_HOUR = re.compile(r"(?i)|h+|hrs?|hours?|std|stunden?|heures?|horas?|[时時]|\d")


@dataclass(frozen=True)
class Axis:
    kind: AxisKind
    # The columns whose weighted sum it is.
    parts: tuple[tuple[Column, float], ...]
    # Seconds to one of its units, if that is known.
    unit: float | None
    # It starts again at midnight, unless it has a date.
    is_time_of_day: bool = False
    # The last part counts within the second.
    has_fraction: bool = False

    @property
    def columns(self) -> list[Column]:
        return [column for column, _ in self.parts]

    @property
    def stated_unit(self) -> float | str:
        return self.unit or self.columns[0].unit

    @property
    def label(self) -> str:
        return ", ".join(column.label for column in self.columns)

    def times(self, values: list[NDArray]) -> NDArray:
        if len(values) == 1:
            return values[0]
        return np.sum([each * weight for each, (_, weight) in zip(values, self.parts, strict=True)], axis=0)

    def holds_for(self, values: list[NDArray]) -> bool:
        """Whether rows bear out that the last part is a fraction, and not a counter that runs on."""
        if not self.has_fraction:
            return True
        fraction = values[-1] * self.parts[-1][1]
        ticks = np.diff((self.times(values) - fraction).round()) == 1
        falls = np.diff(fraction)[ticks] < 0
        return not ((fraction >= 1) | (fraction < 0)).any() and falls.sum() * 2 >= len(falls)


def find_axes(
    path: Path, columns: list[Column], preamble: Preamble, options: ReadOptions, *, fractions: bool
) -> tuple[Axis | None, set[int]]:
    """The axis to use, and the positions of all columns that are a time or an index."""
    given = chosen_time(path, [(c.title, c.name, str(c.position + 1)) for c in columns], options)
    split, positions = (None, set[int]()) if given is not None else _split_clock(columns)
    axes = [split] if split else []
    for index, column in enumerate(columns):
        kind: AxisKind | None = "time"
        if not (column.is_clock or index == given or column.position in positions):
            rate, first = preamble.rate_hz, [axis.kind for axis in axes] == ["index"] * index
            kind = axis_kind(path, column.name, column.unit, column.head, options, first=first, rate_hz=rate)
        if kind is None or column.position in positions or (kind == "index" and column.name in options.channels):
            continue
        timed = [axis.columns[0].head for axis in axes if axis.kind == "time"]
        is_unsure = index != given and may_be_temperature(column.name) and not seconds_per(column.unit)
        if is_unsure and timed and not np.array_equal(timed[0], column.head):
            continue
        positions.add(column.position)
        stated = options.time_unit or column.unit or preamble.time_unit or column.name
        unit = 1.0 if column.is_clock else seconds_per(stated)
        if given == index or options.time_column is None:
            is_timed = kind == "time" or (
                not index and (options.time_unit or (preamble.time_unit and not preamble.rate_hz))
            )
            axes.append(Axis("time" if is_timed else kind, ((column, 1.0),), unit, column.is_clock))
    for axis in axes if fractions else ():
        after = next((column for column in columns if column.position > axis.columns[-1].position), None)
        if after and (finer := _with_fraction(axis, after)):
            axes.insert(0, finer)
            positions.add(after.position)
            break
    # A time comes before an index. Of several, one that is finer or states its unit is the surest.
    axes.sort(key=lambda axis: (not axis.has_fraction, not _states_unit(axis), axis.kind != "time", _standstills(axis)))
    return axes[0] if axes and (given is not None or options.time_column is None) else None, positions


def _standstills(axis: Axis) -> int:
    return int((np.diff(axis.times([column.head for column in axis.columns])) == 0).sum())


def _states_unit(axis: Axis) -> bool:
    return bool(seconds_per(axis.columns[0].unit or axis.columns[0].name))


def _is_whole(values: NDArray) -> bool:
    return bool((values == values.round()).all())


def _split_clock(columns: list[Column]) -> tuple[Axis | None, set[int]]:
    """Hours, minutes and seconds in a column each, after nothing but a date or a row number."""
    found: tuple[Axis | None, set[int]] = None, set()
    for index in range(min(5, len(columns) - 3)):
        hours, minutes, _ = parts = columns[index : index + 3]
        if not (_is_whole(hours.head) and (np.diff(hours.head) >= 0).mean() > 0.99):
            break
        in_range = all(c.head.min() >= 0 and c.head.max() < most for c, most in zip(parts, (24, 60, 61), strict=True))
        if not (in_range and _is_whole(minutes.head) and _HOUR.fullmatch(hours.name)) or any(c.is_clock for c in parts):
            continue
        axis = Axis("time", tuple(zip(parts, (3600.0, 60.0, 1.0), strict=True)), 1.0, is_time_of_day=True)
        times = axis.times([column.head for column in parts])
        steps = np.diff(times) % DAY
        is_set = hours.name or times.any() or _with_fraction(axis, columns[index + 3])
        if is_set and (steps < 3600).all() and np.median(steps) < 1:
            found = axis, {column.position for column in columns[: index + 3]}
            if steps.mean() and (steps > 0).mean() > 0.5:
                break
    return found


def _with_fraction(axis: Axis, fine: Column) -> Axis | None:
    """A time in whole seconds may have its milliseconds, or a smaller part, in the next column."""
    coarse = axis.times([column.head for column in axis.columns])
    in_seconds = axis.unit == 1 or (axis.unit is None and UNIX_TIMES[0] < coarse[0] < UNIX_TIMES[1])
    steps, stands_still = np.diff(fine.head), _is_whole(coarse) and (np.diff(coarse) == 0).mean() > 0.7
    if not (in_seconds and stands_still and (steps > 0).mean() > 0.05) or fine.is_clock:
        return None
    unit = seconds_per(fine.unit or fine.name)
    if unit is None and not (np.median(steps) == 1 and fine.head.max() >= 1000):
        unit = next((prefix for prefix in PREFIXES if fine.head.max() * prefix < 1), None)
    if unit is None:
        return None
    finer = replace(axis, parts=(*axis.parts, (fine, unit)), unit=1.0, has_fraction=True)
    heads = [column.head for column in finer.columns]
    return finer if finer.holds_for(heads) and (np.diff(finer.times(heads)) % DAY < DAY / 2).all() else None
