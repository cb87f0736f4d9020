"""COMTRADE records of relays and fault recorders.

The comtrade package reads the configuration. It would load the samples whole, and make up zeros for any that are
missing, so they are mapped from the file, or parsed as any other table is.
"""

import math
import re
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from comtrade import Cfg
from numpy.typing import NDArray

from humwatch.daq.errors import InputError
from humwatch.daq.files.clock import NO_ZONE, apply_time, timeline_of
from humwatch.daq.files.decoding import encoding_notes, encoding_of
from humwatch.daq.files.formats import beside
from humwatch.daq.files.limits import check_size
from humwatch.daq.files.options import ReadOptions
from humwatch.daq.files.tracks import VALUES_PER_READ, Contents, Fill, Track, listed

MAX_BYTES = 4_000_000_000
MAX_CONFIGURATION_BYTES = 1_000_000
MAX_CHANNELS = 1000
# The type of each sample, and the value that marks a missing one.
BINARY = {"BINARY": ("<i2", -(2**15)), "BINARY32": ("<i4", -(2**31)), "FLOAT32": ("<f4", np.nan)}
_SECTION = re.compile(rb"--- *file type: *(\w+)[^\n]*---[^\n]*\n", re.IGNORECASE)


def read(path: Path, resources: ExitStack, options: ReadOptions) -> list[Contents]:
    cfg, data, offset = _parts(path, options)
    check_size(data, MAX_BYTES, "COMTRADE")
    file = resources.enter_context(data.open("rb"))
    samples, raw, missing = (_text if cfg.ft.upper() == "ASCII" else _binary)(data, file, offset, cfg, options)
    declared, channels = cfg.sample_rates[-1][1], cfg.analog_channels

    def fill(rows: list[int], start: int, out: NDArray) -> None:
        step = VALUES_PER_READ // 16 // len(rows)
        for done in range(0, out.shape[1], step):
            raw(rows, start + done, values := np.empty((len(rows), min(step, out.shape[1] - done))))
            for row, each, target in zip(rows, values, out, strict=True):
                each[each == missing] = np.nan
                target[done : done + step] = each * channels[row].a + channels[row].b

    start_time, notes = _start(cfg)
    if not all(channel.name.isascii() for channel in channels):
        notes += encoding_notes(encoding_of(beside(path, ".cfg") or path, options.encoding), options.encoding)
    if cfg.status_count:
        notes.append(f"Left out, as logic lines: {listed([channel.name for channel in cfg.status_channels])}.")
    if secondary := [c.name for c in channels if c.pors.strip().upper() == "S" and c.primary != c.secondary]:
        notes.append(f"These are in secondary values, as they were recorded: {listed(secondary)}.")
    if samples != declared:
        notes.append(f"The configuration declares {declared:,} samples, and the data file holds {samples:,}.")
    found, first = [], 0
    for rate, end in _stretches(cfg, samples):
        tracks = [Track(c.name or f"ch{c.n}", end - first, c.uu.strip(), rate or None, start_time) for c in channels]
        found.append(
            Contents("COMTRADE", tracks, _from(first, fill), notes=list(notes), cut_short=end == samples < declared)
        )
        if not rate and end > first:
            raw([len(channels)], first, stamps := np.empty((1, end - first)))
            apply_time(
                found[-1], timeline_of(data, "the stamps", stamps[0]), "the stamps", cfg.time_base * cfg.timemult
            )
            found[-1].tracks = [replace(track, start_time=start_time) for track in found[-1].tracks]
        first, start_time = end, start_time + (end - first) / (rate or math.inf)
    return found


def _parts(path: Path, options: ReadOptions) -> tuple[Any, Path, int]:
    """The configuration, and the file and position of the samples. A .cff file holds both."""
    is_single = path.suffix.lower() == ".cff"
    described, data = (path, path) if is_single else (beside(path, ".cfg") or path, beside(path, ".dat"))
    if data is None:
        raise InputError(f"{path} needs its samples, {path.stem}.dat, beside it, if it is a COMTRADE configuration.")
    with described.open("rb") as file:
        content, offset = file.read(MAX_CONFIGURATION_BYTES), 0
    if is_single:
        starts = {found[1].upper(): found.end() for found in reversed(list(_SECTION.finditer(content)))}
        if not {b"CFG", b"DAT"} <= starts.keys():
            raise InputError(f"{path} lacks the CFG or the DAT section of a COMTRADE file.")
        content, offset = _SECTION.split(content[starts[b"CFG"] :])[0], starts[b"DAT"]
    lines = content.decode(encoding_of(described, options.encoding), "replace").lstrip("\ufeff").strip().splitlines()
    if max(map(int, re.findall(r"(?i)(\d+) *[AD]\b", "".join(lines[1:2]))), default=0) > MAX_CHANNELS:
        raise InputError(f"{path} declares over {MAX_CHANNELS:,} channels, the limit for COMTRADE.")
    cfg = Cfg(ignore_warnings=True)
    # The library cannot read a time of day that has no fraction.
    cfg.read(re.sub(r"(?m)(,\s*\d+:\d\d:\d\d)\s*$", r"\1.0", "\n".join(lines)))
    return cfg, data, offset


def _binary(path: Path, file: BinaryIO, offset: int, cfg: Any, options: ReadOptions) -> tuple[int, Fill, float]:
    """The number of samples, what fills in raw values, and the mark of a missing one. The last track is the stamps."""
    if cfg.ft.upper() not in BINARY:
        raise InputError(f"{path} has samples of the type {cfg.ft!r}, which COMTRADE does not define.")
    kind, missing = BINARY[cfg.ft.upper()]
    fields = [("analog", kind, (cfg.analog_count,)), ("logic", "<u2", (math.ceil(cfg.status_count / 16),))]
    record = np.dtype([("number", "<u4"), ("stamp", "<u4"), *fields])

    def records(start: int, count: int) -> NDArray:
        file.seek(offset + start * record.itemsize)
        return np.frombuffer(file.read(count * record.itemsize), record)

    def fill(rows: list[int], start: int, out: NDArray) -> None:
        found = records(start, out.shape[1])
        for row, target in zip(rows, out, strict=True):
            target[:] = found["analog"][:, row] if row < cfg.analog_count else found["stamp"]

    samples = (path.stat().st_size - offset) // record.itemsize
    if (np.diff(records(0, min(samples, 16))["number"]) != 1).any():
        raise InputError(f"{path} does not fit its COMTRADE configuration: its samples are not numbered in order.")
    return samples, fill, missing


def _text(path: Path, file: BinaryIO, offset: int, cfg: Any, options: ReadOptions) -> tuple[int, Fill, float]:
    from humwatch.daq.files.tables.grid import Column, Layout
    from humwatch.daq.files.tables.table import Table
    from humwatch.daq.files.tables.text import TextGrid

    file.seek(offset)
    grid, width = TextGrid(path, file), 2 + cfg.analog_count + cfg.status_count
    grid.separator = ","
    if (cells := len(next(filter(None, grid.head), []))) < width:
        raise InputError(f"{path} has rows of {cells} values, and its COMTRADE configuration calls for {width}.")
    places = [*enumerate((channel.name for channel in cfg.analog_channels), 2), (1, "stamp"), (0, "number")]
    columns = [Column(position, name, name, "", False, ".", np.empty(0)) for position, name in places]
    table = Table(path, grid, Layout(0, width, columns, [0], None, {}, [], []), columns, keep_all=options.in_memory)
    return sum(len(block.lines) for block in table.scan()), table.fill, 999_999 if cfg.rev_year == "1991" else 99_999


def _stretches(cfg: Any, samples: int) -> list[tuple[float, int]]:
    """Each rate and the sample at which it ends. A recorder may slow down after the fault."""
    found: list[tuple[float, int]] = []
    for rate, end in cfg.sample_rates:
        if found and found[-1][0] == rate:
            found.pop()
        if not found or found[-1][1] < min(end, samples):
            found.append((rate, min(end, samples)))
    return [*found[:-1], (found[-1][0], samples)]


def _from(first: int, fill: Fill) -> Fill:
    return lambda rows, start, out: fill(rows, first + start, out)


def _start(cfg: Any) -> tuple[float, list[str]]:
    moment = cfg.start_timestamp
    if 1 < moment.year < 100:
        moment = moment.replace(year=moment.year + (2000 if moment.year < 70 else 1900))
    if moment.year < 1971:
        return 0.0, []
    time = moment.replace(tzinfo=UTC).timestamp()
    # Since 2013 the configuration states the offset from UTC, such as "-5h30".
    if zone := re.fullmatch(r"([-+]?)(\d+)(?:h(\d\d))?", cfg._time_code if isinstance(cfg._time_code, str) else ""):
        return time - int(f"{zone[1]}1") * (int(zone[2]) * 3600 + int(zone[3] or 0) * 60), []
    return time, [NO_ZONE]
