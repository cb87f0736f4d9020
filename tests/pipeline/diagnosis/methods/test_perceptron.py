import numpy as np
import pytest
from sklearn.neural_network import MLPClassifier

from humwatch.pipeline.diagnosis.methods.perceptron import TRAINING_STEPS, WEIGHT_DECAY, fit_perceptron


@pytest.mark.parametrize("kinds", [2, 4])
def test_it_finds_the_network_that_scikit_learn_finds(kinds):
    classes = np.arange(60) % kinds
    points = np.random.default_rng(0).normal(classes[:, None], 0.3, (60, 3))
    ours = fit_perceptron(points, classes, 3, seed=5)
    theirs = MLPClassifier((3,), "tanh", solver="lbfgs", alpha=WEIGHT_DECAY, max_iter=TRAINING_STEPS, random_state=5)
    odds = np.exp(np.tanh(points @ ours.hidden[:-1] + ours.hidden[-1]) @ ours.output[:-1] + ours.output[-1])
    assert ours.loss == pytest.approx(theirs.fit(points, classes).loss_, rel=1e-3)
    assert odds / odds.sum(axis=1, keepdims=True) == pytest.approx(theirs.predict_proba(points), abs=0.01)
