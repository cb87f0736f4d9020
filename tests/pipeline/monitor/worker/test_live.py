from contextlib import closing

from humwatch.daq.folder import DataFolder
from humwatch.pipeline.diagnosis.judge import judge
from humwatch.pipeline.diagnosis.learning.baseline_needs import BaselineNeeds
from humwatch.pipeline.diagnosis.learning.baseline_store import BaselineStore
from humwatch.pipeline.diagnosis.learning.live_baseline import LiveBaseline
from humwatch.pipeline.diagnosis.quality.gate import inspect, inspect_all
from humwatch.pipeline.monitor.alarms.settings import AlarmSettings
from humwatch.pipeline.monitor.worker.live import LiveMode


def test_an_approved_baseline_judges_and_collects_a_batch_as_it_would_each_window(sim_windows, tmp_path):
    folder, learnt, later = DataFolder(tmp_path), sim_windows(20), sim_windows(4, seed=1)
    with closing(LiveBaseline(folder.baseline, BaselineNeeds(hours=0.001, load_swing=0))) as baseline:
        mode = LiveMode(folder, [], AlarmSettings(), baseline=baseline)
        mode.instructions_for(None).methods[0].judge_all(learnt, inspect_all(learnt))
        model = baseline.approve(force=True)
        # A lane takes windows together only if their judges are equal.
        first, second = (mode.instructions_for(window).methods[0].judge_all for window in later[:2])
        assert first == second
        assert first(later, inspect_all(later)) == [judge(model, window, inspect(window)) for window in later]
    with closing(BaselineStore(folder.baseline / "baseline.sqlite", 1)) as store, store.transaction():
        assert list(store.candidates().times) == [window.time for window in later]
