import pickle

import numpy as np
import pytest
from joblib import parallel_config
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import humwatch

KINDS = {
    "vmd-mlp": lambda: humwatch.VmdFeatures(1000, modes=2),
    "ceemdan-dpc": lambda: humwatch.CeemdanFeatures(1000, trials=2, scales=3),
    "spectral": lambda: humwatch.SpectralFeatures(1000, bands=8),
}
SETTINGS = {"vmd_mlp.modes": 2, "ceemdan_dpc.trials": 2, "ceemdan_dpc.scales": 3, "spectral.bands": 8}


@pytest.mark.parametrize("method", KINDS)
def test_a_transformer_gives_its_methods_features_with_names(tones, method):
    d, transformer = tones(runs=1), pickle.loads(pickle.dumps(clone(KINDS[method]())))
    features = transformer.set_params(channels=["x", "y"]).fit_transform(d.X)
    names = transformer.get_feature_names_out()
    assert features.shape == (8, len(set(names))) and names[0].startswith("x_")
    own = humwatch.train(d, method, settings=SETTINGS).features(d.rows()[5].window)
    assert features[5, : len(own)].tolist() == own.tolist()
    with pytest.raises(humwatch.InputError, match="fitted to windows of 2 channel"):
        transformer.transform(d.X[:, :, :400])
    flat = KINDS[method]().set_output(transform="polars").fit_transform(d.X[:, 1])
    theirs = [place for place, name in enumerate(names) if name.startswith("y_")]
    assert flat.columns == [name.replace("y_", "ch1_", 1) for name in names[theirs]]
    assert flat.to_numpy() == pytest.approx(features[:, theirs])


def test_names_say_what_each_feature_is():
    signal = np.sin(2 * np.pi * 200 * np.arange(2000) / 2000) + np.random.default_rng(0).normal(0, 0.01, (1, 2000))
    found = humwatch.SpectralFeatures(2000, mains=50).set_output(transform="polars").fit_transform(signal)
    assert np.exp([found["ch1_line_200hz"][0], found["ch1_rms"][0]]) == pytest.approx(0.5**0.5, rel=0.01)
    found = humwatch.VmdFeatures(2000, modes=2, mains=50).set_output(transform="polars").fit_transform(signal)
    assert found["ch1_mode2_kurtosis"][0] == pytest.approx(1.5, rel=0.1)


def test_pipelines_are_searched_and_scored_by_run(tones):
    d, pipeline = tones(), make_pipeline(humwatch.VmdFeatures(rate=1000), StandardScaler(), SVC())
    search = GridSearchCV(pipeline, {"vmdfeatures__modes": np.arange(1, 3)}, cv=GroupKFold(3), n_jobs=2)
    with parallel_config("threading"):
        search.fit(d.X, d.y, groups=d.groups)
    assert len(search.best_estimator_[:-1].get_feature_names_out()) == 4 * search.best_params_["vmdfeatures__modes"]
    pipeline = make_pipeline(humwatch.SpectralFeatures(d.rate_hz), SVC())
    assert cross_val_score(pipeline, d.X, d.y, groups=d.groups, cv=GroupKFold(3)).min() == 1


@pytest.mark.parametrize(
    ("options", "X", "words"),
    [
        ({"modes": 0}, np.ones((2, 100)), "^modes is 0"),
        ({"rate": None}, np.ones((2, 100)), "rate must be"),
        ({}, np.ones((6000, 8)), "transposed"),
        ({}, np.full((2, 100), np.nan), r"X\[0, 0\] is nan"),
    ],
)
def test_bad_input_is_named(options, X, words):
    with pytest.raises(humwatch.InputError, match=words):
        humwatch.VmdFeatures(**{"rate": 100} | options).fit_transform(X)
