"""Training on ten times the windows: `python -m benchmarks.training [METHOD...]`. All data is simulated."""

import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import humwatch
from benchmarks.report import met, print_table
from humwatch.pipeline.diagnosis.learning.examples import unreported
from humwatch.simulated_data import planned_runs, write_runs

RUNS, FEW, MANY = 5, 10, 100
# Few trials keep the run short, and give the clustering more weight than it has by default.
SETTINGS = {"ceemdan_dpc.trials": 4}
METHODS = ("spectral", "vmd-mlp", "ceemdan-dpc", "baseline")
# Of the added samples' size.
MOST_MEMORY_GROWTH = 0.25


def measure(warm_up: Path, manifest: Path, method: str) -> tuple[float, float, float]:
    """Wall and processor seconds without start-up, and the peak memory in MB."""
    humwatch.train(warm_up, method, settings=SETTINGS)
    wall, processor = time.perf_counter(), time.process_time()
    humwatch.train(manifest, method, settings=SETTINGS)
    return time.perf_counter() - wall, time.process_time() - processor, peak_megabytes()


def peak_megabytes() -> float:
    if sys.platform == "win32":
        import psutil

        return psutil.Process().memory_info().peak_wset / 1e6
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def row(manifests: list[Path], method: str) -> list[str]:
    warm_up, *both = manifests
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh:
        few, many = (fresh.submit(measure, warm_up, manifest, method).result() for manifest in both)
    small, large = (sum(file.stat().st_size for file in its.parent.iterdir()) / 1e6 for its in both)
    times = (f"{a:.2f} s, {b:.2f} s: {b / a:.1f} x" for a, b in zip(few[:2], many[:2], strict=True))
    bounded = many[2] - few[2] <= MOST_MEMORY_GROWTH * (large - small)
    memory = f"{few[2]:.0f} MB, {many[2]:.0f} MB"
    return [method, *times, met(many[1] <= 10 * few[1]), f"{small:.0f} MB, {large:.0f} MB", memory, met(bounded)]


def main() -> None:
    with TemporaryDirectory() as folder:
        manifests = [
            write_runs(planned_runs("bench", runs, windows, 0, None), Path(folder, str(windows)), unreported)
            for runs, windows in ((2, 4), (RUNS, FEW), (RUNS, MANY))
        ]
        print(f"{7 * RUNS * FEW:,} and {7 * RUNS * MANY:,} simulated windows of the bench profile, read from files.")
        header = "Method", "Wall clock", "Processor time", "At most 10 x", "Files", "Peak memory", "Bounded"
        print_table(header, (row(manifests, method) for method in sys.argv[1:] or METHODS))


if __name__ == "__main__":
    main()
