import json
import shutil

import numpy as np
import pytest

from humwatch.daq.acquisition import fetch
from humwatch.daq.acquisition.outbox import WINDOWS_AHEAD
from humwatch.daq.errors import InputError
from humwatch.daq.files.source import read_windows
from humwatch.daq.folder import DataFolder
from humwatch.daq.recording.catalog import list_parts
from humwatch.pipeline.diagnosis import loaded
from humwatch.pipeline.diagnosis.judge import judge_cases
from humwatch.pipeline.monitor.history.store import History
from humwatch.pipeline.monitor.incidents import bundle as bundles
from humwatch.pipeline.monitor.incidents import collector
from humwatch.pipeline.monitor.incidents.checksums import verify
from humwatch.pipeline.monitor.incidents.incident import load_incident
from humwatch.pipeline.monitor.incidents.release import kept_in, release
from humwatch.pipeline.monitor.incidents.timeline import trends_of
from humwatch.pipeline.reports.incident.page import write_report

# Two loud windows raise the alarm, so it comes at 420 s.
LOUD = [(400, 500)]


def seconds_in(folder):
    """Each window's start, by the counter that travelled with its samples."""
    windows = [window for window in read_windows(folder) if not window.lost_samples]
    for window in windows:
        np.testing.assert_array_equal(window.data[1], window.first_sample + np.arange(2000))
    return [window.first_sample // 200 for window in windows]


def pins_of(plant):
    return json.loads((plant.folder.recordings / "pins.json").read_text())["pins"]


def test_a_remote_worker_gets_five_minutes_each_side_although_retention_races_it(plant, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(fetch, "PIECE_VALUES", 50_000)
    plant.worker_folder = DataFolder(tmp_path / "worker")

    def judge_late(cases):
        """Acquisition gets as far ahead of the alarm's window as it can."""
        if any(case.window.index == 141 for case in cases):
            plant.eventually(lambda: plant.acquisition.lifeline.news.windows >= cases[0].window.index + WINDOWS_AHEAD)
        return judge_cases(cases)

    monkeypatch.setattr(loaded, "judge_cases", judge_late)
    plant.acquire(1800, [(1400, 1500)], lost=[1305], budget_gb=1e-4, file_seconds=10, capture_seconds=0)
    plant.work()
    bundle, incident = plant.completed()
    plant.finish_signal()

    assert seconds_in(bundle) == [second for second in range(1120, 1720, 10) if second != 1300]
    assert (incident.signal_seconds, incident.missing_seconds, incident.simulated) == (595, 5, False)
    assert seconds_in(plant.folder.path)[0] > 0
    with History(DataFolder(bundle), read_only=True) as history:
        assert sorted({result.window for result in history.results()}) == list(range(112, 172))
        events = history.events()
    assert [event.kind for event in events if event.alarm == "gross_level"] == ["raised", "cleared"]
    assert incident.settings.alarms.gross_on_delay_seconds == 20
    assert b"secret-host" not in (bundle / "incident.json").read_bytes()
    assert verify(bundle) is None
    assert "checksum" not in " ".join(record.message for record in caplog.records if record.levelname == "WARNING")

    assert pins_of(plant) == {incident.name: [plant.start_time + 1120, plant.start_time + 1720]}
    release(plant.worker_folder, [incident.name], print)
    plant.eventually(lambda: not pins_of(plant))
    assert [(kept.pins, kept.bundle) for kept in kept_in(plant.worker_folder)] == [((), bundle)]


@pytest.mark.parametrize("later", [460, 20], ids=["after an outage", "with the clock set back"])
def test_a_stop_leaves_what_there_is_and_the_next_start_completes_it(plant, later):
    ((bundle, early),) = plant.run(450, LOUD)
    assert (early.complete, seconds_in(bundle)) == (False, list(range(120, 450, 10)))
    assert "not all here yet" in (bundle / "report.html").read_text("utf-8")

    ((_, incident),) = plant.run(400, later=later)
    after = 260 if later == 460 else 270
    assert (incident.complete, incident.missing_seconds) == (True, 0)
    assert seconds_in(bundle) == [*range(120, 450, 10), *range(0, after, 10)]
    with History(DataFolder(bundle), read_only=True) as history:
        moments = [moment for moment, _ in trends_of(history, incident)["condition"]]
    assert moments == [moment for moment in range(-295, 300, 10) if (moment, later) != (35, 460)]
    last_run = list_parts(bundle / "recordings")[0][-1].time_span
    assert any(start <= last_run[0] and last_run[1] <= end for start, end in pins_of(plant).values())

    release(plant.folder, None, print)
    assert (pins_of(plant), load_incident(bundle).pins) == ({}, {})


def test_an_alarm_that_a_dead_worker_never_wrote_down_is_found_in_the_history(plant):
    ((bundle, _),) = plant.run(450, LOUD)
    shutil.rmtree(bundle)
    assert [(path, incident.complete) for path, incident in plant.run(300, later=450)] == [(bundle, True)]
    assert seconds_in(bundle)[0] == 120


def test_an_incident_whose_history_was_moved_aside_keeps_its_bundle_and_ends(plant):
    ((bundle, early),) = plant.run(450, LOUD)
    plant.folder.history.unlink()
    plant.acquire(None, later=450)
    plant.work()
    incident = plant.completed()[1]
    assert ("no longer holds" in incident.trouble, incident.sha256) == (True, early.sha256)
    assert seconds_in(bundle) == list(range(120, 450, 10))


def test_a_chattering_alarm_shares_incidents_and_runs_out_of_them(plant):
    plant.acquire(4400, [(start, start + 40) for start in range(300, 4400, 100)])
    plant.work()
    plant.finish_signal()
    plant.stop()
    incidents = [incident for _, incident in plant.incidents()]
    assert [(len(incident.triggers), incident.signal_seconds) for incident in incidents] == [(7, 1200)] * 4
    assert plant.said().count("opens no more") == 1


def test_with_recording_off_it_says_so(plant):
    plant.acquire(800, LOUD, enabled=False)
    plant.work()
    bundle, incident = plant.completed()
    plant.eventually(lambda: "Recording is off" in plant.said())
    plant.stop()
    assert (incident.signal_seconds, (bundle / "recordings").exists()) == (0, False)
    assert "Recording is off" in (bundle / "report.html").read_text("utf-8")


def test_a_full_disk_is_told_and_the_signal_waits_under_its_pin(plant, monkeypatch):
    monkeypatch.setattr(bundles, "KEEP_FREE_BYTES", 10**18)
    monkeypatch.setattr(collector, "REFRESH_SECONDS", 0.05)
    plant.acquire(800, LOUD)
    plant.work()
    plant.finish_signal()
    plant.eventually(lambda: "nearly full" in plant.said())
    ((bundle, incident),) = plant.incidents()
    with pytest.raises(InputError, match="still being collected"):
        release(plant.folder, [incident.name], print)

    monkeypatch.setattr(bundles, "KEEP_FREE_BYTES", 0)
    assert (plant.completed()[1].trouble, seconds_in(bundle)) == (None, list(range(120, 720, 10)))
    release(plant.folder, [incident.name], print)
    plant.eventually(lambda: not pins_of(plant))


def test_the_report_gives_the_change_and_damage_is_named(plant, caplog):
    ((bundle, _),) = plant.run(800, LOUD)
    page = write_report(bundle).read_text("utf-8")
    for fact in ("tank &lt;b&gt;", "\u00d730", "37 Hz, from 0.0707 to 2.12 g", "20 s before", "safe distance"):
        assert fact in page
    assert (page.count("<img"), "<b>," in page, "SIMULATED" in page) == (2, False, False)

    recording = sorted(bundle.glob("recordings/*.tdms"))[-1]
    recording.write_bytes(recording.read_bytes()[:-5000])
    assert verify(recording) is None
    assert f"{recording} does not match its checksum. It is cut short" in caplog.text
    (bundle / "history.sqlite").write_bytes(b"")
    assert verify(bundle)[0] == bundle

    manifest = json.loads((bundle / "incident.json").read_text())
    (bundle / "incident.json").write_text(json.dumps(manifest | {"sha256": {"../history.sqlite": ""}}))
    assert (verify(bundle), "cannot be verified" in caplog.text) == (None, True)
    (bundle / "incident.json").write_text('{"version": 2}')
    with pytest.raises(InputError, match="incident format 2"):
        verify(bundle)
