"""Reads a run at a lower rate. A sample depends only on its neighbours, so any part of the run can be read alone."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import numpy as np
from scipy.signal import firwin, resample_poly

from humwatch.daq.errors import InputError
from humwatch.daq.files.run import Run
from humwatch.daq.recording.pieces import Span, joined, spans_within
from humwatch.daq.stream import Chunk
from humwatch.daq.tags.tag import steps_within

# Flat to 0.49 of the new rate and 80 dB down from 0.51, so that resampling leaves a classifier little to go by.
HALF_LENGTH, KAISER_BETA = 128, 8.0
MOST_STEPS = 4000
SAME_RATE = 2e-4
VALUES_PER_READ = 1 << 20


def resampled(path: Path, run: Run, rate_hz: float) -> Run:
    old = run.stream
    if abs(rate_hz / old.nominal_rate_hz - 1) <= SAME_RATE:
        return run
    if rate_hz > old.nominal_rate_hz:
        raise InputError(
            f"{path} is sampled at {old.rate_hz:g} S/s, and --resample {rate_hz:g} would add an empty band that a "
            f"model could learn in place of a fault. Resample to {old.nominal_rate_hz:g} or less."
        )
    up, down = Fraction(rate_hz / old.nominal_rate_hz).limit_denominator(MOST_STEPS).as_integer_ratio()
    if abs(up / down * old.nominal_rate_hz / rate_hz - 1) > SAME_RATE:
        raise InputError(f"{path} cannot be taken from {old.rate_hz:g} to {rate_hz:g} S/s. Choose a nearer rate.")
    stream = replace(old, rate_hz=old.rate_hz * up / down, nominal_rate_hz=rate_hz)
    taps = firwin(2 * HALF_LENGTH * down + 1, 1 / down, window=("kaiser", KAISER_BETA))
    # Every `down` old samples, an old and a new sample fall together. Each span is filtered between such points.
    wholes = [(-(-first // down), end // down) for first, end in run.spans]
    spans = [(first * up, end * up) for first, end in wholes if first < end]
    if not spans:
        raise InputError(f"{path} is too short to resample to {rate_hz:g} S/s.")

    def convert(first: int, end: int, span: Span) -> Iterator[Chunk]:
        low, high = max(first - HALF_LENGTH, span[0]) // up, -(-min(end + HALF_LENGTH, span[1]) // up)
        read = list(run.read(low * down, high * down))
        if sum(chunk.data.shape[1] for chunk in read) < (high - low) * down:
            return  # a damaged block, which reads as a gap
        chunk, wanted = joined(read), slice(first - low * up, end - low * up)
        # A polyphase filter's gain at 0 Hz ripples, which would turn gravity or a steady reading into a tone.
        offsets = np.nan_to_num(chunk.data[:, :1]).astype(np.float64)
        data = resample_poly(chunk.data - offsets, up, down, axis=1, window=taps, padtype="antireflect") + offsets
        clipped = chunk.clipped
        if clipped is not None:
            clipped = np.logical_or.reduceat(clipped, np.arange(data.shape[1]) * down // up, axis=1)[:, wanted]
        tags = tuple((-(-place * up // down), readings) for place, readings in chunk.tags)
        yield Chunk(
            stream, first, data[:, wanted].astype(np.float32), clipped, steps_within(tags, wanted.start, wanted.stop)
        )

    def read(first: int, end: int) -> Iterator[Chunk]:
        step = max(VALUES_PER_READ // len(old.channels) * up // down, 8 * HALF_LENGTH)
        for span in spans:
            for start, stop in spans_within([span], first, end):
                for sample in range(start, stop, step):
                    yield from convert(sample, min(sample + step, stop), span)

    notes = [*run.notes, f"Resampled from {old.rate_hz:g} S/s."]
    return replace(run, stream=stream, spans=spans, read=read, read_span=None, notes=notes)
