"""A client's place in one method's results. It lets each through once and in order, and notices those it missed."""

import math
from collections import deque

from humwatch.pipeline.diagnosis.results import Place
from humwatch.pipeline.monitor.commands import Results, ResultsReply
from humwatch.pipeline.monitor.messages import ResultMessage

# Those that are pushed out are read from the history, like the ones that were missed.
MOST_HELD = 1000
REMEMBERED_RUNS = 200


class Cursor:
    def __init__(self, asset: str, method: str, published: Place | None, stored: Place | None) -> None:
        """Follows the results after `published`. `stored` is the last window in the history at that time."""
        self._asset, self._method = asset, method
        # The last window that was let through, of each recent run.
        self._seen: dict[str, int] = {}
        self._note(published)
        # The newest that the worker has told of, and a window in the history up to which nothing is missing.
        self._published, self._stored = published, stored
        self._held: deque[ResultMessage] = deque(maxlen=MOST_HELD)

    @property
    def behind(self) -> bool:
        return bool(self._held) or not self._has_seen(self._published)

    @property
    def next_page(self) -> Results:
        return Results(asset=self._asset, method=self._method, after=self._stored)

    def take_status(self, published: Place | None, stored: Place | None) -> None:
        self._published = published
        if not self.behind:
            self._stored = stored

    def take(self, message: ResultMessage) -> list[ResultMessage]:
        if message.after_seek:
            self._seen, self._published, self._stored = {}, None, None
            self._held.clear()
            message = message.but(previous=None)
        self._held.append(message)
        return self._release()

    def take_page(self, page: ResultsReply) -> list[ResultMessage]:
        released = []
        for result in page.results:
            if not self._has_seen(result.place):
                # The history is in order, so what a held result waits for was never stored if a later one has been.
                released += self._release(regardless_before=result.time)
                if not self._has_seen(result.place):
                    released.append(ResultMessage(asset=self._asset, result=result))
                    self._note(result.place)
        self._note(page.through)
        self._stored = page.through or self._stored
        return released + self._release()

    def give_up(self) -> list[ResultMessage]:
        """Goes on without what is missing, for when the history does not have it either."""
        released = self._release(regardless_before=math.inf)
        self._note(self._published)
        return released

    def _release(self, *, regardless_before: float = -math.inf) -> list[ResultMessage]:
        released = []
        while self._held:
            message = self._held[0]
            if not self._has_seen(message.result.place):
                if not (message.result.time < regardless_before or self._has_seen(message.previous)):
                    break
                released.append(message)
                self._note(message.result.place)
            self._held.popleft()
        return released

    def _has_seen(self, place: Place | None) -> bool:
        return place is None or place.window <= self._seen.get(place.run, -1)

    def _note(self, place: Place | None) -> None:
        if place is not None and not self._has_seen(place):
            self._seen[place.run] = place.window
            if len(self._seen) > REMEMBERED_RUNS:
                del self._seen[next(iter(self._seen))]
