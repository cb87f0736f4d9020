"""A fleet file: the assets that one worker watches."""

from typing import Self

from pydantic import Field, model_validator

from humwatch.daq.net.settings import NetworkSettings
from humwatch.daq.settings import Table
from humwatch.pipeline.monitor.alarms.settings import AlarmSettings
from humwatch.pipeline.monitor.outputs.settings import OutputSettings
from humwatch.pipeline.monitor.worker.settings import MonitorSettings

MAX_ASSETS = 256


class AssetSettings(MonitorSettings):
    name: str = Field(pattern=r"^\w([\w .-]*\w)?$", max_length=80)
    """The transformer's name, which names its folder too. It may hold letters, digits, spaces, dots and hyphens, and
    must differ from the other names by more than letter case."""
    connect: str
    """The address of its acquisition process, as `tcp://HOST:PORT`."""
    key: str | None = Field(None, pattern=r"^\w[\w.-]*$")
    """The name of the allowed key that its computer must hold. By default any allowed key will do."""
    alarms: AlarmSettings | None = None
    """Alarm settings for this asset, which replace the file's `[alarms]` whole."""


class FleetSettings(Table):
    assets: tuple[AssetSettings, ...] = Field(min_length=1, max_length=MAX_ASSETS)
    """The transformers that the worker watches."""
    alarms: AlarmSettings = AlarmSettings()
    """The alarm settings of the assets that have none of their own."""
    network: NetworkSettings = NetworkSettings()
    """Where the worker listens, and its keys."""
    outputs: OutputSettings = OutputSettings()
    """The plant outputs and notifications, which serve every asset."""

    @model_validator(mode="after")
    def _each_once(self) -> Self:
        for what in ("name", "connect"):
            values = [getattr(asset, what).casefold() for asset in self.assets]
            if twice := sorted({value for value in values if values.count(value) > 1}):
                raise ValueError(f"two assets have {what} = {twice[0]!r}")
        self.outputs.check_assets([asset.name for asset in self.assets])
        return self
