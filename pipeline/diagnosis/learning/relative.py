"""Training on features relative to each run's healthy reference, which cancels what a mounting does to all classes."""

from dataclasses import replace

import numpy as np

from humwatch.daq.errors import InputError
from humwatch.pipeline.diagnosis.learning.classes import Classes
from humwatch.pipeline.diagnosis.learning.predictions import REFERENCE
from humwatch.pipeline.diagnosis.learning.table import FeatureTable
from humwatch.pipeline.diagnosis.methods.classifier import REFERENCE_WINDOWS, Classifier, reference_of


def relative_table(table: FeatureTable, classes: Classes, methods: dict[str, Classifier]) -> FeatureTable:
    """A run's reference is its first few healthy windows. They leave the table, so they are never learned or scored."""
    healthy = classes.positions(table.labels) == classes.healthy_position
    rows_by_run = [np.flatnonzero(healthy & (table.runs == run)) for run in range(len(table.run_names))]
    if lacking := [name for name, rows in zip(table.run_names, rows_by_run, strict=True) if not len(rows)]:
        raise InputError(
            f"--relative needs a healthy recording in every run, and there is no usable window of {classes.healthy} "
            f"in {', '.join(lacking)}. Give the files of one mounting the same run, or leave --relative out."
        )
    references = [rows[: np.clip(len(rows) // 2, 1, REFERENCE_WINDOWS)] for rows in rows_by_run]
    kept = np.setdiff1d(np.arange(len(healthy)), np.concatenate(references))
    if not healthy[kept].any():
        raise InputError(
            f"--relative takes each run's only window of {classes.healthy} as its reference, and leaves none to learn. "
            "Record for longer, or choose a shorter --window."
        )
    features = {}
    for name, method in methods.items():
        by_run = np.array([reference_of(table.features[name][rows]) for rows in references])
        features[name] = method.relative(table.features[name], by_run[table.runs], table.recipe)[kept]
    windows = list(table.windows)
    for place in table.places[np.concatenate(references)]:
        windows[place] = windows[place]._replace(reason=REFERENCE)
    return replace(
        table,
        features=features,
        labels=[table.labels[row] for row in kept],
        runs=table.runs[kept],
        windows=windows,
        places=table.places[kept],
        digests=table.digests[kept],
        reference_windows=len(healthy) - len(kept),
    )
