"""Turns the tracks of another program's file into runs: which channels, at what rate, in what units."""

import hashlib
import logging
import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from itertools import accumulate, cycle
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from humwatch.daq.errors import InputError
from humwatch.daq.files.options import NO_TIME, ReadOptions
from humwatch.daq.files.run import Run
from humwatch.daq.files.units import standard_unit
from humwatch.daq.recording.pieces import Span
from humwatch.daq.selectors import select
from humwatch.daq.stream import MAX_CHANNELS, Channel, Chunk, Samples, SourceKind, Stream
from humwatch.daq.windowing import MIN_WINDOW_SAMPLES

VALUES_PER_READ = 1 << 20
# --rate may refine a rate that a file rounded, but not contradict it.
RATE_REFINEMENT = 0.01
MAX_START_DIFFERENCE_SECONDS = 0.01
MAX_RATE_HZ = 1e13
AXIS = "a time or an index"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Track:
    name: str
    samples: int
    unit: str = ""
    rate_hz: float | None = None
    start_time: float = 0.0
    volts_per_g: float | None = None
    # Takes the stored numbers to `unit`.
    scale: float = 1.0
    # The first column of a matrix, where a time often stands unnamed.
    leads_matrix: bool = False
    # What it is instead of a signal. A note says so, and --channels can still name it.
    left_out: str = ""
    # It is titled as the time and used as that, which needs no note.
    is_the_time: bool = False


# Writes the numbered tracks' values, from a start on, into the rows of an array. A track that ends leaves the rest.
Fill = Callable[[list[int], int, NDArray], None]


@dataclass
class Contents:
    """What a format's reader finds in a file."""

    format: str
    tracks: list[Track]
    fill: Fill
    # Where the values lie on the sample counter, if the file's clock shows holes.
    spans: list[Span] | None = None
    notes: list[str] = field(default_factory=list)
    cut_short: bool = False
    simulated: bool = False
    jitter_seconds: float | None = None
    uneven: bool = False
    # One rate is stated for all, and need not hold for a track of quite another length.
    shares_rate: bool = False
    # Why there is no rate, if there is more to say than that none is stated.
    no_rate: str = "states no sample rate"
    remedy: str = "Give the rate with --rate HZ"
    # The file holds all channels' first samples, then their second: an array in that order is quicker to fill.
    interleaved: bool = False
    # The magnitude at which the file's number format saturates.
    full_scale: float | None = None
    # All the tracks as 32-bit floats, if the reader has already put them into one array that it can give away.
    whole: Samples | None = None


def from_arrays(arrays: Sequence[NDArray]) -> Fill:
    def fill(rows: list[int], start: int, out: NDArray) -> None:
        for row, target in zip(rows, out, strict=True):
            values = arrays[row][start : start + len(target)]
            target[: len(values)] = values

    return fill


def rate_from_interval(seconds: float, rounding: float = 0.0) -> float | None:
    """The rate for a sample interval. One printed to within `rounding` gives the usual rate that it stands for."""
    if not 1 / MAX_RATE_HZ < seconds < math.inf:
        return None
    rate = float(f"{1 / seconds:.12g}")
    if rate.is_integer() or not 0 < rounding < seconds * RATE_REFINEMENT:
        return rate
    usual = (2**two * 5**five * odd for two in range(21) for five in range(8) for odd in (1, 3, 9, 441))
    nearest = min(usual, key=lambda candidate: abs(candidate - rate))
    return float(nearest) if abs(1 / nearest - seconds) <= rounding else rate


def check_rate(path: Path, stated_hz: float, options: ReadOptions) -> None:
    if options.rate_hz and abs(options.rate_hz / stated_hz - 1) > RATE_REFINEMENT:
        raise InputError(
            f"{path} is sampled at {stated_hz:g} S/s, but --rate says {options.rate_hz:g}. Leave --rate out, or give "
            f"--time-column {NO_TIME} if a column of times is wrong."
        )


def foreign_runs(path: Path, found: list[Contents], options: ReadOptions, kind: SourceKind) -> list[Run]:
    """The first run has the notes of all."""
    identity = int(_fingerprint(path), 16)
    runs = [_run(path, each, options, kind, f"{(identity + n) % 16**12:012x}") for n, each in enumerate(found)]
    notes = list(dict.fromkeys(note for run in runs for note in run.notes))
    return [replace(run, notes=notes if run is runs[0] else []) for run in runs]


def _run(path: Path, contents: Contents, options: ReadOptions, kind: SourceKind, run_id: str) -> Run:
    every = named_apart(contents.tracks)
    rows = chosen_rows(path, every, options)
    notes = contents.notes + ([] if options.channels else _left_out(every, rows))
    tracks = _with_units(path, [every[row] for row in rows], options.units)
    rate = _common_rate(path, tracks, options, f"{contents.no_rate}. {contents.remedy}")
    if contents.uneven:
        log.warning("%s is not evenly sampled. Its times are ignored, so any holes in it go unseen.", path)
    samples = _common_length(path, tracks, rate, notes, is_sure=not contents.shares_rate or bool(options.channels))
    channels, factors = _channels(tracks, options.sensitivity_mv_per_g)
    spans = contents.spans or []
    if sum(end - first for first, end in spans) != samples:
        spans = [(0, samples)]
    # A clock divided down to 6000.6 S/s still cuts windows of 6000 samples.
    rounded = float(f"{rate:.3g}")
    stream = Stream(
        source=kind,
        simulated=contents.simulated,
        rate_hz=rate,
        nominal_rate_hz=rounded if abs(rounded / rate - 1) <= 2e-4 and not rate.is_integer() else rate,
        channels=channels,
        start_time=tracks[0].start_time,
        window_seconds=options.window_seconds or 1.0,
        mains_hz=options.mains_hz,
        run_id=run_id,
    )
    values_before = [0, *accumulate(end - first for first, end in spans)]
    step = VALUES_PER_READ // len(rows)

    scale = np.array([[factor * track.scale] for track, factor in zip(tracks, factors, strict=True)])
    is_scaled = bool((scale != 1).any())

    @np.errstate(over="ignore", invalid="ignore")
    def read_span(first: int, end: int, *, as_stored: bool = True) -> Samples:
        index = bisect_right(spans, first, key=lambda span: span[1])
        start = values_before[index] + first - spans[index][0]
        is_all = as_stored and not is_scaled and rows == list(range(len(every)))
        if is_all and contents.whole is not None and contents.whole.shape[1] == end - first:
            return contents.whole
        order: Literal["C", "F"] = "F" if as_stored and contents.interleaved else "C"
        data = np.empty((len(rows), end - first), np.float32, order)
        for done in range(0, end - first, step if is_scaled else end - first):
            # Scaling comes before the values are rounded to 32 bits.
            values: NDArray = np.empty((len(rows), min(step, end - first - done))) if is_scaled else data
            contents.fill(rows, start + done, values)
            for track, row in zip(tracks, values, strict=True):
                row[max(0, track.samples - start - done) :] = np.nan
            if is_scaled:
                np.multiply(values, scale, out=data[:, done : done + step])
        return data

    def read(first: int, end: int) -> Iterator[Chunk]:
        for index in range(bisect_right(spans, first, key=lambda span: span[1]), len(spans)):
            span_first, span_end = spans[index]
            if span_first >= end:
                return
            stop = min(end, span_end)
            for sample in range(max(first, span_first), stop, step):
                data = read_span(sample, min(sample + step, stop), as_stored=False)
                yield Chunk(stream, sample, data, _clipped(data, contents.full_scale, scale))

    units = [(track.unit, factor) for track, factor in zip(tracks, factors, strict=True)]
    run = Run(stream, spans, read, contents.format, units, notes, contents.cut_short)
    return replace(run, jitter_seconds=contents.jitter_seconds, read_span=read_span)


def _clipped(data: Samples, full_scale: float | None, scale: NDArray) -> NDArray[np.bool_] | None:
    if full_scale is None:
        return None
    limits = (full_scale * scale).astype(np.float32)
    return np.abs(data) >= limits if max(data.max(), -data.min()) >= limits.min() else None


def named_apart(tracks: list[Track]) -> list[Track]:
    seen: Counter[str] = Counter()
    named = []
    for track in tracks:
        name = track.name
        while seen[name]:
            seen[track.name] += 1
            name = f"{track.name} #{seen[track.name]}"
        seen[name] += 1
        named.append(track if name == track.name else replace(track, name=name))
    return named


def chosen_rows(path: Path, tracks: list[Track], options: ReadOptions) -> list[int]:
    tracks = named_apart(tracks)
    rows = [row for row, track in enumerate(tracks) if track.samples and not track.left_out]
    # A track that is left out must be asked for by its name, or by a glob that matches nothing else.
    for found in [set(matching(tracks, selector)) for selector in options.channels]:
        rows = sorted({*rows, *(row for row in found if tracks[row].samples)}) if found.isdisjoint(rows) else rows
    if not rows:
        others = " ".join(_left_out([track for track in tracks if track.samples], []))
        remedy = f" {others} --channels can still name them." if others else ""
        raise InputError(f"{path} holds no time history: it has no channel with samples in it.{remedy}")
    if options.channels:
        try:
            rows = [rows[found] for found in select([tracks[row].name for row in rows], options.channels)]
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
    elif max(tracks[row].samples for row in rows) >= MIN_WINDOW_SAMPLES:
        # Short lists with no rate beside a real signal are its parameters.
        rows = [row for row in rows if tracks[row].rate_hz or tracks[row].samples >= MIN_WINDOW_SAMPLES]
    if len(rows) > MAX_CHANNELS:
        raise InputError(
            f"{path} has {len(rows)} channels ({listed([tracks[row].name for row in rows])}) and the limit is "
            f"{MAX_CHANNELS}. Choose some with --channels."
        )
    return rows


def matching(tracks: list[Track], selector: str) -> list[int]:
    names = enumerate(track.name.casefold() for track in tracks)
    return [row for row, name in names if name == selector.casefold() or fnmatchcase(name, selector.casefold())]


def _left_out(tracks: list[Track], rows: list[int]) -> list[str]:
    names: dict[str, list[str]] = {}
    for row, track in enumerate(tracks):
        if row not in rows and not track.is_the_time:
            names.setdefault(track.left_out or "empty or too short to be a signal", []).append(track.name)
    return [f"Left out, as {reason}: {listed(found)}." for reason, found in names.items()]


def _with_units(path: Path, tracks: list[Track], units: tuple[str, ...]) -> list[Track]:
    if len(units) not in (0, 1, len(tracks)):
        raise InputError(
            f"--units gives {len(units)} units, and {path} has {len(tracks)} channels "
            f"({listed([track.name for track in tracks])}). Give one for all, or one for each."
        )
    return [replace(track, unit=unit) for track, unit in zip(tracks, cycle(units))] or tracks


def _common_rate(path: Path, tracks: list[Track], options: ReadOptions, no_rate: str) -> float:
    rates = [track.rate_hz for track in tracks if track.rate_hz]
    if rates and (max(rates) / min(rates) > 1 + 1e-6 or (len(rates) < len(tracks) and not options.rate_hz)):
        found = [f"{t.name} at {f'{t.rate_hz:g} S/s' if t.rate_hz else 'no stated rate'}" for t in tracks]
        raise InputError(f"{path} has mixed rates: {listed(found)}. Choose channels of one rate with --channels.")
    if rates:
        check_rate(path, rates[0], options)
    elif not options.rate_hz:
        raise InputError(f"{path} {no_rate}.")
    return float(options.rate_hz or rates[0])


def _common_length(path: Path, tracks: list[Track], rate: float, notes: list[str], *, is_sure: bool) -> int:
    starts = [track.start_time for track in tracks if track.start_time]
    if starts and max(starts) - min(starts) > max(MAX_START_DIFFERENCE_SECONDS, 1 / rate):
        found = [f"{track.name} at {track.start_time - min(starts):g} s" for track in tracks if track.start_time]
        raise InputError(
            f"{path} has channels that start at different times: {listed(found)}. Choose channels that were "
            "recorded together with --channels."
        )
    longest, shortest = max(track.samples for track in tracks), min(track.samples for track in tracks)
    if shortest < longest:
        lengths = listed([f"{track.name} has {track.samples}" for track in tracks])
        if shortest < 0.9 * longest and not (is_sure and all(track.rate_hz for track in tracks)):
            raise InputError(f"{path} has channels of different lengths: {lengths}. Choose some with --channels.")
        notes.append(f"The channels differ in length ({lengths}). What the shorter ones lack reads as missing.")
    return longest


def _channels(tracks: list[Track], mv_per_g: float | None) -> tuple[tuple[Channel, ...], list[float]]:
    channels, factors = [], []
    for track in tracks:
        unit, factor, role = standard_unit(track.unit)
        if unit == "V" and (volts_per_g := mv_per_g / 1000 if mv_per_g else track.volts_per_g):
            channels.append(Channel(track.name, "g", "vibration", volts_per_g))
            factors.append(factor / volts_per_g)
        else:
            channels.append(Channel(track.name, unit, role))
            factors.append(factor)
    if not any(channel.role == "vibration" for channel in channels):
        # The methods analyse the vibration channels. With none, the volts or amperes are the signal, in their unit.
        channels = [c if c.role == "temperature" else replace(c, role="vibration") for c in channels]
    return tuple(channels), factors


def _fingerprint(path: Path) -> str:
    """The same for a copy of the file, wherever it lies."""
    size = path.stat().st_size
    digest = hashlib.blake2b(str(size).encode(), digest_size=6)
    with path.open("rb") as file:
        for position in (0, size // 2, max(0, size - 16_384)):
            file.seek(position)
            digest.update(file.read(16_384))
    return digest.hexdigest()


def listed(items: list[str], most: int = 8) -> str:
    return ", ".join(items[:most]) + (f" and {len(items) - most} more" if len(items) > most else "")
