"""The manual side as plain functions on NumPy arrays. Weights have the form that `compare` describes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from harness import limits
from harness.errors import InputError, one_of, real_number, whole_number
from harness.manual import chain
from harness.manual.links import output_values
from harness.manual.procedures import PROCEDURES, links_at_rate
from harness.options import make_network, refuse_unknown
from harness.problem.network import Array, Layer, Network, sizes_of
from harness.problem.weights import INITS, Weights, draw_layers, to_layers, to_weights


def initial_weights(
    sizes: Sequence[int], *, init: str = "glorot", seed: int = 0, bias: bool = True
) -> list[Any]:
    """The weights that a sweep's run starts from; `sizes` runs from the inputs to the outputs.

    >>> [weight.shape for weight in initial_weights([3, 5, 1], bias=False)]
    [(5, 3), (1, 5)]
    """
    given: Any = sizes if np.iterable(sizes) else [sizes]
    sizes = [whole_number("sizes", size, 1, limits.WIDTH) for size in given]
    if len(sizes) < 2:
        raise InputError(f"sizes: expected the inputs, any hidden layers and the outputs; got {sizes}.")
    seed = whole_number("seed", seed, 0, limits.SEED)
    return to_weights(draw_layers(Network(bias=bias), sizes, one_of("init", init, INITS), seed))


def predict(weights: Weights, x: Any, **options: Any) -> Array:
    """The network's (rows, outputs) prediction for (rows, inputs) `x`. `options` describe the network.

    >>> predict([[[0.0, 0.0]]], [[1, 2]])
    array([[0.5]])
    """
    network, layers, inputs = _arrange(weights, x, options)
    return output_values(network.output, chain.forward(network, layers, inputs)[-1].z).T


def loss_and_gradient(
    weights: Weights, x: Any, y: Any, *, manual: str = "chain", lr: float = 0.1, **options: Any
) -> tuple[float, list[Any]]:
    """The loss, and the gradient that a manual procedure finds, in the form of `weights`.

    >>> loss_and_gradient([[[0.0, 0.0]]], [[1, 2]], [[1]])
    (0.25, [array([[-0.25, -0.5 ]])])
    """
    network, layers, inputs = _arrange(weights, x, options)
    targets = _columns("y", y, sizes_of(layers)[-1], network.dtype)
    if targets.shape[1] != inputs.shape[1]:
        raise InputError(f"y: expected {inputs.shape[1]} rows, as in x; got {targets.shape[1]}.")
    links = links_at_rate(one_of("manual", manual, PROCEDURES), real_number("lr", lr), len(layers))
    loss, gradient = chain.loss_and_gradient(network, layers, inputs, targets, links)
    return float(loss), to_weights(gradient)


def _arrange(weights: Weights, x: Any, options: dict[str, Any]) -> tuple[Network, list[Layer], Array]:
    layers = to_layers(weights, "weights", "float64")
    network = make_network(options, layers)
    refuse_unknown(options)
    layers = [layer.map(lambda tensor: tensor.astype(network.dtype)) for layer in layers]
    return network, layers, _columns("x", x, sizes_of(layers)[0], network.dtype)


def _columns(name: str, rows: Any, width: int, dtype: str) -> Array:
    try:
        table = np.array(rows, dtype, ndmin=2)
        if table.ndim != 2 or table.shape[1] != width:
            raise ValueError(f"got shape {table.shape}")
    except (TypeError, ValueError) as error:
        raise InputError(f"{name}: expected numbers of shape (rows, {width}) ({error}).") from None
    return table.T
