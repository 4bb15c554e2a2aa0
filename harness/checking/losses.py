"""Which loss a program reports, and with what L2 penalty."""

from collections.abc import Sequence

import numpy as np

from harness.checking.targets import Batch
from harness.checking.trace import Pool, Trace
from harness.problem.network import Array, Layer

EXACT = 1e-11  # float32 is too coarse to tell a penalty from a coincidence
ROUND_MARGIN = 1_000


def reported_losses(trace: Trace, batch: Batch, layers: Sequence[Layer]) -> dict[str, float]:
    """The losses whose value on this batch, as a sum or a mean, the step computed; each with its `l2`."""
    p, y = batch.prediction, batch.y
    closeness = max(trace.closeness, 1e-7)
    # Tiny weights predict a half. Losses are then round numbers, which turn up in any program.
    if (abs(p - np.rint(4 * p) / 4) < ROUND_MARGIN * closeness).all():
        return {}
    totals = {
        "squared": ((p - y) ** 2).sum(),
        "binary-cross-entropy": abs((y * np.log(p) + (1 - y) * np.log1p(-p)).sum()),
        "categorical-cross-entropy": abs((y * np.log(p)).sum()),
    }
    if not y.any():  # then the gradient's own (p - y) p is the squared error
        del totals["squared"]
    scalars = [*trace.scalars, *(array.item() for array in trace.arrays if array.size == 1)]
    numbers, rows = abs(np.array(scalars, float)), p.shape[1]
    pool = Pool(numbers, closeness)
    shares = np.outer([1, 0.5], [1, 1 / rows, 1 / p.size]).ravel()
    return {
        name: max(2 * _penalty_factor(numbers, total * share, layers) / (share * rows) for share in found)
        for name, total in totals.items()
        if 1e-6 < total < np.inf and len(found := shares[pool.has(total * shares)])
    }


def reports_other_targets(
    trace: Trace, batch: Batch, layers: Sequence[Layer], constants: Sequence[Array]
) -> bool:
    """Whether the step computed a loss on other rows of the table that its targets come from."""
    y = batch.y
    tables = [table for table in constants if table.size > y.size and np.isin(y, table).all()]
    arrays = (np.atleast_2d(array) for array in trace.distinct_arrays if array.size == y.size)
    others = (t for a in arrays if any(np.isin(a, table).all() for table in tables) for t in (a, a.T))
    return any(t.shape == y.shape and reported_losses(trace, batch._replace(y=t), layers) for t in others)


def _penalty_factor(numbers: Array, loss: float, layers: Sequence[Layer]) -> float:
    """The c for which the step computed loss + c sum(W^2), or 0."""
    pool, squares = Pool(numbers, EXACT), np.array([(layer.weight**2).sum() for layer in layers])
    if not (pool.has(squares).all() or pool.has(squares.sum())):
        return 0.0
    factors = (numbers - loss) / squares.sum()
    # Every number fits some c. It must be one that the step used or, since literals go unseen, a round one.
    is_typed = (abs(factors - factors.round(6)) < 1e-13) & pool.has(numbers - loss)
    fitting = factors[(factors > 1e-9) & (pool.has(factors) | pool.has(2 * factors) | is_typed)]
    return float(fitting[0]) if len(fitting) else 0.0


def loss_signs(trace: Trace, targets: Array) -> set[str]:
    """The kinds of loss that a stretch of the program shows signs of, on whatever rows and weights."""
    signs = {"entropy"} if trace.takes_logs else set()
    for left, right in trace.differences[:5000]:
        squares = (left - right) ** 2
        if (abs(squares - np.rint(squares)) > 1e-6).any() and (left[0] in targets or right[0] in targets):
            # The norm of one difference is that difference, which any update of a zero bias has.
            totals = squares.sum() ** np.array([1, 0.5] if np.count_nonzero(squares) > 1 else [1])
            are_gradients_own = not (left.any() and right.any())  # as above, where the targets are zero
            if (trace.pool.has(squares).all() and not are_gradients_own) or trace.pool.has(totals).any():
                return signs | {"squared"}
    return signs
