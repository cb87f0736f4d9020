"""What every plant output is."""

import logging
from abc import abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

from humwatch.daq.settings import Table

if TYPE_CHECKING:
    from humwatch.pipeline.monitor.outputs.board import Board

log = logging.getLogger(__name__)

RETRY_SECONDS = 2.0


def cannot_listen(protocol: str, host: str, port: int) -> None:
    log.warning(
        "%s cannot listen on %s:%d: the port is taken or needs privileges, or the address is not this "
        "computer's. Monitoring goes on, and the port is tried again.",
        protocol,
        host,
        port,
    )


class Closable(Protocol):
    def close(self) -> None: ...


class Output(Table):
    """One table of `[outputs]`. Its library loads only when it starts."""

    enabled: bool = True
    """Set this to `false` to turn the output off and keep its table."""

    def check_assets(self, names: Sequence[str]) -> None:
        """Raises `ValueError` if it cannot serve these."""

    @abstractmethod
    def start(self, names: Sequence[str], board: "Board") -> Closable:
        """It reads the board on threads of its own, until it is closed."""
