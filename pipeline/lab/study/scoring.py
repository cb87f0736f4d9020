"""How a trial is scored: on the papers' random split and, beside it, with whole runs held out."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from humwatch.pipeline.diagnosis.learning.metrics import Confusion, clustered_interval
from humwatch.pipeline.diagnosis.learning.splits import Mask, can_test, random_split, run_folds, testable
from humwatch.pipeline.diagnosis.methods.interface import Integers, Labelled
from humwatch.pipeline.lab.study.measuring import timed

RANDOM, HELD_OUT, TOGETHER = "random split", "runs held out", "clustered together"
VMD_PAPER, CEEMDAN_PAPER = "vmd-mlp", "ceemdan-dpc"


@dataclass(frozen=True)
class Trial:
    """One way from a window to a class."""

    comparison: str
    decomposition: str
    features: str
    recogniser: str
    pca: bool = True
    denoised: bool = False


@dataclass(frozen=True, eq=False)
class Scored:
    confusion: Confusion
    # Of the accuracy, allowing for the likeness of one recording's windows.
    interval: tuple[float, float]
    # CPU seconds to learn and name, for one split.
    seconds: float


@dataclass(frozen=True, eq=False)
class Outcome:
    trial: Trial
    # By split. One that the data does not allow is missing.
    scores: dict[str, Scored]
    # How many numbers the recogniser is given, and the share of the features' variance in them.
    inputs: int
    variance_kept: float
    # CPU seconds from one window's samples to its features.
    window_seconds: float


def splits_of(classes: Integers, runs: Integers, seed: int) -> dict[str, list[tuple[Mask, Mask]]]:
    """The rows to learn from and the rows to test, for each fold of each split. They are those of `evaluate`."""
    candidates = {RANDOM: [random_split(classes, seed)], HELD_OUT: run_folds(classes, runs)}
    splits = {
        name: [(~fold, testable(classes, fold)) for fold in folds if can_test(classes, fold, fold)]
        for name, folds in candidates.items()
    }
    return {name: folds for name, folds in splits.items() if folds}


def score(data: Labelled, folds: list[tuple[Mask, Mask]], name: Callable[[Mask, Mask], Integers]) -> Scored:
    """`name(learned, tested)` learns from some rows and gives the classes of others."""
    named, seconds = zip(*(timed(name, *fold) for fold in folds), strict=True)
    rows = np.concatenate([np.flatnonzero(tested) for _, tested in folds])
    true, found, kinds = data.classes[rows], np.concatenate(named), int(data.classes.max()) + 1
    interval = clustered_interval(true == found, data.runs[rows] * kinds + true)
    return Scored(Confusion.of(true, found, kinds), interval, float(np.mean(seconds)))
