"""What was said of each window, and the score that follows from it."""

from typing import NamedTuple

import numpy as np

from humwatch.pipeline.diagnosis.learning.classes import Classes
from humwatch.pipeline.diagnosis.learning.metrics import Confusion, clustered_interval
from humwatch.pipeline.diagnosis.learning.predictions import UNTESTED, WindowPrediction
from humwatch.pipeline.diagnosis.learning.score import Score, Share
from humwatch.pipeline.diagnosis.learning.splits import Mask
from humwatch.pipeline.diagnosis.learning.table import FeatureTable
from humwatch.pipeline.diagnosis.methods.classifier import Classifier
from humwatch.pipeline.diagnosis.methods.interface import Arrays, Integers
from humwatch.pipeline.diagnosis.methods.registry import method_named
from humwatch.pipeline.diagnosis.verdict import Reason, State

# A method may compare every window with thousands of training windows at once.
ROWS_AT_ONCE = 500


class Scored(NamedTuple):
    score: Score
    predictions: list[WindowPrediction]


class Outcomes:
    """One entry for each row of a feature table."""

    def __init__(self, true: Integers) -> None:
        self.true, self.named = true, np.zeros_like(true)
        self.tested, self.rejected, self.may_be_load = np.zeros((3, len(true)), bool)
        self.severity = np.full(len(true), np.nan)
        self.methods = np.full(len(true), None)

    def classify(self, rows: Mask, method: str, arrays: Arrays, table: FeatureTable) -> None:
        for some in in_parts(rows):
            prediction, strangeness = method_named(method).classify(arrays, table.features[method][some], table.recipe)
            self.tested[some], self.named[some], self.rejected[some] = True, prediction.classes, strangeness > 1
            self.methods[some], self.may_be_load[some] = method, prediction.may_be_load
            if prediction.severity is not None:
                self.severity[some] = prediction.severity


def in_parts(rows: Mask) -> list[Integers]:
    places = np.flatnonzero(rows)
    return [places[first : first + ROWS_AT_ONCE] for first in range(0, len(places), ROWS_AT_ONCE)]


def scored(table: FeatureTable, classes: Classes, outcomes: Outcomes, method: str, folds: int) -> Scored:
    predictions = list(table.windows)
    for row, place in enumerate(table.places):
        predictions[place] = _prediction(predictions[place], classes, outcomes, row)
    return Scored(_score(table, classes, outcomes, method, folds), predictions)


def _prediction(window: WindowPrediction, classes: Classes, outcomes: Outcomes, row: int) -> WindowPrediction:
    if not outcomes.tested[row]:
        return window._replace(reason=UNTESTED)
    true, named, method = classes.names[outcomes.true[row]], classes.names[outcomes.named[row]], outcomes.methods[row]
    names_faults, reason = isinstance(method_named(method), Classifier), None
    state = State.HEALTHY if named == classes.healthy else State.FAULT if names_faults else State.CHANGED
    if outcomes.rejected[row]:
        state = State.UNKNOWN if names_faults else State.CANNOT_ASSESS
        reason = Reason.UNLIKE_TRAINING if names_faults else Reason.OUTSIDE_BASELINE
    severity = None if np.isnan(outcomes.severity[row]) else round(float(outcomes.severity[row]), 2)
    return window._replace(
        true=true, predicted=named, right=true == named, state=state, reason=reason, severity=severity, method=method
    )


def _score(table: FeatureTable, classes: Classes, outcomes: Outcomes, method: str, folds: int) -> Score:
    tested, unit = outcomes.tested, table.recipe.settings.severity_unit
    true, named, rejected = outcomes.true[tested], outcomes.named[tested], outcomes.rejected[tested]
    untested = tuple(classes.names[one] for one in np.setdiff1d(outcomes.true, true))
    if unit is None:
        unit = table.severity_unit
    score = Score(
        method=method,
        chosen_method=method,
        validated=not untested,
        simulated=table.simulated,
        classes=classes.names,
        healthy=classes.healthy,
        untested_classes=untested,
        windows=len(tested),
        runs=len(table.run_names),
        folds=folds,
        gated=table.gated,
        reference_windows=table.reference_windows,
        severity_unit="" if classes.amounts is None else unit,
    )
    if not tested.any():
        return score

    confusion, right, runs = Confusion.of(true, named, len(classes.names)), true == named, table.runs[tested]
    score = score.but(
        accuracy=confusion.accuracy,
        accuracy_interval=clustered_interval(right, runs * len(classes.names) + true),
        confusion=confusion.counts.tolist(),
        average_accuracy=confusion.average_accuracy,
        macro_precision=confusion.macro_precision,
        macro_recall=confusion.macro_recall,
        accuracy_by_run={table.run_names[run]: float(right[runs == run].mean()) for run in np.unique(runs)},
        rejected=share_of(rejected),
        may_be_load=int(outcomes.may_be_load.sum()),
        misnamed=share_of(~right & ~rejected),
    )
    if classes.healthy is not None:
        is_healthy, named_healthy = true == classes.healthy_position, named == classes.healthy_position
        score = score.but(
            healthy_rejected=share_of(rejected[is_healthy]),
            healthy_false_alarms=share_of((~named_healthy & ~rejected)[is_healthy]),
            faults_called_healthy=share_of((named_healthy & ~rejected)[~is_healthy]),
        )
    if classes.amounts is not None:
        score = score.but(class_error=float(np.abs(classes.amounts[named] - classes.amounts[true]).mean()))
        errors = outcomes.severity[tested] - classes.amounts[true]
        if len(errors := errors[np.isfinite(errors)]):
            spread = max(np.quantile(np.abs(errors), 0.95), np.diff(classes.amounts).min() / 5)
            score = score.but(
                severity_error=float(np.sqrt(np.square(errors).mean())), severity_spread=float(f"{spread:.2g}")
            )
    return score


def share_of(flags: Mask | list[bool]) -> Share:
    return Share(count=int(np.count_nonzero(flags)), of=len(flags))
