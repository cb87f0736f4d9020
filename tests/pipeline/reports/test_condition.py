import html
import math
import shutil
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from humwatch.cli.report import commands
from humwatch.daq.errors import InputError
from humwatch.daq.folder import DataFolder
from humwatch.daq.stream import Channel, Stream
from humwatch.pipeline.monitor.alarms.settings import AlarmSettings
from humwatch.pipeline.monitor.events import Event, EventKind
from humwatch.pipeline.monitor.history.inserting import insert
from humwatch.pipeline.monitor.history.store import History
from humwatch.pipeline.monitor.records import JudgedWindow, Record, Setup
from humwatch.pipeline.reports import pdf
from humwatch.pipeline.reports.condition import plots, summary
from humwatch.pipeline.reports.condition.document import write_report
from humwatch.pipeline.reports.condition.drift import drifts_in
from humwatch.pipeline.reports.condition.facts import facts_of
from humwatch.pipeline.reports.page import Grid, Page, Section, check_replaceable

DAY = 86400
# 2024-10-04.
START = 20_000 * DAY
NOTE = r"<b>Oil</b> at $\frac{ 5$"
ALARM = Event(time=START + 60 * DAY, kind="raised", alarm="condition:baseline", message="It moved.", advice="Look.")


def visited(path, days=range(90, -1, -10), events=()):
    """Newest first. The line at 100 Hz doubles on day 50."""
    setup, records = Setup(models={}, armed=(), alarms=AlarmSettings()), []
    for day in days:
        stream = Stream("file", False, 100, 100, (Channel("x", "g"),), START + day * DAY)
        more = {"x": {100: 0.2 if day >= 50 else 0.1, 200: 0.5}}, {"load:A": 100.0}
        records.append(Record(JudgedWindow(stream, 0, stream.start_time, setup, "healthy", {"x": 0.6}, [], *more)))
    with History(DataFolder(path)) as history:
        insert(history, [*records, Record(events=events)], math.inf)
    return DataFolder(path)


def test_a_fleet_is_reported_worst_first_with_what_crept_and_notes_as_text(tmp_path):
    visited(tmp_path / "assets" / "T1")
    visited(tmp_path / "assets" / "T2", events=[ALARM, ALARM.but(kind=EventKind.NOTE, message=NOTE)])
    visited(tmp_path / "assets" / "T3", days=[])
    write_report(DataFolder(tmp_path), path := tmp_path / "fleet.html")
    text = path.read_text("utf-8")
    assert (
        text.index("<td>T2</td><td>Changed")
        < text.index("<td>T3</td><td>Cannot")
        < text.index("<td>T1</td><td>Healthy")
    )
    assert "2024-11-23 00:00:00 UTC: The 100 Hz line of x is up 100%, at like load." in text
    assert html.escape(NOTE) in text and "SIMULATED" not in text and "200 Hz line" not in text
    assert "Yes." not in text and "Nothing is known of the" in text


def test_the_answers_are_those_at_the_end_of_the_span(tmp_path):
    folder = visited(tmp_path, events=[ALARM, ALARM.but(time=START + 75 * DAY, kind=EventKind.CLEARED)])
    before, during, after = (facts_of(folder, START, START + day * DAY + 1) for day in (40, 70, 90))
    assert [facts.state for facts in (before, during, after)] == ["healthy", "changed", "healthy"]
    assert (summary.changes_of(before), before.seconds) == ([], {"healthy": 5})
    assert summary.actions(during, during.end)[0] == "Look."
    assert facts_of(folder, START, START + 4).watched == 0.25


def test_an_escalation_is_dated_by_itself_and_not_by_the_alarms_onset(tmp_path):
    raised = ALARM.but(since=ALARM.time - 60)
    worse = raised.but(time=ALARM.time + DAY, kind=EventKind.ESCALATED, message="It moved more.")
    facts = facts_of(visited(tmp_path, events=[raised, worse]), START + 55 * DAY, START + 65 * DAY)
    assert sorted(summary.changes_of(facts)) == [(raised.since, "It moved."), (worse.time, "It moved more.")]


def test_a_minutes_mean_is_drawn_in_the_middle_of_its_part_of_the_span(tmp_path):
    facts = facts_of(visited(tmp_path, days=[0]), START + 50, START + 130)
    minutes = np.array([[START + seconds, 1, 2, 3] for seconds in (0, 60, 120)], float)
    assert (plots.centred(minutes, 60, facts)[:, 0] - START).tolist() == [55, 90, 125]


def test_a_version_1_folder_gives_a_pdf_with_its_baseline_and_is_left_as_it_was(tmp_path):
    folder = DataFolder(shutil.copytree(Path(__file__).parents[2] / "released" / "v1" / "site", tmp_path / "site"))
    stored, facts = folder.history.read_bytes(), facts_of(folder, 1.79e9, 1.8e9)
    hertz, expected, measured = facts.spectra.lines["x"]
    assert (facts.state, facts.simulated, facts.spectra.reference) == ("fault", True, "baseline")
    assert (measured / expected)[hertz == 120] == pytest.approx(10 ** (7.5 / 20), rel=0.05)
    assert plots.trends(facts).simulated
    write_report(folder, path := tmp_path / "site.PDF")
    assert path.read_bytes().startswith(b"%PDF") and folder.history.read_bytes() == stored
    check_replaceable(path)


def test_no_text_leaves_a_pdfs_pages():
    rows = [("2027-01-01", "W" * 300 + " words" * 1500 + NOTE)]
    pages = pdf.pages_of(Page("T", "", [], [Section("Notes", [Grid(("Time", "Message"), rows)])]))
    assert len(pages) > 1 and sum(text.get_text().count("words") for page in pages for text in page.texts) == 1500
    for text in (text for page in pages for text in page.texts[:8]):
        assert text.get_window_extent().x1 < text.figure.bbox.x1 * 0.94
    assert min(text.get_position()[1] for page in pages for text in page.texts) > 0.02


@pytest.mark.parametrize(("growth", "expected"), [(1.0, []), (1.6, [1.6])])
def test_a_rising_load_is_no_creep(growth, expected):
    hours, noise = np.arange(1000.0), np.random.default_rng(0).normal(1, 0.03, 1000)
    load = 5 + 2 * np.sin(hours / 4) + hours / 400
    level = load**2 * noise * np.where(hours >= 600, growth, 1)
    found = drifts_in(
        {name: np.column_stack([hours, *[its] * 3]) for name, its in (("load:A", load), ("level:x", level))}
    )
    assert [drift.ratio for drift in found] == pytest.approx(expected, rel=0.05)
    assert all(abs(drift.time - 600) < 20 for drift in found)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-o r.docx", "must end in .html or .pdf"),
        ("-o mine.pdf", "not a humwatch report"),
        ("-o r.html --since spring", "Write it like"),
        ("-o r.html --since 2024-11-01 --until 2024-10-01", "is not before"),
        ("-o r.html --since 2025-06-01", "The history runs from 2024-10-04"),
        ("-o r.html --until 1970-01-01", "Nothing lies in that span"),
        ("-o r.html --asset T9", "It has: T1"),
        ("-o r.html --data nowhere", "holds no history"),
    ],
)
def test_a_mistake_is_named(tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    visited(tmp_path / "T1")
    Path("mine.pdf").write_bytes(b"%PDF-1.4 somebody's own")
    error = CliRunner().invoke(commands, ["--data", "T1", *options.split()]).exception
    assert isinstance(error, InputError) and message in str(error)
