"""What voltage, current, temperature, the tap and the fans can do to a line.

Core force follows the flux squared, winding force the current squared, and heat scales both. Each term is sized so
that a coefficient as large as the line itself is unremarkable, which is the regression's prior.
"""

from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from humwatch.daq.stream import Role
from humwatch.pipeline.diagnosis.features.signals import Floats
from humwatch.pipeline.diagnosis.methods.baseline.features import Observed
from humwatch.pipeline.diagnosis.methods.interface import Arrays

# Higher lines go with the voltage to about this power.
VOLTAGE_POWER = 5.0
# Heat moves most lines by less than this, and one beside a resonance by more.
PER_KELVIN = 0.007
# Without phases, the sum of two phasors bends; with them, only a nonlinear spring does.
LOAD_BEND = {False: 0.2, True: 0.01}
# Past this many times the usual load squared the bend grows no further, or its doubt would hide any current at all.
MOST_BEND = 4.0
# The current's waveform tells the winding's force, and leaves little to its RMS.
BESIDE_WAVEFORM = 0.1
# A harmonic of a force counts as no smaller than this share of its base line, or noise would pass for a driver.
LEAST_DRIVER = 0.02
# A load that moved by less than this share of its highest value has shown nothing of what load does.
LEAST_LOAD_SWING = 0.15
# One step of the tap changer, and the fans from off to fully on. Small, so that a state never seen hides little.
PER_STEP: dict[Role, float] = {"tap": 0.02, "fans": 0.05}


def usual_point(seen: Observed) -> Arrays:
    """What the terms are measured from, and the ranges that were learned."""
    points = np.array(list(seen.operating.values())).reshape(-1, len(seen))
    # The fourth power weighs the loads that make the winding's force.
    usual = [np.mean(its**4) ** 0.25 if role == "current" else its.mean() for role, its in seen.operating.items()]
    low, high = np.quantile(seen.operating.get("current", [0]), [0.02, 0.98])
    arrays = {
        "usual_point": np.array(usual),
        "point_range": np.array([points.min(axis=1), points.max(axis=1)]),
        "load_moved": np.array([high - low > LEAST_LOAD_SWING * high]),
    }
    if (phased := seen.has_phase).any():
        sizes = np.sqrt(np.square(np.abs(seen[phased].drivers)).mean(axis=0))
        sizes = np.maximum(sizes, LEAST_DRIVER * sizes[:, 1:2])
        arrays["driver_gains"] = (seen.layout.orders % 2 == 0) * (sizes > 0) / np.maximum(sizes, 1e-300)
    return arrays


def offsets(arrays: Arrays, seen: Observed, roles: Collection[Role]) -> dict[Role, Floats]:
    """The load squared as a multiple of the usual; voltage and temperature as how far they may move a line."""
    found: dict[Role, Floats] = {}
    recipe = seen.recipe
    for role, unit, usual in zip(recipe.operating, recipe.operating_units, arrays["usual_point"].tolist(), strict=True):
        if role not in roles:
            continue
        values = seen.operating[role]
        if role == "temperature":
            found[role] = (values - usual) * (PER_KELVIN / 1.8 if unit.endswith("F") else PER_KELVIN)
        elif role == "tap":
            found[role] = (values - usual) * PER_STEP[role]
        elif role == "fans":
            # The plant may count stages, or give a speed.
            fully_on = max(arrays["point_range"][1, recipe.operating.index(role)], 1)
            found[role] = (np.clip(values, 0, fully_on) - usual) / fully_on * PER_STEP[role]
        else:
            ratio = values / usual if usual else np.ones(len(seen))
            found[role] = ratio * ratio if role == "current" else VOLTAGE_POWER * (ratio - 1)
    return found


def terms_of(
    arrays: Arrays, seen: Observed, moved: dict[Role, Floats], phased: bool
) -> tuple[NDArray[np.inexact], int]:
    """Shaped (lines or 1, windows, terms) with the constant first, and the place where the load's terms begin."""
    load, volts, heat = (moved.get(role) for role in ("current", "voltage", "temperature"))
    columns: list[NDArray[np.inexact]] = [np.ones(len(seen))]
    if volts is not None:
        columns += [volts, volts * volts]
    if heat is not None:
        columns += [heat, heat * heat] + ([heat * volts] if volts is not None else [])
    columns += [moved[role] for role in PER_STEP if role in moved]
    if phased:
        flux_squared, current_squared = (seen.drivers * arrays["driver_gains"]).transpose(1, 2, 0)
        columns.append(flux_squared)
    first_of_load = len(columns)
    if load is not None:
        if not seen.lines:
            # A logarithm rises ever more slowly.
            load = np.log1p(load)
        forces = [load]
        if phased and arrays["driver_gains"][1].any():
            forces = [current_squared, BESIDE_WAVEFORM * load]
        columns += [*forces, LOAD_BEND[phased] * load * np.minimum(load, MOST_BEND)] + (
            [forces[0] * heat] if heat is not None else []
        )
    terms = np.empty((seen.lines if phased else 1, len(seen), len(columns)), np.complex128 if phased else np.float64)
    for place, column in enumerate(columns):
        terms[..., place] = column
    return terms, first_of_load
