"""Time responses in Universal File Format dataset 58, through pyuff."""

import shutil
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pyuff

from humwatch.daq.errors import InputError
from humwatch.daq.files.clock import timeline_of
from humwatch.daq.files.options import ReadOptions
from humwatch.daq.files.tracks import Contents, Track, from_arrays, rate_from_interval
from humwatch.daq.files.units import seconds_per

UNKNOWN, TIME_RESPONSE, TIME_AXIS = 0, 1, 17
FUNCTIONS = {2: "an auto spectrum", 3: "a cross spectrum", 4: "a frequency response", 9: "a power spectral density"}


def read(path: Path, resources: ExitStack, options: ReadOptions) -> list[Contents]:
    with path.open("rb") as stored:
        stored.seek(max(0, path.stat().st_size - 256))
        ending = stored.read()
    source = path
    if ending.rstrip(b" ").endswith(b"-1"):
        # pyuff would miss the last dataset, for want of a line end.
        source = Path(shutil.copyfile(path, Path(resources.enter_context(TemporaryDirectory())) / "ended.uff"))
        with source.open("ab") as copy:
            copy.write(b"\n")
    file = pyuff.UFF(str(source))
    kinds = [int(kind) for kind in file.get_set_types()]
    functions = [file.read_sets(number) for number, kind in enumerate(kinds) if kind == 58]
    if not functions:
        found = f"only datasets of type {', '.join(map(str, sorted(set(kinds))))}" if kinds else "no complete dataset"
        raise InputError(f"{path} holds no time history: it has {found}, and signals are in type 58.")
    histories = list(filter(_is_time_history, functions))
    if not histories:
        kind = functions[0]["func_type"]
        raise InputError(f"{path} holds no time history: it is {FUNCTIONS.get(kind, f'a function of type {kind}')}.")
    contents = Contents(
        "UFF 58", [_track(path, history) for history in histories], from_arrays([h["data"] for h in histories])
    )
    if not ending.rstrip(b" \r\n\0\x1a").endswith(b"-1"):
        contents.cut_short = True
        contents.notes.append("The file was cut short: its last dataset is incomplete, and is left out.")
    if len(histories) < len(functions):
        contents.notes.append(f"{len(functions) - len(histories)} functions that are not time histories are left out.")
    if not all(track.rate_hz for track in contents.tracks):
        contents.no_rate = "is not evenly sampled"
    return [contents]


def _is_time_history(function: dict[str, Any]) -> bool:
    over_time = function["abscissa_spec_data_type"] == TIME_AXIS and function["func_type"] == UNKNOWN
    return (function["func_type"] == TIME_RESPONSE or over_time) and np.isrealobj(function["data"])


def _stated(text: str) -> str:
    return "" if text.strip().upper() == "NONE" else text.strip()


def _track(path: Path, history: dict[str, Any]) -> Track:
    name = _stated(history["rsp_ent_name"]) or _stated(history["id1"]) or f"node {history['rsp_node']}"
    if (held := len(history["data"])) < history["num_pts"]:
        raise InputError(
            f"{path} is incomplete: {name!r} declares {history['num_pts']:,} points and holds {held:,}. "
            "Export it again."
        )
    seconds = seconds_per(history["abscissa_axis_units_lab"]) or 1.0
    if history["abscissa_spacing"]:
        # The increment is printed with six digits.
        interval = history["abscissa_inc"] * seconds
        rate = rate_from_interval(interval, 5e-6 * interval)
    else:
        timeline = timeline_of(path, name, history["x"])
        rate = timeline.rate(seconds) if timeline.is_even and len(timeline.spans()) == 1 else None
    return Track(name, history["num_pts"], _stated(history["ordinate_axis_units_lab"]), rate)
