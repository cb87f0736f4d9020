"""Where a monitor's processes listen. Each writes its address into the data folder."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from pydantic import TypeAdapter

from humwatch.daq.atomic import write_atomically
from humwatch.daq.folder import DataFolder

Process = Literal["acquisition", "worker"]


@dataclass(frozen=True)
class Endpoint:
    address: str
    # A stale file may name a port that another monitor has since taken. That monitor has another session.
    session: str | None = None
    # The key folder of a process that demands keys, so that clients on its own machine need no option.
    keys: Path | None = None
    # Which of the allowed keys is the server's. Left out, any of them will do.
    key_name: str | None = None
    # The process was told to stop, and has. ZeroMQ drops its last words if a client has not read them by then.
    ended: bool = field(default=False, compare=False)


_ENDPOINT = TypeAdapter(Endpoint)


def _path(folder: DataFolder, process: Process) -> Path:
    return folder.endpoints / f"{process}.json"


def announce(folder: DataFolder, process: Process, endpoint: Endpoint) -> None:
    write_atomically(_path(folder, process), _ENDPOINT.dump_json(endpoint))


def find(folder: DataFolder, process: Process) -> Endpoint | None:
    try:
        endpoint = _ENDPOINT.validate_json(_path(folder, process).read_bytes())
    except (OSError, ValueError):
        return None
    # A key folder that has gone shows the file to be stale.
    return endpoint if endpoint.keys is None or endpoint.keys.is_dir() else None
