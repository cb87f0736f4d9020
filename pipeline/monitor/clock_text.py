"""A time as people read it: in UTC for the command line and for what is stored, and local in the console and pages."""

from datetime import datetime

from humwatch.daq.utc import utc_moment

# No recording is older than this, so a smaller time counts from the start of a file that has no clock.
EARLIEST_DATE = 3e8


def clock_text(time: float) -> str:
    if time < EARLIEST_DATE:
        return f"{time:.1f} s"
    return utc_moment(time).strftime("%Y-%m-%d %H:%M:%S UTC")


def local_text(time: float) -> str:
    """On this computer's clock, with the offset that held at that time."""
    return clock_text(time) if time < EARLIEST_DATE else f"{_local(time):%Y-%m-%d %H:%M:%S} {zone_text(time)}"


def time_of_day(time: float) -> str:
    """Local, for where the date and the zone are already told."""
    return clock_text(time) if time < EARLIEST_DATE else f"{_local(time):%H:%M:%S}"


def zone_text(time: float) -> str:
    """Such as UTC+1 or UTC+5:30. A zone's name can be ambiguous, and on Windows it is a whole phrase."""
    if time < EARLIEST_DATE:
        return ""
    offset = f"{_local(time):%z}"
    sign, hours, minutes = offset[0], int(offset[1:3]), int(offset[3:5])
    return "UTC" + (f"{sign}{hours}" if hours or minutes else "") + (f":{minutes:02}" if minutes else "")


def _local(time: float) -> datetime:
    moment = utc_moment(time)
    try:
        return moment.astimezone()
    except (OSError, OverflowError):
        # Windows knows no zone after the year 3000.
        return moment
