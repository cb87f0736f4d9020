"""Reads a table as tracks: which columns are signals, what they are called, and when they were sampled."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from humwatch.daq.errors import InputError
from humwatch.daq.files.axes import is_titled_axis, looks_like_axis
from humwatch.daq.files.clock import NO_ZONE, apply_index, apply_time, out_of_order
from humwatch.daq.files.options import DECIMAL_MARKS, NO_TIME, ReadOptions
from humwatch.daq.files.scales import scaled
from humwatch.daq.files.spectra import SPECTRUM
from humwatch.daq.files.tables import doubts
from humwatch.daq.files.tables.cells import ELAPSED
from humwatch.daq.files.tables.grid import Column, Grid, Layout
from humwatch.daq.files.tables.layout import find_layout
from humwatch.daq.files.tables.preamble import Preamble, read_preamble
from humwatch.daq.files.tables.table import Table
from humwatch.daq.files.tables.time_columns import Axis, find_axes
from humwatch.daq.files.timing import DAY, Timeline
from humwatch.daq.files.tracks import AXIS, Contents, Track, listed, matching, named_apart
from humwatch.daq.windowing import MIN_WINDOW_SAMPLES

MIN_ROWS = 4
_LOGIC_NAME = re.compile(r"(?i).*(?:logic|digital|trig|marker|flag|event|stat(?:e|us)|alarm).*|(?:L[A-D]?|DI?|DIO)\d+")
_CHECKSUM_NAME = re.compile(r"(?i)crc\d*|ch(?:ec)?k_?(?:sum)?|cksum")
_LABEL_NAME = re.compile(
    r"(?i)(?:.*[ _.])?(?:id|no\.?|nr\.?|number|run|packet|block|label|class|target|date|fs|sampl\w+[ _]?rate)"
)


# An infinite time is told as a bad row, and needs no warning from NumPy.
@np.errstate(invalid="ignore", over="ignore")
def table_contents(path: Path, format: str, grid: Grid, options: ReadOptions, *, fractions: bool = True) -> Contents:
    layout = find_layout(path, grid, options.header_row, DECIMAL_MARKS[options.decimal])
    preamble = read_preamble(layout.preamble)
    if len(layout.columns[0].head) < MIN_ROWS:
        raise InputError(f"{path} holds no time history: its table has fewer than {MIN_ROWS} rows.")
    spectra = doubts.spectrum_columns(path, layout.columns) if options.time_column is None else set()
    over_time = [column for column in layout.columns if column.position not in spectra]
    axis, axis_positions = find_axes(path, over_time, preamble, options, fractions=fractions)
    signals = [replace(c, is_single=True) for c in layout.columns if not (c.position in axis_positions or _is_mark(c))]
    if not signals:
        raise InputError(f"{path} holds no signal: its only numbers are times or an index.")
    notes = list(layout.notes)
    tracks = _tracks(signals, preamble, spectra)
    are_counts = all(not (c.head % 1 > 0).any() for c, track in zip(signals, tracks, strict=True) if not track.left_out)
    tracks = scaled(path, tracks, preamble.settings, options, notes, are_counts=are_counts)
    # Only these are parsed, so that --channels gets round a damaged column.
    named = sorted({row for selector in options.channels for row in matching(tracks, selector)})
    if (options.time_column or "").casefold() != NO_TIME:
        doubts.check_one_source(path, layout, signals, {signals[row].position for row in named})
    if not options.channels:
        doubts.check_one_sample_a_row(path, signals)
    elif all(matching(tracks, selector) for selector in options.channels):
        signals, tracks = [signals[row] for row in named], [tracks[row] for row in named]
    if axis and axis.kind == "time" and options.time_column is None:
        times = axis.times([column.head for column in axis.columns])
        doubts.check_one_row_a_time(path, times, signals, rate_is_known=bool(preamble.rate_hz or options.rate_hz))
        doubts.check_one_rate(path, axis.columns[0], [c for c in layout.columns if c.position in axis_positions])

    table = Table(path, grid, layout, signals + (axis.columns if axis else []), keep_all=options.in_memory)
    if (scan := _scan(path, grid, table, tracks, axis)) is None:
        return table_contents(path, format, grid, options, fractions=False)
    tracks, timeline = scan
    simulated = any(column.name.casefold() == "simulated" and column.head[0] == 1 for column in layout.columns)
    contents = Contents(format, tracks, table.fill, notes=notes, simulated=simulated, whole=table.whole)
    contents.notes += _notes(grid, layout, table, signals, axis, axis_positions, options)
    if axis and axis.kind == "index":
        apply_index(contents, timeline)
    elif axis:
        apply_time(contents, timeline, axis.label, axis.stated_unit, options.rate_hz)
        _set_date(contents, table, timeline)
    return contents


def _is_mark(column: Column) -> bool:
    """Our own flag, or a setting that is given in the row of units."""
    is_setting = column.name in ("Start", "Increment") and np.isnan(column.head).all()
    return column.name.casefold() == "simulated" or bool(is_setting)


def _is_label(column: Column) -> bool:
    """A stuck sensor holds its value too, so the title must agree."""
    is_steady = _LABEL_NAME.fullmatch(column.name) and (np.diff(column.head) < 0).mean() < 0.05
    return bool(is_steady or _CHECKSUM_NAME.fullmatch(column.name)) and not column.unit


def _scan(
    path: Path, grid: Grid, table: Table, tracks: list[Track], axis: Axis | None
) -> tuple[list[Track], Timeline] | None:
    """The pass over all rows. None if they show that a column was wrongly taken for the fraction of a second."""
    # Values are counted only until there are enough for a window.
    counts, is_logic = np.zeros(len(tracks), np.int64), np.array([not track.unit for track in tracks])
    timeline, last, days = Timeline(), np.nan, 0.0
    for values, lines in table.scan():
        for row, each in enumerate(values[: len(tracks)]):
            counts[row] += np.count_nonzero(~np.isnan(each)) if counts[row] < MIN_WINDOW_SAMPLES else 0
            is_logic[row] = is_logic[row] and ((each == 0) | (each == 1) | np.isnan(each)).all()
        if axis is None or not len(lines) or timeline.bad_row is not None:
            continue
        if not axis.holds_for(values[len(tracks) :]):
            return None
        times = axis.times(values[len(tracks) :])
        if axis.is_time_of_day and not table.first_day:
            passed = days + DAY * np.cumsum(np.diff(times, prepend=last) < 3600 - DAY)
            last, days, times = times[-1], passed[-1], times + passed
        before = timeline.rows
        timeline.add(times)
        if timeline.bad_row is not None and axis.kind == "time":
            raise out_of_order(path, axis.label, f"{grid.row_word} {lines[max(0, timeline.bad_row - before)]}")
    timeline.finish()
    # A few figures beside the table, such as its mean, are no channel.
    is_filled = counts >= min(MIN_WINDOW_SAMPLES, table.rows / 10)
    tracks = [replace(track, samples=table.rows * bool(is_filled[row])) for row, track in enumerate(tracks)]
    # A dead sensor may read 0 as well, so a logic line must also stand out by its name, or by having no unit.
    units = [track.unit for track, is_line in zip(tracks, is_logic, strict=True) if not is_line]
    for row in np.flatnonzero(is_logic & is_filled).tolist() if units else ():
        if all(units) or _LOGIC_NAME.fullmatch(tracks[row].name):
            tracks[row] = replace(tracks[row], left_out="logic lines, which are only ever 0 or 1")
    return tracks, timeline


def _tracks(signals: list[Column], preamble: Preamble, spectra: set[int]) -> list[Track]:
    """Their samples are yet to be counted."""

    def stated_for(row: int, stated: list[Any]) -> Any:
        """A row of the header block has one entry for all, or one for each, perhaps after the time column's."""
        if len(stated) in (len(signals), len(signals) + 1):
            return stated[row - len(signals)]
        return stated[0] if len(stated) == 1 else None

    tracks = [
        Track(
            column.name or stated_for(row, preamble.names_for(len(signals))) or f"ch{row + 1}",
            0,
            column.unit or preamble.units_by_name.get(column.name) or stated_for(row, preamble.units) or "",
            preamble.rate_hz,
            volts_per_g=stated_for(row, preamble.volts_per_g),
            left_out=SPECTRUM if column.position in spectra else "a label or a setting" if _is_label(column) else "",
        )
        for row, column in enumerate(signals)
    ]
    return named_apart(tracks)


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
    notes, used = list[str](), axis.columns if axis else []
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
    if table.short_rows:
        notes.append(
            f"Rows with too few cells: {table.short_rows:,}, from {grid.row_word} {table.first_short} on. A stray one "
            "reads as missing in every channel, and a long run of them only in the last."
        )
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
