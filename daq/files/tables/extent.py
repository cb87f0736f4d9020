"""Measures a workbook's sheets before the library takes memory for every empty cell up to a stray one."""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO
from xml.parsers import expat

import polars as pl

from humwatch.daq.errors import InputError
from humwatch.daq.files.tables.grid import worked_ahead

MAX_CELLS = 10_000_000
PIECE_BYTES = 1 << 19
# Each finds a cell outside a shape that is within the limit: to I999999, to Z299999, to BZ99999 and to ZZ9999.
_OUTSIDE = (
    r"[J-Z]|[A-Z]{2}|[A-Z]\d{7}",
    r"[A-Z]{2}|[A-Z](?:[3-9]|\d\d)\d{5}",
    r"[C-Z][A-Z]|[A-Z]{3}|[A-Z]+\d{6}",
    r"[A-Z]{3}|[A-Z]+\d{5}",
)


def check_extent(path: Path, height: int, width: int) -> None:
    if height * width > MAX_CELLS:
        raise InputError(
            f"{path} has a sheet that spans {height:,} rows of {width:,} columns, and the limit is {MAX_CELLS:,} "
            "cells. Clear any stray cells, or save it as CSV."
        )


def check_archive(path: Path) -> None:
    """The extent that a sheet declares counts for nothing, since writers leave it out or get it wrong."""
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            # Reading stops at the declared size, where a false one fails the checksum. The library would go on.
            with archive.open(member) as stream:
                is_sheet = re.search(rb"<(?:\w+:)?worksheet\b", stream.read(4096))
                if member.filename == "content.xml" or (is_sheet and all(_has_cell(stream, at) for at in _OUTSIDE)):
                    _check_each_cell(path, stream)
                while stream.read(PIECE_BYTES):
                    pass


def _has_cell(stream: IO[bytes], place: str) -> bool:
    """A quick search, which also finds any cell that does not begin with its place."""

    def pieces() -> Iterator[bytes]:
        stream.seek(0)
        piece = b""
        while more := stream.read(PIECE_BYTES):
            yield (piece := piece[-32:] + more)

    pattern = rf"[<:]c(?:>|[\t\r\n]| [^r]| r[^=]| r=.(?:[^A-Z]|{place}))".replace(r"\d", "[0-9]")
    searches = worked_ahead(lambda piece: pl.Series([piece.decode("latin-1")]).str.contains(pattern)[0], pieces())
    return any(found for _, found in searches)


def _check_each_cell(path: Path, stream: IO[bytes]) -> None:
    """A row or cell states its place or follows the last. In OpenDocument it may stand for any number of them."""
    row = column = height = width = 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal row, column, height, width
        name = tag.rpartition(":")[2]
        if tag == "table:table":
            row = height = width = 0
        elif name in ("row", "table-row"):
            row, column = int(attributes.get("r", row + int(attributes.get("table:number-rows-repeated", 1)))), 0
        elif name == "c" and (found := re.fullmatch(r"([A-Z]+)(\d+)", attributes.get("r", "").upper())):
            row, column = int(found[2]), sum(26**n * (ord(letter) - 64) for n, letter in enumerate(found[1][::-1]))
        elif name == "c" or name.endswith("table-cell"):
            column += int(attributes.get("table:number-columns-repeated", 1))
        if name in ("v", "is") or "office:value-type" in attributes:
            check_extent(path, height := max(height, row), width := max(width, column))

    parser = expat.ParserCreate()
    parser.StartElementHandler = start
    stream.seek(0)
    parser.ParseFile(stream)
