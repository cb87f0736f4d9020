"""The `[recording]` table of a settings file."""

from pydantic import Field

from humwatch.daq.settings import Table


class RecordingSettings(Table):
    enabled: bool = True
    """Whether the signal is recorded."""
    budget_gb: float = Field(default=20.0, gt=0)
    """The most that the whole data folder may hold. Beyond it, the oldest signal is thinned to captures."""
    file_seconds: float = Field(default=600.0, ge=1, le=86_400)
    """The length of each file. A file also ends when it fills a tenth of the budget."""
    pre_trigger_seconds: float = Field(default=300.0, ge=0, le=86_400)
    """How much of the newest signal the budget never removes. Keep it at 300 or more, so that an incident has all that
    led up to its alarm."""
    keep_free_gb: float = Field(default=0.2, ge=0)
    """The disk space to leave free for the history and the system. The oldest files are removed to keep it, and failing
    that, recording pauses."""
    queue_seconds: float = Field(default=30.0, ge=1, le=600)
    """How long the disk may stall before samples are lost."""
    capture_seconds: float = Field(default=1.0, ge=0, le=600)
    """The length of each capture, rounded to whole windows. With 0, only the signal around events is kept for the long
    term."""
    capture_every_seconds: float = Field(default=3600.0, ge=1, le=31 * 86_400)
    """The time from one capture to the next."""

    def capture_windows(self, window_seconds: float) -> int:
        return max(1, round(self.capture_seconds / window_seconds)) if self.capture_seconds else 0
