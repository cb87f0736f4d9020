"""Keeps text as text when a spreadsheet opens a CSV file."""

import csv
import io
from collections.abc import Iterable
from itertools import chain

FORMULA_STARTS = ("=", "+", "-", "@")


def spreadsheet_safe(cell: object) -> object:
    """Puts an apostrophe before text that a spreadsheet would run as a formula. Numbers pass unchanged."""
    if isinstance(cell, str) and (cell.lstrip().startswith(FORMULA_STARTS) or cell.startswith(("\t", "\r"))):
        return f"'{cell}"
    return cell


def csv_content(header: Iterable[str], rows: Iterable[Iterable[object]]) -> bytes:
    csv.writer(text := io.StringIO()).writerows(map(spreadsheet_safe, row) for row in chain([header], rows))
    return text.getvalue().encode()
