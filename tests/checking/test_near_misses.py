"""Faults that resemble a convention, and right programs that resemble a fault."""

from pathlib import Path

import pytest

PROGRAMS = Path(__file__).parent / "programs"

FROM_ZEROS = """
import numpy as np
generator = np.random.default_rng(1)
x, y = generator.normal(size=(6, 3)), generator.uniform(size=(6, 2))
lower, upper, shift, offset = np.zeros((3, 4)), np.zeros((4, 2)), np.zeros(4), np.zeros(2)
rate, decay = 0.1, 0
for epoch in range(500):
    middle = np.tanh(x @ lower + shift)
    p = 1 / (1 + np.exp(-(middle @ upper + offset)))
    print(np.mean((p - y) ** 2))
    delta = 2 * (p - y) * p * (1 - p) / len(x)
    below = delta @ upper.T * (1 - middle**2)
    upper -= rate * (middle.T @ delta + decay * upper)
    offset -= rate * delta.sum(0)
    lower -= rate * (x.T @ below + decay * lower)
    shift -= rate * below.sum(0)
"""


@pytest.mark.parametrize(
    ("activation", "slope"), [("tanh(", "(1 - middle**2)"), ("maximum(0, ", "(middle > 0)")]
)
def test_a_bias_that_moves_alone_is_not_taken_for_the_network(check, activation, slope):
    source = FROM_ZEROS.replace("tanh(", activation)
    right = check(source.replace("(1 - middle**2)", slope))
    assert (right.verdict, right.network[:5]) == ("correct", "3-4-2")
    assert check(source.replace(" * (1 - middle**2)", "")).faults == ["missing-slope"]


FROM_RANDOM = FROM_ZEROS.replace(
    "np.zeros((3, 4)), np.zeros((4, 2))", "generator.normal(size=(3, 4)), generator.normal(size=(4, 2))"
)
RECTIFIED = FROM_RANDOM.replace("tanh(", "maximum(0, ").replace("(1 - middle**2)", "(middle > 0)")


@pytest.mark.parametrize(
    ("old", "new", "fault", "found", "line"),
    [
        ("lower -= rate", "lower =- rate", "overwritten-weights", "W = - rate * dL/dW", "lower =- "),
        ("shift -= rate", "shift =- rate", "overwritten-weights", "b = - rate * dL/db", "shift =- "),
        ("shift -= rate", "shift += rate", "ascent", "b += rate * dL/db", "shift += "),
    ],
)
def test_a_mistyped_update_is_named_with_its_line(check, old, new, fault, found, line):
    result = check(FROM_RANDOM.replace(old, new))
    assert (result.faults, result.wrong_layers, result.diagnoses[0].found) == ([fault], [1], [found])
    assert line in result.updated_at[1]


@pytest.mark.parametrize(("decay", "verdict"), [(0.5, "correct"), (9, "inconclusive")])
def test_a_decay_that_erases_most_of_the_weights_is_no_convention(check, decay, verdict):
    assert check(FROM_RANDOM.replace("decay = 0.1, 0", f"decay = 0.1, {decay}")).verdict == verdict


@pytest.mark.parametrize(
    ("missing", "message"),
    [(["lower", "shift"], "a layer that never changes"), (["upper"], "3-4-2, but the weights of the last")],
)
def test_a_layer_that_is_never_updated_does_not_pass(check, missing, message):
    source = RECTIFIED
    for name in missing:
        source = source.replace(f"{name} -= ", "_ = ")
    result = check(source)
    assert result.verdict == "inconclusive"
    assert message in result.summary


@pytest.mark.parametrize(
    ("inputs", "verdict"),
    [("np.tanh(x / 2)", "correct"), ("np.clip(x + 0.1, 0, 1)", "correct"), ("(x @ fixed)", "inconclusive")],
)
def test_only_a_product_with_a_fixed_matrix_is_a_frozen_layer(check, inputs, verdict):
    source = FROM_RANDOM.replace("x @ lower", f"{inputs} @ lower").replace("x.T @", f"{inputs}.T @")
    assert (
        check(source.replace("rate, decay =", "fixed = generator.random((3, 3))\nrate, decay =")).verdict
        == verdict
    )


def test_a_running_statistic_is_no_layer(check):
    source = FROM_RANDOM.replace("rate, decay =", "spread = np.eye(3) / 3\nrate, decay =")
    assert check(source + "    spread = 0.9 * spread + 0.1 * x.T @ x\n")


LINE = """
import numpy as np
x = np.array([[1.0], [2], [3]])
y, w, b = 2 * x + 1, np.array([[0.5]]), np.zeros(1)
for _ in range(500):
    p = x @ w + b
    print(np.mean((p - y) ** 2))
    w -= 0.05 * 2 * x.T @ (p - y) / 3
    b -= 0.05 * 2 * (p - y).mean(0)
"""


def test_a_line_with_round_numbers_is_right(check):
    assert check(LINE)


def test_one_step_of_one_weight_proves_nothing(check):
    source = LINE.replace(" + b", "").replace("b -= ", "_ = ").replace("range(500)", "range(2)")
    assert "too few" in check(source).summary


@pytest.mark.parametrize(("rows", "verdict"), [("rows", "correct"), (":4", "inconclusive")])
def test_the_gradient_must_have_the_targets_of_the_loss(check, rows, verdict):
    batch = "rows = generator.permutation(6)[:4]; x, y = inputs[rows], targets[rows]; middle = "
    source = FROM_RANDOM.replace("x, y = ", "inputs, targets = ").replace("middle = ", batch)
    source = source.replace("(p - y) ** 2", "-y * np.log(p) - (1 - y) * np.log(1 - p)")
    assert check(source.replace("2 * (p - y) * p * (1 - p)", f"(p - targets[{rows}])")).verdict == verdict


def test_a_bias_that_stays_zero_is_not_taken_for_another(check):
    result = check(FROM_RANDOM.replace("shift -= ", "_ = "))
    assert (result.verdict, result.notes) == (
        "correct",
        ["There are no biases in layer 1, or they stay at zero."],
    )


def test_a_lone_layer_keeps_its_zero_penalty(check):
    source = """
import numpy as np
generator = np.random.default_rng(0)
x, w, penalty = generator.normal(size=(10, 3)), generator.normal(size=3), np.zeros(3)
y = 1.0 * (x[:, 0] > 0)
for _ in range(300):
    p = 1 / (1 + np.exp(-(x @ w)))
    print(-np.sum(y * np.log(p) + (1 - y) * np.log(1 - p)))
    w -= 0.1 * (x.T @ (p - y) + penalty * w)
"""
    assert check(source)


def test_more_faults_than_weights_convict_no_one(check):
    source = """
import numpy as np
x, y = np.ones((1, 1)), np.zeros((1, 1))
generator, rate, decay = np.random.default_rng(1), 0.1, 0.1
W, B = [generator.normal(size=(1, 1)) / 2 for _ in range(2)], [np.zeros(1), np.zeros(1)]
for epoch in range(500):
    A = [x]
    for i in range(2):
        z = A[-1] @ W[i] + B[i]
        A.append(1 / (1 + np.exp(-z)))
    print(np.mean((A[-1] - y) ** 2))
    d = 2 * (A[-1] - y) * A[-1] * (1 - A[-1])
    for i in reversed(range(2)):
        old = W[i].copy()
        W[i] -= rate * (A[i].T @ d + decay * W[i])
        B[i] -= rate * d.sum(0)
        d = (d @ old.T) * A[i] * (1 - A[i])
"""
    assert check(source).verdict in ("correct", "inconclusive")


@pytest.mark.parametrize(
    ("reported", "descended", "verdict"),
    [
        (0.01, 0.01, "correct"),
        (0, 0, "correct"),
        (0, 0.01, "correct"),
        (0.02, 0.01, "correct"),
        (0.01, 0, "inconclusive"),
    ],
)
def test_a_reported_penalty_must_be_descended(check, reported, descended, verdict):
    loss = f"np.sum((p - y) ** 2) / len(x) + {reported} / 2 * (np.sum(lower**2) + np.sum(upper**2))"
    source = FROM_RANDOM.replace("np.mean((p - y) ** 2)", f"epoch % 100 or {loss}")
    result = check(source.replace("decay = 0.1, 0", f"decay = 0.1, {descended}"))
    assert result.verdict == verdict
    assert ("reports has" in repr(result)) == (reported > descended > 0)


def test_a_penalty_that_is_reported_after_the_update_counts_too(check):
    source = FROM_RANDOM.replace("    print(np.mean((p - y) ** 2))\n", "") + (
        "    p = 1 / (1 + np.exp(-(np.tanh(x @ lower + shift) @ upper + offset)))\n"
        "    print(np.mean((p - y) ** 2) + 0.01 * (np.sum(lower**2) + np.sum(upper**2)))\n"
    )
    assert "the steps of layers 1, 2 have none" in check(source).summary


def test_a_running_loss_beside_logged_norms_is_no_penalty(check):
    logged = "total = total + np.mean((p - y) ** 2); print(np.sum(lower**2), np.sum(upper**2))"
    assert check("total = 0.0" + FROM_RANDOM.replace("print(np.mean((p - y) ** 2))", logged))


def test_weights_that_are_overwritten_by_their_velocity(check):
    source = FROM_RANDOM.replace("for epoch", "v, w = 0 * lower, 0 * upper\nfor epoch")
    source = source.replace(
        "upper -= rate * (middle.T @ delta + decay * upper)",
        "w = 0.9 * w - rate * middle.T @ delta; upper += w",
    )
    source = source.replace(
        "lower -= rate * (x.T @ below + decay * lower)", "v = 0.9 * v - rate * x.T @ below; lower += v"
    )
    assert check(source)
    assert check(source.replace("lower += v", "lower = v")).faults == ["overwritten-weights"]


def test_a_last_layer_does_not_stand_in_for_the_whole_network(check):
    result = check(RECTIFIED.replace("np.maximum(0, x @ lower + shift)", "1.0 * (x @ lower + shift > 0)"))
    assert result.verdict == "inconclusive"
    assert "another trained part" in result.summary


def test_the_last_bias_does_not_stand_in_for_a_dead_network(check):
    source = (PROGRAMS / "u21.py").read_text().replace("b += -step_size * db\n", "b += -step_size + db\n")
    assert "only a bias" in check(source).summary


def test_values_that_overflow_are_inconclusive(check):
    source = FROM_RANDOM.replace(
        "np.tanh(x @ lower + shift)", "1 + np.exp(-np.clip(x @ lower + shift, -250, 250))"
    )
    assert check(source.replace("(1 - middle**2)", "middle * (1 - middle)")).verdict == "inconclusive"


ROW_BY_ROW = """
import numpy as np
generator = np.random.default_rng(1)
lower, upper = generator.normal(size=(3, 4)), generator.normal(size=5)
for epoch in range(500):
    rate = 0.1
    for *row, target in [(0.2, 0.1, 0.1), (0.1, 1.0, 0.9), (1.0, 0.3, 0.8), (1.0, 1.0, 0.2)]:
        x = np.append(row, 1)
        middle = np.append(np.tanh(x @ lower), 1)
        p = np.tanh(middle @ upper)
        delta = (p - target) * (1 - p**2)
        lower -= rate * np.outer(x, (delta * upper * (1 - middle**2))[:-1])
        upper -= rate * delta * middle
"""


@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [
        ("rate = 0.1", "rate = 0.1 / (1 + epoch)", "correct"),
        ("(1 - p**2)", "(1 + p**2)", "inconclusive"),
        (" * (1 - p**2)", "", "wrong"),
    ],
)
def test_a_wrong_output_delta_on_one_row_is_no_schedule(check, old, new, verdict):
    assert check(ROW_BY_ROW.replace(old, new)).verdict == verdict
