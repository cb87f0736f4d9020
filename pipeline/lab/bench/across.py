"""Scores a campaign's model across its second factor."""

from collections.abc import Iterable, Mapping

import numpy as np

from humwatch.pipeline.diagnosis.learning.classes import classes_of
from humwatch.pipeline.diagnosis.learning.examples import Report
from humwatch.pipeline.diagnosis.learning.outcomes import Outcomes, Scored, scored, share_of
from humwatch.pipeline.diagnosis.learning.predictions import WindowPrediction
from humwatch.pipeline.diagnosis.learning.relative import relative_table
from humwatch.pipeline.diagnosis.learning.score import Score
from humwatch.pipeline.diagnosis.learning.splits import can_test, testable
from humwatch.pipeline.diagnosis.learning.table import FeatureTable
from humwatch.pipeline.diagnosis.learning.training import classifiers_for
from humwatch.pipeline.diagnosis.verdict import State
from humwatch.pipeline.lab.bench.entries import FactorScore, LevelScore, Planned, Tally


def score_across(
    plan: Planned, level_of: Mapping[str, str | None], table: FeatureTable, by_round: Scored, report: Report
) -> FactorScore | None:
    """`level_of` is by file, and `by_round` is the table's own validation."""
    if plan.factor is None or plan.levels is None:
        return None
    by_level = _held_out(plan.levels, level_of, table, by_round.score, report)

    def tally(windows: Iterable[WindowPrediction], *levels: str) -> Tally:
        return _tally([its for its in windows if its.true and level_of[its.file] in levels], by_round.score.healthy)

    levels = [
        LevelScore(level=level, trained=tally(by_round.predictions, level), held_out=tally(by_level, level))
        for level in plan.levels
    ]
    return FactorScore(factor=plan.factor, levels=levels, held_out=tally(by_level, *plan.levels))


def _held_out(
    levels: list[str], level_of: Mapping[str, str | None], table: FeatureTable, score: Score, report: Report
) -> list[WindowPrediction]:
    """Each level is judged by the model that a campaign without it would have given, limits and all."""
    name, classes = score.chosen_method, classes_of(table.labels, score.healthy)
    methods = classifiers_for(name)
    if table.recipe.settings.relative:
        table = relative_table(table, classes, methods)
    data = table.labelled(name, classes)
    row_levels = np.array([level_of[table.windows[at].file] for at in table.places])
    outcomes = Outcomes(data.classes)
    for done, level in enumerate(levels):
        report("Holding out each level", done, len(levels))
        if can_test(data.classes, fold := row_levels == level, fold):
            arrays = methods[name].fit(data.take(~fold), table.recipe)
            outcomes.classify(testable(data.classes, fold), name, arrays, table)
    return scored(table, classes, outcomes, name, len(levels)).predictions


def _tally(windows: list[WindowPrediction], healthy: str | None) -> Tally:
    return Tally(
        right=share_of([bool(its.right) and its.state is not State.UNKNOWN for its in windows]),
        unknown=share_of([its.state is State.UNKNOWN for its in windows]),
        missed_faults=share_of([its.state is State.HEALTHY for its in windows if its.true != healthy]),
        false_alarms=share_of([its.state is State.FAULT for its in windows if its.true == healthy]),
    )
