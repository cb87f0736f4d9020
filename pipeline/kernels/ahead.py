"""Numba compiles on one core. So while a program does other work, a second process can fill the cache on disk."""

import gc
import multiprocessing.connection
import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from humwatch.pipeline.kernels.threads import thread_count


@contextmanager
def compiling_ahead() -> Iterator[Callable[[], None]]:
    """Of CEEMDAN and dispersion entropy, then of density peaks. Yields the way to wait for the first two.

    Nothing depends on it: whatever it leaves undone is compiled on first use.
    """
    spawn = multiprocessing.get_context("spawn")
    ours, theirs = spawn.Pipe(duplex=False)
    helper = spawn.Process(target=_compile, args=(theirs,), name="compiler", daemon=True)

    def wait() -> None:
        # On Windows, a helper that dies while starting leaves its end of the pipe open in this process.
        if helper.pid is not None:
            multiprocessing.connection.wait([ours, helper.sentinel])

    with theirs, suppress(OSError):
        if thread_count(None) > 1:
            helper.start()
    with ours:
        try:
            yield wait
        finally:
            if helper.is_alive():
                helper.kill()
                helper.join()


def _compile(waiting: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to answer
    threading.Thread(target=_end_with_parent, daemon=True).start()
    gc.disable()  # collecting would take a tenth of the compiler's time
    from humwatch.pipeline.kernels import emd, entropy

    noise = np.random.default_rng(0).standard_normal((50, 2))
    entropy.multiscale_dispersion_entropy(emd.ceemdan(noise.ravel(), trials=2).imfs)
    waiting.close()
    from humwatch.pipeline.kernels.density_peaks import DensityPeaks

    DensityPeaks(n_clusters=2).fit(noise)


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(0)
