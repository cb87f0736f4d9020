import shutil
import subprocess
import sys
import threading
import time
from dataclasses import replace
from types import SimpleNamespace

import pytest

from humwatch.daq.files.source import FileSource, describe, read_windows
from humwatch.daq.recording import recorder as recorder_module
from humwatch.daq.recording.recorder import Recorder
from humwatch.daq.recording.settings import RecordingSettings
from humwatch.daq.recording.writer import PartWriter, write_recording
from humwatch.daq.source import chunks_of

# About ten files of two windows each.
SMALL = RecordingSettings(budget_gb=60_000e-9, file_seconds=2, pre_trigger_seconds=0, capture_seconds=0)


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(recorder_module, "RETRY_SECONDS", 0)


def record(folder, settings, *runs, pins=()):
    recorder = Recorder(folder, settings, wait=True)
    for pin in pins:
        recorder.pin(*pin)
    for run in runs:
        for chunk in run:
            recorder.write(chunk)
    status = recorder.status()
    recorder.close()
    return status.but(lost_samples=recorder.status().lost_samples)


def counters(path):
    return [int(counter) for chunk in chunks_of(FileSource(path)) for counter in chunk.data[1]]


def size(folder):
    return sum(path.stat().st_size for path in folder.glob("0*Z.tdms"))


def until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize("wait", [False, True])
def test_a_clean_stop_loses_nothing(tmp_path, new_stream, chunks, wait):
    recorder = Recorder(tmp_path / "recordings", RecordingSettings(file_seconds=2), wait=wait)
    for chunk in chunks(new_stream(), 0, 733):
        recorder.write(chunk)
    recorder.close()
    recorder.close()
    assert counters(tmp_path) == list(range(733))
    assert len(list(tmp_path.glob("recordings/*.tdms"))) == 4
    assert (describe(tmp_path).cut_short, describe(tmp_path).notes) == (False, [])


def test_runs_play_in_recording_order_though_the_clock_steps_back(tmp_path, new_stream, chunks):
    streams = [new_stream(1.8e9 - 3600 * hours) for hours in range(3)]
    record(tmp_path, SMALL, chunks(streams[0], 0, 350), chunks(streams[1], 0, 200))
    record(tmp_path, SMALL, chunks(streams[2], 0, 200))
    played = [(replace(window.stream, source="simulated"), window.index) for window in read_windows(tmp_path)]
    assert played == [(stream, index) for stream, n in zip(streams, (3, 2, 2), strict=True) for index in range(n)]

    source = FileSource(tmp_path)
    source.open()
    assert source.duration_seconds == pytest.approx(750 / 100.01)
    source.seek(source.seconds_at(streams[1].time_of(150)))
    source.seek(source.position_seconds)
    chunk = source.read()
    source.close()
    assert (chunk.stream.run_id, chunk.first_sample) == (streams[1].run_id, 100)


def test_the_index_is_only_a_cache(tmp_path, new_stream, chunks):
    record(tmp_path, SMALL, chunks(new_stream(), 0, 600))
    last = max(tmp_path.glob("*.tdms"))
    last.write_bytes(last.read_bytes()[:-200])
    with_index = counters(tmp_path)
    (tmp_path / "index.jsonl").write_bytes(b'[1, "x"\n\xff\n7\n')
    assert with_index == counters(tmp_path) == list(range(len(with_index)))
    assert 500 <= len(with_index) < 600


def test_the_budget_removes_only_the_oldest_routine_data(tmp_path, new_stream, chunks):
    write_recording(tmp_path / "labelled.tdms", chunks(new_stream(), 0, 100))
    (tmp_path / "00000001_20200101T000000Z.tdms").write_bytes(b"not ours")
    stream = new_stream()
    record(tmp_path, SMALL, chunks(stream, 0, 400), pins=[(stream.time_of(1050), stream.time_of(1150), "incident")])
    shutil.copy(next(tmp_path.glob("00000002_*")), tmp_path / "kept copy.tdms")
    status = record(tmp_path, SMALL, chunks(stream, 400, 6000))
    assert (status.state, status.lost_samples) == ("recording", 0)
    assert 45_000 < size(tmp_path) <= 60_000
    for spared in ("labelled.tdms", "00000001_20200101T000000Z.tdms", "kept copy.tdms"):
        (tmp_path / spared).unlink()
    kept = counters(tmp_path)
    assert {*range(1050, 1150), *range(5200, 6000)} <= set(kept)
    assert not {0, 700, 2000} & set(kept)

    recorder = Recorder(tmp_path, SMALL, wait=True)
    recorder.unpin("incident")
    recorder.close()
    record(tmp_path, SMALL, chunks(stream, 6000, 7000))
    assert 1100 not in counters(tmp_path)


def test_the_pre_trigger_span_outlasts_the_budget(tmp_path, new_stream, chunks):
    record(tmp_path, SMALL.model_copy(update={"pre_trigger_seconds": 40}), chunks(new_stream(), 0, 6000))
    assert 1500 < counters(tmp_path)[0] <= 2000


def test_pins_that_fill_the_budget_stop_routine_recording_until_released(tmp_path, new_stream, chunks):
    stream, recorder = new_stream(), Recorder(tmp_path, SMALL, wait=True)
    recorder.pin(stream.time_of(0), stream.time_of(3000), "long")
    for chunk in chunks(stream, 0, 4000):
        recorder.write(chunk)
    assert recorder.status().state == "budget_full"
    assert 3000 <= len(kept := counters(tmp_path)) <= 3100
    assert kept == list(range(len(kept)))
    recorder.unpin("long")
    for chunk in chunks(stream, 4000, 4500):
        recorder.write(chunk)
    assert recorder.status().state == "recording"
    recorder.close()
    assert [gap.samples for gap in describe(tmp_path).gaps] == [recorder.status().lost_samples]


def test_damaged_pins_keep_everything(tmp_path, new_stream, chunks):
    record(tmp_path, SMALL, chunks(stream := new_stream(), 0, 400))
    (tmp_path / "pins.json").write_text("{")
    record(tmp_path, SMALL, chunks(stream, 400, 5000))
    assert counters(tmp_path)[:400] == list(range(400))


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
def test_a_full_disk_is_a_status_and_a_gap_and_recording_resumes(tmp_path, new_stream, chunks):
    import resource

    stream, recorder = new_stream(), Recorder(tmp_path, RecordingSettings(), wait=True)
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    states = []
    for first, limit in ((0, usual[0]), (300, 1500), (600, usual[0])):
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, usual[1]))
        try:
            for chunk in chunks(stream, first, first + 300):
                recorder.write(chunk)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, usual)
        states.append(recorder.status().state)
    recorder.close()
    assert states == ["recording", "disk_full", "recording"]
    (gap,) = describe(tmp_path).gaps
    assert gap.samples == recorder.status().lost_samples == 900 - len(counters(tmp_path))


def test_the_last_free_space_is_left_alone(tmp_path, new_stream, chunks):
    status = record(tmp_path, RecordingSettings(keep_free_gb=1e9), chunks(new_stream(), 0, 100))
    assert (status.state, status.lost_samples, size(tmp_path)) == ("disk_full", 100, 0)


def test_a_stalled_disk_never_holds_up_the_source(tmp_path, monkeypatch, new_stream, chunks):
    answering, append = threading.Event(), PartWriter._append
    monkeypatch.setattr(PartWriter, "_append", lambda *arguments: answering.wait() and append(*arguments))
    stream, recorder = new_stream(), Recorder(tmp_path, RecordingSettings(queue_seconds=2.95))
    for chunk in chunks(stream, 0, 1000):
        recorder.write(chunk)
    assert (recorder.status().state, recorder.status().lost_samples) == ("slow", 700)
    answering.set()
    until(lambda: not recorder._backlog_seconds)
    for chunk in chunks(stream, 1000, 1100):
        recorder.write(chunk)
    recorder.close()
    assert counters(tmp_path) == [*range(300), *range(1000, 1100)]


def test_a_second_recorder_stays_out(tmp_path, new_stream, chunks):
    first = Recorder(tmp_path, SMALL, wait=True)
    until(lambda: first.status().used_bytes is not None)
    status = record(tmp_path, SMALL, chunks(new_stream(), 0, 50))
    first.close()
    assert status.state == "disk_error"
    assert "Another recorder" in status.message


KILLED = """
import sys, numpy as np
from humwatch.daq.recording.recorder import Recorder
from humwatch.daq.recording.settings import RecordingSettings
from humwatch.daq.stream import Channel, Chunk, Stream

recorder = Recorder(sys.argv[1], RecordingSettings(), wait=True)
stream = Stream("ni", False, 100, 100, (Channel("x"), Channel("n")), 1.8e9)
for first in range(0, 370, 10):
    recorder.write(Chunk(stream, first, np.float32([np.arange(first, first + 10)] * 2)))
print(flush=True)
input()
"""


def test_a_killed_run_keeps_its_windows_and_is_reported(tmp_path):
    with subprocess.Popen([sys.executable, "-c", KILLED, tmp_path], stdin=-1, stdout=-1) as process:
        process.stdout.readline()
        while_running = describe(tmp_path)
        process.kill()
    assert (while_running.cut_short, while_running.notes) == (False, ["This run is still being recorded."])
    assert describe(tmp_path).cut_short
    assert counters(tmp_path)[:320] == list(range(320))


def test_a_run_that_dies_between_two_files_is_reported(tmp_path, new_stream, chunks):
    record(tmp_path, SMALL, chunks(new_stream(), 0, 500))
    first, _, last = sorted(tmp_path.glob("*.tdms"))
    last.unlink()
    assert describe(tmp_path).cut_short
    assert not describe(first).cut_short


@pytest.fixture
def disk(monkeypatch, tmp_path):
    """A disk of 60 kB, of which other programs have taken `disk.taken`."""
    disk = SimpleNamespace(taken=0)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=60_000 - disk.taken - size(tmp_path)))
    return disk


def test_a_disk_smaller_than_the_budget_keeps_the_newest_and_the_pinned(tmp_path, disk, new_stream, chunks):
    stream, settings = new_stream(), RecordingSettings(keep_free_gb=0, capture_seconds=0)
    pins = [(stream.time_of(1050), stream.time_of(1150), "incident")]
    status = record(tmp_path, settings, chunks(stream, 0, 9000), pins=pins)
    assert (status.state, status.lost_samples) == ("recording", 0)
    assert 45_000 < size(tmp_path) <= 60_000
    assert {*range(1050, 1150), *range(8000, 9000)} <= set(kept := counters(tmp_path)) and 0 not in kept

    disk.taken = 70_000
    assert record(tmp_path, settings, chunks(stream, 9000, 9500)).state == "disk_full"
    assert counters(tmp_path) == kept
    disk.taken = 20_000
    assert record(tmp_path, settings, chunks(stream, 9500, 9900)).lost_samples == 0
