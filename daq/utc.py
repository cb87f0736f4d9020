"""UTC seconds as a date."""

from datetime import UTC, datetime, timedelta
from time import gmtime, strftime

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def utc_moment(time: float) -> datetime:
    # On Windows, `fromtimestamp` fails before 1970 and after the year 3000.
    return EPOCH + timedelta(seconds=time)


def iso_seconds(text: str) -> float:
    """A time with no zone is UTC. Raises `ValueError` for anything but ISO 8601."""
    moment = datetime.fromisoformat(text.strip())
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def name_stamp(time: float) -> str:
    """For a file's name, such as 20270301T143000Z."""
    return strftime("%Y%m%dT%H%M%SZ", gmtime(max(time, 0)))
