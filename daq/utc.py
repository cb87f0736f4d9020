"""UTC seconds as a date."""

from datetime import UTC, datetime, timedelta

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def utc_moment(time: float) -> datetime:
    # On Windows, `fromtimestamp` fails before 1970 and after the year 3000.
    return EPOCH + timedelta(seconds=time)
