"""The live view for a terminal with no display."""

import time
from collections.abc import Iterator
from typing import Self

from rich.console import Group, RenderableType
from rich.live import Live
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from humwatch.daq.acquisition.messages import AcquisitionStatus
from humwatch.daq.net.hub import NO_RIGHTS
from humwatch.monitor.wording import progress_line
from humwatch.pipeline.diagnosis.results import Condition, Result
from humwatch.pipeline.monitor.alarms.alarm import Alarm
from humwatch.pipeline.monitor.alarms.outage import Outage
from humwatch.pipeline.monitor.client import Client
from humwatch.pipeline.monitor.clock_text import clock_text
from humwatch.pipeline.monitor.display import state_text, worst_first
from humwatch.pipeline.monitor.messages import AssetStatus, MethodStatus
from humwatch.printing import printable

REDRAW_SECONDS = 0.25
MOST_ASSETS = 20
STYLES = {"fault": "bold white on red", "changed": "bold black on yellow", "unknown": "bold white on magenta"}
STYLES["healthy"] = "bold black on green"
NEUTRAL = "bold white on grey37"
OUT_OF_SERVICE = Text.assemble((" OUT OF SERVICE ", "bold white on blue"))


class TerminalView:
    def __enter__(self) -> Self:
        self._live, self._drawn_at = Live(auto_refresh=False), 0.0
        self._live.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._live.stop()

    def show(self, client: Client) -> None:
        if time.monotonic() - self._drawn_at >= REDRAW_SECONDS:
            self._drawn_at = time.monotonic()
            self._live.update(Group(picture(client), _text("Ctrl-C stops.", "dim")), refresh=True)


def picture(client: Client) -> RenderableType:
    if (asset := client.asset) is None:
        progress = client.worker_status and client.worker_status.progress
        return _text(progress_line(progress) if progress else "Starting ...")
    shown = _overview(assets) if len(assets := client.assets) > 1 else _one(asset, client.acquisition_status)
    return shown if client.worker.may_command else Group(shown, _text(f"This account may only watch. {NO_RIGHTS}"))


def _one(asset: AssetStatus, acquisition: AcquisitionStatus | None) -> RenderableType:
    source = "SIMULATED" if asset.simulated else ""
    source += "" if asset.source is None or asset.source == "simulated" else f" {asset.source.upper()}"
    age = "" if asset.age_seconds is None else f"window {asset.window}, {asset.age_seconds:.1f} s old"
    levels = "  ".join(f"{axis} {level:.4f}" for axis, level in asset.levels.items())
    instrument, outage = asset.instrument, asset.out_of_service
    return Group(
        _text(f"{asset.name}  {source.strip()}  {clock_text(asset.time)}  {age}", "bold"),
        Text.assemble(_badge(asset.condition, False), " ", _text(asset.condition.message or "")),
        *([_outage_line(outage)] if outage else []),
        *(line for method in asset.methods for line in _method_lines(method, asset.condition)),
        *([_text(f"Simulating: {acquisition.simulator.truth}")] if acquisition and acquisition.simulator else []),
        _text(f"RMS: {levels}   Gaps: {asset.gaps}   Skipped: {asset.skipped}"),
        _text(f"Instrument: {instrument.status.replace('_', ' ')}. {' '.join(instrument.messages)}"),
        *map(_alarm_line, asset.alarms),
    )


def _method_lines(method: MethodStatus, condition: Condition) -> Iterator[RenderableType]:
    """Lines and not columns, which leave a long message no room in a terminal of 80."""
    line = _text(f"{method.method}{' (not armed)' * (not method.armed)} ")
    remarks = [(method.score, "dim"), (method.why_not_armed, "dim")]
    if result := method.result:
        latency = "" if result.latency_ms is None else f" in {result.latency_ms:.0f} ms"
        line += _badge(result, method.stale) + _text(latency, "dim")
        if result.message != condition.message:
            remarks.insert(0, (result.message, ""))
    yield line
    yield from (Padding.indent(_text(remark, style), 2) for remark, style in remarks if remark)


def _outage_line(outage: Outage) -> Text:
    return OUT_OF_SERVICE + _text(f" Until {clock_text(outage.until)}, by {outage.operator}: {outage.reason}")


def _alarm_line(alarm: Alarm) -> Text:
    words = f"ALARM {alarm.key}, {alarm.state}: {alarm.message}"
    if alarm.shelved_until is not None:
        return _text(f"{words} Shelved until {clock_text(alarm.shelved_until)}: {alarm.shelve_reason}", "dim")
    return _text(words, STYLES["fault"] if alarm.awaits_operator else "red")


def _overview(assets: list[AssetStatus]) -> RenderableType:
    table = Table("Asset", "Condition", "Alarms", "", box=None, header_style="dim")
    for asset in worst_first(assets)[:MOST_ASSETS]:
        name, condition = asset.name + (" (SIMULATED)" if asset.simulated else ""), asset.condition
        alarms = _text(str(len(asset.alarms)))
        if waiting := sum(alarm.awaits_operator for alarm in asset.alarms):
            alarms = _text(f"{waiting} unacknowledged", STYLES["fault"])
        table.add_row(_text(name), _badge(condition, False), alarms, _text(condition.message or ""))
    # Named apart from the table, which may have no room for them.
    out = ", ".join(asset.name for asset in assets if asset.out_of_service)
    service = [OUT_OF_SERVICE + _text(f" {out}")] if out else []
    return Group(table, *service, _text(f"{len(assets)} assets, worst first.", "dim"))


def _badge(verdict: Condition | Result, stale: bool) -> Text:
    if stale:
        return _text(" STALE ", NEUTRAL)
    return _text(f" {state_text(verdict.state, verdict.reason)} ", STYLES.get(verdict.state, NEUTRAL))


def _text(words: str, style: str = "") -> Text:
    return Text(printable(words), style)
