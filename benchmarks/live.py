"""The demo's start-up, the live latency of both methods, and acquisition's share of a core."""

import argparse
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks.report import met, print_table
from benchmarks.running import core_share, monitor, process_of, wait_for
from humwatch.daq.folder import DataFolder
from humwatch.daq.net.signals import ChunkMessage
from humwatch.pipeline.monitor.client import Client
from humwatch.settings import PROFILES, load_settings
from humwatch.sim.ni_device import StandInDevice

LATENCY_TARGETS_MS = {"vmd-mlp": 20, "ceemdan-dpc": 250}


class Start(NamedTuple):
    """Seconds to the first chunk of waveform, to the armed method's first verdict, and to those of both methods."""

    waveform: float
    verdict: float
    both: float
    results: list[dict[str, Any]]


def start_demo(profile: str, home: Path, seconds: int | None = None, **environment: str) -> Start:
    """With no `seconds`, it runs as a newcomer runs it, and is stopped once both methods have judged."""
    results: list[dict[str, Any]] = []
    armed, data, began = load_settings(profile).demo.arm, Path(tempfile.mkdtemp(dir=home)), time.monotonic()
    arguments = ["demo", profile, "--headless", "--data", data, *(["--seconds", seconds] if seconds else [])]
    environment |= {"HUMWATCH_HOME": str(home), "NUMBA_CACHE_DIR": str(home / "numba")}

    def seconds_until(condition: Callable[[], object]) -> float:
        wait_for(condition, demo)
        return time.monotonic() - began

    def judges() -> set[str]:
        return {result["method"] for result in results if result["state"] != "cannot_assess"}

    with monitor(arguments, results.append, **environment) as demo:
        with closing(Client(DataFolder(data), topics=[ChunkMessage])) as client:
            waveform = seconds_until(lambda: any(isinstance(message, ChunkMessage) for message in client.poll()))
        verdict, both = seconds_until(lambda: armed in judges()), seconds_until(lambda: len(judges()) == 2)
        if seconds:
            demo.wait()
    return Start(waveform, verdict, both, results)


def first_start_rows(profile: str, home: Path, released: Path | None) -> Iterator[tuple[str, ...]]:
    most = 13.0
    if released:
        with tempfile.TemporaryDirectory() as its_home:
            theirs = start_demo(profile, Path(its_home), PYTHONPATH=str(released.resolve())).verdict
        most = theirs / 2
        yield profile, "First start of the release: verdicts", f"{theirs:.1f} s", "", ""
    waveform, verdict, both, _ = start_demo(profile, home)
    yield profile, "First start, nothing compiled: waveform", f"{waveform:.1f} s", "5 s", met(waveform <= 5)
    yield profile, "First start: the armed method's verdict", f"{verdict:.1f} s", f"{most:.1f} s", met(verdict <= most)
    yield profile, "First start: the other method's verdict", f"{both:.1f} s", "", ""


def demo_rows(profile: str, home: Path, seconds: int) -> Iterator[tuple[str, ...]]:
    _, _, verdict, results = start_demo(profile, home, seconds)
    yield profile, "Later start: verdicts", f"{verdict:.1f} s", "5 s", met(verdict <= 5)
    for method, target in LATENCY_TARGETS_MS.items():
        latencies = [r["latency_ms"] for r in results if r["method"] == method and r["reason"] != "skipped"]
        median, slow = np.percentile(latencies, [50, 99])
        measured = f"{slow:.1f} ms (median {median:.1f}; {len(latencies)} of {seconds} windows)"
        verdict_text = met(slow <= target and len(latencies) == seconds)
        yield profile, f"`{method}`, 99th percentile", measured, f"{target} ms", verdict_text


def acquisition_row(profile: str) -> tuple[str, ...]:
    """The stand-in device runs in this process, so only our side of it is counted."""
    settings, results = load_settings(profile), []
    with tempfile.TemporaryDirectory() as home, StandInDevice(settings.acquisition, settings.simulator) as device:
        path, data = Path(home, "settings.toml"), Path(home, "data")
        path.write_text(f'profile = "{profile}"\n[acquisition.ni]\ngrpc_address = "{device.address}"\n')
        with monitor(["run", path, "--headless", "--data", data], results.append) as running:
            wait_for(lambda: len(results) >= 4, running)
            share = core_share(process_of(data, "acquisition"), 15)
    return profile, "Acquisition: nidaqmx, filter, recorder", f"{share:.1%} of a core", "5%", met(share < 0.05)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--seconds", type=int, default=200, help="windows timed for each profile; 0 times only the start"
    )
    parser.add_argument("--released", type=Path, help="A checkout of 0.1.0, half of whose time is then the target.")
    options = parser.parse_args()

    def rows() -> Iterator[tuple[str, ...]]:
        for profile in PROFILES:
            with tempfile.TemporaryDirectory() as home:
                yield from first_start_rows(profile, Path(home), options.released)
                if options.seconds:
                    yield from demo_rows(profile, Path(home), options.seconds)
                    yield acquisition_row(profile)

    print_table(("Profile", "Work", "Measured", "Target", ""), rows())


if __name__ == "__main__":
    main()
