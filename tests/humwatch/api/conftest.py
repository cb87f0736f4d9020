import numpy as np
import pytest

import humwatch


@pytest.fixture(scope="session")
def tones():
    """Two channels at 1000 S/s. Each label is a tone of its own in noise."""

    def make(hz_by_label=None, runs=3, windows=4, seed=0, **options):
        random, seconds = np.random.default_rng(seed), np.arange(500) / 1000
        rows = [
            (np.sin(2 * np.pi * hz * seconds + random.uniform(0, 7)) * [[1], [3]], label, f"run{run}")
            for run in range(runs)
            for label, hz in (hz_by_label or {"healthy": 37, "worn": 143}).items()
            for _ in range(windows)
        ]
        X, y, groups = zip(*rows, strict=True)
        return humwatch.Dataset(X + random.normal(0, 0.2, np.shape(X)), y, groups, rate=1000, **options)

    return make


@pytest.fixture(scope="session")
def tone_model(tones):
    return humwatch.train(tones(windows=10), "spectral")


@pytest.fixture(scope="session")
def three_classes(tmp_path_factory):
    path = tmp_path_factory.mktemp("settings") / "three.toml"
    classes = "".join(f"{turns} = {{ shorted_turns = {turns} }}\n" for turns in (0, 15, 30))
    path.write_text(f'profile = "bench"\n[simulator.classes]\n{classes}')
    return path
