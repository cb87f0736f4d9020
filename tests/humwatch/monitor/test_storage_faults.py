"""A monitor with an approved baseline and a standing alarm, restarted without --learn, while its storage fails."""

import json
import shutil
from functools import partial

import psutil
import pytest

from humwatch.daq.folder import DataFolder
from humwatch.pipeline.monitor.commands import Acknowledge
from humwatch.pipeline.monitor.history.store import History
from humwatch.pipeline.monitor.incidents.incident import incidents_in

resource = pytest.importorskip("resource", reason="needs a limit on the size of files, and to delete open ones")

FAULT = "condition:baseline"
SETTINGS = 'profile = "bench"\n[simulator]\nscenario = [{{ seconds = 1, state = {{ shorted_turns = {} }} }}]\n'
NO_ROOM = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))


@pytest.fixture(scope="module")
def approved(cli, tmp_path_factory):
    """The folder, and the command that now finds a fault."""
    folder = tmp_path_factory.mktemp("approved")
    run = "run", folder / "site.toml", "--source", "sim", "--headless", "--json", "--speed"
    (folder / "site.toml").write_text(SETTINGS.format(0))
    cli(*run, "max", "--seconds", 40, "--learn", "--data", folder / "data")
    cli("baseline", "approve", "--note", "As found.", "--data", folder / "data")
    (folder / "site.toml").write_text(SETTINGS.format(20))
    return DataFolder(folder / "data"), (*run, 10)


@pytest.fixture
def run(approved, start, tmp_path):
    shutil.copytree(approved[0].path, tmp_path / "data")
    return partial(start, *approved[1])


def alarm_when(monitor, key, words="", state="unacknowledged"):
    def stands(asset):
        return any(it.key == key and it.state == state and words in it.message for it in asset.alarms)

    return monitor.asset_when(stands)


def judges_with_the_baseline(monitor):
    monitor.more_results(3)
    return (monitor.results[-1]["method"], monitor.results[-1]["state"]) == ("baseline", "changed")


def kill(monitor):
    monitor.process.kill_group()
    monitor.wait()


def test_an_approval_on_the_command_line_is_audited(approved):
    with History(approved[0], read_only=True) as history:
        (event,) = history.events(kinds=["baseline"])
    assert (event.message, event.key) == ("Approved. As found.", f"data-folder:{event.operator}")


def test_a_restart_on_a_full_disk_goes_on_judging_and_takes_an_acknowledgement(run):
    monitor = run()
    raised_at = alarm_when(monitor, FAULT).alarms[0].raised_at
    monitor.more_results(3)
    kill(monitor)
    monitor = run(preexec_fn=NO_ROOM)
    assert alarm_when(monitor, "recording", "is full").alarms[0].raised_at == raised_at
    assert judges_with_the_baseline(monitor)
    monitor.client.worker.ask(Acknowledge(alarm=FAULT, operator="ada"))
    alarm_when(monitor, FAULT, state="acknowledged")
    for process in psutil.Process(monitor.process.pid).children():
        process.rlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    monitor.asset_when(lambda asset: not any(it.key == "recording" and it.active for it in asset.alarms))
    with History(monitor.data, read_only=True) as history:
        assert [event.operator for event in history.events(kinds=["acknowledged"])] == ["ada"]
    kill(monitor)


def test_a_full_disk_after_a_clean_stop_keeps_the_baseline(run):
    monitor = run(preexec_fn=NO_ROOM)
    alarm_when(monitor, FAULT)
    alarm_when(monitor, "recording", "is full")
    kill(monitor)


def test_a_damaged_baseline_database_and_history_stop_nothing(run, tmp_path):
    (database := tmp_path / "data" / "baseline" / "baseline.sqlite").write_bytes(b"damaged" * 1000)
    monitor = run()
    alarm_when(monitor, "recording", "baseline's database")
    alarm_when(monitor, FAULT)
    assert database.read_bytes() == b"damaged" * 1000

    (worker := monitor.child("worker")).suspend()
    for path in (monitor.data.history, monitor.folder / "history.sqlite-wal"):
        path.write_bytes(b"\xff" * path.stat().st_size)
    worker.resume()
    assert alarm_when(monitor, "recording", "set aside").alarms[0].key == FAULT
    assert judges_with_the_baseline(monitor) and list(monitor.folder.glob("history-damaged-*.sqlite"))
    kill(monitor)


def test_a_deleted_folder_is_made_again_with_its_baseline_owner_and_alarms(run):
    monitor = run()
    alarm_when(monitor, FAULT)
    monitor.until(lambda: any(incident.signal_seconds for _, incident in incidents_in(monitor.data)))
    owner = monitor.data.owner.read_bytes()
    monitor.folder.rename(monitor.folder.with_name("deleted"))
    shutil.rmtree(monitor.folder.with_name("deleted"), ignore_errors=True)
    alarm_when(monitor, "recording", "deleted or replaced")
    kept = monitor.data.owner, monitor.data.endpoints / "processes.json", monitor.folder / "SIMULATED.txt"
    monitor.until(lambda: all(path.exists() for path in kept))
    assert monitor.data.owner.read_bytes() == owner
    ((bundle, incident),) = monitor.until(lambda: [it for it in incidents_in(monitor.data) if it[1].complete])
    assert incident.trouble and not incident.signal_seconds and not incident.sha256
    monitor.until(lambda: (monitor.data.recordings / "pins.json").exists())
    assert bundle.name in json.loads((monitor.data.recordings / "pins.json").read_text())["pins"]

    monitor.child("worker").kill()
    monitor.more_results(20)
    assert judges_with_the_baseline(monitor)
    monitor.client.worker.ask(Acknowledge(alarm=FAULT))
    kill(monitor)
