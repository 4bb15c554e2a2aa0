"""The rule that turns two gradients and a tolerance into a verdict, for many runs at once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from harness.comparison.tolerance import Rounding, unit_roundoff
from harness.problem.network import Array, Layer

# Why a comparison is inconclusive, and what to try.
REASONS = {
    "not-finite": "JAX's gradient or the tolerance is not finite. Try smaller weights or scaled inputs.",
    "kink": "A ReLU sits on its kink, where either slope is right. Try another seed, or non-zero biases.",
    "saturation": "Units are saturated, so the gradient is mostly rounding. Try Glorot weights, scaled "
    "inputs, or the referee.",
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


def judge(manual: Sequence[Layer], reference: Sequence[Layer], rounding: Rounding, dtype: str) -> Judgement:
    """All tensors are (out, in, runs)."""
    outside, sizes, tolerances = [], [], []
    with np.errstate(all="ignore"):
        for layers in zip(manual, reference, rounding.tolerance, strict=True):
            mine, theirs, tolerance = map(entries, layers)
            outside.append(~(abs(mine - theirs) <= tolerance).all(axis=(0, 1)))  # NaN is outside
            sizes.append(abs(theirs).max(axis=(0, 1)))
            tolerances.append(tolerance.max(axis=(0, 1)))
        size, tolerance = np.array(sizes), np.array(tolerances)
        if rounding.unpenalised is not None:  # the penalty's gradient says nothing about the chain
            size = np.minimum(size, rounding.unpenalised)
        resolution = tolerance / size

    u = unit_roundoff(dtype)
    finite = (np.isfinite(size) & np.isfinite(tolerance)).all(axis=0)
    sound = finite & ~rounding.unstable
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
