"""The autodiff side: its own forward pass, differentiated by `jax.grad`. No derivative is written here.

Arrays are (units, rows), with an optional last axis of independent runs. The forward pass takes its
array library from its arguments, so a loss can be read off in NumPy without a compilation.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import jax
import numpy as np

from harness.problem.network import LEAK, Array, Layer, Network

type Affine = Callable[[Layer, Array], Array]


@contextmanager
def own_settings() -> Iterator[None]:
    """In this thread and block alone: allow float64, forbid a GPU's TF32, and ignore the host's debugging."""
    with (
        jax.enable_x64(True),
        jax.default_matmul_precision("highest"),
        jax.numpy_rank_promotion("raise"),
        jax.numpy_dtype_promotion("standard"),
        jax.debug_nans(False),  # a diverged run is a result
        jax.debug_infs(False),
        jax.disable_jit(False),
        jax.transfer_guard("allow"),
    ):
        yield


def _sigmoid(z: Array) -> Array:
    # JAX differentiates its sigmoid as s (1 - s), which cancels only where s is near 1. So evaluate it
    # in the lower tail, and reflect.
    if isinstance(z, np.ndarray):
        return 1 / (1 + np.exp(-z))
    upper, where = z >= 0, jax.numpy.where
    if z.ndim == 2:  # over many rows a product compiles better than a choice, and across runs worse
        sign = where(upper, -1.0, 1.0).astype(z.dtype)
        return upper + sign * jax.lax.logistic(sign * z)
    tail = jax.lax.logistic(where(upper, -z, z))
    return where(upper, 1 - tail, tail)


def _activate(name: str, z: Array, sigmoid: str) -> Array:
    xp = z.__array_namespace__()
    if name == "sigmoid":
        return jax.nn.sigmoid(z) if sigmoid == "stock" else _sigmoid(z)
    if name == "tanh":  # JAX differentiates tanh as (1 + t)(1 - t), which cancels in the tails
        return xp.where(abs(z) < 1, xp.tanh(z), 2 * _sigmoid(2 * z) - 1)
    if name == "relu":
        return xp.where(z <= 0, 0, z)
    if name == "leaky-relu":
        return xp.where(z <= 0, LEAK * z, z)
    if name == "softmax":
        return xp.exp(-_surprise(z))
    return z


def _surprise(z: Array) -> Array:
    """-log softmax(z)."""
    xp = z.__array_namespace__()
    top = z.max(axis=0, keepdims=True)
    below_top = z - (top if xp is np else jax.lax.stop_gradient(top))
    return xp.log(xp.exp(below_top).sum(axis=0, keepdims=True)) - below_top


def affine(layer: Layer, a: Array) -> Array:
    if a.ndim == 2:
        z = layer.weight @ a
    elif not isinstance(a, np.ndarray):
        z = (layer.weight[:, :, None] * a[None]).sum(axis=1)
    elif layer.weight.shape[2] > 1 and layer.weight.strides[2] == layer.weight.itemsize:  # runs side by side
        z = np.einsum("oin,irn->orn", layer.weight, a)
    else:
        z = np.matmul(a.T, layer.weight.T).T
    return z if layer.bias is None else z + layer.bias


def loss(
    network: Network,
    layers: Sequence[Layer],
    x: Array,
    y: Array,
    sigmoid: str = "stable",
    sums: Affine = affine,
) -> Array:
    """The loss of each run. `sums` may wrap `affine` in advice for the compiler."""
    xp = x.__array_namespace__()
    for layer, name in zip(layers[:-1], network.activations(len(layers)), strict=False):
        x = _activate(name, sums(layer, x), sigmoid)
    z = sums(layers[-1], x)
    if network.loss == "categorical-cross-entropy":
        terms = y * _surprise(z)
    elif network.loss == "binary-cross-entropy":
        minus_size = xp.where(z >= 0, -z, z)
        terms = xp.log1p(xp.exp(minus_size)) - xp.where(z >= 0, 1 - y, y) * minus_size
    else:
        terms = (_activate(network.output, z, sigmoid) - y) ** 2
        terms = terms / 2 if network.loss == "half-squared" else terms
    mean = terms.sum(axis=(0, 1)) / y.shape[1]
    if network.l2:
        return mean + network.l2 / 2 * sum((layer.weight**2).sum(axis=(0, 1)) for layer in layers)
    return mean


def loss_and_gradient(
    network: Network, layers: Sequence[Layer], x: Array, y: Array, sigmoid: str, sums: Affine = affine
) -> tuple[Array, list[Layer]]:
    """The loss and its `jax.grad`. Runs are independent, so that of their sum gives each its own."""
    return jax.value_and_grad(lambda varied: loss(network, varied, x, y, sigmoid, sums).sum())(list(layers))


@partial(jax.jit, static_argnums=(0, 4))
def _compiled_gradient(
    network: Network, layers: list[Layer], x: Array, y: Array, sigmoid: str
) -> list[Layer]:
    return loss_and_gradient(network, layers, x, y, sigmoid)[1]


def numpy_gradient(
    network: Network, layers: Sequence[Layer], x: Array, y: Array, sigmoid: str = "stable"
) -> list[Layer]:
    """The gradient, compiled, from NumPy arrays to NumPy arrays. One gradient would not repay a GPU."""
    has_cpu = "cpu" in (jax.config.values["jax_platforms"] or "cpu")
    with own_settings(), jax.default_device("cpu" if has_cpu else None):
        # Copies, because an array that a float32 jit has closed over stays float32 to JAX.
        arrays = jax.tree.map(lambda array: np.array(array, network.dtype), (list(layers), x, y))
        return jax.tree.map(np.array, _compiled_gradient(network, *arrays, sigmoid))
