"""The `baseline` method. docs/baseline.md says how to use it.

With a voltage waveform that the lines keep in step with, each line is a phasor against it, and otherwise an amplitude.
It is regressed on the voltage, the squared flux, the squared current and the temperature, and up to five factors take
up what no channel measures. Its scatter, of at least 2%, is measured on held-out stretches of time, and the doubt of
the regression is added. Amplitudes vary widely but together, so each is compared with what the others predict.

A sensor has changed when any of these passes its limit, and `score` is the worst as a share of its limit:

- With phases, or with bands, the largest, third largest and eighth largest deviation: 4.5, 3 and 2.3 sigmas.
- With amplitudes, the sum of each squared deviation's excess over 1: 36.
- A factor: 4 times as far as it went while learning.
- More current than the windings' vibration shows as load: 2.4 sigmas with phases, and 3.2 without.
- If the load never varied, a rise in the current and in 3 of the 4 clearest even lines: 2.5 sigmas.
- What lies between the lines: 2.5 times its usual peak. So that fans may start, that peak counts as at least 10% of
  the hum below 300 Hz, and 4% above.
- The whole level: twice its usual peak, or twice the prediction.
"""

from collections.abc import Iterator, Sequence
from math import isnan

import numpy as np

from humwatch.daq.errors import InputError
from humwatch.pipeline.diagnosis.batches import gathered
from humwatch.pipeline.diagnosis.features.signals import Floats
from humwatch.pipeline.diagnosis.features.statistics import log
from humwatch.pipeline.diagnosis.methods import spectral
from humwatch.pipeline.diagnosis.methods.baseline import changes, features, fitting, version_1
from humwatch.pipeline.diagnosis.methods.baseline.assessment import (
    Assessment,
    alike_in_supply,
    assess,
    changed_without_temperature,
)
from humwatch.pipeline.diagnosis.methods.baseline.causes import likely_cause
from humwatch.pipeline.diagnosis.methods.baseline.features import Observed
from humwatch.pipeline.diagnosis.methods.interface import (
    Arrays,
    Labelled,
    Measurement,
    Method,
    ModelInfo,
    Prediction,
    Recipe,
)
from humwatch.pipeline.diagnosis.methods.linear import evenly
from humwatch.pipeline.diagnosis.verdict import Details, Reason, State, Verdict


class Baseline(Method):
    rejection = "Outside baseline"
    least_windows = 8
    judges_each_channel = True

    def fit(self, data: Labelled, recipe: Recipe) -> Arrays:
        if len(data.runs) < self.least_windows:
            raise InputError(
                f"A baseline needs at least {self.least_windows} healthy windows, and there are "
                f"{len(data.runs)}. Record for longer, or choose a shorter --window."
            )
        rows = evenly(len(data.runs), fitting.MAX_WINDOWS)
        seen, runs = Observed(data.features[rows], recipe), data.runs[rows]
        kept = ~fitting.disturbed(seen, runs)
        return fitting.fit(seen[kept], runs[kept]) | {"left_out": np.array([(~kept).sum()])}

    def up_to_date(self, arrays: Arrays, recipe: Recipe) -> Arrays:
        if fitting.VERSION in arrays.get("fit_version", ()):
            return arrays
        stored = arrays["learned"].astype(np.float64) if "learned" in arrays else version_1.learned_features(arrays)
        rows = features.padded(stored, recipe)
        zeros = np.zeros(len(rows), np.int64)
        return self.fit(Labelled(rows, classes=zeros, runs=zeros), recipe)

    def classify(self, arrays: Arrays, features: Floats, recipe: Recipe) -> tuple[Prediction, Floats]:
        found = assess(arrays, Observed(features, recipe))
        changed = found.score.max(axis=1) > 1
        points = found.lines.sigmas.reshape(len(features), -1)
        return Prediction(changed.astype(np.int64), points), np.where(found.lines.blind & ~changed, np.inf, 0.0)

    def verdicts(
        self, arrays: Arrays, measurements: Sequence[Measurement], info: ModelInfo, channels: list[str]
    ) -> list[Verdict]:
        seen = Observed(np.array([its.features for its in measurements]), info)

        def of_alike(rows: list[int]) -> Iterator[Verdict]:
            found = assess(arrays, seen[rows])
            second = changed_without_temperature(arrays, found)
            for place, row in enumerate(rows):
                its, at = (second[place], 0) if place in second else (found, place)
                yield _verdict(arrays, its, at, measurements[row].details, channels)

        return gathered(alike_in_supply(seen), of_alike)

    def explain(self, arrays: Arrays, measurement: Measurement, info: ModelInfo) -> Arrays:
        found = assess(arrays, Observed(measurement.features[None], info))
        expected = changes.expected_logs(arrays, found).ravel()
        levels = spectral.levels(measurement.features, info) | spectral.levels(expected, info, "healthy_")
        if found.seen.lines:
            # The fingerprint lifts weak odd lines to a floor, and the baseline judges them as they are.
            levels["lines"] = np.exp(log(np.abs(found.lines.values[0])))
            # An odd line that is only noise averages to nothing, so its usual level is its scatter.
            odd = levels["healthy_lines"][:, 0::2]
            odd[:] = np.hypot(odd, np.sqrt(found.lines.variance[0][:, 0::2]))
        return levels


def _verdict(arrays: Arrays, found: Assessment, row: int, measured: Details, channels: list[str]) -> Verdict:
    scores = {
        name: float(f"{score:.4g}")
        for name, score in zip(channels, found.score[row].tolist(), strict=True)
        if not isnan(score)
    }
    details = measured | {"score": max(scores.values()), "scores": scores}
    if max(scores.values()) > 1:
        found = found.of(row)
        moved, cause = changes.what_moved(arrays, found, channels), likely_cause(found, channels)
        message = f"Changed from the baseline: {changes.listed(moved)}. {cause.sentence}"
        cause_keys = cause.model_dump(mode="json", exclude={"trend"})
        return Verdict(State.CHANGED, None, None, message, details | {"moved": moved, "cause": cause_keys})
    if found.lines.blind[row]:
        point = changes.beyond_learned(arrays, found.seen[[row]]) or "a combination that it never saw"
        message = f"At this operating point the baseline could see only a gross change: {point}."
        return Verdict(State.CANNOT_ASSESS, None, Reason.OUTSIDE_BASELINE, message, details)
    return Verdict(State.HEALTHY, None, None, "As in the baseline.", details)


METHOD = Baseline(
    measure=features.measure,
    feature_count=features.feature_count,
    reads_operating_point=True,
    sharing_key=features.sharing_key,
    settings_table="spectral",
)
