"""The Hilbert spectrum of a decomposition (Huang 1998): where each mode's power lies in frequency at each moment."""

from dataclasses import dataclass

import numpy as np
import scipy.fft
from numpy.typing import ArrayLike

from humwatch.daq.errors import InputError
from humwatch.pipeline.kernels.checks import Floats, Singles, number, signal_rows, whole_number
from humwatch.pipeline.kernels.compiled import kernel
from humwatch.pipeline.kernels.emd import EmdResult
from humwatch.pipeline.kernels.threads import for_each, thread_count
from humwatch.pipeline.kernels.vmd import VmdResult

MAX_CELLS = 2**29
MAX_MAGNITUDE = 1e140  # so that sums of squares are finite
_AT_ONCE = 4  # modes, which is how many SciPy's transforms take in one vector


@dataclass(frozen=True, eq=False)
class HilbertSpectrum:
    power: Floats
    """Shape (..., bins, times). The modes' squared amplitudes by bin, as a mean over each time's `hop` samples."""
    frequency_hz: Floats
    """Shape (bins,). The middle of each bin."""
    time_s: Floats
    """Shape (times,). The middle of each time's samples."""
    amplitude: Floats
    """Shape (..., modes, samples). Each mode's envelope."""
    instantaneous_hz: Floats
    """Shape (..., modes, samples)."""


def hilbert_spectrum(
    x: ArrayLike | EmdResult | VmdResult,
    *,
    rate: float,
    bins: int = 128,
    max_hz: float | None = None,
    hop: int = 1,
    threads: int | None = None,
) -> HilbertSpectrum:
    """Of a decomposition's result, or of modes with shape (..., modes, samples). One series counts as one mode.

    Samples must be below 1e140, and `power` may hold up to 2^29 numbers.

    Args:
        rate: Samples per second.
        bins: How many equal bins lie from 0 Hz to `max_hz`. Power at other frequencies is left out.
        max_hz: By default, half the rate.
        hop: How many samples make one time of the spectrum. The last time may have fewer.
        threads: By default, one per core. The result does not depend on it.
    """
    rate, bins, hop = number("rate", rate, zero=False), whole_number("bins", bins, 1), whole_number("hop", hop, 1)
    max_hz = rate / 2 if max_hz is None else number("max_hz", max_hz, zero=False)
    threads = thread_count(threads)
    if isinstance(x, EmdResult):
        # A flat or monotonic series has no IMF.
        x = x.imfs if x.imfs.size else np.zeros_like(x.residual)[..., None, :]
    rows, leading = signal_rows(x.modes if isinstance(x, VmdResult) else x, 3, "A Hilbert spectrum")
    length, modes, hop = rows.shape[1], leading[-1] if leading else 1, min(hop, rows.shape[1])
    starts = np.arange(0, length, hop)
    if (cells := len(rows) // modes * bins * len(starts)) > MAX_CELLS:
        raise InputError(f"The spectrum would hold {cells:,} numbers, and the limit is {MAX_CELLS:,}. Raise hop.")
    amplitude, hertz = np.empty((2, len(rows), length))
    groups = [
        slice(first + start, first + min(start + _AT_ONCE, modes))
        for first in range(0, len(rows), modes)
        for start in range(0, modes, _AT_ONCE)
    ]
    for_each(lambda i: _demodulate(rows[groups[i]], rate, amplitude[groups[i]], hertz[groups[i]]), len(groups), threads)

    power = np.zeros((len(rows) // modes, bins, len(starts)))

    def fill(series: int) -> None:
        its = slice(series * modes, (series + 1) * modes)
        _add_to_bins(amplitude[its], hertz[its], bins / max_hz, hop, power[series])

    for_each(fill, len(power), threads)
    return HilbertSpectrum(
        power.reshape(*leading[:-1], *power.shape[1:]),
        (np.arange(bins) + 0.5) * (max_hz / bins),
        (starts + np.minimum(starts + hop, length) - 1) / (2 * rate),
        amplitude.reshape(*leading, length),
        hertz.reshape(*leading, length),
    )


def _demodulate(modes: Floats, rate: float, amplitude: Floats, hertz: Floats) -> None:
    """With mirrored ends a mode is a sum of cosines, and its Hilbert transform is the same sum of sines."""
    # A full vector of rows is quicker than two or three. The sines start one frequency up, hence the extra zero.
    work = np.zeros((_AT_ONCE if len(modes) > 1 else 1, modes.shape[1] + 1), np.float32)
    peaks = np.maximum(modes.max(axis=1), -modes.min(axis=1))
    if peaks.max() >= MAX_MAGNITUDE:
        raise InputError(f"x reaches {peaks.max():g}, and its power needs values smaller than {MAX_MAGNITUDE:g}.")
    real = np.empty(modes.shape, np.float32)
    _scale(modes, peaks, real, work)
    work[:, :-1] = scipy.fft.dct(work[:, :-1], overwrite_x=True)
    work[:, 1:] = scipy.fft.idst(work[:, 1:], overwrite_x=True)
    _amplitudes(real, work, peaks, amplitude)
    _frequencies(np.arctan2(work[: len(modes), 1:], real, out=real), rate, hertz)


@kernel
def _scale(modes: Floats, peaks: Floats, real: Singles, work: Singles) -> None:
    for k in range(len(modes)):
        peak = peaks[k] if peaks[k] else 1.0
        for i in range(modes.shape[1]):
            real[k, i] = work[k, i] = modes[k, i] / peak


@kernel
def _amplitudes(real: Singles, work: Singles, peaks: Floats, amplitude: Floats) -> None:
    for k in range(len(real)):
        imaginary, peak = work[k, 1:], peaks[k]
        for i in range(len(imaginary)):
            amplitude[k, i] = np.sqrt(real[k, i] * real[k, i] + imaginary[i] * imaginary[i]) * peak


@kernel
def _frequencies(phases: Singles, rate: float, hertz: Floats) -> None:
    """The mean of the phase's steps to each sample and from it. The steps overwrite the phases."""
    last, per_radian = phases.shape[1] - 1, np.float32(0.5 / np.pi)
    for k in range(len(phases)):
        steps = phases[k]
        for i in range(last):
            turns = (steps[i + 1] - steps[i]) * per_radian
            steps[i] = turns - np.rint(turns)
        for i in range(last - 1):
            hertz[k, i + 1] = (steps[i] + steps[i + 1]) * (rate / 2)
        hertz[k, 0], hertz[k, last] = steps[0] * rate, steps[last - 1] * rate


@kernel
def _add_to_bins(amplitude: Floats, hertz: Floats, bins_per_hz: float, hop: int, power: Floats) -> None:
    length = amplitude.shape[1]
    for time in range(power.shape[1]):
        start = time * hop
        stop = start + hop if start + hop < length else length
        share = 1 / (stop - start)
        for i in range(np.uint64(start), np.uint64(stop)):
            for k in range(len(amplitude)):
                place = hertz[k, i] * bins_per_hz
                if 0 <= place < len(power):
                    power[np.uint64(place), time] += amplitude[k, i] * amplitude[k, i] * share
