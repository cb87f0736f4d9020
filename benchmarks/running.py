"""Starts the installed command and follows its JSON lines, for the benchmarks that time whole processes."""

import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import psutil

COMMAND = (sys.executable, "-P", "-m", "humwatch")


class Finished(NamedTuple):
    output: str
    seconds: float
    # The peak of the process and its children together. It is sampled only after the first second.
    megabytes: float


def humwatch(*arguments: object, **environment: str) -> Finished:
    """Runs the command to its end."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start, peak = time.perf_counter(), 0
        process = psutil.Popen(
            [*COMMAND, *map(str, arguments)], stdout=output, stderr=errors, env=os.environ | environment
        )
        while process.poll() is None:
            if sampled := time.perf_counter() - start > 1:
                with suppress(psutil.Error):
                    family = [process, *process.children(recursive=True)]
                    peak = max(peak, sum(each.memory_info().rss for each in family))
            time.sleep(0.05 if sampled else 0.005)
        seconds = time.perf_counter() - start
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            raise RuntimeError(errors.read())
        return Finished(output.read(), seconds, peak / 1e6)


def bench_models(folder: Path, methods: Sequence[str]) -> dict[str, Path]:
    """Models for the `bench` profile, trained as a user would on simulated runs."""
    humwatch("simulate", "bench", "-o", folder / "runs", "--windows", 10)
    for method in methods:
        humwatch("train", folder / "runs" / "manifest.csv", "-o", folder / method, "--method", method)
    return {method: folder / method for method in methods}


def process_of(folder: Path, role: str) -> psutil.Process:
    return psutil.Process(json.loads((folder / "endpoints" / "processes.json").read_text())[role])


@contextmanager
def monitor(
    arguments: Sequence[object], on_result: Callable[[dict[str, Any]], None], **environment: str
) -> Iterator[subprocess.Popen[str]]:
    """Stops the command on leaving, once every line that it printed has been passed on."""
    with subprocess.Popen(
        [*COMMAND, *map(str, arguments), "--json"],
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | environment,
    ) as process:
        reader = threading.Thread(target=lambda: [on_result(json.loads(line)) for line in process.stdout or ()])
        reader.start()
        try:
            yield process
        finally:
            process.terminate()
            reader.join()


def wait_for(condition: Callable[[], object], process: subprocess.Popen[str], seconds: float = 300) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if process.poll() is not None or time.monotonic() > deadline:
            raise RuntimeError(f"The monitor stalled or ended (exit status {process.returncode}).")
        time.sleep(0.01)


def core_share(process: psutil.Process, seconds: float) -> float:
    process.cpu_percent()
    time.sleep(seconds)
    return process.cpu_percent() / 100
