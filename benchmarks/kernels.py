"""Our kernels beside their peers, at equal work: `python -m benchmarks.kernels [PART ...]`.

Needs the `benchmark` extra. Times are the best wall time through the public function, with all cores on offer to both.
"""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator

import numpy as np
import psutil
from sklearn.metrics import adjusted_rand_score

import humwatch
from benchmarks import kernels_races as races
from benchmarks.kernels_races import Race, our_time
from benchmarks.report import PUBLIC_DATA, met, print_table
from humwatch.pipeline.kernels.checks import Floats

RECORDINGS = {
    "cooling tower pump": ("format-tdms/nitdms/cooling_tower_pump.tdms", None),
    "CWRU bearing": ("cwru/IR007_0.mat", 12_000),
    "UESTC bearing": ("uestc-bearing/B_800_1.mat", 20_000),
    "electrical hum": ("transformer-hum/joedeshon_electrical_hum_60hz.wav", None),
}
LIVE_KERNELS = (
    "x = np.random.default_rng(0).standard_normal(100);"
    "humwatch.vmd(x, rate=1); humwatch.ceemdan(x); humwatch.multiscale_dispersion_entropy(x)"
)


def hum(*shape: int, rate: int = 10_000) -> Floats:
    """Eight harmonics of 100 Hz, with noise."""
    phase = 2 * np.pi * 100 * np.arange(shape[-1]) / rate
    return sum(np.sin(k * phase + k) / k for k in range(1, 9)) + np.random.default_rng(1).normal(0, 0.05, shape)


def blobs(count: int, features: int = 2) -> Floats:
    generator = np.random.default_rng(0)
    return generator.normal(size=(count, features)) + 6 * generator.integers(0, 5, (count, 1))


def print_races(rows: Iterable[tuple[str, Race, int | None]]) -> None:
    def cells(data: str, race: Race, target: int | None) -> list[str]:
        ratio = race.theirs_s / race.ours_s
        times = f"{race.ours_s * 1e3:,.2f}", race.peer, f"{race.theirs_s * 1e3:,.1f}"
        return [race.work, data, *times, f"{ratio:,.0f} x", f"{target} x, {met(ratio >= target)}" if target else ""]

    print_table(["Work", "Input", "Ours, ms", "Peer", "Peer, ms", "Ratio", "Target"], (cells(*row) for row in rows))


def targets() -> Iterator[tuple[str, Race, int | None]]:
    yield "6,000 samples", races.vmd(hum(6000, rate=6000)), 20
    yield "6,000 samples", races.vmd_against_vmdpy(hum(6000, rate=6000)), None
    yield "3 x 6,000 samples", races.vmd(hum(3, 6000, rate=6000), name="mvmd"), 10
    x, data = hum(10_000), "10,000 samples"
    yield data, races.sifting("ceemdan", x), 108
    yield data, races.sifting("ceemdan", x, first_call=True), 15
    yield data, races.sifting("iceemdan", x), 10
    yield data, races.sifting("iceemdan", x, first_call=True), 10
    yield data, races.hilbert_spectrum(x), 10
    yield data, races.ceemdan_against_emd_signal(x), None
    yield data, races.sifting("eemd", x, seconds=3), 15
    yield data, races.sifting("emd", x), 8
    yield data, races.entropy("dispersion", x), 200
    yield data, races.entropy("permutation", x), None
    yield "3,000 samples", races.entropy("sample", hum(3000)), None
    yield "3,000 points", races.density_peaks(blobs(3000)), 2


def _all_kernels(data: str, x: Floats, trials: int) -> Iterator[tuple[str, Race, None]]:
    yield data, races.vmd(x), None
    yield data, races.sifting("emd", x), None
    yield data, races.sifting("ceemdan", x, trials), None
    yield data, races.entropy("dispersion", x), None


def sizes() -> Iterator[tuple[str, Race, None]]:
    yield from _all_kernels("1,000 samples", hum(1000), 100)
    yield from _all_kernels("6,001 samples (odd)", hum(6001), 20)
    yield from _all_kernels("10,007 samples (prime)", hum(10_007), 20)
    yield from _all_kernels("32 x 1,000 samples", hum(32, 1000), 20)
    x, data = hum(1_000_000), "1,000,000 samples"
    yield data, races.vmd(x, 50), None
    yield data, races.sifting("emd", x), None
    yield data, races.sifting("ceemdan", x, 2, first_call=True), None
    yield data, races.entropy("dispersion", x), None
    yield "300 points", races.density_peaks(blobs(300)), None
    yield "3,000 points, 30 features", races.density_peaks(blobs(3000, 30)), None


def recordings() -> Iterator[tuple[str, Race, None]]:
    for name, (path, rate) in RECORDINGS.items():
        x = humwatch.read(PUBLIC_DATA / path, rate=rate).data[0, :10_000].astype(float)
        yield from _all_kernels(f"{name}, {len(x):,} samples", x, 20)


def fresh_process(code: str, **environment: str) -> tuple[float, float]:
    """Its seconds from start to exit, and its peak resident megabytes."""
    start, peak = time.perf_counter(), 0
    child = psutil.Popen([sys.executable, "-c", f"import humwatch, numpy as np; {code}"], env=os.environ | environment)
    while child.poll() is None:
        with contextlib.suppress(psutil.NoSuchProcess):
            peak = max(peak, child.memory_info().rss)
        time.sleep(0.01)
    if child.returncode:
        raise subprocess.CalledProcessError(child.returncode, code)
    return time.perf_counter() - start, peak / 1e6


def budgets() -> Iterator[tuple[str, str, str]]:
    seconds, peak = fresh_process("humwatch.DensityPeaks().fit(np.random.default_rng(0).normal(size=(50_000, 2)))")
    yield "Density peaks, 50,000 points, whole process", f"{peak:.0f} MB, {seconds:.1f} s", f"1 GB, {met(peak < 1000)}"
    seconds, peak = fresh_process("humwatch.ceemdan(np.random.default_rng(0).normal(size=1_000_000))")
    yield "CEEMDAN, 1,000,000 samples, 100 trials, all IMFs, whole process", f"{peak:.0f} MB, {seconds:.1f} s", ""
    windows = hum(150, 3, 6000, rate=6000)
    live, _ = our_time(lambda: humwatch.vmd(windows[0], rate=6000, tol=0, threads=1))
    yield "VMD, 3 x 6,000 samples, 500 iterations, one thread", f"{live * 1e3:.1f} ms", f"20 ms, {met(live < 0.02)}"
    hour = our_time(lambda: humwatch.vmd(windows, rate=6000, tol=0))[0] * 3600 / len(windows)
    yield "The same for an hour, all cores, scaled from 150 windows", f"{hour:.1f} s", f"20 s, {met(hour < 20)}"
    with tempfile.TemporaryDirectory() as cache:
        cold, warm = (fresh_process(LIVE_KERNELS, NUMBA_CACHE_DIR=cache)[0] for _ in range(2))
    yield "Start Python and compile VMD, CEEMDAN and dispersion entropy", f"{cold:.1f} s", f"25 s, {met(cold < 25)}"
    yield "The same from the cache", f"{warm:.2f} s", ""


def clustering() -> Iterator[list[object]]:
    for path in sorted((PUBLIC_DATA / "dpc-benchmarks").glob("*.csv")):
        table = np.loadtxt(path, delimiter=",", skiprows=1)
        points, truth = table[:, :2], table[:, 2]
        told, chosen = (humwatch.DensityPeaks(count).fit(points) for count in (len(set(truth)), None))
        given, automatic = (adjusted_rand_score(truth, each.labels_) for each in (told, chosen))
        target = f"0.99, {met(given >= 0.99)}" if path.stem in ("aggregation", "spiral", "r15") else ""
        yield [path.stem, told.n_clusters_, f"{given:.3f}", target, chosen.n_clusters_, f"{automatic:.3f}"]


def main() -> None:
    shapes = ["Point set", "Clusters", "Adjusted Rand index, number given", "Target", "Automatic number", "Its index"]
    parts = {
        "targets": lambda: print_races(targets()),
        "sizes": lambda: print_races(sizes()),
        "budgets": lambda: print_table(["Work", "Measured", "Target"], budgets()),
        "recordings": lambda: print_races(recordings()),
        "clustering": lambda: print_table(shapes, clustering()),
    }
    if unknown := set(sys.argv[1:]) - set(parts):
        sys.exit(f"No part is called {', '.join(unknown)}. Choose from {', '.join(parts)}.")
    for name in sys.argv[1:] or parts:
        if name in ("recordings", "clustering") and not PUBLIC_DATA.is_dir():
            print(f"\nSkipped {name}: the public data is not in {PUBLIC_DATA}.")
        else:
            parts[name]()


if __name__ == "__main__":
    main()
