"""Runs the compiled sift on many trials at once."""

from collections.abc import Callable
from typing import Any

import numpy as np

from humwatch.pipeline.kernels import sifting
from humwatch.pipeline.kernels.checks import Singles
from humwatch.pipeline.kernels.threads import together

BLOCK_BYTES = 32 << 20
_SCRATCH_BYTES = 1 << 30
_NO_SUMS = np.empty(0, np.int64)


class Sifter:
    """Scratch memory and threads for series of one length. For one caller at a time."""

    def __init__(self, length: int, sifts: int, threads: int) -> None:
        self.length, self.sifts = length, sifts
        self.threads = min(threads, max(2, _SCRATCH_BYTES // (52 * length)))  # a thread needs 52 bytes a sample
        self.block = max(self.threads, BLOCK_BYTES // (4 * length))
        """How many trials to hold in memory at once."""
        self._workspaces = [sifting.workspace(length) for _ in range(self.threads)]

    def has_imf(self, signal: Singles) -> bool:
        return self._share(sifting.peel, (signal[None].copy(),), _NO_SUMS, 1, 1) > 0

    def peel(self, rows: Singles, *, sums: Any = _NO_SUMS) -> bool:
        """Remove the first IMF from each row. Returns whether any had one. See `sifting.peel`."""
        return self._share(sifting.peel, (rows,), sums, self.sifts, len(rows)) > 0

    def peel_noisy(self, signal: Singles, noises: Singles, gain: float, sums: Any) -> None:
        """See `sifting.peel_noisy`."""
        self._share(sifting.peel_noisy, (signal, noises, gain), sums, self.sifts, 2 * len(noises))

    def _share(self, kernel: Callable[..., int], data: tuple[Any, ...], sums: Any, sifts: int, trials: int) -> int:
        tickets = np.zeros(1, np.int64)
        threads = min(self.threads, trials)
        if threads <= 1:
            return kernel(*data, sums, sifts, tickets, *self._workspaces[0])
        found, parts = [0] * threads, [sums, *np.zeros((threads - 1, len(sums)), np.int64)]

        def work(slot: int) -> None:
            found[slot] = kernel(*data, parts[slot], sifts, tickets, *self._workspaces[slot])

        together(work, threads)
        for part in parts[1:]:
            sums += part
        return sum(found)


def mean_of(sums: Any, trials: int) -> Singles:
    return (sums * (sifting.SUM_UNIT / trials)).astype(np.float32)
