"""Each race gives us and a peer the same work, and returns a description of it and both times in seconds."""

import contextlib
import io
import itertools
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import EntropyHub
import modewise
import numpy as np
import pydpc
import PyEMD
import vmdpy

import humwatch
from humwatch.pipeline.kernels.checks import Floats
from humwatch.pipeline.kernels.threads import CORES

_unused_seeds = itertools.count(1)


class Race(NamedTuple):
    work: str
    peer: str
    ours_s: float
    theirs_s: float


def best_time(job: Callable[[], Any], seconds: float = 0.6) -> tuple[float, Any]:
    """The best of as many runs as start within `seconds`, and the last result."""
    times: list[float] = []
    deadline = time.perf_counter() + seconds
    while not times or time.perf_counter() < deadline:
        start = time.perf_counter()
        result = job()
        times.append(time.perf_counter() - start)
    return min(times), result


def our_time(job: Callable[[], Any]) -> tuple[float, Any]:
    """After one run that loads or compiles the kernels. The peers come compiled."""
    job()
    return best_time(job)


def vmd(x: Floats, iterations: int = 166, name: str = "vmd") -> Race:
    """`name` is vmd or mvmd."""
    settings: dict[str, Any] = {"init": "uniform", "tau": 0, "tolerance": 1e-300, "max_iterations": iterations}
    theirs, _ = best_time(lambda: getattr(modewise, name)(np.atleast_2d(x), 1, 4, 2000, **settings))
    ours, _ = our_time(lambda: getattr(humwatch, name)(x, rate=1, tol=0, max_iter=iterations))
    return Race(f"{name.upper()}, 4 modes, {iterations} iterations", "modewise", ours, theirs)


def vmd_against_vmdpy(x: Floats) -> Race:
    theirs, (_, _, centres) = best_time(lambda: vmdpy.VMD(x, 2000, 0, 4, 0, 1, 1e-7), 1.5)
    ours, _ = our_time(lambda: humwatch.vmd(x, rate=1, tol=0, max_iter=len(centres)))
    return Race(f"VMD, 4 modes, {len(centres)} iterations", "vmdpy", ours, theirs)


def sifting(name: str, x: Floats, trials: int = 100, *, first_call: bool = False, seconds: float = 0.6) -> Race:
    """`name` is emd, eemd, ceemdan or iceemdan. The peer's `ceemdan` is the improved form, and stands for both.

    The peer is asked for no more IMFs than we find, and we for all that it does.
    """
    peer = getattr(modewise, name.removeprefix("i"))
    ensemble = {} if name == "emd" else {"trials": trials}

    def run(imfs: int) -> Any:
        seed = {"seed": next(_unused_seeds)} if first_call else {}
        return getattr(humwatch, name)(x, sifts=10, max_imfs=imfs, **ensemble, **seed)

    imfs = int(np.min(run(11).imf_count))
    theirs, result = best_time(
        lambda: peer(np.atleast_2d(x), 1, stop="fixed", siftings=10, max_imfs=imfs, **ensemble),
        seconds,
    )
    imfs = result.n_modes - 1  # it counts the residual
    ours, _ = our_time(lambda: run(imfs))
    work = f"{name.upper()}, {f'{trials} trials, ' if ensemble else ''}{imfs} IMFs, 10 sifts"
    if name.endswith("ceemdan"):
        work += ", new seed" if first_call else ", noise cached"
    return Race(work, "modewise", ours, theirs)


def ceemdan_against_emd_signal(x: Floats, trials: int = 10) -> Race:
    peer = PyEMD.CEEMDAN(trials, 0.2, PyEMD.EMD(FIXE=10), parallel=True, processes=CORES)
    theirs, parts = best_time(lambda: peer(x, max_imf=11))
    imfs = len(parts) - 1
    ours, _ = our_time(lambda: humwatch.ceemdan(x, trials, max_imfs=imfs, seed=next(_unused_seeds)))
    return Race(f"CEEMDAN, {trials} trials, {imfs} IMFs, 10 sifts, new seed", "EMD-signal", ours, theirs)


def hilbert_spectrum(x: Floats, bins: int = 128) -> Race:
    parts = modewise.emd(x[None], 1, stop="fixed", siftings=10, max_imfs=10)
    modes = parts.modes[:, 0]
    theirs, _ = best_time(lambda: modewise.hilbert_spectrum(modewise.hilbert(parts), 0, 0.5, bins))
    ours, _ = our_time(lambda: humwatch.hilbert_spectrum(modes, rate=1, bins=bins))
    return Race(f"Hilbert spectrum, {len(modes)} modes, {bins} bins", "modewise", ours, theirs)


def entropy(kind: str, x: Floats) -> Race:
    """Also checks the values. EntropyHub refits dispersion's classes at each scale, so only scale 1 must agree."""
    name, settings, comparable = {
        "dispersion": ("DispEn", {"m": 3, "c": 6}, 1),
        "permutation": ("PermEn", {"m": 3, "Logx": 0}, 10),
        "sample": ("SampEn", {"m": 2, "r": 0.2 * float(x.std())}, 10),
    }[kind]
    method = EntropyHub.MSobject(name, **settings)
    with contextlib.redirect_stdout(io.StringIO()):
        theirs, expected = best_time(lambda: [EntropyHub.MSEn(row, method, 10)[0] for row in np.atleast_2d(x)])
    ours, values = our_time(lambda: getattr(humwatch, f"multiscale_{kind}_entropy")(x))
    np.testing.assert_allclose(np.atleast_2d(values)[:, :comparable], np.array(expected)[:, :comparable], atol=1e-9)
    return Race(f"Multiscale {kind} entropy, 10 scales", "EntropyHub", ours, theirs)


def density_peaks(points: Floats) -> Race:
    """pydpc stops at the decision graph here, while we also choose centres and assign the points."""
    theirs, _ = best_time(lambda: pydpc.Cluster(points, fraction=0.02, autoplot=False), 1.5)
    ours, _ = our_time(lambda: humwatch.DensityPeaks().fit(points))
    return Race("Density peaks", "pydpc", ours, theirs)
