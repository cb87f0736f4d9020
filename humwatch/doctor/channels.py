"""Checks of each channel's wiring from a few windows: level, noise, hum, headroom and gravity."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from humwatch.daq.hardware.usb6211 import step_volts
from humwatch.daq.settings import AcquisitionSettings, ChannelSettings
from humwatch.daq.stream import Window
from humwatch.daq.wording import capitalised
from humwatch.doctor.finding import Finding, Status
from humwatch.doctor.sources import Scale
from humwatch.pipeline.diagnosis.features.spectrum import line_bins, line_orders, spectrum_of, track_mains
from humwatch.pipeline.diagnosis.quality.gate import inspect
from humwatch.pipeline.diagnosis.quality.reasons import ADVICE, PROBLEMS
from humwatch.pipeline.diagnosis.verdict import Reason

# The wiring may be right although these are seen.
PASSING_REASONS = ("de_energised", "inrush", "unsteady", *ADVICE)
HUM_ORDERS = np.array([1, 3, 5])
MOST_HUM_SHARE = 0.1
LEAST_SIGNAL_OVER_NOISE = 5.0
MOST_RANGE_USED = 0.8
# A narrower range is advised if it would leave ten times the peak, for inrush and faults.
HEADROOM_TO_KEEP = 10.0
CONVERTER_NOISE_STEPS = 1.0
GRAVITY_TOLERANCE_G = 0.15
MOST_OFFSET_SHARE_OF_RANGE = 0.1


class Levels(NamedTuple):
    """In the channel's unit. The hum and the noise are RMS."""

    mean: float
    rms: float
    noise: float
    hum: float | None
    lowest: float
    highest: float


def check_channels(
    windows: Sequence[Window], acquisition: AcquisitionSettings, scales: Sequence[Scale]
) -> Iterator[Finding]:
    """`windows` are whole. Levels are their medians, so that one knock does not count."""
    stream = windows[0].stream
    reasons: dict[str, Counter[Reason]] = {channel.name: Counter() for channel in stream.channels}
    for quality in map(inspect, windows):
        for name, reason in (quality.advice | quality.problems).items():
            reasons[name][reason] += 1
    levels = _measure(windows)
    for channel, level, described, scale in zip(acquisition.channels, levels, stream.channels, scales, strict=True):
        if channel.role == "counter":
            continue
        doubts = [
            Finding(_status_of(reason), channel.name, f"{capitalised((PROBLEMS | ADVICE)[reason])}.")
            for reason in reasons[channel.name]
        ]
        used = max(abs(value * scale.gain + scale.offset) for value in (level.lowest, level.highest)) / scale.limit
        if not doubts:
            doubts += _check_signal(channel, level)
        doubts += _check_range(channel, level, scale, used, usable=not doubts)
        statuses = [doubt.status for doubt in doubts]
        status: Status = "problem" if "problem" in statuses else "advice" if statuses else "ok"
        texts = [_describe(channel, level, described.unit, used), *(doubt.text for doubt in doubts)]
        yield Finding(status, channel.name, " ".join(texts))
    yield from _check_gravity(acquisition.channels, levels)


def _measure(windows: Sequence[Window]) -> list[Levels]:
    stream = windows[0].stream
    orders = line_orders(stream.rate_hz, stream.window_seconds, stream.mains_hz)
    figures = []
    for window in windows:
        data = np.nan_to_num(window.data).astype(np.float64)
        mean = data.mean(axis=1)
        spectrum = spectrum_of(data - mean[:, None], stream.rate_hz)
        # The median bin ignores the lines. For noise it is ln 2 of the mean.
        floor = np.median(spectrum.power, axis=1) / math.log(2)
        hum = np.full(len(data), np.nan)
        if stream.mains_hz and len(orders):
            bins = line_bins(
                spectrum, track_mains(spectrum, stream.mains_hz, orders), np.intersect1d(HUM_ORDERS, orders)
            )
            hum = np.sqrt(np.maximum(spectrum.power[:, bins].sum(axis=(1, 2)) - floor * bins.size, 0))
        noise = np.sqrt(floor * spectrum.power.shape[1])
        figures.append([mean, data.std(axis=1), noise, hum, data.min(axis=1), data.max(axis=1)])
    return [
        Levels(mean, rms, noise, None if math.isnan(hum) else hum, lowest, highest)
        for mean, rms, noise, hum, lowest, highest in np.median(figures, axis=0).T.tolist()
    ]


def _describe(channel: ChannelSettings, level: Levels, unit: str, used: float) -> str:
    figures = {"Level": level.rms, "mean": level.mean, "noise": level.noise}
    if channel.role == "vibration" and level.hum is not None:
        figures["mains pickup"] = level.hum
    parts = [f"{name} {_amount(value, unit)}" for name, value in figures.items()]
    return ", ".join(parts + [f"{used:.0%} of the range"] * (used > 0)) + "."


def _check_signal(channel: ChannelSettings, level: Levels) -> Iterator[Finding]:
    if channel.role != "vibration":
        return
    if level.hum is not None and level.hum > max(MOST_HUM_SHARE * level.rms, level.noise):
        yield Finding(
            "advice",
            channel.name,
            "The odd multiples of the mains frequency are strong. If they stay with the transformer off, it is a "
            "ground loop: wire the input differentially, and earth the shield at one end.",
        )
    if level.rms < LEAST_SIGNAL_OVER_NOISE * level.noise:
        yield Finding(
            "advice", channel.name, "The signal is little above the noise. Try another place or a quieter sensor."
        )


def _check_range(
    channel: ChannelSettings, level: Levels, scale: Scale, used: float, *, usable: bool
) -> Iterator[Finding]:
    volts, ranges = scale.limit, scale.ranges_volts
    offset = level.mean * channel.volts_per_unit
    piezo = ranges and channel.role == "vibration" and not channel.dc_coupled
    if piezo and abs(offset) > MOST_OFFSET_SHARE_OF_RANGE * volts:
        yield Finding(
            "advice",
            channel.name,
            f"There is a steady {offset:.2f} V. Check that the conditioner blocks the sensor's bias; "
            "for a sensor that reads gravity, set dc_coupled = true.",
        )
    wider = [limit for limit in ranges if limit > volts]
    enough = [limit for limit in ranges if HEADROOM_TO_KEEP * used * volts <= limit < volts]
    converter_is_loudest = level.noise * scale.gain < CONVERTER_NOISE_STEPS * step_volts(volts)
    if used > MOST_RANGE_USED and level.rms:
        fix = f"Set range_volts = {wider[0]:g}." if wider else "Lower the sensor's gain."
        yield Finding("advice", channel.name, f"There is little headroom. {fix}")
    elif usable and enough and channel.role == "vibration" and converter_is_loudest:
        yield Finding("advice", channel.name, f"With range_volts = {enough[0]:g} the converter would add less noise.")


def _check_gravity(channels: Sequence[ChannelSettings], levels: Sequence[Levels]) -> Iterator[Finding]:
    means = [
        level.mean
        for channel, level in zip(channels, levels, strict=True)
        if channel.role == "vibration" and channel.dc_coupled
    ]
    if not 0 < len(means) <= 3:
        return
    gravity = math.hypot(*means)
    # One or two axes may see any part of it.
    least = 1 - GRAVITY_TOLERANCE_G if len(means) == 3 else 0
    if least <= gravity <= 1 + GRAVITY_TOLERANCE_G:
        yield Finding("ok", "gravity", f"The axes read {gravity:.2f} g at rest.")
    else:
        yield Finding(
            "problem",
            "gravity",
            f"The axes read {gravity:.2f} g at rest, and should read {'' if least else 'at most '}1 g. Check the "
            "sensor's supply, and each axis's sensitivity and offset in the settings.",
        )


def _status_of(reason: str) -> Status:
    return "advice" if reason in PASSING_REASONS else "problem"


def _amount(value: float, unit: str) -> str:
    return f"{1000 * value:.1f} mg" if unit == "g" else f"{value:.3g} {unit}".strip()
