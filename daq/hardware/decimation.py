"""The anti-alias filter that the converter lacks."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray

# A Kaiser-windowed sinc: flat to 0.4 of the output rate, and 85 dB down from 0.5 of it.
HALF_LENGTH_OUTPUTS = 29
CUTOFF = 0.45
KAISER_BETA = 8.9


class Decimator:
    """Carries its history from chunk to chunk, and makes no sample from anything but measured ones.

    `lateness` says how long after the first channel each one is converted, in input samples. Each channel's
    filter is shifted by that much, so the outputs are simultaneous.
    """

    def __init__(self, factor: int, lateness: ArrayLike) -> None:
        self._factor = factor
        # Output 0 is centred on this input.
        self.delay = HALF_LENGTH_OUTPUTS * factor
        offsets = np.arange(-self.delay, self.delay + 1) + np.asarray(lateness, np.float64)[:, None]
        window = np.i0(KAISER_BETA * np.sqrt(np.maximum(1 - (offsets / (self.delay + 1)) ** 2, 0)))
        taps = np.sinc(2 * CUTOFF / factor * offsets) * window
        self._taps = taps / taps.sum(axis=1, keepdims=True)
        self._history = np.empty((len(taps), 0))
        self._clip_history = np.empty((len(taps), 0), np.bool_)

    def inputs_for(self, outputs: int) -> int:
        return (outputs - 1) * self._factor + self._taps.shape[1] - self._history.shape[1]

    def push(
        self, samples: NDArray[np.float64], clipped: NDArray[np.bool_]
    ) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
        """An output is marked clipped if any of the inputs that it stands for was."""
        samples = np.concatenate([self._history, samples], axis=1)
        clipped = np.concatenate([self._clip_history, clipped], axis=1)
        factor, length = self._factor, self._taps.shape[1]
        count = max((samples.shape[1] - length) // factor + 1, 0)
        self._history, self._clip_history = samples[:, count * factor :], clipped[:, count * factor :]
        if not count:
            return samples[:, :0], clipped[:, :0]
        filtered = np.einsum("cnt,ct->cn", sliding_window_view(samples, length, axis=1)[:, ::factor], self._taps)
        own = clipped[:, self.delay - factor // 2 :][:, : count * factor]
        return filtered, np.asarray(own.reshape(len(own), count, factor).any(axis=2))
