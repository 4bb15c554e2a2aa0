"""A run's parameters as one flat vector, zero-padded so that nearby widths share a compiled kernel.

Padding is exact. A padded unit's outgoing weights start at zero and get a learning rate of zero, so
it adds nothing to the next layer, receives no error, and leaves its incoming weights at zero too.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from harness.problem.network import Array, Layer


def from_flat(flat: Array, sizes: Sequence[int], bias: bool) -> list[Layer]:
    """Split (parameters, ...) into layers of (out, in, ...)."""
    layers, start = [], 0
    for fan_in, fan_out in pairwise(sizes):
        middle = start + fan_out * fan_in
        weight = flat[start:middle].reshape(fan_out, fan_in, *flat.shape[1:])
        start = middle + fan_out * bias
        layers.append(Layer(weight, flat[middle:start, None] if bias else None))
    return layers


def to_flat(layers: Sequence[Layer]) -> Array:
    xp = layers[0].weight.__array_namespace__()
    return xp.concat(
        [tensor.reshape(-1, *tensor.shape[2:]) for layer in layers for tensor in layer.tensors()]
    )


def positions(sizes: Sequence[int], padded: Sequence[int], bias: bool) -> Array:
    """Where each parameter of a network of `sizes` lies in the vector of the padded one."""
    count = sum(fan_out * (fan_in + bias) for fan_in, fan_out in pairwise(padded))
    layers = zip(from_flat(np.arange(count), padded, bias), pairwise(sizes), strict=True)
    return to_flat([layer.map(lambda tensor, n=n, m=m: tensor[:m, :n]) for layer, (n, m) in layers])


def rate_mask(sizes: Sequence[int], padded: Sequence[int]) -> Array:
    """1, then for each hidden unit 1 if it is real and 0 if it is padding. Hidden layers are padded alike."""
    return np.arange(1 + max(padded[1:-1], default=0)) <= max(sizes[1:-1], default=0)


def to_rates(flat: Array, padded: Sequence[int]) -> list[Layer]:
    """Split rates laid out like `rate_mask` into arrays that broadcast against each layer."""
    plain, masked = flat[None, :1], {units: flat[None, 1 : 1 + units] for units in padded[1:-1]}
    return [Layer(plain, plain), *(Layer(masked[units], plain) for units in padded[1:-1])]
