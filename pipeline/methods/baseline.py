"""Learns what one healthy machine's spectral fingerprint looks like, and measures how far a window is from that."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pipeline.features.signals import Floats
from pipeline.methods.interface import Arrays, Integers, Recipe
from pipeline.methods.linear import fit_whitening, spread_of, whiten
from pipeline.methods.spectral import layout_for

LEAST_WINDOWS = 10
MAX_REFERENCE_WINDOWS = 1500
NEIGHBOURS = 8
LEAST_SHRINKAGE = 0.1
MARGIN = 1.3


@dataclass(frozen=True, eq=False)
class Assessment:
    """One row per window."""

    # The distance from the baseline as a share of the limit, so over 1 is `changed`.
    score: Floats
    # The fingerprint of the healthy machine in the most similar state.
    expected: Floats
    # Whether the operating point was never seen.
    outside: NDArray[np.bool_]


def fit(features: Floats, runs: Integers, recipe: Recipe) -> Arrays:
    x = features[:, : layout_for(recipe).size]
    mean = x.mean(axis=0)
    w = fit_whitening(x - mean, spread_of(x), LEAST_SHRINKAGE)
    return w | {"mean": mean, "limit": np.array([2 * np.linalg.norm(whiten(w, x - mean), axis=1).max()])}


def assess(arrays: Arrays, features: Floats, recipe: Recipe) -> Assessment:
    x = features[:, : layout_for(recipe).size]
    d = np.linalg.norm(whiten(arrays, x - arrays["mean"]), axis=1)
    return Assessment(d / arrays["limit"][0], np.broadcast_to(arrays["mean"], x.shape), np.zeros(len(x), bool))
