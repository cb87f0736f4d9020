import csv
import json
from itertools import product

import pytest
from pydantic import ValidationError

from humwatch.daq.errors import InputError
from humwatch.daq.files.source import read_windows
from humwatch.pipeline.lab.bench.checks import check_plan
from humwatch.pipeline.lab.bench.entries import Trained
from humwatch.pipeline.lab.bench.records import Records
from humwatch.pipeline.lab.bench.settings import Factor
from humwatch.pipeline.lab.bench.wording import headline
from humwatch.settings import load_settings

LOAD = {
    "name": "load",
    "levels": [{"label": "none", "per_unit": 0}, {"label": "<third>", "per_unit": 0.3, "instruction": "Lamps on."}],
}
POSITION = {"name": "position", "levels": [{"label": "top"}, {"label": "side"}]}


def manifest(folder):
    return list(csv.DictReader((folder / "manifest.csv").read_text().splitlines()))


def test_each_condition_is_recorded_at_each_load_and_scored_across_them(sitting, tmp_path):
    bench = sitting(factor=LOAD, windows=6, limits={"max_energised_seconds": 10})
    bench.collect()
    assert [prompt.kind for prompt in bench.prompts].count("remount") == 1
    assert any("set the load to <third>. Lamps on." in prompt.text for prompt in bench.prompts)
    rows = manifest(tmp_path)
    every = product(("mounting1", "mounting2"), ("none", "<third>"), ("0", "10", "30"))
    assert sorted((row["run"], row["load"], row["label"]) for row in rows) == sorted(every)
    healthy = [row for row in rows if row["label"] == "0"]
    assert [row["load"] for row in healthy] == ["none", "<third>"] * 2, "the references come first"
    amperes = [next(iter(read_windows(tmp_path / row["path"]))).data[3].std() for row in healthy]
    assert amperes == pytest.approx([0.4, 4.1] * 2, abs=0.2)

    bench.campaign.train()
    bench.campaign.training.join()
    bench.turn()
    across = Records(tmp_path).latest(Trained).across
    assert across == bench.status.model.across
    # Five healthy windows of each mounting are its reference.
    assert [(its.level, its.trained.right.of, its.held_out.right.of) for its in across.levels] == [
        ("none", 26, 26),
        ("<third>", 36, 36),
    ]
    assert (across.held_out.unknown.count, across.held_out.false_alarms.of) == (62, 14)
    assert all(its.trained.right.share > 0.5 for its in across.levels)
    page = (tmp_path / "model1" / "report.html").read_text(encoding="utf-8")
    assert "Across the loads" in page and "&lt;third&gt;" in page
    assert not list(tmp_path.glob("manifest-edited*"))


def test_the_level_is_asked_for_again_after_a_stop_and_nothing_moves_until_it_is_confirmed(sitting):
    bench = sitting(factor=LOAD)
    bench.reach_recording("10")
    bench.campaign.stop()
    bench.campaign.enable("tester")
    bench.until(lambda: bench.campaign.procedure.prompt, obey=False)
    for _ in range(20):
        bench.turn()
    assert (headline(bench.status)[0], bench.closed) == ("Set the load", set())


def test_each_position_is_a_mounting_and_a_redone_run_moves_back_with_a_new_reference(sitting, tmp_path):
    bench = sitting(factor=POSITION, rounds=1)
    bench.collect()
    assert [prompt.kind for prompt in bench.prompts] == ["level", "level"]
    run = next(run for run in bench.records.kept if (run.mounting, run.label) == (1, "10"))
    bench.campaign.correct("redo", run.number, "tester")
    bench.collect()
    assert f"mount it at position {run.level}" in bench.prompts[-1].text
    last = [(row["label"], row["position"]) for row in manifest(tmp_path) if row["run"] == "mounting3"]
    assert last == [("0", run.level), ("10", run.level)]


def test_a_campaign_resumes_only_with_its_own_levels(sitting, tmp_path):
    bench = sitting(factor=LOAD, board=None)
    assert json.loads((tmp_path / "campaign.jsonl").read_text())["version"] == 2
    plan = bench.campaign.bench
    for factor, cause in ((None, "factor = load, .* have none"), (LOAD | {"levels": LOAD["levels"][::-1]}, "levels")):
        with pytest.raises(InputError, match=cause):
            Records(tmp_path).begin(
                plan.model_copy(update={"factor": factor and Factor(**factor)}), bench.campaign.stream
            )


def test_a_plan_whose_reference_would_use_up_a_level_is_refused():
    settings = load_settings("bench")
    with pytest.raises(InputError, match="must be over 5"):
        check_plan(settings.bench.model_copy(update={"factor": Factor(**LOAD), "windows": 5}), settings.acquisition)


@pytest.mark.parametrize("labels", [["a"], ["a", "A"], ["a", "=1+1"]])
def test_levels_are_two_or_more_plain_and_different_names(labels):
    with pytest.raises(ValidationError):
        Factor(name="load", levels=[{"label": label} for label in labels])
