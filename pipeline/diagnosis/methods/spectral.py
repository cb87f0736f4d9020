"""Our own method: the spectral fingerprint under linear discriminant analysis with shrinkage."""

from collections.abc import Hashable

import numpy as np

from humwatch.pipeline.diagnosis.features.fingerprint import Layout, fingerprint, layout_of
from humwatch.pipeline.diagnosis.features.signals import OPERATING, Floats, Signals
from humwatch.pipeline.diagnosis.features.statistics import log
from humwatch.pipeline.diagnosis.methods.classifier import REFERENCE, Classifier
from humwatch.pipeline.diagnosis.methods.interface import (
    Arrays,
    Labelled,
    Measurement,
    ModelInfo,
    OneByOne,
    Prediction,
    Recipe,
)
from humwatch.pipeline.diagnosis.methods.linear import (
    class_means,
    fit_class_whitening,
    fit_pca,
    nearest_on_path,
    product,
    squared_distances,
    training_map,
    whiten,
)

LEAST_SHRINKAGE = 0.05
# What is left once the mounting cancels drifts from one recording to the next, and recordings are few. So the
# correlations that their windows show deserve only half the trust.
RELATIVE_SHRINKAGE = 0.5


def layout_for(recipe: Recipe) -> Layout:
    bands = recipe.settings.spectral.bands
    return layout_of(len(recipe.units), recipe.rate_hz, recipe.window_seconds, recipe.mains_hz, bands)


def measure(signals: Signals, recipe: Recipe) -> Measurement:
    """The fingerprint, then the operating point as far as the recipe has one."""
    layout = layout_for(recipe)
    features, mains_hz = fingerprint(signals, layout)
    operating = dict(zip(OPERATING, signals.operating, strict=True))
    details = {} if mains_hz is None else {"mains_hz": round(mains_hz, 4)}
    return Measurement(np.append(features, [operating[role] for role in recipe.operating]), details)


def feature_count(recipe: Recipe) -> int:
    return layout_for(recipe).size + len(recipe.operating)


def sharing_key(recipe: Recipe) -> Hashable:
    return layout_for(recipe), recipe.operating


def levels(features: Floats, recipe: Recipe, prefix: str = "") -> Arrays:
    """One window's lines and bands as RMS amplitudes in the channels' units, each shaped (axes, count)."""
    layout = layout_for(recipe)
    lines, bands, _ = layout.split(features)
    places = {"line_hz": layout.line_hz, "band_edges_hz": layout.band_edges_hz}
    return places | {f"{prefix}lines": np.exp(lines), f"{prefix}bands": np.exp(bands)}


def comparable(features: Floats, recipe: Recipe) -> Floats:
    """Current and voltage go in as logarithms. Temperature stays out: it follows the order of a campaign's runs."""
    first = features.shape[1] - len(recipe.operating)
    supply = [first + place for place, role in enumerate(recipe.operating) if role != "temperature"]
    return np.hstack([features[:, :first], log(features[:, supply])])


def amplitudes(recipe: Recipe) -> list[bool]:
    return [False] * layout_for(recipe).size + [role != "temperature" for role in recipe.operating]


def fit(data: Labelled, recipe: Recipe) -> Arrays:
    inputs = comparable(data.features, recipe)
    whitening = fit_class_whitening(
        inputs, data.classes, RELATIVE_SHRINKAGE if recipe.settings.relative else LEAST_SHRINKAGE
    )
    mean, present = whitening["mean"], whitening["classes"]
    _, directions, _ = fit_pca(whitening["centres"], len(present) - 1, standardise=False)
    # The whitening is a scale and then a symmetric map, so both fold into one projection.
    projection = whiten(whitening, directions.T * whitening["scale"]).T / whitening["scale"][:, None]
    arrays = {
        "mean": mean,
        "projection": projection,
        "centres": whitening["centres"] @ directions,
        "centre_classes": present,
    }
    arrays["class_features"] = class_means(data.features, data.classes)[1]
    if data.amounts is not None:
        arrays["centre_amounts"] = data.amounts[present]
    return arrays | training_map((inputs - mean) @ projection, data.classes)


def predict(arrays: Arrays, features: Floats, recipe: Recipe) -> Prediction:
    points = product(comparable(features, recipe) - arrays["mean"], arrays["projection"])
    classes = arrays["centre_classes"][squared_distances(points, arrays["centres"]).argmin(axis=1)]
    if "centre_amounts" not in arrays:
        return Prediction(classes, points)
    place = nearest_on_path(points, arrays["centres"])
    return Prediction(classes, points, np.interp(place, np.arange(len(arrays["centres"])), arrays["centre_amounts"]))


class Spectral(Classifier):
    def _as_learned(self, arrays: Arrays, measurement: Measurement, info: ModelInfo) -> Floats | None:
        """For a supply channel that has failed, it takes whichever class's usual value suits the vibration best."""
        features = super()._as_learned(arrays, measurement, info)
        if features is None or not np.isnan(features).any():
            return features
        guesses = np.where(np.isnan(features), arrays["class_features"], features)
        return guesses[[self.classify(arrays, guesses, info)[1].argmin()]]

    def explain(self, arrays: Arrays, measurement: Measurement, info: ModelInfo) -> Arrays:
        drawn = super().explain(arrays, measurement, info) | levels(measurement.features, info)
        if REFERENCE in arrays:
            drawn |= levels(arrays[REFERENCE], info, "healthy_")
        elif info.healthy is not None and not info.settings.relative:
            drawn |= levels(arrays["class_features"][info.classes.index(info.healthy)], info, "healthy_")
        return drawn


METHOD = Spectral(
    measure=OneByOne(measure),
    feature_count=feature_count,
    reads_operating_point=True,
    sharing_key=sharing_key,
    settings_table="spectral",
    fit_classes=fit,
    predict=predict,
    comparable=comparable,
    amplitudes=amplitudes,
)
