"""Follows a running monitor. It only listens, so it can neither hold the monitor up nor command it."""

import time
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Self

from humwatch.api.paths import PathName, path_of
from humwatch.daq.errors import HumwatchError, InputError
from humwatch.daq.folder import DataFolder
from humwatch.daq.net.keys import Keys
from humwatch.daq.net.signals import ChunkMessage
from humwatch.daq.stream import Window
from humwatch.daq.windowing import WindowCutter
from humwatch.pipeline.diagnosis.results import Result
from humwatch.pipeline.kernels.checks import number
from humwatch.pipeline.monitor.client import Client
from humwatch.pipeline.monitor.messages import AssetStatus, ResultMessage, Stopped

POLL_SECONDS = 0.04


class Connection:
    """Iterating gives each `Window` and each `Result` from now on, until the monitor stops. Use it in one thread."""

    def __init__(self, client: Client, where: str, asset: str | None, timeout: float) -> None:
        self._client, self._where, self._timeout = client, where, timeout
        self._cutter, self._stopped = WindowCutter(), False
        self._waiting: deque[tuple[str | None, Window | Result]] = deque()
        self._silence = 0.0
        if asset is not None:
            client.select(asset)
        while not (client.assets or self._stopped):
            self._poll()
        names = [each.name for each in client.assets]
        if asset not in names and (asset is not None or len(names) != 1):
            raise InputError(f"Name one of the monitor's assets with asset=: {', '.join(names)}.")
        self.asset = asset or names[0]

    @property
    def status(self) -> AssetStatus:
        """The asset's condition, alarms and methods, as of the last item that was taken."""
        return next(each for each in self._client.assets if each.name == self.asset)

    def __iter__(self) -> Iterator[Window | Result]:
        while self._waiting or not self._stopped:
            if not self._waiting:
                self._poll()
                continue
            asset, item = self._waiting.popleft()
            if asset in (None, self.asset):
                yield item

    def windows(self) -> Iterator[Window]:
        """The windows alone. If you fall behind, some are lost, and `index` or `lost_samples` shows it."""
        return (item for item in self if isinstance(item, Window))

    def results(self) -> Iterator[Result]:
        """The results alone, each once and in order. Those that you fell behind on come from the history."""
        return (item for item in self if isinstance(item, Result))

    def close(self) -> None:
        self._stopped = True
        self._client.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __repr__(self) -> str:
        state = "ended" if self._stopped else self.status.condition.state
        return f"<Connection to {self.asset} at {self._where}: {state}>"

    def _poll(self) -> None:
        """Only the time spent here counts as silence, so a notebook may pause for as long as it likes."""
        began, before = time.monotonic(), self._client.worker_status
        messages = self._client.poll(POLL_SECONDS)
        if (not messages and self._client.worker_ended) or any(isinstance(each, Stopped) for each in messages):
            messages += [*self._last_results(), Stopped()]
        for message in messages:
            match message:
                case ChunkMessage():
                    self._waiting.extend((None, window) for window in self._cutter.push(message.chunk))
                case ResultMessage():
                    self._waiting.append((message.asset, message.result))
                case Stopped():
                    self._stopped = True
        self._silence = 0.0 if self._client.worker_status is not before else self._silence + time.monotonic() - began
        if self._silence > self._timeout and not self._stopped:
            self._silence = 0.0
            raise HumwatchError(
                f"No monitor answered at {self._where} for {self._timeout:g} s. Check that it is running and, if it "
                "uses keys, that each side allows the other's."
            )

    def _last_results(self) -> Iterable[ResultMessage]:
        """From the history, if it is on this machine. A replay's own is gone by now."""
        assets = self._client.assets
        if "://" in self._where or any(asset.has_recorded_history for asset in assets):
            return ()
        return self._client.last_results({asset.name: DataFolder(Path(asset.folder)) for asset in assets}.__getitem__)


def connect(
    monitor: PathName, *, asset: str | None = None, keys: PathName | None = None, timeout: float = 30.0
) -> Connection:
    """Reaches a monitor by its data folder, or by an address such as tcp://HOST:PORT.

    `asset` chooses one of a fleet, and `keys` is the folder of keys that another machine's monitor needs. A monitor
    that is silent for `timeout` seconds raises `HumwatchError`.
    """
    timeout, is_address = number("timeout", timeout, zero=False), "://" in str(monitor)
    if not (is_address or path_of("monitor", monitor).is_dir()):
        raise InputError(f"{monitor} is neither a data folder nor an address such as tcp://HOST:PORT.")
    folder, address = (None, str(monitor)) if is_address else (DataFolder(Path(monitor)), None)
    client = Client(folder, address, None if keys is None else Keys(Path(keys)), (ChunkMessage, ResultMessage, Stopped))
    try:
        return Connection(client, str(monitor), asset, timeout)
    except BaseException:
        client.close()
        raise
