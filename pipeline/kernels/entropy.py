"""Multiscale entropies, in nats. Scale s replaces the series by the means of its blocks of s samples.

A flat series gives 0 in each.
"""

import math
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from humwatch.daq.errors import InputError
from humwatch.pipeline.kernels.checks import Floats, number, signal_rows, whole_number
from humwatch.pipeline.kernels.compiled import kernel, step, summing_step
from humwatch.pipeline.kernels.matches import count_matches

MAX_PATTERNS = 2**24
MAX_SAMPLE_ENTROPY_LENGTH = 2_000_000  # its time grows with the square of the length
_TIE = 1e-10  # values this many standard deviations apart are equal, or quantised data would depend on its unit


def multiscale_dispersion_entropy(
    x: ArrayLike, scales: int = 10, m: int = 3, classes: int = 6, delay: int = 1
) -> Floats:
    """Dispersion entropy (Rostaghi and Azami 2016) of `x`, shape (..., samples), with shape (..., scales).

    Samples fall into `classes` bands that are equally likely under a normal distribution, whose mean and standard
    deviation are those of scale 1. A pattern is the bands of `m` samples, `delay` apart. A flat series gives 0.
    `classes**m` may be up to 2^24.
    """
    m, classes = whole_number("m", m, 1, 24), whole_number("classes", classes, 2, 4096)
    delay = whole_number("delay", delay, 1)
    if classes**m > MAX_PATTERNS:
        raise InputError(f"classes ** m is {classes**m:,} patterns, and the limit is {MAX_PATTERNS:,}. Lower either.")
    rows, result = _prepare(x, scales, (m - 1) * delay + 2, f"m={m} and delay={delay}")
    edges = np.array([NormalDist().inv_cdf(band / classes) for band in range(1, classes)])
    length = rows.shape[1]
    scratch = np.empty((2, length)), np.empty((2, length), np.int32), np.zeros(classes**m, np.int32)
    _dispersion(rows, m, delay, edges, *scratch, result.reshape(len(rows), -1))
    return result


def multiscale_permutation_entropy(x: ArrayLike, scales: int = 10, m: int = 3, delay: int = 1) -> Floats:
    """Permutation entropy (Bandt and Pompe 2002) of `x`, shape (..., samples), with shape (..., scales).

    A pattern is the order of `m` samples, `delay` apart. Of two equal samples the earlier counts as the lower.
    `m` may be up to 10.
    """
    m, delay = whole_number("m", m, 2, 10), whole_number("delay", delay, 1)
    rows, result = _prepare(x, scales, (m - 1) * delay + 2, f"m={m} and delay={delay}")
    length = rows.shape[1]
    scratch = np.empty((2, length)), np.empty(length, np.int32), np.zeros(math.factorial(m), np.int32)
    _permutation(rows, m, delay, *scratch, result.reshape(len(rows), -1))
    return result


def multiscale_sample_entropy(x: ArrayLike, scales: int = 10, m: int = 2, r: float = 0.2) -> Floats:
    """Sample entropy (Richman and Moorman 2000) of `x`, shape (..., samples), with shape (..., scales).

    It is ln(B / A), where B pairs of patterns match for `m` samples and A pairs for one more. Samples match within `r`
    standard deviations of scale 1. Where no pair matches, the result is the largest that the length can resolve.
    `m` may be up to 20.
    """
    m, r = whole_number("m", m, 1, 20), number("r", r, zero=True)
    rows, result = _prepare(x, scales, m + 2, f"m={m}")
    length = rows.shape[1]
    if length > MAX_SAMPLE_ENTROPY_LENGTH:
        raise InputError(f"Sample entropy takes up to {MAX_SAMPLE_ENTROPY_LENGTH:,} samples, but x has {length:,}.")
    standard, means = np.empty((2, length))
    for row, entropies in zip(rows, result.reshape(len(rows), -1), strict=True):
        _standardise(row, standard)
        for scale in range(1, len(entropies) + 1):
            count = _coarsen(standard, scale, means)
            shorter, longer = count_matches(means[:count], m, r + _TIE)
            entropies[scale - 1] = math.log(shorter / longer if longer else math.comb(count - m, 2))
    return result


def _prepare(x: ArrayLike, scales: int, needed: int, settings: str) -> tuple[Floats, Floats]:
    """The rows, and room for the result."""
    scales = whole_number("scales", scales, 1)
    rows, leading = signal_rows(x, scales * needed, f"Entropy at {scales} scales with {settings}")
    return rows, np.empty((*leading, scales))


@summing_step
def _moments(values: Floats) -> tuple[float, float, float]:
    """The means of the values, of their magnitudes and of their squares."""
    plain = magnitudes = squares = 0.0
    for i in range(len(values)):
        plain += values[i]
        magnitudes += abs(values[i])
        squares += values[i] * values[i]
    return plain / len(values), magnitudes / len(values), squares / len(values)


@kernel
def _standardise(row: Floats, standard: Floats) -> None:
    """To a mean of 0 and a standard deviation of 1. A flat row gives zeros."""
    first = row[0]
    for i in range(len(row)):
        standard[i] = row[i] - first
    mean, size, _ = _moments(standard)  # the size is divided out first, so that the squares stay in range
    if size == 0:
        return
    for i in range(len(row)):
        standard[i] = (standard[i] - mean) / size
    gain = 1 / math.sqrt(_moments(standard)[2])
    for i in range(len(row)):
        standard[i] *= gain


@kernel
def _coarsen(series: Floats, scale: int, means: Floats) -> int:
    """Returns how many means there are."""
    count = len(series) // scale
    for i in range(count):
        total = 0.0
        for j in range(i * scale, (i + 1) * scale):
            total += series[np.uint64(j)]
        means[i] = total * (1 / scale)
    return count


@step
def _pattern_entropy(patterns: Any, count: int, table: Any) -> float:
    """`table` is all zeros before and after."""
    for i in range(count):
        table[np.uint32(patterns[i])] += 1
    entropy = 0.0
    for i in range(count if count < len(table) else len(table)):
        pattern = patterns[i] if count < len(table) else i
        if table[pattern]:
            entropy -= table[pattern] / count * math.log(table[pattern] / count)
            table[pattern] = 0
    return entropy


@kernel
def _dispersion(
    rows: Floats, m: int, delay: int, edges: Floats, work: Floats, codes: Any, table: Any, out: Floats
) -> None:
    standard, means, bands, patterns = work[0], work[1], codes[0], codes[1]
    for row in range(len(rows)):
        _standardise(rows[row], standard)
        for scale in range(1, out.shape[1] + 1):
            length = _coarsen(standard, scale, means)
            for i in range(length):
                bands[i] = patterns[i] = 0
            for edge in edges:
                for i in range(length):
                    bands[i] += means[i] >= edge - _TIE
            count = length - (m - 1) * delay
            for place in range(m):
                later = bands[place * delay :]
                for i in range(count):
                    patterns[i] = patterns[i] * (len(edges) + 1) + later[i]
            out[row, scale - 1] = _pattern_entropy(patterns, count, table)


@kernel
def _permutation(rows: Floats, m: int, delay: int, work: Floats, patterns: Any, table: Any, out: Floats) -> None:
    standard, means = work[0], work[1]
    for row in range(len(rows)):
        _standardise(rows[row], standard)
        for scale in range(1, out.shape[1] + 1):
            count = _coarsen(standard, scale, means) - (m - 1) * delay
            for i in range(count):
                patterns[i] = 0
            # The Lehmer code: each sample's digit counts the later ones below it.
            for first in range(m - 1):
                for i in range(count):
                    patterns[i] *= m - first
                for second in range(first + 1, m):
                    earlier, later = means[first * delay :], means[second * delay :]
                    for i in range(count):
                        patterns[i] += later[i] < earlier[i] - _TIE
            out[row, scale - 1] = _pattern_entropy(patterns, count, table)
