"""Variational mode decomposition (Dragomiretskiy and Zosso, 2014), and its multivariate form (Rehman and Aftab, 2019).

The spectrum of the mirrored signal is its DCT-II times a fixed phase, and every update is a real filter. So the
whole iteration is real arithmetic on N bins, at k / 2N cycles per sample.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.fft
from numpy.typing import ArrayLike

from humwatch.daq.errors import InputError
from humwatch.pipeline.kernels.checks import Floats, Singles, number, real_array, signal_rows, whole_number
from humwatch.pipeline.kernels.compiled import kernel
from humwatch.pipeline.kernels.gains import filter_bands
from humwatch.pipeline.kernels.threads import for_each, thread_count

# The DCT takes half as long on several series at once, and this many values stay in the cache.
_VALUES_AT_ONCE = 80_000


@dataclass(frozen=True, eq=False)
class VmdResult:
    """Modes in ascending order of frequency. `modes.sum(-2) + residual` is the input."""

    modes: Floats
    """Shape (..., modes, samples)."""
    residual: Floats
    """Shape (..., samples)."""
    center_hz: Floats
    """Shape (..., modes). From `mvmd`, this and the next two have no axis of channels."""
    iterations: Any
    """An int, or for several series an array with the shape of the leading axes."""
    converged: Any
    """A bool, or an array like `iterations`: whether the change fell below `tol`."""


def vmd(
    x: ArrayLike,
    *,
    rate: float,
    modes: int = 4,
    alpha: float = 2000,
    tau: float = 0,
    start_hz: ArrayLike | None = None,
    tol: float = 1e-7,
    max_iter: int = 500,
    threads: int | None = None,
) -> VmdResult:
    """Split each series of `x`, shape (..., samples), into narrow bands that find their own centres.

    Args:
        rate: Samples per second.
        modes: How many bands.
        alpha: Each band's filter is 1 / (1 + alpha (v - centre)^2), with v in cycles per sample, as in vmdpy.
            So it halves the amplitude at `rate / sqrt(alpha)` Hz from its centre.
        tau: Step of the dual ascent, below 4. With 0, noise stays in the residual.
        start_hz: One starting frequency per mode. By default they are spread evenly upward from 0 Hz.
        tol: Stop when the modes' squared changes, each relative to that mode's energy, add up to less.
        max_iter: The most iterations. With `tol=0`, exactly this many.
        threads: By default, one per core. The result does not depend on it.
    """
    return _decompose(x, False, rate, modes, alpha, tau, start_hz, tol, max_iter, threads)


def mvmd(
    x: ArrayLike,
    *,
    rate: float,
    modes: int = 4,
    alpha: float = 2000,
    tau: float = 0,
    start_hz: ArrayLike | None = None,
    tol: float = 1e-7,
    max_iter: int = 500,
    threads: int | None = None,
) -> VmdResult:
    """Split `x`, shape (..., channels, samples), into bands whose centres all channels share. See `vmd`.

    The modes have shape (..., channels, modes, samples), and the centres (..., modes). Each channel pulls on a centre
    with its power, so the channels should be in one unit.
    """
    return _decompose(x, True, rate, modes, alpha, tau, start_hz, tol, max_iter, threads)


def _decompose(
    x: ArrayLike,
    multivariate: bool,
    rate: float,
    modes: int,
    alpha: float,
    tau: float,
    start_hz: ArrayLike | None,
    tol: float,
    max_iter: int,
    threads: int | None,
) -> VmdResult:
    rate = number("rate", rate, zero=False)
    modes = whole_number("modes", modes, 1, 1000)
    alpha = number("alpha", alpha, zero=False, below=1e15)
    tau = number("tau", tau, zero=True, below=4)  # the ascent diverges from 4 on
    tol = number("tol", tol, zero=True)
    max_iter = whole_number("max_iter", max_iter, 1, 10**9)
    starts = _starts(start_hz, modes, rate)
    rows, leading = signal_rows(x, 2 * modes, f"VMD into {modes} modes")
    if multivariate and not leading:
        raise InputError(f"MVMD needs x shaped (channels, samples), not {rows.shape[1:]}. For one series, use vmd.")
    outer, length = leading[:-1] if multivariate else leading, rows.shape[1]
    groups = rows.reshape(-1, leading[-1] if multivariate else 1, length)
    count, channels, _ = groups.shape
    waves, residual = np.empty((count, channels, modes, length)), np.empty(groups.shape)
    centres, iterations = np.tile(starts, (count, 1)), np.empty(count, np.int64)
    threads = thread_count(threads)
    # Several parts for each thread, since some series take far more iterations than others.
    even_share = count // (4 * threads) if threads > 1 else count
    size = max(min(_VALUES_AT_ONCE // (channels * length), even_share), 1)

    def decompose_part(part: int) -> None:
        its = slice(part * size, (part + 1) * size)
        spectra = scipy.fft.dct(groups[its])
        bands, units, iterations[its] = filter_bands(spectra, centres[its], alpha, tau, tol, max_iter)
        orders = centres[its].argsort(kind="stable")
        if not _rescale(scipy.fft.idct(bands), orders, units, groups[its], waves[its], residual[its]):
            raise InputError(f"VMD diverged with tau={tau:g}. Lower it.")

    for_each(decompose_part, -(-count // size), threads)
    iterations, converged = np.minimum(iterations, max_iter), iterations <= max_iter
    return VmdResult(
        waves.reshape(*leading, modes, length),
        residual.reshape(*leading, length),
        np.sort(centres).reshape(*outer, modes) * rate,
        iterations.reshape(outer) if outer else iterations.item(),
        converged.reshape(outer) if outer else converged.item(),
    )


def _starts(start_hz: ArrayLike | None, modes: int, rate: float) -> Floats:
    """In cycles per sample."""
    if start_hz is None:
        return np.arange(modes, dtype=np.float64) / (2 * modes)
    hertz = real_array("start_hz", start_hz).ravel()
    if len(hertz) != modes:
        raise InputError(f"start_hz needs one frequency for each of the {modes} modes, but has {len(hertz)}.")
    if not all(0 <= start <= rate / 2 for start in hertz.tolist()):
        raise InputError(f"start_hz must lie from 0 to {rate / 2:g} Hz, half the rate, but is {hertz.tolist()}.")
    return hertz / rate


@kernel
def _rescale(bands: Singles, orders: Any, units: Floats, signals: Floats, modes: Floats, residuals: Floats) -> bool:
    """Fill `modes`, in those orders, and `residuals` in the signals' unit. Returns whether they are finite."""
    finite = True
    for row in range(len(signals) * signals.shape[1]):
        group, channel = divmod(row, signals.shape[1])
        residual, order, unit = residuals[group, channel], orders[group], units[group]
        for i in range(len(residual)):
            residual[i] = signals[group, channel, i]
        for k in range(len(order)):
            band, mode = bands[group, channel, order[k]], modes[group, channel, k]
            for i in range(len(residual)):
                mode[i] = band[i] * unit
                residual[i] -= mode[i]
        for i in range(len(residual)):
            finite &= abs(residual[i]) < np.inf
    return finite
