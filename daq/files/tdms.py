"""TDMS files from other programs, through npTDMS."""

import logging
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
from nptdms import TdmsFile
from nptdms.log import log_manager

from daq.errors import InputError
from daq.files.options import ReadOptions
from daq.files.tracks import Contents, Track, rate_from_interval
from daq.files.units import seconds_per, volts_per_g
from daq.recording.format import PROPERTY

# LabVIEW writes its epoch, 1904, give or take a time zone or a relative time, for a waveform that has no clock.
EARLIEST_CLOCK = np.datetime64("1971-01-01")


def read(path: Path, resources: ExitStack, options: ReadOptions) -> Contents:
    # npTDMS prints its own warnings about a cut file, which we report as a note.
    log_manager.set_level(logging.ERROR)
    # Given an open file it ignores any .tdms_index, which may be stale.
    file = TdmsFile.open(resources.enter_context(path.open("rb")))
    if PROPERTY in file.properties:
        raise InputError(f"{path} is a humwatch recording that was damaged or rewritten. Use the original file.")
    channels = [
        channel
        for group in file.groups()
        for channel in group.channels()
        if not len(channel) or channel.dtype.kind in "iufb"
    ]
    if channels and not any(map(_is_over_time, filter(len, channels))) and any(map(len, channels)):
        raise InputError(f"{path} holds no time history: its waveforms run over frequency or another quantity.")
    channels = [channel for channel in channels if _is_over_time(channel)]
    uses = Counter(channel.name for channel in channels)
    tracks = [_track(c, c.name if uses[c.name] == 1 else f"{c.group_name}/{c.name}") for c in channels]
    cut_short = file.file_status.incomplete_final_segment
    return Contents(
        "TDMS",
        tracks,
        lambda rows, start, stop: [channels[row][start:stop] for row in rows],
        notes=["The file was cut short: its last segment is incomplete."] if cut_short else [],
        cut_short=cut_short,
    )


def _is_over_time(channel: Any) -> bool:
    unit = str(channel.properties.get("wf_xunit_string", ""))
    return not unit or seconds_per(unit) is not None


def _track(channel: Any, name: str) -> Track:
    properties = channel.properties
    step = seconds_per(str(properties.get("wf_xunit_string", ""))) or 1.0
    start, start_time = properties.get("wf_start_time"), 0.0
    if isinstance(start, np.datetime64) and start > EARLIEST_CLOCK:
        start_time = float((start - np.datetime64(0, "s")) / np.timedelta64(1, "s"))
        start_time += float(properties.get("wf_start_offset", 0.0)) * step
    # A sensitivity is one text, or a number with its unit in the next property.
    stated = volts_per_g(" ".join(str(value) for key, value in properties.items() if "sensitivity" in key.lower()))
    return Track(
        name,
        len(channel),
        str(properties.get("unit_string") or properties.get("NI_UnitDescription") or properties.get("unit") or ""),
        rate_from_interval(float(properties.get("wf_increment", 0.0)) * step),
        start_time,
        stated[0] if len(stated) == 1 else None,
    )
