import pickle
from dataclasses import replace

import numpy as np
import pytest

from humwatch.daq.errors import InputError
from humwatch.daq.stream import Channel
from humwatch.pipeline.batch.executor.base import on_threads
from humwatch.pipeline.diagnosis.learning import training
from humwatch.pipeline.diagnosis.learning.examples import Example
from humwatch.pipeline.diagnosis.learning.training import train
from humwatch.pipeline.diagnosis.methods.registry import METHODS, method_named
from humwatch.pipeline.diagnosis.methods.settings import TrainingSettings

TWO = {"healthy": 37, "worn": 143}
QUICK = TrainingSettings(ceemdan_dpc={"trials": 2}, vmd_mlp={"restarts": 1})


def test_labels_that_only_the_run_gives_away_score_well_on_the_random_split_alone(evaluate, tone_examples):
    examples = [
        Example(each.window, "ab"[run % 2], f"run{run}")
        for run in range(6)
        for each in tone_examples({"": 40 + 70 * run}, runs=1, windows=10, seed=run)
    ]
    score = evaluate(examples, "spectral")
    assert score.random_split_accuracy > 0.9 and score.accuracy < 0.7


def test_one_run_per_class_is_not_validated_and_still_judges(tone_examples, verdict_of):
    model = train([replace(each, run=each.label) for each in tone_examples(TWO)], "spectral")
    assert (model.validated, model.info.score.accuracy) == (False, None)
    assert model.score_text.startswith("Not validated")
    assert [verdict_of(model, each.window).label for each in tone_examples(TWO, 1, 1, seed=5)] == list(TWO)


def test_one_class_with_a_single_run_spoils_the_validation(evaluate, tone_examples):
    score = evaluate(tone_examples(TWO) + tone_examples({"rare": 300}, runs=1), "spectral")
    assert (score.validated, score.untested_classes, score.accuracy) == (False, ("rare",), 1)


def test_the_score_counts_each_kind_of_mistake(evaluate, tone_examples):
    examples = tone_examples({"0": 37, "5": 143, "20": 300}, runs=5, windows=10)
    examples[0], examples[-1] = replace(examples[0], label="20"), replace(examples[-1], label="0")
    score = evaluate(examples, "spectral")
    assert score.confusion == [[49, 0, 1], [0, 50, 0], [1, 0, 49]]
    assert (str(score.healthy_false_alarms), str(score.faults_called_healthy)) == ("1 of 50 (2.0%)", "1 of 100 (1.0%)")
    assert score.text.startswith("Missed faults 1 of 100 (1.0%); false alarms 1 of 50 (2.0%); ")
    assert score.class_error == pytest.approx(40 / 150)


def test_auto_chooses_inside_each_fold_without_seeing_it(tone_examples):
    table = training.measure(tone_examples(TWO, runs=4, windows=4), "auto", settings=QUICK)
    random = np.random.default_rng(0)
    # Spoil `spectral` on the first run alone: only the fold that hides that run can still believe in it.
    table.features["spectral"][:8] = table.features["spectral"][:8][::-1]
    table.features["ceemdan-dpc"][:] = random.normal(size=table.features["ceemdan-dpc"].shape)
    score = training.validate(table, "auto").score
    assert score.method_by_fold == ("spectral", "vmd-mlp", "vmd-mlp", "vmd-mlp")
    assert (score.chosen_method, score.accuracy_by_method["vmd-mlp"], score.accuracy) == ("vmd-mlp", 1, 0.75)


def test_auto_chooses_by_balanced_accuracy(tone_examples):
    examples = tone_examples({"healthy": 37}, windows=40) + tone_examples({"worn": 143}, windows=4)
    table, random = training.measure(examples, "auto", settings=QUICK), np.random.default_rng(0)
    # `spectral` takes 3 of the 12 faults for healthy, and `vmd-mlp` 5 of the 120 healthy windows for faults.
    table.features["spectral"][120::4] = table.features["spectral"][:3]
    table.features["vmd-mlp"][:120:24] = table.features["vmd-mlp"][120:125]
    table.features["ceemdan-dpc"][:] = random.normal(size=table.features["ceemdan-dpc"].shape)
    score = training.validate(table, "auto").score
    assert score.accuracy_by_method["spectral"] > score.accuracy_by_method["vmd-mlp"]
    assert score.chosen_method == "vmd-mlp"


def test_the_same_data_gives_the_same_model_on_any_executor(tone_examples):
    examples = tone_examples(TWO)
    alone = train(iter(examples), "vmd-mlp", settings=QUICK)
    assert train(pickle.loads(pickle.dumps(examples)), "vmd-mlp", settings=QUICK, map_tasks=on_threads).id == alone.id
    measures = [method_named(name).measure for name in METHODS]
    assert pickle.loads(pickle.dumps(measures)) == measures
    assert train(examples[1:], "vmd-mlp", settings=QUICK).info.data_hashes["run0"] != alone.info.data_hashes["run0"]


def test_gated_windows_are_counted_and_not_learned(tone_examples, window_of):
    flat = Example(window_of(np.zeros(1000)), "worn", "run0")
    info = train([flat, *tone_examples(TWO)], "spectral").info
    assert (info.windows, info.gated) == (36, {"flat": 1})
    with pytest.raises(InputError, match=r"every window labelled dead \(1 flat\)"):
        train([*tone_examples(TWO), replace(flat, label="dead")], "spectral")


def renamed(examples, window_of, names_by_run):
    """Two channels: the example's signal in the one whose name ends in DE or a, and noise in the other."""
    random = np.random.default_rng(0)
    for each in examples:
        names = names_by_run[int(each.run[-1])]
        rows = [each.window.data[0] if name.endswith(("DE", "a")) else random.normal(size=1000) for name in names]
        yield replace(each, window=window_of(rows, names))


@pytest.mark.parametrize(
    ("names_by_run", "selectors"),
    [
        ([["X105_DE", "X105_FE"], ["X115_FE", "X115_DE"]], ("X*_DE", "X*_FE")),
        ([["a", "b"], ["B", "a"]], ("a", "b")),
        ([["monday_a", "monday_b"], ["friday_a", "friday_b"]], ("*_a", "*_b")),
    ],
)
def test_channels_are_matched_across_files(tone_examples, window_of, names_by_run, selectors):
    model = train(renamed(tone_examples(TWO, runs=2), window_of, names_by_run), "spectral")
    assert (model.info.selectors, model.info.score.accuracy) == (selectors, 1)


def test_a_glob_binds_by_name_and_not_by_column(tone_examples, window_of, verdict_of):
    def examples(*names_by_run, **options):
        return list(renamed(tone_examples(TWO, runs=len(names_by_run), **options), window_of, names_by_run))

    settings = TrainingSettings(channels=("acc*",))
    model = train(examples(["acc_a", "acc_b"], ["acc_b", "acc_a"]), "spectral", settings=settings)
    assert model.info.score.accuracy == 1
    for names in (["acc_a", "acc_b"], ["acc_b", "acc_a"], ["acc7_b", "acc7_a"]):
        assert [verdict_of(model, each.window).label for each in examples(names, windows=1, seed=4)] == list(TWO)
    with pytest.raises(InputError, match="channels acc_a, acc_b, and this signal has acc_b, acc_c"):
        verdict_of(model, examples(["acc_b", "acc_c"])[0].window)
    with pytest.raises(InputError, match=r"channels acc_a, acc_b, .* has acc_b, acc_c"):
        train(examples(["acc_a", "acc_b"], ["acc_b", "acc_c"]), "spectral", settings=settings)


@pytest.mark.parametrize("role", ["current", "voltage", "temperature"])
def test_a_supply_channel_binds_by_name_and_not_by_column(tone_examples, window_of, verdict_of, role):
    def supplied(example, names):
        rows = [np.full(1000, {"p1": 20, "p2": 90}[name]) for name in names]
        channels = ["x", *(Channel(name, "", role) for name in names)]
        return replace(example, window=window_of([example.window.data[0], *rows], channels))

    examples = tone_examples(TWO)
    model = train([supplied(each, ["p1", "p2"]) for each in examples], "baseline")
    assert verdict_of(model, supplied(examples[0], ["p2", "p1"]).window).state == "healthy"
    with pytest.raises(InputError, match=f"the {role} channel p1, and this signal has p2"):
        verdict_of(model, supplied(examples[0], ["p2"]).window)


def test_a_copy_of_a_recording_is_no_second_run(tone_examples, caplog):
    examples = tone_examples(TWO, runs=1)
    model = train(examples + [replace(each, run="copy") for each in examples], "spectral")
    assert (model.validated, model.info.runs, model.info.windows) == (False, 1, 12)
    assert "12 windows of copy are copies" in caplog.text


def test_the_spellings_of_a_number_are_one_class(tone_examples):
    examples = tone_examples({"00": 37, "05": 143}) + tone_examples({"0": 37, "5": 143, "5.0": 143}, seed=1)
    info = train(examples, "spectral").info
    assert (info.classes, info.healthy) == (("00", "05"), "00")


def test_channels_that_cannot_be_matched_are_not_guessed(tone_examples, window_of):
    with pytest.raises(InputError, match="name their channels differently"):
        train(renamed(tone_examples(TWO, runs=2), window_of, [["a", "b"], ["left", "right"]]), "spectral")


@pytest.mark.parametrize(
    ("other", "cause"),
    [({"rate": 500}, "1000 S/s.*500 S/s"), ({"unit": "V"}, "x in g.*x in V")],
)
def test_recordings_that_differ_are_refused(tone_examples, other, cause):
    with pytest.raises(InputError, match=cause):
        train(tone_examples(TWO) + tone_examples(TWO, **other), "spectral")


@pytest.mark.parametrize(
    ("labels", "method", "cause"),
    [
        ({}, "spectral", "no windows"),
        (TWO, "svm", "must be one of auto"),
        ({"healthy": 37}, "spectral", "use --method baseline"),
        ({"a": 37, "b": 143}, "baseline", "with --healthy"),
    ],
)
def test_what_cannot_be_learned_is_explained(tone_examples, labels, method, cause):
    with pytest.raises(InputError, match=cause):
        train(tone_examples(labels), method)


def test_one_window_of_each_class_is_enough_to_finish(tone_examples):
    assert not train(tone_examples(TWO, runs=1, windows=1), "auto", settings=QUICK).validated


def test_a_baseline_is_evaluated_as_healthy_against_changed(evaluate, tone_examples):
    score = evaluate(tone_examples(TWO, windows=10), "baseline")
    assert (score.classes, score.confusion) == (("healthy", "changed"), [[30, 0], [0, 30]])
