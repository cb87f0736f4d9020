"""WAV files, through soundfile. Integer samples are read as fractions of full scale, which is no unit."""

from contextlib import ExitStack
from pathlib import Path

import soundfile
from numpy.typing import NDArray

from daq.files.options import ReadOptions
from daq.files.tracks import Contents, Track

BITS = {"PCM_S8": 8, "PCM_U8": 8, "PCM_16": 16, "PCM_24": 24, "PCM_32": 24}


def read(path: Path, resources: ExitStack, options: ReadOptions) -> Contents:
    file = resources.enter_context(soundfile.SoundFile(path))

    def values(rows: list[int], start: int, stop: int) -> list[NDArray]:
        file.seek(start)
        frames = file.read(stop - start, "float32", always_2d=True)
        return [frames[:, row] for row in rows]

    tracks = [Track(f"ch{row + 1}", file.frames, rate_hz=float(file.samplerate)) for row in range(file.channels)]
    full_scale = 1 - 2.0 ** (1 - BITS[file.subtype]) if file.subtype in BITS else None
    return Contents("WAV", tracks, values, full_scale=full_scale)
