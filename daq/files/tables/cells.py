"""Tells what one cell of a table is, and what it stands for."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from statistics import mode
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from humwatch.daq.files.timing import DAY
from humwatch.daq.files.units import is_any_unit

Kind = Literal["number", "clock", "empty", "text"]

VALUES: tuple[Kind, ...] = ("number", "clock")
# In place of an order of day, month and year, for "0 days 00:00:01".
ELAPSED = "elapsed"
SPREADSHEET_ERROR = r"^#(?:N/A|[A-Z/0]+[!?])"
MISSING = ("", "nan", "-nan", "na", "n/a", "#n/a", "null", "none", "-", "--", "---", "\u2013", "\u2014")
# What instruments write for a sample beyond their range.
OVER_RANGE = (
    r"(?i)^(?:[-+]?∞|\+{3,}|-{4,}|[*<>]{3,}"
    r"|[-+]? ?(?:(?:over|under)[ _-]?(?:range|flow|load)?|o\.?l|ov[fl]|burn ?out))$"
)
# Marks that may group digits, but are never a decimal mark.
SPACERS = " '\u2019\u00a0\u202f"
TIME_OF_DAY = r"(\d{1,2}):(\d\d)(?::(\d\d))?(?:[.,:](\d+))?\s*([AaPp][Mm])?\s*(?:Z|UTC|GMT)?(?:([-+]\d\d):?(\d\d)?)?"
_NUMBER = re.compile(
    rf"(?:[-+\u2212] *)?(?:(?:\d{{1,3}}(?:[{SPACERS}.,]\d{{3}})+|\d+)(?:[.,]\d*)?|[.,]\d+)"
    r"(?:e[-+\u2212]?\d+|d[-+]\d+)?|[-+]?inf(?:inity)?",
    re.IGNORECASE | re.ASCII,
)
_CHECKSUM = r"(?:\*[0-9A-Fa-f]{1,4})?"
DRESSED = re.compile(
    rf"([A-Za-z]{{0,8}}) ?([-+]?\d+(?:[.,]\d*)?(?:[eE][-+]?\d+)?) ?((?:(?:[^\W\d]|[°%])[^\s*,;|]{{0,8}})?){_CHECKSUM}"
)
_OVER_RANGE = re.compile(OVER_RANGE)
_CLOCK = re.compile(rf"(?:(.*?)[T\s,_]+)?{TIME_OF_DAY}")
_DATE_ORDERS = ("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y", "%Y%m%d")
_DATE_WORDS = ("%d %b %Y", "%b %d %Y", "%d %B %Y", "%B %d %Y", "%d %b %y", "%Y %b %d", "%a %b %d %Y", "%A %B %d %Y")


def is_comment(line: str) -> bool:
    return line.startswith("#") and not re.match(SPREADSHEET_ERROR, line)


def dressing_of(cells: list[str]) -> tuple[str, str] | None:
    """The label and the unit that a column's numbers have in their cells, as in "X0.12" or "0.12 g", if any."""
    found = [parts for cell in cells if kind_of(cell) == "text" and (parts := DRESSED.fullmatch(cell))]
    if len(found) * 2 <= len(cells):
        return None
    label, unit = mode((parts[1], parts[3]) for parts in found)
    numbers = {parts[2] for parts in found}
    # Names such as S1 or P1.2 are few or whole, and a setting such as "5 V" hardly changes.
    is_measured = len(numbers) > 16 and any(re.search("[.,]", number) for number in numbers)
    is_plain = (is_any_unit(unit) or not label + unit) and len(numbers) > 2
    return (label, unit) if is_measured or is_plain or label.upper() in ("X", "Y", "Z") else None


def undressing(label: str, unit: str) -> str:
    """The pattern of such a cell, whose one group is the number."""
    return rf"^{re.escape(label)} ?(.*?\d\.?) ?{re.escape(unit)}{_CHECKSUM}$"


def are_codes(cells: list[str]) -> bool:
    """Whether a column is hexadecimal, as a checksum is. Many of its cells would pass for numbers."""
    lettered = sum(kind_of(cell) == "text" for cell in cells)
    return lettered * 8 > len(cells) and all(re.fullmatch("[0-9A-Fa-f]*", cell) for cell in cells)


@lru_cache(maxsize=1024)
def kind_of(cell: str) -> Kind:
    if len(cell) > 64:
        return "text"
    # Without its sign, a mark such as "Overflow" may be a title, and a row of dashes is a rule.
    if _NUMBER.fullmatch(cell) or (re.match(r"\+|-\w", cell) and _OVER_RANGE.match(cell)):
        return "number"
    if cell.casefold() in MISSING or _OVER_RANGE.match(cell):
        return "empty"
    found = _CLOCK.fullmatch(cell) if ":" in cell else None
    return "clock" if found and (not found[1] or days_meant(found[1])) else "text"


def cell_at(row: list[str], position: int) -> str:
    return row[position] if position < len(row) else ""


def kinds_at(row: list[str], positions: list[int]) -> list[Kind]:
    return [kind_of(cell_at(row, position)) for position in positions]


def grouped(mark: str) -> str:
    """The pattern of a number with marks between its thousands, where `mark` is the decimal one."""
    other = "." if mark == "," else ","
    return rf"^[-+]?[1-9]\d{{0,2}}(?:[{SPACERS}{other}]\d{{3}})+(?:[{mark}]\d*)?$"


def to_number(cell: str, mark: str) -> float:
    if mark == ".":
        try:
            return float(cell)
        except ValueError:
            pass
    if kind_of(cell) != "number":
        return float("nan")
    if re.match(grouped(mark), cell):
        cell = re.sub(rf"[^-\d{mark}]", "", cell)
    try:
        return float(cell.replace("\u2212", "-").replace(" ", "").lower().replace("d", "e").replace(mark, "."))
    except ValueError:
        return float("nan")


def to_numbers(cells: list[str], mark: str) -> NDArray[np.float64]:
    if mark == ".":
        with suppress(ValueError):
            return np.array(cells, np.float64)
    return np.array([to_number(cell, mark) for cell in cells])


def clock_of(cell: str) -> tuple[str, float, bool] | None:
    """A clock's date as written, its seconds since midnight UTC, and whether it names a zone."""
    if not (found := _CLOCK.fullmatch(cell)):
        return None
    date, hours, minutes, seconds, fraction, half, zone_hours, zone_minutes = found.groups("")
    hour = int(hours) % 12 + 12 * (half.lower() == "pm") if half else int(hours)
    zone = int(zone_hours or 0) * 60 + int(zone_hours[:1] + (zone_minutes or "0"))
    total = (hour * 60 + int(minutes) - zone) * 60 + float(f"{seconds or 0}.{fraction or 0}")
    return date, total, bool(zone_hours or re.search("Z$|UTC|GMT", cell))


def decimal_marks(cells: list[str]) -> set[str]:
    """The decimal marks that these numbers prove. "1,234" proves none, as it may be a thousand and more."""
    used, marks = sum(mark in "".join(cells) for mark in ".,"), set[str]()
    for cell in cells:
        if len(marks) == used:
            break
        if (last := max(cell.rfind("."), cell.rfind(","))) >= 0 and cell[last] not in marks:
            may_group = re.match(grouped("." if cell[last] == "," else ","), cell)
            marks |= set() if may_group or kind_of(cell) != "number" else {cell[last]}
    return marks


@lru_cache(maxsize=1024)
def days_meant(text: str) -> dict[str, float]:
    """UTC midnight of the date, for each order of day, month and year in which it can be read."""
    if elapsed := re.fullmatch(r"(\d+) days?,?", text):
        return {ELAPSED: int(elapsed[1]) * DAY}
    plain, meant = " ".join(re.split(r"[-/.,\s]+", text.strip(" ,T_"))), {}
    for order in _DATE_WORDS if re.search("[A-Za-z]", plain) else _DATE_ORDERS:
        # With points, the day comes first everywhere.
        if not (order.startswith("%m") and "." in text) and not (order == "%Y%m%d" and len(plain) != 8):
            with suppress(ValueError):
                meant[order] = datetime.strptime(plain, order).replace(tzinfo=UTC).timestamp()
    return meant
