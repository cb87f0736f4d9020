"""Numba compiles on one core. So a second process takes a share, and hands it over through the cache on disk."""

import gc
import multiprocessing
import os
import signal
import threading
from contextlib import suppress

import numpy as np

from humwatch.pipeline.kernels.threads import thread_count


def compile_on_two_cores() -> None:
    """CEEMDAN in a helper, and dispersion entropy and density peaks here.

    Nothing depends on the helper: whatever it leaves undone is compiled on first use.
    """
    helper = multiprocessing.get_context("spawn").Process(target=_compile_ceemdan, name="compiler", daemon=True)
    with suppress(OSError):
        if thread_count(None) > 1:
            helper.start()
    from humwatch.pipeline.kernels.density_peaks import DensityPeaks
    from humwatch.pipeline.kernels.entropy import multiscale_dispersion_entropy

    multiscale_dispersion_entropy(_noise())
    DensityPeaks(n_clusters=2).fit(_noise().reshape(-1, 2))
    if helper.pid is not None:
        helper.join()


def _noise() -> np.ndarray:
    return np.random.default_rng(0).standard_normal(100)


def _compile_ceemdan() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to answer
    threading.Thread(target=_end_with_parent, daemon=True).start()
    gc.disable()  # collecting would take a tenth of the compiler's time
    from humwatch.pipeline.kernels.emd import ceemdan

    ceemdan(_noise(), trials=2)
    os._exit(0)  # the parent is waiting, and taking the compiler apart is slow


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(0)
