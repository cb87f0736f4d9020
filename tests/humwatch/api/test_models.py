import csv
import json
import subprocess
import sys

import numpy as np
import pytest

import humwatch
from humwatch.cli.app import app


def run(capsys, *arguments):
    app([*map(str, arguments)], standalone_mode=False)
    return capsys.readouterr().out


def test_python_and_the_command_line_agree(three_classes, command, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("humwatch.cli.app.log_to_stderr", lambda: None)
    d = humwatch.simulate(three_classes, tmp_path, runs=2, windows=4)
    model = humwatch.train(d, method="spectral")
    trained = json.loads(run(capsys, "train", tmp_path, "--method", "spectral", "-o", tmp_path / "m.model", "--json"))
    in_memory = humwatch.train(humwatch.simulate(three_classes, runs=2, windows=4), "spectral")
    assert trained["id"] == model.id == in_memory.id and model.score.severity_unit == "turns"

    evaluation = humwatch.evaluate(d, "spectral")
    options = "--method", "spectral", "--json", "--predictions", tmp_path / "theirs.csv"
    assert run(capsys, "evaluate", tmp_path, *options).strip() == evaluation.model_dump_json()
    evaluation.to_csv(tmp_path / "ours.csv")
    assert (tmp_path / "ours.csv").read_bytes() == (tmp_path / "theirs.csv").read_bytes()

    frozen = run(capsys, "evaluate", tmp_path, "--model", tmp_path / "m.model")
    assert frozen.strip() == repr(humwatch.evaluate(d, model=model)) and "OWN TRAINING DATA" in frozen

    files = list(dict.fromkeys(d.to_dict()["file"]))
    printed = run(capsys, "analyze", *files, "--model", tmp_path / "m.model", "--json").splitlines()
    analysis = humwatch.analyze(files, tmp_path / "m.model")
    assert printed == [result.as_json(file=file) for result, file in zip(analysis, analysis.files, strict=True)]
    assert list(model.analyze(d)) == list(analysis)
    assert [result.verdict for result in model.analyze(d.X)] == [result.verdict for result in analysis]
    whole = humwatch.read(files[1])
    for signal in (whole, whole.data):
        assert [its.verdict for its in humwatch.analyze(signal, model)] == [its.verdict for its in analysis[4:8]]
    assert analysis.to_polars()["severity"].to_list() == [result.details.get("severity") for result in analysis]


def test_a_model_that_does_not_read_the_current_takes_the_array_with_or_without_it(bench_models, three_classes):
    model, d = humwatch.load_model(bench_models["vmd-mlp"]), humwatch.simulate(three_classes, runs=1, windows=1, seed=9)
    shuffled = model.predict(d.X[:, ::-1], channels=d.channels[::-1])
    assert model.predict(d.X).tolist() == model.predict(d.X[:, :3]).tolist() == shuffled.tolist() == ["0", "15", "30"]


def test_predict_gives_a_state_where_there_is_no_label(tones, tone_model):
    X = tones({"healthy": 37, "worn": 143, "new": 310, "dead": 37, "holed": 37}, runs=1, windows=1, seed=1).X
    X[3], X[4, 0, 7] = 0, np.nan
    assert tone_model.predict(X).tolist() == ["healthy", "worn", "unknown", "cannot_assess", "cannot_assess"]
    assert tone_model.predict(X[1].tolist()).tolist() == ["worn"]
    assert "spectral: 1 cannot_assess (flat)" in repr(tone_model.analyze(X))


@pytest.mark.parametrize(
    ("shape", "options", "words"),
    [
        ((3, 500, 2), {}, "transposed"),
        ((3, 2, 1000), {}, "windows of 500 samples: 0.5 s at 1000 S/s"),
        ((3, 2, 500), {"rate": 2000}, "trained on 1000 S/s, and rate is 2000"),
        ((3, 4, 500), {}, r"4 channel\(s\), and the spectral model takes 2 \(ch1, ch2\)"),
        ((3, 2, 500), {"channels": ["a", "b"]}, "trained on the channels ch1, ch2"),
        ((0, 2, 500), {}, "shape"),
    ],
)
def test_predict_names_what_does_not_fit(tone_model, shape, options, words):
    with pytest.raises(humwatch.InputError, match=words):
        tone_model.predict(np.ones(shape), **options)


def test_a_model_of_arrays_fits_a_file_of_them_and_is_never_saved_over_anything(tones, tone_model, tmp_path):
    np.save(tmp_path / "worn.npy", np.hstack(tones(runs=1, seed=2).X[4:]))
    tone_model.save(str(tmp_path / "m.model"))
    assert [its.label for its in humwatch.analyze(tmp_path.glob("*.npy"), tmp_path / "m.model", rate=1000)] == [
        "worn"
    ] * 4
    with pytest.raises(humwatch.InputError, match="left alone"):
        tone_model.save(tmp_path / "worn.npy")


def test_a_frozen_model_is_scored_as_it_judges(tones, tone_model):
    d = tones({"Normal": 37, "WORN": 143, "bent": 310}, runs=2, seed=3)
    d.X[0] = 0
    score = humwatch.evaluate(d, model=tone_model)
    assert (score.model, score.validated, score.trained_on.count) == (tone_model.id, True, 0)
    assert (score.classes, score.new_classes, score.gated) == (("bent", "healthy", "worn"), ("bent",), {"flat": 1})
    assert score.confusion[1:] == [[0, 7, 0], [0, 0, 8]] and score.accuracy == pytest.approx(15 / 23)
    assert [its.state for its in score.predictions] == [its.state for its in tone_model.analyze(d)]
    assert "NEW LABELS" in repr(score) and "TRAINING DATA" not in repr(score)


def test_a_frozen_model_knows_its_training_windows_under_any_name(tones, tone_model):
    old, new = tones(windows=10), tones(runs=1, seed=4)
    mixed = humwatch.Dataset(np.vstack([old.X[:3], new.X]), [*old.y[:3], *new.y], rate=1000)
    score = humwatch.evaluate(mixed, model=tone_model)
    assert not score.validated and "OWN TRAINING DATA. The model learned from 3 of 11" in repr(score)


def test_several_healthy_labels_make_one_class(tones):
    labels = {1: 37, 2: 37, 3: 143}
    d, later = tones(labels, windows=5), tones(labels, runs=1, seed=5)
    model = humwatch.train(d, "spectral", healthy=[2, 1])
    assert (model.classes, model.info.healthy) == (("2", "3"), "2")
    assert humwatch.evaluate(later, model=model).confusion == [[8, 0], [0, 4]]
    baseline = humwatch.train(d, "baseline", healthy="1,2")
    assert baseline.info.windows == 30 and humwatch.evaluate(later, model=baseline).confusion[1] == [0, 4]
    assert humwatch.evaluate(d, model=baseline).trained_on.count == 30


def test_a_relative_model_needs_its_reference(tones):
    d, later = tones(windows=10), tones(runs=1, windows=10, seed=6)
    model = humwatch.train(d, "spectral", relative=True)
    with pytest.raises(humwatch.InputError, match="with_reference"):
        model.predict(later.X)
    referenced = model.with_reference(later.X[:5])
    assert set(referenced.predict(later.X[10:])) == {"worn"}
    assert humwatch.evaluate(later, model=referenced).confusion == [[10, 0], [0, 10]]
    reasons = [its.reason for its in humwatch.evaluate(later, model=model).predictions]
    assert reasons[:5] == ["reference"] * 5 and "reference" not in reasons[5:]


def test_predictions_stay_text_and_replace_only_their_own_kind(tones, tmp_path):
    score = humwatch.evaluate(tones({"healthy": 37, "=1+1": 143}), "spectral")
    for _ in range(2):
        score.to_csv(tmp_path / "p.csv")
    rows = list(csv.DictReader((tmp_path / "p.csv").read_text().splitlines()))
    assert len(rows) == 24 and (rows[4]["label"], rows[4]["predicted"]) == ("'=1+1", "'=1+1")
    assert score.to_polars()["right"].mean() == score.accuracy
    (tmp_path / "manifest.csv").write_text("path,label,run\n")
    with pytest.raises(humwatch.InputError, match="left alone"):
        score.to_csv(tmp_path / "manifest.csv")


def test_likely_slips_are_named(tones, tone_model):
    d = tones()
    slips = {
        "humwatch.Dataset": lambda: humwatch.train(d.X, d.y),
        "model=": lambda: humwatch.evaluate(d, tone_model),
        "read already": lambda: humwatch.train(d, rate=1000),
        "leave out the method": lambda: humwatch.evaluate(d, "spectral", model=tone_model),
        "vmd_mlp.mode is not a setting": lambda: humwatch.train(d, settings={"vmd_mlp": {"mode": 3}}),
        "compare them with text": lambda: d[d.y == "Worn"],
        "rate must be a finite number": lambda: humwatch.load_dataset("manifest.csv", rate="6000"),
        "must be a path": lambda: humwatch.load_model(None),
        "transposed": lambda: humwatch.vmd(np.ones((6000, 8)), rate=6000),
    }
    for words, slip in slips.items():
        with pytest.raises(humwatch.InputError, match=words):
            slip()


def test_every_public_name_loads_late_and_is_declared_for_editors():
    import ast
    from importlib.metadata import version
    from pathlib import Path

    imports = [
        node for node in ast.walk(ast.parse(Path(humwatch.__file__).read_text())) if type(node) is ast.ImportFrom
    ]
    declared = {name.asname: node.module for node in imports for name in node.names if name.asname}
    assert declared == {name: getattr(humwatch, name).__module__ for name in humwatch.__all__}
    assert humwatch.__version__ == version("humwatch")
    subprocess.run([sys.executable, "-c", "import sys, humwatch; assert 'numpy' not in sys.modules"], check=True)
