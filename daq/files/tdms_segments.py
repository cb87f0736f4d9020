"""Opens a TDMS file of many segments quickly, and reads any part of a channel in bounded memory.

npTDMS parses the header of every segment, and loads a whole chunk to return any part of it. A logger writes thousands
of segments with the same header, and a program that saves all at once writes a gigabyte as one chunk. So npTDMS is
shown each header just once, and we fetch the values from the positions that it has parsed. That uses its private
attributes, so pyproject.toml bounds its version and a test compares the two ways.
"""

import io
import struct
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from nptdms import TdmsFile
from nptdms.base_segment import RawChannelDataChunk
from nptdms.common import toc_properties
from numpy.typing import NDArray

from humwatch.daq.files.spliced import Spliced

LEAD_IN_BYTES = 28
VALUES_PER_MAP = 1 << 22


@dataclass
class _Series:
    """Segments in a row whose headers are the same."""

    position: int
    size: int
    count: int = 1


class _Piece(NamedTuple):
    """Blocks of a channel's values that lie at even distances."""

    first: int
    position: int
    # Blocks, and the values in each.
    shape: tuple[int, int]
    strides: tuple[int, int]
    dtype: np.dtype


class Segments:
    def __init__(self, stored: BinaryIO) -> None:
        """`stored` is best unbuffered. Given an open file, npTDMS ignores any .tdms_index, which may be stale."""
        self._stored, self._series = stored, _series_in(stored)
        once = Spliced(stored, [(series.position, series.position + series.size) for series in self._series])
        # Its channels have all their properties, but only some of their values.
        self.file = TdmsFile.open(io.BufferedReader(once))
        self._segments = list(zip(self.file._reader._segments, self._series, strict=False))
        self._pieces: dict[str, list[_Piece] | None] = {}

    def length(self, channel: Any) -> int:
        repeated = ((segment, series.count - 1) for segment, series in self._segments if series.count > 1)
        return len(channel) + sum(more * sum(_counts(segment, channel.path)) for segment, more in repeated)

    def fill(self, channel: Any, start: int, out: NDArray) -> None:
        if channel.path not in self._pieces:
            is_plain = channel.scaler_data_types is None and channel.dtype.kind != "M"
            self._pieces[channel.path] = self._pieces_of(channel.path) if is_plain else None
        if (pieces := self._pieces[channel.path]) is None:
            values = self._whole[channel.group_name][channel.name][start : start + len(out)]
            out[: len(values)] = seconds_of(values) if values.dtype.kind == "M" else values
            return
        for done in range(0, len(out), VALUES_PER_MAP):
            target = out[done : done + VALUES_PER_MAP]
            if channel._scaling is None:
                self._copy(pieces, start + done, target)
            else:
                raw = np.zeros(len(target), pieces[0].dtype.newbyteorder("="))
                self._copy(pieces, start + done, raw)
                target[:] = channel._scale_data(RawChannelDataChunk.channel_data(raw))

    @cached_property
    def _whole(self) -> Any:
        """For the channels that only npTDMS can decode: time stamps, and the raw data of DAQmx."""
        size = self._series[-1].position + self._series[-1].size * self._series[-1].count
        return TdmsFile.open(io.BufferedReader(Spliced(self._stored, [(0, size)])))

    def _copy(self, pieces: list[_Piece], start: int, out: NDArray) -> None:
        # The map is dropped on return, so the pages that it has touched do not add up.
        mapped = np.memmap(self._stored, mode="r")
        for index in range(bisect_right(pieces, start, key=lambda piece: piece.first) - 1, len(pieces)):
            first, position, shape, strides, dtype = pieces[index]
            if first >= start + len(out):
                break
            blocks = np.ndarray(shape, dtype, mapped, position, strides)
            at, end = max(0, start - first), min(blocks.size, start + len(out) - first)
            while at < end:
                block, offset = divmod(at, shape[1])
                whole = 0 if offset else (end - at) // shape[1]
                part = blocks[block : block + whole] if whole else blocks[block, offset : offset + end - at]
                out[first + at - start :][: part.size].reshape(part.shape)[:] = part
                at += part.size

    def _pieces_of(self, path: str) -> list[_Piece]:
        pieces, first = [], 0
        for segment, series in self._segments:
            found = list(_placed(segment, path))
            if len(found) == 1 and found[0].shape[0] == 1:
                found = [
                    found[0]._replace(
                        shape=(series.count, found[0].shape[1]), strides=(series.size, found[0].strides[1])
                    )
                ]
            else:
                found = [p._replace(position=p.position + n * series.size) for n in range(series.count) for p in found]
            for piece in found:
                pieces.append(piece._replace(first=first, position=series.position + piece.position))
                first += piece.shape[0] * piece.shape[1]
        return pieces


def seconds_of(times: Any) -> Any:
    return (times - np.datetime64(0, "s")) / np.timedelta64(1, "s")


def _series_in(stored: BinaryIO) -> list[_Series]:
    size, position, header = stored.seek(0, io.SEEK_END), 0, b""
    found: list[_Series] = []
    while position < size:
        stored.seek(position)
        start = stored.read(max(len(header), LEAD_IN_BYTES))
        if start == header and position + found[-1].size <= size:
            found[-1].count += 1
            position += found[-1].size
            continue
        length = metadata = size
        if len(start) >= LEAD_IN_BYTES and start.startswith(b"TDSm"):
            length, metadata = struct.unpack_from(
                ">QQ" if start[4] & toc_properties["kTocBigEndian"] else "<QQ", start, 12
            )
        # Whatever is cut or damaged runs to the end of the file, for npTDMS to judge.
        found.append(_Series(position, min(LEAD_IN_BYTES + length, size - position)))
        stored.seek(position)
        header = stored.read(LEAD_IN_BYTES + metadata) if metadata <= length < size - position else b""
        position += found[-1].size
    return found


def _counts(segment: Any, path: str) -> list[int]:
    """The channel's values in the segment's whole chunks, and in a last one that is cut short."""
    values = sum(stored.number_values for stored in segment.ordered_objects if stored.has_data and stored.path == path)
    short = segment.final_chunk_lengths_override
    return [values * (segment.num_chunks - (short is not None)), (short or {}).get(path, 0)]


def _placed(segment: Any, path: str) -> Iterator[_Piece]:
    """Positions count from the segment's start."""
    whole, short = _counts(segment, path)
    if not whole + short:
        return
    objects = [stored for stored in segment.ordered_objects if stored.has_data]
    before = objects[: [stored.path for stored in objects].index(path)]
    ours, position = objects[len(before)], segment.data_position - segment.position
    order = ">" if segment.toc_mask & toc_properties["kTocBigEndian"] else "<"
    dtype = np.dtype(ours.data_type.nptype).newbyteorder(order)
    if segment.toc_mask & toc_properties["kTocInterleavedData"]:
        offset, stride = (sum(stored.data_type.size for stored in some) for some in (before, objects))
        yield _Piece(0, position + offset, (1, whole + short), (0, stride), dtype)
        return
    offset, chunk_size = (sum(stored.data_size for stored in some) for some in (before, objects))
    if chunks := whole // ours.number_values:
        yield _Piece(0, position + offset, (chunks, ours.number_values), (chunk_size, dtype.itemsize), dtype)
    if short:
        lengths = segment.final_chunk_lengths_override
        offset = chunks * chunk_size + sum(lengths.get(stored.path, 0) * stored.data_type.size for stored in before)
        yield _Piece(0, position + offset, (1, short), (0, dtype.itemsize), dtype)
