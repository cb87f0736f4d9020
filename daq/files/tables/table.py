"""Turns a grid's cells into numbers, a block at a time, so that memory does not grow with the file."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from humwatch.daq.errors import InputError
from humwatch.daq.files.tables.cells import MISSING, OVER_RANGE, TIME_OF_DAY, days_meant, grouped
from humwatch.daq.files.tables.grid import MAX_HEAD_ROWS, SHORT, Column, Grid, Layout
from humwatch.daq.files.timing import DAY
from humwatch.daq.files.tracks import from_arrays
from humwatch.daq.windowing import MIN_WINDOW_SAMPLES

# Parsed blocks are kept up to this size. The rest of a larger file is parsed again when it is read.
MAX_KEPT_BYTES = 64_000_000
MAX_KEPT_BYTES_IN_MEMORY = 4_000_000_000
# SCPI instruments give 9.9E+37 for an overload, and 9.91E+37 for no reading.
OVERLOAD = 9.89e37, 9.92e37
# Loggers give a number such as -9999, which counts as a mark if no sample comes near it.
_NINES = re.compile(r"9{3,}(\.9+)?")


class Block(NamedTuple):
    # An array for each column, NaN for an empty cell.
    values: list[NDArray[np.floating]]
    # The number in the file of each row.
    lines: range | NDArray[np.int64]


class Table:
    def __init__(
        self, path: Path, grid: Grid, layout: Layout, columns: list[Column], *, keep_all: bool = False
    ) -> None:
        self._path, self._grid, self._layout, self._columns = path, grid, layout, columns
        self._room = MAX_KEPT_BYTES_IN_MEMORY if keep_all else MAX_KEPT_BYTES
        # Where there are signals, they come first, and only they are needed again.
        self._filled = sum(column.is_single for column in columns) or len(columns)
        # Per block: its first row, its place in the file, and its first line.
        self._starts: list[tuple[int, int, int]] = []
        self._kept: dict[int, list[NDArray]] = {}
        self._latest: dict[int, list[NDArray]] = {}
        # If the rows are counted beforehand, each block goes straight to its place in the array that `read` returns.
        fits = keep_all and 0 < 4 * self._filled * grid.height <= self._room
        self.whole = np.empty((self._filled, grid.height), np.float32) if fits else None
        self.rows = 0
        # The number in the file of the first row that is empty or a remark, or 0.
        self.first_skipped = 0
        # By position, the cells that are marked as beyond the range.
        self.over_range: Counter[int] = Counter()
        # The number in the file of the first row with too few cells, and how many such rows there are.
        self.first_short = self.short_rows = 0
        # Clock columns count from midnight of the first date, in each way that it can be read.
        self.first_day: dict[str, float] = {}
        self.has_zone = False

    def scan(self) -> Iterator[Block]:
        """The one pass that checks every cell. `fill` works once it is done."""
        line = self._layout.skip + 1
        for frame, place in self._grid.blocks(self._layout, self._columns):
            block = self._parse(frame, line)
            if self.whole is not None:
                np.stack(block.values[: self._filled], out=self.whole[:, self.rows : self.rows + len(block.lines)])
            elif (room := self._room - sum(values.nbytes for values in block.values[: self._filled])) >= 0:
                self._kept[len(self._starts)], self._room = block.values[: self._filled], room
            self._starts.append((self.rows, place, line))
            self.rows, line = self.rows + len(block.lines), line + len(frame)
            yield block

    def fill(self, rows: list[int], start: int, out: NDArray) -> None:
        if self.whole is not None:
            return from_arrays(list(self.whole[:, : self.rows]))(rows, start, out)
        for index in range(bisect_right(self._starts, start, key=lambda entry: entry[0]) - 1, len(self._starts)):
            if (first := self._starts[index][0] - start) >= out.shape[1]:
                break
            values = self._kept.get(index) or self._latest.get(index) or self._parse_again(index)
            for row, target in zip(rows, out[:, max(0, first) :], strict=True):
                piece = values[row][max(0, -first) : out.shape[1] - first]
                target[: len(piece)] = piece

    def _parse_again(self, index: int) -> list[NDArray]:
        _, place, line = self._starts[index]
        [(frame, _)] = self._grid.blocks(self._layout, self._columns, place)
        self._latest = {index: self._parse(frame, line).values}
        return self._latest[index]

    def _parse(self, frame: pl.DataFrame, first_line: int) -> Block:
        if (beyond := str(self._layout.width)) in frame.columns and (
            surplus := frame[beyond].fill_null("") != ""
        ).any():
            place = f"{self._path}, {self._grid.row_word} {first_line + surplus.arg_true()[0]}"
            raise InputError(f"{place}: the row has more cells than the table has columns. Fix it.")
        wanted = [self._column(frame, column, first_line) for column in self._columns]
        values = [
            self._in_range(series.to_numpy(), column) if column.is_single else series.to_numpy()
            for series, column in zip(wanted, self._columns, strict=True)
        ]
        if SHORT in frame.columns and len(short := frame[SHORT].arg_true()):
            self.first_short, self.short_rows = self.first_short or first_line + short[0], self.short_rows + len(short)
            # A stray one may have lost any of its cells. A long run of them comes after a channel's end.
            is_stray = frame.select(pl.col(SHORT) & (pl.len().over(pl.col(SHORT).rle_id()) < MIN_WINDOW_SAMPLES))[SHORT]
            values = [np.where(is_stray, np.nan, each) if each.dtype == np.float32 else each for each in values]
        if not all(series.has_nulls() for series in wanted):
            return Block(values, range(first_line, first_line + len(frame)))
        # With no time to place the others, a row stays even if its only values are in columns that are not read.
        others = self._layout.core if self._columns[-1].is_single else []
        positions = map(str, {*others, *(column.position for column in self._columns)})
        rows = np.flatnonzero(frame.select(pl.any_horizontal(pl.col(positions).cast(pl.String) != "").fill_null(False)))
        if len(rows) < len(frame) and not self.first_skipped:
            self.first_skipped = first_line + int((rows == np.arange(len(rows))).sum())
        return Block([each[rows] for each in values], first_line + rows)

    def _in_range(self, values: NDArray, column: Column) -> NDArray:
        peak = max(np.fmax.reduce(values, initial=0), -np.fmin.reduce(values, initial=0))
        if peak >= OVERLOAD[0]:
            is_over = (abs(values) > OVERLOAD[0]) & (abs(values) < OVERLOAD[1])
        elif _NINES.fullmatch(f"{peak:.7g}") and not ((abs(values) > peak / 4) & (abs(values) < peak)).any():
            is_over = abs(values) == peak
        else:
            return values
        self.over_range[column.position] += int(is_over.sum())
        return np.where(is_over, np.nan, values)

    def _column(self, frame: pl.DataFrame, column: Column, first_line: int) -> pl.Series:
        cells = frame[str(column.position)]
        if isinstance(cells.dtype, pl.Datetime):
            return self._instants(cells)
        if cells.dtype != pl.String:
            return cells if cells.dtype == column.dtype else cells.cast(column.dtype)
        if pattern := self._layout.dressed.get(column.position):
            cells = cells.str.replace(pattern, "$1")
        values = (
            self._times(cells, frame) if column.is_clock else _numbers(cells, column.decimal_mark).cast(column.dtype)
        )
        if not values.has_nulls():
            return values
        cells = cells.fill_null("")
        is_over = cells.str.contains(OVER_RANGE)
        self.over_range[column.position] += int(is_over.sum())
        if (bad := values.is_null() & ~is_over & ~cells.str.to_lowercase().is_in(MISSING)).any():
            row = bad.arg_true()[0]
            raise InputError(
                f"{self._path}, {self._grid.row_word} {first_line + row}: {cells[row][:40]!r} in column "
                f"{column.name or column.position + 1!r} is not a {'time' if column.is_clock else 'number'} like "
                "the others. Correct the cell or empty it."
                + " To read the other channels, name them with --channels." * column.is_single
                + " If the table starts further down, give --header-row."
                * (self._columns[0].is_single and first_line + row <= MAX_HEAD_ROWS)
            )
        # A cell that says "n/a" keeps its row, even where the rest is empty.
        return values.scatter((values.is_null() & (cells != "")).arg_true(), np.nan)

    def _instants(self, cells: pl.Series) -> pl.Series:
        self.has_zone |= getattr(cells.dtype, "time_zone", None) is not None
        nanoseconds = cells.dt.epoch("ns")
        if not self.first_day and nanoseconds.count():
            self.first_day = {"%Y %m %d": nanoseconds.drop_nulls()[0] // 10**9 // DAY * DAY}
        return (nanoseconds - int(self.first_day.get("%Y %m %d", 0)) * 10**9) / 1e9

    def _times(self, cells: pl.Series, frame: pl.DataFrame) -> pl.Series:
        # A spreadsheet leaves the time out at midnight.
        cells = cells.str.replace(r"^(\d{1,4}[-/.]\d\d?[-/.]\d{1,4})$", "$1 00:00:00")
        parts = cells.str.extract_groups(rf"^(?:(.*?)[T\s,_]+)?{TIME_OF_DAY}$").struct.unnest()
        date, first, second, third, fraction, half, zone_hours, zone_minutes = parts.get_columns()
        if self._layout.date_position is not None:
            date = date.fill_null(frame[str(self._layout.date_position)].cast(pl.String))
        self.has_zone |= zone_hours.count() > 0 or bool(cells.head(1).str.contains("Z$|UTC|GMT").any())
        first, second, third = (part.cast(pl.Float64) for part in (first, second, third))
        if half.count():
            first = first % 12 + 12 * (half.str.to_lowercase() == "pm").cast(pl.Float64)
        if not third.count() and fraction.count():  # minutes and seconds, as a spreadsheet shortens them
            first, second, third = first * 0, first, second
        if cells.head(2000).str.contains(r":\d\d:\d\d:\d{3}$").any():  # a count of milliseconds, perhaps not padded
            fraction = fraction.str.zfill(3)
        zone = zone_hours.cast(pl.Float64).abs() * 3600 + zone_minutes.cast(pl.Float64).fill_null(0) * 60
        zone = (zone * (1 - 2 * zone_hours.str.starts_with("-").cast(pl.Float64))).fill_null(0)
        seconds = first * 3600 + second * 60 + third.fill_null(0) + ("0." + fraction).cast(pl.Float64).fill_null(0)
        if not date.count():
            return seconds - zone
        days = {text: self._days_since_first(text) for text in date.drop_nulls().unique(maintain_order=True)}
        return seconds - zone + date.replace_strict(days, default=None, return_dtype=pl.Float64)

    def _days_since_first(self, date: str) -> float | None:
        """In seconds. Of the readings of 01/02 then 02/02, the one that makes them closest is kept."""
        meant = days_meant(date)
        self.first_day = self.first_day or meant
        distances = {order: meant[order] - first for order, first in self.first_day.items() if order in meant}
        nearest = min(distances.values(), key=abs, default=None)
        if nearest is not None:
            self.first_day = {order: self.first_day[order] for order in distances if distances[order] == nearest}
        return nearest


def _numbers(cells: pl.Series, mark: str) -> pl.Series:
    if mark == "." and (plain := cells.cast(pl.Float64, strict=False)).null_count() == cells.null_count():
        return plain
    cell = pl.col(cells.name).str.replace_all("\u2212", "-", literal=True).str.replace(r"^([-+]) +", "$1")
    cell = cell.str.replace(r"[dD]([-+])", "e$1")
    cell = pl.when(cell.str.contains(grouped(mark))).then(cell.str.replace_all(rf"[^-\d{mark}]", "")).otherwise(cell)
    return cells.to_frame().select(cell.str.replace(mark, ".", literal=True).cast(pl.Float64, strict=False)).to_series()
