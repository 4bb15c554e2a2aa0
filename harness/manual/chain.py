"""Backpropagation by hand: a forward pass that keeps notes, then the chain rule from loss to input.

Each layer computes z = W a_in + b and a = f(z). Examples are columns: `W` is (out, in), `b` is
(out, 1) and every other array is (units, examples). docs/derivation.md derives each link.

    link          is        formula             in the tutorial of that page
    error         dL/da     from the loss       g1
    delta         dL/dz     error f'(z)         times g2 at the output, g4 in a hidden layer
    weight        dL/dW     delta a_in^T        times g3 at the output, g5 in a hidden layer
    bias          dL/db     sum of the deltas
    error_below   dL/da_in  W^T delta           times g3 of the hidden layer

Softmax and the cross-entropies start from z, so before them the last f is the identity: see `head`.
Nothing here writes in place or branches on a value, so the same text runs on NumPy and under jit.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from harness.manual.links import ACTIVATIONS, Activation, Loss, head, total
from harness.manual.matrices import product, product_with_transpose, transposed_product
from harness.problem.network import Array, Layer, Network


class Forward(NamedTuple):
    """What the forward pass notes at one layer."""

    layer: Layer
    activation: Activation
    a_in: Array
    z: Array
    a: Array
    slope: Array  # f'(z)


class Backward(NamedTuple):
    """What the backward pass finds at one layer."""

    error: Array  # dL/da
    delta: Array  # dL/dz
    gradient: Layer  # dL/dW and dL/db


def through_layer(layer: Layer, activation: Activation, a_in: Array) -> Forward:
    z = product(layer.weight, a_in)
    if layer.bias is not None:
        z = z + layer.bias
    return Forward(layer, activation, a_in, z, *activation(z))


type Through = Callable[[Layer, Activation, Array], Forward]


def forward(
    network: Network, layers: Sequence[Layer], x: Array, through: Through = through_layer
) -> list[Forward]:
    hidden = [ACTIVATIONS[name] for name in network.activations(len(layers))[:-1]]
    notes: list[Forward] = []
    for layer, activation in zip(layers, [*hidden, head(network)[0]], strict=True):
        notes.append(through(layer, activation, notes[-1].a if notes else x))
    return notes


def loss_and_error(
    network: Network, notes: Sequence[Forward], y: Array, loss: Loss | None = None
) -> tuple[Array, Array]:
    """The loss L, averaged over examples and with its L2 penalty, and dL/da at the last layer."""
    value, error = (loss or head(network)[1])(notes[-1].a, y)
    examples = y.shape[1]
    value = value / examples
    if network.l2:
        value = value + network.l2 / 2 * sum(total(note.layer.weight**2) for note in notes)
    return value, error / examples


def dloss_dz(note: Forward, error: Array) -> Array:
    return error * note.slope


def dloss_dweight(note: Forward, error: Array, delta: Array) -> Array:
    return product_with_transpose(delta, note.a_in)


def dloss_dbias(note: Forward, error: Array, delta: Array) -> Array:
    return delta.sum(axis=1, keepdims=True)


def dloss_dinput(note: Forward, found: Backward) -> Array:
    return transposed_product(note.layer.weight, found.delta)


class Links(NamedTuple):
    """One layer's four links. A procedure or a fault replaces one of them."""

    delta: Callable[[Forward, Array], Array] = dloss_dz
    weight: Callable[[Forward, Array, Array], Array] = dloss_dweight
    bias: Callable[[Forward, Array, Array], Array] = dloss_dbias
    error_below: Callable[[Forward, Backward], Array] = dloss_dinput


def backward(notes: Sequence[Forward], error: Array, links: Sequence[Links], l2: float = 0) -> list[Backward]:
    """Carry the error from the last layer to the first. The result lists the first layer first."""
    chain: list[Backward] = []
    for note, link in zip(reversed(notes), reversed(links), strict=True):
        delta = link.delta(note, error)
        weight = link.weight(note, error, delta)
        if l2:
            weight = weight + l2 * note.layer.weight
        bias = None if note.layer.bias is None else link.bias(note, error, delta)
        chain.append(Backward(error, delta, Layer(weight, bias)))
        if note is not notes[0]:
            error = link.error_below(note, chain[-1])
    return chain[::-1]


def loss(
    network: Network, layers: Sequence[Layer], x: Array, y: Array, through: Through = through_layer
) -> Array:
    return loss_and_error(network, forward(network, layers, x, through), y)[0]


def loss_and_gradient(
    network: Network,
    layers: Sequence[Layer],
    x: Array,
    y: Array,
    links: Sequence[Links] | None = None,
    through: Through = through_layer,
) -> tuple[Array, list[Layer]]:
    notes = forward(network, layers, x, through)
    value, error = loss_and_error(network, notes, y)
    chain = backward(notes, error, links or [Links()] * len(layers), network.l2)
    return value, [found.gradient for found in chain]
