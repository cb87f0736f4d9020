"""Scores a campaign's model across its second factor."""

from collections.abc import Iterable, Mapping

import numpy as np

from humwatch.pipeline.diagnosis.learning.classes import classes_of
from humwatch.pipeline.diagnosis.learning.examples import Report
from humwatch.pipeline.diagnosis.learning.outcomes import Outcomes, Scored, scored
from humwatch.pipeline.diagnosis.learning.predictions import WindowPrediction
from humwatch.pipeline.diagnosis.learning.relative import relative_table
from humwatch.pipeline.diagnosis.learning.score import Score, Share
from humwatch.pipeline.diagnosis.learning.splits import testable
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
    data, row_levels = (
        table.labelled(name, classes),
        np.array([level_of[table.windows[at].file] for at in table.places]),
    )
    outcomes = Outcomes(data.classes)
    for done, level in enumerate(levels):
        report("Holding out each level", done, len(levels))
        rest = data.take(row_levels != level)
        if (rows := testable(data.classes, row_levels == level)).any() and len(np.unique(rest.classes)) > 1:
            outcomes.classify(rows, name, methods[name].fit(rest, table.recipe), table)
    return scored(table, classes, outcomes, name, len(levels)).predictions


def _tally(windows: list[WindowPrediction], healthy: str | None) -> Tally:
    def share(flags: list[bool]) -> Share:
        return Share(count=sum(flags), of=len(flags))

    return Tally(
        right=share([bool(its.right) and its.state is not State.UNKNOWN for its in windows]),
        unknown=share([its.state is State.UNKNOWN for its in windows]),
        missed_faults=share([its.state is State.HEALTHY for its in windows if its.true != healthy]),
        false_alarms=share([its.state is State.FAULT for its in windows if its.true == healthy]),
    )
