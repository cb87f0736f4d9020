"""Labelled simulated runs, as examples in memory or as recordings with a manifest."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, nullcontext
from functools import partial
from pathlib import Path

from humwatch.daq.atomic import check_unused, write_atomically
from humwatch.daq.recording.writer import write_recording
from humwatch.daq.windowing import windows_of
from humwatch.pipeline.batch.executor.choice import start_executor
from humwatch.pipeline.diagnosis.learning.examples import Example, Report
from humwatch.pipeline.diagnosis.learning.manifest import MANIFEST_NAME, manifest_content
from humwatch.pipeline.kernels.checks import whole_number
from humwatch.settings import load_settings
from humwatch.sim.dataset import LabelledRun, labelled_runs
from humwatch.sim.settings import required

WINDOWS_WORTH_PROCESSES = 2000


def planned_runs(name: str, runs: int, windows: int | None, seed: int, condition: str | None) -> list[LabelledRun]:
    """Of a profile or a settings file, which also says what is left open."""
    settings = load_settings(name)
    simulator = required(settings.simulator)
    return labelled_runs(
        settings.acquisition,
        simulator,
        runs=whole_number("runs", runs, 1, 1000),
        windows=simulator.windows_per_run if windows is None else whole_number("windows", windows, 1, 100_000),
        seed=whole_number("seed", seed, 0),
        condition=condition and condition.casefold(),
    )


def examples_in(runs: Iterable[LabelledRun]) -> Iterator[Example]:
    for run in runs:
        for window in windows_of(run.chunks()):
            yield Example(window, run.label, run.run, severity_unit=run.severity_unit)


def write_runs(runs: Sequence[LabelledRun], folder: Path, report: Report) -> Path:
    """The manifest comes last, so a folder that has one is complete."""
    manifest = folder / MANIFEST_NAME
    places = {label: place for place, label in enumerate(dict.fromkeys(run.label for run in runs), 1)}
    # The place keeps labels apart that differ only in case or punctuation.
    names = [f"{run.run}-class{places[run.label]}-{re.sub(r'[^A-Za-z0-9]+', '-', run.label)[:40]}.tdms" for run in runs]
    check_unused(folder, [MANIFEST_NAME, *names])

    named = list(zip(names, runs, strict=True))
    large = sum(run.windows for run in runs) >= WINDOWS_WORTH_PROCESSES
    # Simulating is mostly Python, so threads would be slower than doing a small set in turn.
    with closing(start_executor(None, mostly_python=True)) if large else nullcontext() as executor:
        tasks = (partial(_write, folder / name, run) for name, run in named)
        for done, _ in enumerate(executor.map(tasks) if executor else (task() for task in tasks), 1):
            report("Simulating", done, len(runs))
    unit = [runs[0].severity_unit] if runs[0].severity_unit else []
    rows = ((name, run.label, run.run, *unit) for name, run in named)
    write_atomically(manifest, manifest_content(rows, ["severity_unit"] * len(unit)))
    return manifest


def _write(path: Path, run: LabelledRun) -> None:
    write_recording(path, run.chunks())
