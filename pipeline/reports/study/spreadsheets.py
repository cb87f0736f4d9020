"""Every figure of a study, as rows."""

from collections.abc import Callable, Iterator
from dataclasses import asdict

import numpy as np

from humwatch.daq.spreadsheet import csv_content
from humwatch.pipeline.lab.study.indicators import INDICATORS
from humwatch.pipeline.lab.study.measuring import CEEMDAN_RIVALS, VMD_RIVALS
from humwatch.pipeline.lab.study.study import Study

# Each row's cells, by their column's title.
Rows = Iterator[dict[str, str | float]]


def score_rows(study: Study) -> Rows:
    for trial, outcome in study.outcomes.items():
        for split, scored in outcome.scores.items():
            confusion = scored.confusion
            yield asdict(trial) | {
                "split": split,
                "inputs": outcome.inputs,
                "windows": confusion.windows,
                "errors": confusion.errors,
                "accuracy": confusion.accuracy,
                "accuracy_low": scored.interval[0],
                "accuracy_high": scored.interval[1],
                "average_accuracy": confusion.average_accuracy,
                "macro_precision": confusion.macro_precision,
                "macro_recall": confusion.macro_recall,
                "window_ms": round(1000 * outcome.window_seconds, 2),
                "training_ms": round(1000 * scored.seconds, 2),
            }


def confusion_rows(study: Study) -> Rows:
    names = study.classes.names
    for trial, outcome in study.outcomes.items():
        for split, scored in outcome.scores.items():
            for true, named in np.argwhere(counts := scored.confusion.counts):
                cell = {"split": split, "true": names[true], "named": names[named], "windows": counts[true, named]}
                yield asdict(trial) | cell


def indicator_rows(study: Study) -> Rows:
    h, p = study.kruskal_wallis
    for where in np.ndindex(h.shape):
        rival, indicator, axis, mode = where
        yield {
            "decomposition": VMD_RIVALS[rival],
            "indicator": list(INDICATORS)[indicator],
            "channel": study.table.recipe.channel_names[axis],
            "mode": mode + 1,
            "kruskal_wallis_h": h.item(where),
            "p": p.item(where),
        }


def correlation_rows(study: Study) -> Rows:
    for place, decomposition in enumerate(CEEMDAN_RIVALS):
        for label, its in study.records_by_class.items():
            means = np.ma.masked_invalid(its["correlations"][:, place]).mean(axis=0)
            for imf, correlation in enumerate(means.compressed()):
                yield {
                    "decomposition": decomposition,
                    "label": label,
                    "imf": imf + 1,
                    "correlation": correlation,
                    "threshold": its["threshold"][:, place].mean(),
                    "share_chosen": its["chosen"][:, place, imf].mean(),
                }


SHEETS: dict[str, Callable[[Study], Rows]] = {
    "scores.csv": score_rows,
    "confusion.csv": confusion_rows,
    "indicators.csv": indicator_rows,
    "correlations.csv": correlation_rows,
}


def sheet(study: Study, name: str) -> bytes:
    """Each row says where it comes from, since rows get copied out of files."""
    origin = {"engine": study.table.recipe.settings.engine, "simulated": study.table.simulated}
    rows = [row | origin for row in SHEETS[name](study)]
    return csv_content(rows[0] if rows else origin, (row.values() for row in rows))
