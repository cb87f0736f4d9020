"""WAV, FLAC, MP3 and Ogg files, through soundfile. Integer samples are fractions of full scale, which is no unit."""

import io
import json
import re
import struct
from contextlib import ExitStack
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import soundfile
from numpy.typing import NDArray

from humwatch.daq.errors import InputError
from humwatch.daq.files.limits import check_size
from humwatch.daq.files.options import ReadOptions
from humwatch.daq.files.spliced import Spliced
from humwatch.daq.files.tracks import VALUES_PER_READ, Contents, Track, from_arrays

BITS = {"PCM_S8": 8, "PCM_U8": 8, "PCM_16": 16, "PCM_24": 24, "PCM_32": 24}
BYTES = {"PCM_U8": 1, "ULAW": 1, "ALAW": 1, "PCM_16": 2, "PCM_24": 3, "PCM_32": 4, "FLOAT": 4, "DOUBLE": 8}
LOSSY = {"MP3": "MP3", "OGG": "Ogg"}
MAX_LOSSY_BYTES = 1_000_000_000
MAX_LOSSY_HOURS = 24
# An MP3 frame leans on those before it, so after a jump the decoder needs this long to settle.
SETTLING_SAMPLES = 16_384
# An MP3's frames differ in size by at most this factor.
BITRATE_RANGE = 40
JOINED = "holds several recordings end to end, of which only the first would be read. Convert it to WAV."
CUT_SHORT = "The file was cut short: it ends before its writer had finished."


class _Sound(soundfile.SoundFile):
    def seekable(self) -> bool:
        """Otherwise soundfile seeks after every read, which puts a click into an MP3."""
        return False


def read(path: Path, resources: ExitStack, options: ReadOptions) -> list[Contents]:
    stored = resources.enter_context(path.open("rb"))
    file = resources.enter_context(_Sound(path))
    format, frames, notes, comment = LOSSY.get(file.format, "WAV"), file.frames, [], file.comment
    found = re.search(r"^data : (\d+) \(should be (\d+)\)", file.extra_info, re.MULTILINE)
    # A writer that streams leaves the largest number where the length belongs.
    cut_short = bool(found and int(found[2]) < int(found[1]) < 2**31 - 4096)
    decoded = None
    if file.format in LOSSY:
        check_size(path, MAX_LOSSY_BYTES, format)
        if frames > MAX_LOSSY_HOURS * 3600 * file.samplerate:
            raise InputError(f"{path} declares over {MAX_LOSSY_HOURS} hours, the limit for {format}. Split it.")
        notes.append(f"{format} is lossy: it drops faint lines and high frequencies. Record as WAV where you can.")
    if file.format == "OGG":
        first = stored.read(18)
        stored.seek(max(0, path.stat().st_size - (1 << 16)))
        # Each page has the serial number of its stream, and the last carries a flag.
        pages = re.findall(rb"(?s)OggS\x00([\x00-\x07]).{8}(.{4})", stored.read())
        if any(serial != first[14:] for _, serial in pages):
            raise InputError(f"{path} {JOINED}")
        cut_short = not any(ord(flags) & 4 for flags, _ in pages)
    elif file.format == "MP3":
        states_length = _states_length(path, stored)
        if not states_length:
            # The decoder stops at a length that it guesses from the file's size, so the file is made to look larger.
            size = path.stat().st_size
            file = resources.enter_context(_Sound(Spliced(stored, [(0, BITRATE_RANGE * size), (0, size)])))
        frames, decoded = _decoded(file, keep=options.in_memory and states_length)
        cut_short = states_length and frames < file.frames
    elif unfinished := _past_the_header(stored, file):
        file = resources.enter_context(unfinished)
        notes.append(
            f"The header was never finished: it declares {frames:,} samples, and all {file.frames:,} are read."
        )
        frames = file.frames

    tracks = [Track(f"ch{row + 1}", frames, rate_hz=float(file.samplerate)) for row in range(file.channels)]
    contents = Contents(
        format,
        tracks,
        _Frames(path, file).fill if decoded is None else from_arrays(list(decoded.T)),
        notes=notes + [CUT_SHORT] * cut_short,
        cut_short=cut_short,
        interleaved=True,
        full_scale=1 - 2.0 ** (1 - BITS[file.subtype]) if file.subtype in BITS else None,
    )
    if comment.startswith('{"humwatch": 1,'):
        _restore(contents, json.loads(comment))
    return [contents]


class _Frames:
    def __init__(self, path: Path, file: _Sound) -> None:
        self._path, self._file, self._position = path, file, -1

    def fill(self, rows: list[int], start: int, out: NDArray) -> None:
        file = self._file
        if start != self._position:
            settling = min(start, SETTLING_SAMPLES) if file.format == "MP3" else 0
            file.seek(start - settling)
            file.read(settling, "float32")
        self._position = start + out.shape[1]
        if rows == list(range(file.channels)) and out.T.flags.c_contiguous:
            self._read_into(out.T)
            return
        step = VALUES_PER_READ // file.channels
        for done in range(0, out.shape[1], step):
            frames = self._read_into(np.empty((min(step, out.shape[1] - done), file.channels), np.float32))
            for row, target in zip(rows, out, strict=True):
                target[done : done + step] = frames[:, row]

    def _read_into(self, frames: NDArray) -> NDArray:
        if len(self._file.read(out=frames)) < len(frames):
            raise InputError(f"{self._path} is damaged: it holds fewer samples than it declares.")
        return frames


def _states_length(path: Path, stored: BinaryIO) -> bool:
    """An MP3's first frame may state it, and the decoder stops there whatever follows."""
    tag, size = stored.read(10), path.stat().st_size
    start = stored.seek(sum(byte << 7 * n for n, byte in enumerate(tag[:5:-1])) if tag.startswith(b"ID3") else 0)
    head = stored.read(1 << 16)
    if found := re.search(rb"(?s)(?:Xing|Info)\0\0\0[\x03\x07\x0b\x0f].{4}(.{4})", head):
        stored.seek(max(0, size - 512))
        is_tagged = re.search(rb"APETAGEX|LYRICS", stored.read())
        if size - start - found.start() - int.from_bytes(found[1], "big") > 1024 and not is_tagged:
            raise InputError(f"{path} {JOINED}")
    return re.search(rb"Xing|Info|VBRI", head) is not None


def _decoded(file: _Sound, *, keep: bool) -> tuple[int, NDArray | None]:
    """Only decoding tells how many samples an MP3 holds."""
    if keep and file.frames * file.channels <= 256 * VALUES_PER_READ:
        frames = file.read(file.frames, "float32", always_2d=True)
        return len(frames), frames
    count, block = 0, np.empty((VALUES_PER_READ // file.channels, file.channels), np.float32)
    while more := len(file.read(out=block)):
        count += more
    return count, None


def _past_the_header(stored: BinaryIO, file: _Sound) -> _Sound | None:
    """All samples of a WAV that goes on past its declared length, as when the recorder lost power."""
    size = stored.seek(0, io.SEEK_END)
    stored.seek(0)
    if stored.read(12)[:4] not in (b"RIFF", b"RF64") or file.subtype not in BYTES:
        return None
    while len(header := stored.read(8)) == 8 and not header.startswith(b"data"):
        stored.seek((int.from_bytes(header[4:], "little") + 1) // 2 * 2, io.SEEK_CUR)
    start, declared = stored.tell(), file.frames * file.channels * BYTES[file.subtype]
    stored.seek(end := start + declared)
    # What may rightly follow the samples: a pad byte, and then another chunk, a tag or zeros.
    rest = stored.read(4096)
    for following in (rest, rest[1:]):
        if len(following) < 64 or following.startswith((b"TAG", b"ID3")) or (declared and not any(following)):
            return None
        name, length = struct.unpack_from("<4sI", following)
        if re.fullmatch(rb"[\w ]{4}", name) and length <= size - end:
            return None
    samples = Spliced(stored, [(start, size)])
    return _Sound(samples, "r", file.samplerate, file.channels, file.subtype, "LITTLE", "RAW")


def _restore(contents: Contents, facts: dict[str, Any]) -> None:
    """What `humwatch export` put in the comment. An editor may have changed the samples and kept the comment."""
    contents.simulated = facts["simulated"]
    if len(facts["channels"]) == len(contents.tracks) and round(facts["rate_hz"]) == contents.tracks[0].rate_hz:
        contents.tracks = [
            Track(name, contents.tracks[0].samples, unit, facts["rate_hz"], facts["start_time"])
            for name, unit in zip(facts["channels"], facts["units"], strict=True)
        ]
