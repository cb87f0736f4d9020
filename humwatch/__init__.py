"""Tells from a transformer's vibration whether it is healthy.

Each public name is imported on first use, which keeps `import humwatch` and the command line quick.
"""

from typing import TYPE_CHECKING, Any

from humwatch.own_packages import import_own

if TYPE_CHECKING:
    from daq.errors import HumwatchError as HumwatchError
    from daq.errors import InputError as InputError
    from daq.files.signal import Signal as Signal
    from daq.files.signal import read as read
    from pipeline.kernels.density_peaks import DensityPeaks as DensityPeaks
    from pipeline.kernels.emd import EmdResult as EmdResult
    from pipeline.kernels.emd import ceemdan as ceemdan
    from pipeline.kernels.emd import eemd as eemd
    from pipeline.kernels.emd import emd as emd
    from pipeline.kernels.entropy import multiscale_dispersion_entropy as multiscale_dispersion_entropy
    from pipeline.kernels.entropy import multiscale_permutation_entropy as multiscale_permutation_entropy
    from pipeline.kernels.entropy import multiscale_sample_entropy as multiscale_sample_entropy
    from pipeline.kernels.vmd import VmdResult as VmdResult
    from pipeline.kernels.vmd import vmd as vmd

_HOMES = {
    "HumwatchError": "daq.errors",
    "InputError": "daq.errors",
    "Signal": "daq.files.signal",
    "read": "daq.files.signal",
    "DensityPeaks": "pipeline.kernels.density_peaks",
    "EmdResult": "pipeline.kernels.emd",
    "ceemdan": "pipeline.kernels.emd",
    "eemd": "pipeline.kernels.emd",
    "emd": "pipeline.kernels.emd",
    "multiscale_dispersion_entropy": "pipeline.kernels.entropy",
    "multiscale_permutation_entropy": "pipeline.kernels.entropy",
    "multiscale_sample_entropy": "pipeline.kernels.entropy",
    "VmdResult": "pipeline.kernels.vmd",
    "vmd": "pipeline.kernels.vmd",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'humwatch' has no attribute {name!r}")
    home = import_own(_HOMES[name])
    for neighbour in (each for each in _HOMES if _HOMES[each] == _HOMES[name]):
        globals()[neighbour] = getattr(home, neighbour)
        # A user's worker process finds it again by this name, even where "pipeline" is a module of their own.
        globals()[neighbour].__module__ = __name__
    return globals()[name]


def __dir__() -> list[str]:
    return sorted(__all__)
