"""What an instrument's header block says about the table below it."""

import re
from dataclasses import dataclass
from itertools import takewhile

from humwatch.daq.files.tables.cells import cell_at, kind_of, to_number
from humwatch.daq.files.tracks import MAX_RATE_HZ, rate_from_interval
from humwatch.daq.files.units import is_plain_unit, seconds_per, volts_per_g

_NUMBER = r"(?:\d{1,3}(?: \d{3})+|\d)[\d.,]*(?:e[-+]?\d+)?"
# After a setting's name: perhaps a unit in brackets, one value or one for each channel, and perhaps a unit.
_VALUE = rf"[\s_]*[(\[]?([a-zµμ/]*)[)\]]?[\s:=]+({_NUMBER}(?:\t+{_NUMBER}(?![-/:\d]))*)(?:\s*([a-zµμ/]+)(?![a-z]*=))?"
_RATE = re.compile(
    r"(?:\b(?:sampl(?:e|ing)|scan|data)[\s_]?(?:rate|freq(?:uency)?)|\bfs|\babtastrate|^\W*rate)" + _VALUE,
    re.IGNORECASE,
)
_INTERVAL = re.compile(
    r"\b(?:sampl(?:e|ing)[\s_]?(?:interval|period)|x?[ _]?increment|delta[\s_]?[tx]|dt|h\s?resolution|time[\s_]?step)"
    + _VALUE,
    re.IGNORECASE,
)
_LONE = re.compile(r"(?<![\w^./])[-+]?\d[\d.,]*(?:[eE][-+]?\d+)?")
_RATE_UNIT = re.compile(r"([kKMG]?)(?i:hz|s/s|sa/s|sps|samples(?:/s(?:ec)?)?)|")
_MULTIPLES = {None: 1.0, "": 1.0, "k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9}
_UNITS_KEY = re.compile(r"(?i)\W*(?:vertical|v|y|y.axis|eng[a-z.]*|channel|signal)?[ _]?units?(?:[ _]?label)?\W*")
_TIME_UNIT_KEY = re.compile(r"(?i)\W*(?:horizontal|h|x|x.axis|time)[ _]?units?\W*")
_NAMES_KEY = re.compile(r"(?i)\W*(?:(?:trace|channel|ch|signal|sensor)[ _]?(?:name|title|label)?|name|source)s?\W*")


@dataclass(frozen=True)
class Preamble:
    rate_hz: float | None
    time_unit: str
    # Each row that may name the channels.
    names: list[list[str]]
    # One for all channels, or one for each.
    units: list[str]
    # From a table of settings with a row for each channel.
    units_by_name: dict[str, str]
    volts_per_g: list[float]
    # The words and the numbers of each setting.
    settings: list[tuple[str, list[float]]]

    def names_for(self, channels: int) -> list[str]:
        return next((names for names in reversed(self.names) if len(set(names)) == len(names) == channels), [])


def read_preamble(rows: list[list[str]]) -> Preamble:
    rates = [rate for row in rows for rate in _rates("\t".join(row))]
    names, units, time_unit = [], list[str](), ""
    for row, below in zip(rows, [*rows[1:], []], strict=False):
        # Settings may be named in one row and given in the next.
        if "number" not in map(kind_of, row):
            rates += [rate for pair in zip(row[1:], below[1:], strict=False) for rate in _rates("\t".join(pair))]
        key, values = _setting(row)
        if _UNITS_KEY.fullmatch(key):
            units = re.findall(r"\w:(\S+)", " ".join(values)) or values
        elif _TIME_UNIT_KEY.fullmatch(key) and values:
            time_unit = values[0]
        elif _NAMES_KEY.fullmatch(key) and all(kind_of(value) == "text" for value in values):
            # A lone "Name" is as likely that of the test.
            names += [values] * (len(values) > 1 or key.casefold() != "name")
        elif not units and len(values) > 1 and all(map(is_plain_unit, values)):  # whatever the key's language
            units = values
    agreed = rates and max(rates) < 1.001 * min(rates)
    sensitivities = [found for row in rows for found in _sensitivities(row)]
    return Preamble(
        rates[0] if agreed else None, time_unit, names, units, _units_by_name(rows), sensitivities, _settings(rows)
    )


def _setting(row: list[str]) -> tuple[str, list[str]]:
    cells = [cell.strip() for cell in [*re.split("[:=]", row[0], maxsplit=1), *row[1:]] if cell.strip()]
    return (cells[0], cells[1:]) if cells else ("", [])


def _settings(rows: list[list[str]]) -> list[tuple[str, list[float]]]:
    """A setting has its numbers in its row, or else in the column under its name."""
    found = []
    for number, row in enumerate(rows):
        for text in re.split(r"(?<=\d)[,;]? (?=[A-Za-z_ ]+[:=] ?[-\d])", line := " ".join(row)[:1000]):
            found.append((" ".join(_LONE.sub("", text).split()).strip("#:= "), list(map(_number, _LONE.findall(text)))))
        for at, name in enumerate([] if _LONE.search(line) else row):
            below = takewhile(_LONE.fullmatch, (cell_at(later, at) for later in rows[number + 1 : number + 65]))
            found.append((name, list(map(_number, below))))
    return found


def _units_by_name(rows: list[list[str]]) -> dict[str, str]:
    units: dict[str, str] = {}
    position = 0
    for row in rows:
        if heading := next((at for at, cell in enumerate(row) if at and _UNITS_KEY.fullmatch(cell)), 0):
            position = heading
        elif len(row) <= position:
            position = 0
        elif position and kind_of(unit := row[position].strip("()[]")) == "text":
            units |= dict.fromkeys(filter(None, row[: min(2, position)]), unit)
    return units


def _number(text: str) -> float:
    return to_number(text.rstrip(".,"), "," if re.fullmatch(r"\d+,(?!000\b)\d+(e.*)?", text, re.IGNORECASE) else ".")


def _rates(line: str) -> list[float]:
    rates: list[float | None] = []
    for before, values, after in _RATE.findall(line[:1000]):
        if unit := _RATE_UNIT.fullmatch(before or after):
            # "12.800" and "12,800" mean two things, unless they are kilohertz.
            plain = [value for value in values.split("\t") if unit[1] or not re.fullmatch(r"\d{1,3}[.,]\d{3}", value)]
            rates += [_number(value) * _MULTIPLES[unit[1]] for value in plain]
    for before, values, after in _INTERVAL.findall(line[:1000]):
        if seconds := seconds_per(before or after or "s"):
            rates += [rate_from_interval(_number(value) * seconds) for value in values.split("\t")]
    return [rate for rate in rates if rate is not None and rate < MAX_RATE_HZ]


def _sensitivities(row: list[str]) -> list[float]:
    line = " ".join(row)[:1000]
    if "sensitivity" not in line.casefold():
        return []
    # "Sensitivity (mV/g), 100, 98" gives its unit once, in front.
    if found := re.search(r"[(\[](m?V/[^\s\]]+?)[)\]][\s:=]+(.*)", line):
        return volts_per_g(" ".join(f"{value} {found[1]}" for value in found[2].split()))
    return volts_per_g(line)
