"""Reading files, starting `info`, and recording.

python -m benchmarks.files read              # `humwatch.read` beside the bare library, for each format
python -m benchmarks.files info [GIGABYTES]  # needs that much temporary space, 2 unless given
python -m benchmarks.files memory            # the peak while a file, and one four times as large, is read through
python -m benchmarks.files analyze [GIGABYTES]
python -m benchmarks.files recorder
"""

import json
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

import comtrade
import numpy as np
import polars as pl
import psutil
import soundfile
import xlsxwriter
from nptdms import ChannelObject, TdmsFile, TdmsWriter
from python_calamine import CalamineWorkbook

from benchmarks.report import met, print_table
from benchmarks.running import humwatch
from humwatch.daq.files.signal import read
from humwatch.daq.files.source import FileSource
from humwatch.daq.recording.recorder import Recorder
from humwatch.daq.recording.settings import RecordingSettings
from humwatch.daq.recording.writer import write_recording
from humwatch.daq.stream import Channel, Chunk, Stream

RATE = 6000
MINUTE = np.random.default_rng(0).normal(0, 0.1, (3, 60 * RATE)).astype(np.float32)
AXES = tuple(Channel(name, "g") for name in "xyz")
WAVEFORM = {"wf_increment": 1 / RATE, "unit_string": "g"}
Row = tuple[str, str, str, str]


def minutes_in(size: float) -> int:
    return max(1, round(size / MINUTE.nbytes))


def streamed_tdms(path: Path, size: float) -> None:
    with TdmsWriter(path) as writer:
        for second in range(60 * minutes_in(size)):
            rows = MINUTE[:, second % 60 * RATE :][:, :RATE]
            stated = None if second else WAVEFORM
            writer.write_segment([ChannelObject("run", n, row, stated) for n, row in zip("xyz", rows, strict=True)])


def one_chunk_tdms(path: Path, size: float) -> None:
    with TdmsWriter(path) as writer:
        for name, row in zip("xyz", MINUTE, strict=True):
            writer.write_segment([ChannelObject("run", name, np.tile(row, minutes_in(size)), WAVEFORM)])


def recording(path: Path, size: float) -> None:
    stream = Stream("simulated", True, RATE, RATE, AXES, 1.8e9)
    write_recording(path, (Chunk(stream, minute * 60 * RATE, MINUTE) for minute in range(minutes_in(size))))


def wav(path: Path, size: float) -> None:
    with soundfile.SoundFile(path, "w", RATE, 3, "FLOAT", format="RF64") as file:
        for _ in range(minutes_in(size)):
            file.write(MINUTE.T)


def csv(path: Path, size: float) -> None:
    with path.open("wb", buffering=0) as file:
        first = 0
        while path.stat().st_size < size:
            columns = {"time (s)": np.arange(first, first + 60 * RATE) / RATE} | dict(zip("xyz", MINUTE, strict=True))
            pl.DataFrame(columns).write_csv(file, include_header=not first, float_precision=7)
            first += 60 * RATE


def lossy(path: Path, size: float) -> None:
    with soundfile.SoundFile(path, "w", 48_000, 1) as file:
        for second in range(round(size / 4 / 48_000)):
            file.write(MINUTE[second % 3, second % 7 * 48_000 :][:48_000])


def parquet(path: Path, size: float) -> None:
    minutes = (
        pl.LazyFrame(dict(zip("xyz", MINUTE, strict=True))).with_columns(time=(pl.row_index() + n * 60 * RATE) / RATE)
        for n in range(minutes_in(size))
    )
    pl.concat(minutes).sink_parquet(path)


def workbook(path: Path, size: float) -> None:
    with xlsxwriter.Workbook(path, {"constant_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["time (s)", *"xyz"])
        for row, values in enumerate(MINUTE.T[: round(size / 12)].tolist()):
            sheet.write_row(row + 1, 0, [row / RATE, *values])


def relay_record(path: Path, size: float) -> None:
    minutes, length = minutes_in(size), 60 * RATE
    channels = "".join(f"{n},{name},,,g,0.0001,0,0,-32767,32767,1,1,P\n" for n, name in enumerate("xyz", 1))
    clocks = "01/01/2027,00:00:00.000000\n" * 2
    path.with_suffix(".cfg").write_text(
        f"T1,1,1999\n3,3A,0D\n{channels}50\n1\n{RATE},{minutes * length}\n{clocks}BINARY\n1\n"
    )
    with path.open("wb") as file:
        for minute in range(minutes):
            numbers = np.arange(length) + minute * length + 1
            file.write(
                np.rec.fromarrays([numbers, numbers * 0, *(MINUTE * 1e4)], formats="<u4,<u4,<i2,<i2,<i2").tobytes()
            )


def captures(path: Path, size: float) -> None:
    texts = [",".join(f"{value:.5f}" for value in row[:RATE]) for row in MINUTE]
    with path.open("w") as file:
        for capture in range(60 * minutes_in(size)):
            for sensor, text in enumerate(texts):
                line = {"data_time": 1.8e9 + capture, "signal_value": text, "sensor_id": sensor, "fs": RATE}
                print(json.dumps(line), file=file)


def bare_captures(path: Path) -> object:
    with path.open() as file:
        return [np.array(json.loads(line)["signal_value"].split(","), np.float32) for line in file]


def bare_workbook(path: Path) -> object:
    return CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False).to_python()


def bare_comtrade(path: Path) -> object:
    return comtrade.load(str(path.with_suffix(".cfg")), use_numpy_arrays=True)


def bare_audio(path: Path) -> object:
    return soundfile.read(path, dtype="float32")


class Kind(NamedTuple):
    write: Callable[[Path, float], None]
    suffix: str
    library: str
    bare_read: Callable[[Path], object]
    # The bytes of samples for `read`. A format that is slow to write gets fewer.
    size: float = 40e6


FILES = {
    "TDMS, a segment a second": Kind(streamed_tdms, "tdms", "npTDMS", TdmsFile.read),
    "TDMS, one chunk a channel": Kind(one_chunk_tdms, "tdms", "npTDMS", TdmsFile.read),
    "our recording": Kind(recording, "tdms", "npTDMS", TdmsFile.read),
    "WAV": Kind(wav, "wav", "soundfile", bare_audio),
    "CSV": Kind(csv, "csv", "polars", pl.read_csv),
    "Parquet": Kind(parquet, "parquet", "polars", pl.read_parquet),
    "Excel": Kind(workbook, "xlsx", "python-calamine", bare_workbook, 1.2e6),
    "MP3": Kind(lossy, "mp3", "soundfile", bare_audio, 10e6),
    "Ogg": Kind(lossy, "ogg", "soundfile", bare_audio, 10e6),
    "COMTRADE": Kind(relay_record, "dat", "comtrade", bare_comtrade, 10e6),
    "JSON lines": Kind(captures, "jsonl", "json and NumPy", bare_captures, 10e6),
}
READ_THROUGH = (
    "import sys; from humwatch.daq.files.source import read_windows; sum(1 for _ in read_windows(sys.argv[1]))"
)


def best(work: Callable[[], object], times: int = 3, clock: Callable[[], float] = time.perf_counter) -> float:
    spent = []
    for _ in range(times):
        start = clock()
        work()
        spent.append(clock() - start)
    return min(spent)


@contextmanager
def written(folder: Path, kind: Kind, size: float) -> Iterator[Path]:
    kind.write(path := folder / f"{kind.write.__name__}-{size:.0f}.{kind.suffix}", size)
    yield path
    path.unlink()


def read_rows(folder: Path) -> Iterator[Row]:
    for name, kind in FILES.items():
        with written(folder, kind, kind.size) as path:
            works = partial(read, path), partial(kind.bare_read, path)
            # In turns, so that a busy moment meets both.
            ours, theirs = np.min([[best(work, 1) for work in works] for _ in range(7)], axis=0)
            busy = np.min([[best(work, 1, time.process_time) for work in works] for _ in range(3)], axis=0)
            yield (
                f"`humwatch.read`, {path.stat().st_size / 1e6:.2g} MB, {name}",
                f"{ours * 1e3:.0f} ms, {ours / theirs:.2f} times {kind.library} "
                f"({busy[0] / busy[1]:.2f} in processor time)",
                "1.3 times",
                met(ours < 1.3 * theirs),
            )


def info_rows(folder: Path, gigabytes: float = 2.0) -> Iterator[Row]:
    for (name, kind), size in product(list(FILES.items())[:4], (40e6, gigabytes * 1e9)):
        with written(folder, kind, size) as path:
            seconds = min(humwatch("info", path).seconds for _ in range(3))
        yield f"`info`, {size / 1e6:,.0f} MB, {name}", f"{seconds:.2f} s", "0.7 s", met(seconds < 0.7)


def memory_rows(folder: Path) -> Iterator[Row]:
    for name, kind in FILES.items():
        peaks = []
        for size in np.array([1, 4]) * kind.size * (5 if kind.size == 40e6 else 0.75):
            with written(folder, kind, size) as path:
                process, peak = psutil.Popen([sys.executable, "-c", READ_THROUGH, path]), 0
                while process.poll() is None:
                    with suppress(psutil.Error):
                        peak = max(peak, process.memory_info().rss)
                    time.sleep(0.005)
                if process.returncode:
                    raise RuntimeError(f"{path} could not be read.")
                peaks.append((peak / 1e6, path.stat().st_size / 1e6))
        figures = ", ".join(f"{peak:.0f} MB for {size:.1f} MB" for peak, size in peaks)
        yield f"Peak memory, {name}", figures, "500 MB", met(peaks[1][0] < 500)


def analyze_rows(folder: Path, gigabytes: float = 2.0) -> Iterator[Row]:
    for name, kind in list(FILES.items())[:5]:
        with written(folder, kind, kind.size) as path:
            (manifest := folder / "manifest.csv").write_text(f"path,label,run\n{path.name},healthy,1\n")
            humwatch("train", manifest, "--method", "baseline", "-o", model := path.with_suffix(".model"))
        with written(folder, kind, gigabytes * 1e9) as path:
            _, seconds, peak = humwatch("analyze", path, "--model", model, "--json")
        work = f"`analyze` with a baseline, {gigabytes:g} GB, {name}"
        yield work, f"{peak:.0f} MB, {seconds:.1f} s", "500 MB", met(peak < 500)


def recorder_rows(folder: Path) -> Iterator[Row]:
    stream = Stream("simulated", True, RATE, RATE, (*AXES, Channel("current", "A", "current")), 1.8e9)
    tenth = np.vstack([MINUTE, MINUTE[:1]])[:, : RATE // 10].copy()
    with closing(Recorder(folder / "live", RecordingSettings())) as recorder:
        time.sleep(0.2)
        cpu, start = time.process_time(), time.monotonic()
        for number in range(50):
            recorder.write(Chunk(stream, number * RATE // 10, tenth))
            time.sleep(0.1)
        share = (time.process_time() - cpu) / (time.monotonic() - start)
    yield "Recorder, 4 x 6 kS/s in real time", f"{share:.2%} of a core", "1%", met(share < 0.01)

    start = time.perf_counter()
    with closing(Recorder(folder / "fast", RecordingSettings(budget_gb=0.2), wait=True)) as recorder:
        for number in range(50_000):
            recorder.write(Chunk(stream, number * RATE // 10, tenth))
    yield "Recorder at full speed, removing old files", f"{5000 / (time.perf_counter() - start):,.0f} windows/s", "", ""

    # As many files as four weeks make, each of one window.
    slow, files = Stream("simulated", True, 100, 100, AXES, 1.8e9), 4032
    with closing(Recorder(folder / "weeks", RecordingSettings(file_seconds=1), wait=True)) as recorder:
        for number in range(files):
            recorder.write(Chunk(slow, number * 100, MINUTE[:, :100]))

    def open_and_seek() -> None:
        with closing(FileSource(folder / "weeks")) as source:
            source.open()
            source.seek(3000)
            source.read()

    yield f"Open, seek and read a folder of {files:,} files", f"{best(open_and_seek) * 1e3:.0f} ms", "", ""


def main() -> None:
    parts: dict[str, Callable[..., Iterator[Row]]] = {
        "read": read_rows,
        "info": info_rows,
        "memory": memory_rows,
        "analyze": analyze_rows,
        "recorder": recorder_rows,
    }
    for part in sys.argv[1:2] or parts:
        with tempfile.TemporaryDirectory() as folder:
            print_table(("Work", "Measured", "Target", ""), parts[part](Path(folder), *map(float, sys.argv[2:])))


if __name__ == "__main__":
    main()
