"""Judges files, data sets and arrays."""

import logging
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from os import PathLike
from pathlib import Path
from typing import Any, Unpack, cast

from humwatch.api.model import Model, Samples, as_model, windows_in
from humwatch.api.paths import PathName, path_of
from humwatch.api.recordings import Reading, read_options, refuse_reading
from humwatch.api.verdicts import Analysis
from humwatch.api.workers import workers
from humwatch.daq.errors import InputError
from humwatch.daq.files.options import ReadOptions
from humwatch.pipeline.batch import offline
from humwatch.pipeline.batch.checkpoint import Checkpoint, job_name
from humwatch.pipeline.batch.tasks import Judged
from humwatch.pipeline.diagnosis import model as stored
from humwatch.pipeline.diagnosis.learning.examples import Report, unreported
from humwatch.places import cache_folder

log = logging.getLogger(__name__)


def analyze(
    data: PathName | Iterable[PathName] | Samples,
    model: Model | PathName | Sequence[Model | PathName] = (),
    *,
    reference: PathName | None = None,
    engine: str | None = None,
    scheduler: str | None = None,
    progress: Report = unreported,
    **reading: Unpack[Reading],
) -> Analysis:
    """The results that a monitor would give for each window, with one model or one for each method.

    `reference` is a healthy recording for relative models. Arrays are taken as `Model.analyze` takes them.
    """
    given = [model] if isinstance(model, str) or not isinstance(model, Sequence) else model
    models = [as_model(each) for each in given]
    if (files := _files_in(data)) is not None:
        options = read_options(reading)
        healthy = None if reference is None else path_of("reference", reference)
        with analysing(files, models, options, healthy, engine, scheduler, progress) as judged:
            return Analysis((str(files[part.file]), results) for part in judged for results in part.results)
    if reference is not None:
        raise InputError("reference goes with files. For windows in memory, use model.with_reference(healthy).")
    offline.check_models(models, engine)
    refuse_reading(reading, allowed=("rate", "channels"))
    info, options = models[0].info if models else None, read_options(reading)
    windows, origins = windows_in(cast(Samples, data), info, options.rate_hz, options.channels or None, cut=True)
    return Analysis.of_windows(windows, models, origins, scheduler)


@contextmanager
def analysing(
    files: Sequence[Path],
    models: Sequence[stored.Model],
    options: ReadOptions,
    reference: Path | None,
    engine: str | None,
    scheduler: str | None,
    report: Report,
    *,
    resumable: bool = False,
) -> Iterator[Iterator[Judged]]:
    """The results as they come, in bounded memory. A `resumable` job keeps them on disk until the last is taken."""
    offline.check_models(models, engine)
    options = offline.options_for(models, options)
    if reference is not None:
        models = offline.with_references(models, reference, options)
    for each in models:
        if each.info.engine == "reference":
            log.info("The %s model runs on the reference engine, as it was trained. That is far slower.", each.method)
        if each.why_not_armed:
            log.warning("The %s model: %s. %s", each.method, each.score_text, each.why_not_armed)
    with ExitStack() as stack:
        executor = stack.enter_context(workers(scheduler, mostly_python=offline.is_mostly_python(files, models)))
        checkpoint = Checkpoint(cache_folder() / "analyses", job_name(files, models, options)) if resumable else None
        if checkpoint:
            stack.callback(checkpoint.close)
        finished = False

        def judged() -> Generator[Judged, None, None]:
            nonlocal finished
            yield from offline.analyze(files, models, options, executor, checkpoint=checkpoint, report=report)
            finished = True

        yield stack.enter_context(closing(judged()))
        if checkpoint and finished:
            checkpoint.discard()


def _files_in(data: Any) -> list[Path] | None:
    """None for samples. A generator, such as `Path.glob` gives, is of files."""
    listed = [data] if isinstance(data, str | PathLike) else list(data) if isinstance(data, Iterator) else data
    if not isinstance(listed, list | tuple) or not all(isinstance(each, str | PathLike) for each in listed):
        return None
    if not listed:
        raise InputError("There are no files to analyse.")
    return list(map(Path, listed))
