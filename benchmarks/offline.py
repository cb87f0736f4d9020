"""`analyze` on hours of signal, and the study of the simulated bench set. The study takes minutes.

python -m benchmarks.offline [baseline] [analyze] [study] [--released CHECKOUT]
"""

import argparse
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from benchmarks.files import Row
from benchmarks.report import met, print_table
from benchmarks.running import humwatch
from humwatch.daq.files.options import ReadOptions
from humwatch.daq.files.source import FileSource, read_windows
from humwatch.daq.recording.pieces import regrouped
from humwatch.daq.recording.writer import write_recording
from humwatch.daq.stream import Chunk, Window

HOUR = 3600
# Over the release, in processor time.
STUDY_GAIN = 2.4


def processor_seconds() -> float:
    """Of the commands that have ended."""
    return sum(os.times()[2:4])


def measured(*arguments: object, **environment: str) -> tuple[float, str]:
    """The seconds that a command takes, and those in words with what it used."""
    before = processor_seconds()
    _, seconds, megabytes = humwatch(*arguments, **environment)
    cpu = processor_seconds() - before
    return seconds, f"{seconds:.1f} s ({cpu:.0f} CPU-seconds, {cpu / seconds:.1f} cores busy, {megabytes:.0f} MB)"


def write_hours(folder: Path, windows: list[Window], files: int, hours: int = 1) -> list[Path]:
    folder.mkdir()
    stream, supply = windows[0].stream, cycle(windows)
    for number in range(files):
        its = enumerate(islice(supply, hours * HOUR // files))
        chunks = (Chunk(stream, index * stream.window_samples, window.data) for index, window in its)
        write_recording(folder / f"{number:04}.tdms", chunks)
    return sorted(folder.iterdir())


def windows_in(folder: Path, pattern: str) -> list[Window]:
    return [window for path in sorted(folder.glob(pattern)) for window in read_windows(path)]


def seconds_to_read_and_transform(path: Path) -> float:
    """In this process, so with no start-up."""
    start = time.perf_counter()
    with closing(FileSource(path, ReadOptions())) as source:
        for run in source.runs:
            for window in regrouped(run.read(run.first_sample, run.end_sample), run.stream.window_samples):
                np.fft.rfft(window.data)
    return time.perf_counter() - start


def baseline_rows(folder: Path, released: Path | None) -> Iterator[Row]:
    humwatch("simulate", "power", "-o", folder / "power", "--windows", 30)
    humwatch("train", folder / "power", "--method", "baseline", "-o", model := folder / "baseline.model")
    (path,) = write_hours(folder / "four hours", windows_in(folder / "power", "*normal.tdms"), 1, hours=4)
    least = min(seconds_to_read_and_transform(path) for _ in range(3))
    yield "Reading 4 simulated hours at 10 kS/s, and one FFT a window", f"{least:.2f} s", "", ""
    seconds, text = measured("analyze", path, "--model", model, "--json")
    yield (
        "`analyze` with a baseline on those",
        f"{text}: {seconds / least:.1f} times",
        "8 times",
        met(seconds < 8 * least),
    )


def analyze_rows(folder: Path, released: Path | None) -> Iterator[Row]:
    """The release trains the model, so that both judge with the same one."""
    theirs = {"PYTHONPATH": str(released.resolve())} if released else {}
    humwatch("simulate", "bench", "-o", folder / "runs", "--windows", 20)
    humwatch("train", folder / "runs", "--method", "vmd-mlp", "-o", model := folder / "vmd-mlp.model", **theirs)
    windows = windows_in(folder / "runs", "*.tdms")
    # Leaves compiling out of the times.
    humwatch("analyze", next((folder / "runs").glob("*.tdms")), "--model", model)
    for files, name in ((1, "one file"), (360, "360 files")):
        command = "analyze", *write_hours(folder / name, windows, files), "--model", model, "--json"
        work, most = f"`analyze` with `vmd-mlp`, a simulated tri-axial hour in {name}", 20.0
        if released:
            seconds, text = measured(*command, **theirs)
            most = seconds / 2
            yield f"{work}, by the release", text, "", ""
        seconds, text = measured(*command)
        yield work, text, f"{most:.1f} s", met(seconds < most)


def study_rows(folder: Path, released: Path | None) -> Iterator[Row]:
    humwatch("simulate", "bench", "-o", folder / "bench")

    def study(output: str, **environment: str) -> tuple[float, str]:
        before = processor_seconds()
        text = measured("study", folder / "bench", "-o", folder / output, **environment)[1]
        return processor_seconds() - before, text

    work, most = "`study` of the simulated 7 x 100 bench set", 200.0
    if released:
        seconds, text = study("theirs", PYTHONPATH=str(released.resolve()))
        most = seconds / STUDY_GAIN
        yield f"{work}, by the release", text, "", ""
    seconds, text = study("ours")
    yield work, text, f"{most:.0f} CPU-seconds", met(seconds < most)


PARTS = {"baseline": baseline_rows, "analyze": analyze_rows, "study": study_rows}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--released", type=Path, help="A checkout of 0.1.0, whose times then set the targets.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        os.environ["HUMWATCH_HOME"] = name
        rows = (row for part in options.parts or PARTS for row in PARTS[part](Path(name), options.released))
        print_table(("Work", "Measured", "Target", ""), rows)


if __name__ == "__main__":
    main()
