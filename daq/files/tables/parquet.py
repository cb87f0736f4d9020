"""Parquet tables, through polars."""

from collections.abc import Iterator
from contextlib import ExitStack
from functools import lru_cache
from pathlib import Path

import polars as pl

from humwatch.daq.errors import InputError
from humwatch.daq.files.options import ReadOptions
from humwatch.daq.files.tables.contents import table_contents
from humwatch.daq.files.tables.grid import HEAD_ROWS, MAX_COLUMNS, Cells, Column, Layout, Row, worked_ahead
from humwatch.daq.files.tracks import Contents

# A few bytes can stand for any number of equal values, so the limit is on those.
MAX_VALUES = 1_000_000_000
VALUES_PER_LOAD = 4_200_000
BLOCK_ROWS = 131_072


def read(path: Path, resources: ExitStack, options: ReadOptions) -> list[Contents]:
    return [table_contents(path, "Parquet", ParquetGrid(path), options)]


class ParquetGrid:
    separator, row_word = "", "row"

    def __init__(self, path: Path) -> None:
        scan = pl.scan_parquet(path.absolute(), glob=False, hive_partitioning=False)
        schema, self._rows = scan.collect_schema(), scan.select(pl.len()).collect().item()
        if len(schema) > MAX_COLUMNS or self._rows * len(schema) > MAX_VALUES:
            raise InputError(
                f"{path} has {self._rows:,} rows of {len(schema):,} columns, and the limit is {MAX_VALUES:,} values "
                f"and {MAX_COLUMNS:,} columns. Split it."
            )
        if nested := [name for name, dtype in schema.items() if dtype.is_nested()]:
            raise InputError(
                f"{path}: the column {nested[0]!r} holds lists or records. Save one row for each sample, or save "
                "captures as JSON lines."
            )
        self.titles: Row | None = [_title(name, dtype) for name, dtype in schema.items()]
        plain = scan.select(_plain(pl.nth(at), dtype).alias(str(at)) for at, dtype in enumerate(schema.values()))
        # Many blocks are loaded at once, since any part of a row group costs as much as all of it.
        self._load_rows = size = max(1, VALUES_PER_LOAD // BLOCK_ROWS // len(schema)) * BLOCK_ROWS
        self._load = lru_cache(maxsize=1)(lambda start: plain.slice(start, size).collect())
        self.head = [list(row) for row in plain.head(HEAD_ROWS).collect().cast(pl.String).fill_null("").iter_rows()]
        self.footer: list[Row] = []

    def blocks(self, layout: Layout, columns: list[Column], place: int | None = None) -> Iterator[Cells]:
        if place is not None:
            start = place - place % self._load_rows
            yield Cells(self._load(start).slice(place - start, BLOCK_ROWS), place)
            return
        for start, frame in worked_ahead(self._load, range(0, self._rows, self._load_rows)):
            yield from (Cells(frame.slice(at, BLOCK_ROWS), start + at) for at in range(0, len(frame), BLOCK_ROWS))


def _title(name: str, dtype: pl.DataType) -> str:
    """pandas stores an index that has no name under one of its own."""
    name = "" if name.startswith("__index_level_") else name
    return f"{name or 'time'} (s)" if dtype == pl.Duration else name


def _plain(column: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    if dtype == pl.Duration:
        return column.dt.total_nanoseconds() / 1e9
    if dtype == pl.Time:
        return column.dt.to_string("%H:%M:%S%.9f")
    if dtype == pl.Binary:
        return column.bin.encode("base64") + "?"
    return column if dtype.is_numeric() or dtype == pl.Datetime else column.cast(pl.String).str.strip_chars()
