"""Initial weights, and the form in which callers hand weights over and get them back."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from harness.errors import InputError
from harness.problem.network import Layer, Network

# One entry per layer: an (out, in) matrix, or with biases a pair of it and an (out,) vector.
type Weights = Sequence[Any]

INITS = ("glorot", "uniform", "normal", "zeros")


def draw_layers(
    network: Network, sizes: Sequence[int], init: str, seed: int, scale: float = 1.0
) -> list[Layer]:
    """Draw in float64, layer after layer from one generator, then cast. Biases start at zero."""
    generator = np.random.default_rng(seed)
    layers = []
    for fan_in, fan_out in pairwise(sizes):
        shape = (fan_out, fan_in)
        if init == "glorot":
            weight = generator.uniform(-1, 1, shape)
            weight *= (6 / (fan_in + fan_out)) ** 0.5
        elif init == "uniform":
            weight = generator.random(shape)
        elif init == "normal":
            weight = generator.standard_normal(shape)
        else:
            weight = np.zeros(shape)
        weight *= scale
        bias = np.zeros((fan_out, 1), network.dtype) if network.bias else None
        layers.append(Layer(weight.astype(network.dtype, copy=False), bias))
    return layers


def to_layers(weights: Weights, name: str, dtype: str | None = None) -> list[Layer]:
    """Copy a caller's weights or gradients into layers, checking their form."""
    form = "a list with, for each layer, an (out, in) matrix or a pair of it and an (out,) bias"
    try:
        layers = [_to_layer(entry, dtype) for entry in weights]
    except (TypeError, ValueError, IndexError, KeyError) as error:
        raise InputError(f"{name}: expected {form} ({error}).") from None
    if not layers:
        raise InputError(f"{name}: expected {form}; got an empty list.")
    if len({layer.bias is None for layer in layers}) > 1:
        raise InputError(f"{name}: expected a bias in every layer or in none.")
    for number, (below, above) in enumerate(pairwise(layers), 2):
        if above.weight.shape[1] != below.weight.shape[0]:
            raise InputError(
                f"{name}: layer {number} has shape {above.weight.shape}, but the layer below has "
                f"{below.weight.shape[0]} units. Matrices are (out, in): try transposing them."
            )
    return layers


def _to_layer(entry: Any, dtype: str | None) -> Layer:
    weight, bias = entry if np.ndim(entry[0]) == 2 else (entry, None)
    weight = np.array(weight, dtype)
    if weight.ndim != 2 or not weight.size:
        raise ValueError(f"got shape {weight.shape}")
    return Layer(weight, None if bias is None else np.array(bias, dtype).reshape(len(weight), 1))


def to_weights(layers: Sequence[Layer]) -> list[Any]:
    """Copies of `layers` in the callers' form."""
    return [np.array(w) if b is None else (np.array(w), np.array(b).ravel()) for w, b in layers]
