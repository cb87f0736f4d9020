"""Makes the learned windows of a new version from those of the last, and from candidates that a person has chosen."""

import numpy as np

from humwatch.pipeline.diagnosis.features.signals import Floats
from humwatch.pipeline.diagnosis.features.statistics import log
from humwatch.pipeline.diagnosis.methods.baseline.assessment import assess
from humwatch.pipeline.diagnosis.methods.baseline.features import Observed
from humwatch.pipeline.diagnosis.methods.baseline.fitting import MAX_WINDOWS
from humwatch.pipeline.diagnosis.methods.baseline.regression import Regression, Values, squared
from humwatch.pipeline.diagnosis.methods.baseline.terms import offsets, terms_of
from humwatch.pipeline.diagnosis.methods.interface import Arrays, Recipe
from humwatch.pipeline.diagnosis.methods.linear import evenly

# However long or short an extension is, neither it nor what came before is crowded out.
NEW_SHARE = 0.1, 0.6


def learned(arrays: Arrays, recipe: Recipe) -> Observed:
    return Observed(arrays["learned"].astype(np.float64), recipe)


def extended(arrays: Arrays, new: Observed, share: float) -> Floats:
    """`share` is the new windows' share of all the time that was learned."""
    old = learned(arrays, new.recipe).features
    count = min(len(new), max(round(np.clip(share, *NEW_SHARE) * MAX_WINDOWS), MAX_WINDOWS - len(old)))
    return np.vstack([old[evenly(len(old), MAX_WINDOWS - count)], new.features[evenly(len(new), count)]])


def rereferenced(arrays: Arrays, new: Observed, sensors: list[int]) -> Floats:
    """The learned windows as these sensors would have read them on their new mounts, so no season is lost.

    A mount changes each line by a gain, and the part that the load drives by another. The rest is left as it is.
    """
    old = learned(arrays, new.recipe)
    changed = Observed(old.features.copy(), old.recipe)
    lines = old.lines
    changed.logs[:, sensors] += (np.median(new.logs, axis=0) - np.median(old.logs, axis=0))[sensors]
    if not lines:
        return changed.features
    # What the load or the fans did meanwhile is no gain. Between the lines, the hum's gain is the best guess.
    amplitudes, gains = _moved(arrays, old, new, without_voltage=True)
    power = squared(old.values(False)).mean(axis=0)
    whole = log((power * squared(gains)).sum(axis=1) / power.sum(axis=1))[:, None] / 2
    changed.logs[:, sensors] = (old.logs + whole * old.layout.is_level)[:, sensors]
    amplitudes = np.maximum(amplitudes, 0.1 * old.values(False) * gains)
    changed.logs[:, sensors, :lines] = changed.as_in_fingerprint(amplitudes)[:, sensors]
    if "driver_gains" in arrays and new.has_phase.all():
        changed.values(True)[:, sensors] = _moved(arrays, old, new, without_voltage=False)[0][:, sensors]
        whole = log(squared(changed.values(True)).sum(axis=2) / (squared(old.values(True)).sum(axis=2) + 1e-300)) / 2
    else:
        whole = log(squared(amplitudes).sum(axis=2) / squared(old.values(False)).sum(axis=2)) / 2
    rms = lines + old.layout.bands
    changed.logs[:, sensors, rms] = (old.logs[..., rms] + whole)[:, sensors]
    return changed.features


def allowing_for_mounts(arrays: Arrays, before: Arrays, sensors: list[int], recipe: Recipe) -> Arrays:
    """Wider limits for the sensors that were re-referenced since the last extension."""
    remounted = before.get("remounted", np.zeros(len(recipe.units), bool)) | np.isin(range(len(recipe.units)), sensors)
    return arrays | {"remounted": remounted}


def _moved(arrays: Arrays, old: Observed, new: Observed, *, without_voltage: bool) -> tuple[Values, Values]:
    found = assess(arrays, new, without="voltage" if without_voltage and "driver_gains" in arrays else None)
    view, values, predicted = found.view, found.lines.values, found.lines.predicted
    # A line that wanders is on average larger than its prediction.
    usual = squared(predicted).mean(axis=0) + squared(view.factors).sum(axis=2) / 6 * view.phased
    gains = np.sqrt(squared(values).mean(axis=0) / usual)
    if view.phased:
        gains = gains * np.exp(1j * np.angle((values * predicted.conj()).sum(axis=0)))
    # A day tells nothing of what heat does, so only the load's terms are fitted anew.
    roles = [role for role in found.roles if role == "current" and arrays["load_moved"][0]]
    old_terms, new_terms = (terms_of(arrays, each, offsets(arrays, each, roles), view.phased)[0] for each in (old, new))
    rest = Regression.fitted(new_terms, values - gains * predicted)
    return gains * old.values(view.phased) + rest.expected(old_terms), gains
