"""How often a worker does its chores. Each costs in proportion to its assets, so a large fleet's come less often."""

from typing import NamedTuple, Self

from humwatch.daq.net.link import HELLO_SECONDS


class Pacing(NamedTuple):
    """All in seconds."""

    # The least between two looks at the sockets. The windows that gather meanwhile are judged together.
    turn: float
    # How much of a turn the loop may spend waiting for the quick methods. Threads that both run Python at once take
    # longer than they do in turn. With a limit, a method that is stuck or behind cannot hold the loop.
    judging: float
    # Between hellos to each acquisition. It stays well under the silence that a peer minds.
    hello: float
    # The least between statuses, when a new result brings one forward.
    quickest_status: float
    # How long a live window with no event may wait for others to be stored with. Acquisition holds it until then.
    history: float

    @classmethod
    def of(cls, assets: int) -> Self:
        others = max(assets - 1, 0)
        return cls(
            turn=min(0.0002 * others, 0.05),
            judging=min(0.003 * others, 0.75),
            hello=min(max(0.01 * assets, HELLO_SECONDS), 1.0),
            quickest_status=0.02 * assets,
            history=min(0.04 * others, 10.0),
        )
