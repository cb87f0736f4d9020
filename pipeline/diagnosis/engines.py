"""The decompositions, by our own kernels or by the reference packages, behind one set of signatures."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any, get_args

import numpy as np

from humwatch.daq.errors import InputError
from humwatch.pipeline.diagnosis.features.signals import Floats
from humwatch.pipeline.diagnosis.methods.settings import EngineName

if TYPE_CHECKING:
    from humwatch.pipeline.kernels.emd import EmdResult
    from humwatch.pipeline.kernels.vmd import VmdResult

VMDPY_ITERATIONS = 499


@dataclass(frozen=True)
class Engine:
    """Each takes the keywords of the function of that name in `pipeline.kernels`. Only VMD takes `threads`.

    In the reference engine the EMD family takes one series at a time.
    """

    vmd: Callable[..., "VmdResult"]
    emd: Callable[..., "EmdResult"]
    eemd: Callable[..., "EmdResult"]
    ceemdan: Callable[..., "EmdResult"]


@cache
def engine_named(name: str) -> Engine:
    if name not in get_args(EngineName):
        raise InputError(f"The engine is {name!r}, and must be {' or '.join(get_args(EngineName))}.")
    if name == "reference":
        return Engine(_vmdpy, _pyemd_emd, _pyemd_eemd, _pyemd_ceemdan)
    from humwatch.pipeline.kernels.emd import ceemdan, eemd, emd
    from humwatch.pipeline.kernels.vmd import vmd

    return Engine(vmd, emd, eemd, ceemdan)


def _vmdpy(
    x: Floats,
    *,
    rate: float,
    modes: int = 4,
    alpha: float = 2000,
    tau: float = 0,
    start_hz: object = None,
    tol: float = 1e-7,
    max_iter: int = 500,
    threads: int | None = None,
) -> "VmdResult":
    """vmdpy chooses its own starts and iteration limit, and its tolerance is absolute."""
    from vmdpy import VMD

    from humwatch.pipeline.kernels.vmd import VmdResult

    leading, length = x.shape[:-1], x.shape[-1]
    bands, centres, iterations = (
        np.empty((*leading, modes, length)),
        np.empty((*leading, modes)),
        np.empty(leading, int),
    )
    for row in np.ndindex(leading):
        # It drops the last sample of an odd length.
        waves, _, history = VMD(np.pad(x[row], (0, length % 2), "edge"), alpha, tau, modes, False, 1, tol)
        order = history[-1].argsort()
        bands[row], centres[row], iterations[row] = waves[order, :length], history[-1, order] * rate, len(history)
    return VmdResult(bands, x - bands.sum(axis=-2), centres, iterations[()], iterations[()] < VMDPY_ITERATIONS)


def _pyemd_emd(x: Floats, *, sifts: int = 10, max_imfs: int | None = None) -> "EmdResult":
    from PyEMD import EMD

    return _pyemd_result(EMD(FIXE=sifts), x, max_imfs)


def _pyemd_eemd(
    x: Floats, *, trials: int = 100, noise: float = 0.2, sifts: int = 10, max_imfs: int | None = None, seed: int = 0
) -> "EmdResult":
    from PyEMD import EEMD, EMD

    # Its noise width is a share of the signal's range, and ours of the standard deviation.
    width = noise * x.std() / (np.ptp(x) or 1)
    ensemble = EEMD(trials, width, EMD(FIXE=sifts), parallel=False, separate_trends=True)
    ensemble.noise_seed(seed)
    return _pyemd_result(ensemble, x, max_imfs)


def _pyemd_ceemdan(
    x: Floats, *, trials: int = 100, noise: float = 0.2, sifts: int = 10, max_imfs: int | None = None, seed: int = 0
) -> "EmdResult":
    from PyEMD import CEEMDAN, EMD

    return _pyemd_result(CEEMDAN(trials, noise, EMD(FIXE=sifts), parallel=False, seed=seed), x, max_imfs)


def _pyemd_result(decompose: Any, x: Floats, max_imfs: int | None) -> "EmdResult":
    from humwatch.pipeline.kernels.emd import EmdResult

    # Its thresholds are absolute, and the last row that it returns is the trend.
    scale = x.std() or 1
    imfs = decompose(x / scale, max_imf=max_imfs or -1)[:-1][:max_imfs] * scale
    return EmdResult(imfs, x - imfs.sum(axis=0), len(imfs))
