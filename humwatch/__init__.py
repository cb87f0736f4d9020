"""Tells from a transformer's vibration whether it is healthy.

Each public name is imported on first use, which keeps `import humwatch` and the command line quick.
"""

from typing import TYPE_CHECKING, Any

from humwatch.own_packages import import_own

if TYPE_CHECKING:
    from daq.errors import HumwatchError as HumwatchError
    from daq.errors import InputError as InputError

_HOMES = {
    "HumwatchError": "daq.errors",
    "InputError": "daq.errors",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'humwatch' has no attribute {name!r}")
    globals()[name] = getattr(import_own(_HOMES[name]), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted(__all__)
