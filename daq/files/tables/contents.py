"""Reads a table as tracks: which columns are signals, what they are called, and when they were sampled."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from humwatch.daq.errors import InputError
from humwatch.daq.files.axes import is_titled_axis, looks_like_axis
from humwatch.daq.files.clock import NO_ZONE, apply_index, apply_time, out_of_order
from humwatch.daq.files.options import ReadOptions
from humwatch.daq.files.tables import doubts
from humwatch.daq.files.tables.cells import ELAPSED
from humwatch.daq.files.tables.grid import Column, Grid, Layout
from humwatch.daq.files.tables.layout import find_layout
from humwatch.daq.files.tables.preamble import Preamble, read_preamble
from humwatch.daq.files.tables.table import Table
from humwatch.daq.files.tables.time_columns import Axis, find_axes
from humwatch.daq.files.timing import DAY, Timeline
from humwatch.daq.files.tracks import AXIS, Contents, Track, listed
from humwatch.daq.windowing import MIN_WINDOW_SAMPLES

MIN_ROWS = 4
_LOGIC_NAME = re.compile(r"(?i).*(?:logic|digital|trig|marker|flag|event|stat(?:e|us)|alarm).*|(?:L[A-D]?|DI?|DIO)\d+")
_SCALE_KEY = re.compile(r"(?i).{0,20}(?:scale|factor|multiplier|lsb)")
_LABEL_NAME = re.compile(
    r"(?i)(?:.*[ _.])?(?:id|no\.?|nr\.?|number|run|packet|block|label|class|target|date|fs|sampl\w+[ _]?rate)"
)


@dataclass(frozen=True)
class _Scan:
    """What the pass over all rows found. The arrays have an entry for each signal."""

    table: Table
    timeline: Timeline
    # Counted only until there are enough for a window.
    values: np.ndarray
    is_logic: np.ndarray


# An infinite time is told as a bad row, and needs no warning from NumPy.
@np.errstate(invalid="ignore", over="ignore")
def table_contents(path: Path, format: str, grid: Grid, options: ReadOptions, *, fractions: bool = True) -> Contents:
    layout = find_layout(path, grid, options.header_row)
    preamble = read_preamble(layout.preamble)
    if len(layout.columns[0].head) < MIN_ROWS:
        raise InputError(f"{path} holds no time history: its table has fewer than {MIN_ROWS} rows.")
    if options.time_column is None:
        doubts.check_is_over_time(path, layout.columns[0])
    axis, axis_positions = find_axes(path, layout.columns, preamble, options, fractions=fractions)
    signals = [replace(c, is_single=True) for c in layout.columns if not (c.position in axis_positions or _is_mark(c))]
    if not signals:
        raise InputError(f"{path} holds no signal: its only numbers are times or an index.")
    doubts.check_one_source(path, layout, signals)
    if not options.channels:
        doubts.check_one_sample_a_row(path, signals)
    if axis and axis.kind == "time" and options.time_column is None:
        times = axis.times([column.head for column in axis.columns])
        doubts.check_one_row_a_time(path, times, signals, rate_is_known=bool(preamble.rate_hz or options.rate_hz))
        doubts.check_one_rate(path, axis.columns[0], [c for c in layout.columns if c.position in axis_positions])

    table = Table(path, grid, layout, signals + (axis.columns if axis else []), keep_all=options.in_memory)
    if (scan := _scan(path, grid, table, signals, axis)) is None:
        return table_contents(path, format, grid, options, fractions=False)
    simulated = any(column.name.casefold() == "simulated" and column.head[0] == 1 for column in layout.columns)
    contents = Contents(format, _tracks(signals, scan, preamble), table.fill, simulated=simulated)
    contents.notes += _notes(grid, layout, table, signals, axis, axis_positions, options)
    if axis and axis.kind == "index":
        apply_index(contents, scan.timeline)
    elif axis:
        apply_time(contents, scan.timeline, axis.label, axis.stated_unit, options.rate_hz)
        _set_date(contents, table, scan.timeline)
    return contents


def _is_mark(column: Column) -> bool:
    """Our own flag, or a setting that is given in the row of units."""
    is_setting = column.name in ("Start", "Increment") and np.isnan(column.head).all()
    return column.name.casefold() == "simulated" or bool(is_setting)


def _is_label(column: Column) -> bool:
    """A stuck sensor holds its value too, so the title must agree."""
    return bool(_LABEL_NAME.fullmatch(column.name) and (np.diff(column.head) < 0).mean() < 0.05 and not column.unit)


def _scan(path: Path, grid: Grid, table: Table, signals: list[Column], axis: Axis | None) -> _Scan | None:
    """None if later rows show that a column was wrongly taken for the fraction of a second."""
    counts, is_logic = np.zeros(len(signals), np.int64), np.array([not column.unit for column in signals])
    timeline, last, days = Timeline(), np.nan, 0.0
    for values, lines in table.scan():
        for row, each in enumerate(values[: len(signals)]):
            counts[row] += np.count_nonzero(~np.isnan(each)) if counts[row] < MIN_WINDOW_SAMPLES else 0
            is_logic[row] = is_logic[row] and ((each == 0) | (each == 1) | np.isnan(each)).all()
        if axis is None or not len(lines) or timeline.bad_row is not None:
            continue
        if not axis.holds_for(values[len(signals) :]):
            return None
        times = axis.times(values[len(signals) :])
        if axis.is_time_of_day and not table.first_day:
            passed = days + DAY * np.cumsum(np.diff(times, prepend=last) < 3600 - DAY)
            last, days, times = times[-1], passed[-1], times + passed
        before = timeline.rows
        timeline.add(times)
        if timeline.bad_row is not None and axis.kind == "time":
            raise out_of_order(path, axis.label, f"{grid.row_word} {lines[max(0, timeline.bad_row - before)]}")
    timeline.finish()
    return _Scan(table, timeline, counts, is_logic)


def _tracks(signals: list[Column], scan: _Scan, preamble: Preamble) -> list[Track]:
    def stated_for(row: int, stated: list[Any]) -> Any:
        """A row of the header block has one entry for all, or one for each, perhaps after the time column's."""
        if len(stated) in (len(signals), len(signals) + 1):
            return stated[row - len(signals)]
        return stated[0] if len(stated) == 1 else None

    # A few figures beside the table, such as its mean, are no channel.
    is_filled = scan.values >= min(MIN_WINDOW_SAMPLES, scan.table.rows / 10)
    tracks = [
        Track(
            column.name or stated_for(row, preamble.names_for(len(signals))) or f"ch{row + 1}",
            scan.table.rows if is_filled[row] else 0,
            column.unit or preamble.units_by_name.get(column.name) or stated_for(row, preamble.units) or "",
            preamble.rate_hz,
            volts_per_g=stated_for(row, preamble.volts_per_g),
            left_out="a label or a setting" if _is_label(column) else "",
        )
        for row, column in enumerate(signals)
    ]
    # A dead sensor may read 0 as well, so a logic line must also stand out by its name, or by having no unit.
    measured = [track for track, is_logic in zip(tracks, scan.is_logic, strict=True) if not is_logic]
    for row in np.flatnonzero(scan.is_logic & is_filled) if measured else ():
        lacks_unit = not tracks[row].unit and all(track.unit for track in measured)
        if lacks_unit or _LOGIC_NAME.fullmatch(tracks[row].name):
            tracks[row] = replace(tracks[row], left_out="logic lines, which are only ever 0 or 1")
    return tracks


def _notes(
    grid: Grid,
    layout: Layout,
    table: Table,
    signals: list[Column],
    axis: Axis | None,
    axis_positions: set[int],
    options: ReadOptions,
) -> list[str]:
    """Every column that is no channel is accounted for, unless its title plainly calls it the time."""
    notes, used = list(layout.notes), axis.columns if axis else []
    if texts := [title or f"column {position + 1}" for position, (title, _) in layout.texts.items()]:
        notes.append(f"Left out, as text: {listed(texts)}.")
    unused = axis_positions - {column.position for column in used}
    if labels := [column.label for column in layout.columns if column.position in unused]:
        notes.append(f"Left out, as {AXIS}: {listed(labels)}.")
    if options.time_column is None:
        if axis and not all(column.is_clock or is_titled_axis(column.name, column.unit) for column in used):
            notes.append(f"Taken for the {axis.kind}: {axis.label}. --time-column names another, or none.")
        if rising := [c.label for c in signals if looks_like_axis(c.name, c.unit, c.head, first=False) == "time"]:
            notes.append(f"Read as a signal, though it only rises: {listed(rising)}. --time-column makes it the time.")
    if over := [f"{count:,} in {c.label}" for c in signals if (count := table.over_range[c.position])]:
        notes.append(f"Samples that are marked as beyond the range read as missing: {listed(over)}.")
    if table.first_skipped and axis is None:
        where = f"{grid.row_word} {table.first_skipped}"
        notes.append(f"Rows with no numbers are skipped, from {where} on, and may hide a pause or another channel.")
    scales = [" ".join(row)[:60] for row in layout.preamble if _SCALE_KEY.match(row[0])]
    if scales and all((column.head % 1 == 0).all() for column in signals):
        notes.append(f"The samples are whole numbers, and the header's {scales[0]!r} is not applied to them.")
    if grid.footer:
        start = (grid.separator or " ").join(grid.footer[0])[:40]
        notes.append(f"The text after the last row, from {start!r} on, is left out.")
    return notes


def _set_date(contents: Contents, table: Table, timeline: Timeline) -> None:
    midnights = set(table.first_day.values())
    if len(midnights) > 1:
        contents.notes.append("The date can be read day first or month first, so times count from the first row.")
    elif midnights and ELAPSED not in table.first_day:
        start_time = midnights.pop() + timeline.first
        contents.tracks = [replace(track, start_time=start_time) for track in contents.tracks]
        contents.notes += [] if table.has_zone else [NO_ZONE]
