"""The Modbus register map, which docs/plant-outputs.md lists. Zero never means healthy or good."""

import math
import struct

import numpy as np

from humwatch.pipeline.monitor.alarms.alarm import AlarmState
from humwatch.pipeline.monitor.alarms.rules import (
    bad_tag,
    condition,
    dc_bias,
    gross_level,
    lapse,
    method_failed,
    no_data,
    not_assessed,
    signal,
    still_learning,
    unsettled,
)
from humwatch.pipeline.monitor.outputs.board import Reading

MAP_VERSION = 1
LEVELS = 8
REGISTERS = 20 + 2 * LEVELS + 4

# A code is a place in one of these. Plants rely on them, so they only ever grow at the end.
QUALITIES = ("bad", "uncertain", "good")
STATES = ("cannot_assess", "healthy", "changed", "unknown", "fault", "no_model")
REASONS = (
    None,
    "other",
    "starting",
    "offline",
    "no_data",
    "learning",
    "de_energised",
    "inrush",
    "outside_baseline",
    "out_of_service",
    "dc_bias",
)
INSTRUMENT = ("failure", "good", "maintenance_required", "out_of_specification", "function_check")
PRIORITIES = (None, "low", "medium", "high")
CAUSES = (None, "cannot_tell", "winding", "core", "shorted_turns", "dc_bias", "cooling", "sensor")
TRENDS = (None, "too_early", "steady", "growing", "shrinking")
ALARM_BITS = (
    condition.PREFIX,
    gross_level.KEY,
    signal.BAD_SIGNAL,
    no_data.KEY,
    not_assessed.KEY,
    lapse.RECORDING,
    signal.NO_HUM,
    method_failed.KEY,
    still_learning.KEY,
    dc_bias.KEY,
    unsettled.KEY,
    lapse.UNWATCHED,
    bad_tag.KEY,
)


def registers_of(reading: Reading) -> list[int]:
    standing = reading.alarms or ()
    heard = [alarm for alarm in standing if alarm.state != AlarmState.SHELVED]
    active = [alarm for alarm in heard if alarm.active]
    words = [
        MAP_VERSION,
        (reading.heartbeat or 0) % 2**16,
        QUALITIES.index(reading.quality),
        int(bool(reading.simulated)),
        STATES.index(reading.state),
        REASONS.index(reading.reason if reading.reason in REASONS else "other"),
        INSTRUMENT.index(reading.instrument),
        sum(1 << bit for bit, key in enumerate(ALARM_BITS) if any(alarm.key.startswith(key) for alarm in active)),
        max((PRIORITIES.index(alarm.priority) for alarm in active), default=0),
        len(active),
        sum(not alarm.acknowledged for alarm in heard),
        len(standing) - len(heard),
        *divmod(int(reading.time or 0) % 2**32, 2**16),
    ]
    levels = [*reading.levels.values(), *[None] * LEVELS][:LEVELS]
    figures = [reading.age_seconds, reading.severity, reading.distance, *levels]
    with np.errstate(over="ignore"):
        floats = np.array([math.nan if figure is None else figure for figure in figures], ">f4")
    words += [*struct.unpack(f">{2 * len(floats)}H", floats.tobytes()), int(reading.out_of_service is not None)]
    if (cause := reading.cause) is None:
        return [*words, 0, 0, 0]
    return [*words, CAUSES.index(cause.name), round(100 * (cause.likelihood or 0)), TRENDS.index(cause.trend)]
