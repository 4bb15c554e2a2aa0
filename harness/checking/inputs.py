"""Where a recognised network's inputs come from: it may be only the top of a larger one."""

import numpy as np

from harness.checking.trace import Pool
from harness.checking.wiring import Recognition, is_fractional
from harness.problem.network import Array


def has_derived_inputs(found: Recognition) -> bool:
    """Whether the inputs are computed within the step, rather than taken from stored data."""
    before = found.candidates.before
    return not np.isin(found.batch.x[:, 0], before[before == found.candidates.after]).all()


@np.errstate(all="ignore")
def matrices_below(found: Recognition) -> list[Array]:
    """Those outside the network whose product the step computes, and turns into the network's inputs."""
    candidates, x = found.candidates, found.batch.x
    below, own = [], candidates.before[found.slots()]
    for at in (at for one in candidates.arrangements for at in (np.atleast_2d(one), np.atleast_2d(one).T)):
        if len(at) != len(x) or at.size == 1 or at.shape[1] == x.shape[1] == 1:  # any scaled vector would do
            continue
        matrix = candidates.before[at]
        if np.isin(matrix, own).any() or not is_fractional(matrix).any():
            continue
        tables = (table for table in candidates.inputs(at.shape[1]) if table.shape[1] == x.shape[1])
        if any(_are_sums_below(found, matrix, matrix @ table) for table in tables):
            below.append(at)
    return below


def _are_sums_below(found: Recognition, matrix: Array, sums: Array) -> bool:
    """They are new numbers, the step computed them, and each input rises with its own, as activations do."""
    candidates, trace = found.candidates, found.candidates.trace
    in_order = np.take_along_axis(found.batch.x, sums.argsort(axis=1), axis=1)
    if (np.diff(in_order) < -1e-6).any() or Pool(np.append(matrix, 0), trace.closeness).has(sums).all():
        return False
    biases = (candidates.before[at][:, None] for at in candidates.biases(len(sums)))
    return any(trace.pool.has(sums + bias).all() for bias in (0, *biases))
