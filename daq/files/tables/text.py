"""CSV and other text tables, as instruments and spreadsheets write them."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import islice, takewhile
from pathlib import Path
from statistics import median_low
from typing import BinaryIO

import polars as pl

from humwatch.daq.errors import InputError
from humwatch.daq.files.decoding import encoding_notes, open_lines
from humwatch.daq.files.options import ReadOptions
from humwatch.daq.files.tables.cells import DRESSED, VALUES, is_comment, kind_of
from humwatch.daq.files.tables.contents import table_contents
from humwatch.daq.files.tables.grid import (
    HEAD_ROWS,
    MAX_FOOTER_ROWS,
    MAX_HEAD_ROWS,
    SHORT,
    Cells,
    Column,
    Layout,
    Row,
    are_comments,
    worked_ahead,
)
from humwatch.daq.files.tables.layout import footer_start, sample_of
from humwatch.daq.files.tables.log_lines import log_form
from humwatch.daq.files.tables.turned import TURNED, turned
from humwatch.daq.files.tracks import Contents
from humwatch.daq.windowing import MIN_WINDOW_SAMPLES

# " " stands for any number of blanks. Of two that fit equally well, the earlier wins.
SEPARATORS = ("\t", ";", "|", ",", " ")
BLOCK_BYTES = 4_000_000
MAX_LINE_BYTES = 100_000
TAIL_BYTES = 4096
# A file of a few long lines is held whole, at some 20 times its size.
MAX_TURNED_BYTES = 30_000_000
_END = "\x1e"
_STARTS_WITH_DIGIT = re.compile(r"\W*\d")
_LONE_SIGN = r"(^|\s)([-+]) +(\d)"


def read(path: Path, resources: ExitStack, options: ReadOptions) -> list[Contents]:
    file, encoding = open_lines(path, options.encoding, resources)
    text = turned(_few_rows(file, encoding))
    grid = TextGrid(
        path, *((io.BytesIO(text), "utf_8") if text else (file, encoding)), options.header_row, options.decimal
    )
    contents = table_contents(path, "CSV", grid, options)
    contents.notes += encoding_notes(encoding, options.encoding) + [TURNED] * bool(text)
    return [contents]


def _few_rows(file: BinaryIO, encoding: str) -> list[Row]:
    """The rows of a file that has too few to be samples. Those of any other are not read."""
    lines = list(islice(file, MIN_WINDOW_SAMPLES)) if file.seek(0, 2) <= MAX_TURNED_BYTES and not file.seek(0) else []
    file.seek(0)
    if not 0 < len(lines) < MIN_WINDOW_SAMPLES or b"\0" in lines[0]:
        return []
    texts = [line.decode(encoding, "replace").strip("\ufeff\r\n") for line in lines]
    separator = _separator([max(texts, key=len)[:2000]], [])
    return [split_row(text, separator) for text in texts]


class TextGrid:
    """Reads from the file's present position on."""

    row_word, height = "line", 0

    def __init__(
        self,
        path: Path,
        file: BinaryIO,
        encoding: str = "utf_8",
        header_row: int | None = None,
        decimal: str | None = None,
    ) -> None:
        self._path, self._file, self._encoding = path, file, encoding
        # Where each line of the head starts.
        self._places = [file.tell()]
        lines = _whole_rows(self._head_lines(header_row or 0))
        self._size = file.seek(0, 2)
        plain = [n for n, line in enumerate(lines) if line.strip(' \t,;|"') and not is_comment(line)]
        body = [lines[number] for number in sample_of([number for number in plain if number >= (header_row or 0)])]
        self._form = log_form(path, body)
        self.titles = self._form.titles if self._form else None
        self.separator = _separator(body, [lines[number] for number in plain[:1]], decimal)
        # Between blanks, only a lone plus shows that a lone minus is a sign too, and not a missing value.
        self._joins_signs = self.separator == " " and any(re.search(r"(^|\s)\+ +\d", line) for line in body)
        self.head = [self._split(line) if line.strip(' \t,;|"') else [] for line in lines]
        # How many cells a row usually has.
        self._width = median_low([len(self._split(line)) for line in body] or [0])
        if self.separator == " " and not self._form:
            # Titles that hold blanks are parted by more than one.
            for number in (number for number, row in enumerate(self.head) if len(row) > self._width):
                if len(wide := re.split(r"\s{2,}", lines[number].strip("# "))) == self._width > 1:
                    self.head[number] = wide
        self.footer: list[Row] = []

    def blocks(self, layout: Layout, columns: list[Column], place: int | None = None) -> Iterator[Cells]:
        contents = self._contents(layout, self._places[layout.skip] if place is None else place)
        wanted = contents if place is None else islice(contents, 1)
        for (at, content), frame in worked_ahead(lambda block: self._plain_numbers(block[1], layout, columns), wanted):
            yield Cells(self._any_cells(content, layout, at) if frame is None else frame, at)

    def _contents(self, layout: Layout, place: int) -> Iterator[tuple[int, bytes]]:
        while place < self._size:
            end = self._end_of_block(place)
            self._file.seek(place)
            content = self._file.read(end - place)
            yield place, self._without_footer(content, layout) if end == self._size else content
            place = end

    def _head_lines(self, header_row: int) -> list[str]:
        lines: list[str] = []
        numeric = 0
        while numeric < HEAD_ROWS and len(lines) < header_row + MAX_HEAD_ROWS:
            if not (content := self._file.readline(MAX_LINE_BYTES)):
                break
            if len(content) == MAX_LINE_BYTES or content.rstrip(b"\0").count(0) > 2:
                raise InputError(
                    f"{self._path} is not a text table: it is binary, or has a line of over {MAX_LINE_BYTES:,} bytes."
                )
            for line in content.splitlines(keepends=True):
                self._places.append(self._places[-1] + len(line))
                lines.append(line.decode(self._encoding, "replace").lstrip("\ufeff").rstrip("\r\n"))
                numeric += len(lines) > header_row and bool(_STARTS_WITH_DIGIT.match(lines[-1]))
        return lines

    def _split(self, line: str) -> Row:
        if self._form:
            return self._form.split(line)
        return split_row(re.sub(_LONE_SIGN, r"\1\2\3", line) if self._joins_signs else line, self.separator)

    def _end_of_block(self, place: int) -> int:
        if place + BLOCK_BYTES + TAIL_BYTES >= self._size:
            return self._size
        end = self._file.seek(place + BLOCK_BYTES) + len(rest := self._file.readline(MAX_LINE_BYTES))
        if len(rest) == MAX_LINE_BYTES:
            raise InputError(f"{self._path} has a line of over {MAX_LINE_BYTES:,} bytes.")
        return self._size if end + TAIL_BYTES >= self._size else end

    def _without_footer(self, content: bytes, layout: Layout) -> bytes:
        content = content.rstrip(b"\r\n\x1a\0")
        start = max(0, len(content) - MAX_LINE_BYTES)
        lines = content[start:].rsplit(b"\n", MAX_FOOTER_ROWS)[1:]
        texts = (line.decode(self._encoding, "replace").strip("\r") for line in reversed(lines))
        rows = [self._split(text) for text in takewhile(lambda t: not (t.count('"') % 2 or "\r" in t), texts)][::-1]
        footer = rows[footer_start(rows, layout) :]
        self.footer = list(filter(any, footer))
        size = sum(len(line) + 1 for line in lines[len(lines) - len(footer) :])
        return content[: len(content) - size].removesuffix(b"\r")

    def _plain_numbers(self, content: bytes, layout: Layout, columns: list[Column]) -> pl.DataFrame | None:
        """The quick way, which needs no decoding and fails on anything unusual."""
        marks = {column.decimal_mark for column in columns}
        if any(column.is_clock for column in columns) or len(marks) > 1 or self.separator in marks or self._form:
            return None
        if self.separator == " " or (marks == {","} and b"." in content) or (layout.width == 1 and b'"' in content):
            return None
        numeric = {column.position: column.dtype for column in columns}
        schema = {str(position): numeric.get(position, pl.String) for position in range(layout.width)}
        quote = '"' if b'"' in content else None
        try:
            frame = pl.read_csv(
                content,
                has_header=False,
                separator=self.separator,
                quote_char=quote,
                schema=schema,
                decimal_comma=marks == {","},
            )
        except pl.exceptions.PolarsError:
            return None
        # The library pads a row that is too short.
        may_be_short = frame[str(layout.core[-1])].has_nulls()
        return (
            None if may_be_short and content.count(self.separator.encode()) != len(frame) * (self._width - 1) else frame
        )

    def _any_cells(self, content: bytes, layout: Layout, place: int) -> pl.DataFrame:
        text = (
            content.decode(self._encoding, "replace").removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
        )
        text, separator = text.removesuffix("\n"), self.separator
        if self._form:
            return self._form.cells(pl.Series(text.split("\n")))
        if separator == " ":
            lines = pl.Series(text.split("\n")).str.strip_chars()
            lines = lines.str.replace_all(_LONE_SIGN, "$1$2$3") if self._joins_signs else lines
            text, separator = lines.str.replace_all(r"\s+", "\t").str.join("\n").item(), "\t"
        text += "\n"
        if layout.width == 1:
            # With one column, only quotes tell an empty cell from an empty line.
            text = text.replace('""\n', "nan\n")
        # A mark after each row shows one that is too short, and one column more than the table has, one too long.
        text = text.replace("\n", f"{separator}{_END}\n")
        titles = separator.join(map(str, range(layout.width + 1)))
        try:
            frame = pl.read_csv(
                f"{titles}\n{text}".encode(), separator=separator, infer_schema=False, truncate_ragged_lines=True
            )
        except pl.exceptions.ComputeError:
            row = next((number for number, row in enumerate(text.split("\n")) if row.count('"') % 2), 0)
            line = self._line_at(place) + row
            raise InputError(f"{self._path}, from line {line}: a quotation mark is out of place. Remove it.") from None
        is_remark = are_comments(pl.col("0").fill_null(""))
        cells = pl.when(~is_remark & (pl.all() != _END)).then(pl.all().str.strip_chars(' \t"\u00a0')).name.keep()
        ends_early = pl.any_horizontal(pl.nth(range(max(1, min(self._width, layout.width)))) == _END)
        if not frame.select(ends_early.any()).item():
            return frame.select(cells)
        # A row that lacks only a remark at its end is whole, and one with no digit is no row.
        lacks_last = ~pl.nth(layout.core[-1]).str.contains(rf"[^\s{_END}]").fill_null(False)
        is_short = ends_early & lacks_last & pl.any_horizontal(pl.all().str.contains(r"\d")) & ~is_remark
        return frame.select(cells, is_short.fill_null(False).alias(SHORT))

    def _line_at(self, place: int) -> int:
        self._file.seek(0)
        sizes = (min(BLOCK_BYTES, place - done) for done in range(0, place, BLOCK_BYTES))
        return 1 + sum(self._file.read(size).count(b"\n") for size in sizes)


def split_row(line: str, separator: str) -> Row:
    if separator == " ":
        # A unit in brackets belongs to the name before it.
        words = re.findall(r'"[^"]*"|\S+(?:\s[(\[][^)\]]*[)\]])?', line.lstrip("# "))
        return [word.strip('"') for word in words] or [""]
    cells = (
        next(csv.reader([line], delimiter=separator, skipinitialspace=True)) if '"' in line else line.split(separator)
    )
    return list(map(str.strip, cells))


def _whole_rows(lines: list[str]) -> list[str]:
    """Joins the lines of a quoted cell that holds line breaks, and leaves empty lines in their place."""
    lines = list(lines)
    for number, line in enumerate(lines):
        if line.count('"') % 2 and re.search(r'(^|[,;\t|])"[^"]*$', line):
            closing = [
                later for later in range(number + 1, min(number + 20, len(lines))) if lines[later].count('"') % 2
            ]
            if closing:
                lines[number : closing[0] + 1] = [" ".join(lines[number : closing[0] + 1])] + [""] * (
                    closing[0] - number
                )
    return lines


def _separator(body: list[str], first: list[str], decimal: str | None = None) -> str:
    def fit(separator: str) -> tuple[bool, bool, float]:
        rows = [split_row(line, separator) for line in body]
        kinds = ["number" if DRESSED.fullmatch(cell) else kind_of(cell) for row in rows for cell in row]
        values = sum(map(kinds.count, VALUES))
        splits = sum(len(row) > 1 for row in rows) * 2 > len(rows) and values * 2 > len(rows)
        return splits and separator not in ", ", splits, values / max(1, values + kinds.count("text"))

    best = max(SEPARATORS, key=fit)
    # One column with decimal commas looks like two columns of whole numbers.
    if (
        best == ","
        and decimal != "point"
        and all(re.fullmatch(r"-?\d+(,\d+([eE][-+]?\d+)?)?", line.strip()) for line in body)
    ):
        one_title = first and "," not in first[0] and kind_of(first[0].strip()) == "text"
        if decimal or one_title or any(re.search(r"^-0,|,0\d|[eE]", line.strip()) for line in body):
            return ";"
    return best
