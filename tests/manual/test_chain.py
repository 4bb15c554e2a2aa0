import json
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from calibration import HEADS
from hypothesis import given, settings
from hypothesis import strategies as st

import harness
from harness import autodiff
from harness.manual import chain
from harness.problem.network import ACTIVATIONS, Layer, Network

SOURCE_RUNS = json.loads((Path(__file__).parents[1] / "fixtures/source_runs.json").read_text())["runs"]


@pytest.mark.parametrize("name", SOURCE_RUNS)
def test_the_sources_runs(name):
    run = SOURCE_RUNS[name]
    shape = (len(run["initial"][0]), len(run["initial"]) - 1)

    def weights_after(steps):
        options = {"manual": run["manual"], "loss": run["loss"], "lrs": run["lr"], "init": run["initial"]}
        results = harness.sweep(data=(run["x"], run["y"]), scale=False, seeds=1, steps=steps, **options)
        return results.weights(*shape, run["lr"], 0)

    for found, expected in zip(weights_after(run["steps"]), run["final"], strict=True):
        np.testing.assert_allclose(found, expected, rtol=0, atol=1e-12)
    for steps, expected in run["predictions"].items():
        np.testing.assert_allclose(
            harness.predict(weights_after(int(steps)), run["x"])[0], expected, rtol=0, atol=1e-12
        )


@settings(max_examples=40)
@given(
    sizes=st.lists(st.integers(1, 7), min_size=2, max_size=6),
    activation=st.sampled_from(ACTIVATIONS),
    head=st.sampled_from([*HEADS, ("tanh", "squared")]),
    bias=st.booleans(),
    l2=st.sampled_from([0, 0.3]),
    rows=st.integers(1, 5),
    seed=st.integers(0, 1000),
)
def test_the_chain_equals_jax_grad(sizes, activation, head, bias, l2, rows, seed):
    network = Network(activation=activation, output=head[0], loss=head[1], bias=bias, l2=l2)
    draw = np.random.default_rng(seed).normal
    layers = [Layer(draw(size=(m, n)) / n, draw(size=(m, 1)) if bias else None) for n, m in pairwise(sizes)]
    x, y = draw(size=(sizes[0], rows)), abs(np.tanh(draw(size=(sizes[-1], rows))))
    loss, manual = chain.loss_and_gradient(network, layers, x, y)
    assert loss == pytest.approx(autodiff.loss(network, layers, x, y), rel=1e-12, abs=1e-15)
    for mine, theirs in zip(manual, autodiff.numpy_gradient(network, layers, x, y), strict=True):
        for a, b in zip(mine.tensors(), theirs.tensors(), strict=True):
            np.testing.assert_allclose(a, b, rtol=1e-11, atol=1e-14)


@pytest.mark.parametrize("z", [-300, -40, 0, 30, 40, 300])
@pytest.mark.parametrize(
    ("output", "loss", "y"),
    [("sigmoid", "squared", 0.2), ("tanh", "squared", 0.2), ("sigmoid", "binary-cross-entropy", 1.0)],
)
def test_both_sides_are_accurate_in_saturation(z, output, loss, y):
    result = harness.compare(
        init=[[[z]]], data=([[1.0]], [y]), task="regression", output=output, loss=loss, referee=True
    )
    (layer,) = result.referee.layers
    assert result.layers[0].gradient_size > 0
    assert max(layer.manual_error, layer.autodiff_error) < 1e-13


def test_uniform_weights_are_the_tutorials():
    generator = np.random.default_rng(3)
    for weight in harness.initial_weights([3, 5, 1], init="uniform", seed=3, bias=False):
        np.testing.assert_array_equal(weight, generator.random(weight.shape))


@pytest.mark.parametrize("sizes", [[3], 3])
def test_initial_weights_need_inputs_and_outputs(sizes):
    with pytest.raises(harness.InputError, match=r"sizes: .* got \[3\]"):
        harness.initial_weights(sizes)
