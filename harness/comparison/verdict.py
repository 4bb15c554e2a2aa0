"""The rule that turns two gradients and a tolerance into a verdict, for many runs at once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from harness.comparison.tolerance import Rounding, unit_roundoff
from harness.measures import largest_size, pieces
from harness.problem.network import Array, Layer

# Why a comparison is inconclusive, and what to try.
REASONS = {
    "not-finite": "JAX's gradient or the tolerance is not finite. Try smaller weights or scaled inputs.",
    "kink": "A ReLU sits on its kink, where either slope is right. Try other weights or another seed.",
    "saturation": "Units are on the flat of their activation, where rounding could hide an error. Try the "
    "referee, float64, Glorot weights or scaled inputs.",
    "underflow": "A layer's gradient is zero or underflows, so it cannot tell right from wrong. Try Glorot "
    "weights, another seed, fewer layers or float64.",
    "converged": "The outputs are at their targets, so the gradient is mostly rounding. Try fresh weights.",
    "precision": "The dtype has too few digits for this network. Try float64, or the referee.",
}


class Judgement(NamedTuple):
    """Fields are (runs,), but for `wrong` and `resolution`, which are (layers, runs)."""

    verdict: Array
    reason: Array  # a key of REASONS where the verdict is inconclusive, otherwise ""
    wrong: Array
    resolution: Array  # largest tolerance / largest gradient: any larger error would have been seen


def entries(layer: Layer) -> Array:
    """A layer's weights with its bias as a last column, in float64."""
    return np.concatenate(layer.tensors(), axis=1, dtype=np.float64)


def _largest(layers: Sequence[Layer]) -> Array:
    """The largest size among each layer's weights, and among its biases: (2, layers, runs)."""
    sizes = [layer.map(lambda tensor: largest_size([tensor])) for layer in layers]
    return np.stack([(w, np.zeros_like(w) if b is None else b) for w, b in sizes], axis=1, dtype=np.float64)


def _is_outside(manual: Layer, reference: Layer, tolerance: Layer) -> Array:
    """Written so that NaN is outside."""
    sides = zip(*(pieces(layer.tensors()) for layer in (manual, reference, tolerance)), strict=True)
    within = [
        (abs(np.subtract(mine, theirs, dtype=np.float64)) <= limit).all(axis=(0, 1))
        for mine, theirs, limit in sides
    ]
    return ~np.all(within, axis=0)


def judge(manual: Sequence[Layer], reference: Sequence[Layer], rounding: Rounding, dtype: str) -> Judgement:
    """All tensors are (out, in, runs)."""
    with np.errstate(all="ignore"):
        outside = list(map(_is_outside, manual, reference, rounding.tolerance, strict=True))
        size, bias_size = _largest(reference)
        tolerance, bias_tolerance = _largest(rounding.tolerance)
        finite = np.isfinite([size, bias_size, tolerance, bias_tolerance]).all(axis=(0, 1))
        # Neither the penalty's gradient nor the biases' may stand in for that of the weights.
        if rounding.unpenalised is not None:
            size = np.minimum(size, rounding.unpenalised)
        resolution = np.maximum(tolerance / size, bias_tolerance / np.maximum(size, bias_size))

    u = unit_roundoff(dtype)
    sound = finite & ~rounding.unstable
    resolution = np.where(rounding.unstable, np.inf, resolution)  # no error of any size is called wrong there
    wrong = np.array(outside) & sound
    resolved = sound & (resolution <= u**0.5).all(axis=0)
    verdict = np.select([wrong.any(axis=0), resolved], ["wrong", "correct"], "inconclusive")
    causes = {
        "": verdict != "inconclusive",
        "not-finite": ~finite,
        "kink": rounding.kink,
        "converged": rounding.converged,
        "saturation": rounding.saturated,
        "underflow": (size < np.finfo(dtype).tiny / u).any(axis=0),
    }
    return Judgement(verdict, np.select(list(causes.values()), list(causes), "precision"), wrong, resolution)
