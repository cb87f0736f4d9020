import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist, squareform
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from humwatch.daq.errors import InputError
from humwatch.pipeline.kernels import pairs
from humwatch.pipeline.kernels.density_peaks import DensityPeaks


def blobs(count, size, features=3, seed=0):
    generator, labels = np.random.default_rng(seed), np.repeat(np.arange(count), size)
    spreads = generator.uniform(0.4, 1.2, count)[labels, None]
    return 9.0 * labels[:, None] + spreads * generator.standard_normal((len(labels), features)), labels


@parametrize_with_checks([DensityPeaks(), DensityPeaks(2, density="cutoff")])
def test_is_a_scikit_learn_estimator(estimator, check):
    check(estimator)


@pytest.mark.parametrize("density", ["gaussian", "cutoff"])
@pytest.mark.parametrize(("size", "features"), [(5, 1), (30, 3), (20, 9), (450, 2)])
def test_the_decision_graph_follows_the_equations(density, size, features):
    points = blobs(3, size, features)[0]
    distances = squareform(pdist(points))
    fitted = DensityPeaks(3).fit(points)
    assert fitted.cutoff_ == pytest.approx(np.sort(pdist(points))[int(0.02 * len(pdist(points)))], rel=1e-12)

    fitted = DensityPeaks(3, density=density, cutoff=0.7).fit(points)
    near = np.exp(-((distances / 0.7) ** 2)) if density == "gaussian" else distances < 0.7
    assert fitted.rho_ == pytest.approx(near.sum(1) - 1, abs=1e-9)
    assert np.array_equal(np.sort(fitted.gamma_)[:-4:-1], fitted.gamma_[fitted.center_indices_])
    assert np.array_equal(fitted.cluster_centers_, points[fitted.center_indices_])
    if density == "gaussian":
        to_denser = np.where(fitted.rho_ > fitted.rho_[:, None], distances, np.inf)
        untied = (fitted.rho_ == fitted.rho_[:, None]).sum(1) == 1
        delta = np.minimum(to_denser.min(1), distances.max(1))
        assert fitted.delta_[untied] == pytest.approx(delta[untied])
        members = np.setdiff1d(np.flatnonzero(untied), fitted.center_indices_)
        assert np.array_equal(fitted.labels_[members], fitted.labels_[to_denser.argmin(1)[members]])


@pytest.mark.parametrize("listed", [0, 20, 10**6])
@pytest.mark.parametrize("share", [0.001, 0.02, 0.999])
def test_the_cutoff_is_exact_however_many_passes_it_takes(monkeypatch, listed, share):
    monkeypatch.setattr(pairs, "_LISTED", listed)
    for points in (blobs(3, 50, 5)[0], np.array(list(np.ndindex(12, 12)))):
        distances = np.sort(pdist(points))
        cutoff = DensityPeaks(1, cutoff_quantile=share).fit(points).cutoff_
        assert cutoff == pytest.approx(distances[int(share * len(distances))], rel=1e-12)


@pytest.mark.parametrize(("name", "count"), [("aggregation", 7), ("spiral", 3), ("r15", 15)])
@pytest.mark.parametrize("told", [True, False])
def test_public_shapes(public_data, name, count, told):
    table = np.loadtxt(public_data / "dpc-benchmarks" / f"{name}.csv", delimiter=",", skiprows=1)
    labels = DensityPeaks(count if told else None).fit_predict(table[:, :2])
    assert adjusted_rand_score(table[:, 2], labels) >= 0.99


@pytest.mark.parametrize(("count", "size"), [(1, 300), (2, 6), (3, 30), (7, 100)])
def test_finds_the_number_of_blobs_and_predicts_new_points(count, size):
    points, truth = blobs(count, size)
    fitted = DensityPeaks().fit(points)
    assert fitted.n_clusters_ == count
    assert adjusted_rand_score(truth, fitted.labels_) == 1
    assert np.array_equal(fitted.predict(points + 0.1), fitted.labels_)


@given(st.integers(0, 1000), st.sampled_from([None, 1, 4]), st.sampled_from(["gaussian", "cutoff"]))
def test_row_order_does_not_matter_even_with_ties_and_duplicates(seed, count, density):
    generator = np.random.default_rng(seed)
    points, order = generator.integers(0, 9, (80, 2)), generator.permutation(80)
    fitted = DensityPeaks(count, density=density).fit(points)
    assert np.array_equal(DensityPeaks(count, density=density).fit_predict(points[order]), fitted.labels_[order])
    assert np.array_equal(fitted.predict(points), fitted.labels_)
    assert set(fitted.labels_) == set(range(count or fitted.n_clusters_))


def test_mostly_duplicate_points():
    assert DensityPeaks(3).fit_predict(np.ones((20, 2))).tolist() == [0] * 20
    truth = np.repeat([0, 1, 2], 30)
    for count in (3, None):
        assert adjusted_rand_score(truth, DensityPeaks(count).fit_predict(np.c_[truth, truth**2])) == 1
    points, truth = blobs(3, 40)
    assert adjusted_rand_score(truth.repeat(10), DensityPeaks().fit_predict(points.repeat(10, axis=0))) == 1


@pytest.mark.parametrize("scale", [1e-200, 1e-9, 1e9, 1e200])
def test_the_unit_does_not_matter(scale):
    points = blobs(4, 50)[0]
    assert np.array_equal(DensityPeaks().fit_predict(points * scale), DensityPeaks().fit_predict(points))


def test_the_thread_count_does_not_matter(monkeypatch):
    points, graphs = blobs(4, 600)[0], []
    for cores in (1, 3):
        monkeypatch.setattr(pairs, "CORES", cores)
        graphs.append(DensityPeaks().fit(points).gamma_)
    assert np.array_equal(*graphs)


@pytest.mark.parametrize(
    "settings", [{"n_clusters": 0}, {"n_clusters": 11}, {"density": "flat"}, {"cutoff": 0}, {"cutoff_quantile": 2}]
)
def test_bad_settings_are_named(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        DensityPeaks(**settings).fit(blobs(2, 5)[0])


def test_a_non_finite_point_is_named():
    with pytest.raises(InputError, match=r"X\[1, 0\] is nan"):
        DensityPeaks().fit([[0, 1], [np.nan, 2]])


@pytest.mark.parametrize("count", [1, 3, 9])
def test_merging_gives_what_a_fit_with_fewer_clusters_gives(count):
    points = blobs(3, 30)[0].round()
    finest = DensityPeaks(9).fit(points)
    merged, fitted = finest.merged(count), DensityPeaks(count).fit(points)
    for name in ("n_clusters", "n_clusters_", "labels_", "center_indices_", "cluster_centers_"):
        assert np.array_equal(getattr(merged, name), getattr(fitted, name))
    assert np.array_equal(merged.predict(points + 0.1), fitted.predict(points + 0.1))
    assert len(set(finest.labels_)) == 9
