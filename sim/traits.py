"""What sets one unit in the field apart from the next. The lab has the ideal unit.

`traits_of` draws most of the ranges, and `structure` draws the share of the power at twice the mains frequency. The
odd and high lines, the distortion and the size and angle of every line then wander, as `impurities` says.
"""

import cmath
import math
from dataclasses import dataclass, field

from humwatch.sim.draws import random_stream
from humwatch.sim.settings import SimulatorSettings

# Harmonics by their order, per unit of the fundamental.
Harmonics = dict[int, complex]
# The most that a unit has on average.
SUPPLY_HARMONICS, LOAD_HARMONICS = {3: 0.01, 5: 0.03, 7: 0.015}, {5: 0.08, 7: 0.04, 11: 0.02, 13: 0.01}


@dataclass(frozen=True)
class Traits:
    # The strain's terms in the flux to the 4th, 6th and 8th power.
    strain_terms: tuple[float, ...] = (0.15, 0.05, 0.01)
    hysteresis: float = 1.0
    saturation_flux: float = 1.45
    # Multiples of the levels in the settings.
    core_level: float = 1.0
    winding_level: float = 1.0
    core_gain_per_kelvin: float = 0.003
    winding_gain_per_kelvin: float = 0.003
    softening_per_kelvin: float = 1e-4
    supply_harmonics: Harmonics = field(default_factory=dict)
    load_harmonics: Harmonics = field(default_factory=lambda: {5: 0.015, 7: 0.007})
    # Of the load current behind the voltage, in radians beyond the settings' power factor.
    extra_lag: float = 0.0
    # As a multiple of the unit's usual.
    asymmetry: float = 1.0
    # Shares of the first sensor's power at rated voltage and load.
    odd_share: float = 0.0
    high_share: float = 0.0


IDEAL = Traits()


def traits_of(unit: SimulatorSettings) -> Traits:
    if unit.condition == "lab":
        return IDEAL
    random = random_stream("traits", unit.seed)

    def between(low: float, high: float) -> float:
        return math.exp(random.uniform(math.log(low), math.log(high)))

    def some_of(most: dict[int, float]) -> Harmonics:
        return {k: cmath.rect(size * random.uniform(0.2, 1), random.uniform(0, math.tau)) for k, size in most.items()}

    return Traits(
        strain_terms=tuple(term * between(0.5, 2) for term in IDEAL.strain_terms),
        hysteresis=between(0.5, 2),
        saturation_flux=between(1.35, 1.55),
        core_level=between(0.6, 1.6),
        winding_level=between(0.6, 1.6),
        core_gain_per_kelvin=random.choice([-1, 1]) * between(0.002, 0.005),
        winding_gain_per_kelvin=random.choice([-1, 1]) * between(0.002, 0.005),
        softening_per_kelvin=between(0.5e-4, 2e-4),
        odd_share=between(0.02, 0.17),
        high_share=between(0.005, 0.08),
        supply_harmonics=some_of(SUPPLY_HARMONICS),
        load_harmonics=some_of(LOAD_HARMONICS),
    )
