"""TDMS files from other programs, through npTDMS."""

import logging
import re
from collections import Counter
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from nptdms.log import log_manager
from numpy.typing import NDArray

from humwatch.daq.errors import InputError
from humwatch.daq.files.clock import use_time_tracks
from humwatch.daq.files.options import ReadOptions
from humwatch.daq.files.tdms_segments import Segments, seconds_of
from humwatch.daq.files.tracks import Contents, Track, listed, rate_from_interval
from humwatch.daq.files.units import seconds_per, volts_per_g
from humwatch.daq.recording.format import PROPERTY

# LabVIEW writes its epoch, 1904, give or take a time zone or a relative time, for a waveform that has no clock.
EARLIEST_CLOCK = np.datetime64("1971-01-01")
_LINE = re.compile(r"(?i)\b(?:port|line)\d")
PREVIEW = "a preview at a lower rate"


def read(path: Path, resources: ExitStack, options: ReadOptions) -> list[Contents]:
    # npTDMS prints its own warnings about a cut file, which we report as a note.
    log_manager.set_level(logging.ERROR)
    segments = Segments(resources.enter_context(path.open("rb", buffering=0)))
    file = segments.file
    if PROPERTY in file.properties:
        raise InputError(f"{path} is a humwatch recording that was damaged or rewritten. Use the original file.")
    groups = [group for group in file.groups() if options.variable in (None, group.name)]
    if options.variable and not groups:
        names = listed([group.name for group in file.groups()])
        raise InputError(f"{path} has no group {options.variable!r}. Its groups are {names}.")
    every = [channel for group in groups for channel in group.channels()]
    numeric = [channel for channel in every if not len(channel) or channel.dtype.kind in "iufbM"]
    channels = [channel for channel in numeric if _is_over_time(channel)]
    if any(map(len, numeric)) and not any(map(len, channels)):
        raise InputError(f"{path} holds no time history: its waveforms run over frequency or another quantity.")
    uses = Counter(channel.name for channel in channels)
    tracks = [
        _track(c, c.name if uses[c.name] == 1 else f"{c.group_name}/{c.name}", segments.length(c)) for c in channels
    ]
    lines = [row for row, c in enumerate(channels) if len(c) and _LINE.search(c.name) and c.dtype.kind in "ub"]
    for row in lines if len(lines) < len(tracks) else ():
        tracks[row] = replace(tracks[row], left_out="logic lines")

    def fill(rows: list[int], start: int, out: NDArray) -> None:
        for row, target in zip(rows, out, strict=True):
            segments.fill(channels[row], start, target[: max(0, tracks[row].samples - start)])

    cut_short = file.file_status.incomplete_final_segment
    contents = Contents("TDMS", _with_previews_marked(tracks, channels), fill, cut_short=cut_short)
    if cut_short:
        contents.notes.append("The file was cut short: its last segment is incomplete.")
    kept = {channel.path for channel in channels}
    if others := [channel.name for channel in every if channel.path not in kept]:
        contents.notes.append(f"Left out, as text or not over time: {listed(others)}.")
    use_time_tracks(path, contents, options)
    return [contents]


def _with_previews_marked(tracks: list[Track], channels: list[Any]) -> list[Track]:
    """A logger may store each channel again in other groups, thinned out for drawing."""
    named = [(channel.name, track) for channel, track in zip(channels, tracks, strict=True)]
    fastest = dict(sorted(named, key=lambda pair: (pair[1].samples > 0, pair[1].rate_hz or 0)))
    return [replace(track, left_out=PREVIEW) if _is_preview(track, fastest[name]) else track for name, track in named]


def _is_preview(track: Track, full: Track) -> bool:
    if not (track.rate_hz and full.rate_hz and track.rate_hz < full.rate_hz):
        return False
    factor = full.rate_hz / track.rate_hz
    covers_the_same = abs(track.samples - full.samples / factor) <= 2 and abs(track.start_time - full.start_time) < 1
    return (covers_the_same and factor >= 8) or bool(re.search("(?i)decimat|preview|reduced|overview", track.name))


def _is_over_time(channel: Any) -> bool:
    unit = str(channel.properties.get("wf_xunit_string", ""))
    return not unit or seconds_per(unit) is not None


def _track(channel: Any, name: str, samples: int) -> Track:
    if len(channel) and channel.dtype.kind == "M":
        return Track(name, samples, "s")
    properties = channel.properties
    step = seconds_per(str(properties.get("wf_xunit_string", ""))) or 1.0
    start, start_time = properties.get("wf_start_time"), 0.0
    if isinstance(start, np.datetime64) and start > EARLIEST_CLOCK:
        start_time = float(seconds_of(start))
        start_time += float(properties.get("wf_start_offset", 0.0)) * step
    # A sensitivity is one text, or a number with its unit in the next property.
    stated = volts_per_g(" ".join(str(value) for key, value in properties.items() if "sensitivity" in key.lower()))
    return Track(
        name,
        samples,
        str(properties.get("unit_string") or properties.get("NI_UnitDescription") or properties.get("unit") or ""),
        rate_from_interval(float(properties.get("wf_increment", 0.0)) * step),
        start_time,
        stated[0] if len(stated) == 1 else None,
    )
