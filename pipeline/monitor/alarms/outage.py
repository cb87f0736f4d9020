"""A time for which an operator has taken the transformer out of service."""

from humwatch.daq.frozen import Frozen
from humwatch.pipeline.monitor.clock_text import clock_text


class Outage(Frozen):
    reason: str
    operator: str
    since: float
    until: float

    @property
    def text(self) -> str:
        # Other sentences follow it.
        stop = "" if self.reason.endswith((".", "!", "?")) else "."
        return f"Out of service until {clock_text(self.until)}: {self.reason}{stop}"
