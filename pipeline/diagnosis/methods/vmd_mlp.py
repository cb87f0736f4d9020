"""The VMD paper's method: energy and kurtosis of each mode, PCA, and a small perceptron."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from humwatch.pipeline.diagnosis.engines import engine_named
from humwatch.pipeline.diagnosis.features.signals import Floats, Signals
from humwatch.pipeline.diagnosis.features.statistics import TINY, energy, kurtosis, log
from humwatch.pipeline.diagnosis.methods.classifier import Classifier
from humwatch.pipeline.diagnosis.methods.interface import Arrays, Integers, Labelled, Measurement, Prediction, Recipe
from humwatch.pipeline.diagnosis.methods.linear import evenly, fit_pca, product, scatter_of, spread_of, training_map
from humwatch.pipeline.diagnosis.methods.perceptron import fit_perceptron
from humwatch.pipeline.diagnosis.methods.settings import VmdMlpSettings

# Energy and kurtosis.
KINDS = 2
MAX_NETWORK_ROWS = 10_000
# On a shorter series, threads spend more on handing the interpreter to each other than they gain.
SAMPLES_WORTH_THREADS = 30_000
# The modes of this many samples stay in the cache.
VALUES_AT_ONCE = 80_000
# Modes closer than this share of the rate have settled on one line.
MERGED_MODES = 1e-3


def start_frequencies(recipe: Recipe) -> list[float] | None:
    """A transformer hums at even multiples of the mains frequency. None spreads the starts evenly."""
    settings = recipe.settings.vmd_mlp
    if settings.start == "even" or recipe.mains_hz is None or 4 * recipe.mains_hz * settings.modes >= recipe.rate_hz:
        return None
    return [2 * recipe.mains_hz * (mode + 1) for mode in range(settings.modes)]


def measure(batch: Sequence[Signals], recipe: Recipe) -> list[Measurement]:
    size = max(VALUES_AT_ONCE // batch[0].data.size, 1)
    parts = (_measure_part(batch[first : first + size], recipe) for first in range(0, len(batch), size))
    return [its if len(batch) == 1 else replace(its, workings={}) for part in parts for its in part]


def _measure_part(batch: Sequence[Signals], recipe: Recipe) -> list[Measurement]:
    settings, rate_hz = recipe.settings.vmd_mlp, batch[0].rate_hz
    result = engine_named(recipe.settings.engine).vmd(
        np.array([signals.data for signals in batch]),
        rate=rate_hz,
        modes=settings.modes,
        alpha=settings.alpha,
        start_hz=start_frequencies(recipe),
        tol=settings.tol,
        max_iter=settings.max_iter,
        threads=None if batch[0].data.shape[1] >= SAMPLES_WORTH_THREADS else 1,
    )
    centres, converged = result.center_hz.round(1).tolist(), result.converged.all(axis=1).tolist()
    merged = np.diff(result.center_hz) < MERGED_MODES * rate_hz
    kinds = energy(result.modes), kurtosis(result.modes)
    features = np.hstack([its.reshape(len(batch), -1) for its in kinds])
    return [
        Measurement(
            features[place],
            {"center_hz": centres[place], "converged": converged[place], "merged_modes": bool(merged[place].any())},
            {"modes": modes, "center_hz": result.center_hz[place]},
        )
        for place, modes in enumerate(result.modes)
    ]


def feature_count(recipe: Recipe) -> int:
    return KINDS * len(recipe.units) * recipe.settings.vmd_mlp.modes


def fit(data: Labelled, recipe: Recipe) -> Arrays:
    settings, relative = recipe.settings.vmd_mlp, recipe.settings.relative
    inputs = _inputs(data.features, recipe)
    if relative:
        mean, projection, kept = _fit_relative_projection(inputs, data.classes, settings)
    else:
        mean, projection, kept = fit_projection(inputs, KINDS, settings)
    points = (inputs - mean) @ projection
    rows = evenly(len(points), MAX_NETWORK_ROWS)
    network = fit_network(points[rows], data.classes[rows], settings, recipe.settings.seed, one_scale=relative)
    pca = {"mean": mean, "projection": projection, "variance_kept": np.array([kept])}
    return pca | network | training_map(points, data.classes)


def predict(arrays: Arrays, features: Floats, recipe: Recipe) -> Prediction:
    points = product(_inputs(features, recipe) - arrays["mean"], arrays["projection"])
    return Prediction(apply_network(arrays, points), points)


def _inputs(features: Floats, recipe: Recipe) -> Floats:
    return log(features) if recipe.settings.vmd_mlp.log_features or recipe.settings.relative else features


def _fit_relative_projection(
    inputs: Floats, classes: Integers, settings: VmdMlpSettings
) -> tuple[Floats, Floats, float]:
    """Each feature counts in its scatter within a class: a mode that jumps between lines counts little."""
    unit = scatter_of(inputs, classes)
    _, projection, kept = fit_pca(inputs / unit, settings.components or len(unit), standardise=False)
    return inputs.mean(axis=0), projection / unit[:, None], kept


def fit_projection(inputs: Floats, kinds: int, settings: VmdMlpSettings) -> tuple[Floats, Floats, float]:
    """Scaling and PCA, returned as by `fit_pca`. The columns hold all of one kind of feature, then all of the next.

    A steady tone's kurtosis hardly moves with a fault. A z-score would lift its noise to the weight of an energy.
    """
    if not settings.components:
        return inputs.mean(axis=0), np.diag(1 / spread_of(inputs)), 1.0
    unit = np.ones(inputs.shape[1])
    if not settings.log_features:
        means = np.abs(inputs).reshape(len(inputs), kinds, -1).mean(axis=(0, 2))
        unit = np.repeat(np.maximum(means, TINY), inputs.shape[1] // kinds)
    _, projection, kept = fit_pca(inputs / unit, settings.components, standardise=settings.scaling == "z-score")
    return inputs.mean(axis=0), projection / unit[:, None], kept


def fit_network(
    points: Floats, classes: Integers, settings: VmdMlpSettings, seed: int, *, one_scale: bool = False
) -> Arrays:
    """One tanh layer under softmax and cross-entropy: the best of several seeded starts.

    `one_scale` is for components that share a unit, where scaling each alone would lift those that hold only noise.
    """
    spread = spread_of(points)
    if one_scale:
        spread = np.full_like(spread, spread[0] / 2)
    present, places = np.unique(classes, return_inverse=True)
    fits = (fit_perceptron(points / spread, places, settings.hidden_units, seed + n) for n in range(settings.restarts))
    best = min(fits, key=lambda network: network.loss)
    return {
        "hidden_weights": best.hidden[:-1] / spread[:, None],
        "hidden_bias": best.hidden[-1],
        "output_weights": best.output[:-1],
        "output_bias": best.output[-1],
        "output_classes": present,
    }


def apply_network(arrays: Arrays, points: Floats) -> Integers:
    hidden = np.tanh(product(points, arrays["hidden_weights"]) + arrays["hidden_bias"])
    outputs = product(hidden, arrays["output_weights"]) + arrays["output_bias"]
    return arrays["output_classes"][outputs.argmax(axis=1)]


METHOD = Classifier(
    measure=measure,
    feature_count=feature_count,
    settings_table="vmd_mlp",
    fit_classes=fit,
    predict=predict,
    comparable=lambda features, recipe: log(features),
    amplitudes=lambda recipe: True,
    shown=("variance_kept",),
)
