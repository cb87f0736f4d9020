"""Starts the installed command and follows its JSON lines, for the benchmarks that time whole processes."""

import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psutil

COMMAND = (sys.executable, "-P", "-m", "humwatch")


def humwatch(*arguments: object) -> str:
    done = subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return done.stdout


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
