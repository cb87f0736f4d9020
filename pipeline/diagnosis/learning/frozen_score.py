"""Scores a model as it is, with nothing fitted."""

import logging
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from humwatch.daq.errors import InputError
from humwatch.pipeline.diagnosis.learning.classes import (
    HEALTHY_SPELLINGS,
    Classes,
    Healthy,
    classes_of,
    healthy_labels,
    is_amount,
    label_key,
)
from humwatch.pipeline.diagnosis.learning.outcomes import Outcomes, Scored, scored, share_of
from humwatch.pipeline.diagnosis.learning.relative import relative_table
from humwatch.pipeline.diagnosis.learning.splits import Mask
from humwatch.pipeline.diagnosis.learning.table import TRAINED_ON, FeatureTable
from humwatch.pipeline.diagnosis.methods.classifier import REFERENCE, Classifier
from humwatch.pipeline.diagnosis.methods.registry import method_named
from humwatch.pipeline.diagnosis.model import Model

log = logging.getLogger(__name__)


def score_frozen(table: FeatureTable, model: Model, healthy: Healthy = None) -> Scored:
    """`table` was measured for this model."""
    info, method = model.info, method_named(model.method)
    classes = classes_for(model, table.labels, healthy)
    if classes.healthy is not None and classes.healthy_position not in classes.positions(table.labels):
        log.warning("No label is the model's healthy one, %s. If one is healthy, name it with --healthy.", info.healthy)
    if isinstance(method, Classifier) and info.settings.relative:
        if REFERENCE in model.arrays:
            features = method.relative(table.features[model.method], model.arrays[REFERENCE], info)
            table = replace(table, features={model.method: features})
        else:
            table = relative_table(table, classes, {model.method: method})
    outcomes = Outcomes(classes.positions(table.labels))
    # A label that the model never learned may sort among those that it did.
    places = classes.positions(info.classes) if isinstance(method, Classifier) else np.arange(2)
    outcomes.classify(np.ones(len(table.labels), bool), model.method, model.arrays, table)
    outcomes.named = places[outcomes.named]
    score, predictions = scored(table, classes, outcomes, model.method, folds=0)
    seen, present = _trained_on(model, table, outcomes.true == classes.healthy_position), set(outcomes.true.tolist())
    score = score.but(
        model=model.id,
        trained_on=share_of(seen),
        validated=not seen.any(),
        simulated=score.simulated or info.simulated,
        untested_classes=tuple(classes.names[place] for place in places if place not in present),
        new_classes=tuple(name for place, name in enumerate(classes.names) if place not in places),
        severity_unit=info.score.severity_unit if info.score and classes.amounts is not None else "",
    )
    return Scored(score, predictions)


def classes_for(model: Model, labels: Iterable[str], healthy: Healthy) -> Classes:
    """The model's classes, and any others of the data. A baseline's are healthy and changed."""
    info, given = model.info, sorted(set(labels))
    own = {label_key(name): name for name in info.classes}
    aliases = {label: own.get(label_key(label), label) for label in given}
    if healthy is not None:
        if info.healthy is None:
            raise InputError("--healthy is given, and the model has no healthy class. Train it with --healthy.")
        aliases |= dict.fromkeys(healthy_labels(given, healthy), info.healthy)
    elif info.healthy is not None:
        keys = {*HEALTHY_SPELLINGS, *map(label_key, info.also_healthy)} - own.keys()
        aliases |= {label: info.healthy for label in given if label_key(label) in keys}
    if not isinstance(method_named(model.method), Classifier):
        changed = {label: "healthy" if name == info.healthy else "changed" for label, name in aliases.items()}
        return Classes(("healthy", "changed"), "healthy", None, changed)
    names = classes_of([*info.classes, *aliases.values()], info.healthy or (), ordered=False).names
    amounts = None
    if info.score is not None and info.score.class_error is not None and all(map(is_amount, names)):
        amounts = np.array([float(name) for name in names])
    return Classes(names, info.healthy, amounts, {name: name for name in info.classes} | aliases)


def _trained_on(model: Model, table: FeatureTable, is_healthy: Mask) -> Mask:
    if TRAINED_ON in model.arrays:
        return np.isin(table.digests, model.arrays[TRAINED_ON])
    # A version 1 model knows only its whole runs.
    known = np.array([table.data_hashes[run] in model.info.data_hashes.values() for run in table.run_names])
    return known[table.runs] & (is_healthy | isinstance(method_named(model.method), Classifier))
