"""Judges lines that have no phase by how they stand to each other.

An amplitude swings with all that no channel tells of, but the lines swing together. So each is compared with what the
others make of it, which a shifted mode upsets long before any line leaves its own range.
"""

from typing import NamedTuple, Self

import numpy as np

from humwatch.pipeline.diagnosis.features.signals import Floats
from humwatch.pipeline.diagnosis.methods.interface import Arrays

# Lines are compared as ratios, each lifted by this many times its scatter, so that a deep null is no great distance.
LIFT = 3.0
# What a line does on its own, beyond drift, may grow by this many times its variance in another season.
OTHER_SEASONS = 2.0
# A heavy load unsettles every even line that wanders. It may add this many times their variance, and no more.
MOST_UNREST = 16.0
# Noise beside a line, such as a fan's, is part of the pattern between these quantiles.
USUAL_NOISE = 0.05, 0.95
# For the root of the sum of all that the lines' squared deviates have above 1.
LIMIT = 6.0
NORMAL_99 = 2.58


class Pattern(NamedTuple):
    """Each array starts (sensors, lines)."""

    lift: Floats
    middle: Floats
    variance: Floats
    # Turns the ratios into deviates, each given all the other lines. Its diagonal is 1 over their standard deviation.
    weights: Floats
    # The share of each even line's own variance that is more than drift.
    restless: Floats
    # One for each sensor: 1 if load raises 2f, and -1 if it lowers it.
    load_side: Floats
    least_noise: Floats
    most_noise: Floats

    @classmethod
    def fitted(cls, values: Floats, predicted: Floats, noise: Floats, drift: float, gain: float) -> Self:
        """No line counts as steadier than `drift`, and all may rise or fall together by `gain`."""
        count, _, lines = values.shape
        lift, identity = LIFT * (values - predicted).std(axis=0) + 1e-300, np.eye(lines)
        ratios = _ratios(values, predicted, lift)
        middle, variance = ratios.mean(axis=0), ratios.var(axis=0) + drift**2
        centred = (ratios - middle).transpose(1, 0, 2)
        # Few windows make the lines seem more closely tied than they are.
        chance = (lines / (lines + count)) ** 2 / 2
        covariance = (1 - chance) * centred.mT @ centred / count + gain**2
        covariance += identity * (chance * (variance - drift**2) + drift**2)[:, None]
        own = 1 / _diagonal(np.linalg.inv(covariance))
        beyond_drift = np.maximum(own - 2 * drift**2, 0)
        precision = np.linalg.inv(covariance + identity * OTHER_SEASONS * beyond_drift[:, None])
        weights, restless = precision / np.sqrt(_diagonal(precision))[..., None], beyond_drift / own
        restless[:, 0::2] = 0
        # The square of a load has its long tail at the heavy end.
        load_side = np.sign(np.sum((values - predicted)[..., 1] ** 3, axis=0))
        pattern = cls(lift, middle, variance, weights, restless, load_side, *np.quantile(noise, USUAL_NOISE, axis=0))
        tail = np.quantile(np.abs(pattern.deviates(values, predicted, noise, 0.0)), 0.99, axis=0) / NORMAL_99
        return pattern._replace(weights=weights / np.maximum(tail, 1)[..., None])

    def deviates(self, values: Floats, predicted: Floats, noise: Floats, doubt: Floats | float) -> Floats:
        """Shaped (windows, sensors, lines), as the arguments are. `doubt` is the variance of `predicted`."""
        ratios = _ratios(values, predicted, self.lift) - self.middle
        # How far the other restless lines are out tells the load, so no line excuses itself.
        witness = self.restless * ratios * ratios / self.variance
        others = self.restless.sum(axis=1, keepdims=True) - self.restless + 0.1
        unrest = np.clip((witness.sum(axis=2, keepdims=True) - witness) / others - 1, 0, MOST_UNREST)
        unusual_noise = np.abs(noise - np.clip(noise, self.least_noise, self.most_noise))
        unsure = doubt / np.square(np.maximum(predicted, self.lift / LIFT)) + unusual_noise / np.square(values)
        # Load moves 2f most, and may go far beyond what was learned.
        unsure[..., 1] += self.variance[:, 1] * (ratios[..., 1] * self.load_side > 0)
        unsure *= np.square(_diagonal(self.weights))
        return (self.weights @ ratios[..., None])[..., 0] / np.sqrt(1 + self.restless * unrest + unsure)

    def arrays(self, prefix: str) -> Arrays:
        return {f"{prefix}_pattern_{name}": its for name, its in self._asdict().items()}

    @classmethod
    def stored(cls, arrays: Arrays, prefix: str) -> Self:
        return cls._make(arrays[f"{prefix}_pattern_{name}"] for name in cls._fields)


def score_of(deviates: Floats) -> Floats:
    return np.sqrt(np.maximum(deviates * deviates - 1, 0).sum(axis=-1)) / LIMIT


def _ratios(values: Floats, predicted: Floats, lift: Floats) -> Floats:
    """Scaled so that a small change reads as its share of the line."""
    predicted = np.maximum(predicted, lift / LIFT)
    return np.log((values + lift) / (predicted + lift)) * (1 + lift / predicted)


def _diagonal(matrices: Floats) -> Floats:
    return np.diagonal(matrices, axis1=-2, axis2=-1)
