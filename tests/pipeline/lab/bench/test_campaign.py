import errno
from collections import Counter
from dataclasses import replace

import pytest

from humwatch.daq.errors import InputError
from humwatch.daq.files.source import read_windows
from humwatch.daq.rig.rig import BY_HAND, Rig
from humwatch.daq.windowing import WindowCutter
from humwatch.pipeline.diagnosis.judge import judge
from humwatch.pipeline.diagnosis.learning.manifest import read_manifest
from humwatch.pipeline.diagnosis.model import load_model
from humwatch.pipeline.diagnosis.quality.gate import inspect
from humwatch.pipeline.diagnosis.results import Result
from humwatch.pipeline.lab.bench.campaign import Campaign
from humwatch.pipeline.lab.bench.entries import Mounted
from humwatch.pipeline.lab.bench.records import Records
from humwatch.pipeline.lab.bench.wording import headline
from humwatch.pipeline.reports.campaign import PAGE_WRITERS, campaign_page

EVERY_STEP_ONCE = {(label, run): 1 for label in ("0", "10", "30") for run in ("round1", "round2")}
AMPERES = {"0": (0.2, 0.6), "10": (1, 3), "30": (15, 25)}


def steps_in(folder):
    return Counter((entry.label, entry.run) for entry in read_manifest(folder))


@pytest.mark.parametrize(
    ("rig", "prompts"),
    [
        ({"board": "lcus", "terminal": False}, ["remount"]),
        ({"board": "numato", "supply": None}, ["switch_on", "switch_off", "remount", "switch_on", "switch_off"]),
        (
            {"board": None},
            ["set", "switch_on", "switch_off"] * 3 + ["remount"] + ["set", "switch_on", "switch_off"] * 3,
        ),
    ],
)
def test_every_kind_of_rig_records_each_condition_under_its_own_label(sitting, tmp_path, rig, prompts):
    bench = sitting(**rig)
    bench.collect()
    assert [prompt.kind for prompt in bench.prompts] == prompts
    assert steps_in(tmp_path) == EVERY_STEP_ONCE
    for entry in read_manifest(tmp_path):
        windows, (low, high) = list(read_windows(entry.path)), AMPERES[entry.label]
        assert [low < window.data[3].std() < high and not inspect(window).problems for window in windows] == [True] * 2
        assert windows[0].stream.simulated
    assert (bench.status.offered, bench.status.trouble, bench.source.state.energised) == (["train"], None, False)


def test_with_no_current_channel_the_hum_shows_when_a_tap_may_move(sitting, tmp_path):
    bench = sitting(current=False, limits={"current_limit_amperes": "none"}, rounds=1)
    bench.collect()
    assert bench.campaign.trouble is None and len(steps_in(tmp_path)) == 3


def test_nothing_moves_before_enabling_or_during_a_prompt(sitting):
    bench = sitting(board="numato")
    bench.until(lambda: bench.source.signal_seconds > 3)
    assert (bench.closed, bench.records.runs) == (set(), {})
    bench.campaign.enable("tester")
    bench.until(lambda: bench.status.prompt, obey=False)
    prompt, asked_at = bench.status.prompt.id, bench.source.signal_seconds
    with pytest.raises(InputError, match="no longer waiting"):
        bench.campaign.confirm(prompt - 1)
    bench.until(lambda: bench.closed or bench.source.signal_seconds > asked_at + 4, obey=False)
    assert (bench.closed, len(bench.records.runs)) == (set(), 3)


def test_rejected_windows_are_counted_kept_on_disk_and_made_up_for(sitting, tmp_path):
    bench = sitting(rounds=1)
    bench.reach_recording("10")
    bench.source.read()
    bench.until(lambda: not bench.rig.enabled)
    [run] = [run for run in bench.records.runs.values() if run.label == "10"]
    assert (run.accepted, run.rejected) == (2, {"gap": 1})


@pytest.mark.parametrize(
    ("changes", "trouble"),
    [
        ({"sensor_y": "dead"}, "The signal was lost. On y, the signal does not move"),
        ({"sensor_z": "noise_only"}, "The signal was lost. On z, there is only noise"),
        ({"energised": False}, "No current flows"),
        ({"shorted_turns": 30, "load": 1}, "and the limit is 25 A"),
        ({"gaps_per_minute": 120}, "The limit of 8 s energised was reached"),
    ],
)
def test_trouble_in_the_signal_opens_the_rig_and_keeps_the_run_out(sitting, tmp_path, changes, trouble):
    bench = sitting(board="lcus", windows=4)
    bench.reach_recording("10")
    assert bench.closed == {1, 3}
    bench.source.inject(changes)
    began = bench.source.signal_seconds
    bench.until(lambda: not bench.rig.enabled)
    assert bench.closed == set() and trouble in bench.status.trouble
    assert "limit of 8 s" in trouble or bench.source.signal_seconds - began <= 2
    assert bench.status.runs[-1].state == "abandoned" and ",10," not in (tmp_path / "manifest.csv").read_text()
    assert headline(bench.status)[0] == "Stopped"


def test_a_lost_device_opens_the_rig_and_bars_enabling(sitting):
    bench = sitting(board="numato")
    bench.reach_recording("30")
    bench.campaign.attend("The NI device is unplugged.")
    assert bench.closed == set()
    with pytest.raises(InputError, match="unplugged"):
        bench.campaign.enable("tester")


def test_a_broken_sensor_keeps_the_rig_open(sitting):
    bench = sitting()
    bench.source.inject({"sensor_x": "railed"})
    bench.collect()
    assert bench.records.runs == {} and "On x" in bench.status.trouble


def test_a_full_disk_opens_the_rig(sitting, monkeypatch):
    def no_room(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    bench = sitting(board="lcus")
    bench.reach_recording("30")
    monkeypatch.setattr("os.fsync", no_room)
    bench.until(lambda: not bench.rig.enabled)
    assert bench.closed == set() and "No space left" in bench.status.trouble


def test_by_hand_a_switching_on_that_never_shows_is_not_waited_for_without_end(sitting):
    bench = sitting(board=None)
    bench.campaign.enable("tester")
    bench.until(lambda: bench.status.prompt, obey=False)
    bench.campaign.confirm(bench.status.prompt.id)
    bench.until(lambda: not bench.rig.enabled, obey=False)
    assert bench.status.rig.needs_switching_off and bench.status.trouble.startswith(BY_HAND)
    assert "within 8 s" in headline(bench.status)[1]


@pytest.mark.parametrize(("windows_on_disk", "state"), [(1, "abandoned"), (2, "kept")])
def test_a_crash_loses_and_repeats_no_run_and_leaves_the_rig_disabled_and_cooling(
    sitting, tmp_path, windows_on_disk, state
):
    first = sitting()
    first.reach_recording("30")
    run, journal = first.records.runs[len(first.records.runs)], (tmp_path / "campaign.jsonl").read_bytes()
    first.until(
        lambda: first.records.runs[run.number].state == "kept" or first.status.capture.accepted == windows_on_disk
    )
    manifest, samples = (tmp_path / "manifest.csv").read_bytes(), (tmp_path / run.path).read_bytes()
    first.campaign.stop()
    (tmp_path / "campaign.jsonl").write_bytes(journal + b'{"version": 1, "ti')
    (tmp_path / "manifest.csv").write_bytes(manifest.partition(run.path.encode())[0])
    (tmp_path / run.path).write_bytes(samples)

    second = sitting()
    assert (second.rig.enabled, second.records.runs[run.number].state) == (False, state)
    assert second.rig.seconds_to_cool and "ended while the rig was enabled" in second.status.trouble
    second.collect()
    assert steps_in(tmp_path) == EVERY_STEP_ONCE
    assert (tmp_path / run.path).read_bytes() == samples
    assert len(Records(tmp_path).runs) == 6 + (state == "abandoned")
    assert not list(tmp_path.glob("manifest-edited*"))


def test_the_cool_down_outlasts_a_clean_restart(sitting):
    first = sitting(limits={"cool_down_seconds": 3000})
    first.campaign.enable("tester")
    first.until(lambda: first.closed & {1, 2})
    first.campaign.stop()
    assert sitting(limits={"cool_down_seconds": 3000}).rig.seconds_to_cool > 2500


def test_a_simulated_signal_cannot_guard_a_real_rig_and_folders_never_mix(sitting, tmp_path):
    bench = sitting()
    plan, stream = bench.campaign.bench, bench.campaign.stream
    real = Campaign(plan, Records(tmp_path), Rig(plan.limits, None), PAGE_WRITERS, rehearsal=False)
    with pytest.raises(InputError, match="cannot guard a real rig"):
        real.begin(stream)
    with pytest.raises(InputError, match="holds simulated data"):
        real.begin(replace(stream, simulated=False))


def test_training_and_a_blind_test_that_scores_whatever_the_worker_said(sitting, tmp_path):
    published, cutter = [], WindowCutter()
    bench = sitting(rounds=3, windows=3, results=lambda: [published.pop(0) for _ in published[:]])
    bench.collect()
    bench.campaign.train()
    bench.campaign.training.join()
    bench.turn()
    model = load_model(bench.status.model.path)
    assert (model.info.score.folds, model.info.windows, model.info.simulated) == (3, 24, True)
    assert (model.info.score.reference_windows, bench.campaign.model_path.name) == (3, "mounting3.model")
    assert "SIMULATED DATA" in (tmp_path / "model1" / "report.html").read_text("utf-8")

    def take_and_judge(chunk, take=bench.campaign.take):
        take(chunk)
        for window in cutter.push(chunk):
            model = load_model(bench.campaign.model_path)
            verdict = judge(model, window, inspect(window))
            missed = bench.source.state.shorted_turns == 10
            published.append(
                Result.of(window, "spectral", model.id, replace(verdict, label="0") if missed else verdict)
            )
        if bench.status.phase == "blind":
            assert [bench.status.rig.closed, bench.status.rig.amperes, bench.status.step] == [None] * 3

    bench.campaign.take = take_and_judge
    bench.campaign.enable("tester", "blind")
    bench.until(lambda: not bench.rig.enabled)
    blind = bench.status.blind
    assert {trial.truth: trial.verdict for trial in blind.trials} == {"0": "0", "10": "0", "30": "30"}
    assert (blind.trials_right, blind.windows_right, blind.windows, blind.faults_called_healthy) == (2, 4, 6, 2)
    assert "2 of 3 hidden conditions" in (tmp_path / "blind1" / "report.html").read_text("utf-8")
    whole = campaign_page(bench.campaign.records)
    assert whole.sections[-1].title == "Blind test 1" and "2 of 3 hidden conditions" in whole.sections[-1].blocks[0]

    bench.campaign.correct("redo", 1, "tester")
    assert (bench.status.offered, bench.status.model.current) == (["arm"], False)
    assert bench.campaign.model_path.name == "mounting4.model" and (tmp_path / "blind1" / "reference.tdms").exists()
    bench.collect()
    assert read_manifest(tmp_path)[-1].run == "round4", "it is held out with the mounting that it was recorded on"


@pytest.mark.parametrize(("relative", "labels"), [(True, ["0", "30"]), (False, ["30"])])
def test_a_run_redone_on_a_mounting_with_no_reference_gets_one_first(sitting, relative, labels):
    bench = sitting(rounds=1, relative=relative)
    bench.collect()
    bench.records.add(Mounted(mounting=2, round=1))
    bench.campaign.correct("redo", bench.records.kept_on(1, "30")[0].number, "tester")
    bench.collect()
    assert [run.label for run in bench.records.kept if run.mounting == 2] == labels


def test_a_mounting_whose_healthy_run_is_excluded_is_left_out(sitting):
    bench = sitting(rounds=3)
    bench.collect()
    bench.campaign.correct("exclude", bench.records.kept_on(3, "0")[0].number, "tester")
    bench.campaign.train()
    bench.campaign.training.join()
    bench.turn()
    assert (bench.status.model.score.runs, bench.campaign.model_path.name) == (2, "bench.model")
