"""The console's views, in the order of their tabs. One line here adds one."""

from collections.abc import Callable
from dataclasses import dataclass

from humwatch.gui.session import Session


@dataclass(frozen=True)
class Entry:
    title: str
    # "module:Class" of a `gui.view.View`. It is imported when it is first opened.
    view: str
    # The tab shows only while this holds.
    when: Callable[[Session], bool] = lambda session: True
    # The console turns to this view when its tab first appears.
    leads: bool = False
    # It shows every asset, so the header speaks for them all.
    whole_fleet: bool = False


VIEWS = (
    Entry("Overview", "overview:OverviewView", lambda s: len(s.client.assets) > 1, leads=True, whole_fleet=True),
    Entry("Bench", "bench.view:BenchView", lambda session: session.has_campaign, leads=True),
    Entry("Live", "live.view:LiveView"),
    Entry("Why", "why.view:WhyView"),
    Entry("History", "history.view:HistoryView"),
    Entry("Alarms", "alarms:AlarmsView"),
    Entry("Baseline", "baseline.view:BaselineView", lambda session: not session.replaying),
    Entry("Replay", "replay.view:ReplayView"),
)
