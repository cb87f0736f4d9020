"""Starts replays. Each is a monitor of its own with its own window, so it cannot touch the live one."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import IO

# A window takes a moment to appear, and an impatient second click should not open another.
SETTLE_SECONDS = 3.0
ERROR_PREFIX = "humwatch: "


class Launcher:
    def __init__(self, tell: Callable[[str], None], complain: Callable[[str], None]) -> None:
        self._tell, self._complain = tell, complain
        self.running: dict[subprocess.Popen[bytes], IO[bytes]] = {}
        self._started_at = -SETTLE_SECONDS

    def open(self, path: Path, options: Sequence[str], what: str) -> None:
        if self.running and time.monotonic() - self._started_at < SETTLE_SECONDS:
            self._tell("A replay is opening already.")
            return
        # A file and not a pipe, since the replay may outlive this console.
        errors = tempfile.TemporaryFile()  # noqa: SIM115
        command = [sys.executable, "-P", "-m", "humwatch", "replay", str(path.absolute()), *options]
        try:
            process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=errors)
        except (OSError, ValueError) as error:
            errors.close()
            self._complain(f"The replay could not be started: {error}")
            return
        self.running[process], self._started_at = errors, time.monotonic()
        self._tell(f"Opening {what} in a new window.")

    def check(self) -> None:
        for process in [process for process in self.running if process.poll() is not None]:
            with self.running.pop(process) as errors:
                errors.seek(0)
                said = errors.read().decode(errors="replace").strip()
            if process.returncode:
                cause = said.rpartition(ERROR_PREFIX if ERROR_PREFIX in said else "\n")[2]
                self._complain(f"The replay failed. {cause or f'Its exit status is {process.returncode}.'}")
