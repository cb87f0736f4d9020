"""Tells a time or an index from a signal, going by its title and its first values."""

import re
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from humwatch.daq.errors import InputError
from humwatch.daq.files.options import NO_TIME, ReadOptions
from humwatch.daq.files.timing import UNIX_TIMES
from humwatch.daq.files.tracks import RATE_REFINEMENT, listed
from humwatch.daq.files.units import is_known_unit, seconds_per

AxisKind = Literal["time", "index"]

PREFIXES = 1.0, 1e-3, 1e-6, 1e-9
# In any scale of temperature.
HOTTEST = 450
_TIME_NAME = re.compile(
    r"(?:(?:rel(?:ative)?|abs(?:olute)?|elapsed|unix|utc|epoch|system|sample|date)[ _-]?)?"
    r"(?:t|ts|time|times|timestamps?|time[ _]stamp|zeit|temps|tiempo|tempo|tijd|elapsed|epoch|utc|x_value"
    r"|tout|offsets|время|时间|時間|時刻|시간)(?:[mun]s)?"
    r"(?:[ _-]?(?:utc|axis|vec|vector|elapsed))?(?:[ _/,]+(?:in )?\w{1,12})?"
    r"|(?:.*[ _.])?(?:time|timestamp|elapsed)\d*(?:[ _.].*)?"
)
_INDEX_NAME = re.compile(
    r"(?:sample|row|point|frame|scan)s?(?:[ _]?(?:index|number|no\.?|nr\.?|id|#|count(?:er)?))?"
    r"|index|idx|[ijkn]|no\.?|nr\.?|#|id|seq|sequence|count|counter|number|unnamed: 0(?:\.\d+)?"
)
_MAY_BE_TEMPERATURE = re.compile(r"T\d*|[Tt][ _](?i:oil|amb|top|wind|tank).*|(?i:.*temp(?![so]\b).*)")


def could_name_axis(name: str) -> bool:
    return bool(_TIME_NAME.fullmatch(name.casefold()) or _INDEX_NAME.fullmatch(name.casefold()))


def may_be_temperature(name: str) -> bool:
    return bool(_MAY_BE_TEMPERATURE.fullmatch(name))


def is_titled_axis(name: str, unit: str) -> bool:
    """Whether the title alone leaves no doubt."""
    return bool(seconds_per(unit or name)) or (could_name_axis(name) and not may_be_temperature(name))


def axis_kind(
    path: Path, name: str, unit: str, head: NDArray, options: ReadOptions, *, first: bool, rate_hz: float | None
) -> AxisKind | None:
    """A column whose title leaves doubt must also start and step as a time would.

    It is `first` if no signal or time comes before it. `rate_hz` is any rate that the file states.
    """
    kind = looks_like_axis(name, unit, head, first=first)
    if kind is None or is_titled_axis(name, unit):
        return kind
    if options.time_column is not None:
        return None
    values = head[np.isfinite(head)]
    step = (values[-1] - values[0]) / (len(values) - 1)
    if (not name and first) or (kind == "index" and not may_be_temperature(name)) or values[0] > UNIX_TIMES[0]:
        return kind
    from_zero = abs(values[0]) <= 2 * abs(step) and (first or _steps_evenly(np.diff(values)))
    if from_zero and (first or not may_be_temperature(name)):
        return kind
    rate_hz = rate_hz or options.rate_hz
    if not (first or from_zero or (rate_hz and values[0] > HOTTEST)):
        return None
    if rate_hz:
        return kind if any(abs(step * unit * rate_hz - 1) <= 5 * RATE_REFINEMENT for unit in PREFIXES) else None
    if may_be_temperature(name) and not from_zero and 0 < values[0] < HOTTEST and not options.time_unit:
        raise InputError(
            f"{path}: {name!r} rises steadily from {values[0]:g}, and may be the time or a temperature. Give "
            f"--time-column {name}, or --time-column {NO_TIME} with --rate HZ."
        )
    return kind


def looks_like_axis(name: str, unit: str, head: NDArray, *, first: bool) -> AxisKind | None:
    name, values = name.strip().casefold(), head[np.isfinite(head)].astype(np.float64)
    steps, named_time = np.diff(values), bool(_TIME_NAME.fullmatch(name))
    if seconds_per(unit) and (first or named_time or re.search("time|stamp", name)):
        return "time"
    if len(values) and (re.fullmatch(r"time ?(stamp)?|zeit|sec", name) or (len(name) > 3 and seconds_per(name))):
        return "time"
    if name in ("index", "unnamed: 0"):
        return "index"
    if len(steps) < 3 or (is_known_unit(unit) and not seconds_per(unit)):
        return None
    # Rows that run from the newest to the oldest still have a time column.
    steps = steps if np.median(steps) >= 0 else -steps
    is_even = _steps_evenly(steps)
    climbs = (steps < 0).mean() < 0.005 and steps.any()
    climbs = climbs and (named_time or ((first or steps.min() > 0) and _keeps_its_pace(steps)))
    if is_even and np.median(steps) == 1 and not named_time and not UNIX_TIMES[0] < values[0]:
        return "index"
    if _INDEX_NAME.fullmatch(name):
        return "index" if is_even or climbs else None
    # A sawtooth steps evenly too, but falls back.
    return "time" if climbs or (is_even and (steps >= 0).all()) else None


def chosen_time(path: Path, titles: list[tuple[str, ...]], options: ReadOptions) -> int | None:
    """Which column --time-column means. Each comes with the ways to call it, the surest first."""
    if options.time_column is None or options.time_column.casefold() == NO_TIME:
        return None
    for spell in (str, str.casefold):
        for way in range(max(map(len, titles), default=0)):
            for row, ways in enumerate(titles):
                if spell(options.time_column) in map(spell, ways[way : way + 1]):
                    return row
    found = listed([next(filter(None, ways)) for ways in titles])
    raise InputError(f"{path} has no column {options.time_column!r} of numbers or times. It has {found}.")


def _steps_evenly(steps: NDArray) -> bool:
    usual = np.median(steps)
    return bool(usual > 0 and (abs(steps - usual) <= 0.02 * usual).mean() > 0.9)


def _keeps_its_pace(steps: NDArray) -> bool:
    """A jittered or rounded time does, and the flank of a slow wave does not."""
    if (steps > 0).sum() < 64 or len(steps) < 256:
        return False
    paces = [part.mean() for part in np.array_split(np.minimum(steps, np.quantile(steps, 0.95)), 4)]
    return bool(max(paces) < 1.1 * min(paces))
