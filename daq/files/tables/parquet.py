"""Parquet tables, through polars."""

from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing
from functools import lru_cache, partial
from itertools import chain
from pathlib import Path

import polars as pl
import polars.selectors as cs

from humwatch.daq.errors import InputError
from humwatch.daq.files.captures import MAX_LINES, Line, Record, captures, flat, line_of
from humwatch.daq.files.options import ReadOptions
from humwatch.daq.files.tables.contents import table_contents
from humwatch.daq.files.tables.grid import HEAD_ROWS, MAX_COLUMNS, Cells, Column, Layout, Row
from humwatch.daq.files.tracks import Contents
from humwatch.daq.windowing import MIN_WINDOW_SAMPLES

# A few bytes can stand for any number of equal values, so the limit is on those.
MAX_VALUES = 1_000_000_000
VALUES_PER_LOAD = 4_200_000
BLOCK_ROWS = 262_144
LEAST_BLOCK_ROWS = 16_384


def read(path: Path, resources: ExitStack, options: ReadOptions) -> list[Contents]:
    scan = pl.scan_parquet(path.absolute(), glob=False, hive_partitioning=False)
    rows = scan.select(pl.len()).collect().item()
    _check_size(path, rows, len(schema := scan.collect_schema()))
    may_hold_captures = rows and any(dtype.is_nested() or dtype == pl.String for dtype in schema.values())
    first = flat(scan.head(1).collect().row(0, named=True)) if may_hold_captures else {}
    if lengths := line_of(1, first, first.copy, ReadOptions()).lengths:
        return captures(path, "Parquet", _lines(path, scan, rows, sum(lengths.values()), options), options, [])
    return [table_contents(path, "Parquet", ParquetGrid(path, _unnested(path, scan), rows, resources), options)]


def _check_size(path: Path, rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS or rows * columns > MAX_VALUES:
        raise InputError(
            f"{path} has {rows:,} rows of {columns:,} columns, and the limit is {MAX_VALUES:,} values "
            f"and {MAX_COLUMNS:,} columns. Split it."
        )


def _lines(path: Path, scan: pl.LazyFrame, rows: int, values_per_row: int, options: ReadOptions) -> list[Line]:
    """Each row is a capture, as a line of JSON would be."""
    if rows > MAX_LINES or rows * values_per_row > MAX_VALUES:
        raise InputError(f"{path} holds over {MAX_LINES:,} captures or {MAX_VALUES:,} values. Split it.")
    scan, size = scan.with_columns(cs.temporal().dt.to_string()), VALUES_PER_LOAD // values_per_row + 1
    load = lru_cache(maxsize=1)(lambda start: scan.slice(start, size).collect())

    def record(row: int) -> Record:
        return flat(load(row - row % size).row(row % size, named=True))

    return [line_of(row + 1, record(row), partial(record, row), options) for row in range(rows)]


def _unnested(path: Path, scan: pl.LazyFrame) -> pl.LazyFrame:
    """Each field of a record, and each place in a short list such as [x, y, z], becomes a column."""
    while nested := [(name, dtype) for name, dtype in scan.collect_schema().items() if dtype.is_nested()]:
        name, dtype = nested[0]
        if not isinstance(dtype, pl.Struct):
            lists = pl.col(name).arr.to_list() if isinstance(dtype, pl.Array) else pl.col(name)
            lengths = scan.select(lists.list.len().drop_nulls().unique()).collect().to_series()
            if len(lengths) != 1 or not 0 < lengths[0] < MIN_WINDOW_SAMPLES:
                raise InputError(f"{path}: the lists in {name!r} are empty or differ in length. Save it without them.")
            scan = scan.with_columns(lists.list.to_struct(fields=[str(n + 1) for n in range(lengths[0])]))
        scan = scan.unnest(name, separator=".")
    return scan


class ParquetGrid:
    separator, row_word = "", "row"

    def __init__(self, path: Path, scan: pl.LazyFrame, rows: int, resources: ExitStack) -> None:
        schema, self.height = scan.collect_schema(), rows
        _check_size(path, rows, len(schema))
        self.titles: Row | None = [_title(name, dtype) for name, dtype in schema.items()]
        self._plain = scan.select(_plain(pl.nth(n), dtype).alias(str(n)) for n, dtype in enumerate(schema.values()))
        # To read again, many blocks are loaded at once, since any part of a row group costs as much as all of it.
        self._load_rows = size = max(BLOCK_ROWS, VALUES_PER_LOAD // len(schema))
        self._load = lru_cache(maxsize=1)(lambda start: self._plain.slice(start, size + BLOCK_ROWS).collect())
        self._lengths: dict[int, int] = {}
        # The library goes on decoding while the layout is found.
        frames = resources.enter_context(closing(_frames(self._plain)))
        first = next(frames, pl.DataFrame())
        self._begun = [chain([first], frames)]
        self.head = list(map(list, first.head(HEAD_ROWS).cast(pl.String).fill_null("").rows()))
        self.footer: list[Row] = []

    def blocks(self, layout: Layout, columns: list[Column], place: int | None = None) -> Iterator[Cells]:
        if place is not None:
            start = place - place % self._load_rows
            yield Cells(self._load(start).slice(place - start, self._lengths[place]), place)
            return
        place = 0
        for frame in self._begun.pop() if self._begun else _frames(self._plain):
            for block in frame.iter_slices(BLOCK_ROWS):
                self._lengths[place] = len(block)
                yield Cells(block, place)
                place += len(block)


def _frames(scan: pl.LazyFrame) -> Generator[pl.DataFrame, None, None]:
    """Joins small row groups. A large one stays as the library decoded it, so that its columns need no copy."""
    for frame in (batches := scan.collect_batches()):
        while len(frame) < LEAST_BLOCK_ROWS and (more := next(batches, None)) is not None:
            frame.vstack(more, in_place=True)
        yield frame


def _title(name: str, dtype: pl.DataType) -> str:
    """pandas stores an index that has no name under one of its own."""
    name = ("index" if dtype.is_integer() else "") if name.startswith("__index_level_") else name
    return f"{name or 'time'} (s)" if dtype == pl.Duration else name


def _plain(column: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    if dtype == pl.Duration:
        return column.dt.total_nanoseconds() / 1e9
    if dtype == pl.Time:
        return column.dt.to_string("%H:%M:%S%.9f")
    if dtype == pl.Binary:
        return column.bin.encode("base64") + "?"
    return column if dtype.is_numeric() or dtype == pl.Datetime else column.cast(pl.String).str.strip_chars()
