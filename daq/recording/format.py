"""The bytes of a recording: TDMS segments in a fixed layout, so that a damaged file can be read around the damage.

A file is one header segment, any number of blocks, and an ending. Each block holds consecutive samples of one
window, with the counter of the first and checksums. Other TDMS readers see these objects:

- The root has `source`, `simulated`, `run_id`, `ending` (`stopped`, `continued`, or absent if cut short), and
  `humwatch`, which holds the format's version, a CRC-32 and the stream's description as JSON.
- `Signals/NAME` has float32 samples, with `unit_string`, `wf_start_time`, `wf_increment`, `role`, `volts_per_unit` and
  `offset_volts`. In version 3, which is for captures, a temperature has one value for each block.
- `Blocks/first_sample` and `Blocks/samples` are each block's sample counter and length.
- `Blocks/data_crc32` checks each block's samples and clip marks, and `Blocks/head_crc32` the three values before it.
- `Blocks/clip_marks` has, for each block, a count and then the positions where clipping starts and stops, with the
  channels laid end to end. From version 2, a window's first block adds the bits of two float32 for each tag: its
  value and its age in seconds, or NaN.
"""

import json
import struct
import zlib
from dataclasses import asdict, dataclass
from functools import lru_cache
from typing import Any, BinaryIO, Literal

import numpy as np

from humwatch.daq.errors import InputError
from humwatch.daq.stream import Channel, Chunk, Stream
from humwatch.daq.tags.tag import Reading, Tag, readings_at

# Version 2 added tags, and 3 slow channels. A file is written in the lowest version that can hold it.
VERSION, VERSION_WITH_TAGS, VERSION_WITHOUT_TAGS = 3, 2, 1
CAPTURES_SUFFIX = "_captures.tdms"
PROPERTY = "humwatch"
SIGNALS, BLOCKS = "Signals", "Blocks"
MAX_HEADER_BYTES = 1_000_000

# Tag, table of contents, TDMS version, bytes to the next segment, bytes to the raw data.
LEAD_IN = struct.Struct("<4sIIQQ")
# First sample, samples, checksum of the data, checksum of these three.
BLOCK_HEAD = struct.Struct("<qIII")
_METADATA_ONLY, _WITH_DATA, _TDMS_VERSION = 0b0110, 0b1110, 4713
BLOCK_MARK = struct.pack("<4sII", b"TDSm", _WITH_DATA, _TDMS_VERSION)
_INT32, _INT64, _UINT32, _FLOAT32, _FLOAT64, _STRING, _TIMESTAMP = 3, 4, 7, 9, 10, 0x20, 0x44
_NO_DATA = b"\xff" * 4
_SECONDS_FROM_1904_TO_1970 = 2_082_844_800

# "continued": the run goes on in the next file. A file with no ending was cut short.
Ending = Literal["stopped", "continued"]


@dataclass(frozen=True)
class Header:
    stream: Stream
    # The file's place in its folder, which no clock decides.
    number: int = 0
    # The name that the recorder gave a routine file. Retention removes no other file, nor a renamed one.
    routine_name: str | None = None
    # The channels of which a block holds only the mean.
    slow_rows: tuple[int, ...] = ()

    @property
    def holds_captures(self) -> bool:
        return (self.routine_name or "").endswith(CAPTURES_SUFFIX)


def _text(text: str) -> bytes:
    encoded = text.encode(errors="replace")
    return struct.pack("<I", len(encoded)) + encoded


def _path(*names: str) -> bytes:
    return _text("/" + "/".join("'" + name.replace("'", "''") + "'" for name in names))


def _value(value: str | int | float | bytes) -> bytes:
    if isinstance(value, str):
        return struct.pack("<I", _STRING) + _text(value)
    if isinstance(value, int):
        return struct.pack("<Ii", _INT32, value)
    return value if isinstance(value, bytes) else struct.pack("<Id", _FLOAT64, value)


def _timestamp(utc: float) -> bytes:
    seconds, fraction = divmod(utc, 1)
    return struct.pack("<IQq", _TIMESTAMP, int(fraction * 2**64) % 2**64, int(seconds) + _SECONDS_FROM_1904_TO_1970)


def _described(path: bytes, properties: dict[str, Any]) -> bytes:
    stated = [_text(name) + _value(value) for name, value in properties.items() if value is not None]
    return path + _NO_DATA + struct.pack("<I", len(stated)) + b"".join(stated)


def _lead(contents: int, objects: list[bytes], data_bytes: int = 0) -> bytes:
    metadata = struct.pack("<I", len(objects)) + b"".join(objects)
    return LEAD_IN.pack(b"TDSm", contents, _TDMS_VERSION, len(metadata) + data_bytes, len(metadata)) + metadata


def header_to_json(header: Header) -> dict[str, Any]:
    stream = {key: value for key, value in asdict(header.stream).items() if key != "tags" or value}
    fields = {key: value for key, value in asdict(header).items() if key != "slow_rows" or value}
    return fields | {"stream": json.dumps(stream)}


def header_from_json(fields: dict[str, Any]) -> Header:
    slow_rows = tuple(map(int, fields.get("slow_rows", ())))
    return Header(_stream_from(fields["stream"]), int(fields["number"]), fields["routine_name"], slow_rows)


@lru_cache(maxsize=256)
def _stream_from(text: str) -> Stream:
    fields = json.loads(text)
    channels, tags = (Channel(**its) for its in fields["channels"]), (Tag(**its) for its in fields.get("tags", ()))
    return Stream(**fields | {"channels": tuple(channels), "tags": tuple(tags)})


def encode_header(header: Header, first_sample: int) -> bytes:
    stream = header.stream
    body = json.dumps(header_to_json(header))
    version = VERSION if header.slow_rows else VERSION_WITH_TAGS if stream.tags else VERSION_WITHOUT_TAGS
    root = {
        PROPERTY: f"{version} {zlib.crc32(body.encode()):08x} {body}",
        "source": stream.source,
        "simulated": int(stream.simulated),
        "run_id": stream.run_id,
    }
    objects = [_described(_path(), root), _described(_path(SIGNALS), {})]
    for row, channel in enumerate(stream.channels):
        step = max(1, stream.window_samples) if row in header.slow_rows else 1
        properties = {
            "unit_string": channel.unit,
            "wf_start_time": _timestamp(stream.time_of(first_sample)),
            "wf_start_offset": 0.0,
            "wf_increment": step / stream.rate_hz,
            "wf_samples": stream.window_samples // step,
            "role": channel.role,
            "volts_per_unit": None if channel.volts_per_unit is None else float(channel.volts_per_unit),
            "offset_volts": float(channel.offset_volts),
        }
        objects.append(_described(_path(SIGNALS, channel.name), properties))
    return _lead(_METADATA_ONLY, [*objects, _described(_path(BLOCKS), {})])


def read_header(file: BinaryIO) -> Header | None:
    """Leaves the file at its first block. None if this is no recording of ours, or its header is damaged."""
    lead = file.read(LEAD_IN.size)
    if len(lead) < LEAD_IN.size:
        return None
    tag, contents, _, length, _ = LEAD_IN.unpack(lead)
    if tag != b"TDSm" or contents != _METADATA_ONLY or length > MAX_HEADER_BYTES:
        return None
    metadata = file.read(length)
    _, _, rest = metadata.partition(_text(PROPERTY) + struct.pack("<I", _STRING))
    try:
        version, checksum, body = rest[4 : 4 + int.from_bytes(rest[:4], "little")].split(b" ", 2)
        if len(metadata) < length or int(checksum, 16) != zlib.crc32(body):
            return None
        if int(version) <= VERSION:
            return header_from_json(json.loads(body))
    except (ValueError, KeyError, TypeError):
        return None
    raise InputError(
        f"{file.name} is a recording of format {int(version)}, and this humwatch reads up to format {VERSION}. "
        "Upgrade humwatch."
    )


@lru_cache(maxsize=64)
def _block_lead(names: tuple[str, ...], samples: int, marks: int, slow_rows: tuple[int, ...] = ()) -> bytes:
    counts = [1 if row in slow_rows else samples for row in range(len(names))]
    columns = [
        (_path(BLOCKS, "first_sample"), _INT64, 1),
        *((_path(BLOCKS, name), _UINT32, 1) for name in ("samples", "data_crc32", "head_crc32")),
        *((_path(SIGNALS, name), _FLOAT32, count) for name, count in zip(names, counts, strict=True)),
        (_path(BLOCKS, "clip_marks"), _UINT32, marks),
    ]
    objects = [path + struct.pack("<IIIQI", 20, kind, 1, count, 0) for path, kind, count in columns]
    return _lead(_WITH_DATA, objects, BLOCK_HEAD.size + 4 * (sum(counts) + marks))


def block_lead_bytes(stream: Stream) -> int:
    """The bytes before a block's head, the same for every block of a stream."""
    return len(_block_lead(tuple(channel.name for channel in stream.channels), 0, 0))


def encode_block(chunk: Chunk, slow_rows: tuple[int, ...] = ()) -> bytes:
    # Clip marks are a count, then the positions in the flattened samples where clipping starts and stops.
    marks = bytes(4)
    if chunk.clipped is not None and chunk.clipped.any():
        edges = np.flatnonzero(np.diff(chunk.clipped.ravel(), prepend=False, append=False))
        marks = np.concatenate([[len(edges)], edges]).astype("<u4").tobytes()
    # The block that starts a window ends with each tag's value and age. A column of their own would cost every block.
    if chunk.tags and chunk.first_sample % max(1, chunk.stream.window_samples) == 0:
        marks += np.array(readings_at(chunk.tags, 0), "<f4").tobytes()
    with np.errstate(invalid="ignore"):
        rows = [its.mean(dtype=float) if row in slow_rows else its for row, its in enumerate(chunk.data)]
    data, samples = b"".join(np.asarray(its, "<f4").tobytes() for its in rows), chunk.data.shape[1]
    head = struct.pack("<qII", chunk.first_sample, samples, zlib.crc32(marks, zlib.crc32(data)))
    lead = _block_lead(tuple(channel.name for channel in chunk.stream.channels), samples, len(marks) // 4, slow_rows)
    return b"".join([lead, head, struct.pack("<I", zlib.crc32(head)), data, marks])


def decode_block_head(head: bytes) -> tuple[int, int, int] | None:
    """First sample, samples and the data's checksum, or None if damaged."""
    if len(head) < BLOCK_HEAD.size:
        return None
    first_sample, samples, data_checksum, checksum = BLOCK_HEAD.unpack(head)
    return (first_sample, samples, data_checksum) if checksum == zlib.crc32(head[:-4]) else None


def decode_block(
    stream: Stream, first_sample: int, samples: int, payload: bytearray, slow_rows: tuple[int, ...] = ()
) -> Chunk:
    shape = len(stream.channels), samples
    for row in sorted(slow_rows):
        mean = slice(4 * row * samples, 4 * row * samples + 4)
        payload[mean] = payload[mean] * samples
    data = np.frombuffer(payload, "<f4", shape[0] * samples).reshape(shape)
    marks = np.frombuffer(payload, "<u4", offset=data.nbytes)
    edges, pairs = marks[1 : 1 + marks[0]], marks[1 + marks[0] :].view("<f4").reshape(-1, 2)
    tags = ((0, tuple(Reading.of(*pair) for pair in pairs.tolist())),) if len(pairs) else ()
    if not len(edges):
        return Chunk(stream, first_sample, data, None, tags)
    flips = np.zeros(data.size + 1, np.bool_)
    flips[edges] = True
    return Chunk(stream, first_sample, data, np.logical_xor.accumulate(flips[:-1]).reshape(shape), tags)


def encode_ending(ending: Ending) -> bytes:
    return _lead(_METADATA_ONLY, [_described(_path(), {"ending": ending})])


ENDINGS: dict[Ending, bytes] = {"stopped": encode_ending("stopped"), "continued": encode_ending("continued")}
