"""The level of each multiple of the mains frequency, as the quality gate has measured it."""

from humwatch.daq.stream import Stream
from humwatch.pipeline.diagnosis.quality.gate import Quality

# By channel name, then by nominal frequency in Hz.
Harmonics = dict[str, dict[int, float]]


def harmonics_of(stream: Stream, quality: Quality) -> Harmonics:
    """RMS in the channel's unit, up to the 20th multiple, for each vibration channel that passed the gate."""
    if quality.line_levels is None or not stream.mains_hz:
        return {}
    frequencies = [round(order * stream.mains_hz) for order in range(1, quality.line_levels.shape[1] + 1)]
    return {
        channel.name: dict(zip(frequencies, its, strict=True))
        for channel, its in zip(stream.channels, quality.line_levels.tolist(), strict=True)
        if channel.role == "vibration" and channel.name not in quality.problems
    }
