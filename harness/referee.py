"""The referee: its own forward pass in arbitrary precision, differentiated by a complex step.

For a tiny h, Im L(w + ih) / h is dL/dw with an error of order h^2 and no subtraction, so the referee
needs no derivative formula and resolves gradients of any size.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import mpmath

from harness.problem.network import LEAK, Array, Layer, Network

DIGITS = 60


class Entry(NamedTuple):
    """One parameter, counted from 0. The bias is the column after the last weight."""

    layer: int
    unit: int
    column: int


def true_gradient(
    network: Network, layers: Sequence[Layer], x: Array, y: Array, entries: Sequence[Entry]
) -> list[float]:
    """dL/dw at each entry, rounded to float64. `x` and `y` are (units, rows)."""
    mp = mpmath.mp.clone()  # mpmath's precision is global otherwise
    mp.dps = DIGITS
    h = mp.mpf(10) ** -DIGITS
    names = network.activations(len(layers))
    matrices = [_exact_rows(mp, layer) for layer in layers]

    def sums_from(start: int, sums: list[Any]) -> list[list[Any]]:
        passed = [sums]
        for matrix, name in zip(matrices[start + 1 :], names[start:], strict=False):
            values = [*_activate(mp, name, passed[-1]), mp.one]
            passed.append([mp.fdot(row, values) for row in matrix])
        return passed

    slopes = [mp.zero] * len(entries)
    for sample, target in zip(x.T.tolist(), y.T.tolist(), strict=True):
        inputs = [[*map(mp.mpf, sample), mp.one]]
        sums = sums_from(0, [mp.fdot(row, inputs[0]) for row in matrices[0]])
        inputs += [[*_activate(mp, name, z), mp.one] for name, z in zip(names, sums[:-1], strict=False)]
        for index, (layer, unit, column) in enumerate(entries):
            row = list(matrices[layer][unit])
            row[column] += 1j * h
            nudged = [*sums[layer][:unit], mp.fdot(row, inputs[layer]), *sums[layer][unit + 1 :]]
            slopes[index] += mp.im(_row_loss(mp, network, sums_from(layer, nudged)[-1], target))
    for index, (layer, unit, column) in enumerate(entries):
        slopes[index] /= x.shape[1]
        if column < layers[layer].weight.shape[1]:
            slopes[index] += mp.im(network.l2 * (matrices[layer][unit][column] + 1j * h) ** 2 / 2)
    return [float(slope / h) for slope in slopes]


def _exact_rows(mp: Any, layer: Layer) -> list[list[Any]]:
    biases = [0.0] * len(layer.weight) if layer.bias is None else layer.bias.ravel().tolist()
    return [[*map(mp.mpf, row), mp.mpf(b)] for row, b in zip(layer.weight.tolist(), biases, strict=True)]


def _activate(mp: Any, name: str, sums: list[Any]) -> list[Any]:
    if name == "sigmoid":
        return [1 / (1 + mp.exp(-z)) for z in sums]
    if name == "tanh":
        return [2 / (1 + mp.exp(-2 * z)) - 1 for z in sums]
    if name in ("relu", "leaky-relu"):
        return [z if mp.re(z) > 0 else z * (0 if name == "relu" else LEAK) for z in sums]
    if name == "softmax":
        return [1 / mp.fsum(mp.exp(other - z) for other in sums) for z in sums]
    return sums


def _row_loss(mp: Any, network: Network, logits: list[Any], target: list[float]) -> Any:
    outputs = list(zip(_activate(mp, network.output, logits), map(mp.mpf, target), strict=True))
    if network.loss == "categorical-cross-entropy":
        return -mp.fsum(t * mp.log(p) for p, t in outputs)
    if network.loss == "binary-cross-entropy":
        misses = _activate(mp, "sigmoid", [-z for z in logits])
        return -mp.fsum(
            t * mp.log(p) + (1 - t) * mp.log(q) for (p, t), q in zip(outputs, misses, strict=True)
        )
    return mp.fsum((p - t) ** 2 for p, t in outputs) / (2 if network.loss == "half-squared" else 1)
