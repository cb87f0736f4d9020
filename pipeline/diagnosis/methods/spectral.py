"""Our own method: the spectral fingerprint under linear discriminant analysis with shrinkage."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np

from humwatch.daq.stream import Role
from humwatch.pipeline.diagnosis.features.fingerprint import Layout, fingerprints, layout_of
from humwatch.pipeline.diagnosis.features.signals import OPERATING, Floats, Signals, stacked
from humwatch.pipeline.diagnosis.features.spectrum import LOBE, Spectrum
from humwatch.pipeline.diagnosis.features.statistics import log
from humwatch.pipeline.diagnosis.methods import operating_point
from humwatch.pipeline.diagnosis.methods.classifier import NOVELTY, REFERENCE, Classifier, part_of, under
from humwatch.pipeline.diagnosis.methods.interface import (
    Arrays,
    Integers,
    Labelled,
    Measurement,
    ModelInfo,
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
from humwatch.pipeline.diagnosis.number_text import number_text
from humwatch.pipeline.diagnosis.verdict import State, Verdict

LEAST_SHRINKAGE = 0.05
# What is left once the mounting cancels drifts from one recording to the next, and recordings are few. So the
# correlations that their windows show deserve only half the trust.
RELATIVE_SHRINKAGE = 0.5
OPERATING_POINT = "operating_point."


def layout_for(recipe: Recipe) -> Layout:
    bands = recipe.settings.spectral.bands
    return layout_of(len(recipe.units), recipe.rate_hz, recipe.window_seconds, recipe.mains_hz, bands)


def measure(batch: Sequence[Signals], recipe: Recipe) -> list[Measurement]:
    return measurements_of(*features_of(batch, *stacked(batch), recipe))


def features_of(
    batch: Sequence[Signals], data: Floats, spectrum: Spectrum, recipe: Recipe
) -> tuple[Floats, Floats | None]:
    """The fingerprints, with what the recipe has of the operating point and the excitation; and the mains found."""
    features, mains_hz = fingerprints(data, spectrum, layout_for(recipe))
    points = np.array([its.operating for its in batch])[:, [list(OPERATING).index(role) for role in recipe.operating]]
    parts = [features, points]
    if mains_hz is not None and has_excitation(recipe):
        parts.append(log(np.array([[_excitation(*its)] for its in zip(batch, mains_hz.tolist(), strict=True)])) / 2)
    return np.concatenate(parts, axis=1), mains_hz


def measurements_of(features: Floats, mains_hz: Floats | None) -> list[Measurement]:
    if mains_hz is None:
        return [Measurement(its) for its in features]
    return [Measurement(its, {"mains_hz": round(hz, 4)}) for its, hz in zip(features, mains_hz.tolist(), strict=True)]


def has_excitation(recipe: Recipe) -> bool:
    return recipe.excitation and "current" in recipe.wired and len(layout_for(recipe).orders) >= 3


def _excitation(signals: Signals, mains_hz: float) -> float:
    """The power of the current's third harmonic. It follows the flux, and neither a linear load nor the mounting."""
    if (spectrum := signals.supply_spectrum("current")) is None:
        return np.nan
    return float(spectrum[round(3 * mains_hz / spectrum.bin_hz) + LOBE].power.sum())


def supply_roles(recipe: Recipe) -> list[Role]:
    return [role for role in recipe.operating if role in ("current", "voltage")]


def feature_count(recipe: Recipe) -> int:
    return layout_for(recipe).size + len(recipe.operating) + has_excitation(recipe)


def sharing_key(recipe: Recipe) -> Hashable:
    return layout_for(recipe), recipe.operating, has_excitation(recipe)


def levels(features: Floats, recipe: Recipe, prefix: str = "") -> Arrays:
    """One window's lines and bands as RMS amplitudes in the channels' units, each shaped (axes, count)."""
    layout = layout_for(recipe)
    lines, bands, _ = layout.split(features)
    places = {"line_hz": layout.line_hz, "band_edges_hz": layout.band_edges_hz}
    return places | {f"{prefix}lines": np.exp(lines), f"{prefix}bands": np.exp(bands)}


def comparable(features: Floats, recipe: Recipe) -> Floats:
    """Current and voltage go last, as logarithms. Temperature stays out: it follows the order of a campaign's runs."""
    first = layout_for(recipe).size
    supply = [first + recipe.operating.index(role) for role in supply_roles(recipe)]
    return np.hstack([features[:, :first], features[:, first + len(recipe.operating) :], log(features[:, supply])])


def amplitudes(recipe: Recipe) -> list[bool]:
    operating = [role != "temperature" for role in recipe.operating]
    return [False] * layout_for(recipe).size + operating + [False] * has_excitation(recipe)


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
    def fit_novelty(self, data: Labelled, recipe: Recipe) -> Arrays:
        arrays = super().fit_novelty(data, recipe)
        if data.healthy is None or not (roles := supply_roles(recipe)):
            return arrays
        data = replace(data, features=comparable(data.features, recipe))
        return arrays | under(OPERATING_POINT, operating_point.fit(data, part_of(NOVELTY, arrays), roles))

    def up_to_date(self, arrays: Arrays, recipe: Recipe) -> Arrays:
        assert isinstance(recipe, ModelInfo)
        if recipe.healthy is None or part_of(OPERATING_POINT, arrays) or not (roles := supply_roles(recipe)):
            return arrays
        means, position = comparable(arrays["class_features"], recipe), recipe.classes.index(recipe.healthy)
        return arrays | under(
            OPERATING_POINT, operating_point.inferred(means, part_of(NOVELTY, arrays), roles, position)
        )

    def classify(self, arrays: Arrays, features: Floats, recipe: Recipe) -> tuple[Prediction, Floats]:
        prediction, strangeness = super().classify(arrays, features, recipe)
        doubts, familiar = _doubts(arrays, features, prediction.classes, recipe), strangeness <= 1
        doubt = np.maximum(*doubts)
        prediction = replace(prediction, may_be_load=familiar & (doubts.may_be_load > 1))
        return prediction, np.where(familiar & (doubt > 1), doubt, strangeness)

    def verdicts(
        self, arrays: Arrays, measurements: Sequence[Measurement], info: ModelInfo, channels: list[str]
    ) -> list[Verdict]:
        verdicts = super().verdicts(arrays, measurements, info, channels)
        return [self._with_operating_point(*each, arrays, info) for each in zip(verdicts, measurements, strict=True)]

    def _with_operating_point(
        self, verdict: Verdict, measurement: Measurement, arrays: Arrays, info: ModelInfo
    ) -> Verdict:
        if verdict.state is not State.UNKNOWN or (features := self._as_learned(arrays, measurement, info)) is None:
            return verdict
        nearest = verdict.details["nearest"]
        doubts = _doubts(arrays, features, np.array([info.classes.index(nearest)]), info)
        measured = dict(zip(info.operating, measurement.features[layout_for(info).size :], strict=False))
        point = {role: float(measured[role]) for role in supply_roles(info) if np.isfinite(measured[role])}
        if not point:
            return verdict
        where = " and ".join(
            f"a {role} of {number_text(its)} {info.wired[role]}".strip() for role, its in point.items()
        )
        unnamed = f"No class can be named at {where}."
        if doubts.may_be_load[0] > 1:
            message = f"{unnamed} A load could draw that, and nothing else surely shows the nearest class, {nearest}."
        elif doubts.unseen[0] > 1:
            other = "It may be another load, voltage or fault."
            message = f"{unnamed} The nearest class, {nearest}, was never trained there. {other}"
        else:
            message = f"{verdict.message} It was judged at {where}."
        return replace(verdict, message=message, details=verdict.details | {"operating_point": point})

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


def _doubts(arrays: Arrays, features: Floats, classes: Integers, recipe: Recipe) -> operating_point.Doubts:
    if not (fitted := part_of(OPERATING_POINT, arrays)):
        return operating_point.Doubts(*np.zeros((2, len(features))))
    shape, roles = part_of(NOVELTY, arrays), supply_roles(recipe)
    return operating_point.doubts(fitted, shape, comparable(features, recipe), classes, roles)


METHOD = Spectral(
    measure=measure,
    feature_count=feature_count,
    reads_operating_point=True,
    sharing_key=sharing_key,
    settings_table="spectral",
    fit_classes=fit,
    predict=predict,
    comparable=comparable,
    amplitudes=amplitudes,
)
