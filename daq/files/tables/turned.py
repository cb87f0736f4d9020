"""Turns a table that has a long row for each channel into the usual one."""

from itertools import zip_longest

from humwatch.daq.files.tables.cells import kind_of
from humwatch.daq.files.tables.grid import Row
from humwatch.daq.windowing import MIN_WINDOW_SAMPLES

# More rows than 16 channels and their times are as likely to be pieces of one signal.
MOST_ROWS = 17
TURNED = "The table is a few long rows, so each row was read as a channel."


def turned(rows: list[Row]) -> bytes | None:
    """The table as text with tabs, under its header block. None if it is the right way round."""
    long = [row for row in rows if len(row) >= MIN_WINDOW_SAMPLES]
    has_titles = any(kind_of(row[len(row) // 2]) == "text" for row in long)
    if not 0 < len(long) <= MOST_ROWS or len(rows) >= MIN_WINDOW_SAMPLES or has_titles:
        return None
    lines = [*rows[: rows.index(long[0])], *zip_longest(*long, fillvalue="")]
    return "\n".join(map("\t".join, lines)).encode()
