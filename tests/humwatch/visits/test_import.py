import json
import shutil
from contextlib import closing
from datetime import datetime
from pathlib import Path

import numpy as np
import pytest
import soundfile
from typer.testing import CliRunner

from humwatch.cli.app import app
from humwatch.daq.errors import InputError
from humwatch.daq.files.source import describe
from humwatch.daq.folder import DataFolder
from humwatch.pipeline.diagnosis.learning.live_baseline import LiveBaseline
from humwatch.pipeline.monitor.history.store import History
from humwatch.pipeline.monitor.history.trends import read_trends
from humwatch.visits.dates import date_in_name

SECONDS = 6


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("humwatch.cli.app.log_to_stderr", lambda: None)
    return DataFolder(tmp_path / "t1")


def hum(name, gain=1.0, rate=4000):
    random, time = np.random.default_rng(list(name.encode())), np.arange(SECONDS * rate) / rate
    lines = sum(0.05 / order * np.sin(200 * np.pi * order * time) for order in range(1, 8))
    soundfile.write(name, gain * lines + random.normal(0, 0.002, len(time)), rate, "FLOAT")
    return name


def run(*arguments):
    return (
        CliRunner().invoke(app, ["import", *arguments, "--data", "t1", "--mains", "50"], catch_exceptions=False).stdout
    )


def utc(text):
    return datetime.fromisoformat(f"{text}Z").timestamp()


def stored(folder):
    with History(folder, read_only=True) as history:
        tables = "windows", "results", "events", "trends"
        return [history.db.execute(f"SELECT * FROM {table}").fetchall() for table in tables]


def test_a_route_is_learned_approved_and_judged(folder):
    files = [hum(f"t1_2025-0{month}-02.wav") for month in range(2, 7)]
    assert run(*files[1:]).count("6 learning") == 4
    with closing(LiveBaseline(folder.baseline)) as baseline:
        with pytest.raises(InputError, match="5 different days, and has it from 4"):
            baseline.approve()
        run(files[0])
        assert baseline.review().trend.time == sorted(baseline.review().trend.time)
        baseline.approve()
    assert run().count("6 healthy") == 5
    assert "6 changed" in run(hum("t1_2025-09-01.wav", gain=3))
    assert "2025-07-01T08:15:00.000Z  older.wav: 6 healthy" in run(hum("older.wav"), "--date", "2025-07-01T10:15+02:00")
    with History(folder, read_only=True) as history:
        assert [alarm.key for alarm in history.alarms().alarms if alarm.active] == ["condition:baseline"]
        _, trends = read_trends(history, utc("2025-01-01T00:00"), utc("2026-01-01T00:00"))
        assert (trends["distance:baseline"][:, 2] > 1).tolist() == [False] * 6 + [True]
        assert (trends["condition"][:, 1] == trends["condition"][:, 3]).all()
        sums = history.db.execute("SELECT sum(count) FROM trends WHERE series = 'condition' GROUP BY span")
        assert set(sums) == {(7 * SECONDS,)}
    before = stored(folder)
    assert run(*files, shutil.copy(files[0], "renamed_2025-10-01.wav")).count("imported already") == 6
    assert stored(folder) == before
    assert len(describe(folder.path).runs) == 7


def test_an_interrupted_import_is_finished_by_the_next(folder, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("humwatch.visits.importer.records_of", lambda *_: 1 / 0)
        run(hum("a_20250302.wav"))
    assert "6 learning" in run()
    assert "2025-03-02T12:00:06.000Z  b_20250302.wav" in run(hum("b_20250302.wav"))


def test_a_file_s_own_clock_comes_before_its_name():
    values = soundfile.read(hum("a.wav", rate=2000))[0][:2500]
    rows = (f"{utc('2025-05-06T07:08') + n / 2000:.4f},{value}" for n, value in enumerate(values))
    Path("copied_2025-12-24.csv").write_text("\n".join(["time,x (g)", *rows]))
    assert run("copied_2025-12-24.csv").startswith("2025-05-06T07:08:00.000Z")


@pytest.mark.parametrize(
    ("name", "rate", "why"),
    [
        ("b.wav", 4000, "does not say when"),
        ("b_02-03-2025.wav", 4000, "year first"),
        ("b_2025-03-03_2025-03-04.wav", 4000, "more than one date"),
        ("b_2099-03-03.wav", 4000, "in the future"),
        ("b_2025-03-02_1430.wav", 4000, "other signal of that time"),
        ("b_2025-03-03.wav", 5000, "was not imported"),
    ],
)
def test_what_is_refused_leaves_no_trace(folder, name, rate, why):
    run(hum("a_2025-03-02_1430.wav"))
    before = stored(folder)
    with pytest.raises(InputError, match=why):
        run(hum(name, rate=rate))
    assert (stored(folder), len(list(folder.recordings.iterdir()))) == (before, 1)


@pytest.mark.parametrize("part", ["monitor", "acquisition", "worker"])
def test_it_refuses_while_a_monitor_runs(folder, part):
    with folder.owned_by(part), pytest.raises(InputError, match="Stop it, then import"):
        run(hum("a_2025-03-02.wav"))
    assert not folder.history.exists()


@pytest.mark.parametrize(
    ("name", "time"),
    [
        ("T1_20250302T143005Z.wav", "2025-03-02T14:30:05"),
        ("20250302143005.wav", "2025-03-02T14:30:05"),
        ("2025.03.02 14h30 north.csv", "2025-03-02T14:30"),
        ("2025-03-02_2000Hz.csv", "2025-03-02T12:00"),
        ("2025-03-02_25600.csv", "2025-03-02T12:00"),
        ("serial 20259912.wav", None),
    ],
)
def test_dates_in_names(name, time):
    date = date_in_name(Path(name))
    assert (date and date.time) == (time and utc(time))


def test_a_monitor_s_history_survives_its_visits_being_judged_again(folder):
    run(*(hum(f"t1_2025-0{month}-02.wav") for month in range(2, 7)))
    with History(folder) as history, history.db as db:
        db.execute("UPDATE runs SET stream = json_set(stream, '$.source', 'ni') WHERE id = 1")
    first = min(folder.recordings.iterdir())
    first.rename(first.with_name("recorded.tdms"))
    with closing(LiveBaseline(folder.baseline)) as baseline:
        baseline.approve()
    before = stored(folder)
    assert run().count("6 healthy") == 4
    assert [table[:SECONDS] for table in stored(folder)[:2]] == [table[:SECONDS] for table in before[:2]]
    of_february = [row for row in before[3] if row[1] < utc("2025-03-01T00:00")]
    assert of_february and set(of_february) <= set(stored(folder)[3])


def test_each_dated_capture_of_a_file_is_a_visit():
    samples = soundfile.read(hum("a.wav"))[0].reshape(SECONDS, -1)
    lines = [{"data_time": f"2022-09-2{day}T22:59:41Z", "signal_value": samples[day].tolist()} for day in (2, 1)]
    Path("a.jsonl").write_text("\n".join(map(json.dumps, lines)))
    assert run("a.jsonl", "--rate", "4000").splitlines()[:2] == [
        f"2022-09-2{day}T22:59:41.000Z  a.jsonl: 1 learning." for day in (1, 2)
    ]


def test_names_and_notes_cannot_steer_the_terminal(folder):
    assert "t1?_2025-02-02.wav: 6 learning" in run(hum("t1\u202e_2025-02-02.wav"))
    run(*(hum(f"t1_2025-0{month}-02.wav") for month in range(3, 7)))
    with closing(LiveBaseline(folder.baseline)) as baseline:
        baseline.approve(note="checked\x1b[2J")
    assert "checked?[2J" in CliRunner().invoke(app, ["baseline", "status", "--data", "t1"]).stdout
