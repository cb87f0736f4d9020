"""What a method is: what it is given, what it does, and what it gives back."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from humwatch.daq.selectors import select
from humwatch.daq.settings import Table
from humwatch.daq.stream import Channel, Role
from humwatch.pipeline.diagnosis.features.signals import Floats, Signals
from humwatch.pipeline.diagnosis.learning.score import Score
from humwatch.pipeline.diagnosis.methods.settings import EngineName, TrainingSettings
from humwatch.pipeline.diagnosis.verdict import Details, Reason, Verdict

Arrays = dict[str, NDArray[Any]]
Integers = NDArray[np.int64]


class Recipe(Table):
    """All that features depend on besides the window. Training and judging use the same one."""

    rate_hz: float
    window_seconds: float
    mains_hz: float | None
    # As the first training window spells them.
    channel_names: tuple[str, ...]
    units: tuple[str, ...]
    # The roles of the operating-point channels that the method reads, and their units.
    operating: tuple[Role, ...] = ()
    operating_units: tuple[str, ...] = ()
    # Version 1 did not store these, and reads the first channel of each role.
    operating_names: tuple[str, ...] = ()
    # Those of `operating` that the plant's tags tell.
    tags: tuple[Role, ...] = ()
    # Whether the third harmonic of a current channel is measured. Version 1 did not.
    excitation: bool = False
    settings: TrainingSettings = TrainingSettings()

    @property
    def window_samples(self) -> int:
        return round(self.rate_hz * self.window_seconds)

    @property
    def wired(self) -> dict[Role, str]:
        """The rest of `operating`, which channels tell, with their units."""
        pairs = zip(self.operating, self.operating_units, strict=True)
        return {role: unit for role, unit in pairs if role not in self.tags}

    @property
    def supply_names(self) -> dict[Role, str]:
        return dict(zip(self.operating, self.operating_names, strict=False))

    def axis(self, selector: str | None) -> int:
        return 0 if selector is None else select(self.channel_names, [selector])[0]


class ModelInfo(Recipe):
    method: str
    selectors: tuple[str, ...] = Field(min_length=1)
    classes: tuple[str, ...] = Field(min_length=1)
    healthy: str | None
    # Further labels that were learned as that class.
    also_healthy: tuple[str, ...] = ()
    simulated: bool
    # What it was fitted to, and how many windows the gate kept out.
    windows: int
    runs: int
    gated: dict[Reason, int] = Field(default_factory=dict)
    # None for a model of the healthy class alone, which a person approves instead.
    score: Score | None = None
    # SHA-256 of each run's labels and samples.
    data_hashes: dict[str, str] = Field(default_factory=dict)
    # Every channel of the training data, read or not, which tells what the rows of a bare array are.
    inputs: tuple[Channel, ...] = ()

    @property
    def engine(self) -> EngineName:
        return self.settings.engine


@dataclass(frozen=True, eq=False)
class Measurement:
    features: Floats
    details: Details = field(default_factory=dict)
    # What the features were taken from, for the console's Why view. Only a batch of one need have them.
    workings: Arrays = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Labelled:
    """One row per training window, in time order within each run."""

    features: Floats
    # Positions in the model's list of classes.
    classes: Integers
    runs: Integers
    # The amount of fault that each class stands for, if the classes are ordered.
    amounts: Floats | None = None
    # The position of the healthy class.
    healthy: int | None = None

    def take(self, rows: NDArray[Any]) -> "Labelled":
        return Labelled(self.features[rows], self.classes[rows], self.runs[rows], self.amounts, self.healthy)


@dataclass(frozen=True, eq=False)
class Prediction:
    """One row per window."""

    classes: Integers
    # Where each window lies in the method's map.
    points: Floats
    severity: Floats | None = None
    # A distance of the method's own as a share of its limit, so over 1 is `unknown`.
    strangeness: Floats | float = 0.0
    # Which windows are `unknown` only because a load would look the same.
    may_be_load: NDArray[np.bool_] | bool = False


# Measures windows that are alike in form. What it gives for one must not depend on the others, by a single bit.
Measure = Callable[[Sequence[Signals], Recipe], list[Measurement]]


@dataclass(frozen=True)
class OneByOne:
    """A `Measure` for work that gains nothing from a batch."""

    measure: Callable[[Signals, Recipe], Measurement]

    def __call__(self, batch: Sequence[Signals], recipe: Recipe) -> list[Measurement]:
        return [self.measure(signals, recipe) for signals in batch]


@dataclass(frozen=True, kw_only=True)
class Method(ABC):
    """A method's module holds one as `METHOD`. What it learns is plain arrays, so judging needs nothing but NumPy.

    A `Classifier` learns every class. Any other method learns the healthy one, and names 0 for healthy, 1 for changed.
    """

    # What a report calls the windows that it declines to name.
    rejection: ClassVar[str]
    least_windows: ClassVar[int] = 1
    # Whether it goes on with the other channels when one fails.
    judges_each_channel: ClassVar[bool] = False

    measure: Measure
    feature_count: Callable[[Recipe], int]
    reads_operating_point: bool = False
    # Models whose keys are equal take one measurement of a window between them.
    sharing_key: Callable[[Recipe], Hashable] | None = None
    # The table of `TrainingSettings` that it reads.
    settings_table: str | None = None

    @abstractmethod
    def fit(self, data: Labelled, recipe: Recipe) -> Arrays: ...

    def up_to_date(self, arrays: Arrays, recipe: Recipe) -> Arrays:
        """What a file holds, in the form that the method now works with."""
        return arrays

    @abstractmethod
    def classify(self, arrays: Arrays, features: Floats, recipe: Recipe) -> tuple[Prediction, Floats]:
        """The best class of each window, and its strangeness: over 1, the method declines to name it."""

    @abstractmethod
    def verdicts(
        self, arrays: Arrays, measurements: Sequence[Measurement], info: ModelInfo, channels: list[str]
    ) -> list[Verdict]:
        """One for each window, as it would be alone. `channels` names the model's axes as the windows spell them."""

    @abstractmethod
    def explain(self, arrays: Arrays, measurement: Measurement, info: ModelInfo) -> Arrays:
        """What the console's Why view draws; `pipeline/monitor/commands.py` lists the names."""
