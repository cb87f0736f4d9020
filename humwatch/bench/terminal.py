"""Follows and steers a campaign from the terminal that started it."""

import json
import logging
import os
import queue
import sys
import threading
import time
from contextlib import ExitStack, closing, suppress
from functools import partial
from typing import Any

from humwatch.bench.answers import command_of
from humwatch.bench.terminal_text import closing_lines, live_figures, question, screen
from humwatch.daq.acquisition.messages import AcquisitionStatus
from humwatch.daq.errors import InputError
from humwatch.daq.folder import DataFolder
from humwatch.daq.net.endpoints import find
from humwatch.daq.net.link import Link
from humwatch.pipeline.lab.bench.commands import BenchListening, BenchStop
from humwatch.pipeline.lab.bench.status import (
    CampaignStatus,
    CampaignSummary,
    read_status,
)
from humwatch.printing import printable

log = logging.getLogger(__name__)

LAST_WORD_SECONDS = 0.1
NOBODY = (
    "Standard input has ended, so nobody is there to answer, and the rig stays disabled. Start the campaign from a "
    "terminal or the console, or rehearse it with --simulate."
)


class Terminal(threading.Thread):
    """`listens`: typed lines are commands. `console`: a person can steer there, so the keyboard may be absent."""

    def __init__(
        self, folder: DataFolder, stop: threading.Event, *, as_json: bool, listens: bool, console: bool
    ) -> None:
        super().__init__(name="bench terminal", daemon=True)
        self.status: CampaignStatus | None = None
        self.failure: str | None = None
        self._folder, self._stop_all, self._as_json = folder, stop, as_json
        self._listens, self._console = listens, console
        # Each line with the status that was on show when it was typed.
        self._typed: queue.SimpleQueue[tuple[str, CampaignStatus | None]] = queue.SimpleQueue()
        self._keyboard_gone, self._finishing = threading.Event(), threading.Event()
        self._entries_told: int | None = None
        self._asked: str | None = None
        self._live: Any = None

    def take_over(self) -> None:
        self._console = False

    def finish(self) -> None:
        """Call once acquisition has stopped."""
        self._finishing.set()
        self.join()
        if self.status is not None:
            summary = self.status.model_dump(mode="json", include=set(CampaignSummary.model_fields))
            print(json.dumps(summary) if self._as_json else printable(closing_lines(self.status), "\n"))

    def run(self) -> None:
        if self._listens:
            threading.Thread(target=self._read_keyboard, name="keyboard", daemon=True).start()
        try:
            with ExitStack() as stack:
                link = Link(partial(find, self._folder, "acquisition"), [AcquisitionStatus])
                self._follow(stack.enter_context(closing(link)), stack)
        finally:
            self._stop_all.set()

    def _follow(self, link: Link, stack: ExitStack) -> None:
        stopping = False
        while True:
            finishing = self._finishing.is_set()
            for message in link.receive(LAST_WORD_SECONDS if finishing else 0.04):
                if isinstance(message, AcquisitionStatus) and (status := read_status(message.bench)):
                    self._show(status, stack)
            if finishing:
                return
            link.tell(BenchListening())
            while not self._typed.empty():
                self._obey(link, *self._typed.get())
            if self._keyboard_gone.is_set() and self.status and not (self._console or self._stop_all.is_set()):
                self.failure = NOBODY
                self._stop_all.set()
            if self._stop_all.is_set() and not stopping:
                # The supervisor closes the console first, and the relays must not wait for that.
                stopping = True
                link.tell(BenchStop())

    def _show(self, status: CampaignStatus, stack: ExitStack) -> None:
        self.status = status
        if self._entries_told is None:
            self._entries_told = max(status.history)
            # A picture that redraws itself would wipe what a person is typing.
            if sys.stderr.isatty() and not (self._listens or self._as_json):
                from rich.console import Console
                from rich.live import Live

                self._live = stack.enter_context(Live(console=Console(stderr=True), auto_refresh=False, transient=True))
        for number, (_, text) in status.history.items():
            if number > self._entries_told:
                self._entries_told = number
                log.info("%s", text)
        if self._live is not None:
            self._live.update(screen(status), refresh=True)
        elif (asked := question(status, self._listens)) != self._asked:
            self._asked = asked
            if asked:
                log.warning("%s%s", asked, live_figures(status))
        if status.operator_done or status.handing_over:
            self.failure = status.trouble if status.operator_done else None
            self._stop_all.set()

    def _obey(self, link: Link, line: str, shown: CampaignStatus | None) -> None:
        try:
            if (command := command_of(line, shown)) is None:
                self._stop_all.set()
            elif not link.request(command, lambda _: None, partial(log.warning, "%s")):
                log.warning("The campaign is not answering. Try again in a moment.")
        except InputError as error:
            log.warning("%s", error)

    def _read_keyboard(self) -> None:
        # Unbuffered, since a thread that waits inside sys.stdin would hold its lock when Python exits.
        unread = b""
        with suppress(OSError, ValueError, AttributeError):
            while typed := os.read(sys.stdin.fileno(), 4096):
                *lines, unread = (unread + typed).split(b"\n")
                for line in lines:
                    self._typed.put((line.decode(sys.stdin.encoding, "replace"), self.status))
        # On Windows Ctrl-C also ends the read, and must be seen as Ctrl-C.
        time.sleep(LAST_WORD_SECONDS)
        self._keyboard_gone.set()
