import subprocess
import sys

import numpy as np
import pytest

from humwatch.daq.errors import InputError
from humwatch.pipeline.diagnosis.learning.training import train
from humwatch.pipeline.diagnosis.methods.registry import METHODS, PAPER_METHODS, Cost, Listing, title_of
from humwatch.pipeline.diagnosis.model import load_model
from humwatch.pipeline.reports.evaluation import evaluation_page, summary_rows

SHARED = """
import numpy as np
from humwatch.pipeline.diagnosis.methods.classifier import Classifier
from humwatch.pipeline.diagnosis.methods.interface import Measurement, Method, Prediction
from humwatch.pipeline.diagnosis.verdict import State, Verdict

def roughness(batch, recipe):
    return [Measurement(np.diff(signals.data).std(axis=1)) for signals in batch]
"""
NEAREST_MEAN = """
def fit(data, recipe):
    present = np.unique(data.classes)
    return {"classes": present, "means": np.array([data.features[data.classes == one].mean() for one in present])}

def predict(arrays, features, recipe):
    return Prediction(arrays["classes"][np.abs(features - arrays["means"]).argmin(axis=1)], features)

METHOD = Classifier(measure=roughness, feature_count=lambda recipe: 1, fit_classes=fit, predict=predict)
"""
CEILING = """
class Ceiling(Method):
    rejection = "Declined"

    def fit(self, data, recipe):
        return {"ceiling": 1.2 * data.features.max(axis=0)}

    def classify(self, arrays, features, recipe):
        return Prediction((features > arrays["ceiling"]).any(axis=1).astype(int), features), np.zeros(len(features))

    def verdicts(self, arrays, measurements, info, channels):
        over = [(each.features > arrays["ceiling"]).any() for each in measurements]
        return [Verdict(State.CHANGED if its else State.HEALTHY) for its in over]

    def explain(self, arrays, measurement, info):
        return arrays

METHOD = Ceiling(measure=roughness, feature_count=lambda recipe: 1)
"""
TWO = {"healthy": 37, "worn": 143}


@pytest.mark.parametrize(
    ("module", "source", "worn", "drawn", "rejection"),
    [
        ("nearest_mean", NEAREST_MEAN, "fault", "point", "Called unknown"),
        ("ceiling", CEILING, "changed", "ceiling", "Declined"),
    ],
    ids=["classifier", "healthy only"],
)
def test_a_new_method_is_one_file_and_one_line(
    evaluate, tone_examples, verdict_of, tmp_path, monkeypatch, module, source, worn, drawn, rejection
):
    (tmp_path / f"{module}.py").write_text(SHARED + source)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(METHODS, "toy", Listing("A toy", module, Cost(weight=3)))

    examples = tone_examples(TWO, windows=12)
    train(examples, "toy").save(tmp_path / "toy.model")
    model, windows = load_model(tmp_path / "toy.model"), [each.window for each in tone_examples(TWO, 1, 1, seed=5)]
    model.warm_up()
    assert (model.method, title_of(model.method), model.cost.weight, model.validated) == ("toy", "A toy", 3, True)
    assert [verdict_of(model, window).state for window in windows] == ["healthy", worn]
    assert np.isfinite(model.explain(windows[0])[drawn]).all()

    score = evaluate(examples, "toy")
    assert score.accuracy == 1 and rejection in dict(summary_rows(score))
    evaluation_page(score, model, "tones").save(tmp_path / "page.html")
    assert "Evaluation of toy" in (tmp_path / "page.html").read_text(encoding="utf-8")

    monkeypatch.delitem(METHODS, "toy")
    with pytest.raises(InputError, match="has no method 'toy'"):
        load_model(tmp_path / "toy.model")


def test_the_costs_and_the_papers_methods(every_model):
    assert [name for name, model in every_model.items() if model.cost.takes_every_core] == ["ceemdan-dpc"]
    assert PAPER_METHODS == ("vmd-mlp", "ceemdan-dpc")


def test_reading_the_registry_imports_nothing_heavy():
    program = "import sys, humwatch.pipeline.diagnosis.methods.registry; print({'numpy', 'pydantic'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"
