"""Finds samples that a driver held, or delivered twice. A live signal carries noise, and noise never repeats."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from humwatch.daq.echoes import LEAST_BUFFER_SAMPLES
from humwatch.daq.stream import Echo, Samples

# A value that stands this long is held, if the rest of the signal repeats a value less often than this.
LEAST_HELD_SAMPLES, LIVELY_SHARE = 32, 0.1
# Noise under this share of the RMS, or of the converter's step, is rounding: a computed tone repeats, and may.
ROUNDING_OF_RMS, ROUNDING_OF_STEP = 1e-4, 0.5
# The shortest buffer holds 57 groups of eight samples. Every distance, modulo 57, lies between two of these places.
_COVERED, _COVER = LEAST_BUFFER_SAMPLES - 7, (0, 1, 3, 13, 32, 36, 43, 52)
_MIXERS = {1: np.uint32(0x9E3779B1), 2: np.uint32(0x85EBCA6B), 4: np.uint32(0xC2B2AE35)}


def is_held(still: bytes) -> bool:
    """`still` has a 1 for each sample that equals the one before, and a 0 for the others."""
    rest = still.replace(b"\1" * (LEAST_HELD_SAMPLES - 1), b"")
    return len(rest) < len(still) and rest.count(1) < LIVELY_SHARE * len(rest)


def is_repeated(samples: Samples, ranked: Samples) -> bool:
    """Whether a noisy stretch comes again bit for bit. `ranked` is the samples in order of size."""
    if not (lag := _commonest_lag(samples)):
        return False
    edges = np.flatnonzero(np.diff(samples[lag:] == samples[:-lag], prepend=False, append=False)).reshape(-1, 2)
    start, end = max(edges.tolist(), key=lambda edge: edge[1] - edge[0], default=(0, 0))
    return end - start >= LEAST_BUFFER_SAMPLES and _is_noisy(samples[start:end], lag, ranked)


def repeats_earlier(samples: Samples, ranked: Samples, echo: Echo) -> bool:
    """A short echo of a computed signal with many lines could pass for noise, so the whole window must be noisy too."""
    return _is_noisy(samples[echo.start : echo.end], echo.lag, ranked) and _is_noisy(samples, echo.lag, ranked)


def _is_noisy(samples: Samples, lag: int, ranked: Samples) -> bool:
    stretch = samples[:lag].astype(np.float64)
    # A whole period needs no taper. A quarter of the bins of noise lie under 0.29 times its mean power.
    taper = np.ones(lag) if len(stretch) == lag else np.hanning(len(stretch)) ** 2
    power = np.square(np.abs(np.fft.rfft((stretch - stretch.mean()) * taper))) / (taper @ taper)
    noise, steps = np.sqrt(np.quantile(power, 0.25) / 0.29), np.diff(ranked)
    return bool(noise > max(ROUNDING_OF_RMS * stretch.std(), ROUNDING_OF_STEP * steps[steps > 0].min()))


def may_repeat(samples: Samples) -> NDArray[np.bool_]:
    """For each row, whether any of a few of its groups comes again. It is true of every row that `is_repeated`."""
    groups = _groups(samples)
    ranked = np.sort(groups.take(_covering_places(groups.shape[-1]), axis=-1))
    return (ranked[..., 1:] == ranked[..., :-1]).any(axis=-1)


@lru_cache(maxsize=8)
def _covering_places(count: int) -> NDArray[np.int64]:
    return np.flatnonzero(np.isin(np.arange(count) % _COVERED, _COVER))


def _commonest_lag(samples: Samples) -> int:
    """The usual distance from a group of eight samples to its next occurrence, or 0 if few come again."""
    groups = _groups(samples)
    ranked = np.sort(groups)
    again = ranked[1:] == ranked[:-1]
    if np.count_nonzero(again) < LEAST_BUFFER_SAMPLES - 8:
        return 0
    return int(np.bincount(np.diff(np.argsort(groups, kind="stable"))[again]).argmax())


def _groups(samples: Samples) -> NDArray[np.uint32]:
    """A hash of the eight samples from each place on."""
    bits = np.ascontiguousarray(samples, np.float32).view(np.uint32)
    groups: NDArray[Any] = bits >> 15
    groups ^= bits
    for shift, mixer in _MIXERS.items():
        mixed = groups[..., :-shift] * mixer
        groups = np.add(mixed, groups[..., shift:], out=mixed)
    return groups
