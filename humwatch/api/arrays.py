"""Checks a user's arrays, and makes windows of them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from humwatch.daq.errors import InputError
from humwatch.daq.files.signal import Signal
from humwatch.daq.files.units import standard_unit
from humwatch.daq.stream import Channel, Stream, Window
from humwatch.daq.windowing import MIN_WINDOW_SAMPLES, check_window_size
from humwatch.pipeline.diagnosis.methods.interface import ModelInfo
from humwatch.pipeline.diagnosis.model_binding import RATE_TOLERANCE
from humwatch.pipeline.kernels.checks import number, real_array, refuse_transposed

SHAPES = "(windows, channels, samples), or (windows, samples) for one channel"


def samples_of(X: ArrayLike, least_axes: int = 2) -> NDArray[Any]:
    """Real numbers, with time on the last of at most three axes. Single precision stays as it is, uncopied."""
    array = X if type(X) is np.ndarray and X.dtype == np.float32 else real_array("X", X)
    if not least_axes <= array.ndim <= 3 or not array.size:
        raise InputError(f"X has the shape {array.shape}, and must be {SHAPES}.")
    refuse_transposed("X", array.shape)
    if array.shape[-1] < MIN_WINDOW_SAMPLES:
        raise InputError(
            f"X has the shape {array.shape}, and a window needs at least {MIN_WINDOW_SAMPLES} samples. Time must be "
            f"the last axis: {SHAPES}."
        )
    return array


def by_channel(array: NDArray[Any]) -> NDArray[Any]:
    return array[:, None] if array.ndim == 2 else array


def singles(array: NDArray[Any]) -> NDArray[np.float32]:
    """As a file is read. What overflows becomes infinite, which the gate refuses."""
    with np.errstate(over="ignore"):
        return np.ascontiguousarray(array, np.float32)


def channel_names(names: str | Sequence[str] | None, count: int) -> list[str]:
    """By default those that a NumPy file's channels get."""
    if names is None:
        return [f"ch{place + 1}" for place in range(count)]
    listed = [names] if isinstance(names, str) else list(map(str, names))
    if len(set(listed)) != count or len(listed) != count:
        raise InputError(f"X has {count} channel(s), so channels must be as many different names, not {listed}.")
    return listed


def channels_of(names: Sequence[str], units: str | Sequence[str]) -> tuple[Channel, ...]:
    """The unit tells the role, as in a file: amperes are a current, unless there is no vibration beside them."""
    units = [units] * len(names) if isinstance(units, str) else list(units)
    if len(units) != len(names):
        raise InputError(f"X has {len(names)} channel(s), so units must be one text or as many, not {units}.")
    standard = [standard_unit(unit) for unit in units]
    for given, (unit, factor, _) in zip(units, standard, strict=True):
        if factor != 1:
            raise InputError(
                f"Models work in {unit}, not {given}. Multiply those samples by {factor:.6g}, and say {unit}."
            )
    has_vibration = any(role == "vibration" for _, _, role in standard)
    return tuple(
        Channel(name, unit, role if has_vibration or role == "temperature" else "vibration")
        for name, (unit, _, role) in zip(names, standard, strict=True)
    )


def stream_of(
    channels: tuple[Channel, ...], rate: float, samples: int, mains: float | None, *, simulated: bool
) -> Stream:
    rate = number("rate", rate, zero=False)
    stream = Stream("file", simulated, rate, rate, channels, 0.0, samples / rate, checked_mains(mains), run_id="array")
    check_window_size(stream)
    return stream


def checked_mains(mains: float | None) -> float | None:
    if mains not in (None, 50, 60):
        raise InputError(f"mains is {mains!r}, and must be 50, 60 or None.")
    return mains


def windows_for(
    info: ModelInfo, X: ArrayLike, rate: float | None, channels: Sequence[str] | None, *, cut: bool
) -> list[Window]:
    """A bare array is taken to be of the kind that the model was trained on. With `cut`, it may be one long signal."""
    array = samples_of(X, least_axes=1)
    shape, rate = array.shape, info.rate_hz if rate is None else number("rate", rate, zero=False)
    if abs(rate / info.rate_hz - 1) > RATE_TOLERANCE:
        raise InputError(f"The {info.method} model was trained on {info.rate_hz:g} S/s, and rate is {rate:g}.")
    samples = _window_samples(rate, info)
    if abs(shape[-1] / samples - 1) <= RATE_TOLERANCE:
        rows = len(info.units) if channels is None else np.size(channels)
        is_one_window = array.ndim == 1 or (array.ndim == 2 and rows > 1)
        array = np.atleast_2d(array)[None] if is_one_window else by_channel(array)
    elif cut and array.ndim < 3 and shape[-1] > samples:
        array = _cut_up(np.atleast_2d(array), samples)
    else:
        raise InputError(
            f"X has the shape {shape}, and the {info.method} model takes windows of {samples} samples: "
            f"{info.window_seconds:g} s at {info.rate_hz:g} S/s. Check the rate. "
            "`analyze` cuts a longer signal into windows."
        )
    layout = _layout(info, shape, array.shape[1], channels)
    stream = stream_of(layout, rate, array.shape[-1], info.mains_hz, simulated=info.simulated)
    return [Window(stream, index, singles(data)) for index, data in enumerate(array)]


def signal_windows(info: ModelInfo, signal: Signal) -> list[Window]:
    """A signal states no mains frequency, so the model's is taken."""
    samples, channels = _window_samples(signal.rate_hz, info), channels_of(signal.channels, signal.units)
    stream = stream_of(channels, signal.rate_hz, samples, info.mains_hz, simulated=signal.simulated)
    stream = replace(stream, start_time=signal.start_time or 0.0)
    return [Window(stream, index, singles(data)) for index, data in enumerate(_cut_up(signal.data, samples))]


def _window_samples(rate_hz: float, info: ModelInfo) -> int:
    """A clock divided down to 6000.6 S/s still cuts windows of 6000 samples."""
    nominal = float(f"{rate_hz:.3g}")
    return round((nominal if abs(nominal / rate_hz - 1) <= 2e-4 and rate_hz % 1 else rate_hz) * info.window_seconds)


def _cut_up(signal: NDArray[Any], samples: int) -> NDArray[Any]:
    """(channels, time) as whole windows, shaped (windows, channels, samples)."""
    if (count := signal.shape[1] // samples) < 1:
        raise InputError(f"The signal has {signal.shape[1]} samples, fewer than one window of {samples}.")
    return signal[:, : count * samples].reshape(len(signal), count, samples).swapaxes(0, 1)


def _layout(info: ModelInfo, shape: tuple[int, ...], count: int, names: Sequence[str] | None) -> tuple[Channel, ...]:
    """Every channel of the training data in its order, or just those that the model reads."""
    read = [*map(Channel, info.channel_names, info.units)]
    read += [Channel(info.supply_names.get(role, role), unit, role) for role, unit in info.wired.items()]
    known = {channel.name: channel for channel in (*read, *info.inputs)}
    if names is not None:
        return tuple(known.get(name, Channel(name, info.units[0])) for name in channel_names(names, count))
    layouts = {len(layout): layout for layout in (read, info.inputs) if layout}
    if count not in layouts:
        choices = " or ".join(f"{len(its)} ({', '.join(each.name for each in its)})" for its in layouts.values())
        raise InputError(
            f"X has the shape {shape}, which is {count} channel(s), and the {info.method} model takes {choices}. Give "
            "(windows, channels, samples), or name the rows with channels=."
        )
    return tuple(known[channel.name] for channel in layouts[count])
