from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from humwatch.daq.errors import InputError
from humwatch.daq.folder import DataFolder
from humwatch.pipeline.diagnosis.learning.baseline_needs import BaselineNeeds
from humwatch.pipeline.diagnosis.learning.examples import Example
from humwatch.pipeline.diagnosis.learning.live_baseline import LiveBaseline
from humwatch.pipeline.diagnosis.learning.live_reference import MOST_KEPT, LiveReference
from humwatch.pipeline.diagnosis.learning.reference import with_reference
from humwatch.pipeline.diagnosis.learning.training import train
from humwatch.pipeline.diagnosis.methods.settings import TrainingSettings
from humwatch.pipeline.diagnosis.model import load_model
from humwatch.pipeline.diagnosis.quality.gate import inspect
from humwatch.pipeline.monitor.alarms.settings import AlarmSettings
from humwatch.pipeline.monitor.worker.live import LiveMode

PLAIN = TrainingSettings(ceemdan_dpc={"trials": 2}, vmd_mlp={"restarts": 1, "modes": 2})
RELATIVE = PLAIN.model_copy(update={"relative": True})


@pytest.fixture(scope="module")
def mounted(window_of):
    """A mounting scales two tones by far more than wear does."""
    seconds = np.arange(1000) / 1000

    def make(mounting, label, count=10, first=0):
        low, high = np.exp(np.random.default_rng(mounting).uniform(-1, 1, 2))
        if label == "worn":
            low, high = 1.3 * low, 1.5 * high
        random = np.random.default_rng([mounting, len(label), first])
        tones = low * np.sin(2 * np.pi * 37 * seconds) + high * np.sin(2 * np.pi * 243 * seconds)
        return [window_of(tones + random.normal(0, 0.05, 1000), index=first + index) for index in range(count)]

    return make


@pytest.fixture(scope="module")
def examples(mounted):
    labels = ("healthy", "worn")
    return [Example(each, label, f"m{run}") for run in range(6) for label in labels for each in mounted(run, label)]


@pytest.fixture(scope="module")
def model(examples):
    return train(examples, "spectral", settings=RELATIVE)


@pytest.mark.parametrize("method", ["spectral", "vmd-mlp", "ceemdan-dpc"])
def test_a_reference_carries_each_classifier_to_a_new_mounting_and_is_never_scored(evaluate, examples, method):
    plain, relative = (evaluate(examples, method, settings=settings) for settings in (PLAIN, RELATIVE))
    assert plain.macro_recall < 0.8 and relative.macro_recall > 0.9
    assert (relative.reference_windows, np.sum(relative.confusion, axis=1).tolist()) == (30, [30, 60])


def test_a_relative_model_judges_only_with_a_reference(model, mounted, window_of, verdict_of, tmp_path):
    healthy, worn = (mounted(9, label, 1, first=50)[0] for label in ("healthy", "worn"))
    assert (verdict_of(model, worn).state, verdict_of(model, worn).reason) == ("cannot_assess", "no_reference")
    assert "point" not in model.explain(worn)
    dead = window_of(np.zeros(1000))
    with_reference(model, [dead] * 9 + mounted(9, "healthy")).save(tmp_path / "model")
    referenced = load_model(tmp_path / "model")
    assert [verdict_of(referenced, window).state for window in (healthy, worn)] == ["healthy", "fault"]
    assert referenced.id != model.id and "healthy_bands" in referenced.explain(worn)
    with pytest.raises(InputError, match="No window of the reference passes"):
        with_reference(model, [dead])


def test_what_cannot_be_relative_is_explained(examples):
    cases = {
        "no usable window of healthy in m2": [each for each in examples if (each.run, each.label) != ("m2", "healthy")],
        "leaves none to learn": examples[::10],
        "needs a healthy class": [replace(each, label=each.label[0]) for each in examples],
    }
    for cause, some in cases.items():
        with pytest.raises(InputError, match=cause):
            train(some, "spectral", settings=RELATIVE)
    with pytest.raises(InputError, match="is for the classifiers"):
        train(examples, "baseline", settings=RELATIVE)


def test_live_it_uses_what_a_person_approved_as_the_baseline(model, mounted, tmp_path):
    folder = DataFolder(tmp_path)

    def watch(mode, windows):
        methods = [(window, method) for window in windows for method in mode.instructions_for(window).methods]
        verdicts = [(method.name, method.judge(window, inspect(window))) for window, method in methods]
        return {verdict.reason or verdict.state for name, verdict in verdicts if name == "spectral"}

    with closing(LiveBaseline(folder.baseline, BaselineNeeds(hours=0.001, load_swing=0))) as baseline:
        mode = LiveMode(folder, [model], AlarmSettings(), baseline=baseline)
        assert watch(mode, mounted(9, "healthy", 25) + mounted(9, "worn", 60, first=25)) == {"no_reference"}
        baseline.approve(exclude=[(25, 90)], force=True)
        for each in (mode, LiveMode(folder, [model], AlarmSettings(), baseline=baseline, learns=False)):
            assert watch(each, mounted(9, "healthy", 3, first=100)) == {"healthy"}
            assert watch(each, mounted(9, "worn", 3, first=103)) == {"fault"}

        baseline.relearn()
        assert watch(mode, mounted(10, "healthy", 25, first=200)) == {"no_reference"}
        baseline.approve(force=True)
        assert watch(mode, mounted(10, "healthy", 3, first=300)) == {"healthy"}
        baseline.use(1)
        assert watch(mode, mounted(9, "healthy", 3, first=400)) == {"healthy"}

        watch(mode, mounted(11, "healthy", 30, first=500))
        baseline.rereference(["x"], since=500, force=True)
        carrying_its_own = LiveMode(
            folder, [with_reference(model, mounted(9, "healthy"))], AlarmSettings(), baseline=baseline
        )
        for each in (mode, carrying_its_own):
            assert watch(each, mounted(11, "healthy", 1, first=600)) == {"no_reference"}


def test_the_kept_windows_are_few_and_span_the_whole_time(mounted, tmp_path):
    reference, (window,) = LiveReference(tmp_path), mounted(9, "healthy", 1)
    for index in range(3000):
        reference.offer(replace(window, index=index), 0)
    seconds = sorted(int(path.stem[2:]) / 1000 for path in (tmp_path / "reference").iterdir())
    assert len(seconds) == MOST_KEPT and np.diff([0, *seconds, 3000]).max() < 400
