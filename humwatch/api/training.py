"""Trains a model, and scores a method or a model."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, Unpack

from pydantic import ValidationError

from humwatch.api.dataset import Dataset, LabelledData, labelled
from humwatch.api.evaluation import Evaluation
from humwatch.api.model import Model, as_model
from humwatch.api.paths import PathName
from humwatch.api.recordings import Reading, Recordings, cell_text
from humwatch.api.workers import workers
from humwatch.daq.errors import InputError
from humwatch.pipeline.batch.offline import options_for
from humwatch.pipeline.diagnosis.learning import frozen_score, training
from humwatch.pipeline.diagnosis.learning.classes import Healthy
from humwatch.pipeline.diagnosis.learning.examples import Report, unreported
from humwatch.pipeline.diagnosis.learning.score import Score
from humwatch.pipeline.diagnosis.learning.table import FeatureTable
from humwatch.pipeline.diagnosis.methods.settings import TrainingSettings
from humwatch.settings import describe_problem, overlay

Labels = str | float | Iterable[str | float] | None

log = logging.getLogger(__name__)


def train(
    data: LabelledData,
    method: str = "auto",
    *,
    healthy: Labels = None,
    relative: bool = False,
    engine: str = "fast",
    settings: Mapping[str, Any] | None = None,
    scheduler: str | None = None,
    progress: Report = unreported,
    **reading: Unpack[Reading],
) -> Model:
    """Trains on all the data. The model carries its score on held-out runs.

    `data` is a `Dataset`, or anything that `load_dataset` takes, which is then read a piece at a time. `healthy` is
    one label or several. `settings` is like `{"vmd_mlp.modes": 3}`, and `progress` is told `(stage, done, total)`.
    """
    data, healthy = labelled(data, reading), _texts(healthy)
    chosen = training_settings(engine, data.selectors, settings, relative=relative)
    with _measured(data, method, healthy, chosen, scheduler, progress) as table:
        return Model.of_stored(training.fit_model(table, method, healthy=healthy, report=progress))


def evaluate(
    data: LabelledData,
    method: str = "auto",
    *,
    model: Model | PathName | None = None,
    healthy: Labels = None,
    relative: bool = False,
    engine: str = "fast",
    settings: Mapping[str, Any] | None = None,
    scheduler: str | None = None,
    progress: Report = unreported,
    **reading: Unpack[Reading],
) -> Evaluation:
    """Scores a method with whole runs held out, or a `model` as it is. The other arguments are those of `train`."""
    data, healthy = labelled(data, reading), _texts(healthy)
    if model is not None:
        given = {"method": method != "auto", "relative": relative, "engine": engine != "fast", "settings": settings}
        if names := [name for name, is_given in given.items() if is_given]:
            raise InputError(f"A model is scored as it was trained, so leave out the {' and '.join(names)}.")
        return _evaluate_model(data, as_model(model), healthy, scheduler, progress)
    chosen = training_settings(engine, data.selectors, settings, relative=relative)
    with _measured(data, method, healthy, chosen, scheduler, progress) as table:
        scored = training.validate(table, method, healthy=healthy, report=progress)
    return Evaluation.of(scored, data.source, partial(_fitted, table, method, healthy, scored.score))


def training_settings(
    engine: str, channels: tuple[str, ...], changes: Mapping[str, Any] | None, *, relative: bool = False
) -> TrainingSettings:
    if not isinstance(changes, Mapping | None):
        raise InputError(f"settings is like {{'vmd_mlp.modes': 3}}, not {type(changes).__name__}.")
    tables: dict[str, Any] = {"engine": engine, "channels": channels, "relative": relative}
    for name, value in (changes or {}).items():
        table, _, key = name.strip().replace("-", "_").rpartition(".")
        tables = overlay(tables, {table: {key: value}} if table else {key: value})
    try:
        return TrainingSettings.model_validate(tables)
    except ValidationError as error:
        raise InputError(
            f"{'; '.join(map(describe_problem, error.errors()))}. The manual lists them under Settings."
        ) from None


def _evaluate_model(
    data: Dataset | Recordings, model: Model, healthy: Healthy, scheduler: str | None, progress: Report
) -> Evaluation:
    if isinstance(data, Recordings):
        data = replace(data, options=options_for([model], data.options))
    frozen_score.classes_for(model, data.labels, healthy)
    with workers(scheduler, mostly_python=model.info.engine == "reference") as executor:
        table = training.measure_for(model, data.examples(progress), report=progress, map_tasks=executor.map)
        scored = frozen_score.score_frozen(table, model, healthy)
    if seen := scored.score.trained_on.count if scored.score.trained_on else 0:
        log.warning("The model was trained on %d of these windows, so its score on them flatters it.", seen)
    return Evaluation.of(scored, data.source, partial(as_model, model))


@contextmanager
def _measured(
    data: Dataset | Recordings,
    method: str,
    healthy: Healthy,
    settings: TrainingSettings,
    scheduler: str | None,
    progress: Report,
) -> Iterator[FeatureTable]:
    """Fit inside it, where BLAS still keeps to one thread."""
    if not isinstance(method, str):
        raise InputError(f"method is a name, such as 'spectral', not {type(method).__name__}. Give a model as model=.")
    if training.check_labels(map(cell_text, data.labels), method, healthy, settings).healthy is None:
        log.warning("No class is named healthy, so every class reads as a fault. Name one with --healthy.")
    with workers(scheduler, mostly_python=settings.engine == "reference") as executor:
        yield training.measure(
            data.examples(progress), method, settings=settings, report=progress, map_tasks=executor.map
        )


def _fitted(table: FeatureTable, method: str, healthy: Healthy, score: Score) -> Model:
    with workers(None, mostly_python=False):
        return Model.of_stored(training.fit_model(table, method, healthy=healthy, score=score))


def _texts(labels: Labels) -> list[str] | None:
    if labels is None:
        return None
    return list(map(cell_text, labels if isinstance(labels, Iterable) and not isinstance(labels, str) else [labels]))
