"""The `[monitor]` table of a settings file."""

from pydantic import Field

from humwatch.daq.settings import Table
from humwatch.daq.settings_paths import SettingsPath
from humwatch.pipeline.diagnosis.learning.baseline_needs import BaselineNeeds


class MonitorSettings(Table):
    name: str = Field("transformer", min_length=1, max_length=80)
    """The transformer's name, as the console and the plant outputs show it."""
    models: tuple[SettingsPath, ...] = ()
    """The model files, one for each method. The option `--model` replaces them."""
    armed: tuple[str, ...] | None = None
    """The methods that count for the overall verdict and the alarms. By default they are the baseline and every model
    whose held-out score is good enough."""
    learn_baseline: bool = False
    """Whether to learn a baseline from the live signal, as `--learn` does."""
    baseline_needs: BaselineNeeds = BaselineNeeds()
    """What a [baseline](baseline.md) must have seen before it can be approved without `--force`."""
    history_days: float = Field(90.0, gt=0)
    """How many days of signal keep their results window by window. Trends and events are kept for good."""
