import pytest

from humwatch.monitor.plans.live import LivePlan
from humwatch.pipeline.monitor.history.store import History
from humwatch.pipeline.monitor.worker import loop


@pytest.mark.parametrize(("long_turn_seconds", "skips"), [(loop.LONG_TURN_SECONDS, False), (-60.0, True)])
def test_a_backlog_is_judged_whole_unless_the_loop_is_late_for_it(plant, monkeypatch, long_turn_seconds, skips):
    monkeypatch.setattr(loop, "LONG_TURN_SECONDS", long_turn_seconds)
    monkeypatch.setattr(LivePlan, "real_time", True)
    plant.acquire(300)
    plant.eventually(lambda: plant.acquisition.lifeline.news.windows >= 20)
    plant.work()
    plant.finish_signal()
    plant.stop()
    with History(plant.folder, read_only=True) as history:
        results = list(history.results())
    assert {result.window for result in results} == set(range(30))
    assert any(result.reason == "skipped" for result in results) == skips
