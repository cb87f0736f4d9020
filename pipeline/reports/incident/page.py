"""An incident's one-page report, made from its bundle alone."""

import math
from pathlib import Path

import numpy as np

from humwatch.daq.folder import DataFolder
from humwatch.daq.stream import Window
from humwatch.pipeline.diagnosis.features.signals import OPERATING, operating_rows, signal_rows, signals_of
from humwatch.pipeline.diagnosis.number_text import number_text
from humwatch.pipeline.monitor.alarms.rules import gross_level
from humwatch.pipeline.monitor.clock_text import local_text, time_of_day, zone_text
from humwatch.pipeline.monitor.events import EventKind
from humwatch.pipeline.monitor.history.store import History
from humwatch.pipeline.monitor.incidents.incident import REPORT, Incident, load_incident
from humwatch.pipeline.reports.incident.comparison import Axis, before_and_after, moved_most
from humwatch.pipeline.reports.incident.grounds import Tile, cause_tiles, result_behind, surest_change
from humwatch.pipeline.reports.page import SIMULATED, Grid, Page, Picture, Section, Tiles

MOST_EVENTS, MOST_AXES = 10, 6
AS_MEASURED = "These two windows are as measured, so they also differ by whatever the load and the voltage did."


def write_report(bundle: Path, *, plots: bool = True) -> Path:
    """The plots take seconds of pure Python, so a worker leaves them to another process."""
    incident = load_incident(bundle)
    with History(DataFolder(bundle), read_only=True) as history:
        page = _page(bundle, incident, history, plots)
    page.save(bundle / REPORT)
    return bundle / REPORT


def _page(bundle: Path, incident: Incident, history: History, plots: bool) -> Page:
    first = incident.triggers[0]
    before, after = before_and_after(bundle, incident, history)
    result = result_behind(first, history)
    change = surest_change(result)
    rows = _most_changed_first(before, after) if after else []
    if after and change:
        names = [channel.name for channel in after.stream.channels]
        rows.sort(key=lambda row: names[row] != change["channel"])
    tiles = cause_tiles(first, result)
    compared: list[str | Grid] = []
    if before and after:
        if first.alarm == gross_level.KEY:
            rows.sort(key=lambda row: -np.nan_to_num(Axis(after, row).level))
            tiles += _change_tiles(Axis(before, rows[0]), Axis(after, rows[0]))
        compared = [" ".join([AS_MEASURED, *_operating_point(before, after)])]
        compared.append(_changes(before, after, sorted(rows[:MOST_AXES])))
    elif after:
        compared = ["The bundle holds no signal from before the onset to compare with."]
    lead = f"{zone_text(first.since)}, {first.time - first.since:.0f} s before the alarm".lstrip(", ")
    tiles += [
        ("Changed since", time_of_day(first.since), lead),
        ("Alarm", first.priority.capitalize(), f"priority, {first.alarm}"),
    ]

    trend: list[Picture] = []
    signal: list[str | Picture] = [f"The plots are not drawn yet. To draw them: humwatch incident report {bundle.name}"]
    if plots:
        from humwatch.pipeline.reports.incident.plots import signals, timeline

        trend = [timeline(incident, history, after.stream.channels[rows[0]].unit if after else "")]
        signal = ["The bundle holds no signal from the time of the alarm."]
        if after:
            hertz = change.get("hz") if change else None
            signal = [signals(Axis(before, rows[0]) if before else None, Axis(after, rows[0]), hertz)]
    sections = [
        Section("", [Tiles(tiles)]),
        Section("Why the alarm was raised", [first.message]),
        Section("What to check", [first.advice]),
        Section("Timeline", [*trend, _events(history, zone_text(first.time))]),
        Section("Before and after", [*compared, *signal]),
    ]
    subtitle = f"{local_text(first.time)}. {incident.name}, with {incident.signal_seconds:.0f} s of signal."
    return Page(
        f"Incident on {incident.asset}", subtitle, [SIMULATED] * incident.simulated + incident.remarks(), sections
    )


def _most_changed_first(before: Window | None, after: Window) -> list[int]:
    def size(row: int) -> float:
        level, earlier = Axis(after, row).level, Axis(before, row).level if before else 0.0
        return float(np.nan_to_num(abs(level / earlier - 1) if earlier else level, nan=-1))

    return sorted(signal_rows(after.stream), key=size, reverse=True)


def _change_tiles(before: Axis, after: Axis) -> list[Tile]:
    hertz, was, now = moved_most(before, after)
    name = after.window.stream.channels[after.row].name
    return [
        (f"Axis {name}", _change(before.level, after.level), "in RMS level"),
        (f"At {hertz:.0f} Hz", _change(was, now), "the line that moved most"),
    ]


def _changes(before: Window, after: Window, rows: list[int]) -> Grid:
    lines = []
    for row in rows:
        channel, then, now = after.stream.channels[row], Axis(before, row), Axis(after, row)
        hertz, line_then, line_now = moved_most(then, now)
        levels = (f"{number_text(axis.level)} {channel.unit}" for axis in (then, now))
        line = f"{hertz:.0f} Hz, from {number_text(line_then)} to {number_text(line_now)} {channel.unit}"
        lines.append((channel.name, *levels, _change(then.level, now.level), line))
    header = "Axis", f"RMS at {time_of_day(before.time)}", "RMS at the alarm", "Change", "Line that moved most"
    return Grid(header, lines)


def _operating_point(before: Window, after: Window) -> list[str]:
    rows = operating_rows(after.stream)
    then, now = (signals_of(window, signal_rows(window.stream), None).operating for window in (before, after))
    facts = [
        f"{role} went from {number_text(then[place])} to {number_text(now[place])} "
        f"{after.stream.channels[rows[role]].unit}"
        for place, role in enumerate(OPERATING)
        if role in rows
    ]
    known = before.good_tags
    facts += [
        f"tag {tag.name} went from {number_text(known[tag], 4)} to {number_text(value, 4)} {tag.unit}".strip()
        for tag, value in after.good_tags.items()
        if tag in known
    ]
    return [f"Meanwhile the {', and the '.join(facts)}."] if facts else []


def _events(history: History, zone: str) -> Grid:
    events = [event for event in history.events() if event.kind not in (EventKind.INCIDENT, EventKind.MODELS)]
    if len(events) > MOST_EVENTS:
        events = [event for event in events if event.kind not in (EventKind.GAP, EventKind.SKIPPED)]
    rows = [
        (
            time_of_day(event.time),
            f"{event.alarm or ''} {event.kind.replace('_', ' ')}".strip(),
            event.message + (f" ({event.sender})" if event.sender else ""),
        )
        for event in events[:MOST_EVENTS]
    ]
    more = [("", "", f"`humwatch alarm log` lists {len(events) - MOST_EVENTS} more.")] if events[MOST_EVENTS:] else []
    return Grid((zone, "Event", ""), rows + more)


def _change(before: float, after: float) -> str:
    if not (before > 0 and math.isfinite(after)):
        return "no figure"
    return f"{after / before - 1:+.0%}" if after < 4 * before else f"\u00d7{after / before:,.0f}"
