"""Empirical mode decomposition (Huang 1998) and its ensembles.

They are EEMD (Wu and Huang 2009), CEEMDAN (Torres 2011) and improved CEEMDAN (Colominas 2014).
Each method turns a signal into a series of ever slower residues. The IMFs are the differences between them.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from humwatch.daq.errors import InputError
from humwatch.pipeline.kernels.checks import Floats, Singles, number, signal_rows, whole_number
from humwatch.pipeline.kernels.compiled import kernel, step
from humwatch.pipeline.kernels.noise import Kind, colominas, noise_stages, torres, white
from humwatch.pipeline.kernels.sifter import Sifter, mean_of
from humwatch.pipeline.kernels.sifting import MIN_EXTREMA, RESOLUTION
from humwatch.pipeline.kernels.threads import for_each, thread_count

MAX_TRIALS = 100_000
MAX_SIFTS = 100_000
MAX_NOISE_SAMPLES = 2**31
Method = Callable[[Sifter, Singles, int], Iterator[Singles]]
"""Yields the residues of a signal, given the most that will be taken."""


@dataclass(frozen=True, eq=False)
class EmdResult:
    """Intrinsic mode functions from the fastest to the slowest. `imfs.sum(-2) + residual` is the input."""

    imfs: Floats
    """Shape (..., imfs, samples). A series with fewer IMFs than others in its batch is padded with rows of zeros."""
    residual: Floats
    """Shape (..., samples). A slow trend, unless `max_imfs` ended the decomposition early."""
    imf_count: Any
    """An int, or for several series an array with the shape of the leading axes."""


def emd(x: ArrayLike, sifts: int = 10, max_imfs: int | None = None, threads: int | None = None) -> EmdResult:
    """Split each series of `x`, shape (..., samples), into intrinsic mode functions.

    The envelopes are natural cubic splines, with the three nearest extrema mirrored at each end.

    Args:
        sifts: How often the mean of the cubic-spline envelopes is subtracted for each IMF.
        max_imfs: The most IMFs. By default they are taken until fewer than three extrema are left.
        threads: By default, one per core. The result does not depend on it.
    """
    return _decompose(x, _plain, sifts, max_imfs, threads, trials=1)


def eemd(
    x: ArrayLike,
    trials: int = 100,
    noise: float = 0.2,
    sifts: int = 10,
    max_imfs: int | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> EmdResult:
    """The mean of the EMDs of many noisy copies of each series. See `emd` for the other arguments.

    Args:
        trials: How many copies. They come in pairs with opposite noise; an odd one out gets none. There may be up to
            100,000, and trials times samples may be up to 2^31.
        noise: The white noise's standard deviation, as a share of the series' own.
        seed: Fixes the noise, which is the same for every series.
    """
    trials, noise, seed = _ensemble_settings(trials, noise, seed)

    def residues(sifter: Sifter, signal: Singles, most: int) -> Iterator[Singles]:
        gain = np.float32(noise * signal.std(dtype=np.float64))
        (blocks,) = noise_stages(white, sifter, trials // 2, seed, 1)
        pairs = (signal + sign * gain * block for block in blocks for sign in (1, -1))
        sums: list[Any] = []
        finished = np.zeros(len(signal), np.int64)
        for copies in chain(pairs, [signal[None].copy()] * (trials % 2)):
            for stage in range(most):
                left = np.zeros_like(finished)
                if not sifter.peel(copies, sums=left):
                    # These copies stay as they are through the stages that only others reach.
                    for later in (*sums[stage:], finished):
                        later += left
                    break
                if stage == len(sums):
                    sums.append(finished.copy())
                sums[stage] += left
        while sums:
            yield mean_of(sums.pop(0), trials)

    return _decompose(x, residues, sifts, max_imfs, threads, trials)


def ceemdan(
    x: ArrayLike,
    trials: int = 100,
    noise: float = 0.2,
    sifts: int = 10,
    max_imfs: int | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> EmdResult:
    """Complete ensemble EMD with adaptive noise. See `eemd` and `emd` for the arguments.

    IMF k + 1 is the mean over trials of E1(r + b Ek(w)), where r is the residue so far, Ek takes the k-th IMF and w
    is white noise (used as it is for the first IMF). b gives the added term `noise` times r's standard deviation.
    """
    return _complete(x, torres, trials, noise, sifts, max_imfs, seed, threads)


def iceemdan(
    x: ArrayLike,
    trials: int = 100,
    noise: float = 0.2,
    sifts: int = 10,
    max_imfs: int | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> EmdResult:
    """Improved CEEMDAN. See `eemd` and `emd` for the arguments.

    Residue k is the mean over trials of M(r + b Ek(w)), where r is the residue before, M removes the first IMF, Ek
    takes the k-th IMF and w is white noise of unit variance. b is `noise` times r's standard deviation, and for the
    first residue it is also divided by that of E1(w).
    """
    return _complete(x, colominas, trials, noise, sifts, max_imfs, seed, threads)


def _complete(
    x: ArrayLike,
    kind: Kind,
    trials: int,
    noise: float,
    sifts: int,
    max_imfs: int | None,
    seed: int,
    threads: int | None,
) -> EmdResult:
    """Opposite noises cancel in the mean, so the two methods differ only in the noise of each stage."""
    trials, noise, seed = _ensemble_settings(trials, noise, seed)

    def residues(sifter: Sifter, residue: Singles, most: int) -> Iterator[Singles]:
        if not sifter.has_imf(residue):
            return
        for stage in noise_stages(kind, sifter, trials // 2, seed, most) if trials > 1 else ():
            sums, gain = np.zeros(len(residue), np.int64), noise * float(residue.std(dtype=np.float64))
            for noises in stage:
                sifter.peel_noisy(residue, noises, gain, sums)
            if trials % 2:
                sifter.peel(residue[None].copy(), sums=sums)
            residue = mean_of(sums, trials)
            yield residue
            if not sifter.has_imf(residue):
                return
        yield from _plain(sifter, residue, most)  # the noise has run out of IMFs

    return _decompose(x, residues, sifts, max_imfs, threads, trials)


def _plain(sifter: Sifter, residue: Singles, most: int) -> Iterator[Singles]:
    while sifter.peel(left := residue[None].copy()):
        residue = left[0]
        yield residue


def _ensemble_settings(trials: int, noise: float, seed: int) -> tuple[int, float, int]:
    return (
        whole_number("trials", trials, 1, MAX_TRIALS),
        number("noise", noise, zero=True, below=100),
        whole_number("seed", seed, 0),
    )


def _decompose(
    x: ArrayLike, method: Method, sifts: int, max_imfs: int | None, threads: int | None, trials: int
) -> EmdResult:
    sifts, threads = whole_number("sifts", sifts, 1, MAX_SIFTS), thread_count(threads)
    rows, leading = signal_rows(x, MIN_EXTREMA + 2, "Sifting")
    count, length = rows.shape
    if trials * length > MAX_NOISE_SAMPLES:
        raise InputError(
            f"{trials:,} trials of {length:,} samples are past the limit of {MAX_NOISE_SAMPLES:,} samples in all. "
            "Use fewer trials or shorter windows."
        )
    most = 2 * length.bit_length()  # each IMF about halves the extrema, so this is only a backstop
    if max_imfs is not None:
        most = min(most, whole_number("max_imfs", max_imfs, 1))
    means = rows.mean(1)
    found: dict[int, tuple[float, Singles]] = {}

    def sift_row(row: int) -> None:
        signal = np.empty(length, np.float32)
        peak = _normalise(rows[row], means[row], signal)
        residues = list(islice(method(Sifter(length, sifts, min(threads, trials)), signal, most), most)) if peak else []
        found[row] = peak, np.array(residues, np.float32).reshape(-1, length)

    for_each(sift_row, count, threads if trials == 1 else 1)  # an ensemble's threads share its trials instead
    counts = np.array([len(found[row][1]) for row in range(count)])
    imfs, residual = np.zeros((count, counts.max(), length)), np.empty((count, length))

    def fill_row(row: int) -> None:
        peak, residues = found.pop(row)
        _take_differences(rows[row], means[row], peak, residues, len(residues) < most, imfs[row], residual[row])

    for_each(fill_row, count, threads)
    return EmdResult(
        imfs.reshape(*leading, *imfs.shape[1:]),
        residual.reshape(*leading, length),
        counts.reshape(leading) if leading else counts.item(),
    )


@kernel
def _normalise(row: Floats, mean: float, signal: Singles) -> float:
    """Centre the row and scale it to a peak of 1. Returns the peak, which is 0 for a flat row."""
    peak, flat = 0.0, True
    for value in row:
        peak = abs(value - mean) if abs(value - mean) > peak else peak
        flat &= value == row[0]
    for i in range(len(row)):
        signal[i] = (row[i] - mean) / peak
    return 0.0 if flat else peak


@step
def _straighten(trend: Singles, straight: Floats) -> None:
    """Replace a trend by the longest chords that stay within its rounding error, which would look like extrema."""
    tolerance = 0.0
    for value in trend:
        tolerance = abs(value) * RESOLUTION if abs(value) * RESOLUTION > tolerance else tolerance
    start, span, last = 0, 1, len(trend) - 1
    while start < last:
        span = 2 * span if start + 2 * span < last else last - start
        while True:
            slope, fits = (np.float64(trend[start + span]) - trend[start]) / span, True
            chord, original = straight[start : start + span], trend[start : start + span]
            for i in range(span):
                chord[i] = original[0] + slope * i
                fits &= not abs(chord[i] - original[i]) > tolerance
            if fits:
                break
            span >>= 1
        start += span
    straight[last] = trend[last]


@kernel
def _take_differences(
    row: Floats, mean: float, peak: float, residues: Singles, is_trend: bool, imfs: Floats, residual: Floats
) -> None:
    """Fill `imfs` and `residual` in the row's unit. The sums telescope in float64, so they rebuild the row."""
    if len(residues) == 0:
        for i in range(len(row)):
            residual[i] = row[i]
        return
    for k in range(len(residues)):
        imf, residue = imfs[k], residues[k]
        for i in range(len(row)):
            imf[i] = row[i] - mean if k == 0 else residual[i]
        if is_trend and k == len(residues) - 1:
            _straighten(residue, residual)
        else:
            for i in range(len(row)):
                residual[i] = residue[i]
        for i in range(len(row)):
            residual[i] *= peak
            imf[i] -= residual[i]
    for i in range(len(row)):
        residual[i] += mean
