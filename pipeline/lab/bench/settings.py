"""The `[bench]` table of a settings file."""

from enum import StrEnum, auto
from typing import Annotated, Self

from pydantic import AfterValidator, ConfigDict, Field, field_validator, model_validator

from humwatch.daq.rig.settings import Limits, RelaySettings
from humwatch.daq.settings import Table
from humwatch.daq.spreadsheet import FORMULA_STARTS

MAX_CONDITIONS, MAX_LEVELS = 32, 8


class Condition(Table):
    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)

    label: str = Field(min_length=1, max_length=40)
    """Its name in the manifest and the reports."""
    instruction: str = Field("", max_length=300)
    """What the operator is asked to do to set it."""

    @field_validator("label")
    @classmethod
    def _fits_a_manifest(cls, label: str) -> str:
        if label.startswith(FORMULA_STARTS) or not label.isprintable():
            raise ValueError(f"{label!r} would not stay plain text in a spreadsheet; start it with a letter or a digit")
        return " ".join(label.split())


class Level(Condition):
    per_unit: float | None = Field(None, ge=0, allow_inf_nan=False)
    """The level as a share of the rated load or voltage. Only the simulator reads it."""


class FactorName(StrEnum):
    LOAD = auto()
    VOLTAGE = auto()
    POSITION = auto()


class Factor(Table):
    """What a campaign varies besides the condition. A person sets each level."""

    name: FactorName
    """What is varied."""
    levels: tuple[Level, ...] = Field(min_length=2, max_length=MAX_LEVELS)
    """The levels, which a person sets by hand. A mounting's reference is taken at the first, except that each position
    has its own."""

    @field_validator("levels")
    @classmethod
    def _differ(cls, levels: tuple[Level, ...]) -> tuple[Level, ...]:
        if len({level.label.casefold() for level in levels}) < len(levels):
            raise ValueError(f"two levels share a label: {', '.join(level.label for level in levels)}")
        return levels


def _names_classes(method: str) -> str:
    from humwatch.pipeline.diagnosis.learning.training import classifiers_for

    if method not in (choices := ["auto", *classifiers_for("auto")]):
        raise ValueError(f"{method!r} is not one of {', '.join(choices)}")
    return method


class BenchSettings(Table):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    conditions: tuple[Condition, ...] = Field(min_length=2, max_length=MAX_CONDITIONS)
    """The healthy and faulty conditions to record, which become the model's classes."""
    factor: Factor | None = None
    """A second thing to vary. Each round then has every condition at every level."""
    healthy: str | None = None
    """The label of the healthy condition. By default it is the one spelled `0`, `healthy` or `normal`."""
    severity_unit: str = Field("", max_length=40)
    """What numeric labels count. A file with conditions of its own does not inherit it from the profile."""
    rounds: int = Field(5, ge=1, le=50)
    """The number of rounds. Each has every condition once, on a new mounting."""
    windows: int = Field(20, ge=2, le=10_000)
    """How many usable windows to record in each run."""
    settle_seconds: float = Field(3.0, ge=1, le=3600)
    """The shortest wait after switching on. Recording starts only once a window also passes the quality gate."""
    seed: int = Field(0, ge=0)
    """The seed that shuffles the conditions within each round."""
    method: Annotated[str, AfterValidator(_names_classes)] = "auto"
    """The method to train: `spectral`, `vmd-mlp` or `ceemdan-dpc`. `auto` tries all three, and is far slower."""
    relative: bool = True
    """Whether the model compares with a healthy reference of each mounting. That needs a healthy condition."""
    blind_windows: int = Field(5, ge=1, le=10_000)
    """How many usable windows to judge in each blind trial."""
    limits: Limits = Limits()
    """The limits that switch the rig off. Work out your own from the winding and the shorting link."""
    relays: RelaySettings | None = None
    """The relay board. Without it, a person sets each condition and switches the supply."""

    @property
    def labels(self) -> list[str]:
        return [condition.label for condition in self.conditions]

    @property
    def levels(self) -> dict[str, Level]:
        return {level.label: level for level in self.factor.levels} if self.factor else {}

    @property
    def blind_trials(self) -> int:
        return len(self.conditions) * max(len(self.levels), 1)

    @model_validator(mode="after")
    def _labels_fit(self) -> Self:
        from humwatch.pipeline.diagnosis.learning.classes import label_key

        if len({label_key(label) for label in self.labels}) < len(self.labels):
            raise ValueError(f"two conditions share a label: {', '.join(self.labels)}")
        if self.healthy not in (None, *self.labels):
            raise ValueError(f"healthy is {self.healthy!r}, and the conditions are {', '.join(self.labels)}")
        if self.relays is not None:
            if strangers := [label for label in self.relays.taps if label not in self.labels]:
                raise ValueError(f"relays.taps names {strangers[0]!r}, and the conditions are {', '.join(self.labels)}")
            if len(bare := [label for label in self.labels if label not in self.relays.taps]) > 1:
                raise ValueError(f"only one condition can have no tap, and relays.taps leaves out {', '.join(bare)}")
        return self
