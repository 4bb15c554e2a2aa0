"""How far two correct gradients can differ through rounding alone, entry by entry.

Seeded noise of the size of each operation's rounding is carried through the linearised forward and
backward passes; docs/verdict.md has the rule. Arrays are (units, rows, runs, draws), in float64.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from harness.manual import chain
from harness.manual.links import SQUARED_FACTOR, output_values
from harness.manual.matrices import product, product_with_transpose, transpose
from harness.problem.network import Array, Layer, Network

DRAWS = 16
MARGIN = 8  # tolerance = MARGIN x the simulated error
SIMULATED_AT_ONCE = 500_000

# Absolute errors of an activation and of its slope, in roundings. They allow for s (1 - s) and 1 - t^2.
ROUNDINGS = {"sigmoid": (2, 2), "tanh": (8, 16)}


class Rounding(NamedTuple):
    """The tolerance of each run, and what limits it. Runs are the last axis."""

    tolerance: list[Layer]
    kink: Array  # a ReLU is within rounding of zero
    unstable: Array  # the rounding of a sum is too large to linearise
    saturated: Array  # a whole layer is on the flat of its activation
    converged: Array  # the outputs are so near their targets that the difference has few digits
    unpenalised: Array = None  # with L2, each layer's largest weight gradient without it: (layers, runs)


def unit_roundoff(dtype: str) -> float:
    return float(np.finfo(dtype).eps) / 2


def rounding(
    network: Network,
    layers: Sequence[Layer],
    x: Array,
    y: Array,
    repeats: int = 1,
    each: Callable[..., Any] = map,
) -> Rounding:
    """Simulate rounding in `network.dtype`, for a batch that holds each row `repeats` times.

    Layers are (out, in, runs); x and y are (units, rows, 1). `each` maps over blocks of rows.
    """
    wide = [layer.map(lambda tensor: np.asarray(tensor, np.float64)[..., None]) for layer in layers]
    rows, runs = x.shape[1], layers[0].weight.shape[2]
    units = sum(len(layer.weight) for layer in layers)
    weights = sum(layer.weight.size for layer in layers)  # each block of rows gives an error for every one
    block = max(1, max(SIMULATED_AT_ONCE, weights) // (DRAWS * runs * units))
    x, y = x.astype(np.float64)[..., None], y.astype(np.float64)[..., None]
    blocks = [np.s_[:, start : start + block] for start in range(0, rows, block)]
    with np.errstate(all="ignore"):
        found = reduce(
            _Simulated.plus, each(lambda b: _simulate(network, wide, x[b], y[b], rows, repeats), blocks)
        )
    unpenalised = None
    if network.l2:
        unpenalised = np.array([abs(gradient).max(axis=(0, 1, 3)) for gradient in found.weight_gradients])
        for error, layer in zip(found.errors, wide, strict=True):
            error.weight[:] += 2 * unit_roundoff(network.dtype) * network.l2 * abs(layer.weight)
    tolerance = [error.map(lambda e: np.multiply(e, MARGIN, out=e)[..., 0]) for error in found.errors]
    return Rounding(tolerance, found.kink, found.unstable, found.saturated, found.converged, unpenalised)


class _Simulated(NamedTuple):
    """What a block of rows adds to `Rounding`."""

    errors: list[Layer]
    weight_gradients: list[Array]  # with L2, those of the loss without it
    kink: Array
    unstable: Array
    saturated: Array
    converged: Array

    def plus(self, more: _Simulated) -> _Simulated:
        return _Simulated(
            [a.map(np.add, b) for a, b in zip(self.errors, more.errors, strict=True)],
            list(map(np.add, self.weight_gradients, more.weight_gradients, strict=True)),
            kink=self.kink | more.kink,
            unstable=self.unstable | more.unstable,
            saturated=self.saturated & more.saturated,
            converged=self.converged & more.converged,
        )


@dataclass
class _Noise:
    """Draws of rounding error. All rows and runs get the same draws, so none depends on its neighbours."""

    u: float
    tiny: float
    generator: np.random.Generator

    def __call__(self, size: Array) -> Array:
        # One part is each unit's own; the other is common to all units, as a biased rounding would be.
        own = self.generator.standard_normal((DRAWS, 1, 1, len(size)))
        return (size + self.tiny) * (own + self.generator.standard_normal((DRAWS, 1, 1, 1))).T

    def of_sum(self, terms: int, magnitude: Array) -> Array:
        return self(_growth(terms) * self.u * magnitude + terms * self.tiny)


def _growth(terms: int) -> float:
    """Roundings in a sum: they add in quadrature, but in line when the terms are alike."""
    return max(terms**0.5, terms / 8)


def _spread(draws: Array) -> Array:
    """The standard deviation over the draws, from their mean size, because squares would underflow."""
    return (np.pi / 2) ** 0.5 * abs(draws).mean(axis=3, keepdims=True)


def _carried(matrix: Array, draws: Array) -> Array:
    """The product of each run's matrix with its draws. As further rows, they all share one pass over it."""
    units, rows, runs, _ = draws.shape
    as_rows = draws.transpose(2, 3, 1, 0).reshape(runs, DRAWS * rows, units)
    return (as_rows @ matrix[..., 0].T).reshape(runs, DRAWS, rows, -1).transpose(3, 2, 0, 1)


def _anywhere(condition: Array) -> Array:
    return condition.any(axis=(0, 1, 3))


@np.errstate(all="ignore")
def _simulate(
    network: Network, layers: Sequence[Layer], x: Array, y: Array, rows: int, repeats: int
) -> _Simulated:
    noise = _Noise(
        unit_roundoff(network.dtype), float(np.finfo(network.dtype).tiny), np.random.default_rng(0)
    )
    u, notes = noise.u, chain.forward(network, layers, x)
    kink = unstable = saturated = np.zeros(layers[0].weight.shape[2], bool)

    a_noise = None
    input_spreads, slope_noises = [], []
    weight_sizes = [abs(layer.weight) for layer in layers]
    for note, weight_size, name in zip(notes, weight_sizes, network.activations(len(layers)), strict=True):
        weight, bias = note.layer
        input_spreads.append(0.0 if a_noise is None else _spread(a_noise))
        magnitude = product(weight_size, abs(note.a_in)) + (0 if bias is None else abs(bias))
        z_noise = noise.of_sum(weight.shape[1] + 1, magnitude)
        if a_noise is not None:
            z_noise += _carried(weight, a_noise)
        reach = MARGIN * _spread(z_noise)
        if name in (*ROUNDINGS, "softmax"):
            unstable = unstable | _anywhere(~(reach <= 1))
        if name in ROUNDINGS and note.activation is chain.ACTIVATIONS[name]:
            bend = note.slope * (1 - 2 * note.a if name == "sigmoid" else -2 * note.a)  # f''
            in_value, in_slope = (np.full_like(note.z, count * u) for count in ROUNDINGS[name])
            a_noise = note.slope * z_noise + noise(in_value)
            slope_noises.append(bend * z_noise + noise(in_slope))
            saturated = saturated | ~_anywhere(note.slope > u**0.125)
        elif "relu" in name:  # on a kink either slope is right, so the slope is uncertain by 1
            on_kink = abs(note.z) <= reach
            a_noise = np.where(on_kink, 1, note.slope) * z_noise + noise(u * abs(note.a))
            slope_noises.append(noise(on_kink.astype(float)))
            kink = kink | _anywhere(on_kink)
        else:
            a_noise = z_noise
            slope_noises.append(np.zeros_like(z_noise))

    # The mean over `rows` is taken here, since this may be one block of them.
    error = chain.loss_and_error(network, notes, y)[1] * (y.shape[1] / rows)
    prediction = output_values(network.output, notes[-1].z)
    error_noise = _loss_noise(network, noise, notes[-1].z, prediction, y, a_noise) / rows
    converged = ~_anywhere(abs(prediction - y) > u**0.25 * (1 + abs(y)))

    errors = []
    found = chain.backward(notes, error, [chain.Links()] * len(notes))
    for note, weight_size, link, slope_noise, input_spread in reversed(
        list(zip(notes, weight_sizes, found, slope_noises, input_spreads, strict=True))
    ):
        delta, weight, a_in = abs(link.delta), note.layer.weight, abs(note.a_in)
        second_order = _spread(error_noise) * _spread(slope_noise)
        delta_noise = (
            note.slope * error_noise + link.error * slope_noise + noise(2 * u * delta + second_order)
        )
        per_row = _spread(delta_noise) + _growth(rows * repeats + 1) * u * delta
        factors = [(per_row, a_in + input_spread)]
        if note is not notes[0]:
            factors.append((delta, input_spread))
            error_noise = _carried(transpose(weight), delta_noise)
            error_noise += noise.of_sum(len(weight), product(transpose(weight_size), delta))
        in_weight = product_with_transpose(*(np.hstack(side) for side in zip(*factors, strict=True)))
        in_bias = None if note.layer.bias is None else per_row.sum(axis=1, keepdims=True)
        errors.append(Layer(in_weight, in_bias))
        for tensor in errors[-1].tensors():
            tensor += y.shape[1] * repeats * noise.tiny
    gradients = [link.gradient.weight for link in found if network.l2]
    return _Simulated(errors[::-1], gradients, kink, unstable, saturated, converged)


def _loss_noise(network: Network, noise: _Noise, z: Array, p: Array, y: Array, last_noise: Array) -> Array:
    """The error of one row's dloss/da at the last layer, given the error of that layer's values."""

    def over_units(terms: Array) -> Array:
        return terms.sum(axis=0, keepdims=True)

    u = noise.u
    if network.output == "softmax":
        roundings = 2 + _growth(len(z)) + abs(z) + abs(z.max(axis=0, keepdims=True))
        p_noise = p * (last_noise - over_units(p * last_noise)) + noise(u * p * roundings)
    elif network.loss == "binary-cross-entropy":
        p_noise = p * (1 - p) * last_noise + noise(np.full_like(p, 2 * u))
    else:
        p_noise = last_noise
    factor = 2 * SQUARED_FACTOR.get(network.loss, 0.5)
    miss_noise = factor * (p_noise + noise(u * (abs(p) + abs(y))))
    if network.output != "softmax" or network.loss not in SQUARED_FACTOR:
        return miss_noise
    miss = factor * (p - y)
    carried = p_noise * (miss - over_units(p * miss))
    carried += p * (miss_noise - over_units(p * miss_noise + p_noise * miss))
    carried += noise(_spread(p_noise) * _spread(miss_noise))  # all that is left where p rounds to 1
    return carried + noise.of_sum(len(z) + 2, p * (abs(miss) + over_units(p * abs(miss))))
