"""The baseline's life, relative models and the Python library, at a usual size and at ten times that."""

import os
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import humwatch as library
from benchmarks.commands import cost
from benchmarks.report import print_table
from benchmarks.running import humwatch

WINDOWS, SECONDS = 20, 200
# The profile's own scenario shorts ever more turns.
STEADY = 'profile = "bench"\n[simulator]\nscenario = []\n'


def commands(folder: Path, scale: int) -> Iterator[tuple[str, list[object]]]:
    folder.mkdir()
    (steady := folder / "steady.toml").write_text(STEADY)
    runs, data, model = folder / "runs", ["--data", folder / "data"], folder / "relative.model"
    watch = ["--source", "sim", *data, "--seconds", SECONDS * scale, "--headless", "--json", "--speed", "max"]
    humwatch("simulate", "bench", "-o", runs, "--windows", WINDOWS * scale)
    yield "`train --relative`, 700 windows", ["train", runs, "--method", "spectral", "--relative", "-o", model]
    scored = ["--model", model, "--predictions", folder / "predictions.csv"]
    yield "`evaluate --model --predictions`", ["evaluate", runs, *scored]
    yield "`train --method baseline`", ["train", runs, "--method", "baseline", "-o", folder / "baseline.model"]
    yield "`analyze` with it, 6 of 7 windows changed", ["analyze", runs, "--model", folder / "baseline.model", "--json"]
    yield f"`run --learn`, {SECONDS} s of signal", ["run", steady, "--learn", *watch]
    yield "`baseline status`", ["baseline", "status", *data]
    yield "`baseline approve`", ["baseline", "approve", "--force", *data]
    yield "`run` with that baseline, healthy", ["run", steady, *watch]
    yield "`baseline extend`", ["baseline", "extend", "--force", *data]
    yield "`run` with that baseline, mostly changed", ["run", "bench", *watch]
    yield "`baseline rereference`", ["baseline", "rereference", "x", "--force", *data]
    yield "`report`", ["report", *data, "-o", folder / "report.html"]


def calls(folder: Path) -> Iterator[tuple[str, Callable[[], object]]]:
    yield "`load_dataset(...).X`", lambda: library.load_dataset(folder / "runs").X
    data = library.load_dataset(folder / "runs")
    samples, model = data.X, library.train(data, "spectral")
    yield "`SpectralFeatures`", lambda: library.SpectralFeatures(rate=data.rate_hz).fit_transform(samples)
    yield "`VmdFeatures`", lambda: library.VmdFeatures(rate=data.rate_hz).fit_transform(samples)
    yield "`train`, `spectral`", lambda: library.train(data, "spectral")
    yield "`predict`", lambda: model.predict(samples)
    yield "`analyze(...).to_polars()`", lambda: model.analyze(samples).to_polars()


def seconds_of(call: Callable[[], object]) -> str:
    began = time.perf_counter()
    call()
    return f"{time.perf_counter() - began:.2f} s"


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["HUMWATCH_HOME"] = scratch
        small, large = Path(scratch, "1x"), Path(scratch, "10x")

        def rows() -> Iterator[list[str]]:
            for (name, usual), (_, tenfold) in zip(commands(small, 1), commands(large, 10), strict=True):
                yield [name, *(cost(humwatch(*each)) for each in (usual, tenfold))]
            for (name, first), (_, second) in zip(calls(small), calls(large), strict=True):
                # Leaves out importing, and what a virtual machine pays once for memory that it has not used lately.
                first(), second()
                yield [f"Python: {name}", seconds_of(first), seconds_of(second)]

        print_table(("Work", "Usual", "Tenfold"), rows())


if __name__ == "__main__":
    main()
