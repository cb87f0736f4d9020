"""Finds the rows of names and units above a table, and lines them up with its columns."""

import re
from dataclasses import dataclass, field
from itertools import pairwise, takewhile
from pathlib import Path

from humwatch.daq.errors import InputError
from humwatch.daq.files.axes import could_name_axis, looks_like_axis
from humwatch.daq.files.tables.cells import VALUES, cell_at, days_meant, decimal_marks, kind_of, kinds_at, to_numbers
from humwatch.daq.files.tables.grid import Row
from humwatch.daq.files.tables.preamble import read_preamble
from humwatch.daq.files.units import is_any_unit, is_known_unit, seconds_per, split_unit

# A word that only announces the titles.
_ANNOUNCEMENT = re.compile(r"(?i)(?:header|column|field|title|label|name|channel|unit|format)s?\W*|.*[:=]|\W*")
_MARK = re.compile(r"^[#%/;!* ]*(?:(?:[A-Z]+=|(?i:channel|column|field|name|unit)s *[:=] *)(?=[^-\d ]))?")


@dataclass(frozen=True)
class Titles:
    names: Row = field(default_factory=list)
    units: Row = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def find_titles(path: Path, above: list[Row], data: list[Row], core: list[int]) -> Titles:
    if not above:
        return Titles()
    last, before = _unmarked(above[-1]), _unmarked(above[-2]) if len(above) > 1 else []
    cells = [cell_at(last, position) for position in core]
    are_whole = all(re.fullmatch(r"-?\d*", cell) for row in data[:30] for cell in row)
    lacks_first = 1 < len(last) == core[-1] and _leads_with_axis(data)
    if 1 < len(last) <= core[-1] and are_whole and not (lacks_first and not names_axis(last[0])):
        raise InputError(
            f"{path} has {len(last)} titles over {core[-1] + 1} columns. If its commas are decimal marks, save it "
            "with semicolons between the columns. If not, name the titles' row with --header-row."
        )
    # Where the first column is the time, a block of settings keeps its keys there, and one of its rows has the names.
    block = list(takewhile(lambda row: _filled(row) == _filled(last), reversed(above[:-1])))
    signals = len([position for position in core if position])
    is_keyed = (signals > 1 or len(block) > 3) and read_preamble(block).names_for(signals)
    is_titled = any(row and names_axis(row[0]) and _could_be_names(row, core) for row in (last, before))
    if is_keyed and not is_titled and (core[0] or _leads_with_axis(data)):
        return Titles()
    if _are_units_under(before, last, core):
        return _aligned(before, last, data)
    # More rows may follow the units, such as how each column was sampled.
    for names, units in pairwise([] if names_axis(last[0]) else above[-5:-1]):
        if names_axis(names[0]) and _are_units_under(names, units, core):
            return _aligned(names, units, data)
    if read_preamble(above[-1:]).units and _are_units(last, core):
        return Titles()
    if all(re.fullmatch(r"[(\[].*[)\]]", cell) for cell in cells):
        return Titles([], last)
    # pandas calls an index that it has read back "Unnamed: 0".
    is_setting = re.search(r"(?<!Unnamed)[:=]\s*[-\d]", last[0]) or (len(core) > 1 and sum(map(bool, cells)) < 2)
    is_setting = is_setting or (last[0].endswith((":", "=")) and len(last) <= core[-1] + 1)
    if (is_setting and not lacks_first) or not _could_be_names(last, core) or len(last) < core[-1]:
        return Titles()
    return _aligned(last, [], data)


def given_titles(rows: list[Row], data: list[Row], core: list[int]) -> Titles:
    """`rows` runs from the row that the user named to the data."""
    units = next((row for row in map(_unmarked, rows[1:]) if _are_units(row, core)), [])
    return _aligned(_unmarked(rows[0]), units, data) if rows else Titles()


def _unmarked(row: Row) -> Row:
    """Without a mark of comment, or a key such as `COLUMNS=`, in front."""
    return [_MARK.sub("", row[0]), *row[1:]]


def names_axis(title: str) -> bool:
    name, unit = split_unit(title)
    return could_name_axis(name) or bool(seconds_per(unit or name))


def _could_be_names(row: Row, core: list[int]) -> bool:
    """Channels may be called 1, 2 and 3, but by no other number."""
    kinds = kinds_at(row, core)
    return all(kind not in VALUES or re.fullmatch(r"\d\d?", row[at]) for at, kind in zip(core, kinds, strict=True))


def _are_units(row: Row, core: list[int]) -> bool:
    cells = [cell_at(row, position) for position in core]
    # In "Time,us,x", us is the title of a column of microseconds.
    has_time_title = any(map(could_name_axis, cells))
    if any(is_known_unit(cell) and not (has_time_title and seconds_per(cell)) for cell in cells):
        return True
    stated = list(filter(None, cells[1:] or cells))
    are_bracketed = all(re.fullmatch(r"([(\[].*[)\]])?", cell) for cell in cells)
    return are_bracketed or (bool(stated) and all(map(is_any_unit, stated)))


def _are_units_under(names: Row, row: Row, core: list[int]) -> bool:
    """In "time,A,B", A is no unit. So unless all are units, the rows must leave no other reading."""
    signals = core[1:] or core
    if not (_are_units(row, core) and all(cell_at(names, at) for at in signals) and _could_be_names(names, core)):
        return False
    has_numbers = any(kind in VALUES for kind in kinds_at(names, core))
    if has_numbers and not _filled(names) == _filled(row) == len(set(names[: _filled(row)])):
        return False
    if all(is_any_unit(cell := cell_at(row, at)) or cell.startswith(("(", "[")) for at in signals):
        return True
    return bool(seconds_per(row[0])) or not (has_numbers or row[0].casefold() in ("t", "time"))


def _leads_with_axis(data: list[Row]) -> bool:
    cells = [row[0] for row in data]
    mark = "," if decimal_marks(cells) == {","} else "."
    values = to_numbers(cells, mark)
    return kind_of(cells[0]) == "clock" or looks_like_axis("", "", values, first=True) is not None


def _aligned(names: Row, units: Row, data: list[Row]) -> Titles:
    """Titles that are one too many or too few are checked against what the first column holds."""
    surplus = _filled(names) - max(map(_filled, data))
    if surplus > 0 and len(names) > 1 and not names_axis(names[0]):
        over_time = names_axis(names[1]) and _leads_with_axis(data) and not _is_row_number(data)
        # Rows that end in a separator have a last column, though it be empty.
        if over_time or (
            _ANNOUNCEMENT.fullmatch(names[0]) and len(names) > max(map(len, data)) and kind_of(data[0][0]) in VALUES
        ):
            return Titles(names[1:], units[1:] if _filled(units) == _filled(names) else units)
    if surplus == -1 and names[0] and len(names) < max(map(len, data)):
        # Blanks part a date from its time of day, under their one title.
        at = next((at for at, cell in enumerate(data[0][1 : len(names)]) if kind_of(cell) == "clock"), None)
        if at is not None and days_meant(data[0][at]) and not names_axis(names[at + 1]):
            return Titles([*names[:at], "", *names[at:]], [*units[:at], "", *units[at:]])
        if _leads_with_axis(data) and not (names_axis(names[0]) and not (len(names) > 1 and _is_row_number(data))):
            note = "The table has one column more than titles. The first is taken to have none."
            return Titles(["", *names], ["", *units] if _filled(units) == _filled(names) else units, [note])
        note = "The table has one column more than titles. The last is taken to have none."
        return Titles(names, units, [note])
    return Titles(names, units)


def _is_row_number(data: list[Row]) -> bool:
    """R gives its row numbers no title, even before a column of times."""
    return [row[0] for row in data[:2]] in (["0", "1"], ["1", "2"])


def _filled(row: Row) -> int:
    length = len(row)
    while length and not row[length - 1]:
        length -= 1
    return length
