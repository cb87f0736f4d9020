"""Cuts files into tasks of a fraction of a second each, and judges them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from humwatch.daq.files.source import FileSource
from humwatch.daq.stream import Window
from humwatch.pipeline.batch.reading import Extent, Mark, marked_windows
from humwatch.pipeline.diagnosis.batches import batch_size
from humwatch.pipeline.diagnosis.judge import judge_all
from humwatch.pipeline.diagnosis.loaded import methods_of
from humwatch.pipeline.diagnosis.model import Model
from humwatch.pipeline.diagnosis.quality.gate import inspect_all
from humwatch.pipeline.diagnosis.results import Result

# Bounds the samples in flight, and so the memory.
VALUES_PER_TASK = 800_000
# A worker reads a file for itself if that is no more than this many tasks' worth.
MOST_TASKS_IN_A_SMALL_FILE = 16
WEIGHT_OF_OPENING = 0.05


@dataclass(frozen=True)
class Judged:
    """Consecutive windows of one file: each window's results, and the place of the last."""

    file: int
    last: Mark
    results: list[list[Result]]


@dataclass(frozen=True)
class Piece:
    file: int
    # Windows that were read already, or a whole file for the worker to read.
    content: list[tuple[Mark, Window]] | FileSource
    # As a share of a full task.
    weight: float


def windows_per_task(extent: Extent, models: Sequence[Model]) -> int:
    if any(model.info.engine == "reference" for model in models):
        return 1
    weight = max((model.cost.weight for model in models), default=1)
    # However short a window is, Python's part of the work stays.
    return max(VALUES_PER_TASK // max(extent.window_values, 10_000) // weight, 1)


def pieces_of(file: int, source: FileSource, after: Mark, size: int) -> Iterator[Piece]:
    windows = marked_windows(source, after)
    while some := list(islice(windows, size)):
        yield Piece(file, some, len(some) / size)


def bundled(pieces: Iterable[Piece]) -> Iterator[list[Piece]]:
    """Joins the pieces of short files, so that no task is too small to be worth sending."""
    bundle: list[Piece] = []
    weight = 0.0
    for piece in pieces:
        bundle.append(piece)
        if (weight := weight + piece.weight) >= 0.5:
            yield bundle
            bundle, weight = [], 0.0
    if bundle:
        yield bundle


def judge_pieces(pieces: Sequence[Piece], models: Sequence[Model]) -> list[Judged]:
    judged = []
    for piece in pieces:
        marked = iter(marked_windows(piece.content) if isinstance(piece.content, FileSource) else piece.content)
        results: list[list[Result]] = []
        for first in marked:
            marks, windows = zip(first, *islice(marked, batch_size(first[1]) - 1), strict=True)
            results += results_of(windows, models)
        if results:
            judged.append(Judged(piece.file, marks[-1], results))
    return judged


def results_of(windows: Sequence[Window], models: Sequence[Model]) -> list[list[Result]]:
    """Each window's results, one for each method."""
    qualities, methods = inspect_all(windows), methods_of(models)
    verdicts = zip(*(judge_all(method.model, windows, qualities) for method in methods), strict=True)
    return [
        [Result.of(window, method.name, method.model_id, verdict) for method, verdict in zip(methods, its, strict=True)]
        for window, its in zip(windows, verdicts, strict=True)
    ]
