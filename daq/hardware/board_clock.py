"""Measures a board's sample rate against this computer's clock."""

from collections import deque

import numpy as np

MOST_ARRIVALS = 4096


class BoardClock:
    def __init__(self, stated_hz: float) -> None:
        self._stated_hz = stated_hz
        self._arrivals: deque[tuple[float, int]] = deque(maxlen=MOST_ARRIVALS)

    def note(self, seconds: float, samples_so_far: int) -> None:
        self._arrivals.append((seconds, samples_so_far))

    @property
    def span_seconds(self) -> float:
        return self._arrivals[-1][0] - self._arrivals[0][0] if self._arrivals else 0.0

    def rate_hz(self) -> float | None:
        """Samples can arrive late but never early, so the promptest arrival near each end gives the slope."""
        third = len(self._arrivals) // 3
        if third < 2 or not self.span_seconds:
            return None
        seconds, samples = np.array(self._arrivals).T
        rate = self._stated_hz
        for _ in range(3):
            delay = seconds - samples / rate
            early, late = np.argmin(delay[:third]), np.argmin(delay[-third:]) - third
            rate = (samples[late] - samples[early]) / (seconds[late] - seconds[early])
        return float(rate)
