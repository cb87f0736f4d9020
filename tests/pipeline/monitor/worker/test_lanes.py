import math
import threading
import time
from contextlib import closing

import pytest

from humwatch.pipeline.diagnosis.verdict import WORST_FIRST, Verdict
from humwatch.pipeline.monitor.asset.condition import headline, instrument_status
from humwatch.pipeline.monitor.worker.lanes import Lane, Task

HEALTHY = Verdict("healthy")


def answers(questions):
    """A question is a number, of which 0 breaks the method, or an event to wait for."""
    for question in questions:
        if question.wait() if isinstance(question, threading.Event) else 1 / question:
            yield Verdict("healthy", message=f"one of {len(questions)}")


def run_behind_a_blockage(tasks, eventually, most_at_once=1, noting="reason"):
    """Queues (asset, number, skip_after) while the lane is busy, and returns what comes out."""
    go, done = threading.Event(), []
    with closing(Lane("m", answers, most_at_once)) as lane:
        lane.submit("blocker", Task(go, lambda verdict: None, math.inf))
        eventually(lambda: lane.busy_since)
        for asset, number, skip_after in tasks:

            def note(verdict, name=f"{asset}{number}"):
                done.append((name, getattr(verdict, noting)))

            lane.submit(asset, Task(number + 1, note, skip_after))
        go.set()
        eventually(lambda: len(done) == len(tasks))
    return done


def test_a_lane_that_is_behind_skips_to_the_newest_and_says_so(eventually):
    done = run_behind_a_blockage([("a", number, 0) for number in range(3)], eventually)
    assert done == [("a0", "skipped"), ("a1", "skipped"), ("a2", None)]


def test_a_flooding_asset_takes_turns_with_the_others(eventually):
    done = run_behind_a_blockage([*(("a", number, math.inf) for number in range(50)), ("b", 0, math.inf)], eventually)
    assert done[:3] == [("a0", None), ("b0", None), ("a1", None)]


def test_a_method_that_fails_reads_cannot_assess(eventually):
    done = []
    with closing(Lane("m", answers)) as lane:
        lane.submit("a", Task(0, done.append, math.inf))
        assert (eventually(lambda: done)[0].state, done[0].reason) == ("cannot_assess", "error")


def test_waiting_windows_go_together_and_each_asset_keeps_its_order(eventually):
    tasks = [("a", 0, math.inf), ("a", 1, math.inf), ("a", 2, math.inf), ("b", 0, math.inf)]
    done = run_behind_a_blockage(tasks, eventually, 3, "message")
    assert done == [("a0", "one of 3"), ("b0", "one of 3"), ("a1", "one of 3"), ("a2", "one of 1")]


def test_gathered_tasks_are_one_batch_and_are_waited_for_only_so_long():
    go, done = threading.Event(), []
    with closing(Lane("m", answers, 8)) as lane:
        with lane.gathering(time.monotonic() + 60):
            for asset in "abc":
                lane.submit(asset, Task(1, done.append, math.inf))
                time.sleep(0.005)
        assert [verdict.message for verdict in done] == ["one of 3"] * 3
        with lane.gathering(time.monotonic() + 0.01):
            lane.submit("a", Task(go, done.append, math.inf))
        assert len(done) == 3
        go.set()


def test_a_window_that_breaks_a_method_spoils_no_other_in_its_batch(eventually):
    done = run_behind_a_blockage(
        [("a", 0, math.inf), ("b", -1, math.inf), ("c", 0, math.inf)], eventually, 8, "message"
    )
    # The first is not asked again, since a method may have kept something of it.
    assert done == [("a0", "one of 3"), ("b-1", "The method failed: division by zero"), ("c0", "one of 1")]


def test_a_skip_is_never_told_before_an_earlier_verdict(eventually):
    done = run_behind_a_blockage([("a", 0, math.inf), ("a", 1, 0), ("a", 2, 0)], eventually, 8)
    assert done == [("a0", None), ("a1", "skipped"), ("a2", None)]


@pytest.mark.parametrize("worst", range(len(WORST_FIRST)))
def test_the_headline_is_the_worst_opinion_and_never_a_vote(worst):
    verdicts = [HEALTHY] * 5 + [Verdict(state) for state in WORST_FIRST[worst:]]
    assert headline(verdicts, {}, None).state == WORST_FIRST[worst]


def test_the_headline_is_not_healthy_with_no_armed_model_or_a_gross_level():
    assert headline([], {}, None).state == "no_model"
    assert headline([], {"x": "flat"}, None).reason == "flat"
    assert headline([HEALTHY], {}, "Too high.").state == "changed"


@pytest.mark.parametrize(
    ("findings", "status"),
    [
        ({}, "good"),
        ({"problems": {"x": "de_energised"}}, "good"),
        ({"chores": ["Disk full."]}, "maintenance_required"),
        ({"problems": {"x": "clipped"}, "chores": ["Disk full."]}, "out_of_specification"),
        ({"reasons": ["outside_baseline"]}, "out_of_specification"),
        ({"problems": {"x": "clipped"}, "testing": "Simulated."}, "function_check"),
        ({"problems": {"x": "flat"}, "testing": "Simulated."}, "failure"),
    ],
)
def test_instrument_status_follows_ne_107(findings, status):
    nothing = {"signal_trouble": None, "problems": {}, "testing": None, "reasons": [], "chores": []}
    assert instrument_status(**nothing | findings).status == status
