"""Ways of writing a network that courses teach, and the slips that go with them."""

import numpy as np
import pytest

from harness.checking.losses import loss_signs
from harness.checking.trace import Trace

ONES_COLUMN = """
import numpy as np
generator = np.random.default_rng(0)
x, y = np.array([[0, 0], [0, 1], [1, 0], [1, 1.0]]), np.array([[0], [1], [1], [0.0]])
lower, upper = generator.normal(size=(3, 4)), generator.normal(size=(5, 1))
lower_speed, upper_speed = 0 * lower, 0 * upper
def with_ones(a):
    return np.hstack([a, np.ones((len(a), 1))])
for epoch in range(500):
    middle = 1 / (1 + np.exp(-with_ones(x) @ lower))
    p = 1 / (1 + np.exp(-with_ones(middle) @ upper))
    loss = -np.mean(y * np.log(p) + (1 - y) * np.log(1 - p))
    below = ((p - y) @ upper.T)[:, :-1] * middle * (1 - middle)
    lower_slope, upper_slope = with_ones(x).T @ below, with_ones(middle).T @ (p - y)
    lower_slope[:-1] += {decay} * lower[:-1]
    upper_slope[:-1] += {decay} * upper[:-1]
    lower_speed = {momentum} * lower_speed - 0.1 * lower_slope
    upper_speed = {momentum} * upper_speed - 0.1 * upper_slope
    lower += lower_speed
    upper += upper_speed
"""

SOFTMAX = """
import numpy as np
generator = np.random.default_rng(2)
x, y = generator.normal(size=(30, 4)), np.eye(3)[generator.integers(3, size=30)]
lower, upper = generator.normal(size=(4, 5)), generator.normal(size=(5, 3))
shift, offset = np.zeros(5), np.zeros(3)
for epoch in range(500):
    middle = np.maximum(np.dot(x, lower) + shift, 0)
    scores = np.exp(middle @ upper + offset)
    p = scores / scores.sum(1, keepdims=True)
    loss = -np.sum(y * np.log(p))
    delta = (p - y) / len(x)
    below = delta @ upper.T * (middle > 0)
    upper -= 0.1 * (middle.T @ delta + 0.01 * upper)
    offset -= 0.1 * delta.sum(0)
    lower -= 0.1 * (np.dot(x.T, below) + 0.01 * lower)
    shift -= 0.1 * below.sum(0)
"""


@pytest.mark.parametrize(("decay", "momentum"), [(0.04, 0), (0, 0.9), (0.04, 0.9)])
def test_a_truth_table_with_a_column_of_ones(check, decay, momentum):
    result = check(ONES_COLUMN.format(decay=decay, momentum=momentum))
    assert (result.verdict, result.network[:5]) == ("correct", "2-4-1")


def test_a_truth_table_summed_row_by_row_with_decay(check):
    source = """
import numpy as np
generator = np.random.default_rng(72)
x, y = np.array([[0, 0], [0, 1], [1, 0], [1, 1.0]]), np.array([[0], [1], [1], [0.0]])
lower, upper = generator.normal(size=(2, 3)), generator.normal(size=(3, 1))
def slopes(x, y):
    middle = np.tanh(x @ lower)
    delta = 1 / (1 + np.exp(-middle @ upper)) - y
    return x.T @ (delta @ upper.T * (1 - middle**2)), middle.T @ delta
for epoch in range(500):
    below, above = map(sum, zip(*map(slopes, x[:, None], y[:, None])))
    lower, upper = lower - 0.1 * (below + 0.04 * lower), upper - 0.1 * (above + 0.04 * upper)
"""
    assert check(source).verdict == "correct"


def test_biases_summed_to_one_number_under_softmax(check):
    result = check(SOFTMAX.replace(".sum(0)", ".sum()"))
    assert (result.faults, result.wrong_layers) == (["bias-gradient"], [1, 2])


def test_a_sigmoids_slope_for_a_softmax_is_wrong(check):
    assert check(SOFTMAX.replace("(p - y) /", "(p - y) * p * (1 - p) /")).verdict == "wrong"


def test_inputs_may_stay_in_a_dataframe(check):
    source = SOFTMAX.replace("for epoch", "import pandas\nx = pandas.DataFrame(x)\nfor epoch")
    assert check(source).verdict == "correct"


def test_activations_that_start_with_zeros_are_not_taken_for_stored_ones(check):
    result = check(
        SOFTMAX.replace(
            "for epoch", "x[:2] = 0\nshift -= 0.5\nmiddle = np.maximum(x @ lower + shift, 0) / 2\nfor epoch"
        )
    )
    assert (result.verdict, result.network[:5]) == ("correct", "4-5-3")


def test_the_first_row_may_leave_every_relu_dead(check):
    result = check(
        SOFTMAX.replace("for epoch", "x[0] = 0.001\nshift -= generator.uniform(0.5, 1, 5)\nfor epoch")
    )
    assert (result.verdict, result.network[:5]) == ("correct", "4-5-3")


def test_the_weights_line_is_not_mistaken_for_the_biases(check):
    source = SOFTMAX.replace("generator.normal(size=(30, 4))", "np.array([[1.0, 0.5, 0.2, 0.7]])")
    source = source.replace("size=30", "size=1").replace("0.01", "0").replace("upper.T *", "upper.T * 2 *")
    assert "lower -= " in check(source).updated_at[1]


def test_a_statistic_of_the_predictions_is_not_taken_for_the_targets(check):
    assert (
        check(SOFTMAX.replace("    delta =", "    spread = p - p.mean(0)\n    delta =")).verdict == "correct"
    )


def test_a_bias_that_a_softmaxs_units_share_is_no_fault(check):
    shared = SOFTMAX.replace("np.zeros(3)", "np.zeros(1)").replace("delta.sum(0)", "delta.sum()")
    assert check(shared.replace(" * (middle > 0)", "")).faults == ["missing-slope"]


def test_named_scalars_that_fit_another_way_at_each_step_are_not_called_wrong(check):
    source = """
import math, random
random.seed(238)
lr = 0.5
w1, w2, w3, w4, w5, w6 = (random.uniform(-0.01, 0.01) for _ in range(6))
b1 = b2 = b3 = 0.0
def squash(z):
    return 1 / (1 + math.exp(-z))
for epoch in range(200):
    total = 0
    for x, y in zip([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]):
        x1, x2 = x
        h1, h2 = squash(w1 * x1 + w2 * x2 + b1), squash(w3 * x1 + w4 * x2 + b2)
        p = squash(w5 * h1 + w6 * h2 + b3)
        total += (p - y) ** 2
        d = (p - y) * p * (1 - p)
        e1, e2 = d * w5, d * w6
        d1, d2 = e1 * (h1 * (1 - h1)), e2 * (h2 * (1 - h2))
        w5, w6, b3 = w5 - lr * (d * h1), w6 - lr * (d * h2), b3 - lr * d
        w1, w2, b1 = w1 - lr * (d1 * x1), w2 - lr * (d1 * x2), b1 - lr * d1
        w3, w4, b2 = w3 - lr * (d2 * x1), w4 - lr * (d2 * x2), b2 - lr * d2
"""
    assert check(source).verdict in ("correct", "inconclusive")


def test_the_update_of_a_zero_bias_beside_a_dead_unit_is_no_sign_of_a_squared_loss():
    update = Trace(scalars=[0.0293], differences=[(np.zeros(2), np.array([0, 0.0293]))])
    assert loss_signs(update, np.array([0, 1])) == set()
