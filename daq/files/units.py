"""Understands the units that files state."""

import re
import unicodedata
from functools import lru_cache

from humwatch.daq.stream import Role

STANDARD_GRAVITY = 9.80665
MAX_TITLE = 200

_LENGTHS = {"m": 1.0, "cm": 1e-2, "mm": 1e-3, "um": 1e-6, "in": 0.0254, "ft": 0.3048}
_KNOWN: dict[str, tuple[str, float, Role]] = {
    **dict.fromkeys(("g", "gs", "g's", "gn"), ("g", 1.0, "vibration")),
    "mg": ("g", 1e-3, "vibration"),
    "ug": ("g", 1e-6, "vibration"),
    **{
        length + per: ("g", metres / STANDARD_GRAVITY, "vibration")
        for length, metres in _LENGTHS.items()
        for per in ("/s2", "/sec2", "/s/s", "s-2", "ps2", "_s2", "s2")
    },
    **dict.fromkeys(("v", "volt", "volts"), ("V", 1.0, "voltage")),
    "mv": ("V", 1e-3, "voltage"),
    "kv": ("V", 1e3, "voltage"),
    **dict.fromkeys(("a", "amp", "amps", "ampere", "amperes"), ("A", 1.0, "current")),
    "ma": ("A", 1e-3, "current"),
    "ka": ("A", 1e3, "current"),
    **dict.fromkeys(("degc", "°c", "celsius"), ("degC", 1.0, "temperature")),
    **dict.fromkeys(("degf", "°f"), ("degF", 1.0, "temperature")),
}
_SECONDS = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds", "sek", "sekunden", "seg", "秒"), 1.0),
    **dict.fromkeys(("ms", "msec", "millis", "millisecond", "milliseconds", "毫秒", "ミリ秒"), 1e-3),
    **dict.fromkeys(("us", "usec", "micros", "microsecond", "microseconds", "微秒"), 1e-6),
    **dict.fromkeys(("ns", "nsec", "nsecs", "nanosec", "nanos", "nanosecond", "nanoseconds"), 1e-9),
    **dict.fromkeys(("min", "minutes"), 60.0),
    **dict.fromkeys(("h", "hours"), 3600.0),
    **dict.fromkeys(("day", "days"), 86_400.0),
}
# These are kept as they are stated.
_OTHERS = {"m/s", "mm/s", "um/s", "in/s", "ips", "mm", "um", "pa", "kpa", "rpm", "hz", "db", "%", "counts", "lsb"}
_FROM_CYRILLIC = str.maketrans("\u043c\u0441\u043a\u0432\u0430", "mskva")
_BRACKETED = re.compile(r"(.*?)[(\[]([^()\[\]]*)[)\]]")
_SUFFIXED = re.compile(r"(.+?)(?:[_.]|\s+in\s+|\s*[/,]\s*|\s+|(?<=[a-z])(?=[MUN]s$))(m_s2|\S+/\S+|[^\s_/]+)")
_PLAINLY_A_UNIT = re.compile(r"(?:[/,]|\sin)\s*(?:[AVh\u0410\u0412]|min)$|^(?i:t|time\w*|elapsed|zeit)[ _]min$")
_SENSITIVITY = re.compile(r"(\d+(?:[.,]\d+)?(?:e[-+]?\d+)?)[\s,;\"]*(m?V)\s*/\s*\(?([^\s,;\")]+)", re.IGNORECASE)


def _plain(unit: str) -> str:
    text = unicodedata.normalize("NFKC", unit).casefold().replace("\u03bc", "u").replace("\u2212", "-")
    return re.sub(r"[\s^*·.()\[\]]", "", text.replace("мк", "u").translate(_FROM_CYRILLIC))


@lru_cache(maxsize=256)
def standard_unit(unit: str) -> tuple[str, float, Role]:
    """Our unit, the factor that converts to it, and the likely role. An unknown unit stays as it is."""
    return _KNOWN.get(_plain(unit), (unit.strip(), 1.0, "vibration"))


def is_known_unit(unit: str) -> bool:
    return _plain(unit) in _KNOWN or _plain(unit) in _SECONDS


def is_plain_unit(text: str) -> bool:
    """Whether it is a signal's unit even with nothing to announce it. "A" may be a phase."""
    return _plain(text) in _KNOWN and _plain(text) != "a"


def is_any_unit(text: str) -> bool:
    return is_known_unit(text) or _plain(text) in _OTHERS


def seconds_per(unit: str) -> float | None:
    return _SECONDS.get(_plain(unit))


def split_unit(title: str) -> tuple[str, str]:
    """The name and unit in "x (g)", "x [g]" or "x_g". A title that ends in its unit keeps it in the name."""
    title = title.strip()[:MAX_TITLE].replace("\uff08", "(").replace("\uff09", ")")
    if (found := _BRACKETED.fullmatch(title)) and not found[2].isdigit():
        return found[1].strip() or title, found[2].strip()
    # "phase_a" and "sensor V" are more likely a phase and a vertical axis than amperes and volts.
    found = None if _plain(title) in _OTHERS else _SUFFIXED.fullmatch(title)
    if (
        found
        and is_known_unit(found[2])
        and (_plain(found[2]) not in ("a", "v", "h", "min") or _PLAINLY_A_UNIT.search(title))
    ):
        return title, found[2]
    return title, ""


def volts_per_g(text: str) -> list[float]:
    """Each sensitivity, such as "100 mV/g" or "10.2 mV/(m/s2)", that a text states."""
    found = []
    for number, volts, per in _SENSITIVITY.findall(text):
        unit, factor, _ = standard_unit(per)
        if unit == "g" and (value := float(number.replace(",", "."))) > 0:
            found.append(value * standard_unit(volts)[1] / factor)
    return found
