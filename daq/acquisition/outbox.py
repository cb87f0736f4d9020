"""Holds each window until the worker has finished with it."""

import time
from collections import deque

from humwatch.daq.acquisition.messages import Finished
from humwatch.daq.net.hub import Hub
from humwatch.daq.net.signals import Delivery, WindowMessage
from humwatch.daq.net.wire import frames_of
from humwatch.daq.stream import Window

# A live source runs on without the worker, which finds this much waiting when it starts or restarts.
MAX_HELD_WINDOWS = 120
MAX_HELD_BYTES = 128_000_000
# A source that can wait stays only this far ahead, which lets the worker take its windows in batches.
WINDOWS_AHEAD = 24


class Outbox:
    def __init__(self, hub: Hub, *, live: bool) -> None:
        self._hub, self._live = hub, live
        self._held: deque[tuple[int, list[bytes]]] = deque()
        self._next_sequence = 0
        self._next_to_send: dict[bytes, int] = {}

    def __len__(self) -> int:
        return len(self._held)

    @property
    def full(self) -> bool:
        return not self._live and len(self._held) >= WINDOWS_AHEAD

    def add(self, window: Window, *, after_seek: bool) -> None:
        delivery = Delivery(
            session=self._hub.session,
            sequence=self._next_sequence,
            live=self._live,
            read_at=time.time(),
            after_seek=after_seek,
        )
        self._held.append((delivery.sequence, frames_of(WindowMessage.of(window, delivery))))
        self._next_sequence += 1
        room = min(MAX_HELD_WINDOWS, MAX_HELD_BYTES // max(window.data.nbytes, 1))
        while self._live and len(self._held) > room:
            self._held.popleft()

    def finished(self, done: Finished) -> None:
        while done.session == self._hub.session and self._held and self._held[0][0] <= done.sequence:
            self._held.popleft()

    def flush(self) -> None:
        """A worker that joins, or joins again, gets every window that is not finished."""
        workers = self._hub.listeners(WindowMessage)
        self._next_to_send = {worker: self._next_to_send.get(worker, 0) for worker in workers}
        for worker in workers:
            for sequence, frames in self._held:
                if sequence >= self._next_to_send[worker]:
                    if not self._hub.send(worker, frames):
                        break
                    self._next_to_send[worker] = sequence + 1
