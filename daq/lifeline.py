"""How a long-running loop and whoever started it keep in touch."""

import threading
import time
from typing import Any


class Lifeline:
    def __init__(self, *, supervised: bool = False) -> None:
        self.stop = threading.Event()
        self.supervised = supervised
        self.beat_at: float | None = None
        # JSON values for the supervisor: `started` once the first real work succeeded, `ended`, and progress.
        self.news: dict[str, Any] = {}

    def beat(self, **news: Any) -> None:
        """Say that the loop is still turning."""
        self.beat_at = time.monotonic()
        if news:
            self.news = self.news | news
