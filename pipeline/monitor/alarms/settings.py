"""The `[alarms]` table of a settings file."""

from pydantic import Field

from humwatch.daq.settings import Table


class AlarmSettings(Table):
    on_delay_seconds: float = Field(60.0, ge=0)
    """How long something must be abnormal before its alarm is raised."""
    off_delay_seconds: float = Field(60.0, ge=0)
    """How long it must be normal again before the alarm clears."""
    gross_level_g: float = Field(1.0, gt=0)
    """The RMS level on any axis that raises `gross_level`. The default is from no standard, so set it from the
    transformer's own normal level."""
    gross_on_delay_seconds: float = Field(10.0, ge=0)
    """The on-delay of `gross_level`. During inrush, `on_delay_seconds` applies if it is longer."""
    deadband: float = Field(0.15, ge=0, lt=1)
    """The share by which a level must fall below its limit before it counts as normal again."""
    no_data_seconds: float = Field(10.0, gt=0)
    """How long no window may arrive before `no_data` is raised. The wait is at least three windows."""
    not_assessed_hours: float = Field(4.0, gt=0)
    """The on-delay of `not_assessed` and `no_hum`."""
    longest_shelve_hours: float = Field(8.0, gt=0)
    """The longest time for which an alarm may be shelved."""
    longest_out_of_service_hours: float = Field(336.0, gt=0)
    """The longest time for which a transformer may be declared out of service."""
    learning_days: float = Field(35.0, gt=0)
    """After this much usable signal, a baseline that nobody has approved raises `still_learning`."""
