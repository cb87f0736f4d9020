"""Multiscale entropies, in nats. Scale s replaces the series by the means of its runs of s samples."""

import math
from collections.abc import Callable
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from daq.errors import InputError
from pipeline.kernels.checks import Floats, number, signal_rows, whole_number
from pipeline.kernels.compiled import kernel, step

MAX_PATTERNS = 2**24


def multiscale_dispersion_entropy(
    x: ArrayLike, scales: int = 10, m: int = 3, classes: int = 6, delay: int = 1
) -> Floats:
    """Dispersion entropy (Rostaghi and Azami 2016) of `x`, shape (..., samples), with shape (..., scales).

    Samples fall into `classes` bands that are equally likely under a normal distribution, whose mean and standard
    deviation are those of scale 1. A pattern is the bands of `m` samples, `delay` apart. A flat series gives 0.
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
    """
    m, delay = whole_number("m", m, 2, 10), whole_number("delay", delay, 1)
    rows, result = _prepare(x, scales, (m - 1) * delay + 2, f"m={m} and delay={delay}")
    length = rows.shape[1]
    scratch = np.empty((2, length)), np.empty(length, np.int32), np.zeros(math.factorial(m), np.int32)
    _permutation(rows, m, delay, *scratch, result.reshape(len(rows), -1))
    return result


def multiscale_sample_entropy(x: ArrayLike, scales: int = 10, m: int = 2, r: float = 0.2) -> Floats:
    """Sample entropy (Richman and Moorman 2000) of `x`, shape (..., samples), with shape (..., scales).

    It is ln(B / A), where B pairs of runs match for `m` samples and A pairs for one more. Samples match within `r`
    standard deviations of scale 1. Where no pair matches, the result is the largest that the length can resolve.
    """
    m, r = whole_number("m", m, 1, 100), number("r", r, zero=True)
    rows, result = _prepare(x, scales, m + 2, f"m={m}")
    for row, entropies in zip(rows, result.reshape(len(rows), -1), strict=True):
        standard = (row - row.mean()) / (row.std() or 1)
        for scale in range(1, scales + 1):
            series = standard[: len(row) // scale * scale].reshape(-1, scale).mean(1)
            runs = len(series) - m
            order = series[:runs].argsort()
            shorter, longer = _count_matches(series[order + np.arange(m + 1)[:, None]], r, np.empty(runs, np.int64))
            entropies[scale - 1] = math.log(shorter / longer if longer else runs * (runs - 1) / 2)
    return result


def _prepare(x: ArrayLike, scales: int, needed: int, settings: str) -> tuple[Floats, Floats]:
    """The rows, and room for the result."""
    scales = whole_number("scales", scales, 1)
    rows, leading = signal_rows(x, scales * needed, f"Entropy at {scales} scales with {settings}")
    return rows, np.empty((*leading, scales))


@step
def _standardise(row: Floats, standard: Floats) -> None:
    mean = squares = 0.0
    for i in range(len(row)):
        mean += row[i] - row[0]
    mean = row[0] + mean / len(row)
    for i in range(len(row)):
        squares += (row[i] - mean) ** 2
    gain = 1 / math.sqrt(squares / len(row)) if squares else 0.0
    for i in range(len(row)):
        standard[i] = (row[i] - mean) * gain


@step
def _coarsen(series: Floats, scale: int, means: Floats) -> int:
    for i in range(len(series) // scale):
        run = 0.0
        for j in range(i * scale, (i + 1) * scale):
            run += series[np.uint64(j)]
        means[i] = run / scale
    return len(series) // scale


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
                    bands[i] += means[i] >= edge
            count = length - (m - 1) * delay
            for place in range(m):
                later = bands[place * delay :]
                for i in range(count):
                    patterns[i] = patterns[i] * (len(edges) + 1) + later[i]
            out[row, scale - 1] = _pattern_entropy(patterns, count, table)


@kernel
def _permutation(rows: Floats, m: int, delay: int, work: Floats, patterns: Any, table: Any, out: Floats) -> None:
    means = work[1]
    for row in range(len(rows)):
        for scale in range(1, out.shape[1] + 1):
            count = _coarsen(rows[row], scale, means) - (m - 1) * delay
            for i in range(count):
                patterns[i] = 0
            # The Lehmer code: each sample's digit counts the later ones below it.
            for first in range(m - 1):
                for i in range(count):
                    patterns[i] *= m - first
                for second in range(first + 1, m):
                    earlier, later = means[first * delay :], means[second * delay :]
                    for i in range(count):
                        patterns[i] += later[i] < earlier[i]
            out[row, scale - 1] = _pattern_entropy(patterns, count, table)


@kernel
def _count_matches(runs: Floats, r: float, alive: Any) -> tuple[int, int]:
    """`runs` has one run per column, sorted by first sample."""
    m, count = len(runs) - 1, runs.shape[1]
    shorter = longer = stop = 0
    for i in range(count):
        while stop < count and runs[0, stop] - runs[0, i] <= r:
            stop += 1
        for j in range(stop - i - 1):
            alive[j] = 1
        for place in range(1, m):
            others, own = runs[place, i + 1 :], runs[place, i]
            for j in range(stop - i - 1):
                alive[j] &= abs(others[j] - own) <= r
        others, own = runs[m, i + 1 :], runs[m, i]
        for j in range(stop - i - 1):
            shorter += alive[j]
            longer += alive[j] & (abs(others[j] - own) <= r)
    return shorter, longer
