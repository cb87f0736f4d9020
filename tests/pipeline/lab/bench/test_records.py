import json
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from humwatch.daq.errors import InputError
from humwatch.daq.stream import Channel, Stream
from humwatch.pipeline.lab.bench.checks import check_plan
from humwatch.pipeline.lab.bench.entries import Enabled, Ended, Mounted
from humwatch.pipeline.lab.bench.records import Records
from humwatch.pipeline.lab.bench.wording import entry_text
from humwatch.settings import load_settings

BENCH = load_settings("bench").bench
STREAM = Stream("ni", False, 6000.6, 6000, (Channel("x"),), mains_hz=60)


def recorded(folder, runs=2):
    records = Records(folder)
    records.begin(BENCH, STREAM)
    records.add(Mounted(mounting=1, round=1))
    for step in records.pending()[:runs]:
        records.add(Ended(kind="finished", run=records.start_run(step).number, accepted=20, rejected={}))
    return records


def rows(folder):
    return (folder / "manifest.csv").read_text().splitlines()[1:]


def test_the_default_plan_is_five_shuffled_rounds_of_seven_runs_of_twenty(tmp_path):
    steps = list(recorded(tmp_path, 0).steps())
    rounds = [tuple(step.condition for step in steps if step.round == number) for number in range(1, 6)]
    assert (len(steps), BENCH.windows, len(set(rounds))) == (35, 20, 5)
    assert all(sorted(order, key=int) == ["0", "5", "10", "15", "20", "25", "30"] for order in rounds)


def test_corrections_reach_the_manifest_and_stay_in_the_history(tmp_path):
    records = recorded(tmp_path, 3)
    was = records.runs[1].label
    records.correct("relabel", 1, "ann", "wrong link", " 5 ")
    records.correct("exclude", 2, "ann")
    records.correct("redo", 3, "ann")
    assert rows(tmp_path) == ["runs/run001.tdms,5,round1"]
    again = Records.existing(tmp_path)
    assert (again.runs, len(again.pending())) == (records.runs, 33)
    assert entry_text(again.entries[-3]) == f"Run 1 relabelled from {was} to 5 (ann). wrong link"
    again.correct("include", 2, "ann")
    assert len(rows(tmp_path)) == 2
    for arguments, cause in [
        (("relabel", 1, "ann", "", "50"), "not one of this campaign's labels"),
        (("exclude", 3, "ann"), "Run 3 is redone"),
        (("redo", 9, "ann"), "no run 9"),
    ]:
        with pytest.raises(InputError, match=cause):
            again.correct(*arguments)


def test_no_file_of_a_users_is_overwritten(tmp_path):
    (tmp_path / "manifest.csv").write_text("mine")
    with pytest.raises(InputError, match="holds other recordings"):
        recorded(tmp_path)
    (tmp_path / "own" / "runs").mkdir(parents=True)
    (tmp_path / "own" / "runs" / "run001.tdms").write_text("mine")
    assert list(recorded(tmp_path / "own").runs) == [2, 3]
    (tmp_path / "own" / "manifest.csv").write_text("edited")
    Records.existing(tmp_path / "own").correct("exclude", 2, "ann")
    assert (tmp_path / "own" / "manifest-edited-1.csv").read_text() == "edited"


def test_a_resume_may_add_rounds_and_change_nothing_else(tmp_path):
    records = recorded(tmp_path)
    records.begin(BENCH.model_copy(update={"rounds": 6}), STREAM)
    assert len(records.pending()) == 40
    with pytest.raises(InputError, match="windows = 20, and the settings have 10"):
        records.begin(BENCH.model_copy(update={"windows": 10}), STREAM)


@settings(max_examples=15)
@given(st.floats(0, 1))
def test_a_journal_cut_at_any_byte_keeps_its_whole_lines_and_goes_on(share):
    with tempfile.TemporaryDirectory() as name:
        entries, path = recorded(Path(name)).entries, Path(name, "campaign.jsonl")
        kept = path.read_bytes()[: round(share * path.stat().st_size)]
        path.write_bytes(kept)
        Records(Path(name)).add(Enabled(operator="ann"))
        *before, last = Records(Path(name)).entries
        assert before == entries[: len(before)] and len(before) >= kept.count(b"\n") and last.kind == "armed"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"version": 3, "time": 0, "kind": "new"}', "later release"),
        ('{"version": 1, "kind": "mounted", "mounting": 2, "round": 2}', "Line 7 .* is damaged"),
        ('{"version": 1, "time": 0, "kind": "mounted", "mounting": "next", "round": 2}', "Line 7 .* is damaged"),
        ("[1, 2]", "Line 7 .* is damaged"),
        ('{"version": 1, "time": 0, "kind": "excluded", "run": 44}', "Line 7 .* is damaged"),
        ('{"version": 1, "time": 0, "kind": "planned"}', "Line 7 .* is damaged"),
    ],
)
def test_a_damaged_or_future_journal_is_refused(tmp_path, line, cause):
    recorded(tmp_path)
    with (tmp_path / "campaign.jsonl").open("a") as file:
        file.write(f"{line}\n")
    with pytest.raises(InputError, match=cause):
        Records(tmp_path)


STORED = [
    ({"kind": "armed", "operator": "ann", "task": "blind"}, "Rig enabled for the blind test (ann)."),
    ({"kind": "disarmed", "note": "", "cooling_seconds": 1.5}, "Rig disabled."),
    ({"kind": "mounted", "mounting": 2, "round": 1}, "Sensor mounting 2."),
    ({"kind": "finished", "run": 1, "accepted": 3, "rejected": {}}, "Run 1 kept: 3 accepted, none rejected."),
    (
        {"kind": "abandoned", "run": 1, "note": "Stopped.", "accepted": 1, "rejected": {"noise_only": 2}},
        "Run 1 abandoned: 1 accepted, rejected: 2 noise only. Stopped.",
    ),
    ({"kind": "redo", "run": 2, "operator": "ann", "note": ""}, "Run 2 to be redone (ann)."),
]


@pytest.mark.parametrize(("fields", "text"), STORED)
def test_a_stored_entry_keeps_its_keys_and_is_put_into_words(tmp_path, fields, text):
    recorded(tmp_path)
    stored = {"version": 1, "time": 1.5} | fields
    with (tmp_path / "campaign.jsonl").open("a") as file:
        file.write(f"{json.dumps(stored)}\n")
    entry = Records(tmp_path).entries[-1]
    assert (entry.model_dump(mode="json"), entry_text(entry)) == (stored, text)


RELAYS = '[bench.relays]\nboard = "lcus"\nport = "COM9"\n'
TWO = "[bench]\nconditions = [{ label = 0 }, { label = 5 }]\n"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[bench]\nwindows = 60", "A run needs up to 65 s"),
        ('[acquisition]\nchannels = [{ name = "x" }]', 'a channel with role = "current"'),
        ('[bench]\nconditions = [{ label = "a" }, { label = "A" }]', "share a label"),
        ('[bench]\nconditions = [{ label = "0" }, { label = "=1+1" }]', "spreadsheet"),
        (f"{RELAYS}taps = {{ 5 = 1 }}", "leaves out 0, 10"),
        (f"{TWO}{RELAYS}taps = {{ 50 = 1 }}", "names '50'"),
        (f"{TWO}{RELAYS}taps = {{ 0 = 1 }}", "no relay for 5"),
        (f"{TWO}{RELAYS}taps = {{ 5 = 0 }}", "greater than or equal to 1"),
        (f"{TWO}{RELAYS}supply = 1\ntaps = {{ 5 = 1 }}", "relay 1 is given two jobs"),
    ],
)
def test_an_unsafe_or_ambiguous_plan_is_refused(tmp_path, text, cause):
    (tmp_path / "rig.toml").write_text(f'profile = "bench"\n{text}\n')
    with pytest.raises(InputError, match=cause):
        loaded = load_settings(str(tmp_path / "rig.toml"))
        check_plan(loaded.bench, loaded.acquisition)
