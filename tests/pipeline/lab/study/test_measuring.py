from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from humwatch.pipeline.diagnosis import engines
from humwatch.pipeline.diagnosis.features.signals import signals_of
from humwatch.pipeline.diagnosis.methods import ceemdan_dpc, vmd_mlp
from humwatch.pipeline.diagnosis.methods.settings import TrainingSettings
from humwatch.pipeline.diagnosis.model_binding import recipe_for
from humwatch.pipeline.lab.study import measuring, three_tones
from humwatch.pipeline.lab.study.comparisons import entropy_features, indicator_features


def measured(window, engine="fast", **sifting):
    settings = TrainingSettings(engine=engine, ceemdan_dpc={"trials": 2} | sifting)
    rows = window.stream.rows("vibration")
    recipe, signals = recipe_for(window.stream, rows, settings, operating=False), signals_of(window, rows, 60)
    return measuring.records_of(measuring.measure(signals, recipe).features[None], recipe), signals, recipe


def test_the_papers_shapes_and_the_monitors_own_features(sim_windows):
    records, signals, recipe = measured(sim_windows()[0], channel="y")
    assert indicator_features(records, "EEMD", "energy + kurtosis + Shannon entropy").shape == (1, 36)
    assert indicator_features(records, "EMD", "energy").shape == (1, 12)
    both = indicator_features(records, "VMD", "energy + kurtosis")[0]
    assert both.tolist() == vmd_mlp.measure([signals], recipe)[0].features.tolist()
    assert len(both) == 24
    monitors = ceemdan_dpc.measure(signals, recipe).features[:-1]
    assert entropy_features(records, "CEEMDAN", "MDE")[0].tolist() == monitors.tolist()
    assert len(np.unique(records["entropies"].reshape(18, 30), axis=0)) == 18


def test_each_decomposition_of_each_signal_is_computed_once(sim_windows, monkeypatch):
    window, calls, fast = sim_windows()[0], Counter(), engines.engine_named("fast")
    measured(window)

    def counted(name):
        return lambda x, **options: calls.update([(name, x.tobytes())]) or getattr(fast, name)(x, **options)

    engine = replace(fast, **{name: counted(name) for name in ("vmd", "emd", "eemd", "ceemdan")})
    for module in (measuring, vmd_mlp):
        monkeypatch.setattr(module, "engine_named", lambda name: engine)
    measured(window)
    assert set(calls.values()) == {1}
    # Three axes and the denoised one; VMD takes all axes at once.
    assert Counter(name for name, _ in calls) == {"vmd": 1, "emd": 4, "eemd": 4, "ceemdan": 2}


def test_the_reference_engine_finds_the_same_tone_by_other_code(window_of):
    window = window_of(np.sin(np.arange(200) / 2) + np.random.default_rng(0).normal(0, 0.05, 200), rate=200)
    fast, reference = (measured(window, engine, sifts=3, max_imfs=4)[0] for engine in ("fast", "reference"))
    assert np.isfinite(reference["entropies"]).all()
    assert (np.nanmax(reference["correlations"], axis=-1) > 0.5).all()
    for name in measuring.VMD_RIVALS:
        ours, theirs = (indicator_features(records, name, "energy") for records in (fast, reference))
        assert ours.tolist() != theirs.tolist()
        assert 50 < theirs.sum() < 150


def test_ceemdan_parts_the_three_tones_better_than_emd():
    settings = TrainingSettings()
    plain, complete = (three_tones.separate(name, settings) for name in ("EMD", "CEEMDAN"))
    assert np.std(three_tones.noisy_signal(0) - three_tones.CLEAN) == pytest.approx(0.6, abs=0.03)
    assert complete.matches["10 Hz"][0] > complete.matches["15 Hz"][0]
    assert all(complete.matches[tone][1] > plain.matches[tone][1] for tone in three_tones.TONES)
