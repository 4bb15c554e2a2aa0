"""Call a user's gradient function, and check the form of what it returns."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from harness.comparison.result import Comparison
from harness.errors import InputError
from harness.problem.network import Array, Layer
from harness.problem.weights import to_layers, to_weights

type Gradient = Callable[[list[Any], Array, Array], Any]

RESULT = "the gradient's result"
FLOAT32_SIZED = 1e-5


class MisshapenError(InputError):
    """The result does not have the form of the weights."""


class SinglePrecisionError(InputError):
    """The result is float32, as JAX's are by default. At float64's tolerance its rounding would be wrong."""


def name_of(gradient: Gradient) -> str:
    return getattr(gradient, "__name__", "your function")


def call(gradient: Gradient, layers: Sequence[Layer], x: Array, y: Array) -> list[Layer]:
    """Its result in float64. The function gets copies, with rows first."""
    result = gradient(to_weights(layers), x.T.copy(), y.T.copy())
    try:
        found = to_layers(result, RESULT)
    except InputError as error:
        raise MisshapenError(error) from None
    if _shapes(found) != _shapes(layers):
        raise MisshapenError(
            f"{RESULT}: expected the weights' shapes, {_shapes(layers)}; got {_shapes(found)}."
        )
    if x.dtype == np.float64 and any(
        t.dtype == np.float32 and t.any() for one in found for t in one.tensors()
    ):
        raise SinglePrecisionError(
            f'{RESULT}: expected float64; got float32. Pass dtype="float32", or in JAX enable 64 bits.'
        )
    return to_layers(to_weights(found), RESULT, "float64")


def with_hint_at_float32(wrong: Comparison) -> Comparison:
    """A function may return float64 and still round to float32 on the way."""
    if not all(layer.relative_discrepancy < FLOAT32_SIZED for layer in wrong.layers):
        return wrong
    hint = 'An error this small may be rounding: if any of your arithmetic is float32, pass dtype="float32".'
    return replace(wrong, subject=f"{wrong.subject}\n{hint}")


def _shapes(layers: Sequence[Layer]) -> list[Any]:
    return [w.shape if b is None else (w.shape, (len(b),)) for w, b in layers]
