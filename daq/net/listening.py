"""Opens a process's hub, and keeps it findable through a full disk and a deleted folder."""

import logging
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from functools import partial

from humwatch.daq.errors import InputError
from humwatch.daq.folder import DataFolder
from humwatch.daq.net.authority import FolderProofs
from humwatch.daq.net.endpoints import Endpoint, Process, announce, find
from humwatch.daq.net.hub import Hub
from humwatch.daq.net.keys import Keys
from humwatch.daq.net.sockets import ANY_LOOPBACK_PORT, split_address

log = logging.getLogger(__name__)

LOOK_SECONDS = 0.5


@contextmanager
def listening(
    folder: DataFolder, process: Process, address: str | None, keys: Keys | None, queue: int
) -> Iterator[Hub]:
    """With no address given, a restarted process takes its old port again if it is free."""
    with ExitStack() as stack:
        lock = stack.enter_context(ExitStack())
        lock.enter_context(folder.owned_by(process))
        listen = partial(Hub, keys=keys, proofs=FolderProofs(folder, process), queue_length=queue)
        earlier, hub = find(folder, process), None
        if address is None and earlier:
            with suppress(InputError):
                hub = listen(f"tcp://127.0.0.1:{split_address(earlier.address)[1]}")
        hub = stack.enter_context(closing(hub or listen(address or ANY_LOOPBACK_PORT)))
        endpoint = Endpoint(hub.address, hub.session, keys.folder.resolve() if keys else None)
        try:
            announce(folder, process, endpoint)
        except OSError as error:
            if earlier is None or earlier.address != hub.address:
                raise
            log.warning("Cannot write to %s: %s. Monitoring goes on.", folder.endpoints, error.strerror)
            hub.former_session = earlier.session

        def stay_findable() -> None:
            while not leaving.wait(LOOK_SECONDS):
                if find(folder, process) != endpoint:
                    with suppress(OSError, InputError):
                        lock.close()
                        lock.enter_context(folder.owned_by(process))
                        announce(folder, process, endpoint)

        leaving, thread = threading.Event(), threading.Thread(target=stay_findable, name="endpoint", daemon=True)
        thread.start()
        stack.callback(thread.join)
        stack.callback(leaving.set)
        yield hub
        with suppress(OSError):
            announce(folder, process, replace(endpoint, ended=True))
