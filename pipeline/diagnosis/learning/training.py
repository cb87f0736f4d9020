"""From labelled windows to a score, or to a model that carries its score."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from humwatch.daq.errors import InputError
from humwatch.pipeline.diagnosis.learning.classes import Classes, Healthy, classes_of
from humwatch.pipeline.diagnosis.learning.examples import Example, Report, unreported
from humwatch.pipeline.diagnosis.learning.outcomes import Scored
from humwatch.pipeline.diagnosis.learning.relative import relative_table
from humwatch.pipeline.diagnosis.learning.score import Score
from humwatch.pipeline.diagnosis.learning.splits import fitted_rows
from humwatch.pipeline.diagnosis.learning.table import IN_TURN, TRAINED_ON, FeatureTable, MapTasks, measure_examples
from humwatch.pipeline.diagnosis.learning.validation import validate_classifiers, validate_healthy_only
from humwatch.pipeline.diagnosis.methods.classifier import Classifier
from humwatch.pipeline.diagnosis.methods.registry import METHODS, method_named
from humwatch.pipeline.diagnosis.methods.settings import TrainingSettings
from humwatch.pipeline.diagnosis.model import Model, ModelInfo

DEFAULTS = TrainingSettings()


def train(
    examples: Iterable[Example],
    method: str = "auto",
    *,
    healthy: Healthy = None,
    settings: TrainingSettings = DEFAULTS,
    report: Report = unreported,
    map_tasks: MapTasks = IN_TURN,
) -> Model:
    table = measure(examples, method, settings=settings, report=report, map_tasks=map_tasks)
    return fit_model(table, method, healthy=healthy, report=report)


def measure(
    examples: Iterable[Example],
    method: str,
    *,
    settings: TrainingSettings = DEFAULTS,
    report: Report = unreported,
    map_tasks: MapTasks = IN_TURN,
) -> FeatureTable:
    """The slow half of training and of scoring. A table measured for "auto" serves every classifier."""
    methods = {name: method_named(name) for name in classifiers_for(method) or [method]}
    operating = any(each.reads_operating_point for each in methods.values())
    tags = all(each.judges_each_channel for each in methods.values())
    measures = {name: each.measure for name, each in methods.items()}
    return measure_examples(
        examples,
        measures,
        settings,
        operating=operating,
        tags=tags,
        weight=_weight(methods, settings),
        report=report,
        map_tasks=map_tasks,
    )


def measure_for(
    model: Model, examples: Iterable[Example], *, report: Report = unreported, map_tasks: MapTasks = IN_TURN
) -> FeatureTable:
    """As that model measures."""
    measures, settings = {model.method: method_named(model.method).measure}, model.info.settings
    return measure_examples(
        examples,
        measures,
        settings,
        model=model,
        weight=_weight(measures, settings),
        report=report,
        map_tasks=map_tasks,
    )


def _weight(methods: Iterable[str], settings: TrainingSettings) -> int | None:
    return None if settings.engine == "reference" else max(METHODS[name].cost.weight for name in methods)


def validate(table: FeatureTable, method: str, *, healthy: Healthy = None, report: Report = unreported) -> Scored:
    classes = check_labels(table.labels, method, healthy, table.recipe.settings)
    if classifiers := classifiers_for(method):
        return validate_classifiers(_as_learned(table, classes, classifiers), classes, classifiers, report)
    return validate_healthy_only(table, classes, method, report)


def fit_model(
    table: FeatureTable,
    method: str,
    *,
    healthy: Healthy = None,
    report: Report = unreported,
    score: Score | None = None,
) -> Model:
    """`score` saves validating again, if `validate` has been called on the same table."""
    classes = check_labels(table.labels, method, healthy, table.recipe.settings)
    digests = table.digests
    if classifiers := classifiers_for(method):
        score = score or validate(table, method, healthy=healthy, report=report).score
        table = _as_learned(table, classes, classifiers)
        method, names, data = score.chosen_method, classes.names, table.labelled(score.chosen_method, classes)
    else:
        score, names, data = None, (classes.names[classes.healthy_position],), table.labelled(method, classes)
        is_healthy = data.classes == classes.healthy_position
        data, digests = data.take(is_healthy), digests[is_healthy]
    chosen = method_named(method)
    unread = {} if chosen.reads_operating_point else {"operating": (), "operating_units": (), "operating_names": ()}
    info = ModelInfo(
        **dict(table.recipe) | unread,
        method=method,
        selectors=table.selectors,
        classes=names,
        healthy=classes.healthy,
        also_healthy=tuple(classes.aliases),
        simulated=table.simulated,
        windows=len(data.classes),
        runs=len(np.unique(data.runs)),
        gated=table.gated,
        score=score,
        data_hashes=table.data_hashes,
        inputs=table.inputs,
    )
    if classifiers:
        data = data.take(fitted_rows(data.classes, np.ones(info.windows, bool)))
    return Model.of(info, chosen.fit(data, table.recipe) | {TRAINED_ON: np.unique(digests)})


def _as_learned(table: FeatureTable, classes: Classes, classifiers: dict[str, Classifier]) -> FeatureTable:
    return relative_table(table, classes, classifiers) if table.recipe.settings.relative else table


def classifiers_for(method: str) -> dict[str, Classifier]:
    """Those that `method` stands for: all for "auto", and none for a method that learns the healthy class alone."""
    if method != "auto" and method not in METHODS:
        raise InputError(f"--method is {method!r}, and must be one of auto, {', '.join(METHODS)}.")
    names = METHODS if method == "auto" else [method]
    return {name: each for name in names if isinstance(each := method_named(name), Classifier)}


def check_labels(labels: Iterable[str], method: str, healthy: Healthy, settings: TrainingSettings) -> Classes:
    """Refuses labels that the method cannot learn from. It is quick, so it can come before the measuring."""
    classifiers = classifiers_for(method)
    classes = classes_of(labels, healthy, settings.ordered)
    if settings.relative and not classifiers:
        raise InputError(f"--relative is for the classifiers, and {method} already compares with the healthy machine.")
    if settings.relative and classes.healthy is None:
        raise InputError(f"--relative needs a healthy class. Name one of {', '.join(classes.names)} with --healthy.")
    if len(classes.names) == 1:
        if classifiers:
            raise InputError(
                f"Every window is labelled {classes.names[0]}, and {method} needs two classes or more. "
                "If these are all of a healthy machine, use --method baseline."
            )
        return replace(classes, healthy=classes.names[0], amounts=None)
    if not classifiers and classes.healthy is None:
        raise InputError(f"A baseline learns one healthy class. Name one of {', '.join(classes.names)} with --healthy.")
    return classes
