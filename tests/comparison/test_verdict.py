import json

import jax
import numpy as np
import pandas as pd
import pytest
from calibration import comparisons

import harness
from harness.testing import assert_gradient


def altered(layer, change):
    def gradient(weights, x, y):
        found = harness.loss_and_gradient(weights, x, y)[1]
        found[layer - 1] = tuple(change(tensor) for tensor in found[layer - 1])
        return found

    return gradient


def test_correct_forms_are_never_wrong():
    table = pd.DataFrame(comparisons(range(12), widest=48, deepest=8))
    assert "wrong" not in set(table.verdict)
    assert set(
        table.query("weights == 'fresh' and activation == 'sigmoid' and dtype == 'float64'").verdict
    ) == {"correct"}


@pytest.mark.parametrize("network", [92, 212])
def test_a_saturated_softmax_is_never_wrong(network):
    assert "wrong" not in {row["verdict"] for row in comparisons(range(network, network + 1))}


@pytest.mark.parametrize("depth", [0, 1, 8, 32])
def test_a_tiny_error_is_found_in_its_layer(depth):
    assert harness.compare(hidden=[6] * depth).resolution < 1e-11
    for layer in range(1, depth + 2):
        result = harness.compare(altered(layer, lambda g: g * (1 + 1e-10)), hidden=[6] * depth)
        assert (result.verdict, result.wrong_layers) == ("wrong", [layer])


@pytest.mark.parametrize("options", [{}, {"init": "uniform", "bias": False}])
def test_update_first_shows_at_a_tiny_rate(options):
    assert harness.compare(manual="update-first", lr=1e-9, **options).wrong_layers == [1]


@pytest.mark.parametrize("value", [np.nan, np.inf, 0.0])
@pytest.mark.parametrize("options", [{"hidden": [6] * 8}, {"hidden": [64], "init": "uniform"}])
def test_empty_gradients_never_pass(value, options):
    result = harness.compare(altered(1, lambda g: np.full_like(g, value)), **options)
    assert result.verdict == "wrong" if "init" not in options or value else result.verdict != "correct"
    json.dumps(result.to_dict(), allow_nan=False)


@pytest.mark.parametrize(
    ("reason", "options"),
    [
        ("saturation", {"hidden": [64, 64], "init": "uniform", "bias": False}),
        ("kink", {"activation": "relu", "init": [np.array([[4, -1, 0], [1, 1, 1]]), np.ones((1, 2))]}),
        ("underflow", {"init": "zeros"}),
        ("converged", {"init": [np.zeros((1, 1))], "data": ([[1.0]], [0.5 + 1e-12])}),
        ("not-finite", {"activation": "relu", "output": "linear", "init_scale": 1e200}),
        ("precision", {"dtype": "float32", "hidden": [512, 512], "activation": "tanh"}),
    ],
)
def test_inconclusive_says_why(reason, options):
    result = harness.compare(**options)
    assert (result.verdict, result.reason) == ("inconclusive", reason)
    assert "Try" in result.headline()


def test_the_referee_tells_which_side_errs():
    stock = harness.compare(hidden=[60], init="uniform", bias=False, sigmoid="stock", referee=True).referee
    assert (
        max(row.manual_error for row in stock.layers)
        < 1e-13
        < 1e-6
        < min(row.autodiff_error for row in stock.layers)
    )
    assert (
        "The manual gradient is wrong in layer 1"
        in harness.compare(manual="update-first", referee=True).referee.finding
    )


def test_the_referee_samples_a_large_problem():
    ruling = harness.compare(
        altered(2, lambda g: -g), hidden=[64, 64], problem="regression", referee=True
    ).referee
    assert ruling.sampled
    assert ruling.rows < 128
    assert [row.manual_error > 1 for row in ruling.layers] == [False, True, False]


def test_explain_shows_mazurs_numbers():
    weights = [([[0.15, 0.2], [0.25, 0.3]], [0.35] * 2), ([[0.4, 0.45], [0.5, 0.55]], [0.6] * 2)]
    text = harness.compare(
        init=weights, data=([[0.05, 0.1]], [[0.01, 0.99]]), loss="half-squared", explain=True
    ).explanation
    assert "0.593269992" in text
    assert "0.298371109" in text
    assert text.count("0.0821670406") == 2  # dL/dw5, by hand and by JAX


def test_the_assertion_fails_with_the_table():
    assert_gradient(altered(1, lambda g: g))
    with pytest.raises(AssertionError, match=r"(?s)wrong: .* layer 2.*worst entry"):
        assert_gradient(altered(2, lambda g: 2 * g))
    assert "<table>" in harness.compare()._repr_html_()


def test_a_gradient_of_the_wrong_form_is_refused():
    with pytest.raises(harness.InputError, match="out, in"):
        harness.compare(lambda weights, x, y: [w.T for w in weights], bias=False)


@pytest.mark.parametrize("l2", [0, 0.1])
def test_a_penalty_does_not_make_a_saturated_chain_correct(l2):
    result = harness.compare(hidden=[100, 100], init="uniform", manual="update-first", l2=l2)
    assert (result.verdict, result.reason) == ("inconclusive", "saturation")


def test_a_function_that_forgets_the_biases_is_wrong():
    def gradient(weights, x, y):
        return harness.loss_and_gradient([(w, 0 * b) for w, b in weights], x, y)[1]

    result = harness.compare(gradient, referee=True)
    assert result.verdict == "wrong"
    assert "with non-zero biases" in str(result)
    assert result.referee.layers[0].manual_error > 1e-3
    assert harness.compare(altered(1, lambda g: g)).verdict == "correct"


def test_the_biases_gradient_does_not_vouch_for_the_weights():
    result = harness.compare(data=(np.zeros((3, 2)), [0.1, 0.5, 0.7]), scale=False)
    assert (result.verdict, result.reason) == ("inconclusive", "underflow")


def test_an_overflow_beside_a_penalty_is_not_wrong():
    options = {"hidden": [], "output": "linear", "dtype": "float32", "scale": False, "l2": 0.1}
    result = harness.compare(data=([[1e25, 2e25]], [1.0]), **options)
    assert (result.verdict, result.reason) == ("inconclusive", "not-finite")


@pytest.mark.parametrize("place", [(0, 0), (399, 399)])
@pytest.mark.parametrize("error", [1e-9, np.nan])
def test_one_wrong_entry_of_a_large_layer_is_found(place, error):
    def change(tensor):
        if tensor.ndim == 2:
            tensor[place] += error
        return tensor

    assert harness.compare(altered(2, lambda tensor: tensor), hidden=[400, 400]).verdict == "correct"
    assert harness.compare(altered(2, change), hidden=[400, 400]).verdict == "wrong"


def test_threads_change_no_digit_of_a_large_comparison(monkeypatch):
    data = np.split(np.random.default_rng(0).random((9_000, 4)), [3], axis=1)
    monkeypatch.setattr("harness.comparison.trial.LEAST_THREADED_BLOCKS", 1)
    threaded = harness.compare(data=data, hidden=30)
    monkeypatch.setattr("harness.comparison.trial.LEAST_THREADED_BLOCKS", np.inf)
    assert threaded.verdict == "correct"
    assert threaded.to_dict() == harness.compare(data=data, hidden=30).to_dict()


def linear_layer(error=lambda miss: miss, count=len):
    def gradient(weights, x, y):
        delta = 2 * error(x @ weights[0].T - y) / count(y)
        return [delta.T @ x]

    return gradient


@pytest.mark.parametrize(
    "fault", [{"count": lambda y: 1}, {"count": np.size}, {"error": abs}], ids=["no 1/N", "size", "abs"]
)
def test_faults_that_one_row_and_one_output_hide_are_found(fault):
    options = {"hidden": [], "bias": False, "output": "linear", "init": "uniform"}
    assert harness.compare(linear_layer(**fault), problem="tutorial", **options)
    assert harness.compare(linear_layer(**fault), **options).verdict == "wrong"
    assert harness.compare(linear_layer(), **options)
    assert harness.compare(linear_layer(error=lambda miss: miss.reshape(1, 1)), **options)


@pytest.mark.parametrize(("manual", "verdict"), [("chain", "correct"), ("update-first", "wrong")])
def test_a_row_of_zeros_does_not_leave_relus_undecided(manual, verdict):
    assert harness.compare(problem="xor", activation="relu", manual=manual).verdict == verdict


def test_a_function_that_does_not_sum_its_biases_over_the_rows_is_refused():
    def gradient(weights, x, y):
        delta = 2 * (harness.predict(weights, x, output="linear") - y) / len(x)
        return [(delta.T @ x, delta.ravel())]

    assert harness.compare(gradient, hidden=[], output="linear", problem="tutorial")
    with pytest.raises(harness.InputError, match=r"on 6 rows.*got 6 biases"):
        harness.compare(gradient, hidden=[], output="linear")


def test_a_float32_function_is_judged_in_float32():
    def loss(weights, x, y):
        for matrix, bias in weights:
            x = jax.nn.sigmoid(x @ matrix.T + bias)
        return ((x - y) ** 2).sum(axis=1).mean()

    found = harness.compare(jax.grad(loss))
    assert (found.verdict, "float32" in found.subject) == ("correct", True)
    assert harness.compare(jax.grad(lambda *all_three: 1.01 * loss(*all_three))).verdict == "wrong"
    widened = harness.compare(lambda *all_three: jax.tree.map(np.float64, jax.grad(loss)(*all_three)))
    assert 'pass dtype="float32"' in str(widened)
    with pytest.raises(harness.InputError, match="got float32"):
        harness.compare(jax.grad(loss), dtype="float64")


def test_no_resolution_is_promised_where_no_error_would_be_called_wrong():
    weights = harness.initial_weights([3, 5, 1])
    weights[0][0][0] *= 1e15
    found = harness.compare(altered(1, np.negative), init=weights)
    assert (found.verdict, found.resolution) == ("inconclusive", np.inf)
