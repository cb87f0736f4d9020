from contextlib import closing

from humwatch.daq.folder import DataFolder
from humwatch.pipeline.diagnosis.judge import judge
from humwatch.pipeline.diagnosis.learning.baseline_needs import BaselineNeeds
from humwatch.pipeline.diagnosis.learning.baseline_store import BaselineStore
from humwatch.pipeline.diagnosis.learning.live_baseline import LiveBaseline
from humwatch.pipeline.diagnosis.loaded import answers
from humwatch.pipeline.diagnosis.quality.gate import inspect, inspect_all
from humwatch.pipeline.monitor.alarms.settings import AlarmSettings
from humwatch.pipeline.monitor.worker.live import LiveMode


def questions(mode, windows):
    return [(mode.instructions_for(None).methods[0], *its) for its in zip(windows, inspect_all(windows), strict=True)]


def test_an_approved_baseline_judges_and_collects_a_batch_as_it_would_each_window(sim_windows, tmp_path):
    folder, learnt, later = DataFolder(tmp_path), sim_windows(20), sim_windows(4, seed=1)
    with closing(LiveBaseline(folder.baseline, BaselineNeeds(hours=0.001, load_swing=0))) as baseline:
        mode = LiveMode(folder, [], AlarmSettings(), baseline=baseline)
        list(answers(questions(mode, learnt)))
        model = baseline.approve(force=True)
        assert list(answers(questions(mode, later))) == [judge(model, window, inspect(window)) for window in later]
        assert mode.instructions_for(None) is mode.instructions_for(None)
    with closing(BaselineStore(folder.baseline / "baseline.sqlite", 1)) as store, store.transaction():
        assert list(store.candidates().times) == [window.time for window in later]
