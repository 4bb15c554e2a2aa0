"""Each activation and each loss, beside its derivative.

An activation maps a sum z to (a, da/dz). A loss maps the network's last values and the targets to
(loss, dloss/dvalue), with the loss summed over examples. Arrays are (units, examples).
"""

from collections.abc import Callable
from functools import partial

from harness.problem.network import LEAK, Array, Network

type Activation = Callable[[Array], tuple[Array, Array]]
type Loss = Callable[[Array, Array], tuple[Array, Array]]


def sigmoid(z: Array) -> tuple[Array, Array]:
    # The slope is s(z) s(-z). The usual s (1 - s) cancels, and is zero from z = 37.
    decay = z.__array_namespace__().exp(-abs(z))
    lower = decay / (1 + decay)  # s(-|z|): at most a half, so 1 - lower cannot cancel
    a = abs((z >= 0) - lower)  # 1 - lower, or below zero lower itself; NumPy is slow to choose
    return a, lower * (1 - lower)


def tanh(z: Array) -> tuple[Array, Array]:
    # tanh z = 2 s(2z) - 1, so the slope is 4 s'(2z). The usual 1 - tanh^2 cancels.
    return z.__array_namespace__().tanh(z), 4 * sigmoid(2 * z)[1]


def relu(z: Array) -> tuple[Array, Array]:
    return z.__array_namespace__().maximum(z, 0), (z > 0).astype(z.dtype)


def leaky_relu(z: Array) -> tuple[Array, Array]:
    xp = z.__array_namespace__()
    slope = xp.where(z > 0, xp.ones_like(z), LEAK)
    return slope * z, slope


def linear(z: Array) -> tuple[Array, Array]:
    return z, z.__array_namespace__().ones_like(z)


ACTIVATIONS: dict[str, Activation] = {
    "sigmoid": sigmoid,
    "tanh": tanh,
    "relu": relu,
    "leaky-relu": leaky_relu,
    "linear": linear,
}


def log_softmax(z: Array, axis: int | tuple[int, ...] = 0) -> Array:
    xp = z.__array_namespace__()
    shifted = z - z.max(axis=axis, keepdims=True)
    return shifted - xp.log(xp.exp(shifted).sum(axis=axis, keepdims=True))


def output_values(name: str, z: Array) -> Array:
    """The prediction that an output layer of this kind makes from its sums."""
    return z.__array_namespace__().exp(log_softmax(z)) if name == "softmax" else ACTIVATIONS[name](z)[0]


def total(terms: Array) -> Array:
    return terms.sum(axis=(0, 1))


def squared(p: Array, y: Array, *, factor: float) -> tuple[Array, Array]:
    miss = p - y
    return factor * total(miss * miss), 2 * factor * miss


def softmax_squared(z: Array, y: Array, *, factor: float) -> tuple[Array, Array]:
    p = output_values("softmax", z)
    loss, error = squared(p, y, factor=factor)
    return loss, p * (error - (p * error).sum(axis=0, keepdims=True))  # dp_i/dz_j = p_i ([i = j] - p_j)


def binary_cross_entropy(z: Array, y: Array) -> tuple[Array, Array]:
    # loss = -y log s(z) - (1 - y) log s(-z); its derivative s(z) - y is written so that it cannot cancel.
    xp = z.__array_namespace__()
    terms = xp.where(z >= 0, 1 - y, -y) * z + xp.log1p(xp.exp(-abs(z)))
    return total(terms), (1 - y) * sigmoid(z)[0] - y * sigmoid(-z)[0]


def categorical_cross_entropy(z: Array, y: Array) -> tuple[Array, Array]:
    log_p = log_softmax(z)
    p = z.__array_namespace__().exp(log_p)
    return -total(y * log_p), p * y.sum(axis=0, keepdims=True) - y


SQUARED_FACTOR = {"squared": 1.0, "half-squared": 0.5}


def head(network: Network) -> tuple[Activation, Loss]:
    """The output layer's activation and the loss that follows it.

    Softmax and the cross-entropies work from the logits, so the layer before them is linear.
    """
    if network.loss == "binary-cross-entropy":
        return linear, binary_cross_entropy
    if network.loss == "categorical-cross-entropy":
        return linear, categorical_cross_entropy
    factor = SQUARED_FACTOR[network.loss]
    if network.output == "softmax":
        return linear, partial(softmax_squared, factor=factor)
    return ACTIVATIONS[network.output], partial(squared, factor=factor)
