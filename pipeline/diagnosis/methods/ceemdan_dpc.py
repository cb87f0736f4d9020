"""The CEEMDAN paper's method: entropy of the IMFs that follow the signal best, PCA, and density-peak clusters."""

import numpy as np

from humwatch.daq.errors import InputError
from humwatch.pipeline.diagnosis.engines import engine_named
from humwatch.pipeline.diagnosis.features.imfs import choose_imfs
from humwatch.pipeline.diagnosis.features.signals import Floats, Signals
from humwatch.pipeline.diagnosis.features.statistics import log, rms
from humwatch.pipeline.diagnosis.methods.classifier import Classifier
from humwatch.pipeline.diagnosis.methods.interface import (
    Arrays,
    Integers,
    Labelled,
    Measurement,
    OneByOne,
    Prediction,
    Recipe,
)
from humwatch.pipeline.diagnosis.methods.linear import evenly, fit_pca, product, scatter_of, squared_distances
from humwatch.pipeline.diagnosis.methods.settings import CeemdanDpcSettings

MAX_REFERENCE_WINDOWS = 2000
MOST_CLUSTERS_PER_CLASS = 4
# Another cluster is worth having if it names this much more of the reference set rightly.
WORTHWHILE_GAIN = 0.01
# The radius is this many times the widest step from a reference window to a denser one of its cluster.
RADIUS_MARGIN = 3.0


def measure(signals: Signals, recipe: Recipe) -> Measurement:
    """The chosen IMFs' entropies, then the level: entropy and correlation are blind to it."""
    from humwatch.pipeline.kernels.entropy import multiscale_dispersion_entropy

    settings = recipe.settings.ceemdan_dpc
    signal = signals.data[recipe.axis(settings.channel)]
    imfs = (
        engine_named(recipe.settings.engine)
        .ceemdan(
            signal,
            trials=settings.trials,
            noise=settings.noise,
            sifts=settings.sifts,
            max_imfs=settings.max_imfs,
            seed=recipe.settings.seed,
        )
        .imfs
    )
    choice = choose_imfs(imfs, signal, settings.chosen_imfs)
    entropy = multiscale_dispersion_entropy(
        choice.imfs, scales=settings.scales, m=settings.embedding, classes=settings.entropy_classes
    )
    details = {"imfs": (choice.positions + 1).tolist(), "imfs_over_threshold": choice.over_threshold}
    workings = {
        "imfs": choice.imfs,
        "imf_numbers": choice.positions + 1,
        "entropy": entropy,
        "correlations": choice.correlations,
        "correlation_threshold": np.array([choice.threshold]),
    }
    return Measurement(np.append(entropy, log(rms(signal))), details, workings)


def feature_count(recipe: Recipe) -> int:
    return recipe.settings.ceemdan_dpc.chosen_imfs * recipe.settings.ceemdan_dpc.scales + 1


def fit_imf_pca(entropies: Floats, classes: Integers, settings: CeemdanDpcSettings) -> Arrays:
    """One PCA per IMF slot, as one block-diagonal projection. `entropies` is shaped (windows, IMFs x scales).

    When the rate is a multiple of the mains frequency, the entropy at coarse scales jumps with the mains phase, by
    more than a fault moves it. Counting each entropy in its own scatter within a class keeps PCA off those jumps.
    """
    from scipy.linalg import block_diag

    unit = np.ones(entropies.shape[1])
    if settings.scale_by_scatter:
        unit = scatter_of(entropies, classes)
    slots = np.split(entropies / unit, settings.chosen_imfs, axis=1)
    _, projections, kept = zip(*(fit_pca(slot, settings.components, standardise=False) for slot in slots), strict=True)
    projection = block_diag(*projections) / unit[:, None]
    return {"mean": entropies.mean(axis=0), "projection": projection, "variance_kept": np.array(kept)}


def fit(data: Labelled, recipe: Recipe) -> Arrays:
    settings = recipe.settings.ceemdan_dpc
    reference = data.take(evenly(len(data.classes), MAX_REFERENCE_WINDOWS))
    pca = fit_imf_pca(reference.features[:, :-1], reference.classes, settings)
    if recipe.settings.relative:
        # The level says little while the mounting's gain is in it, and much once that has cancelled.
        pca["level_unit"] = (
            scatter_of(reference.features[:, -1:], reference.classes) if settings.scale_by_scatter else np.ones(1)
        )
    return pca | fit_clusters(_points(pca, reference.features), reference.classes, settings.clusters)


def predict(arrays: Arrays, features: Floats, recipe: Recipe) -> Prediction:
    points = _points(arrays, features)
    classes, distances = join_clusters(arrays, points)
    return Prediction(classes, points, strangeness=distances / arrays["radius"][0])


def _points(arrays: Arrays, features: Floats) -> Floats:
    points = product(features[:, :-1] - arrays["mean"], arrays["projection"])
    return np.hstack([points, features[:, -1:] / arrays["level_unit"]]) if "level_unit" in arrays else points


def fit_clusters(points: Floats, classes: Integers, clusters: int | None = None) -> Arrays:
    """Clusters the points without their labels, then names each cluster after its commonest class.

    In the paper a person picks the centres off the decision graph. Here the labels do: of the highest peaks, the
    fewest that name the reference set about as well as more would.
    """
    from humwatch.pipeline.kernels.density_peaks import DensityPeaks

    distinct, kinds = len(np.unique(points, axis=0)), len(np.unique(classes))
    if clusters is not None and clusters > distinct:
        raise InputError(f"ceemdan_dpc.clusters is {clusters}, and there are only {distinct} different windows.")
    # With fewer than three windows a cluster, naming them would be learning the labels by heart.
    most = max(min(MOST_CLUSTERS_PER_CLASS * kinds, distinct // 3), min(kinds, distinct))
    best_share, finest = -1.0, DensityPeaks(n_clusters=clusters or most).fit(points)
    for count in [clusters] if clusters else range(min(kinds, distinct), most + 1):
        peaks = finest.merged(count)
        votes = np.zeros((peaks.n_clusters_, classes.max() + 1))
        np.add.at(votes, (peaks.labels_, classes), 1)
        if (share := votes.max(axis=1).sum() / len(classes)) > best_share + WORTHWHILE_GAIN:
            best, names, best_share = peaks, votes.argmax(axis=1), share
        if best_share >= 1 - WORTHWHILE_GAIN:
            break
    steps = np.delete(best.delta_, best.center_indices_)
    return {
        "training_points": points,
        "training_classes": classes,
        "training_clusters": best.labels_,
        "cluster_classes": names,
        "rho": best.rho_,
        "delta": best.delta_,
        "center_indices": best.center_indices_,
        "radius": np.array([RADIUS_MARGIN * max(steps.max(initial=0), best.cutoff_, 1e-12)]),
    }


def join_clusters(arrays: Arrays, points: Floats) -> tuple[Integers, Floats]:
    """The class of the cluster that holds each point's nearest reference window, and the distance to that window."""
    squared = squared_distances(points, arrays["training_points"])
    return arrays["cluster_classes"][arrays["training_clusters"][squared.argmin(axis=1)]], np.sqrt(squared.min(axis=1))


METHOD = Classifier(
    measure=OneByOne(measure),
    feature_count=feature_count,
    settings_table="ceemdan_dpc",
    fit_classes=fit,
    predict=predict,
    shown=("training_clusters", "rho", "delta", "center_indices", "variance_kept"),
)
