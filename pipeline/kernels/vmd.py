"""Variational mode decomposition (Dragomiretskiy and Zosso, 2014).

The spectrum of the mirrored signal is its DCT-II times a fixed phase, and every update is a real filter. So the
whole iteration is real arithmetic on N bins, at k / 2N cycles per sample.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.fft
from numpy.typing import ArrayLike

from daq.errors import InputError
from pipeline.kernels.checks import Floats, number, real_array, signal_rows, whole_number
from pipeline.kernels.compiled import kernel
from pipeline.kernels.lanes import WIDTH, aligned_rows, floats, load, ramp, store, total
from pipeline.kernels.threads import for_each, thread_count

_BLOCK = 2048  # bins that stay in the cache while every mode passes over them
_PEAK = 2.0**30  # spectra are scaled to this, so that float32 squares neither overflow nor turn denormal


@dataclass(frozen=True, eq=False)
class VmdResult:
    """Modes in ascending order of frequency. `modes.sum(-2) + residual` is the input."""

    modes: Floats
    """Shape (..., modes, samples)."""
    residual: Floats
    """Shape (..., samples)."""
    center_hz: Floats
    """Shape (..., modes)."""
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
        tau: Step of the dual ascent. With 0, noise stays in the residual.
        start_hz: One starting frequency per mode. By default they are spread evenly upward from 0 Hz.
        tol: Stop when the modes' squared changes, each relative to that mode's energy, add up to less.
        max_iter: The most iterations. With `tol=0`, exactly this many.
        threads: How many series to work on at once. By default, one per core.
    """
    rate = number("rate", rate, zero=False)
    modes = whole_number("modes", modes, 1, 1000)
    alpha = number("alpha", alpha, zero=False, below=1e15)
    tau = number("tau", tau, zero=True, below=4)  # the ascent diverges from 4 on
    tol = number("tol", tol, zero=True)
    max_iter = whole_number("max_iter", max_iter, 1, 10**9)
    starts = _starts(start_hz, modes, rate)
    rows, leading = signal_rows(x, 2 * modes, f"VMD into {modes} modes")
    count, length = rows.shape
    bands, residual = np.empty((count, modes, length)), np.empty((count, length))
    centres, iterations, converged = np.empty((count, modes)), np.empty(count, np.int64), np.empty(count, bool)

    def decompose(row: int) -> None:
        spectra = aligned_rows(modes + 2, length)
        spectra.fill(0)
        centre = starts.copy()
        scale, iterations[row], converged[row] = _iterate(
            scipy.fft.dct(rows[row]), spectra, centre, np.empty((modes, 3)), alpha, tau, tol, max_iter
        )
        order = centre.argsort(kind="stable")
        centres[row] = centre[order] * rate
        waves = scipy.fft.idct(spectra[order, :length], overwrite_x=True)
        if not _rescale(waves, scale, rows[row], bands[row], residual[row]):
            raise InputError(f"VMD diverged with tau={tau:g}. Lower it.")

    for_each(decompose, count, thread_count(threads))
    return VmdResult(
        bands.reshape(*leading, modes, length),
        residual.reshape(*leading, length),
        centres.reshape(*leading, modes),
        iterations.reshape(leading) if leading else iterations.item(),
        converged.reshape(leading) if leading else converged.item(),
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
def _iterate(
    spectrum: Floats, spectra: Any, centres: Floats, sums: Floats, alpha: float, tau: float, tol: float, max_iter: int
) -> tuple[float, int, bool]:
    """Move `centres` and fill the first rows of `spectra`. Returns their unit, the iterations and convergence."""
    modes, bins = len(centres), spectra.shape[1]
    unexplained, dual = spectra[modes], spectra[modes + 1]  # f - sum(u) - lambda / 2, and lambda / 2
    peak = 0.0
    for value in spectrum:
        peak = abs(value) if abs(value) > peak else peak
    if peak == 0:
        return 0.0, 0, True
    for i in range(len(spectrum)):
        unexplained[i] = spectrum[i] / peak * _PEAK

    # Frequencies are measured in filter half-widths, so that the filter is 1 / (1 + offset^2).
    half_widths = np.sqrt(alpha)
    bin_width = half_widths / (2 * len(spectrum))
    for iteration in range(max_iter):
        for k in range(modes):
            sums[k, 0] = sums[k, 1] = sums[k, 2] = 0.0
        for start in range(0, bins, _BLOCK):
            stop = start + _BLOCK if start + _BLOCK < bins else bins
            for k in range(modes):
                mode = spectra[k]
                nearest = np.rint(centres[k] * 2 * len(spectrum))  # whole bins are exact in float32
                fraction = floats(nearest * bin_width - centres[k] * half_widths)
                distance = floats(start - nearest) + ramp()
                energy = moment = change = floats(0)
                for i in range(start, stop, WIDTH):
                    offset = distance * floats(bin_width) + fraction
                    old = load(mode, i)
                    available = load(unexplained, i) + old
                    new = available / (offset * offset + floats(1))
                    store(mode, i, new)
                    store(unexplained, i, available - new)
                    power = new * new
                    energy += power
                    moment += power * offset
                    change += (new - old) * (new - old)
                    distance += floats(WIDTH)
                sums[k, 0] += total(energy)
                sums[k, 1] += total(moment)
                sums[k, 2] += total(change)
            if tau > 0:
                for i in range(start, stop, WIDTH):
                    ascent = (load(unexplained, i) + load(dual, i)) * floats(tau / 2)
                    store(dual, i, load(dual, i) - ascent)
                    store(unexplained, i, load(unexplained, i) + ascent)
        relative_change = 0.0
        for k in range(modes):
            # A mode that holds only rounding error has no centre of its own and never settles.
            if not sums[k, 0] < (1e-10 * _PEAK) ** 2:
                centres[k] += sums[k, 1] / sums[k, 0] / half_widths
                relative_change += sums[k, 2] / sums[k, 0]
        if relative_change < tol:
            return peak / _PEAK, iteration + 1, True
    return peak / _PEAK, max_iter, False


@kernel
def _rescale(waves: Any, scale: float, signal: Floats, modes: Floats, residual: Floats) -> bool:
    """Fill `modes` and `residual` in the signal's unit. Returns whether they are finite."""
    for k in range(len(modes)):
        for i in range(len(signal)):
            modes[k, i] = waves[k, i] * scale
    for i in range(len(signal)):
        residual[i] = signal[i]
    for k in range(len(modes)):
        for i in range(len(signal)):
            residual[i] -= modes[k, i]
    finite = True
    for i in range(len(signal)):
        finite &= abs(residual[i]) < np.inf
    return finite
