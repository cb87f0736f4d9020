import base64
import csv
import json
import re

import numpy as np
import pytest

from humwatch.api.training import training_settings
from humwatch.cli.training_options import changed_settings
from humwatch.daq.files.options import ReadOptions
from humwatch.daq.recording.writer import write_recording
from humwatch.daq.stream import Channel, Chunk, Stream
from humwatch.pipeline.diagnosis.learning.examples import examples_of
from humwatch.pipeline.diagnosis.learning.manifest import read_manifest
from humwatch.pipeline.diagnosis.learning.training import measure, validate

LABELS = ("healthy", "=<b>$loose$</b>")
QUICK = ["ceemdan_dpc.trials=2", "vmd_mlp.restarts=1"]


@pytest.fixture(scope="module")
def studied(cli, tmp_path_factory):
    """Classes so alike that the methods make mistakes."""
    folder, random, rows = tmp_path_factory.mktemp("study"), np.random.default_rng(0), ["path,label,run"]
    for run in range(2):
        for number, label in enumerate(LABELS):
            samples = (1 + 0.07 * number) * np.sin(np.arange(2000) * (0.3 + 0.02 * number)) + random.normal(
                0, 0.3, 2000
            )
            stream = Stream("simulated", True, 250, 250, (Channel("<i>x", "g"),))
            write_recording(folder / f"{run}{number}.tdms", [Chunk(stream, 0, samples[None].astype(np.float32))])
            rows.append(f"{run}{number}.tdms,{label},{run}")
    (folder / "manifest.csv").write_text("\n".join(rows))
    done = cli("study", "manifest.csv", "--json", *(f"--set={change}" for change in QUICK), cwd=folder)
    return folder, json.loads(done.stdout)


def sheet(folder, name):
    return list(csv.DictReader((folder / "study" / name).read_text(encoding="utf-8").splitlines()))


def test_every_trial_is_scored_on_every_split(studied):
    folder, answer = studied
    scores = sheet(folder, "scores.csv")
    assert [{key: str(value) for key, value in row.items()} for row in answer["scores"]] == [
        {key: row[key] for key in answer["scores"][0]} for row in scores
    ]
    for split, windows, trials in (
        ("random split", 6, 42 + 108),
        ("runs held out", 32, 42 + 108),
        ("clustered together", 32, 36),
    ):
        its = [row for row in scores if row["split"] == split]
        assert len({tuple(row.values())[:6] for row in its}) == len(its) == trials
        assert {int(row["windows"]) for row in its} == {windows}
    assert sum(int(row["windows"]) for row in sheet(folder, "confusion.csv") if row["true"] != row["named"]) == sum(
        int(row["errors"]) for row in scores
    )
    assert len(sheet(folder, "indicators.csv")) == 3 * 16 * 4


@pytest.mark.parametrize(
    "trial",
    [
        ("vmd-mlp", "VMD", "energy + kurtosis", "MLP", True, False),
        ("ceemdan-dpc", "CEEMDAN", "MDE", "DPC, as the monitor", True, False),
    ],
)
def test_the_monitors_methods_score_as_evaluate_scores_them(studied, trial):
    folder, answer = studied
    examples = examples_of(read_manifest(folder), ReadOptions())
    table = measure(examples, trial[0], settings=training_settings("fast", (), changed_settings(QUICK)))
    score = validate(table, trial[0]).score
    found = {row["split"]: row["accuracy"] for row in answer["scores"] if tuple(row.values())[:6] == trial}
    assert found == pytest.approx({"runs held out": score.accuracy, "random split": score.random_split_accuracy})
    assert score.accuracy < 1


def test_simulated_data_says_so_everywhere_and_labels_stay_text(studied):
    folder, answer = studied
    page = (folder / answer["report"]).read_text(encoding="utf-8")
    sources = re.findall(r'(?:src|href)="([^"]*)"', page)
    assert len(sources) == 12 and all(source.startswith("data:image/svg+xml;base64,") for source in sources)
    # The last is the paper's test signal, which is no part of the data.
    assert all(b"SIMULATED DATA" in base64.b64decode(source.partition(",")[2]) for source in sources[:-1])
    assert answer["simulated"] and all(title.endswith("(simulated)") for title in re.findall("<h2>(.*)</h2>", page))
    for name in ("scores.csv", "confusion.csv", "indicators.csv", "correlations.csv"):
        assert {row["simulated"] for row in sheet(folder, name)} == {"True"}
    assert "&lt;b&gt;$loose$" in page and "<b>$loose" not in page and "<i>" not in page
    assert {row["true"] for row in sheet(folder, "confusion.csv")} == {"healthy", f"'{LABELS[1]}"}


def test_one_class_is_refused_and_leaves_nothing(cli, tmp_path):
    (tmp_path / "a.wav").touch()
    (tmp_path / "manifest.csv").write_text("path,label,run\na.wav,0,1")
    assert "two classes or more" in cli("study", "manifest.csv", cwd=tmp_path, status=2).stderr
    assert not (tmp_path / "study").exists()
