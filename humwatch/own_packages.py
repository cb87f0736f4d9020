"""Keeps a user's own `pipeline.py`, `daq.py`, `sim.py` or `gui.py` from standing in for our packages."""

import importlib
import importlib.machinery
import importlib.util
import sys
from functools import cache
from pathlib import Path
from types import ModuleType

ROOT = Path(__file__).resolve().parent.parent
PACKAGES = ("daq", "sim", "pipeline", "gui")


def _is_ours(name: str, origin: str | None) -> bool:
    return origin is not None and Path(origin).resolve().parent == ROOT / name


@cache
def _own_package(name: str) -> ModuleType:
    if name in sys.modules and _is_ours(name, getattr(sys.modules[name], "__file__", None)):
        return sys.modules[name]
    spec = importlib.machinery.PathFinder.find_spec(name, [str(ROOT)])
    assert spec is not None and spec.loader is not None
    package = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(package)
    return package


def claim_names() -> None:
    """In our own processes the four names are ours for good."""
    sys.modules.update({name: _own_package(name) for name in PACKAGES})


def import_own(module: str) -> ModuleType:
    """Import one of our modules inside a user's program, and give back the names that are theirs."""
    theirs = {name: sys.modules.get(name) for name in PACKAGES}
    claim_names()
    try:
        return importlib.import_module(module)
    finally:
        for name, earlier in theirs.items():
            if earlier is not None:
                sys.modules[name] = earlier
            elif (spec := importlib.machinery.PathFinder.find_spec(name)) and not _is_ours(name, spec.origin):
                del sys.modules[name]
