from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from humwatch.pipeline.diagnosis.features.statistics import dot
from humwatch.pipeline.diagnosis.judge import Case, judge, judge_all, judge_cases
from humwatch.pipeline.diagnosis.learning.examples import Example
from humwatch.pipeline.diagnosis.learning.training import train
from humwatch.pipeline.diagnosis.methods.baseline.assessment import assess
from humwatch.pipeline.diagnosis.methods.baseline.features import Observed
from humwatch.pipeline.diagnosis.methods.registry import method_named
from humwatch.pipeline.diagnosis.methods.settings import TrainingSettings
from humwatch.pipeline.diagnosis.quality.gate import inspect, inspect_all

BENCH_STATES = [
    {},
    {"shorted_turns": 10},
    {"shorted_turns": 30, "load": 0.5},
    {"winding_loosening": 1},
    {"dc_bias": 0.2},
    {"energised": False},
    {"sensor_y": "dead"},
    {"sensor_y": "ghosting"},
    {"sensor_z": "loose_mount"},
]


def spoiled(window, row):
    data = window.data.copy()
    data[row, 5] = np.nan
    return replace(window, data=data)


def outcomes(models, windows):
    """For each window, every bit of what the gate and the models work out."""
    # Copies share no measurement with an earlier call.
    windows = [replace(window) for window in windows]
    qualities = inspect_all(windows)
    verdicts = [judge_all(model, windows, qualities) for model in models]
    found = [[quality, *its] for quality, *its in zip(qualities, *verdicts, strict=True)]
    usable = [place for place, quality in enumerate(qualities) if not quality.problems]
    for model in (model for model in models if usable and model.method != "vmd-mlp"):
        features = np.array([model.features(windows[place]) for place in usable])
        prediction, strangeness = method_named(model.method).classify(model.arrays, features, model.info)
        for place, *numbers in zip(usable, features, prediction.points, strangeness, strict=True):
            found[place] += [its.tobytes() for its in numbers]
        if model.method == "baseline":
            for place, score in zip(usable, assess(model.arrays, Observed(features, model.info)).score, strict=True):
                found[place].append(score.tobytes())
    return found


@pytest.fixture(scope="module", params=["bench", "long windows", "with phases"])
def case(request, sim_windows, in_service):
    if request.param == "bench":
        models = [its for name, its in request.getfixturevalue("every_model").items() if name != "ceemdan-dpc"]
        windows = [sim_windows(seed=seed, **state)[0] for seed, state in enumerate(BENCH_STATES)]
    else:
        healthy = sim_windows(10, "power") if request.param == "long windows" else in_service(range(0, 48, 2))
        models = [train([Example(window, "0", "run") for window in healthy], "baseline")]
        if request.param == "long windows":
            windows = sim_windows(3, "power", seed=1) + sim_windows(3, "power", core_loosening=0.5)
        else:
            windows = in_service([1, 7, 4000]) + in_service([3, 4001], winding_loosening=0.6)
            windows += in_service([5, 9], temperature=-30, winding_loosening=0.2)
    windows += [spoiled(windows[0], 0), spoiled(windows[1], -1), replace(windows[0], lost_samples=3)]
    return models, windows, [outcomes(models, [window])[0] for window in windows]


@settings(max_examples=8)
@given(st.data())
def test_a_window_gets_the_same_bits_in_any_batch_as_alone(case, data):
    models, windows, alone = case
    places = data.draw(st.lists(st.integers(0, len(windows) - 1), min_size=2, max_size=20))
    assert outcomes(models, [windows[place] for place in places]) == [alone[place] for place in places]


def test_each_asset_is_judged_by_its_own_model_though_all_are_measured_together(every_model, sim_windows):
    def baseline_of(settings=None, **state):
        examples = [Example(window, "0", "run") for window in sim_windows(10, **state)]
        return train(examples, "baseline", settings=settings or TrainingSettings())

    own = [baseline_of(), baseline_of(shorted_turns=30), baseline_of(TrainingSettings(channels=("y",)))]
    assert own[0].kind == own[1].kind != own[2].kind
    models = [*own, every_model["spectral"], every_model["vmd-mlp"], None]
    windows = [sim_windows(seed=5, **state)[0] for state in ({}, {"shorted_turns": 30}, {"sensor_y": "dead"})]
    cases = [Case(model, window, inspect(window)) for window in windows for model in models]
    verdicts = judge_cases(cases)
    assert verdicts == [judge(model, replace(window), quality) for model, window, quality in cases]
    assert [its.state == "healthy" for its in verdicts[:2] + verdicts[6:8]] == [True, False, False, True]


def test_streams_of_different_forms_may_be_mixed(sim_windows):
    windows = [sim_windows(sensor_y="dead")[0], sim_windows(1, "power", energised=False)[0], sim_windows()[0]]
    assert [its.problems for its in inspect_all(windows)] == [{"y": "flat"}, {"tank": "noise_only"}, {}]


@given(st.integers(1, 4), st.integers(1, 3), st.integers(1, 30_000))
def test_a_sum_does_not_depend_on_the_rows_beside_it(windows, axes, samples):
    x = np.random.default_rng(0).normal(size=(windows, axes, samples))
    assert dot(x, x).ravel().tolist() == [dot(row, row) for row in x.reshape(-1, samples)]
