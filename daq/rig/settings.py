"""The `[bench.limits]` and `[bench.relays]` tables of a settings file."""

from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from humwatch.daq.settings import Table

MAX_RELAYS = 32
BoardName = Literal["lcus", "numato", "modbus"]
# Counted from 1 on every board, whatever its own protocol does.
Relay = Annotated[int, Field(ge=1, le=MAX_RELAYS, strict=True)]


class Limits(Table):
    max_energised_seconds: float = Field(40.0, gt=0, le=86_400)
    """The longest time that the transformer may be on for one run. A plan that needs longer is refused."""
    cool_down_seconds: float = Field(30.0, ge=0, le=86_400)
    """The pause after every condition but the healthy one, and after every blind trial. A restart does not shorten
    it."""
    # It has no default, since only the user knows the transformer.
    current_limit_amperes: PositiveFloat | Literal["none"] | None = None
    """The highest RMS current over 0.1 s. A clipped input counts as too high. A campaign needs this key: give a number
    if a channel measures the current, and otherwise `"none"`."""
    inrush_seconds: float = Field(1.0, ge=0, le=60)
    """How long after switching on the current may exceed its limit."""
    dead_amperes: float = Field(0.1, gt=0)
    """A current below this means that the transformer is off. With no current channel, the absence of hum does."""

    @property
    def most_amperes(self) -> float | None:
        return None if isinstance(self.current_limit_amperes, str) else self.current_limit_amperes


class RelaySettings(Table):
    board: BoardName
    """The kind of board. `lcus` and `numato` are for attended use only."""
    port: str = Field(min_length=1, max_length=255)
    """The board's port, such as `COM4` or `/dev/ttyUSB0`, or a pyserial URL. No other port is ever opened."""
    baud: int | None = Field(None, ge=300, le=2_000_000)
    """The speed of the line. By default it is the board's usual one."""
    taps: dict[str, Relay] = Field(min_length=1)
    """Each condition's label, with the relay that shorts its tap. Relays count from 1."""
    supply: Relay | None = None
    """The relay that switches the supply, if there is one."""
    contact_seconds: float = Field(0.05, ge=0, le=0.3)
    """The pause after a relay has switched, for its contact to move and its arc to go out."""
    unit: int = Field(1, ge=1, le=247)
    """The address of a Modbus board."""
    lcus_answers: bool = False
    """Whether this LCUS board answers the query `FF`, so that its relays can be read back. The other kinds are always
    read back."""

    @property
    def highest(self) -> int:
        return max(self.supply or 0, *self.taps.values())

    @model_validator(mode="after")
    def _one_job_each(self) -> Self:
        used = [*self.taps.values(), self.supply]
        if twice := [relay for relay in used if used.count(relay) > 1]:
            raise ValueError(f"relay {twice[0]} is given two jobs")
        return self
