"""Scores methods with whole runs held out. Every scale, PCA, limit and choice is fitted inside the fold."""

from collections.abc import Mapping
from math import comb

import numpy as np

from humwatch.pipeline.diagnosis.learning.classes import Classes
from humwatch.pipeline.diagnosis.learning.examples import Report
from humwatch.pipeline.diagnosis.learning.metrics import Confusion
from humwatch.pipeline.diagnosis.learning.outcomes import Outcomes, Scored, in_parts, scored
from humwatch.pipeline.diagnosis.learning.splits import Mask, can_test, fitted_rows, random_split, run_folds, testable
from humwatch.pipeline.diagnosis.learning.table import FeatureTable
from humwatch.pipeline.diagnosis.methods.classifier import Classifier
from humwatch.pipeline.diagnosis.methods.interface import Arrays, Integers
from humwatch.pipeline.diagnosis.methods.registry import method_named


class _Trials:
    """Each method is fitted once for each set of folds that is left out, however often that set comes up."""

    def __init__(
        self, table: FeatureTable, classes: Classes, methods: Mapping[str, Classifier], report: Report
    ) -> None:
        self.methods, self.recipe, self._report = methods, table.recipe, report
        self.data = {method: table.labelled(method, classes) for method in methods}
        self.true = next(iter(self.data.values())).classes
        self.folds = [fold for fold in run_folds(self.true, table.runs) if can_test(self.true, fold, fold)]
        self._fitted: dict[tuple[str, frozenset[int]], Arrays] = {}
        self._expected = len(methods) * (len(self.folds) + (comb(len(self.folds), 2) if len(methods) > 1 else 0))

    def fitted(self, method: str, left_out: frozenset[int]) -> Arrays:
        if (method, left_out) not in self._fitted:
            self._report("Validating", len(self._fitted), self._expected)
            training = self.data[method].take(fitted_rows(self.true, ~self._rows(left_out)))
            self._fitted[method, left_out] = self.methods[method].fit_classes(training, self.recipe)
        return self._fitted[method, left_out]

    def named(self, method: str, arrays: Arrays, rows: Mask) -> Integers:
        features, predict = self.data[method].features, self.methods[method].predict
        return np.concatenate([predict(arrays, features[some], self.recipe).classes for some in in_parts(rows)])

    def confusions(self, unseen: frozenset[int]) -> dict[str, Confusion]:
        """Each method's held-out record, with no look at the `unseen` folds. Empty if nothing can be held out."""
        outcomes = {method: Outcomes(self.true) for method in self.methods}
        for number, fold in enumerate(self.folds):
            hidden = self._rows(left_out := unseen | {number})
            if number not in unseen and can_test(self.true, fold, hidden):
                rows = fold & testable(self.true, hidden)
                for method, its in outcomes.items():
                    its.tested[rows], its.named[rows] = True, self.named(method, self.fitted(method, left_out), rows)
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


def validate_classifiers(
    table: FeatureTable, classes: Classes, methods: Mapping[str, Classifier], report: Report
) -> Scored:
    """With several methods, it scores the act of choosing the best of them."""
    trials = _Trials(table, classes, methods, report)
    outcomes, method_by_fold = Outcomes(trials.true), []
    for number, fold in enumerate(trials.folds):
        method_by_fold.append(method := trials.choose(frozenset([number])))
        data, rows = trials.data[method], testable(trials.true, fold)
        novelty = methods[method].fit_novelty(data.take(fitted_rows(data.classes, ~fold)), table.recipe)
        arrays = trials.fitted(method, frozenset([number])) | novelty
        outcomes.classify(rows, method, arrays, table)

    chosen = trials.choose(frozenset())
    data, paper_accuracy = trials.data[chosen], None
    if (held_out := random_split(data.classes, table.recipe.settings.seed)).any():
        arrays = methods[chosen].fit_classes(data.take(fitted_rows(data.classes, ~held_out)), table.recipe)
        paper_accuracy = float((trials.named(chosen, arrays, held_out) == data.classes[held_out]).mean())
    confusions = trials.confusions(frozenset())
    score, predictions = scored(table, classes, outcomes, chosen, len(trials.folds))
    score = score.but(
        method="auto" if len(methods) > 1 else chosen,
        accuracy_by_method={method: its.accuracy for method, its in confusions.items()},
        balanced_accuracy_by_method={method: its.macro_recall for method, its in confusions.items()},
        method_by_fold=tuple(method_by_fold),
        random_split_accuracy=paper_accuracy,
    )
    return Scored(score, predictions)


def validate_healthy_only(table: FeatureTable, classes: Classes, name: str, report: Report) -> Scored:
    """Two classes, healthy and changed. The model of each fold sees only the healthy windows of other runs."""
    method, data = method_named(name), table.labelled(name, classes)
    changed = data.classes != classes.healthy_position
    outcomes = Outcomes(changed.astype(np.int64))
    folds = [fold for fold in run_folds(data.classes, data.runs) if (~fold & ~changed).sum() >= method.least_windows]
    for number, fold in enumerate(folds):
        report("Validating", number, len(folds))
        arrays = method.fit(data.take(~fold & ~changed), table.recipe)
        outcomes.classify(fold, name, arrays, table)
    names = ("healthy", "changed") if changed.any() or outcomes.named.any() else ("healthy",)
    return scored(table, Classes(names, "healthy", None), outcomes, name, len(folds))
