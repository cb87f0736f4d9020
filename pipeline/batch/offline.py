"""Judges files offline, on every core or on a cluster. The results are those of the live worker."""

import logging
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from humwatch.daq.errors import InputError
from humwatch.daq.files.options import ReadOptions
from humwatch.daq.files.source import FileSource
from humwatch.pipeline.batch import tasks
from humwatch.pipeline.batch.executor.base import Executor, on_threads
from humwatch.pipeline.batch.reading import BEFORE_THE_START, Extent, Mark, files_of, look_over, look_over_each
from humwatch.pipeline.batch.tasks import Judged, Piece
from humwatch.pipeline.diagnosis.engines import engine_named
from humwatch.pipeline.diagnosis.learning.examples import Report, unreported
from humwatch.pipeline.diagnosis.loaded import methods_of
from humwatch.pipeline.diagnosis.model import Model
from humwatch.pipeline.kernels.threads import thread_count

if TYPE_CHECKING:
    from humwatch.pipeline.batch.checkpoint import Checkpoint

FILES_WORTH_PROCESSES, BYTES_WORTH_PROCESSES = 100, 100_000_000
CORES_THAT_THREADS_FILL = 2
# On so few cores, only the opening of this many files outweighs each process's loading of the kernels.
FILES_WORTH_PROCESSES_ANYWHERE = 2000
FILES_PER_LOOK = 8
# With fewer, whole files would leave some workers idle at the end.
MANY_FILES_PER_WORKER = 8

log = logging.getLogger(__name__)


def options_for(models: Sequence[Model], options: ReadOptions) -> ReadOptions:
    """Unless the user says otherwise, files are cut into the windows that the models were trained on."""
    if not models or options.window_seconds is not None:
        return options
    return replace(options, window_seconds=models[0].info.window_seconds)


def with_references(models: Sequence[Model], healthy: Path, options: ReadOptions) -> list[Model]:
    from humwatch.daq.files.source import read_windows
    from humwatch.pipeline.diagnosis.learning.reference import with_reference

    if not any(model.info.settings.relative for model in models):
        raise InputError("--reference is for a model that was trained with --relative, and none is given.")
    return [with_reference(model, read_windows(healthy, options)) for model in models]


def check_models(models: Sequence[Model], engine: str | None) -> None:
    """A model always runs on the engine that it was trained with. `engine` is the one that the user expects."""
    methods_of(models)
    if engine is None:
        return
    engine_named(engine)
    for model in models:
        if model.info.engine != engine:
            raise InputError(
                f"The {model.method} model was trained with --engine {model.info.engine}, and never runs on "
                f"{engine}, whose features differ. Leave --engine out, or train one with --engine {engine}."
            )


def is_mostly_python(paths: Sequence[Path], models: Sequence[Model]) -> bool:
    """Whether processes would repay their start-up and their memory, where threads would queue for the interpreter.

    One file alone keeps to threads, and so to the same small memory on any machine.
    """
    if len(paths) >= FILES_WORTH_PROCESSES_ANYWHERE or any(model.info.engine == "reference" for model in models):
        return True
    if thread_count(None) <= CORES_THAT_THREADS_FILL:
        return False
    files = [file for path in paths for file in files_of(path)]
    is_large = len(files) > 1 and sum(file.stat().st_size for file in files) >= BYTES_WORTH_PROCESSES
    return is_large or len(paths) >= FILES_WORTH_PROCESSES


def analyze(
    paths: Sequence[Path],
    models: Sequence[Model],
    options: ReadOptions,
    executor: Executor,
    *,
    checkpoint: "Checkpoint | None" = None,
    report: Report = unreported,
) -> Generator[Judged, None, None]:
    """Every window's results, in order. No result comes before every file has been found fit.

    What the checkpoint holds comes first: its files were found fit then, and have not changed since.
    """
    done, start, after = 0, 0, BEFORE_THE_START
    for judged in checkpoint.saved() if checkpoint else ():
        done, start, after = done + len(judged.results), judged.file, judged.last
        yield judged
    if done:
        log.info("Resuming after %s windows, in %s.", f"{done:,}", paths[start])

    sources = [FileSource(path, options) for path in paths[start:]]
    # Opening a text file reads all of it, so the first, which may be the only one, is opened just once.
    with closing(sources[0]):
        extents = [look_over(sources[0], models, after), *_look_over_all(sources[1:], models, executor, report)]
        for source, extent in zip(sources, extents, strict=True):
            if extent.cut_short:
                log.warning("%s was cut short. Reading what is whole.", source.path)
        total = done + sum(extent.windows for extent in extents)
        bundles = tasks.bundled(_pieces(sources, extents, start, after, models, executor))
        for some in executor.map(partial(tasks.judge_pieces, bundle, models) for bundle in bundles):
            for judged in some:
                if checkpoint:
                    checkpoint.add(judged)
                done += len(judged.results)
                report("Analysing windows", done, max(total, done))
                yield judged


def _look_over_all(
    sources: list[FileSource], models: Sequence[Model], executor: Executor, report: Report
) -> list[Extent]:
    extents: list[Extent] = []
    groups = (sources[first : first + FILES_PER_LOOK] for first in range(0, len(sources), FILES_PER_LOOK))
    map_tasks = executor.map if executor.shares_files else on_threads
    for some in map_tasks(partial(look_over_each, group, models) for group in groups):
        extents += some
        report("Checking files", len(extents) + 1, len(sources) + 1)
    return extents


def _pieces(
    sources: list[FileSource],
    extents: list[Extent],
    start: int,
    after: Mark,
    models: Sequence[Model],
    executor: Executor,
) -> Iterator[Piece]:
    hand_out_files = executor.shares_files and len(sources) >= MANY_FILES_PER_WORKER * executor.count()
    for file, (source, extent) in enumerate(zip(sources, extents, strict=True), start):
        size = tasks.windows_per_task(extent, models)
        if file > start and hand_out_files and extent.windows <= tasks.MOST_TASKS_IN_A_SMALL_FILE * size:
            yield Piece(file, source, extent.windows / size + tasks.WEIGHT_OF_OPENING)
        else:
            yield from tasks.pieces_of(file, source, after if file == start else BEFORE_THE_START, size)
