"""Refuses a table whose rows are not one sample each, however well it parses."""

import re
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from humwatch.daq.errors import InputError
from humwatch.daq.files.options import NO_TIME
from humwatch.daq.files.spectra import is_frequency_axis
from humwatch.daq.files.successive import check_not_successive
from humwatch.daq.files.tables.grid import Column, Layout
from humwatch.daq.files.tracks import listed

MOST_IN_TURN = 16
_CHANNEL = re.compile(r"(?i)\b(?:ch|chan|channel|kanal|ai|sensor|mic)(?![a-z])")
_SAMPLE = re.compile(r"(?i)^\W*(?:samples?|samp|smp)[\W_]*$")
_SOURCE = re.compile(
    r"(?i)(?:sensor|channel|chan|ch|device|node|axis|source|tag|variable)[ _]?(?:id|name|type|no\.?|#)?|id"
)


def spectrum_columns(path: Path, columns: list[Column]) -> set[int]:
    """The positions from a frequency axis on. One that starts above its first step is a shaker's sweep."""
    for index, column in enumerate(columns):
        if is_frequency_axis(column.name, column.unit, column.head):
            if not index:
                raise InputError(
                    f"{path} holds no time history: its first column is a frequency. If it is the time, give "
                    "--time-column 1."
                )
            if 2 * column.head[0] <= column.head[1] * 1.01:
                return {each.position for each in columns[index:]}
    return set()


def check_one_source(path: Path, layout: Layout, signals: list[Column], named: set[int]) -> None:
    """A column that says which sensor each row is of shows that the rows take turns, unless --channels named it."""
    labels = {position: (title, np.array(cells)) for position, (title, cells) in layout.texts.items()}
    counts = {c.position: (c.name, c.head) for c in signals if len(signals) > 1 and not c.unit}
    for position, (title, cells) in (labels | counts).items():
        if not 1 < len(names := np.unique(cells)) <= min(MOST_IN_TURN, len(cells) // 4):
            continue
        changes = (cells[1:] != cells[:-1]).mean()
        in_turn = (cells[len(names) :] == cells[: -len(names)]).mean() > 0.9 and changes > 0.9
        is_named = bool(_SOURCE.fullmatch(title))
        if position in labels:
            may_name = title.casefold() in ("", "type", "name", "label") and all(names) and len(names) <= 8
            names_rows = is_named or in_turn or (may_name and changes > 0.05)
        else:
            # A short counter, or a logic line, goes round as well.
            counts_up = (np.diff(names) == 1).all()
            are_addresses = names[0] > 0 and (names % 1 == 0).all()
            is_plain = len(names) <= 8 and (len(names) > 2 or names[0] == 1 or not title)
            names_rows = (in_turn and (is_named or (is_plain if counts_up else are_addresses))) or (
                is_named and title.lower().endswith("id")
            )
        if names_rows and position not in named:
            found = listed([f"{name:g}" if position in counts else name.strip(":") for name in names.tolist()])
            raise InputError(
                f"{path} holds several sensors in turn: column {position + 1} ({found}) says which each row is of. "
                "Save each sensor in columns of its own, or in a file of its own. If the rows are successive samples, "
                + ("give --channels '*'." if position in counts else f"give --time-column {NO_TIME} and --rate HZ.")
            )


def check_one_sample_a_row(path: Path, signals: list[Column]) -> None:
    """Successive samples have no titles, or titles that differ only in a number: x0, y0, x1, y1 and so on."""
    alike: dict[str, list[NDArray]] = {}
    for column in signals:
        alike.setdefault(re.sub(r"\d+", "", column.title), []).append(column.head)
    for stem, heads in alike.items():
        if not _CHANNEL.search(stem):
            check_not_successive(path, np.array(heads), is_titled_so=bool(_SAMPLE.search(stem)))


def check_one_row_a_time(path: Path, times: NDArray, signals: list[Column], *, rate_is_known: bool) -> None:
    """A time may stand for some rows because it is rounded. Its steps are then a power of ten."""
    ticks = np.flatnonzero(np.diff(times) > 0) + 1
    if len(ticks) < 8 or len(repeats := np.unique(np.diff(ticks))) > 1 or not 2 <= repeats[0] <= 4:
        return
    is_envelope = repeats[0] == 2 and any(_zigzags(column.head[ticks[0] : ticks[-1]]) for column in signals)
    power = np.log10(np.median(np.diff(times[ticks])))
    if is_envelope or not (rate_is_known or abs(power - round(power)) < 1e-3):
        how = "twice, as with a minimum and a maximum" if repeats[0] == 2 else f"{repeats[0]} times"
        raise InputError(
            f"{path}: each time appears {how}, so the rows may not be successive samples. Save one row for each time. "
            f"If they are successive, give --time-column {NO_TIME} and --rate HZ."
        )


def _zigzags(values: NDArray) -> bool:
    """Whether each pair runs the same way, and the steps between the pairs often run back."""
    steps = np.diff(values) * np.sign(np.diff(values)[::2].sum())
    return bool(steps[::2].min() >= 0 and (steps[::2] > 0).mean() > 0.5 and (steps[1::2] < 0).mean() > 0.1)


def check_one_rate(path: Path, time: Column, others: list[Column]) -> None:
    """Each channel may have a time column of its own."""
    for other in others:
        is_alike = (
            re.sub(r"\d", "", other.title) == re.sub(r"\d", "", time.title) and other is not time and bool(time.name)
        )
        spans = [np.nanmax(column.head) - np.nanmin(column.head) for column in (time, other)] if is_alike else []
        if spans and abs(spans[0] - spans[1]) > 0.02 * spans[0]:
            raise InputError(
                f"{path} has mixed rates, going by columns {time.position + 1} and {other.position + 1}. Choose one "
                "with --time-column N, and its channels with --channels."
            )
