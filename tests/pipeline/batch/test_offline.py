import json
from contextlib import closing
from itertools import islice

import numpy as np
import pytest

from humwatch.daq.errors import InputError
from humwatch.daq.files.options import ReadOptions
from humwatch.daq.files.source import read_windows
from humwatch.daq.stream import Channel, Stream, Window
from humwatch.pipeline.batch import offline, tasks
from humwatch.pipeline.batch.checkpoint import Checkpoint
from humwatch.pipeline.batch.executor.choice import start_executor
from humwatch.pipeline.diagnosis.judge import judge
from humwatch.pipeline.diagnosis.learning.examples import Example
from humwatch.pipeline.diagnosis.learning.training import train
from humwatch.pipeline.diagnosis.methods.settings import TrainingSettings
from humwatch.pipeline.diagnosis.quality.gate import inspect, inspect_all
from humwatch.pipeline.diagnosis.results import Result

RATE = 256
OPTIONS = ReadOptions(rate_hz=RATE)


def tone(hertz, seconds, seed):
    time = np.arange(round(RATE * seconds)) / RATE
    return np.sin(2 * np.pi * hertz * time) + np.random.default_rng(seed).normal(0, 0.1, len(time))


def trained(engine):
    stream = Stream("file", False, RATE, RATE, (Channel("x"),))
    examples = [
        Example(Window(stream, seed, tone(hertz, 1, seed)[None].astype(np.float32)), label, "run")
        for label, hertz in (("healthy", 20), ("loose", 70))
        for seed in range(6)
    ]
    settings = TrainingSettings(engine=engine, vmd_mlp={"restarts": 1, "modes": 2})
    return train(examples, "vmd-mlp", settings=settings)


@pytest.fixture(scope="module")
def model():
    return trained("fast")


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    paths = [tmp_path_factory.getbasetemp() / f"tone{number}.npz" for number in range(20)]
    for number, path in enumerate(paths):
        samples = tone((20, 70)[number % 2], 60 if number == 3 else 1 + number % 3, number)
        if number == 3:
            # The first window of each task repeats a window of the task before.
            windows = samples.reshape(20, 3, RATE)
            windows[1:, 0] = windows[:-1, 1]
        np.savez(path, x=samples)
    return paths


@pytest.fixture
def threads(monkeypatch):
    # Three windows a task, so that one file is cut up, some are joined, and the rest go to the workers whole.
    monkeypatch.setattr(tasks, "VALUES_PER_TASK", 30_000)
    with closing(start_executor(None, mostly_python=False)) as workers:
        yield workers


def lines(judged):
    return [(part.file, [result.as_json() for result in results]) for part in judged for results in part.results]


def one_by_one(files, model):
    return [
        (file, [Result.of(window, model.method, model.id, judge(model, window, inspect(window))).as_json()])
        for file, path in enumerate(files)
        for window in read_windows(path, OPTIONS)
    ]


def test_threads_and_processes_give_what_judging_one_by_one_gives(files, model, threads):
    expected, progress = one_by_one(files, model), []
    assert (
        lines(offline.analyze(files, [model], OPTIONS, threads, report=lambda *its: progress.append(its))) == expected
    )
    assert sum('"repeated"' in results[0] for _, results in expected) == 19
    assert progress[-1] == ("Analysing windows", len(expected), len(expected))
    with closing(start_executor(None, mostly_python=True)) as processes:
        assert lines(offline.analyze(files, [model], OPTIONS, processes)) == expected


@pytest.mark.parametrize("parts", [1, 3, 9, 39])
def test_a_resumed_analysis_judges_only_the_rest(files, model, threads, tmp_path, monkeypatch, parts):
    with (
        closing(Checkpoint(tmp_path, "job")) as checkpoint,
        closing(offline.analyze(files, [model], OPTIONS, threads, checkpoint=checkpoint)) as judged,
    ):
        done = len(lines(islice(judged, parts)))
    threads.close()
    inspected = []
    monkeypatch.setattr(tasks, "inspect_all", lambda windows: inspected.extend(windows) or inspect_all(windows))
    with closing(Checkpoint(tmp_path, "job")) as checkpoint, closing(type(threads)()) as fresh:
        resumed = lines(offline.analyze(files, [model], OPTIONS, fresh, checkpoint=checkpoint))
    assert resumed == one_by_one(files, model)
    assert len(inspected) == len(resumed) - done


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"x": tone(20, 0.5, 0)}, "holds no whole window of 1 s"),
        ({"y": tone(20, 2, 0)}, "the channels x, and this signal has y"),
    ],
)
def test_a_last_file_that_will_not_do_is_refused_before_any_result(files, model, threads, tmp_path, arrays, cause):
    np.savez(tmp_path / "odd.npz", **arrays)
    with pytest.raises(InputError, match=f"odd.npz.*{cause}"):
        next(offline.analyze([*files, tmp_path / "odd.npz"], [model], OPTIONS, threads))


def test_a_model_runs_on_its_own_engine_alone(files, model, threads):
    reference = trained("reference")
    for its, other in ((model, "reference"), (reference, "fast")):
        offline.check_models([its], None)
        offline.check_models([its], its.info.engine)
        with pytest.raises(InputError, match=f"trained with --engine {its.info.engine}, and never runs on {other}"):
            offline.check_models([its], other)
    with pytest.raises(InputError, match="must be fast or reference"):
        offline.check_models([], "slow")
    found = lines(offline.analyze(files[:2], [reference], OPTIONS, threads))
    assert found == one_by_one(files[:2], reference)
    assert [json.loads(line)["label"] for _, (line,) in found] == ["healthy", "loose", "loose"]
