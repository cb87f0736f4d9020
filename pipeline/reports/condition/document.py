"""Puts a condition report together, and saves it as HTML or PDF."""

import sqlite3
import time
from collections.abc import Sequence
from pathlib import Path

from humwatch.daq.errors import InputError
from humwatch.daq.folder import DataFolder
from humwatch.daq.wording import in_words
from humwatch.pipeline.diagnosis.verdict import WORST_FIRST
from humwatch.pipeline.monitor.clock_text import clock_text
from humwatch.pipeline.monitor.events import Event, EventKind
from humwatch.pipeline.monitor.history.store import History
from humwatch.pipeline.monitor.history.trends import newest_stream
from humwatch.pipeline.reports.condition import plots, summary
from humwatch.pipeline.reports.condition.facts import Facts, facts_of, name_of
from humwatch.pipeline.reports.page import SIMULATED, Grid, Page, Picture, Section, check_replaceable

MOST_ROWS, MOST_TAP_CHANGES = 60, 5


def write_report(
    folder: DataFolder, path: Path, since: float | None = None, until: float | None = None, asset: str | None = None
) -> None:
    check_replaceable(path)
    try:
        folders = _folders(folder, asset)
        start, end = _span(folders, since, until)
        assets = [facts_of(each, start, end) for each in folders]
    except sqlite3.Error as error:
        raise InputError(f"A history in {folder} cannot be read: {error}.") from error
    assets.sort(key=lambda facts: WORST_FIRST.index(facts.state))
    now = time.time() if until is None else min(time.time(), until)
    title = f"Condition of {assets[0].name if len(assets) == 1 else f'{len(assets)} transformers'}"
    subtitle = f"From {clock_text(start)} to {clock_text(end)}."
    warnings = [SIMULATED] * any(facts.simulated for facts in assets)
    sections = [_fleet(assets, now)] if len(assets) > 1 else []
    for facts in assets:
        sections += _sections(facts, now, facts.name if len(assets) > 1 else "")
    Page(title, subtitle, warnings, sections).save(path)


def _folders(folder: DataFolder, asset: str | None) -> list[DataFolder]:
    """What the simulator stored in a device's place is reported only if there is nothing else."""
    found = [each for each in folder.asset_folders() if each.history.is_file()]
    if not (found := [each for each in found if each != folder.fallback] or found):
        raise InputError(f"{folder} holds no {folder.history.name}. Give a monitor's data folder.")
    if not (chosen := [each for each in found if asset in (None, name_of(each))]):
        raise InputError(f"{folder} has no asset {asset!r}. It has: {', '.join(map(name_of, found))}.")
    return chosen


def _span(folders: Sequence[DataFolder], since: float | None, until: float | None) -> tuple[float, float]:
    """One for the whole fleet, so that an asset that fell silent shows as not watched."""
    times: list[float] = []
    for folder in folders:
        with History(folder, read_only=True) as history:
            if (span := history.span()) and (stream := newest_stream(history)):
                times += span[0], span[1] + stream.window_seconds
    if not times:
        raise InputError("No window has been judged yet, so there is nothing to report.")
    first, last = min(times), max(times)
    start, end = first if since is None else since, last if until is None else min(until, max(last, time.time()))
    if start >= min(end, last) or end <= first:
        raise InputError(f"Nothing lies in that span. The history runs from {clock_text(first)} to {clock_text(last)}.")
    return start, end


def _fleet(assets: Sequence[Facts], now: float) -> Section:
    rows = []
    for facts in assets:
        changes = [f"{clock_text(when)}: {what}" for when, what in summary.changes_of(facts)] or ["Nothing was found."]
        state = in_words(facts.state) + (f", at {clock_text(facts.latest[0])}" if facts.latest else "")
        rows.append((facts.name, state, summary.share_text(facts.watched), changes[0], summary.actions(facts, now)[0]))
    return Section(
        "The fleet, worst first", [Grid(("Asset", "Condition", "Watched", "What changed", "What to do"), rows)]
    )


def _sections(facts: Facts, now: float, name: str) -> list[Section]:
    first = summary.first_page(facts, now)
    alarms = [event for event in facts.events if event.alarm or event.kind == EventKind.NOTE]
    others = [event for event in facts.events if not event.alarm and event.kind != EventKind.NOTE]
    taps = [event for event in others if event.kind == EventKind.TAP_CHANGE]
    operation = _listed([event for event in others if event.kind != EventKind.TAP_CHANGE] + taps[-MOST_TAP_CHANGES:])
    if len(taps) > MOST_TAP_CHANGES:
        operation.append(f"These are the last of {len(taps):,} tap changes.")
    spectra = facts.spectra and plots.spectra(facts.spectra, facts)
    rest: list[tuple[str, Sequence[str | Grid | Picture]]] = [
        ("Trends", [plots.trends(facts) if facts.trends else "Nothing was measured."]),
        ("Against the load", [plots.against_load(facts) or "No load was measured in this span."]),
        ("Spectrum", [spectra or "The history holds no harmonics for this span."]),
        ("Alarms and notes", _listed(alarms)),
    ]
    if others:
        rest.append(("Operation", operation))
    return [
        *(Section(its.title or name, its.blocks, begins_page=not place) for place, its in enumerate(first)),
        Section("", [plots.states(facts)]),
        *(
            Section(f"{name}: {title}" if name else title, blocks, begins_page=not place)
            for place, (title, blocks) in enumerate(rest)
        ),
    ]


def _listed(events: Sequence[Event]) -> list[str | Grid]:
    """Where there are too many, routine ones give way first, and then the oldest."""
    if not events:
        return ["Nothing in this span."]

    def weight(event: Event) -> tuple[bool, float]:
        return event.kind != EventKind.TAP_CHANGE and (not event.alarm or event.kind == EventKind.NOTE), event.time

    kept = sorted(sorted(events, key=weight)[-MOST_ROWS:], key=lambda event: event.time)
    rows = [
        (
            clock_text(event.time),
            f"{event.alarm or ''} {event.kind}".replace("_", " ").strip(),
            event.message + (f" ({event.operator})" if event.operator else ""),
        )
        for event in kept
    ]
    more = [f"{len(events) - len(kept):,} more are left out. `humwatch alarm log` lists them."] * (
        len(events) > len(kept)
    )
    return [Grid(("Time", "Event", "Message"), rows), *more]
