"""LabVIEW measurement files, through lvm_read."""

import re
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import lvm_read
import numpy as np
from numpy.typing import NDArray

from humwatch.daq.errors import InputError
from humwatch.daq.files.clock import NO_ZONE, apply_time, timeline_of
from humwatch.daq.files.decoding import encoding_of
from humwatch.daq.files.limits import check_size
from humwatch.daq.files.options import NO_TIME, ReadOptions
from humwatch.daq.files.tables.cells import days_meant
from humwatch.daq.files.tracks import Contents, Track, from_arrays, rate_from_interval

# lvm_read holds about ten times the file's size in memory.
MAX_BYTES = 300_000_000
# LabVIEW prints Delta_X with six decimals, or with seven digits if it is smaller than this.
SMALLEST_FIXED_POINT = 1e-4
_CHANNELS = re.compile(r"(\nChannels([\t,])\d+)\2*(\n(?:.*\n){1,20}?)(X_Value.*Comment)")


def read(path: Path, resources: ExitStack, options: ReadOptions) -> list[Contents]:
    check_size(path, MAX_BYTES, "LVM", "Save it as TDMS, or split it")
    text = path.read_text(encoding_of(path, options.encoding), errors="replace").lstrip("\ufeff").rstrip() + "\n"
    text = re.sub(r" +\n", "\n", text) if " \n" in text else text
    if not text.startswith("LabVIEW Measurement"):
        raise InputError(f"{path} does not begin as an LVM file does. If it is a plain table, rename it to .txt.")
    if "Decimal_Separator" not in text[:2000] and re.search(r"^Delta_X\t\d+,\d", text, re.MULTILINE):
        text = "Decimal_Separator\t,\n" + text
    # The library counts the columns by the separators after "Channels", which an editor may have trimmed.
    text = _CHANNELS.sub(lambda found: found[1] + found[2] * (found[4].count(found[2]) - 1) + found[3] + found[4], text)
    # `read_str`, unlike `read`, neither loads nor leaves a pickle beside the file.
    parsed = lvm_read.read_str(text)
    segments = [parsed[number] for number in range(parsed["Segments"]) if len(parsed[number]["data"])]
    if not segments:
        raise InputError(f"{path} holds no time history: it has a header and no rows.")
    first = segments[0]
    titles = first["Channel names"]
    if any(segment["Channel names"] != titles for segment in segments):
        raise InputError(f"{path} has segments with different channels. Save each to a file of its own.")
    # The header's lists start at the first signal, and leave a blank over each further X_Value.
    offset = int(titles[0] == "X_Value")
    columns = [column for column, title in enumerate(titles) if title not in ("X_Value", "Comment")]
    if (dimension := _entry(first, "X_Dimension", columns[0] - offset) or "Time").casefold() != "time":
        raise InputError(f"{path} holds no time history: its values run over {dimension}.")
    arrays = [np.concatenate([_column(segment, column) for segment in segments]) for column in columns]
    start_time = _clock(first)
    tracks = [
        Track(
            titles[column],
            # A channel that is slower than another ends in empty cells.
            int(np.flatnonzero(~np.isnan(values)).max(initial=-1)) + 1,
            _entry(first, "Y_Unit_Label", column - offset) or "",
            _rate(_entry(first, "Delta_X", column - offset)),
            start_time,
        )
        for column, values in zip(columns, arrays, strict=True)
    ]
    contents = Contents("LVM", tracks, from_arrays(arrays), notes=[NO_ZONE] if start_time else [])
    rates = {track.rate_hz for track in tracks if track.samples}
    has_times = len(arrays[0]) > 1 and (offset or len(segments) > 1) and options.time_column != NO_TIME
    if len(rates) == 1 and (rate := rates.pop()) and has_times:
        times = _times(segments, offset, rate, contents.notes)
        apply_time(contents, timeline_of(path, "X_Value", times), "X_Value", options.time_unit or "s")
    return [contents]


def _entry(segment: dict[str, Any], key: str, position: int) -> Any:
    entries = segment.get(key, [])
    return entries[position] if position < len(entries) else None


def _column(segment: dict[str, Any], column: int) -> NDArray:
    data = segment["data"]
    return data[:, column] if column < data.shape[1] else np.full(len(data), np.nan)


def _rate(interval: float | None) -> float | None:
    return (
        rate_from_interval(interval, 5e-7 * (1 if interval >= SMALLEST_FIXED_POINT else interval)) if interval else None
    )


def _clock(segment: dict[str, Any]) -> float:
    midnight = days_meant(_entry(segment, "Date", 0) or "").get("%Y %m %d", 0.0)
    time = re.fullmatch(r"(\d+):(\d+):(\d+(?:\.\d+)?)", (_entry(segment, "Time", 0) or "").replace(",", "."))
    return midnight + int(time[1]) * 3600 + int(time[2]) * 60 + float(time[3]) if time and midnight > 0 else 0.0


def _times(segments: list[dict[str, Any]], has_time_column: int, rate: float, notes: list[str]) -> NDArray:
    """Each row's time. Where a segment's own times start again, its clock places it."""
    pieces: list[NDArray] = []
    for segment in segments:
        even = (_entry(segment, "X0", 0) or 0.0) + np.arange(len(segment["data"])) / rate
        times = segment["data"][:, 0] if has_time_column else even
        # Under one header for many blocks, each block may count from the same start.
        if len(restarts := np.flatnonzero(np.diff(times) < 0) + 1) and (times[restarts] == times[0]).all():
            lengths = np.zeros(len(times))
            lengths[restarts] = (times[restarts - 1] - times[0]) * (1 + 1 / (np.diff(restarts, prepend=0) - 1))
            times = times + lengths.cumsum()
            notes.append("X_Value starts again with each block, so any pauses between the blocks cannot be seen.")
        if pieces and times[0] <= pieces[-1][-1]:
            by_clock = pieces[0][0] + _clock(segment) - _clock(segments[0])
            times = times - times[0] + max(by_clock, pieces[-1][-1] + 1 / rate)
        pieces.append(times)
    return np.concatenate(pieces)
