"""Finds the signals among named arrays, however they are nested. NumPy files hold nothing else."""

import re
from collections.abc import Iterator
from contextlib import ExitStack
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from humwatch.daq.errors import InputError
from humwatch.daq.files.axes import could_name_axis, is_titled_axis, looks_like_axis
from humwatch.daq.files.clock import use_time_tracks
from humwatch.daq.files.limits import check_size
from humwatch.daq.files.options import ReadOptions
from humwatch.daq.files.scales import scaled
from humwatch.daq.files.spectra import without_spectra
from humwatch.daq.files.successive import check_not_successive
from humwatch.daq.files.tracks import MAX_RATE_HZ, Contents, Track, from_arrays, listed, rate_from_interval
from humwatch.daq.files.units import is_known_unit, seconds_per, split_unit
from humwatch.daq.stream import MAX_CHANNELS
from humwatch.daq.windowing import MIN_WINDOW_SAMPLES

MAX_NESTING = 16
MAX_TRACKS = 4096
MAX_UNPACKED_BYTES = 4_000_000_000
RATE_NAME = re.compile(r"(fs|sr|s?rate|fsample|samp(l|le|ling)?(rate|freq|frequency)|scanrate)(hz)?")
INTERVAL_NAME = re.compile(r"dt|delta[tx]|tinterval|timestep|x?increment|xinc|sampl(e|ing)(interval|period)")
# Such a number may be the rate, or that of a tone or of the mains.
_MAY_BE_RATE = re.compile(r"(?i).*(freq|rate|hz|interval).*|f|ts")
_NAMES_KEY = re.compile(r"(?i)channels|(channel_?|ch_?)?(names?|labels|titles)")
_UNITS_KEY = re.compile(r"(?i)(y_?|channel_?)?units?")
_FACTOR_KEY = re.compile(r"(?i)factor|scale|gain")
# A number that is stored as text, unless its mark may group thousands.
_PLAIN = re.compile(r"\d+(?:[.,](?!\d{3}$)\d+)?")
_X_AXIS = re.compile(r"(?i)(.*\.)?x_?(values|axis|unit)")


def read(path: Path, resources: ExitStack, options: ReadOptions) -> list[Contents]:
    with path.open("rb") as file:
        if file.read(2) != b"PK":
            array = np.load(path, mmap_mode="r", allow_pickle=False)
            return [array_contents(path, "NPY", dict(leaves_of("", array)), options)]
        check_size(path, MAX_UNPACKED_BYTES, "NPZ", "Save the signal as NPY")
        file.seek(0)
        with np.load(file, allow_pickle=False) as archive:
            return [array_contents(path, "NPZ", dict(leaves_of("", dict(archive))), options)]


def leaves_of(name: str, value: Any, depth: int = 0) -> Iterator[tuple[str, NDArray]]:
    if depth > MAX_NESTING:
        raise InputError(f"{name} is nested more than {MAX_NESTING} deep. Save the signal as a plain array.")
    if isinstance(value, np.ndarray) and value.dtype.names:
        value = {field: value[field] for field in value.dtype.names}
    elif isinstance(value, np.ndarray) and value.dtype == object:
        value = list(value.ravel())
    elif isinstance(value, np.ndarray) and value.dtype.kind in "mM":
        value = np.divide(value - np.zeros((), value.dtype), np.timedelta64(1, "s"))
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from leaves_of(f"{name}.{key}" if name else key, inner, depth + 1)
    elif isinstance(value, list) and not all(isinstance(inner, str) for inner in value):
        for position, inner in enumerate(value):
            yield from leaves_of(f"{name}{{{position + 1}}}", inner, depth + 1)
    elif isinstance(value, np.ndarray | np.generic | int | float | str | list):
        yield name, np.asanyarray(value).squeeze()


def last_word(name: str) -> str:
    return name.rpartition(".")[2]


def array_contents(path: Path, format: str, leaves: dict[str, NDArray], options: ReadOptions) -> Contents:
    texts = {name: [text.strip() for text in v.ravel().tolist()] for name, v in leaves.items() if v.dtype.kind == "U"}
    numbers = {name: value for name, value in leaves.items() if value.dtype.kind in "iuf"}
    scalars = {name: float(value) for name, value in numbers.items() if value.ndim == 0}
    scalars |= {
        name: float(found[0].replace(",", "."))
        for name, found in texts.items()
        if len(found) == 1 and _PLAIN.fullmatch(found[0])
    }
    series = {name: value for name, value in numbers.items() if value.ndim in (1, 2) and value.size and name != "gaps"}
    if spectra := [name for name, found in texts.items() if _X_AXIS.match(name) and found == ["Hz"]]:
        raise InputError(f"{path} holds no time history: {spectra[0]} says that its values run over frequency.")
    notes = []
    large = [name for name, value in leaves.items() if value.size >= MIN_WINDOW_SAMPLES and name != "gaps"]
    if (others := [name for name in large if name not in series and name not in texts]) and not options.variable:
        notes.append(f"Left out, as complex, logical or of over two dimensions: {listed(others)}.")
    series = _chosen(path, series, options)
    settings = {name: value for name, value in numbers.items() if value.size < MIN_WINDOW_SAMPLES}
    tracks: list[Track] = []
    arrays = []
    for name, array in series.items():
        # Time runs along the longer axis.
        rows = np.atleast_2d(array.T if array.shape[0] >= array.shape[-1] else array)
        if len(tracks) + len(rows) > MAX_TRACKS:
            raise InputError(f"{path} holds over {MAX_TRACKS} series. Save the signal's channels alone.")
        is_table = len(rows) > 1 or name == "data"
        titles = _beside(name, texts, _NAMES_KEY, len(rows)) if is_table else None
        if len(rows) <= MAX_CHANNELS and not (titles or options.channels):
            check_not_successive(path, rows[:, :600])
        units = None if could_name_axis(last_word(name)) else _units_beside(name, texts, len(rows))
        if units and (factor := _factor_beside(name, scalars)) and not options.units:
            notes.append(f"{name} may need {factor} to be in {units[0]}, so its unit is left open. --units states it.")
            units = None
        rate = stated_rate(name, scalars) if rows.shape[1] >= MIN_WINDOW_SAMPLES or len(series) == 1 else None
        for row, values in enumerate(rows):
            numbered = f"{name}_{row + 1}" if name else f"ch{row + 1}"
            title = titles[row] if titles else name if name and len(rows) == 1 else numbered
            unit = units[row] if units else split_unit(last_word(title))[1]
            tracks.append(Track(title, len(values), unit, rate, leads_matrix=row == 0 < len(rows) - 1 and not titles))
            arrays.append(values)
        if array.size >= MIN_WINDOW_SAMPLES and not could_name_axis(last_word(name)):
            beside = [
                (last_word(at), v.ravel().tolist()) for at, v in settings.items() if _scopes(at)[0] in _scopes(name)
            ]
            are_counts = bool((rows[:, :4096].round() == rows[:, :4096]).all())
            tracks[-len(rows) :] = scaled(path, tracks[-len(rows) :], beside, options, notes, are_counts=are_counts)
    if not tracks:
        raise InputError(f"{path} holds no time history: none of its variables is a list of real numbers.")
    simulated = leaves.get("simulated", np.array(0)).tolist() == 1
    transforms = [max(value.shape, default=0) for value in leaves.values() if value.dtype.kind == "c"]
    tracks = without_spectra(path, tracks, arrays, options, transforms)
    contents = Contents(format, tracks, from_arrays(arrays), notes=notes, simulated=simulated, shares_rate=True)
    if hints := [f"{name} = {value:g}" for name, value in scalars.items() if _MAY_BE_RATE.fullmatch(last_word(name))]:
        contents.no_rate = f"does not plainly state its sample rate, though that may follow from {listed(hints)}"
    if (longest := max(track.samples for track in tracks)) < MIN_WINDOW_SAMPLES:
        contents.no_rate = (
            f"is hardly a time history, with at most {longest} values in a row, and states no sample rate"
        )
    use_time_tracks(path, contents, options)
    return contents


def _chosen(path: Path, series: dict[str, NDArray], options: ReadOptions) -> dict[str, NDArray]:
    """What --variable names or holds, and any time in the structs around that."""
    if (wanted := options.variable) is None:
        return series
    inside = (f"{wanted}.", f"{wanted}{{")
    if not (names := [name for name in series if fnmatchcase(name, wanted) or name.startswith(inside)]):
        raise InputError(f"{path} has no list of numbers called {wanted!r}. It has {listed(list(series))}.")
    around = [name for name in series if _scopes(name)[0] in _scopes(names[0]) and series[name].ndim == 1]
    times = [name for name in around if name == options.time_column or _is_time(last_word(name), series[name])]
    return {name: series[name] for name in [*names, *times]}


def _is_time(name: str, values: NDArray) -> bool:
    return is_titled_axis(name, "") and looks_like_axis(name, "", values[:4096], first=True) is not None


def _scopes(name: str) -> list[str]:
    """The prefixes of the structs around a variable, innermost first."""
    return [name[: dot + 1] for dot in range(len(name) - 1, -1, -1) if name[dot] == "."] + [""]


def _beside(name: str, texts: dict[str, list[str]], key: re.Pattern[str], count: int) -> list[str] | None:
    """A text for each of a variable's channels, from the nearest struct that has them, or a struct inside that."""
    lengths = (1, count) if key is _UNITS_KEY else (count,)
    fitting = {at: each for at, each in texts.items() if key.fullmatch(last_word(at)) and len(each) in lengths}
    for scope in _scopes(name):
        own = [each for at, each in fitting.items() if _scopes(at)[0] == scope]
        # Further in, only a single find is safe from being another signal's.
        inner = [each for at, each in fitting.items() if scope and at.startswith(scope)]
        if found := own or (inner if len(inner) == 1 and (scope == _scopes(name)[0] or count > 1) else []):
            return found[0] * (count // len(found[0]))
    return None


def _units_beside(name: str, texts: dict[str, list[str]], count: int) -> list[str] | None:
    """A label counts as well, if it is a unit. One of time belongs to the other axis."""
    labels = {at: each for at, each in texts.items() if last_word(at).lower() == "label"}
    texts = texts | {f"{at}.unit": each for at, each in labels.items() if all(map(is_known_unit, each))}
    return _beside(name, {at: each for at, each in texts.items() if not all(map(seconds_per, each))}, _UNITS_KEY, count)


def _factor_beside(name: str, scalars: dict[str, float]) -> str | None:
    """A factor that is stored with a unit, and may or may not have been applied."""
    scope = _scopes(name)[0]
    found = (key for key, value in scalars.items() if _FACTOR_KEY.fullmatch(last_word(key)) and value != 1)
    return next((key for key in found if scope and key.startswith(scope) and "." in key[len(scope) :]), None)


def stated_rate(name: str, scalars: dict[str, float]) -> float | None:
    """The rate that the nearest struct states, if it states just one."""
    for scope in _scopes(name):
        rates = set()
        for key, value in scalars.items():
            word = last_word(key).casefold().replace("_", "")
            if key.startswith(scope) and RATE_NAME.fullmatch(word) and 0 < value < MAX_RATE_HZ:
                rates.add(float(f"{value:.12g}"))
            elif key.startswith(scope) and INTERVAL_NAME.fullmatch(word) and (rate := rate_from_interval(value)):
                rates.add(rate)
        if rates:
            return max(rates) if max(rates) / min(rates) < 1 + 1e-6 else None
    return None
