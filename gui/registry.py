"""The console's views, in the order of their tabs. One line here adds one."""

from collections.abc import Callable
from dataclasses import dataclass

from gui.session import Session


@dataclass(frozen=True)
class Entry:
    title: str
    # "module:Class" of a `gui.view.View`. It is imported when it is first opened.
    view: str
    # The tab shows only while this holds.
    when: Callable[[Session], bool] = lambda session: True
    # The console turns to this view when its tab first appears.
    leads: bool = False


def acquisition_has(key: str) -> Callable[[Session], bool]:
    """As in `Entry("Bench", "gui.bench.view:BenchView", acquisition_has("bench"), leads=True)`."""
    return lambda session: key in (session.feed.acquisition_status or {})


VIEWS = (Entry("Live", "gui.live.view:LiveView"),)
