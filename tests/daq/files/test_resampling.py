from contextlib import closing

import numpy as np
import pytest

from humwatch.daq.files.options import ReadOptions
from humwatch.daq.files.source import FileSource
from humwatch.daq.recording.writer import write_recording
from humwatch.daq.stream import Channel, Chunk, Stream


def test_any_part_reads_as_in_the_whole_and_a_gap_stays_a_gap(tmp_path):
    stream = Stream("ni", False, 3000, 3000, (Channel("x", "g"),), start_time=1e9)
    samples = np.sin(2 * np.pi * 50 * np.arange(12_000) / 3000).astype(np.float32)[None]
    write_recording(tmp_path / "a.tdms", [Chunk(stream, 0, samples[:, :5000]), Chunk(stream, 7001, samples[:, 7001:])])
    with closing(FileSource(tmp_path / "a.tdms", ReadOptions(resample_hz=2000))) as source:
        (run,) = source.runs
        before, after = run.read(0, run.end_sample)
        (part,) = run.read(5001, 6000)
    assert run.spans == [(0, 3332), (4668, 8000)] == [(its.first_sample, its.end_sample) for its in (before, after)]
    assert part.data[0] == pytest.approx(np.sin(2 * np.pi * 50 * np.arange(5001, 6000) / 2000), abs=1e-3)
    assert part.data == pytest.approx(after.data[:, 5001 - 4668 : 6000 - 4668], abs=1e-4)
