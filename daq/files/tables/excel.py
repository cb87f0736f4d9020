"""Excel and OpenDocument workbooks, through python-calamine."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack
from datetime import datetime, time, timedelta
from itertools import chain, islice
from pathlib import Path
from typing import Any

import polars as pl
from python_calamine import CalamineSheet, CalamineWorkbook, PasswordError, SheetTypeEnum

from humwatch.daq.errors import InputError
from humwatch.daq.files.limits import check_size
from humwatch.daq.files.options import ReadOptions
from humwatch.daq.files.tables.cells import is_comment, kind_of
from humwatch.daq.files.tables.contents import table_contents
from humwatch.daq.files.tables.extent import check_archive, check_extent
from humwatch.daq.files.tables.grid import (
    HEAD_ROWS,
    MAX_FOOTER_ROWS,
    MAX_HEAD_ROWS,
    Cells,
    Column,
    Grid,
    Layout,
    Row,
)
from humwatch.daq.files.tables.layout import footer_start
from humwatch.daq.files.tables.text import TextGrid
from humwatch.daq.files.tables.turned import TURNED, turned
from humwatch.daq.files.tracks import Contents, listed
from humwatch.daq.windowing import MIN_WINDOW_SAMPLES

# A sheet is loaded whole. This holds a full one of a time and four channels.
MAX_UNPACKED_BYTES = 300_000_000
BLOCK_CELLS = 50_000


def read(path: Path, resources: ExitStack, options: ReadOptions) -> list[Contents]:
    check_size(path, MAX_UNPACKED_BYTES, "a workbook", "Save the sheet as CSV")
    if zipfile.is_zipfile(path):
        check_archive(path)
    try:
        # Given an open file, the library goes by what is in it and not by its name.
        book = resources.enter_context(CalamineWorkbook.from_filelike(resources.enter_context(path.open("rb"))))
    except PasswordError:
        raise InputError(f"{path} is protected by a password. Save a copy without one.") from None
    names = [sheet.name for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    grid, name = _chosen(path, book, names, options)
    text = turned(grid.head)
    contents = table_contents(path, "Excel", TextGrid(path, io.BytesIO(text)) if text else grid, options)
    contents.notes += [TURNED] * bool(text)
    if len(names) > 1 and options.sheet is None:
        contents.notes.append(f"Of {len(names)} sheets, {name!r} was read. --sheet names another.")
    return [contents]


def _chosen(path: Path, book: CalamineWorkbook, names: list[str], options: ReadOptions) -> tuple[Grid, str]:
    if (wanted := options.sheet) is not None:
        matching = [name for name in names if name.casefold() == wanted.casefold()]
        matching += [name for number, name in enumerate(names, 1) if str(number) == wanted]
        if not matching:
            raise InputError(f"{path} has no sheet {wanted!r}. Its sheets are {listed(names)}.")
        names = matching[:1]
    best: tuple[int, Grid, str] | None = None
    for name in names:
        grid = _grid(path, book.get_sheet_by_name(name, load_merged_cells=False), options.header_row)
        rows = min(MIN_WINDOW_SAMPLES, sum("number" in map(kind_of, row) for row in grid.head))
        if best and best[0] == rows == MIN_WINDOW_SAMPLES:
            raise InputError(f"{path} has tables in both {best[2]!r} and {name!r}. Choose one with --sheet.")
        if best is None or rows > best[0]:
            best = rows, grid, name
    if best is None:
        raise InputError(f"{path} holds no time history: it has no worksheet.")
    return best[1:]


def _grid(path: Path, sheet: CalamineSheet, header_row: int | None) -> Grid:
    check_extent(path, sheet.height, sheet.width)
    grid = SheetGrid(sheet, header_row or 0)
    if sheet.width == 1 and sum("text" in map(kind_of, row) for row in grid.head) * 2 > len(grid.head):
        # A text file that was opened with the wrong separator has each line in one cell.
        lines = "\n".join("".join(map(_text, row)) for row in grid.rows())
        return TextGrid(path, io.BytesIO(lines.encode()), header_row=header_row)
    return grid


class SheetGrid:
    separator, row_word, height = "", "row", 0
    titles: Row | None = None

    def __init__(self, sheet: CalamineSheet, header_row: int) -> None:
        self._sheet = sheet
        self.head: list[Row] = []
        self.footer: list[Row] = []
        numeric = 0
        for row in islice(self.rows(), header_row + MAX_HEAD_ROWS):
            self.head.append(_texts(row))
            numeric += len(self.head) > header_row and float in map(type, row)
            if numeric == HEAD_ROWS:
                break
        self._rest, self._next = self.rows(), 0

    def rows(self) -> Iterator[list[Any]]:
        """From the sheet's first row, so that they count as on the screen, and from its first filled column."""
        return self._sheet.iter_rows(preserve_errors=True, empty_as_none=True) if self._sheet.height else iter(())

    def blocks(self, layout: Layout, columns: list[Column], place: int | None = None) -> Iterator[Cells]:
        height, width, only_one = (self._sheet.end or (0, 0))[0] + 1, self._sheet.width, place is not None
        place = layout.skip if place is None else place
        marks = dict.fromkeys(layout.core, ".") | {column.position: column.decimal_mark for column in columns}
        marks |= {} if layout.date_position is None else {layout.date_position: "."}
        while place < height:
            end = place + BLOCK_CELLS // width
            end = height if end + MAX_FOOTER_ROWS >= height else end
            if place < self._next:
                self._rest, self._next = self.rows(), 0
            # One list of all cells is much quicker than a list for each row, which the garbage collector would visit.
            cells = list(chain.from_iterable(islice(self._rest, place - self._next, end - self._next)))
            self._next = end
            if end == height:
                tail = [_texts(cells[at : at + width]) for at in range(width, len(cells), width)[-MAX_FOOTER_ROWS:]]
                footer = tail[footer_start(tail, layout) :]
                self.footer = list(filter(any, footer))
                del cells[len(cells) - len(footer) * width :]
            for at in range(0, len(cells), width) if str in set(map(type, cells[::width])) else ():
                if is_comment(_text(cells[at])):
                    cells[at : at + width] = [None] * width
            found = {str(at): _series(cells[at::width], mark) for at, mark in marks.items()}
            yield Cells(pl.DataFrame(found), place)
            place = height if only_one else end


def _series(cells: list[Any], mark: str) -> pl.Series:
    if set(map(type, cells)) <= {float, int, type(None)}:
        return pl.Series(cells, dtype=pl.Float64, strict=False)
    return pl.Series([_text(cell).replace(".", mark) if type(cell) is float else _text(cell) for cell in cells])


def _texts(row: list[Any]) -> Row:
    """Without the empty cells at its end, which are only there because another row is longer."""
    cells = list(map(_text, row))
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _text(cell: Any) -> str:
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() else repr(cell)
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(cell.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}"
    if isinstance(cell, datetime | time):
        return cell.isoformat(timespec="microseconds")
    # An error, such as #DIV/0!, has its text as its value.
    return "" if cell is None else " ".join(str(getattr(cell, "value", cell)).split())
