"""Finds the table in a grid's first rows: where it starts, and its columns."""

import re
from dataclasses import replace
from itertools import islice, takewhile, zip_longest
from pathlib import Path

import numpy as np

from humwatch.daq.errors import InputError
from humwatch.daq.files.tables.cells import (
    MISSING,
    VALUES,
    are_codes,
    cell_at,
    clock_of,
    days_meant,
    decimal_marks,
    dressing_of,
    is_comment,
    kind_of,
    kinds_at,
    to_numbers,
    undressing,
)
from humwatch.daq.files.tables.grid import MAX_COLUMNS, Column, Grid, Layout, Row
from humwatch.daq.files.tables.titles import Titles, find_titles, given_titles, names_axis
from humwatch.daq.files.units import is_plain_unit, split_unit

# Empty rows included.
MOST_APART = 5
_TOTAL = re.compile(r"(?i)(total|sum|mean|average|avg|min(imum)?|max(imum)?|std|stdev|rms)\W*")


def find_layout(path: Path, grid: Grid, header_row: int | None = None, given_mark: str = "") -> Layout:
    header_row = header_row if grid.titles is None else 0
    rows = {number: row for number, row in enumerate(grid.head) if any(row)}
    if header_row and header_row - 1 not in rows:
        raise InputError(f"--header-row is {header_row}, but {path} has nothing in that {grid.row_word}.")
    plain = [number for number, row in rows.items() if not is_comment(row[0]) and number >= (header_row or 0)]
    body = [rows[number] for number in sample_of(plain)]
    width = max(map(len, body), default=0)
    if width > MAX_COLUMNS:
        raise InputError(f"{path} has {width} columns and the limit is {MAX_COLUMNS}. Save one row for each sample.")
    sample = [[cell_at(row, position) for row in body] for position in range(width)]
    codes = {position for position, cells in enumerate(sample) if are_codes(cells)}
    dressings = {at: worn for at, cells in enumerate(sample) if at not in codes and (worn := dressing_of(cells))}
    if dressed := {position: undressing(*dressing) for position, dressing in dressings.items()}:
        rows = {number: _undressed(row, dressed) for number, row in rows.items()}
    kinds = [[kind_of(cell_at(rows[number], position)) for number in sample_of(plain)] for position in range(width)]
    core = [at for at, found in enumerate(kinds) if sum(map(found.count, VALUES)) * 2 > len(body) and at not in codes]
    clocks = [position for position in core if kinds[position].count("clock") * 2 > len(body)]
    has_keys = core[:1] == [1] and set(kinds[0]) == {"empty"}
    start = _first_data_row(rows, plain, core, clocks, has_keys=has_keys, guess=header_row is None)
    if start is None or len(clocks) == len(core):
        example = f", only rows such as {grid.separator.join(body[0])[:60]!r}" if body else ""
        raise InputError(f"{path} holds no time history: it has no table with a column of numbers{example}.")
    if grid.titles is not None and not grid.separator:
        start = 0

    above = {
        n: row for n, row in rows.items() if n < start and "".join(row).strip("-=_ ") and not _is_total(row, row[:1])
    }
    data = [rows[number] for number in plain if number >= start]
    if grid.separator == "," and not (above or given_mark == ".") and _are_halves(data):
        raise InputError(f"{path} has commas as decimal marks and between the columns. Save it with semicolons.")
    if grid.titles is not None:
        titles = Titles(grid.titles)
    elif header_row is not None:
        titles = given_titles([row for n, row in above.items() if n >= header_row - 1 >= 0], data, core)
    else:
        # A remark may stand between the titles and the first row.
        remarks = list(takewhile(lambda row: is_comment(row[0]) and len(row) <= core[-1], reversed(above.values())))
        titles = find_titles(path, list(above.values())[: len(above) - len(remarks)], data, core)
    if grid.separator == " " and len(titles.names) > width + 1:
        titles = Titles(notes=["The titles hold blanks and cannot be told apart, so they and any units are not used."])
    width = max(width, len(titles.names), *map(len, data[:30]))
    # Some oscilloscopes put their settings in columns beside the first rows.
    beside = [cells for row in data[:30] if any(cells := row[: core[0]]) and not titles.names]
    beside = [] if all(any(row[: core[0]]) for row in data) else beside
    columns, texts, date_position = list[Column](), {}, None
    cells_at = [list(cells[1:]) for cells in islice(zip_longest([""] * width, *data, fillvalue=""), width)]
    proven = {position: decimal_marks(cells_at[position]) for position in core if position not in clocks}
    for position, cells in list(enumerate(cells_at))[core[0] if beside else 0 :]:
        title = cell_at(titles.names, position)
        found = [kind_of(cell) for cell in cells[:30] + cells[30 :: max(1, len(cells) // 30)] if position not in core]
        # A column that is partly numbers is a signal with bad cells, which are reported.
        if position in codes or found.count("text") > 4 * found.count("number"):
            if days_meant(cells[0]):
                date_position = position
            elif columns and columns[-1].position == position - 1 and _are_its_units(path, columns[-1], cells):
                columns[-1] = replace(columns[-1], unit=cells[0])
            else:
                texts[position] = title, cells
        elif position in core or title or "number" in found:
            label, own_unit = dressings.get(position, ("", ""))
            name, unit = split_unit(title or label)
            if (stated := cell_at(titles.units, position).strip("()[]")).casefold() not in (*MISSING, "value"):
                unit = stated
            others = set().union(*proven.values())
            mark = given_mark or _decimal_mark(path, name, cells, proven.get(position, set()), others, grid.separator)
            if is_clock := position in clocks or ("clock" in found and names_axis(title)):
                head = np.array([clock[1] if (clock := clock_of(cell)) else np.nan for cell in cells])
            else:
                head = to_numbers(cells, mark)
            columns.append(Column(position, title, name, own_unit or unit, is_clock, mark, head))
    return Layout(start, width, columns, core, date_position, texts, [*above.values(), *beside], titles.notes, dressed)


def _undressed(row: Row, dressed: dict[int, str]) -> Row:
    return [re.sub(dressed[at], r"\1", cell) if at in dressed else cell for at, cell in enumerate(row)]


def _are_halves(rows: list[Row]) -> bool:
    """Whether pairs of cells are the halves of one number, as in "-0,031"."""
    text = "\n".join(map(" ".join, rows))
    return "." not in text and re.search(r"-0 0\d", text) is not None


def _are_its_units(path: Path, column: Column, cells: list[str]) -> bool:
    """A meter writes the unit after each value, and may change its range."""
    units = sorted(set(cells))
    if column.unit or column.is_clock or names_axis(column.title) or not all(map(is_plain_unit, units)):
        return False
    if len(units) > 1:
        raise InputError(f"{path}: the unit of {column.label} changes ({', '.join(units)}). Save it in one unit.")
    return True


def sample_of(rows: list[int]) -> list[int]:
    """Some from the later half, which is past any header block."""
    later = rows[len(rows) // 2 :]
    # An odd stride meets every one of two or four kinds of row that take turns.
    return later[:: len(later) // 40 | 1]


def footer_start(tail: list[Row], layout: Layout) -> int:
    """Where in a file's last rows the table is over. Words or totals may follow it, and a few rows that stand apart."""
    is_timed = names_axis(layout.columns[0].title) if layout.columns[0].position == layout.core[0] else False
    usual = {cell for _, cells in layout.texts.values() for cell in cells[-30:]}

    def is_footer(row: Row) -> bool:
        is_total = _is_total(row, [cell for cell in row if cell not in usual])
        kinds = kinds_at(_undressed(row, layout.dressed), layout.core)
        return is_total or kinds[0] == "text" or (is_timed and kinds[0] == "empty") or not set(VALUES) & set(kinds)

    start = len(tail) - len(list(takewhile(is_footer, reversed(tail))))
    empty = [number for number, row in enumerate(tail[:start]) if not any(row)]
    stands_apart = empty and start - empty[0] <= MOST_APART and len(layout.core) > 1 and not is_timed
    return empty[0] if stands_apart else start


def _is_total(row: Row, labels: list[str]) -> bool:
    return any(map(_TOTAL.fullmatch, labels)) and "number" in map(kind_of, row)


def _first_data_row(
    rows: dict[int, Row], numbers: list[int], core: list[int], clocks: list[int], *, has_keys: bool, guess: bool
) -> int | None:
    """`has_keys` says that the data leave the first column empty, so that text there is the name of a setting."""

    def is_titles(row: Row) -> bool:
        kinds = kinds_at(row, core)
        # Channels may be called 1, 2 and 3, so only other numbers rule a row out.
        values = [row[position] for position, kind in zip(core, kinds, strict=True) if kind in VALUES]
        return "text" in kinds and all(value.isdigit() and len(value) < 3 for value in values)

    def is_counting_titles(row: Row, below: list[Row]) -> bool:
        """The titles that pandas gives unnamed columns."""
        titles = row[1:] if row[0] == "" else row
        whole = all(cell.lstrip("-").isdigit() for cells in below for cell in cells[-1:])
        return len(row) > 1 and titles == list(map(str, range(len(titles)))) and not whole

    def ends_block(index: int) -> bool:
        """Whether the row starts with a word, and follows rows of its shape that no time column's title leads."""
        *earlier, row = (rows[number] for number in numbers[max(0, index - 2) : index + 1])
        are_alike = [len(each) == len(row) and not names_axis(each[0]) for each in earlier] == [True, True]
        return are_alike and bool(re.fullmatch(r"[^\W\d]\D*", row[0]))

    for index, number in enumerate(numbers):
        row, below = rows[number], [rows[later] for later in numbers[index + 1 : index + 33]]
        kinds = kinds_at(row, core)
        fits = all(
            kind not in VALUES or (kind == "clock") == (at in clocks) for at, kind in zip(core, kinds, strict=True)
        )
        if not (core and fits and len(row) > core[-1] and any(kind in VALUES for kind in kinds)):
            continue
        if kind_of(row[0]) == "text" and (has_keys or (core[0] == 0 and ends_block(index))):
            continue
        if "text" in kinds:
            # A setting has its name in front. A damaged first row, between titles and rows, is data and is reported.
            under_titles = set(kinds_at(rows[numbers[index - 1]], core)) == {"text"} if index else not guess
            over_rows = all("text" not in kinds_at(later, core) for later in below[:3])
            if is_titles(row) or (kinds[0] == "text" and not (under_titles and over_rows)):
                continue
        elif guess and is_counting_titles(row, below):
            continue
        if not any(is_titles(later) and "number" not in kinds_at(later, core) for later in below[:2][: len(below) - 1]):
            return number
    return None


def _decimal_mark(path: Path, name: str, cells: list[str], own: set[str], others: set[str], separator: str) -> str:
    if len(own) == 1:
        return next(iter(own))
    if len(own) == 2 and not separator:  # a sheet's own numbers, among text with decimal commas
        return ","
    used = {mark for mark in ".," if any(mark in cell for cell in cells if kind_of(cell) == "number")}
    has_whole = any(cell.lstrip("-").isdigit() for cell in cells)
    if len(used) == 1 and not has_whole and (len(others) != 1 or used == others or used == {"."}):
        return used.pop()
    if len(others) == 1:
        return next(iter(others))
    if used == {","} and separator != ";":
        example = next(cell for cell in cells if "," in cell)
        raise InputError(
            f"{path}: the comma in {example!r}, in column {name!r}, may mark decimals or thousands. Give "
            "--decimal comma or --decimal point."
        )
    return "," if used == {","} else "."
