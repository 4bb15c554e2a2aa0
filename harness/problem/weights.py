"""Initial weights, and the form in which callers hand weights over and get them back."""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from harness.errors import InputError
from harness.problem.network import Array, Layer, Network

# One entry per layer: an (out, in) matrix, or with biases a pair of it and an (out,) vector.
type Weights = Sequence[Any]

INITS = ("glorot", "uniform", "normal", "zeros")


class Draws:
    """Each seed's random numbers for a network of these sizes: float64, layer after layer from one generator.

    A run's start and its probes are made from the same uniform numbers, which are drawn once.
    """

    def __init__(self, sizes: Sequence[int], seeds: Sequence[int]) -> None:
        self.sizes, self.seeds = sizes, seeds

    def stack(self, network: Network, init: str, scale: float = 1.0) -> list[Layer]:
        """A network for each seed, along a last axis. Biases start at zero."""
        layers = []
        for numbers in (
            self._drawn(np.random.Generator.standard_normal) if init == "normal" else self._uniform
        ):
            fan_out, fan_in, count = numbers.shape
            if init == "glorot":  # uniform within +-sqrt(6 / (fan_in + fan_out))
                weight = (numbers - 0.5) * (2 * (6 / (fan_in + fan_out)) ** 0.5) * scale
            else:
                weight = numbers * (0 if init == "zeros" else scale)
            bias = np.zeros((fan_out, 1, count), network.dtype) if network.bias else None
            layers.append(Layer(weight.astype(network.dtype, copy=False), bias))
        return layers

    @cached_property
    def _uniform(self) -> list[Array]:
        return self._drawn(np.random.Generator.random)

    def _drawn(self, fill: Callable[..., Array]) -> list[Array]:
        """(out, in, seeds) for each layer."""
        ends = np.cumsum([fan_in * fan_out for fan_in, fan_out in pairwise(self.sizes)])
        drawn = np.empty((len(self.seeds), ends[-1]))
        for seed, row in zip(self.seeds, drawn, strict=True):
            fill(np.random.default_rng(seed), out=row)
        layers = zip(np.split(drawn.T, ends[:-1]), pairwise(self.sizes), strict=True)
        return [numbers.reshape(fan_out, fan_in, -1) for numbers, (fan_in, fan_out) in layers]


def first_of(stack: Sequence[Layer]) -> list[Layer]:
    return [layer.map(lambda tensor: tensor[..., 0]) for layer in stack]


def draw_layers(network: Network, sizes: Sequence[int], init: str, seed: int) -> list[Layer]:
    return first_of(Draws(sizes, [seed]).stack(network, init))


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
    weight = np.asarray(weight, dtype).copy(order="K")  # `np.array` warns of PyTorch's tensors
    if weight.ndim != 2 or not weight.size:
        raise ValueError(f"got shape {weight.shape}")
    if bias is None:
        return Layer(weight, None)
    if (bias := np.asarray(bias, dtype)).size != len(weight):
        raise ValueError(f"got {bias.size} biases beside a matrix of shape {weight.shape}")
    return Layer(weight, bias.reshape(len(weight), 1).copy())


def to_weights(layers: Sequence[Layer]) -> list[Any]:
    """Copies of `layers` in the callers' form."""
    return [np.array(w) if b is None else (np.array(w), np.array(b).ravel()) for w, b in layers]
