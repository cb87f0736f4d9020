"""How much a baseline must have seen before a person may approve it without force."""

from pydantic import Field

from humwatch.daq.settings import Table


class BaselineNeeds(Table):
    """The `[monitor.baseline_needs]` table. The defaults are for a transformer in service."""

    hours: float = Field(14 * 24, ge=0, le=100_000)
    """The time from the first window to the last. At least half of it must have been watched, and from 24 hours up, so
    must every four-hour part of the day."""
    days: int = Field(0, ge=0, le=1000)
    """On how many different days it must have seen the transformer, which is what counts for periodic visits."""
    load_swing: float = Field(0.2, ge=0, le=1)
    """How far the load must have moved, as a share of its highest value, if the load is measured."""
