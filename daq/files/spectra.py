"""Tells a spectrum from a signal. One is often stored beside the other, and may be just as long."""

import re
from collections.abc import Container
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from humwatch.daq.errors import InputError
from humwatch.daq.files.options import ReadOptions
from humwatch.daq.files.tracks import Track
from humwatch.daq.files.units import seconds_per
from humwatch.daq.windowing import MIN_WINDOW_SAMPLES

SPECTRUM = "a spectrum or its frequencies"
_SPECTRUM_NAME = re.compile(r"(?i)(?:.*[ _.])?(?:spectr(?:um|a)|fft|psd|freq(?:s|uency|uencies)?)(?:_\w+)?")
_FREQUENCY_NAME = re.compile(
    r"(?i)(?:.*[ _.])?(?:fre[qc].*|(?:f[fr]?|w|omega|k?hz)[ _]?(?:\d*|k?hz|ax\w*|vec\w*|shift))"
)


def is_frequency_axis(name: str, unit: str, values: NDArray, rate_hz: float | None = None) -> bool:
    """It climbs in a straight line, and is either named as a frequency or spans the rate or half of it."""
    # The later half may hold the negative frequencies.
    ramp = values[: min(len(values) // 2, 4096)].astype(np.float64)
    if len(ramp := ramp[np.isfinite(ramp)]) < 3 or not (span := ramp[-1] - ramp[0]) > 0 or seconds_per(unit):
        return False
    step = span / (len(ramp) - 1)
    # Steps of 1 are as likely an index.
    spans_rate = rate_hz and step != 1 and any(abs(rate_hz / share / step - len(values)) < 1.5 for share in (1, 2))
    is_named = _FREQUENCY_NAME.fullmatch(name) or unit.casefold() in ("hz", "khz")
    return bool((is_named or spans_rate) and abs(ramp - np.linspace(ramp[0], ramp[-1], len(ramp))).max() < 2e-3 * span)


def without_spectra(
    path: Path, tracks: list[Track], arrays: list[NDArray], options: ReadOptions, complex_sizes: Container[int] = ()
) -> list[Track]:
    """Leaves out each frequency axis, and what is a spectrum by its name, its shape or its length."""
    if options.variable:
        return tracks
    rate_hz, rows = next((track.rate_hz for track in tracks if track.rate_hz), None), range(len(tracks))
    axes = [row for row in rows if is_frequency_axis(tracks[row].name, tracks[row].unit, arrays[row], rate_hz)]
    lengths = {len(arrays[axis]) for axis in axes}
    found = {row for row in rows if len(rows) > 1 and _is_transform(arrays[row], has_axis=len(arrays[row]) in lengths)}
    found |= {row for row in rows if _SPECTRUM_NAME.fullmatch(tracks[row].name) and row not in axes}
    for axis in axes:
        length = len(arrays[axis])
        alike = {row for row in rows if len(arrays[row]) == length}
        other = max((len(arrays[row]) for row in rows if row not in alike), default=0)
        is_explained = alike & found or length in complex_sizes
        if other > length or (other > max(length / 8, MIN_WINDOW_SAMPLES) and not is_explained):
            found |= alike
        elif not (is_explained or options.channels):
            raise InputError(
                f"{path}: {tracks[axis].name!r} seems to be a frequency axis, so what is just as long may be a "
                "spectrum. Name the signals with --channels."
            )
    return [replace(t, left_out=SPECTRUM) if row in found or row in axes else t for row, t in enumerate(tracks)]


def may_be_spectral(name: str) -> bool:
    return bool(_SPECTRUM_NAME.fullmatch(name) or _FREQUENCY_NAME.fullmatch(name))


def _is_transform(values: NDArray, *, has_axis: bool) -> bool:
    """The ends of a real signal's transform mirror each other, whether it is centred or not."""
    head, tail = abs(values[:257].astype(np.float64)), abs(values[:-257:-1].astype(np.float64))
    starts = head[:-1], head[1:]
    mirrors = len(set(head)) > 16 and any(np.allclose(each, tail[: len(each)], 1e-3, 1e-12) for each in starts)
    if not (mirrors or has_axis):
        return False
    mean, peak, spread = values.mean(), abs(values).max(), values.std()
    is_magnitude = values.min() >= 0 and peak > 2.5 * mean
    is_phase = 3.13 < peak < 3.1416 and spread > 1.5
    # A computed wave of whole periods mirrors too, but swings about zero with no peaks.
    is_wave = abs(mean) < 0.2 * spread and peak < 5 * spread
    return bool(is_magnitude or (has_axis and (is_phase or (mirrors and not is_wave))))
