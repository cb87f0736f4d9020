from functools import cache
from itertools import islice

import numpy as np
import pytest

from humwatch.daq.settings import AcquisitionSettings
from humwatch.daq.source import chunks_of
from humwatch.daq.stream import Channel, Stream, Window
from humwatch.daq.windowing import windows_of
from humwatch.pipeline.diagnosis.judge import judge
from humwatch.pipeline.diagnosis.learning import training
from humwatch.pipeline.diagnosis.learning.examples import Example
from humwatch.pipeline.diagnosis.learning.training import train
from humwatch.pipeline.diagnosis.quality.gate import inspect
from humwatch.settings import load_settings
from humwatch.sim.source import SimulatorSource
from humwatch.sim.sparse import sparse_windows

profile_named = cache(load_settings)


@pytest.fixture(scope="session")
def sim_windows():
    """Windows of a profile's simulated transformer in a steady state."""

    def make(count=1, profile="bench", seed=900, **changes):
        settings = profile_named(profile)
        source = SimulatorSource(
            settings.acquisition, settings.simulator, seed=seed, changes=changes, scenario=False, start_time=1e9
        )
        return list(islice(windows_of(chunks_of(source)), count))

    return make


@pytest.fixture(scope="session")
def in_service():
    """Windows at these hours of a simulated unit in the field, with its sensors and the `supply` channels."""
    sensors = [{"name": name, "volts_per_unit": 0.1, "range_volts": 1} for name in "xyz"]
    channels = {
        "current": {"volts_per_unit": 0.005},
        "voltage": {"volts_per_unit": 0.0001},
        "temperature": {"volts_per_unit": 0.01, "offset_volts": 0.5},
    }

    def make(hours, supply=tuple(channels), *, axes=3, **changes):
        wired = sensors[:axes] + [{"name": role, "role": role} | channels[role] for role in supply]
        acquisition = AcquisitionSettings(rate_hz=5000, window_seconds=0.5, mains_hz=50, channels=wired)
        steady = {"energised": True, "impacts_per_minute": 0}
        return list(sparse_windows(acquisition, profile_named("power").simulator, hours, changes=steady | changes))

    return make


@pytest.fixture(scope="session")
def window_of():
    """A measured window that holds the given rows. `channels` are names or `Channel`s."""

    def make(rows, channels=None, rate=1000, mains=None, index=0, unit="g"):
        data = np.atleast_2d(rows).astype(np.float32)
        channels = tuple(
            each if isinstance(each, Channel) else Channel(each, unit) for each in channels or "xyz"[: len(data)]
        )
        stream = Stream("file", False, rate, round(rate), channels, 0.0, data.shape[1] / round(rate), mains)
        return Window(stream, index, data)

    return make


@pytest.fixture(scope="session")
def tone_examples(window_of):
    """Cheap examples: each label is a tone of its own frequency in noise."""

    def make(hz_by_label, runs=3, windows=6, seed=0, **options):
        random, seconds = np.random.default_rng(seed), np.arange(1000) / 1000
        return [
            Example(
                window_of(
                    np.sin(2 * np.pi * hz * seconds + random.uniform(0, 7)) + random.normal(0, 0.2, 1000), **options
                ),
                label,
                f"run{run}",
            )
            for run in range(runs)
            for label, hz in hz_by_label.items()
            for _ in range(windows)
        ]

    return make


@pytest.fixture(scope="session")
def verdict_of():
    return lambda model, window: judge(model, window, inspect(window))


@pytest.fixture(scope="session")
def every_model(bench_models, sim_windows):
    """A bench model of each method."""
    from humwatch.pipeline.diagnosis.model import load_model

    healthy = [Example(window, "0", f"run{seed}") for seed in range(3) for window in sim_windows(10, seed=seed)]
    return {method: load_model(path) for method, path in bench_models.items()} | {
        "baseline": train(healthy, "baseline")
    }


@pytest.fixture(scope="session")
def evaluate():
    """Scores a method on examples, with whole runs held out."""

    def score(examples, method, settings=training.DEFAULTS):
        return training.validate(training.measure(examples, method, settings=settings), method).score

    return score
