"""A method that names a class, joined to the test for `unknown`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from humwatch.pipeline.diagnosis.features.signals import Floats
from humwatch.pipeline.diagnosis.features.statistics import TINY
from humwatch.pipeline.diagnosis.methods import novelty
from humwatch.pipeline.diagnosis.methods.interface import (
    Arrays,
    Labelled,
    Measurement,
    Method,
    ModelInfo,
    Prediction,
    Recipe,
)
from humwatch.pipeline.diagnosis.verdict import Reason, State, Verdict, cannot_assess

NOVELTY = "novelty."
# The array that holds a relative model's reference, and how many windows make one.
REFERENCE, REFERENCE_WINDOWS = "reference", 5
NO_REFERENCE = cannot_assess(
    Reason.NO_REFERENCE,
    "This model compares with a healthy reference of the same mounting, and has none. Approve a baseline that was "
    "learned with --learn, or give `humwatch analyze` a healthy recording with --reference.",
)


def under(prefix: str, arrays: Arrays) -> Arrays:
    return {prefix + name: array for name, array in arrays.items()}


def part_of(prefix: str, arrays: Arrays) -> Arrays:
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}


def reference_of(features: Floats) -> Floats:
    """The median, which one odd window cannot move."""
    return np.median(features, axis=0)


@dataclass(frozen=True, kw_only=True)
class Classifier(Method):
    rejection = "Called unknown"

    fit_classes: Callable[[Labelled, Recipe], Arrays]
    predict: Callable[[Arrays, Floats, Recipe], Prediction]
    # The features on the scale where distances tell a strange window from a familiar one.
    comparable: Callable[[Floats, Recipe], Floats] = lambda features, recipe: features
    # Which features a change of gain multiplies. It adds to the others, or leaves them alone.
    amplitudes: Callable[[Recipe], Sequence[bool] | bool] = lambda recipe: False
    # The learned arrays that `explain` passes on, besides the map of the training windows.
    shown: tuple[str, ...] = ()

    def fit(self, data: Labelled, recipe: Recipe) -> Arrays:
        return self.fit_classes(data, recipe) | self.fit_novelty(data, recipe)

    def relative(self, features: Floats, reference: Floats, recipe: Recipe) -> Floats:
        """Against the reference's median: energies, kurtoses and the supply as ratios, and the rest as differences."""
        return np.where(self.amplitudes(recipe), features / np.maximum(reference, TINY), features - reference)

    def fit_novelty(self, data: Labelled, recipe: Recipe) -> Arrays:
        return under(NOVELTY, novelty.fit(replace(data, features=self.comparable(data.features, recipe))))

    def classify(self, arrays: Arrays, features: Floats, recipe: Recipe) -> tuple[Prediction, Floats]:
        prediction = self.predict(arrays, features, recipe)
        strangeness = novelty.strangeness(
            part_of(NOVELTY, arrays), self.comparable(features, recipe), prediction.classes
        )
        return prediction, np.maximum(strangeness, prediction.strangeness)

    def verdicts(
        self, arrays: Arrays, measurements: Sequence[Measurement], info: ModelInfo, channels: list[str]
    ) -> list[Verdict]:
        rows = [row for each in measurements if (row := self._as_learned(arrays, each, info)) is not None]
        if not rows:
            return [NO_REFERENCE] * len(measurements)
        prediction, strangeness = self.classify(arrays, np.concatenate(rows), info)
        severities = [None] * len(rows) if prediction.severity is None else prediction.severity.tolist()
        found = prediction.classes.tolist(), prediction.points[:, :3].tolist(), strangeness.tolist(), severities
        return [_verdict(info, *each) for each in zip(measurements, *found, strict=True)]

    def explain(self, arrays: Arrays, measurement: Measurement, info: ModelInfo) -> Arrays:
        learned = {
            name: arrays[name] for name in ("training_points", "training_classes", *self.shown) if name in arrays
        }
        if (features := self._as_learned(arrays, measurement, info)) is not None:
            learned["point"] = self.predict(arrays, features, info).points[0, :3]
        return measurement.workings | learned

    def _as_learned(self, arrays: Arrays, measurement: Measurement, info: ModelInfo) -> Floats | None:
        """One row of features, or None if the model is relative and has no reference."""
        if not info.settings.relative:
            return measurement.features[None]
        return self.relative(measurement.features[None], arrays[REFERENCE], info) if REFERENCE in arrays else None


def _verdict(
    info: ModelInfo,
    measurement: Measurement,
    named: int,
    point: list[float],
    strangeness: float,
    severity: float | None,
) -> Verdict:
    label = info.classes[named]
    details = measurement.details | {
        "point": [float(f"{value:.5g}") for value in point],
        "strangeness": float(f"{strangeness:.4g}"),
    }
    if not strangeness <= 1:
        message = f"Unlike every trained class, at {strangeness:,.1f} times the limit. The nearest is {label}."
        return Verdict(State.UNKNOWN, None, Reason.UNLIKE_TRAINING, message, details | {"nearest": label})

    unit = info.score.severity_unit if info.score else ""
    message = (
        "Like the healthy examples." if label == info.healthy else f"Like the examples of {f'{label} {unit}'.strip()}."
    )
    if severity is not None and info.score:
        spread = info.score.severity_spread
        details |= {"severity": round(severity, 2), "severity_spread": spread, "severity_unit": unit}
        if label != info.healthy:
            message += f" Estimated severity: {_amount(severity, spread, unit)}."
    return Verdict(State.HEALTHY if label == info.healthy else State.FAULT, label, None, message, details)


def _amount(value: float, spread: float | None, unit: str) -> str:
    if spread is None:
        return f"about {value:.2g} {unit}".strip()
    decimals = 0 if spread >= 1 else 1 if spread >= 0.1 else 2
    return f"{value:.{decimals}f} +/- {spread:.{decimals}f} {unit}".strip()
