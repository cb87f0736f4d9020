"""Reads a historian's CSV: a column of times, and a column for each tag."""

import io
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from humwatch.daq.errors import InputError
from humwatch.daq.files.axes import PREFIXES, could_name_axis
from humwatch.daq.files.decoding import encoding_of
from humwatch.daq.files.limits import check_size
from humwatch.daq.files.tables.grid import Column
from humwatch.daq.files.tables.layout import find_layout
from humwatch.daq.files.tables.table import Table
from humwatch.daq.files.tables.text import TextGrid
from humwatch.daq.files.timing import UNIX_TIMES
from humwatch.daq.files.tracks import listed
from humwatch.daq.files.units import seconds_per, standard_unit
from humwatch.daq.tags.numbers import STATES
from humwatch.daq.tags.tag import MAX_TAGS, Reading, Tag, TagRole
from humwatch.daq.tags.titles import is_quality, roles_of

MAX_BYTES = 500_000_000
# A value is stale after this many of its column's usual steps.
STALE_STEPS, LEAST_MAX_AGE_SECONDS = 2.5, 30.0
# OPC's codes for a good quality.
GOOD = range(192, 220)
# What historians write in place of a value. It becomes infinity, since an empty cell only means "no news".
_BAD = (
    r"bad[\w ]*|uncertain[\w ]*|questionable|invalid|error|fail(?:ed|ure)?|(?:i/o )?timeout|comm fail|calc failed"
    r"|shutdown|intf shut|scan off|no data|no result|pt created|configure|not connect(?:ed)?|(?:over|under) range"
    r"|#[a-z/0]+[!?]"
)
_WORD = re.compile(
    rf'(^|[,;\t|])( *"?)(?:({_BAD})|(good)|({"|".join(STATES)}))(?="? *(?:[,;\t|]|$))', re.IGNORECASE | re.MULTILINE
)

Floats = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Trend:
    tag: Tag
    # In order. A bad value is not finite.
    times: Floats
    values: Floats

    def at(self, time: float) -> Reading:
        """The last value that was logged, as a live monitor would have held it."""
        # A UTC time in a float is good to a quarter of a microsecond.
        if (row := int(self.times.searchsorted(time + 1e-6, "right")) - 1) < 0:
            return Reading()
        return Reading.of(self.values[row], max(time - self.times[row], 0.0))

    def covers_any(self, start: float, end: float) -> bool:
        return bool(self.times.searchsorted(start - self.tag.max_age_seconds) < self.times.searchsorted(end))


@dataclass(frozen=True, eq=False)
class Historian:
    trends: list[Trend]
    # Otherwise the times are seconds from the signal's start.
    has_clock: bool
    notes: list[str]


def read_historian(path: Path) -> Historian:
    check_size(path, MAX_BYTES, "a historian's CSV", "Export fewer tags, or a shorter span")
    grid = TextGrid(path, io.BytesIO(_as_numbers(path.read_text(encoding_of(path), "replace")).encode()))
    grid.head = list(map(_filled, grid.head))
    layout = find_layout(path, grid)
    clock = next((column for column in layout.columns if column.is_clock), None) or _numeric_clock(path, layout.columns)
    columns = [column for column in layout.columns if column is not clock and not column.is_clock]
    table = Table(path, grid, layout, [clock, *columns])
    blocks = list(table.scan())
    cells, lines = np.hstack([np.array(block.values) for block in blocks]), np.hstack([block.lines for block in blocks])
    if (untimed := ~np.isfinite(cells[0])).any():
        raise InputError(f"{path}, line {lines[untimed][0]}: the row has no time. Give it one, or remove it.")
    times, has_clock = _seconds(path, clock, cells[0], table)
    order = np.argsort(times, kind="stable")
    trends = _trends(path, columns, times[order], cells[1:, order])
    notes = [f"{path.name} names no time zone, and is taken as UTC."] * (clock.is_clock and not table.has_zone)
    if texts := [title for title, _ in layout.texts.values() if title]:
        notes.append(f"Left out of {path.name}, as text: {listed(texts)}.")
    return Historian(trends, has_clock, notes)


def _as_numbers(text: str) -> str:
    def number(word: re.Match[str]) -> str:
        return word[1] + word[2] + ("inf" if word[3] else str(GOOD[0] if word[4] else int(STATES[word[5].casefold()])))

    # A title such as "No" or "Error" stays, since rows start with a time and titles seldom hold one.
    return "\n".join(_WORD.sub(number, line) if re.search(r"\d:\d|^\W*\d", line) else line for line in text.split("\n"))


def _filled(row: list[str]) -> list[str]:
    """Where each row logs only what changed, no column would pass for one of numbers."""
    return [cell or "inf" for cell in row] if re.match(r"\W*\d.*\d:\d", " ".join(row)) else row


def _numeric_clock(path: Path, columns: list[Column]) -> Column:
    for column in columns:
        if seconds_per(column.unit or column.name) or (could_name_axis(column.name) and column.head[0] > UNIX_TIMES[0]):
            return column
    raise InputError(
        f"{path} has no column of times. Write them as 2027-03-01T14:30:00Z, or as seconds from the signal's start "
        "under the title 'time (s)'."
    )


def _seconds(path: Path, clock: Column, times: Floats, table: Table) -> tuple[Floats, bool]:
    if not clock.is_clock:
        if unix := [unit for unit in PREFIXES if UNIX_TIMES[0] < times[0] * unit < UNIX_TIMES[1]]:
            return times * unix[0], True
        return times * (seconds_per(clock.unit or clock.name) or 1.0), False
    if len(midnights := set(table.first_day.values())) != 1:
        fault = "can be read day first or month first" if midnights else "are missing"
        raise InputError(f"The dates in {path} {fault}. Write the times as 2027-03-01T14:30:00Z.")
    return midnights.pop() + times, True


def _trends(path: Path, columns: list[Column], times: Floats, cells: Floats) -> list[Trend]:
    kept: list[tuple[Column, Floats]] = []
    for column, values in zip(columns, cells, strict=True):
        if is_quality(column.name) and kept:
            kept[-1][1][~np.isnan(values) & ~np.isin(values, GOOD)] = np.inf
        elif column.name or not np.isnan(values).all():
            kept.append((column, values))
    if len(kept) > MAX_TAGS:
        raise InputError(f"{path} has {len(kept)} tags, and the limit is {MAX_TAGS}. Export fewer.")
    roles = roles_of([(column.name, column.unit) for column, _ in kept])
    if set(roles) <= {"other"}:
        titles = ", ".join(repr(column.name) for column, _ in kept[:8] if column.name) or "none"
        raise InputError(
            f"No title in {path} says what its column is (found: {titles}). Give each tag a column of its own, with a "
            "title such as 'load (A)', 'voltage (kV)', 'oil temperature (degC)', 'tap' or 'fans'."
        )
    trends: list[Trend] = []
    for (column, values), role in zip(kept, roles, strict=True):
        name = column.name or f"column {column.position + 1}"
        if any(name == trend.tag.name for trend in trends):
            name += f" (column {column.position + 1})"
        trends.append(_trend(name, role, column.unit, times, values))
    return trends


def _trend(name: str, role: TagRole, stated_unit: str, times: Floats, values: Floats) -> Trend:
    logged = ~np.isnan(values)
    if role in ("tap", "fans"):
        # A state is often logged only when it changes, so it stands for as long as the file has rows.
        values = values[np.maximum.accumulate(np.where(logged, np.arange(len(values)), 0))]
        logged = ~np.isnan(values)
    steps = np.diff(np.unique(times[logged]))
    max_age = max(
        STALE_STEPS * float(np.quantile(steps, 0.5, method="lower")) if len(steps) else 0, LEAST_MAX_AGE_SECONDS
    )
    unit, factor, _ = standard_unit(stated_unit)
    return Trend(Tag(name, role, unit, round(max_age, 3)), times[logged], values[logged] * factor)
