"""Judges windows offline, on every core. The results are those of the live worker."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from daq.files.options import ReadOptions
from daq.stream import Window
from pipeline.model import Model
from pipeline.quality.gate import inspect
from pipeline.results import Result, result_of
from pipeline.worker.roster import opinions_of

WINDOWS_PER_TASK = 8


def options_for(models: Sequence[Model], options: ReadOptions) -> ReadOptions:
    """Unless the user says otherwise, files are cut into the windows that the models were trained on."""
    if not models or options.window_seconds is not None:
        return options
    return replace(options, window_seconds=models[0].info.window_seconds)


def analyze(windows: Iterable[Window], models: Sequence[Model]) -> Iterator[list[Result]]:
    """Each window's results, in order. Only a few windows are in memory at a time."""
    from joblib import Parallel, delayed

    opinions_of(models)
    remaining = iter(windows)
    batches = iter(lambda: list(itertools.islice(remaining, WINDOWS_PER_TASK)), [])
    parallel = Parallel(n_jobs=-1, prefer="threads", return_as="generator", batch_size=1)
    for results in parallel(delayed(_judge_all)(batch, models) for batch in batches):
        yield from results


def _judge_all(windows: list[Window], models: Sequence[Model]) -> list[list[Result]]:
    opinions = opinions_of(models)
    judged = []
    for window in windows:
        quality = inspect(window)
        judged.append([result_of(window, each.method, each.model_id, each.judge(window, quality)) for each in opinions])
    return judged
