"""The `[simulator]` table of a settings file."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from humwatch.daq.errors import InputError
from humwatch.daq.settings import Table
from humwatch.daq.settings_paths import SettingsPath
from humwatch.sim.state import MAX_SHORTED_TURNS, checked_changes

Condition = Literal["lab", "field"]
StateChanges = Annotated[dict[str, Any], AfterValidator(checked_changes)]

MAX_CLASSES = 100
MAX_SCENARIO_STEPS = 10_000


class ScenarioStep(Table):
    """Changes stay until a later step changes them again."""

    seconds: float = Field(gt=0)
    """How long the step lasts."""
    ramp_seconds: float = Field(default=0, ge=0)
    """The time over which quantities glide to their new values. Switches change at once."""
    state: StateChanges = Field(default_factory=dict)
    """The changes to the [simulator's state](#the-simulators-state). They stay until a later step changes them."""

    @model_validator(mode="after")
    def _ramp_fits(self) -> Self:
        if self.ramp_seconds > self.seconds:
            raise ValueError(f"a ramp of {self.ramp_seconds:g} s does not fit a step of {self.seconds:g} s")
        return self


class HistorySettings(Table):
    """A CSV file of load and oil temperature, and the names of its columns."""

    path: SettingsPath
    """The CSV file. Its first row is hour 0, values glide from row to row, and after the last row it starts again."""
    time: str = "time"
    """The column that holds the ISO times."""
    load: tuple[str, ...] = Field(default=("load",), min_length=1, max_length=2)
    """The column of the load, or two columns for active and reactive power."""
    temperature: str = "temperature"
    """The column of the oil temperature, in degC."""
    rated_load: float | None = Field(default=None, gt=0)
    """The load that stands for 1 per unit. By default it is the highest in the file."""


class SimulatorSettings(Table):
    seed: int = Field(ge=0)
    """Another seed gives another unit of the same design, with its own resonances and weather."""
    condition: Condition = "lab"
    """`lab` has one mounting and a steady supply. In the `field`, the mounting, load, voltage and weather vary."""

    rated_va: float = Field(gt=0)
    """The rated power."""
    rated_volts: float = Field(gt=0)
    """The rated primary voltage, between lines if there are three phases."""
    phases: Literal[1, 3]
    """The number of phases."""
    primary_turns: int = Field(ge=2 * MAX_SHORTED_TURNS)
    """The number of turns of the primary winding."""
    no_load_current: float = Field(gt=0, le=0.2)
    """The magnetising current, as a share of the rated current."""
    power_factor: float = Field(default=0.9, gt=0, le=1)
    """The power factor of the load."""
    loop_ohms: float = Field(gt=0)
    """The resistance of the shorted turns and their link."""
    flux_rise_share: float = Field(default=0.8, ge=0, le=1)
    """With n of N turns shorted, the flux rises by this share of n / (N - n)."""
    inrush_seconds: float = Field(gt=0, le=60)
    """The time constant with which inrush dies away."""

    core_g: float = Field(gt=0, le=5)
    """The core's RMS vibration on the first axis, at the rated voltage."""
    winding_g: float = Field(ge=0, le=5)
    """The windings' RMS vibration on the first axis, at the rated load."""
    fan_g: float = Field(ge=0, le=5)
    """The vibration level of healthy fans."""
    noise_ug_per_root_hz: float = Field(ge=0, le=10_000)
    """The sensor's white noise."""
    sensor_resonance_hz: float = Field(ge=100)
    """The sensor's resonant frequency."""

    load: float = Field(ge=0, le=1.5)
    """The load in the `lab`, as a share of the rated load."""
    field_load: tuple[Annotated[float, Field(ge=0, le=1.5)], Annotated[float, Field(ge=0, le=1.5)]]
    """The lowest and highest load of a week in the `field`."""
    temperature_rise: float = Field(ge=0, le=65)
    """How many kelvin the oil is warmer than the air at the rated load."""
    fans_above_degc: float
    """The oil temperature above which the fans run in the `field`."""
    history: HistorySettings | None = None
    """A CSV file of load and oil temperature, which the `field` follows in place of `field_load` and
    `temperature_rise`."""

    windows_per_run: int = Field(default=20, ge=1, le=100_000)
    """The length of each run that `humwatch simulate` records."""
    classes: dict[str, StateChanges] = Field(min_length=1, max_length=MAX_CLASSES)
    """Each class's label, with its changes to the [simulator's state](#the-simulators-state). A table with a healthy
    class replaces the profile's classes. One that gives a label of the profile to another fault keeps only the
    profile's healthy class. Any other adds to them."""
    scenario: tuple[ScenarioStep, ...] = Field(default=(), max_length=MAX_SCENARIO_STEPS)
    """The steps that a live simulation goes through."""
    loop: bool = True
    """Whether the scenario starts again after its last step. Otherwise that step holds."""

    @property
    def phase_volts(self) -> float:
        return self.rated_volts / self.phases**0.5

    @property
    def rated_amperes(self) -> float:
        return self.rated_va / self.phases / self.phase_volts


def required(simulator: SimulatorSettings | None) -> SimulatorSettings:
    if simulator is None:
        raise InputError(
            'The settings have no [simulator] table. Put profile = "bench" or profile = "power" on the first line '
            "of the file to borrow that profile's transformer."
        )
    return simulator
