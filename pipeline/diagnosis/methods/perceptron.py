"""Fits one tanh layer under softmax and cross-entropy, by L-BFGS.

It is the fit of scikit-learn's `MLPClassifier`, from the same start. That spends most of its time on overhead when
the network is this small.
"""

from typing import NamedTuple

import numpy as np

from humwatch.pipeline.diagnosis.features.signals import Floats
from humwatch.pipeline.diagnosis.methods.interface import Integers

WEIGHT_DECAY = 0.1
# On separable classes the loss falls for a long time, and to no purpose.
TRAINING_STEPS = 300
FLAT_GRADIENT = 1e-4


class Perceptron(NamedTuple):
    """A layer is shaped (inputs + 1, units), with the biases last."""

    hidden: Floats
    output: Floats
    loss: float


def fit_perceptron(points: Floats, classes: Integers, units: int, seed: int) -> Perceptron:
    """`classes` count from 0, and each is present. There is an output for each."""
    from scipy.optimize import fmin_l_bfgs_b

    (rows, width), kinds = points.shape, int(classes.max()) + 1
    # Two classes need one output, against a constant zero.
    constant = int(kinds == 2)
    shapes, random = ((width + 1, units), (units + 1, kinds - constant)), np.random.RandomState(seed)
    start = np.concatenate([random.uniform(-1, 1, a * b) * np.sqrt(6 / (a - 1 + b)) for a, b in shapes])
    decay = np.concatenate([np.arange(a * b) < (a - 1) * b for a, b in shapes]) * WEIGHT_DECAY

    def layers(weights: Floats) -> tuple[Floats, Floats]:
        return weights[: (width + 1) * units].reshape(shapes[0]), weights[(width + 1) * units :].reshape(shapes[1])

    # With a column for each point, every step runs along long rows.
    inputs, active, scores = np.ones((width + 1, rows)), np.ones((units + 1, rows)), np.zeros((kinds, rows))
    inputs[:-1], targets = points.T, (classes == np.arange(kinds)[:, None]).astype(float)

    def loss_and_gradient(weights: Floats) -> tuple[float, Floats]:
        hidden, output = layers(weights)
        levels = np.tanh(hidden.T @ inputs, out=active[:-1])
        np.matmul(output.T, active, out=scores[constant:])
        lowered = scores - scores.max(axis=0)
        totals = (odds := np.exp(lowered)).sum(axis=0)
        errors = (odds / totals - targets)[constant:]
        passed_back = (output[:-1] @ errors) * (1 - levels * levels)
        pull = decay * weights
        loss = np.log(totals).sum() - np.vdot(lowered, targets) + pull @ weights / 2
        return loss / rows, (np.concatenate([inputs @ passed_back.T, active @ errors.T], axis=None) + pull) / rows

    weights, loss, _ = fmin_l_bfgs_b(loss_and_gradient, start, pgtol=FLAT_GRADIENT, maxiter=TRAINING_STEPS)
    hidden, output = layers(weights)
    return Perceptron(hidden, np.pad(output, ((0, 0), (constant, 0))), loss)
