"""Measure snapshots of the twins in NumPy."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce
from itertools import pairwise
from operator import add, mul
from typing import Any, NamedTuple

import numpy as np
from jax import tree

from harness import autodiff
from harness.manual import chain
from harness.manual.links import output_values
from harness.manual.procedures import links_at_rate, splits_by_rows
from harness.measures import largest_gap, size_and_norm
from harness.options import Setup
from harness.problem.network import Array, Layer
from harness.problem.prepared import class_numbers
from harness.sweeps.cohort import Cohort
from harness.sweeps.spare_core import SpareCore
from harness.training.packing import from_flat

SIDE_BY_SIDE_PRODUCTS = 1000  # rows x parameters, up to which NumPy is faster across networks than within one


class Snapshots(NamedTuple):
    """Each field is (records, runs, ...); the first four are padded. NumPy computes what no kernel has."""

    manual: Array
    autodiff: Array
    reference: Array = None  # jax.grad at the manual twin's weights
    manual_gradient: Array | None = None
    rows: Array | None = None  # the mini-batch that the gradients are taken on
    loss_manual: Array | None = None
    loss_autodiff: Array | None = None


def measure(setup: Setup, cohort: Cohort, snapshots: Snapshots, spare_core: SpareCore) -> dict[str, Array]:
    """Measures as (records, runs), and those named layer_ as (records, runs, layers)."""
    records, runs = len(snapshots.manual), len(cohort.lrs)
    count, rows = records * runs, _rows_at_once(setup, cohort, snapshots)
    # The products see from the strides which layout this is. With one parameter, both have the same.
    is_tiny = rows * cohort.parameters <= SIDE_BY_SIDE_PRODUCTS or cohort.parameters == 1
    columns = _side_by_side if is_tiny else np.transpose
    fields = [
        *(a if a is None else cohort.unpadded(a).reshape(count, -1) for a in snapshots[:4]),
        *(a if a is None else a[:, cohort.members].reshape(count, *a.shape[2:]) for a in snapshots[4:]),
    ]
    lrs = np.tile(cohort.lrs, records).astype(setup.network.dtype)

    @np.errstate(all="ignore")
    def measure_block(block: slice) -> dict[str, Array]:
        at = Snapshots._make(None if a is None else columns(a[block]) for a in fields)
        found = _measure(setup, cohort, at, columns(lrs[block]))
        return {name: values.T[: len(lrs[block])] for name, values in found.items()}

    parts = list(spare_core.map(measure_block, cohort.blocks(count, rows)))
    joined = {name: np.concatenate([part[name] for part in parts], dtype=float) for name in parts[0]}
    return {name: values.reshape(records, runs, *values.shape[1:]) for name, values in joined.items()}


def _rows_at_once(setup: Setup, cohort: Cohort, snapshots: Snapshots) -> int:
    """About how many rows the largest of `_measure`'s passes takes. Uneven blocks are up to twice as long."""
    problem = setup.problem
    block = min(problem.rows, cohort.block_rows)
    full_batch = block if splits_by_rows(setup.manual) else problem.rows
    batch = full_batch if snapshots.rows is None else snapshots.rows.shape[-1]
    return max(
        batch if snapshots.manual_gradient is None else 1,
        block if snapshots.loss_autodiff is None else 1,
        problem.holdout[0].shape[1] if problem.holdout else 1,
    )


def _side_by_side(per_network: Array) -> Array:
    """The networks along the last axis, adjacent in memory, with the last one repeated.

    NumPy sums a lone network in another order, and no result may depend on how many are measured at once.
    """
    columns = np.empty((*per_network.shape[1:], len(per_network) + 1), per_network.dtype)
    columns[..., :-1], columns[..., -1] = per_network.T, per_network[-1]
    return columns


def _measure(setup: Setup, cohort: Cohort, at: Snapshots, lrs: Array) -> dict[str, Array]:
    """Here the networks are the last axis of every array."""
    network, problem = setup.network, setup.problem
    layers, twin_layers = (from_flat(flat, cohort.sizes, cohort.bias) for flat in (at.manual, at.autodiff))
    links = links_at_rate(setup.manual, lrs, len(layers))
    x, y = problem.x[..., None], problem.y[..., None]
    by_hand = partial(chain.loss_and_gradient, network, layers, links=links)
    loss, twin_loss = at.loss_manual, at.loss_autodiff
    if at.manual_gradient is not None:
        gradient = from_flat(at.manual_gradient, cohort.sizes, cohort.bias)
    elif at.rows is None:
        loss, gradient = _in_blocks(
            by_hand, x, y, cohort.block_rows if splits_by_rows(setup.manual) else None
        )
    else:
        gradient = by_hand(*(table.T[at.rows.T].T for table in (problem.x, problem.y)))[1]
    if loss is None:
        loss = _in_blocks(partial(chain.loss, network, layers), x, y, cohort.block_rows)
    if twin_loss is None:
        twin_loss = _in_blocks(partial(autodiff.loss, network, twin_layers), x, y, cohort.block_rows)

    reference = at.reference.astype(float, copy=False)
    gaps = [
        largest_gap(mine.tensors(), theirs.tensors())
        for mine, theirs in zip(gradient, from_flat(reference, cohort.sizes, cohort.bias), strict=True)
    ]
    ends = np.cumsum([network.parameters(pair) for pair in pairwise(cohort.sizes)])
    sizes, norms = zip(*(size_and_norm([part]) for part in np.split(reference, ends[:-1])), strict=True)
    return {
        "loss_manual": loss,
        "loss_autodiff": twin_loss,
        "drift": largest_gap([at.manual], [at.autodiff]),
        "layer_discrepancy": np.array(gaps),
        "layer_size": np.array(sizes),
        "layer_norm": np.array(norms),
        **_held_out(setup, layers),
    }


def _in_blocks(mean: Callable[[Array, Array], Any], x: Array, y: Array, block_rows: int | None) -> Any:
    """`mean(x, y)` from blocks of rows. The kernels have their own, so that a fault in either would show."""
    rows = x.shape[1]
    if (count := rows // (block_rows or rows)) < 2:
        return mean(x, y)
    blocks = zip(*(np.array_split(table, count, axis=1) for table in (x, y)), strict=True)
    shares = (tree.map(partial(mul, np.float64(xs.shape[1] / rows)), mean(xs, ys)) for xs, ys in blocks)
    return tree.map(lambda total: total.astype(x.dtype, copy=False), reduce(partial(tree.map, add), shares))


def _held_out(setup: Setup, layers: list[Layer]) -> dict[str, Array]:
    if setup.problem.holdout is None:
        return {}
    network = replace(setup.network, l2=0)
    x, y = (table[..., None] for table in setup.problem.holdout)
    notes = chain.forward(network, layers, x)
    loss = chain.loss_and_error(network, notes, y)[0]
    prediction = output_values(network.output, notes[-1].z)
    if not setup.problem.classifies:
        miss = (prediction - y) * np.reshape(setup.problem.scaling.target_unit, (-1, 1, 1))
        return {"holdout_loss": loss, "holdout_rmse": np.sqrt((miss * miss).mean(axis=(0, 1)))}
    right = class_numbers(prediction) == class_numbers(y)
    return {"holdout_loss": loss, "holdout_accuracy": np.where(np.isnan(loss), np.nan, right.mean(axis=0))}
