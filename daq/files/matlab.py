"""MATLAB files, through pymatreader."""

import warnings
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
from pymatreader import read_mat

from humwatch.daq.errors import InputError
from humwatch.daq.files.arrays import array_contents, leaves_of
from humwatch.daq.files.options import ReadOptions
from humwatch.daq.files.tracks import Contents, listed
from humwatch.daq.windowing import MIN_WINDOW_SAMPLES

# In place of a timetable, a table or any other object, the file holds a few numbers that start with this one.
OBJECT_HANDLE = 0xDD000000


def read(path: Path, resources: ExitStack, options: ReadOptions) -> list[Contents]:
    with warnings.catch_warnings():
        # It warns of the objects, which we report ourselves.
        warnings.simplefilter("ignore")
        variables = read_mat(path)
    with path.open("rb") as file:
        variables = _sorted(variables) if file.read(10) == b"MATLAB 7.3" else variables
    leaves = dict(leaves_of("", {key: value for key, value in variables.items() if not key.startswith(("__", "#"))}))
    handles = [name for name, v in leaves.items() if v.dtype == np.uint32 and v.ravel()[:1].tolist() == [OBJECT_HANDLE]]
    leaves = {name: value for name, value in leaves.items() if name not in handles}
    objects = listed([_object_name(variables, name) for name in handles])
    if handles and not any(v.dtype.kind in "iuf" and v.size >= MIN_WINDOW_SAMPLES for v in leaves.values()):
        raise InputError(
            f"{path}: {objects} is a MATLAB object, such as a timetable or a table, which only MATLAB can open. Save "
            "its columns as plain arrays, or write it out with writetimetable or writetable."
        )
    contents = array_contents(path, "MATLAB", leaves, options)
    contents.notes += [f"Left out, as MATLAB objects, which only MATLAB can open: {objects}."] * bool(handles)
    return [contents]


def _sorted(value: Any) -> Any:
    """The library gives the variables of version 7.3 in an order that changes from run to run."""
    if isinstance(value, list):
        return list(map(_sorted, value))
    return {key: _sorted(value[key]) for key in sorted(value)} if isinstance(value, dict) else value


def _object_name(variables: dict[str, Any], handle: str) -> str:
    """Before version 7.3, SciPy gives an object as a record, with its name in the first field."""
    outer = handle.partition(".")[0]
    record = variables.get(outer)
    name = np.ravel(record.get("s0", b""))[0] if isinstance(record, dict) else b""
    return name.decode(errors="replace") if name else handle.removesuffix(".arr").partition("._Object")[0]
