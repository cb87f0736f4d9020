"""The demo's start-up, the live latency of both methods, and acquisition's share of a core."""

import argparse
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.report import met, print_table
from benchmarks.running import core_share, monitor, process_of, wait_for
from humwatch.daq.folder import DataFolder
from humwatch.daq.net.signals import ChunkMessage
from humwatch.pipeline.monitor.client import Client
from humwatch.settings import PROFILES, load_settings
from humwatch.sim.ni_device import StandInDevice

LATENCY_TARGETS_MS = {"vmd-mlp": 20, "ceemdan-dpc": 250}


def start_demo(profile: str, home: Path, seconds: int) -> tuple[float, float, list[dict[str, Any]]]:
    """Seconds to the first chunk of waveform and to the first verdict of both methods, and all results."""
    results: list[dict[str, Any]] = []
    data, began = Path(tempfile.mkdtemp(dir=home)), time.monotonic()
    arguments = ["demo", profile, "--headless", "--seconds", seconds, "--data", data]
    with monitor(arguments, results.append, HUMWATCH_HOME=str(home), NUMBA_CACHE_DIR=str(home / "numba")) as demo:
        with closing(Client(DataFolder(data), topics=[ChunkMessage])) as client:
            wait_for(lambda: any(isinstance(message, ChunkMessage) for message in client.poll()), demo)
        waveform = time.monotonic() - began
        wait_for(lambda: len(results) >= 2, demo)
        verdict = time.monotonic() - began
        demo.wait()
    return waveform, verdict, results


def demo_rows(profile: str, seconds: int) -> Iterator[tuple[str, ...]]:
    with tempfile.TemporaryDirectory() as home:
        waveform, verdict, _ = start_demo(profile, Path(home), 2)
        yield profile, "First start, nothing compiled: waveform", f"{waveform:.1f} s", "5 s", met(waveform <= 5)
        yield profile, "First start: verdicts", f"{verdict:.1f} s", "13 s", met(verdict <= 13)
        _, verdict, results = start_demo(profile, Path(home), seconds)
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
    parser.add_argument("--seconds", type=int, default=200, help="windows timed for each profile")
    seconds = parser.parse_args().seconds

    def rows() -> Iterator[tuple[str, ...]]:
        for profile in PROFILES:
            yield from demo_rows(profile, seconds)
            yield acquisition_row(profile)

    print_table(("Profile", "Work", "Measured", "Target", ""), rows())


if __name__ == "__main__":
    main()
