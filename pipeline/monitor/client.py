"""The one way to follow and command a monitor: for the console, the terminal view, JSON lines and the commands."""

import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import zmq

from humwatch.daq.acquisition.messages import AcquisitionStatus
from humwatch.daq.errors import InputError
from humwatch.daq.folder import DataFolder
from humwatch.daq.net.endpoints import Endpoint, find
from humwatch.daq.net.hub import SILENT_SECONDS
from humwatch.daq.net.keys import Keys
from humwatch.daq.net.link import Link, OnError
from humwatch.daq.net.messages import Command, Message, Reply
from humwatch.daq.net.signals import ChunkMessage
from humwatch.daq.net.sockets import is_loopback, split_address
from humwatch.pipeline.diagnosis.results import Condition
from humwatch.pipeline.diagnosis.verdict import Reason, cannot_assess
from humwatch.pipeline.monitor.catching_up import ResultStream
from humwatch.pipeline.monitor.commands import AssetCommand, Results, ResultsReply
from humwatch.pipeline.monitor.history.pages import page_of_results
from humwatch.pipeline.monitor.messages import AssetStatus, Instrument, InstrumentState, ResultMessage, WorkerStatus

NO_CONTACT = cannot_assess(
    Reason.NO_CONTACT,
    "The worker is not answering, so the condition is not known. Check that the monitor is running and "
    "the network is up. This view reconnects by itself.",
)


class Client:
    """Finds both processes from a data folder, or from the address of either. Nothing here waits but `poll`.

    `topics` are the messages wanted besides the two statuses.
    """

    def __init__(
        self,
        folder: DataFolder | None = None,
        address: str | None = None,
        keys: Keys | None = None,
        topics: Iterable[type[Message]] = (),
    ) -> None:
        self._folder, self._given = folder, Endpoint(address) if address else None
        # As the worker last gave it, however long ago. Show `assets` instead.
        self.worker_status: WorkerStatus | None = None
        self._acquisition_status: AcquisitionStatus | None = None
        self._worker_status_at = time.monotonic()
        self._selected: str | None = None
        # After a switch of assets, the signal of the one before may still be on its way.
        self._signal_is_foreign = False
        wanted: set[type[Message]] = {WorkerStatus, AcquisitionStatus, *topics}
        self._results = ResultStream() if ResultMessage in wanted else None
        self.worker = Link(self._find_worker, wanted.difference([ChunkMessage]), keys)
        self.acquisition = Link(self._find_acquisition, wanted.intersection([ChunkMessage, AcquisitionStatus]), keys)

    @property
    def worker_silent(self) -> bool:
        return self.worker_status is None or time.monotonic() - self._worker_status_at > SILENT_SECONDS

    @property
    def worker_ended(self) -> bool:
        """Whether the worker that was heard has stopped in good order. Only its data folder can tell."""
        endpoint = self._folder and self.worker_status and find(self._folder, "worker")
        return bool(endpoint and endpoint.ended)

    @property
    def assets(self) -> list[AssetStatus]:
        """While the worker is silent, each one's condition is `no_contact` and all else is stale."""
        assets = self.worker_status.assets if self.worker_status else ()
        return list(map(_out_of_contact, assets) if self.worker_silent else assets)

    @property
    def asset(self) -> AssetStatus | None:
        """The one whose signal is followed, and that commands are about."""
        assets = self.worker_status.assets if self.worker_status else ()
        asset = next((asset for asset in assets if asset.name == self._selected), assets[0] if assets else None)
        return _out_of_contact(asset) if asset and self.worker_silent else asset

    @property
    def acquisition_status(self) -> AcquisitionStatus | None:
        """None while the followed asset's acquisition does not answer."""
        return self._acquisition_status if self.acquisition.connected and not self._signal_is_foreign else None

    def select(self, name: str) -> None:
        if self.asset is not None and name != self.asset.name:
            self._acquisition_status, self._signal_is_foreign = None, True
        self._selected = name

    def poll(self, timeout: float = 0.0) -> list[Message]:
        """What has arrived. Each result comes once and in order. Replies go to their callbacks meanwhile."""
        if timeout > 0:
            sockets = [(link.socket, zmq.POLLIN) for link in (self.worker, self.acquisition)]
            zmq.zmq_poll(sockets, round(1000 * min(timeout, 0.04)))
        messages = [each for link in (self.acquisition, self.worker) for each in link.receive(most=500)]
        messages = [message for message in messages if self._take(message)]
        if self._results is None:
            return messages
        self._results.ask_for_missing(self.worker)
        return [*self._results.ready(), *messages]

    def last_results(self, folder_of: Callable[[str], DataFolder]) -> Iterator[ResultMessage]:
        """Once the worker has stopped: what it stored that has not come through `poll`, from each asset's folder."""

        def read(wanted: Results) -> ResultsReply:
            asset = next(asset for asset in self.assets if asset.name == wanted.asset)
            recorded = DataFolder(Path(asset.folder)) if asset.has_recorded_history else None
            try:
                return page_of_results(wanted, folder_of(asset.name), recorded)
            except (InputError, sqlite3.Error):
                return ResultsReply(results=[], through=None)

        return self._results.read_rest(read) if self._results and self.assets else iter(())

    def ask_worker(self, command: AssetCommand[Reply], on_reply: Callable[[Reply], object], on_error: OnError) -> None:
        if command.asset is None and self.asset is not None:
            command = command.but(asset=self.asset.name)
        if not self.worker.request(command, on_reply, on_error):
            on_error("The worker process is not connected, so nothing was sent.")

    def ask_acquisition(self, command: Command[Reply], on_reply: Callable[[Reply], object], on_error: OnError) -> None:
        if self._signal_is_foreign or not self.acquisition.request(command, on_reply, on_error):
            on_error("The acquisition process is not connected, so nothing was sent.")

    def close(self) -> None:
        self.worker.close()
        self.acquisition.close()

    def _take(self, message: Message) -> bool:
        """Whether to pass it on as it is."""
        match message:
            case WorkerStatus():
                self.worker_status, self._worker_status_at = message, time.monotonic()
                if self._results is not None:
                    self._results.take_status(message)
            case AcquisitionStatus():
                self._acquisition_status = message
                if self._signal_is_foreign and (wanted := self.asset and self.asset.acquisition):
                    self._signal_is_foreign = message.session != wanted.session
            case ResultMessage() if self._results is not None:
                self._results.take(message)
                return False
            case ChunkMessage():
                return not self._signal_is_foreign
        return True

    def _find_worker(self) -> Endpoint | None:
        if self._folder is not None:
            return find(self._folder, "worker")
        given_is_worker = self.worker_status is not None and self.worker.endpoint == self._given
        if not given_is_worker and self._acquisition_status and self._acquisition_status.worker_address:
            return self._as_seen_from_here(Endpoint(self._acquisition_status.worker_address))
        return self._given

    def _find_acquisition(self) -> Endpoint | None:
        if self._folder is not None and len(self.assets) < 2 and (local := find(self._folder, "acquisition")):
            return local
        if wanted := self.asset and self.asset.acquisition:
            keys = self.worker.endpoint.keys if self.worker.endpoint else None
            return self._as_seen_from_here(Endpoint(wanted.address, wanted.session, keys))
        return self._given

    def _as_seen_from_here(self, endpoint: Endpoint) -> Endpoint:
        """Another machine's loopback means that machine."""
        host, port = split_address(endpoint.address)
        if self._given is None or not is_loopback(host):
            return endpoint
        return replace(endpoint, address=f"tcp://{split_address(self._given.address)[0]}:{port}")


def _out_of_contact(asset: AssetStatus) -> AssetStatus:
    return asset.but(
        condition=Condition.of(NO_CONTACT),
        instrument=Instrument(status=InstrumentState.NO_CONTACT, messages=("The worker is not answering.",)),
        methods=tuple(method.but(stale=True) for method in asset.methods),
        stale=True,
        age_seconds=None,
    )
