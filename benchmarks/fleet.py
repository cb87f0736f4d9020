"""One worker and many tri-axial assets, in real time. The target is that no window is skipped.

The acquisition hosts are real loops and sockets in this process, playing prepared signal, so they take a little
of the same two cores.
"""

import argparse
import itertools
import shutil
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.report import met, print_table
from benchmarks.running import bench_models, core_share, monitor, process_of, wait_for
from humwatch.daq.acquisition.loop import Acquisition
from humwatch.daq.lifeline import Lifeline
from humwatch.daq.net.hub import Hub
from humwatch.daq.stream import Chunk, Stream, Window, new_run_id
from humwatch.daq.windowing import windows_of
from humwatch.settings import load_settings
from humwatch.sim.dataset import labelled_runs

QUICK = ("vmd-mlp", "spectral", "baseline")
EVERY = (*QUICK, "ceemdan-dpc")
# Assets with the quick methods alone, and assets with `ceemdan-dpc` as well.
FLEETS = ((64, 0), (250, 0), (0, 5), (59, 5))


class Prepared:
    def __init__(self, windows: list[Window]) -> None:
        self._windows = windows

    def open(self) -> Stream:
        self._stream, self._count = replace(self._windows[0].stream, run_id=new_run_id()), itertools.count()
        return self._stream

    def read(self) -> Chunk:
        index = next(self._count)
        return Chunk(self._stream, index * self._stream.window_samples, self._windows[index % len(self._windows)].data)

    def close(self) -> None:
        pass


def watch(
    quick: int, full: int, models: dict[str, Path], signals: list[list[Window]], seconds: int, *, learning: bool = False
) -> tuple[str, ...]:
    results: list[dict[str, Any]] = []
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        fleet, data = Path(scratch, "fleet.toml"), Path(scratch, "data")
        entries = []
        for number in range(quick + full):
            hub, lifeline = stack.enter_context(closing(Hub())), Lifeline()
            source = Prepared(signals[number % len(signals)])
            host = threading.Thread(target=Acquisition(source, hub, lifeline, speed=1, live=True, seconds=seconds).run)
            host.start()
            stack.callback(host.join)
            stack.callback(lifeline.stop.set)
            # Each asset loads copies of its own, as in service, where no two transformers share a model.
            methods = [its for its in (EVERY if number < full else QUICK) if not (learning and its == "baseline")]
            paths = [str(shutil.copy(models[method], Path(scratch, f"{number}-{method}"))) for method in methods]
            entries.append(f'[[assets]]\nname = "T{number}"\nconnect = "{hub.address}"\nmodels = {paths}\n')
            entries.append("learn_baseline = true\n" * learning)
        fleet.write_text("".join(entries))
        expected = seconds * (quick * len(QUICK) + full * len(EVERY))
        with monitor(["worker", "--fleet", fleet, "--data", data], results.append) as running:
            wait_for(lambda: results, running)
            worker = process_of(data, "worker")
            share, memory = core_share(worker, seconds - 3), worker.memory_info().rss
            wait_for(lambda: len(results) >= expected, running)
    skipped = sum(result["reason"] == "skipped" for result in results)
    median, slow = np.percentile([result["latency_ms"] for result in results], [50, 99])
    assets = f"{quick + full}, {full} of them with `ceemdan-dpc`"
    return (
        assets,
        f"{skipped} of {expected:,}",
        f"{median:.0f} ms, {slow:.0f} ms",
        f"{share:.2f}",
        f"{memory / 1e6:.0f} MB",
        met(not skipped),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=20)
    parser.add_argument("--assets", type=int, help="Only one fleet, of this many with the quick methods.")
    parser.add_argument("--learning", action="store_true", help="Every asset is still learning its baseline.")
    options, bench = parser.parse_args(), load_settings("bench")
    fleets = [(options.assets, 0)] if options.assets else FLEETS
    if sys.platform == "linux":
        import resource

        # Each acquisition host holds about ten files and sockets.
        resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    runs = labelled_runs(bench.acquisition, bench.simulator, runs=1, windows=10, seed=1)
    signals = [list(windows_of(run.chunks())) for run in runs]

    def rows() -> Iterator[tuple[str, ...]]:
        with tempfile.TemporaryDirectory() as folder:
            models = bench_models(Path(folder), EVERY if any(full for _, full in fleets) else QUICK)
            for quick, full in fleets:
                yield watch(quick, full, models, signals, options.seconds, learning=options.learning)

    print_table(("Assets", "Results skipped", "Latency: median, 99th percentile", "Cores", "Memory", ""), rows())


if __name__ == "__main__":
    main()
