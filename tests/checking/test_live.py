from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import jax
import numpy as np
import pytest
from sklearn.neural_network import MLPClassifier, MLPRegressor

import harness
from harness.testing import assert_backprop

X = np.random.default_rng(0).normal(size=(12, 4))
PLAIN = {"solver": "sgd", "momentum": 0, "random_state": 0, "learning_rate_init": 0.05}


def test_scikit_learns_regressor_is_correct_and_left_as_it_was():
    model = MLPRegressor(hidden_layer_sizes=(5, 3), activation="logistic", **PLAIN).partial_fit(
        X, X[:, :2] ** 2
    )
    before = model.predict(X)
    assert_backprop(model, model.partial_fit, model.predict, X, X[:, :2] ** 2)
    np.testing.assert_array_equal(model.predict(X), before)


@pytest.mark.parametrize(
    ("classes", "options", "verdict"),
    [(3, PLAIN, "correct"), (2, PLAIN, "correct"), (3, {"random_state": 0}, "inconclusive")],
)
def test_scikit_learns_classifier(classes, options, verdict):
    y = np.arange(12) % classes
    model = MLPClassifier(hidden_layer_sizes=(5,), **options).partial_fit(X, y, classes=range(classes))
    assert harness.check_object(model, model.partial_fit, model.predict_proba, X, y).verdict == verdict
    assert np.isfinite(model.partial_fit(X, y).predict_proba(X)).all()


class Forgetful:
    def __init__(self):
        self.into, self.out = np.zeros((3, 4)), np.zeros((2, 3))

    def predict(self, columns):
        self.inside = np.tanh(self.into @ columns)
        return self.out @ self.inside

    def learn(self, columns, wanted):
        miss = self.predict(columns) - wanted
        self.into, self.out = (
            self.into - 0.01 * self.out.T @ miss @ columns.T,
            self.out - 0.01 * miss @ self.inside.T,
        )


def test_a_faulty_object_with_zero_weights():
    model = Forgetful()
    with pytest.raises(AssertionError, match="missing-slope in layer 1"):
        assert_backprop(model, model.learn, model.predict, X.T, X.T[:2])
    assert not model.into.any()


@dataclass(frozen=True)
class Frozen:
    @cached_property
    def rate(self):
        return 0.01


class Keeper:
    """Keeps its latest inputs, as most hand-written layers do, and a log."""

    def __init__(self):
        self.generator = np.random.default_rng(0)
        self.weights, self.losses = self.generator.normal(size=(4, 1)), []
        self.counts, self.settings = Counter("aab"), Frozen()
        self.key = jax.random.PRNGKey(0)

    def predict(self, x):
        self.x = x
        return x @ self.weights

    def learn(self, x, y):
        self.miss = self.predict(x) - y
        self.losses.append(self.generator.random())
        self.weights = self.weights - self.settings.rate * self.x.T @ self.miss


@pytest.mark.parametrize("earlier", [slice(6, 12), slice(7, 8)])
def test_a_model_that_keeps_its_inputs_is_put_back_and_the_callers_data_is_untouched(earlier):
    model, x = Keeper(), X.copy()
    model.predict(x[earlier])
    before = dict(vars(model))
    assert_backprop(model, model.learn, model.predict, x[:6], x[:6, :1] ** 2)
    np.testing.assert_array_equal(x, X)
    assert {name: id(value) for name, value in vars(model).items()} == {n: id(v) for n, v in before.items()}
    np.testing.assert_array_equal(model.weights, Keeper().weights)
    assert (model.losses, model.generator.random()) == ([], Keeper().generator.random())
    assert (model.counts, vars(model.settings)) == (Counter("aab"), {})


def test_adams_moments_are_not_taken_for_layers():
    x = np.random.default_rng(0).normal(size=(10, 3))
    model = MLPRegressor(hidden_layer_sizes=[4], random_state=2).partial_fit(x, y := x[:, 0] * x[:, 1])
    found = harness.check_object(model, model.partial_fit, model.predict, x, y)
    assert (found.verdict, found.network[:6]) == ("inconclusive", "3-4-1,")


def test_the_round_loss_of_tiny_weights_is_not_taken_for_a_reported_one():
    generator = np.random.default_rng(0)
    model = [1e-4 * generator.normal(size=(4, 3)), 1e-4 * generator.normal(size=(3, 1)), np.zeros(1)]

    def predict(x):
        return 1 / (1 + np.exp(-np.tanh(x @ model[0]) @ model[1] - model[2]))

    def learn(x, y):  # by cross-entropy; at the start the bias's gradient is half the mean squared error
        hidden, p = np.tanh(x @ model[0]), predict(x)
        delta = (p - y) / len(x)
        gradients = [x.T @ (delta @ model[1].T * (1 - hidden**2)), hidden.T @ delta, delta.sum(axis=0)]
        for tensor, gradient in zip(model, gradients, strict=True):
            tensor -= 0.1 * gradient

    assert_backprop(model, learn, predict, X[:8], 1.0 * (np.arange(8) % 3 == 0)[:, None])


@pytest.mark.parametrize(
    ("outputs", "descended", "stated", "verdict"),
    [
        (1, "squared", "half-squared", "correct"),
        (1, "squared", "binary-cross-entropy", "inconclusive"),
        (1, "binary-cross-entropy", "categorical-cross-entropy", "correct"),
        (2, "binary-cross-entropy", "categorical-cross-entropy", "inconclusive"),
    ],
)
def test_a_stated_loss_is_never_passed_over(outputs, descended, stated, verdict):
    w = [np.random.default_rng(1).normal(size=(4, outputs))]

    def forward(x):
        return x @ w[0] if descended == "squared" else 1 / (1 + np.exp(-x @ w[0]))

    def step(x, y):
        w[0] -= 0.05 * x.T @ (forward(x) - y)

    assert (
        harness.check_object(w, step, forward, X, 1.0 * (X[:, :outputs] > 0), loss=stated).verdict == verdict
    )
