"""Tags through the cutter, the wire, the recorder and an incident's copy."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nptdms import TdmsFile

from humwatch.daq.acquisition.fetch import Archive, fetched
from humwatch.daq.acquisition.messages import Piece
from humwatch.daq.errors import InputError
from humwatch.daq.files.options import ReadOptions
from humwatch.daq.files.source import FileSource, read_windows
from humwatch.daq.net.signals import Delivery, WindowMessage
from humwatch.daq.net.wire import decode, encode, envelope_of
from humwatch.daq.recording.recorder import Recorder
from humwatch.daq.recording.settings import RecordingSettings
from humwatch.daq.recording.writer import write_recording
from humwatch.daq.stream import Channel, Chunk, Stream
from humwatch.daq.tags.tag import Reading, Tag
from humwatch.daq.windowing import windows_of

TAGS = Tag("load", "load", "A", 30.0), Tag("Öl", "temperature", "degC", 5.0)
STREAM = Stream("ni", False, 200.0, 200.0, (Channel("x", "g"),), 1.8e9, tags=TAGS)
DELIVERY = Delivery(session="s", sequence=0, live=True, read_at=0)
READINGS = st.one_of(st.just(Reading()), st.builds(Reading.of, st.floats(), st.floats(0, 1e9)))
# Each chunk: the samples lost before it, its length, whether it clips, and its readings.
PLANS = st.lists(
    st.tuples(st.sampled_from([0] * 6 + [30]), st.integers(1, 450), st.booleans(), st.tuples(READINGS, READINGS)),
    min_size=4,
    max_size=12,
)
STEADY = [(0, 20, False, (Reading.of(step / 3, 0.1), Reading())) for step in range(100)]


def chunks_from(plan, stream=STREAM):
    chunks, end = [], 0
    for lost, count, clips, readings in plan:
        data = np.arange(end + lost, end := end + lost + count, dtype=np.float32)[None]
        chunks.append(Chunk(stream, end - count, data, data % 3 == 0 if clips else None, ((0, readings),)))
    return chunks


def seen(windows):
    """`repr` tells every bit of a float, the sign of zero too."""
    return [(its.index, its.stream.tags, repr(its.tags), its.clipped, its.data.tobytes()) for its in windows]


def sent(content):
    return decode(encode(envelope_of("any", content))).read(type(content))


@given(PLANS)
def test_every_path_gives_a_window_the_readings_of_its_first_sample(tmp_path_factory, plan):
    folder, chunks = tmp_path_factory.mktemp("tags"), chunks_from(plan)
    live = list(windows_of(chunks))
    for window in (window for window in live if window.data.size):
        first = next(chunk for chunk in chunks if window.first_sample < chunk.end_sample)
        assert window.tags == first.tags[0][1]
    assert seen(sent(WindowMessage.of(window, DELIVERY)).window for window in live) == seen(live)

    with closing(Recorder(folder / "all", RecordingSettings(file_seconds=2, keep_free_gb=0), wait=True)) as recorder:
        for chunk in chunks:
            recorder.write(chunk)
    assert seen(read_windows(folder / "all")) == seen(live)
    pieces = fetched(lambda wanted: sent(Archive(folder / "all").fetch(wanted)), STREAM.run_id, 0, 10**6)
    write_recording(folder / "fetched.tdms", pieces)
    assert seen(read_windows(folder / "fetched.tdms")) == seen(live)


def test_a_seek_and_another_window_length_keep_the_tags(tmp_path):
    with closing(Recorder(tmp_path, RecordingSettings(keep_free_gb=0), wait=True)) as recorder:
        for chunk in (chunks := chunks_from(STEADY)):
            recorder.write(chunk)
    live = list(windows_of(chunks))
    with closing(FileSource(tmp_path, ReadOptions(window_seconds=0.5))) as source:
        source.seek(3.5)
        assert [window.tags for window in windows_of(iter(source.read, None))][:3] == [live[i].tags for i in (3, 4, 4)]


def test_a_tag_costs_eight_bytes_a_window_and_a_run_without_any_stays_version_1(tmp_path):
    def size(name, chunks):
        write_recording(tmp_path / name, chunks)
        return (tmp_path / name).stat().st_size

    tagged = chunks_from(STEADY)
    plain = [replace(chunk, stream=replace(STREAM, tags=()), tags=()) for chunk in tagged]
    five_windows = size("tagged.tdms", tagged) - size("half.tdms", tagged[:50])
    assert five_windows - (size("plain.tdms", plain) - size("plain-half.tdms", plain[:50])) == 5 * 2 * 8
    old, new = (TdmsFile.read(tmp_path / name) for name in ("plain.tdms", "tagged.tdms"))
    assert (old.properties["humwatch"][0], new.properties["humwatch"][0]) == ("1", "2")
    assert "tags" not in old.properties["humwatch"]
    np.testing.assert_array_equal(new["Signals"]["x"][:], np.arange(2000))


@pytest.mark.parametrize("readings", [(Reading(),), (Reading(np.nan, 0), Reading()), (Reading(1e39, 0), Reading())])
def test_readings_that_do_not_fit_are_refused_on_the_wire(readings):
    [chunk] = chunks_from([(0, 200, False, readings)])
    for content in (Piece.of(chunk), WindowMessage.of(next(windows_of([chunk])), DELIVERY)):
        with pytest.raises(InputError, match="readings do not fit"):
            sent(content)
