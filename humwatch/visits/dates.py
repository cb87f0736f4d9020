"""When a capture was taken, as its name or its owner tells."""

import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from humwatch.daq.errors import InputError
from humwatch.daq.utc import iso_seconds

# Year first only, since 01-03-2027 can be read two ways.
_DATE = re.compile(
    r"(?<!\d)(?P<year>(?:19|20)\d\d)(?P<dash>[-_.]?)(?P<month>\d\d)(?P=dash)(?P<day>\d\d)"
    r"(?:[T_ -]?(?!\d{4}[-_.]\d\d[-_.]\d\d)"
    r"(?P<hour>[01]\d|2[0-3])[-_.:h]?(?P<minute>[0-5]\d)(?:[-_.:m]?(?P<second>[0-5]\d))?"
    r"(?![\d.]*k?Hz)(?P<zone>Z|\+\d\d:?\d\d|-\d\d:\d\d)?)?(?!\d)",
    re.IGNORECASE,
)
NOON = "12"


class Date(NamedTuple):
    time: float
    # Otherwise only the day is known.
    has_time: bool = True


def date_in_name(path: Path) -> Date | None:
    dates = set(filter(None, map(_date, _DATE.finditer(path.name))))
    if len(dates) > 1:
        raise InputError(f"The name of {path} holds more than one date. Say which it is with --date.")
    return dates.pop() if dates else None


def given_date(text: str) -> Date:
    if (match := _DATE.fullmatch(text.strip())) and (date := _date(match)):
        return date
    raise InputError(f"--date is {text!r}. Write it like 2027-03-01, 2027-03-01T14:30 or 2027-03-01T14:30+01:00.")


def _date(match: re.Match[str]) -> Date | None:
    clock = (
        f"{match['hour'] or NOON}:{match['minute'] or '00'}:{match['second'] or '00'}{(match['zone'] or '').upper()}"
    )
    with suppress(ValueError):
        time = iso_seconds(f"{match['year']}-{match['month']}-{match['day']}T{clock}")
        return Date(time, match["hour"] is not None)
    return None
