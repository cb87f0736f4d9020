"""From labelled windows to everything that the study's report shows."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from humwatch.daq.errors import InputError
from humwatch.daq.files.options import ReadOptions
from humwatch.pipeline.batch.executor.base import Executor, T, on_threads
from humwatch.pipeline.diagnosis.features.signals import Floats
from humwatch.pipeline.diagnosis.learning.classes import Classes, classes_of
from humwatch.pipeline.diagnosis.learning.examples import Report, examples_of, unreported
from humwatch.pipeline.diagnosis.learning.manifest import Entry
from humwatch.pipeline.diagnosis.learning.table import FeatureTable, measure_examples
from humwatch.pipeline.diagnosis.methods.interface import Labelled, OneByOne
from humwatch.pipeline.diagnosis.methods.settings import TrainingSettings
from humwatch.pipeline.lab.study import measuring
from humwatch.pipeline.lab.study.comparisons import tasks_for
from humwatch.pipeline.lab.study.indicators import kruskal_wallis
from humwatch.pipeline.lab.study.scoring import HELD_OUT, Outcome, Trial
from humwatch.pipeline.lab.study.three_tones import Separation, separate

MEASURE = "study"


@dataclass(frozen=True, eq=False)
class Study:
    table: FeatureTable
    classes: Classes
    # The class and run of each record.
    labels: Labelled
    records: measuring.Records
    outcomes: dict[Trial, Outcome]
    separations: list[Separation]

    @cached_property
    def kruskal_wallis(self) -> tuple[Floats, Floats]:
        """H and p, shaped (decompositions, indicators, axes, modes)."""
        return kruskal_wallis(self.records["indicators"], self.labels.classes)

    @cached_property
    def records_by_class(self) -> dict[str, measuring.Records]:
        return {name: self.records[self.labels.classes == one] for one, name in enumerate(self.classes.names)}

    @property
    def untested_classes(self) -> list[str]:
        """Those that no held-out run could test."""
        held_out = next(iter(self.outcomes.values())).scores.get(HELD_OUT)
        tested = np.zeros(len(self.classes.names)) if held_out is None else held_out.confusion.counts.sum(axis=1)
        return [name for name, count in zip(self.classes.names, tested, strict=True) if not count]


def check_labels(labels: Iterable[str]) -> Classes:
    """It is quick, so it can come before the measuring. The study tells classes apart, whichever is healthy."""
    labels = list(labels)
    classes = classes_of(labels, healthy=labels[0], ordered=False)
    if len(classes.names) < 2:
        raise InputError(f"Every recording is labelled {labels[0]}, and a study compares two classes or more.")
    return classes


def conduct_study(
    entries: Sequence[Entry],
    options: ReadOptions,
    settings: TrainingSettings,
    executor: Executor,
    report: Report = unreported,
) -> Study:
    def counted(stage: str, total: int, tasks: Iterable[Callable[[], T]]) -> Iterator[T]:
        report(stage, 0, total)
        for done, result in enumerate(executor.map(tasks), 1):
            report(stage, done, total)
            yield result

    classes, windows = _look_over(entries, options, settings, report)
    measuring_all = partial(counted, "Measuring windows", windows)
    # The look has told already of what the gate keeps out.
    with _hushed(logging.getLogger(measure_examples.__module__)):
        examples = examples_of(entries, options)
        table = measure_examples(examples, {MEASURE: OneByOne(measuring.measure)}, settings, map_tasks=measuring_all)
    labels = table.labelled(MEASURE, classes)
    records = measuring.records_of(labels.features, table.recipe)
    tasks = list(tasks_for(records, labels, table.recipe))
    outcomes = {each.trial: each for some in counted("Scoring feature sets", len(tasks), tasks) for each in some}
    separations = list(executor.map(partial(separate, name, settings) for name in measuring.CEEMDAN_RIVALS))
    return Study(table, classes, labels, records, outcomes, separations)


def _look_over(
    entries: Sequence[Entry], options: ReadOptions, settings: TrainingSettings, report: Report
) -> tuple[Classes, int]:
    """Reads and gates everything without measuring, so that a bad last file costs seconds and not the whole study."""
    examples = examples_of(entries, options, lambda _, done, total: report("Checking files", done, total))
    table = measure_examples(examples, {}, settings, map_tasks=on_threads)
    measuring.check_fits(table.recipe)
    if lone := [label for label, count in Counter(table.labels).items() if count < 2]:
        raise InputError(
            f"There is only one usable window labelled {lone[0]}, and each class needs one to learn from and one to "
            "test. Record more, or choose a shorter --window."
        )
    return check_labels(table.labels), len(table.labels) + sum(table.gated.values())


@contextmanager
def _hushed(log: logging.Logger) -> Iterator[None]:
    was, log.disabled = log.disabled, True
    try:
        yield
    finally:
        log.disabled = was
