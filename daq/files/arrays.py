"""MATLAB and NumPy files: finds the signals among named arrays, however they are nested."""

import re
import warnings
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from daq.errors import InputError
from daq.files.clock import apply_time, out_of_order
from daq.files.options import ReadOptions
from daq.files.timing import Timeline, advances_evenly, names_index, names_time
from daq.files.tracks import MAX_RATE_HZ, Contents, Track, from_arrays, rate_from_interval
from daq.files.units import seconds_per, split_unit
from daq.windowing import MIN_WINDOW_SAMPLES

MAX_NESTING = 16
MAX_TRACKS = 4096
RATE_NAME = re.compile(r"(fs|sr|rate|sampl(e|ing)(rate|freq|frequency))(hz)?")
INTERVAL_NAME = re.compile(r"dt|deltat|tinterval|sampl(e|ing)(interval|period)")


def read_mat(path: Path, resources: ExitStack, options: ReadOptions) -> Contents:
    from pymatreader import read_mat

    with warnings.catch_warnings():
        # It warns of MATLAB objects, which hold no signal that we could read.
        warnings.simplefilter("ignore")
        variables = read_mat(path)
    return _contents(path, "MATLAB", {k: v for k, v in variables.items() if not k.startswith("__")}, options)


def read_numpy(path: Path, resources: ExitStack, options: ReadOptions) -> Contents:
    loaded = np.load(path, mmap_mode="r", allow_pickle=False)
    if isinstance(loaded, np.ndarray):
        return _contents(path, "NPY", {"": loaded}, options)
    with loaded:
        return _contents(path, "NPZ", dict(loaded), options)


def _leaves(name: str, value: Any, depth: int = 0) -> Iterator[tuple[str, NDArray]]:
    if depth > MAX_NESTING:
        raise InputError(f"{name} is nested more than {MAX_NESTING} deep. Save the signal as a plain array.")
    if isinstance(value, np.ndarray) and value.dtype.names:
        value = {field: value[field] for field in value.dtype.names}
    elif isinstance(value, np.ndarray) and value.dtype == object:
        value = list(value.ravel())
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _leaves(f"{name}.{key}" if name else key, inner, depth + 1)
    elif isinstance(value, list) and not all(isinstance(inner, str) for inner in value):
        for position, inner in enumerate(value):
            yield from _leaves(f"{name}{{{position + 1}}}", inner, depth + 1)
    elif isinstance(value, np.ndarray | np.generic | int | float | str | list):
        yield name, np.asanyarray(value).squeeze()


def _last_word(name: str) -> str:
    return name.rpartition(".")[2]


def _contents(path: Path, format: str, variables: dict[str, Any], options: ReadOptions) -> Contents:
    leaves = dict(_leaves("", variables))
    texts = {name: [text.strip() for text in v.ravel().tolist()] for name, v in leaves.items() if v.dtype.kind == "U"}
    numbers = {name: value for name, value in leaves.items() if value.dtype.kind in "iuf"}
    scalars = {name: float(value) for name, value in numbers.items() if value.ndim == 0}
    tracks, arrays, clocks = [], [], []
    for name, array in numbers.items():
        if array.ndim not in (1, 2) or not array.size or _last_word(name) == "gaps":
            continue
        # Time runs along the longer axis.
        rows = np.atleast_2d(array.T if array.shape[0] >= array.shape[-1] else array)
        if len(tracks) + len(rows) > MAX_TRACKS:
            raise InputError(f"{path} holds over {MAX_TRACKS} series. Save the signal's channels alone.")
        titles = (
            _beside(name, texts, ("channels", "channel_names", "names"), len(rows))
            if len(rows) > 1 or name == "data"
            else None
        )
        units = _beside(name, texts, ("units", "unit"), len(rows))
        rate = _rate_beside(name, scalars)
        for row, values in enumerate(rows):
            title = titles[row] if titles else f"{name or 'ch'}{'_' * bool(name)}{row + 1}" if len(rows) > 1 else name
            unnamed_clock = row == 0 and len(rows) > 1 and not titles and len(values) >= MIN_WINDOW_SAMPLES
            if (unnamed_clock or _names_clock(title)) and advances_evenly(values[:4096]):
                clocks.append((title, values))
                continue
            unit = units[row] if units else split_unit(_last_word(title))[1]
            stated_rate = rate if len(values) >= MIN_WINDOW_SAMPLES or len(numbers) - len(scalars) == 1 else None
            tracks.append(Track(title or "ch1", len(values), unit, stated_rate, scalars.get("start_time", 0.0)))
            arrays.append(values)
    if not tracks:
        raise InputError(f"{path} holds no time history: none of its variables is a list of real numbers.")
    contents = Contents(format, tracks, from_arrays(arrays), simulated=bool(leaves.get("simulated", np.array(0)).any()))
    longest = max(track.samples for track in tracks)
    if clocks := [(title, values) for title, values in clocks if len(values) == longest]:
        _apply_clock(path, contents, clocks, options)
    return contents


def _names_clock(title: str) -> bool:
    return names_time(_last_word(title)) or names_index(_last_word(title))


def _apply_clock(path: Path, contents: Contents, clocks: list[tuple[str, NDArray]], options: ReadOptions) -> None:
    title, times = min(clocks, key=lambda clock: not names_time(_last_word(clock[0])))
    if any(names_time(_last_word(other)) and not np.array_equal(values, times) for other, values in clocks):
        contents.no_rate = "has several time vectors that differ"
        return
    timeline = Timeline()
    for start in range(0, len(times), 1 << 20):
        timeline.add(times[start : start + (1 << 20)])
    timeline.finish()
    if timeline.bad_row is not None:
        raise out_of_order(path, title, f"value {timeline.bad_row + 1}")
    every = contents.tracks
    contents.tracks = [track for track in every if track.samples == len(times)]
    unit = seconds_per(split_unit(_last_word(title))[1])
    apply_time(contents, timeline, title, unit, contents.tracks[0].rate_hz or options.rate_hz)
    timed = iter(contents.tracks)
    contents.tracks = [next(timed) if track.samples == len(times) else track for track in every]
    if len(contents.spans or ()) == 1:
        contents.spans = None


def _scopes(name: str) -> list[str]:
    """The prefixes of the structs around a variable, innermost first."""
    return [name[: dot + 1] for dot in range(len(name) - 1, -1, -1) if name[dot] == "."] + [""]


def _beside(name: str, texts: dict[str, list[str]], keys: tuple[str, ...], count: int) -> list[str] | None:
    for key in (scope + spelling for scope in _scopes(name) for key in keys for spelling in (key, key.title())):
        if len(found := texts.get(key, [])) == count or (len(found) == 1 and "units" in keys):
            return found * (count // len(found))
    return None


def _rate_beside(name: str, scalars: dict[str, float]) -> float | None:
    """The rate that the nearest struct states, if it states just one."""
    for scope in _scopes(name):
        rates = set()
        for key, value in scalars.items():
            word = _last_word(key).casefold().replace("_", "")
            if key.startswith(scope) and RATE_NAME.fullmatch(word) and 0 < value < MAX_RATE_HZ:
                rates.add(float(f"{value:.12g}"))
            elif key.startswith(scope) and INTERVAL_NAME.fullmatch(word) and (rate := rate_from_interval(value)):
                rates.add(rate)
        if rates:
            return max(rates) if max(rates) / min(rates) < 1 + 1e-6 else None
    return None
