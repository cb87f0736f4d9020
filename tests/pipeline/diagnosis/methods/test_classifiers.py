import numpy as np
import pytest
from sklearn.covariance import ledoit_wolf

from humwatch.pipeline.diagnosis.learning.examples import Example
from humwatch.pipeline.diagnosis.learning.training import train
from humwatch.pipeline.diagnosis.methods.ceemdan_dpc import fit_clusters, join_clusters
from humwatch.pipeline.diagnosis.methods.linear import fit_pca, fit_whitening, nearest_on_path, whiten
from humwatch.pipeline.diagnosis.methods.settings import TrainingSettings, VmdMlpSettings
from humwatch.pipeline.diagnosis.methods.vmd_mlp import fit_projection

QUICK = TrainingSettings(ceemdan_dpc={"trials": 4}, vmd_mlp={"restarts": 1})


@pytest.mark.parametrize("method", ["spectral", "vmd-mlp", "ceemdan-dpc"])
def test_each_names_what_it_knows_and_rejects_what_it_does_not(tone_examples, window_of, verdict_of, method):
    model = train(tone_examples({"healthy": 37, "worn": 143}, windows=8), method, settings=QUICK)
    healthy, worn, other = (each.window for each in tone_examples({"a": 37, "b": 143, "c": 310}, 1, 1, seed=9))
    assert [verdict_of(model, window).state for window in (healthy, worn, other)] == ["healthy", "fault", "unknown"]
    louder = verdict_of(model, window_of(4 * healthy.data))
    assert (louder.state, louder.label, louder.reason) == ("unknown", None, "unlike_training")


def test_classes_that_do_not_carry_over_between_runs_name_only_what_is_near_a_trained_run(window_of, verdict_of):
    random = np.random.default_rng(0)

    def bearing(label, run):
        """Each has a tone of its own, whatever its fault."""
        hz = {"inner": 43, "outer": 105}[label] + 125 * run
        return window_of(np.sin(2 * np.pi * hz * np.arange(1000) / 1000) + random.normal(0, 0.003, 1000))

    labels = ["inner", "outer"]
    model = train([Example(bearing(x, run), x, str(run)) for run in range(3) for x in labels * 15], "spectral")
    assert [verdict_of(model, bearing(label, 1)).label for label in labels] == labels
    assert {verdict_of(model, bearing(label, 3)).state for label in labels * 5} == {"unknown"}


def test_severity_between_the_trained_amounts(sim_windows, verdict_of):
    examples = [
        Example(window, str(turns), f"run{run}", severity_unit="turns")
        for run in range(3)
        for turns in (0, 5, 10, 15)
        for window in sim_windows(4, seed=10 * turns + run, shorted_turns=turns)
    ]
    model = train(examples, "spectral")
    verdict = verdict_of(model, sim_windows(shorted_turns=12)[0])
    assert (verdict.state, verdict.label) == ("fault", "10")
    assert verdict.details["severity"] == pytest.approx(12, abs=verdict.details["severity_spread"])
    assert " turns." in verdict.message and "+/-" in verdict.message
    assert verdict_of(model, sim_windows(shorted_turns=2)[0]).state != "healthy"
    assert verdict_of(model, sim_windows(shorted_turns=30)[0]).state == "unknown"


@pytest.mark.parametrize("rows", [8, 200])
def test_whitening_gives_the_mahalanobis_distance_of_the_shrunk_covariance(rows):
    random = np.random.default_rng(0)
    scatter, points = random.normal(size=(rows, 20)) @ random.normal(size=(20, 20)), random.normal(size=(5, 20))
    scale = np.sqrt(np.square(scatter).mean(axis=0))
    inverse = np.linalg.inv(ledoit_wolf(scatter / scale, assume_centered=True)[0])
    expected = np.einsum("ij,jk,ik->i", points / scale, inverse, points / scale)
    assert np.square(whiten(fit_whitening(scatter, 0, 0), points)).sum(axis=1) == pytest.approx(expected)


def test_pca_keeps_its_signs_and_reports_its_variance():
    features = np.random.default_rng(0).normal(size=(2000, 3)) * [1, 3, 0]
    _, projection, kept = fit_pca(features, 1, standardise=False)
    assert projection.ravel() == pytest.approx([0, 1, 0], abs=0.03) and kept == pytest.approx(0.9, abs=0.01)
    assert fit_pca(-features, 1, standardise=False)[1] == pytest.approx(projection)


def test_the_vmd_map_does_not_depend_on_the_unit():
    features = np.random.default_rng(0).uniform(1, 2, (30, 8))
    maps = []
    for scaled in (features, features * np.repeat([1e6, 1], 4)):
        mean, projection, _ = fit_projection(scaled, 2, VmdMlpSettings())
        maps.append((scaled - mean) @ projection)
    assert maps[0] == pytest.approx(maps[1])


def test_a_class_that_splits_gets_two_clusters_with_one_name():
    centres, classes = np.repeat([[0, 0], [10, 0], [20, 0]], 20, axis=0), np.repeat([0, 1, 0], 20)
    arrays = fit_clusters(centres + np.random.default_rng(0).normal(0, 0.5, (60, 2)), classes)
    named, distances = join_clusters(arrays, np.array([[0.0, 0], [10, 0], [20, 0], [10, 50]]))
    assert sorted(arrays["cluster_classes"]) == [0, 0, 1] and named[:3].tolist() == [0, 1, 0]
    assert (distances > arrays["radius"]).tolist() == [False, False, False, True]


def test_places_on_a_path():
    corners = np.array([[0.0, 0], [2, 0], [2, 4]])
    assert nearest_on_path(np.array([[-1.0, 0], [1, -1], [3, 1], [2, 9]]), corners) == pytest.approx([0, 0.5, 1.25, 2])
