import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from humwatch.daq.errors import InputError
from humwatch.pipeline.diagnosis.learning.classes import classes_of
from humwatch.pipeline.diagnosis.learning.metrics import Confusion, clustered_interval, wilson_interval
from humwatch.pipeline.diagnosis.learning.score import percent
from humwatch.pipeline.diagnosis.learning.splits import fitted_rows, random_split, run_folds


def test_the_vmd_papers_table_3():
    true = np.repeat(range(7), 20)
    confusion = Confusion.of(true, np.where(np.arange(140) == 60, 2, true), 7)
    assert confusion.counts[3, 2] == confusion.errors == 1
    figures = confusion.accuracy, confusion.macro_recall, confusion.macro_precision, confusion.average_accuracy
    assert figures == pytest.approx((0.992857, 0.992857, 0.993197, 0.997959), abs=1e-6)


def test_errors_that_come_together_widen_the_interval():
    recordings = np.repeat(range(10), 10)
    assert wilson_interval(0.9, 100) == pytest.approx((0.8256, 0.9448), abs=1e-4)
    assert clustered_interval(np.arange(100) % 10 > 0, recordings) == pytest.approx((0.6502, 0.9448), abs=1e-4)
    assert clustered_interval(np.arange(100) >= 10, recordings) == pytest.approx(wilson_interval(0.9, 10))


def test_one_error_never_makes_a_score_surer_than_none():
    recordings = np.repeat(range(35), 20)
    assert clustered_interval(np.arange(700) > 0, recordings)[0] < clustered_interval(np.ones(700), recordings)[0]


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 30)), min_size=2, max_size=200))
def test_folds_hold_out_every_run_once_and_whole(pairs):
    classes, runs = np.array(pairs).T
    folds = run_folds(classes, runs)
    assert (np.sum(folds, axis=0) == (len(set(runs)) > 1)).all()
    assert not any(set(runs[fold]) & set(runs[~fold]) for fold in folds)


def test_runs_of_one_class_each_are_spread_over_the_folds():
    classes = np.tile(range(5), 5)
    assert all(sorted(classes[fold]) == [0, 1, 2, 3, 4] for fold in run_folds(classes, np.arange(25)))


def test_the_papers_split_is_560_and_140():
    classes = np.repeat(range(7), 100)
    assert np.bincount(classes[random_split(classes, 0)]).tolist() == [20] * 7


def test_what_labels_mean():
    turns = classes_of(["10", "5", "0", "5"])
    assert (turns.names, turns.healthy, turns.amounts.tolist()) == (("0", "5", "10"), "0", [0, 5, 10])
    assert classes_of(["0", "1", "2"]).amounts is None
    assert classes_of(["0", "1", "2"], ordered=True).amounts.tolist() == [0, 1, 2]
    assert (classes_of(["NORMAL", "b"]).healthy, classes_of(["N", "b"]).healthy) == ("NORMAL", None)
    assert classes_of(["N", "b"], "n").healthy == "N"
    with pytest.raises(InputError, match="could each be the healthy one"):
        classes_of(["0", "normal"])
    with pytest.raises(InputError, match="the labels are: a, b"):
        classes_of(["a", "b"], "c")


def test_a_near_miss_never_prints_as_perfect():
    assert [percent(share) for share in (0, 1e-5, 0.99999, 1)] == ["0%", "0.1%", "99.9%", "100%"]


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 9)), min_size=1, max_size=60), st.booleans())
def test_an_interval_lies_around_its_estimate(windows, perfect):
    right, recordings = np.array(windows).T
    low, high = clustered_interval(right := right | perfect, recordings)
    assert 0 <= low <= right.mean() <= high <= 1


def test_a_perfect_score_has_an_interval_up_to_100_percent():
    assert {wilson_interval(1, trials)[1] for trials in range(1, 200)} == {1}


def test_a_huge_fit_is_thinned_evenly_and_keeps_all_of_a_rare_class():
    classes = np.repeat([0, 1, 2], [50_000, 30, 20_000])
    rows = fitted_rows(classes, np.arange(len(classes)) >= 100)
    assert np.bincount(classes[rows]).tolist() == [4985, 30, 4985]
    assert (rows[0], rows[-1]) == (100, len(classes) - 1) and np.diff(rows).max() <= 11
