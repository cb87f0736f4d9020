"""The `[acquisition]` table of a settings file."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from daq.stream import MAX_CHANNELS, Channel, Role

DEFAULT_UNITS = {"vibration": "g", "current": "A", "voltage": "V", "temperature": "degC"}


class Table(BaseModel):
    """A table of a settings file. Unknown keys are refused, so a typo cannot pass for a default."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class ChannelSettings(Table):
    name: str = Field(min_length=1, max_length=80)
    role: Role = "vibration"
    volts_per_unit: float = Field(1.0, gt=0)
    offset_volts: float = 0.0
    range_volts: float = Field(5.0, gt=0, le=10)
    # A DC-coupled accelerometer reads gravity; a piezo one does not.
    dc_coupled: bool = False
    input: str | None = None
    terminal: Literal["diff", "rse", "nrse"] = "diff"

    def channel(self) -> Channel:
        unit = DEFAULT_UNITS.get(self.role, "")
        return Channel(self.name, unit, self.role, self.volts_per_unit, self.offset_volts)


class AcquisitionSettings(Table):
    source: Literal["ni", "serial", "sim"] = "ni"
    rate_hz: float = Field(ge=100, le=250_000)
    window_seconds: float = Field(1.0, ge=0.1, le=60)
    mains_hz: Literal[50, 60] | None = None
    channels: tuple[ChannelSettings, ...] = Field(min_length=1, max_length=MAX_CHANNELS)

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        names = [channel.name for channel in self.channels]
        if len(set(names)) < len(names):
            raise ValueError(f"two channels share a name: {', '.join(names)}")
        return self
