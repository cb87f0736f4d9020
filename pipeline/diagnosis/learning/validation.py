"""Scores methods with whole runs held out. Every scale, PCA, limit and choice is fitted inside the fold."""

from collections.abc import Mapping
from math import comb

import numpy as np

from humwatch.pipeline.diagnosis.features.signals import Floats
from humwatch.pipeline.diagnosis.learning.classes import Classes
from humwatch.pipeline.diagnosis.learning.examples import Report
from humwatch.pipeline.diagnosis.learning.metrics import Confusion, clustered_interval
from humwatch.pipeline.diagnosis.learning.score import Score, Share
from humwatch.pipeline.diagnosis.learning.splits import Mask, random_split, run_folds, testable
from humwatch.pipeline.diagnosis.learning.table import FeatureTable
from humwatch.pipeline.diagnosis.methods.classifier import Classifier
from humwatch.pipeline.diagnosis.methods.interface import Arrays, Integers, Prediction
from humwatch.pipeline.diagnosis.methods.registry import method_named


class _Outcomes:
    """What was said of each window while its run was held out."""

    def __init__(self, true: Integers) -> None:
        self.true, self.named = true, np.zeros_like(true)
        self.tested, self.rejected, self.may_be_load = np.zeros((3, len(true)), bool)
        self.severity = np.full(len(true), np.nan)

    def record(self, rows: Mask, prediction: Prediction, strangeness: Floats) -> None:
        self.tested[rows], self.named[rows], self.rejected[rows] = True, prediction.classes, strangeness > 1
        self.may_be_load[rows] = prediction.may_be_load
        if prediction.severity is not None:
            self.severity[rows] = prediction.severity


class _Trials:
    """Each method is fitted once for each set of folds that is left out, however often that set comes up."""

    def __init__(
        self, table: FeatureTable, classes: Classes, methods: Mapping[str, Classifier], report: Report
    ) -> None:
        self.methods, self.recipe, self._report = methods, table.recipe, report
        self.data = {method: table.labelled(method, classes) for method in methods}
        self.true = next(iter(self.data.values())).classes
        self.folds = [fold for fold in run_folds(self.true, table.runs) if self._can_test(fold, fold)]
        self._fitted: dict[tuple[str, frozenset[int]], Arrays] = {}
        self._expected = len(methods) * (len(self.folds) + (comb(len(self.folds), 2) if len(methods) > 1 else 0))

    def fitted(self, method: str, left_out: frozenset[int]) -> Arrays:
        if (method, left_out) not in self._fitted:
            self._report("Validating", len(self._fitted), self._expected)
            training = self.data[method].take(~self._rows(left_out))
            self._fitted[method, left_out] = self.methods[method].fit_classes(training, self.recipe)
        return self._fitted[method, left_out]

    def confusions(self, unseen: frozenset[int]) -> dict[str, Confusion]:
        """Each method's held-out record, with no look at the `unseen` folds. Empty if nothing can be held out."""
        outcomes = {method: _Outcomes(self.true) for method in self.methods}
        for number, fold in enumerate(self.folds):
            hidden = self._rows(left_out := unseen | {number})
            if number not in unseen and self._can_test(fold, hidden):
                rows = fold & testable(self.true, hidden)
                for method, its in outcomes.items():
                    arrays, features = self.fitted(method, left_out), self.data[method].features[rows]
                    its.record(rows, self.methods[method].predict(arrays, features, self.recipe), np.zeros(1))
        return {
            method: Confusion.of(self.true[its.tested], its.named[its.tested], self.true.max() + 1)
            for method, its in outcomes.items()
            if its.tested.any()
        }

    def choose(self, unseen: frozenset[int]) -> str:
        confusions = self.confusions(unseen) if len(self.methods) > 1 else {}
        # Rounding keeps a tie a tie.
        return max(self.methods, key=lambda method: round(confusions[method].macro_recall, 9) if confusions else 0)

    def _rows(self, folds: frozenset[int]) -> Mask:
        return np.any([self.folds[number] for number in folds], axis=0)

    def _can_test(self, fold: Mask, hidden: Mask) -> bool:
        return bool((fold & testable(self.true, hidden)).any() and len(np.unique(self.true[~hidden])) > 1)


def validate_classifiers(
    table: FeatureTable, classes: Classes, methods: Mapping[str, Classifier], report: Report
) -> Score:
    """With several methods, it scores the act of choosing the best of them."""
    trials = _Trials(table, classes, methods, report)
    outcomes, method_by_fold = _Outcomes(trials.true), []
    for number, fold in enumerate(trials.folds):
        method_by_fold.append(method := trials.choose(frozenset([number])))
        data, rows = trials.data[method], testable(trials.true, fold)
        novelty = methods[method].fit_novelty(data.take(~fold), table.recipe)
        arrays = trials.fitted(method, frozenset([number])) | novelty
        outcomes.record(rows, *methods[method].classify(arrays, data.features[rows], table.recipe))

    chosen = trials.choose(frozenset())
    data, paper_accuracy = trials.data[chosen], None
    if (held_out := random_split(data.classes, table.recipe.settings.seed)).any():
        arrays = methods[chosen].fit_classes(data.take(~held_out), table.recipe)
        named = methods[chosen].predict(arrays, data.features[held_out], table.recipe).classes
        paper_accuracy = float((named == data.classes[held_out]).mean())
    confusions = trials.confusions(frozenset())
    return _score(table, classes, outcomes, chosen, len(trials.folds)).but(
        method="auto" if len(methods) > 1 else chosen,
        accuracy_by_method={method: its.accuracy for method, its in confusions.items()},
        balanced_accuracy_by_method={method: its.macro_recall for method, its in confusions.items()},
        method_by_fold=tuple(method_by_fold),
        random_split_accuracy=paper_accuracy,
    )


def validate_healthy_only(table: FeatureTable, classes: Classes, name: str, report: Report) -> Score:
    """Two classes, healthy and changed. The model of each fold sees only the healthy windows of other runs."""
    method, data = method_named(name), table.labelled(name, classes)
    changed = data.classes != classes.healthy_position
    outcomes = _Outcomes(changed.astype(np.int64))
    folds = [fold for fold in run_folds(data.classes, data.runs) if (~fold & ~changed).sum() >= method.least_windows]
    for number, fold in enumerate(folds):
        report("Validating", number, len(folds))
        arrays = method.fit(data.take(~fold & ~changed), table.recipe)
        outcomes.record(fold, *method.classify(arrays, data.features[fold], table.recipe))
    names = ("healthy", "changed") if changed.any() or outcomes.named.any() else ("healthy",)
    return _score(table, Classes(names, "healthy", None), outcomes, name, len(folds))


def _score(table: FeatureTable, classes: Classes, outcomes: _Outcomes, method: str, folds: int) -> Score:
    tested, unit = outcomes.tested, table.recipe.settings.severity_unit
    true, named, rejected = outcomes.true[tested], outcomes.named[tested], outcomes.rejected[tested]
    untested = tuple(classes.names[one] for one in np.setdiff1d(outcomes.true, true))
    if unit is None:
        unit = "turns" if table.recipe.mains_hz else ""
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
        rejected=_share(rejected),
        may_be_load=int(outcomes.may_be_load.sum()),
        misnamed=_share(~right & ~rejected),
    )
    if classes.healthy is not None:
        is_healthy, named_healthy = true == classes.healthy_position, named == classes.healthy_position
        score = score.but(
            healthy_rejected=_share(rejected[is_healthy]),
            healthy_false_alarms=_share((~named_healthy & ~rejected)[is_healthy]),
            faults_called_healthy=_share((named_healthy & ~rejected)[~is_healthy]),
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


def _share(flags: Mask) -> Share:
    return Share(count=int(flags.sum()), of=len(flags))
