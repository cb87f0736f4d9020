"""JSON lines of dated captures. Each line holds one sensor's samples, or several; lines of one date belong together."""

import math
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from pydantic_core import from_json

from humwatch.daq.errors import InputError
from humwatch.daq.files.arrays import last_word, stated_rate
from humwatch.daq.files.axes import PREFIXES, could_name_axis
from humwatch.daq.files.clock import NO_ZONE, use_time_tracks
from humwatch.daq.files.decoding import open_lines
from humwatch.daq.files.limits import check_size
from humwatch.daq.files.options import NO_TIME, ReadOptions
from humwatch.daq.files.spectra import may_be_spectral, without_spectra
from humwatch.daq.files.tables.cells import MISSING, clock_of, days_meant, to_number
from humwatch.daq.files.timing import UNIX_TIMES
from humwatch.daq.files.tracks import Contents, Track, from_arrays, listed, matching
from humwatch.daq.files.units import split_unit
from humwatch.daq.windowing import MIN_WINDOW_SAMPLES

MAX_BYTES = 20_000_000_000
MAX_LINES = 100_000
# A line, or a file that is one JSON document, is held whole.
MAX_DOCUMENT_BYTES = 50_000_000
_DATE_KEY = re.compile(r"(?i).*(?:time|date|stamp|[_ ]at$|utc|epoch|when).*|ts?|start")
_TAKEN_KEY = re.compile(r"(?i).*(?:data|captur|acq|sampl|measur|record|start).*|time(?:stamp)?")
_SENSOR_KEY = re.compile(r"(?i)(?:sensor|channel|ch|point|axis|direction)[ _]?(?:id|name|no|number)?")
_OWNER_KEY = re.compile(r"(?i)(?:device|node|asset|transformer|equipment|station|position|location)[ _]?(?:id|name)?")
_NUMBERS = re.compile(r"[\[\s]*[-+.\d][-+.\deE]*\s*([,; \t])\s*[-+.\d][-+.\deE]*\s*[,; \t]")

Record = dict[str, Any]


@dataclass(frozen=True)
class Line:
    number: int
    load: Callable[[], Record]
    # By key, how many samples it holds.
    lengths: dict[str, int]
    # The other keys.
    facts: Record


def read(path: Path, resources: ExitStack, options: ReadOptions) -> list[Contents]:
    check_size(path, MAX_BYTES, "JSON lines")
    notes: list[str] = []
    every = _lines(path, *open_lines(path, options.encoding, resources), options, notes)
    lines = list(islice(every, MIN_WINDOW_SAMPLES))
    if len(lines) == MIN_WINDOW_SAMPLES and not options.variable and not any(line.lengths for line in lines):
        # Each line is one sample.
        from humwatch.daq.files.tables import text

        return [replace(contents, format="JSON lines") for contents in text.read(path, resources, options)]
    return captures(path, "JSON lines", [*lines, *every], options, notes)


def captures(path: Path, format: str, lines: list[Line], options: ReadOptions, notes: list[str]) -> list[Contents]:
    if not (filled := [line for line in lines if line.lengths]):
        key = f"the key {options.variable!r} with" if options.variable else f"{MIN_WINDOW_SAMPLES} or more"
        raise InputError(f"{path} holds no captures: no line has {key} samples in a list or a text.")
    if empty := [str(line.number) for line in lines if not line.lengths]:
        notes.append(f"Left out, as holding no samples: line {listed(empty)}.")
    date_key = _date_key(path, filled, options, notes)
    dated: dict[float, list[Line]] = {}
    for line in filled:
        dated.setdefault(_date(path, line, date_key, notes) if date_key else line.number, []).append(line)
    naming = _naming_keys(filled, list(dated.values()), notes)
    samples = lru_cache(maxsize=1)(partial(_samples, path))
    found = [_capture(path, dated[t], t if date_key else 0.0, naming, samples, options) for t in sorted(dated)]
    if options.channels:
        # Sensors that are stamped apart make captures of their own.
        found = [c for c in found if any(matching(c.tracks, name) for name in options.channels)] or found
    found[0].notes += notes
    return [replace(contents, format=format) for contents in found]


def _lines(path: Path, file: BinaryIO, encoding: str, options: ReadOptions, notes: list[str]) -> Iterator[Line]:
    def parsed(content: bytes) -> Any:
        return from_json(content.decode(encoding, "replace").lstrip("\ufeff"))

    def load(place: int) -> Record:
        file.seek(place)
        return flat(parsed(file.readline()))

    number = place = 0
    while content := file.readline(MAX_DOCUMENT_BYTES):
        if (number := number + 1) > MAX_LINES or len(content) == MAX_DOCUMENT_BYTES:
            raise InputError(
                f"{path} has over {MAX_LINES:,} lines, or one of over {MAX_DOCUMENT_BYTES // 10**6} MB. Split it."
            )
        try:
            value = parsed(content) if content.strip(b"\xef\xbb\xbf \t\r\n\x1a") else None
        except ValueError as error:
            if number > 1 and not content.endswith(b"\n"):
                notes.append(f"The file was cut short: line {number} is incomplete, and is left out.")
                return
            if content.strip(b"\xef\xbb\xbf \t\r\n") not in (b"[", b"{") and not content.startswith(b"["):
                raise InputError(f"{path}, line {number} is not JSON ({error}). Correct or remove it.") from None
            check_size(path, MAX_DOCUMENT_BYTES, "one JSON document", "Save it with one capture a line")
            value = parsed(content + file.read())
            value = value if isinstance(value, list) else [value]
        if isinstance(value, list):
            records = [flat(each) for each in value]
            yield from (line_of(n, record, record.copy, options) for n, record in enumerate(records, number))
        elif value is not None:
            yield line_of(number, flat(value), partial(load, place), options)
        place += len(content)


def flat(value: Any, prefix: str = "") -> Record:
    """Nested keys are joined by points. A list of rows, or of channels, becomes a key for each channel."""
    if isinstance(value, list) and value and isinstance(value[0], list):
        channels = zip(*value, strict=True) if len(value) > len(value[0]) else value
        return {f"{prefix}_{number}": list(channel) for number, channel in enumerate(channels, 1)}
    if not isinstance(value, dict):
        return {prefix: value}
    parts = (flat(inner, f"{prefix}.{key}" if prefix else key) for key, inner in value.items())
    return {key: inner for part in parts for key, inner in part.items()}


def line_of(number: int, record: Record, load: Callable[[], Record], options: ReadOptions) -> Line:
    lengths, facts = {}, {}
    for key, value in record.items():
        length = 0
        if isinstance(value, list) and not any(isinstance(each, dict | list | bool) for each in value[:1]):
            length = len(value)
        elif isinstance(value, str) and (found := _NUMBERS.match(value)):
            length = value.strip("[] ,;\r\n").count(found[1]) + 1 if found[1] in ",;" else len(value.split())
        if options.variable:
            is_signal = options.variable in (key, last_word(key), key.partition(".")[0], key.rpartition("_")[0])
            is_signal = is_signal or could_name_axis(last_word(key))
        else:
            is_signal = length >= MIN_WINDOW_SAMPLES
        if length and is_signal:
            lengths[key] = length
        elif isinstance(value, int | float) or (isinstance(value, str) and len(value) < 200):
            facts[key] = value
    return Line(number, load, lengths, facts)


def _samples(path: Path, line: tuple[int, Callable[[], Record]]) -> Callable[[str], NDArray]:
    number, record = line[0], line[1]()

    def of(key: str) -> NDArray:
        cells = record[key]
        if isinstance(cells, str):
            text = cells.strip("[] ,;\r\n")
            try:
                cells = from_json(f"[{text}]")
            except ValueError:
                cells = text.split(next((mark for mark in ";," if mark in text), None))
        try:
            return np.array(cells, np.float64)
        except (ValueError, TypeError):
            texts = [str(cell).strip() for cell in cells]
        values = np.array([to_number(text, "," if "," in text else ".") for text in texts])
        for text in (texts[row] for row in np.flatnonzero(np.isnan(values))):
            if text.casefold() not in MISSING:
                raise InputError(f"{path}, line {number}: {text[:40]!r} in {key!r} is not a number. Correct it.")
        return values

    return of


def _date_key(path: Path, lines: list[Line], options: ReadOptions, notes: list[str]) -> str | None:
    facts, given = lines[0].facts, options.time_column
    if given is not None and given not in lines[0].lengths:
        if given.casefold() != NO_TIME and given not in facts:
            raise InputError(f"{path} has no key {given!r}. Its keys are {listed([*facts, *lines[0].lengths])}.")
        return given if given in facts else None
    keys = [key for key in facts if _DATE_KEY.fullmatch(key) and _moments(facts[key])]
    keys = keys or [key for key, value in facts.items() if isinstance(value, str) and ":" in value and _moments(value)]
    likely = [key for key in keys if _TAKEN_KEY.fullmatch(last_word(key))] or keys
    if len({tuple(_moments(facts[key])) for key in likely}) > 1 or (len(lines) > 1 and not keys):
        found = f"It may be any of {listed(likely)}" if keys else "None holds a date and time"
        raise InputError(f"{path}: which key dates the captures? {found}. Name it with --time-column.")
    if len(keys) > 1:
        notes.append(f"The captures are dated by {likely[0]!r}. --time-column names another key.")
    return likely[0] if likely else None


def _moments(value: Any) -> set[float]:
    """Each UTC time that the value may stand for."""
    if isinstance(value, str) and not re.fullmatch(r"\d{9,}(\.\d*)?", value.strip()):
        date, seconds, _ = clock_of(value.strip()) or (value, 0.0, False)
        return {midnight + seconds for midnight in days_meant(date).values()}
    times = (float(value) * unit for unit in PREFIXES) if isinstance(value, str | int | float) else ()
    return {time for time in times if UNIX_TIMES[0] < time < UNIX_TIMES[1]}


def _date(path: Path, line: Line, key: str, notes: list[str]) -> float:
    value = line.facts.get(key)
    if len(moments := _moments(value)) != 1:
        fault = "can be read day first or month first" if moments else "is no date"
        raise InputError(f"{path}, line {line.number}: {value!r} in {key!r} {fault}. Write it as 2027-03-01T14:30:00Z.")
    if isinstance(value, str) and (clock := clock_of(value.strip())) and not clock[2] and NO_ZONE not in notes:
        notes.append(NO_ZONE)
    return moments.pop()


def _naming_keys(lines: list[Line], captures: list[list[Line]], notes: list[str]) -> list[str]:
    """What tells the lines of a capture apart names its channels. A sensor's own name does so even if it is alone."""
    keys = dict.fromkeys(key for line in lines for key in line.facts)
    values = {key: {line.facts.get(key) for line in lines} for key in keys}
    naming = [key for key in keys if _OWNER_KEY.fullmatch(last_word(key)) and len(values[key]) > 1]
    naming += [
        key for key in keys if _SENSOR_KEY.fullmatch(last_word(key)) or _SENSOR_KEY.fullmatch(key.replace(".", ""))
    ]
    fullest = max(captures, key=len)
    if not naming and len(fullest) > 1:
        return [key for key in keys if len({n.facts.get(key) for n in fullest}) == len(values[key]) == len(fullest)][:1]
    recurring = [key for key in keys if 1 < len(values[key]) <= len(captures) // 2 and key not in naming]
    if texts := [key for key in recurring if all(isinstance(value, str) for value in values[key])]:
        notes.append(f"The captures differ in {listed(texts)}, and are still taken to be of the same sensors.")
    return naming


def _capture(
    path: Path, lines: list[Line], time: float, naming: list[str], samples: Callable[..., Any], options: ReadOptions
) -> Contents:
    def sensor(line: Line) -> str:
        return "/".join(str(line.facts[key]) for key in naming if key in line.facts)

    # Sensor 2 comes before sensor 10, in whatever order the lines arrived.
    lines = sorted(lines, key=lambda line: re.sub(r"\d+", lambda digits: digits[0].zfill(20), sensor(line)))
    places = [(line, key) for line in lines for key in line.lengths]
    tracks = []
    for line, key in places:
        scalars = {name: to_number(str(value), ".") for name, value in line.facts.items()}
        unit = next(
            (str(value) for name, value in line.facts.items() if last_word(name).lower() in ("unit", "units")), ""
        )
        name = "/".join(filter(None, [sensor(line), key if len(line.lengths) > 1 else ""])) or key
        unit = split_unit(last_word(key))[1] or (
            "" if could_name_axis(last_word(key)) and len(line.lengths) > 1 else unit
        )
        rate = stated_rate(key, {name: value for name, value in scalars.items() if not math.isnan(value)})
        tracks.append(Track(name, line.lengths[key], unit, rate, time))

    def values(row: int) -> NDArray:
        line, key = places[row]
        return np.asarray(samples((line.number, line.load))(key))

    def fill(rows: list[int], start: int, out: NDArray) -> None:
        from_arrays(list(map(values, rows)))(list(range(len(rows))), start, out)

    # The samples are parsed here only if a key calls for it.
    if any(may_be_spectral(key) for _, key in places):
        tracks = without_spectra(path, tracks, list(map(values, range(len(places)))), options)
    contents = Contents("", tracks, fill, simulated=any(n.facts.get("simulated") is True for n in lines))
    if any(could_name_axis(last_word(key)) for _, key in places):
        is_series = any(options.time_column in line.lengths for line in lines)
        use_time_tracks(path, contents, options if is_series else replace(options, time_column=None))
    return contents
