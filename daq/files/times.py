"""Times as people type and read them."""

import math
from datetime import UTC, datetime

from humwatch.daq.errors import InputError
from humwatch.daq.files.timing import UNIX_TIMES
from humwatch.daq.utc import utc_moment


def utc_text(time: float) -> str:
    return utc_moment(time).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def time_range(
    start: str | None, end: str | None, origin: float, names: tuple[str, str] = ("--from", "--to")
) -> tuple[float, float]:
    """`--from` and `--to` on the data's clock. A plain number counts seconds from `origin`."""
    times = _moment(names[0], start, origin, -math.inf), _moment(names[1], end, origin, math.inf)
    if times[0] >= times[1]:
        raise InputError(f"{names[0]} {start} is not before {names[1]} {end}.")
    return times


def _moment(option: str, text: str | None, origin: float, default: float) -> float:
    if text is None:
        return default
    try:
        if math.isfinite(seconds := float(text)):
            return seconds if seconds > UNIX_TIMES[0] else origin + seconds
    except ValueError:
        pass
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise InputError(
            f"{option} is {text!r}. Give seconds from the start, or a UTC time such as 2027-03-01T14:30:00."
        ) from None
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
