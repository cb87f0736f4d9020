"""Which windows are held out together. Each split is a mask of the held-out rows."""

import numpy as np
from numpy.typing import NDArray

from humwatch.pipeline.diagnosis.methods.interface import Integers
from humwatch.pipeline.diagnosis.methods.linear import evenly

Mask = NDArray[np.bool_]
FOLDS = 5
MOST_RUNS_HELD_OUT_SINGLY = 8
PAPER_TEST_SHARE = 0.2
# A fit works on several copies of its features, so this bounds its memory.
MOST_FITTED = 10_000


def run_folds(classes: Integers, runs: Integers) -> list[Mask]:
    """Whole runs: each in turn or, if there are many, dealt into five folds so that each class is spread over them."""
    names, position = np.unique(runs, return_inverse=True)
    if len(names) <= MOST_RUNS_HELD_OUT_SINGLY:
        return [runs == run for run in names] if len(names) > 1 else []
    holds = np.zeros((len(names), classes.max() + 1))
    holds[position, classes] = 1
    dealt = np.zeros((FOLDS, holds.shape[1]))
    fold_of_run = np.zeros(len(names), np.int64)
    for run, its_classes in enumerate(holds):
        fold_of_run[run] = np.lexsort((dealt.sum(axis=1), dealt @ its_classes))[0]
        dealt[fold_of_run[run]] += its_classes
    return [fold_of_run[position] == fold for fold in range(FOLDS)]


def testable(classes: Integers, held_out: Mask) -> Mask:
    """The held-out rows whose class is also among the rest."""
    return held_out & np.isin(classes, classes[~held_out])


def can_test(classes: Integers, fold: Mask, hidden: Mask) -> bool:
    """Whether, with the `hidden` rows left out, two classes remain to be learned and `fold` holds one of them."""
    return bool((fold & testable(classes, hidden)).any() and len(np.unique(classes[~hidden])) > 1)


def fitted_rows(classes: Integers, rows: Mask) -> Integers:
    """Those of `rows` that a classifier is fitted to. Of very many, the commonest classes give an even sample."""
    places = np.flatnonzero(rows)
    if len(places) <= MOST_FITTED:
        return places
    by_class, room, chosen = [places[classes[places] == one] for one in np.unique(classes[places])], MOST_FITTED, []
    for done, its in enumerate(sorted(by_class, key=len)):
        chosen.append(its[evenly(len(its), room // (len(by_class) - done))])
        room -= len(chosen[-1])
    return np.sort(np.concatenate(chosen))


def time_folds(classes: Integers, runs: Integers) -> list[Mask]:
    """The first fifth of every recording, then the second, and so on: for when there is no other run to hold out."""
    _, recording = np.unique(runs * (classes.max() + 1) + classes, return_inverse=True)
    fold_of_row = np.zeros(len(runs), np.int64)
    for one in range(recording.max() + 1):
        rows = np.flatnonzero(recording == one)
        fold_of_row[rows] = (np.arange(len(rows)) * FOLDS // len(rows) + one) % FOLDS
    return [mask for fold in range(FOLDS) if (mask := fold_of_row == fold).any() and not mask.all()]


def random_split(classes: Integers, seed: int) -> Mask:
    """A random fifth of each class's windows, as in the papers. Windows of one run land on both sides."""
    random = np.random.default_rng(seed)
    held_out = np.zeros(len(classes), bool)
    for one in np.unique(classes):
        rows = np.flatnonzero(classes == one)
        count = min(max(round(PAPER_TEST_SHARE * len(rows)), 1), len(rows) - 1)
        held_out[random.choice(rows, count, replace=False)] = True
    return held_out
