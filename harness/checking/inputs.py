"""Where a recognised network's inputs come from: it may be only the top of a larger one."""

from itertools import product, starmap

import numpy as np

from harness.checking.trace import Pool
from harness.checking.wiring import HIDDEN, Recognition, activate, is_fractional
from harness.problem.network import Array


def has_derived_inputs(found: Recognition) -> bool:
    """Whether the inputs are computed within the step, rather than taken from stored data."""
    before = found.candidates.before
    return not np.isin(found.batch.x[:, 0], before[before == found.candidates.after]).all()


@np.errstate(all="ignore")
def has_frozen_layer(found: Recognition) -> bool:
    """Whether the inputs are activations of sums, beside constant numbers that could be their weights."""
    trace, x = found.candidates.trace, found.batch.x
    weights = [t for t in found.candidates.constants if len(x) in t.shape and is_fractional(t).any()]

    def holds(values: Array, wanted: Array) -> bool:
        return bool(Pool(values.ravel(), trace.closeness).has(wanted).all())

    def is_a_layer(name: str, z: Array) -> bool:  # and not a function of the data alone
        return holds(activate(name, z), x) and any(not (holds(t, z) or holds(t, x)) for t in weights)

    sums = [z.astype(float) for z in trace.distinct_arrays if z.size == x.size and not holds(z, x)]
    scalars, pool = np.array(trace.scalars), Pool(x.ravel(), trace.closeness)  # for a program of lists
    sums += [scalars[pool.has(activate(name, scalars))] for name in ("sigmoid", "tanh")]
    return bool(is_fractional(x).any()) and any(starmap(is_a_layer, product(HIDDEN, sums)))


def could_make_inputs(found: Recognition, tensor: Array) -> bool:
    """Whether it is a matrix with a side for them, and no copy or momentum of a layer's own."""
    slots = found.slots()
    own_sizes = {at.size for at in found.candidates.read.values() if at.flat[0] in slots}
    return tensor.ndim == 2 and len(found.batch.x) in tensor.shape and tensor.size not in own_sizes
