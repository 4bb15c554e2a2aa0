"""The catalogue of mistakes. Each variant replaces one link of the chain; docs/faults.md has the prose."""

from collections.abc import Callable
from typing import NamedTuple

from harness.manual import links, procedures
from harness.manual.chain import Backward, Forward
from harness.manual.matrices import product, product_with_transpose, transposed_product
from harness.problem.network import Array, Layer

SOFTMAX_AXES: dict[str, int | tuple[int, ...]] = {
    "softmax": 0,
    "softmax over samples": 1,
    "softmax over all": (0, 1),
}

FIXES = {
    "update-first": (
        "Compute every layer's delta before updating any weight, or pass the error down through a real "
        "copy (`old = w` is an alias)."
    ),
    "update-first-recompute": (
        "Compute every delta from the forward pass's own weights and sums, and only then update."
    ),
    "bias-gradient": (
        "Sum delta over the rows alone, one value per unit, and scale it as the weight gradient is scaled."
    ),
    "missing-slope": (
        "Multiply the error by the activation's derivative, and use that product both for the gradient and "
        "for the layer below."
    ),
    "wrong-outer-factor": "Multiply delta by the layer's input: the activations of the layer below.",
    "slope-at-activation": (
        "Give the derivative the argument that it expects: f'(z) takes the sum, a (1 - a) and 1 - a^2 take "
        "the activation."
    ),
    "loss-mismatch": (
        "Start the backward pass from the derivative of the loss that is reported, or report the loss that "
        "is descended."
    ),
    "softmax-axis": "Normalise each sample over its classes.",
    "ascent": "Subtract the gradient; or, if the error is target minus output, add it.",
    "layer-scale": "Apply each constant factor, such as 2 or 1/N, to every weight and bias alike.",
    "untransposed-weights": "Transpose the matrix. Square layers hide this, so test with unequal sizes.",
    "unreset-accumulator": "Zero the gradient buffers before each step.",
    "overwritten-weights": "Subtract the step from the old value: write `-=`, not `=-`.",
}
INCLUDES = {"update-first-recompute": "update-first"}  # which is what it comes to in the last layer


class Site(NamedTuple):
    """What a faulty link may reach for, besides its own arguments."""

    below: Forward | None
    updated: Layer


class Variant(NamedTuple):
    """`link` names the field of `Links` that `replay` replaces. A replay that cannot apply returns None."""

    fault: str
    link: str
    found: str
    replay: Callable[..., Array | None]


RIGHT = {
    "delta": "delta = error * f'(z)",
    "weight": "dL/dW = delta a_in^T",
    "bias": "dL/db = delta, summed over examples",
    "error_below": "error below = W^T delta",
}


def _is_square(note: Forward) -> bool:
    return len(note.a) == len(note.a_in)


def _formula_of_activation_given_sum(note: Forward, error: Array, *, site: Site) -> Array | None:
    slopes = {links.sigmoid: note.z * (1 - note.z), links.tanh: 1 - note.z**2}
    return error * slopes[note.activation] if note.activation in slopes else None


def _in_place_of_input(factor: Callable[[Forward], Array]) -> Callable[..., Array]:
    def replay(note: Forward, error: Array, delta: Array, *, site: Site) -> Array:
        return (delta * factor(note)).sum(axis=1, keepdims=True) + 0 * note.layer.weight

    return replay


def _updated(link: Callable[..., Array]) -> Callable[..., Array]:
    def replay(note: Forward, found: Backward, *, site: Site) -> Array:
        return link(note, found, update=lambda layer, gradient: site.updated)

    return replay


BIAS_WITHOUT_SLOPE = Variant(
    "bias-gradient",
    "bias",
    "dL/db = error, before the slope",
    lambda note, error, delta, site: error.sum(axis=1, keepdims=True),
)
VARIANTS = (
    Variant("missing-slope", "delta", "delta = error", lambda note, error, site: error),
    Variant(
        "slope-at-activation",
        "delta",
        "delta = error * f'(a)",
        lambda note, error, site: error * note.activation(note.a)[1],
    ),
    Variant(
        "slope-at-activation",
        "delta",
        "delta = error * z (1 - z), or 1 - z^2 for tanh",
        _formula_of_activation_given_sum,
    ),
    Variant(
        "missing-slope",
        "weight",
        "dL/dW = error a_in^T",
        lambda note, error, delta, site: product_with_transpose(error, note.a_in),
    ),
    Variant(
        "wrong-outer-factor",
        "weight",
        "dL/dW = delta z_in^T, the sums of the layer below",
        lambda note, error, delta, site: site.below and product_with_transpose(delta, site.below.z),
    ),
    Variant(
        "wrong-outer-factor",
        "weight",
        "dL/dW = delta a^T, the layer's own output",
        lambda note, error, delta, site: product_with_transpose(delta, note.a) if _is_square(note) else None,
    ),
    Variant(
        "wrong-outer-factor",
        "weight",
        "dL/dW = delta z^T, the layer's own sums",
        lambda note, error, delta, site: product_with_transpose(delta, note.z) if _is_square(note) else None,
    ),
    Variant(
        "wrong-outer-factor",
        "weight",
        "dL/dW = delta * a, the unit's own output",
        _in_place_of_input(lambda note: note.a),
    ),
    Variant(
        "wrong-outer-factor",
        "weight",
        "dL/dW = delta * z, the unit's own sum",
        _in_place_of_input(lambda note: note.z),
    ),
    Variant(
        "wrong-outer-factor",
        "weight",
        "dL/dW = delta * W",
        lambda note, error, delta, site: delta.sum(axis=1, keepdims=True) * note.layer.weight,
    ),
    Variant(
        "untransposed-weights",
        "weight",
        "dL/dW = a_in delta^T",
        lambda note, error, delta, site: (
            product_with_transpose(note.a_in, delta) if _is_square(note) else None
        ),
    ),
    Variant(
        "bias-gradient",
        "bias",
        "dL/db = delta, summed over examples and units",
        lambda note, error, delta, site: delta.sum() + 0 * note.layer.bias,
    ),
    BIAS_WITHOUT_SLOPE,
    Variant(
        "bias-gradient",
        "bias",
        "dL/db = delta * b",
        lambda note, error, delta, site: delta.sum(axis=1, keepdims=True) * note.layer.bias,
    ),
    Variant(
        "update-first",
        "error_below",
        "error below = (updated W)^T delta",
        _updated(procedures.through_updated_weights),
    ),
    Variant(
        "update-first-recompute",
        "error_below",
        "error below = (updated W)^T (error * f'(updated W a_in))",
        _updated(procedures.through_updated_weights_and_slope),
    ),
    Variant(
        "missing-slope",
        "error_below",
        "error below = W^T error",
        lambda note, found, site: transposed_product(note.layer.weight, found.error),
    ),
    Variant(
        "missing-slope+update-first",
        "error_below",
        "error below = (updated W)^T error",
        lambda note, found, site: transposed_product(site.updated.weight, found.error),
    ),
    Variant(
        "untransposed-weights",
        "error_below",
        "error below = W delta",
        lambda note, found, site: product(note.layer.weight, found.delta) if _is_square(note) else None,
    ),
    Variant(
        "untransposed-weights+update-first",
        "error_below",
        "error below = (updated W) delta",
        lambda note, found, site: product(site.updated.weight, found.delta) if _is_square(note) else None,
    ),
)
