"""How kernels are compiled and cached."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba

# Numba notices edits to a kernel's own file only. So a kernel calls nothing but its neighbours in that file and
# lanes.py, and this stamp, which goes into each cache file's name, covers lanes.py and the options below.
_STAMP = zlib.crc32(Path(__file__).read_bytes() + Path(__file__).with_name("lanes.py").read_bytes())

# Kernels allocate nothing, so they can do without reference counting, which is slow to run and to compile.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True, "fastmath": False}
_STEP_OPTIONS: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True}
_SUMMING_OPTIONS: dict[str, Any] = _STEP_OPTIONS | {"fastmath": {"reassoc", "contract", "nsz"}}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile for calls from Python, without the GIL, cached on disk if any folder can be written."""
    function.__qualname__ += f"_{_STAMP:08x}"
    compiled = numba.njit(nogil=True, **_OPTIONS)(function)
    with suppress(RuntimeError):
        compiled.enable_caching()
    return compiled


def step(function: Callable[..., Any]) -> Any:
    """Compile for calls from kernels only. Its code is cached as part of theirs."""
    return numba.njit(**_STEP_OPTIONS)(function)


def summing_step(function: Callable[..., Any]) -> Any:
    """A step whose sums may be regrouped into vectors. The grouping is fixed when it is compiled."""
    return numba.njit(**_SUMMING_OPTIONS)(function)
