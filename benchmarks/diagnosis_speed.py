"""How long training takes through the command, and how long the gate and each method take on a window, alone
and in a batch.
"""

import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.diagnosis_public import Row
from benchmarks.diagnosis_simulated import examples
from benchmarks.report import met
from benchmarks.running import humwatch
from humwatch.daq.stream import Window
from humwatch.pipeline.diagnosis.judge import judge_all
from humwatch.pipeline.diagnosis.model import load_model
from humwatch.pipeline.diagnosis.quality.gate import Quality, inspect_all

TRAINING_SECONDS = {"auto": 180, "spectral": 10, "vmd-mlp": None, "ceemdan-dpc": None, "baseline": None}
JUDGING_MS = {"spectral": None, "baseline": None, "vmd-mlp": 20, "ceemdan-dpc": 250}


def speed() -> Iterator[Row]:
    windows = [each.window for each in examples("bench", 1, 15, 1, "lab")]
    with tempfile.TemporaryDirectory() as folder:
        humwatch("simulate", "bench", "-o", folder)
        for method, most in TRAINING_SECONDS.items():
            seconds = humwatch(
                "train", f"{folder}/manifest.csv", "--method", method, "-o", f"{folder}/{method}.model"
            ).seconds
            target = (f"{most} s", met(seconds < most)) if most else ("", "")
            yield f"`train --method {method}`, 7 x 100 windows", f"{seconds:.1f} s", *target
        yield from _per_window("The gate", lambda some, _: inspect_all(some), windows, None)
        for method, most in JUDGING_MS.items():
            model = load_model(Path(folder, f"{method}.model"))
            model.warm_up()
            yield from _per_window(f"`{method}`", partial(judge_all, model), windows, most)


def _per_window(
    name: str, work: Callable[[list[Window], list[Quality]], object], windows: list[Window], most: int | None
) -> Iterator[Row]:
    qualities = inspect_all(windows)

    def milliseconds(part: slice) -> float:
        # Copies, so that no model finds another's measurement.
        some, start = [replace(window) for window in windows[part]], time.perf_counter()
        work(some, qualities[part])
        return 1000 * (time.perf_counter() - start) / len(some)

    median, slow = np.percentile([milliseconds(slice(place, place + 1)) for place in range(len(windows))], [50, 99])
    target = (f"{most} ms", met(slow < most)) if most else ("", "")
    yield f"{name}, one bench window", f"median {median:.2f} ms, 99th percentile {slow:.2f} ms", *target
    yield f"{name}, each window of a batch", f"{milliseconds(slice(None)):.2f} ms", "", ""
