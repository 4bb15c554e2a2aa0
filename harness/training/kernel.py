"""The compiled functions: training, tile after tile, and the losses on all the rows."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from harness.problem.network import Array
from harness.training import packing
from harness.training.blocks import over_rows
from harness.training.recording import record_axes, take_steps_and_records
from harness.training.shape import Shape
from harness.training.steps import NEVER, Descent, Hints, Tiles, Trained, own_loss, take_steps


def _laid_out(shape: Shape, train_tile: Callable[[Tiles], Trained], tile: Tiles) -> Trained:
    """Call `train_tile` on a tile whose runs are the first axis."""
    of_the_tile = ["steps", "stops", "recorded_legs", *["order"] * shape.one_seed]
    common: dict[str, Any] = {name: getattr(tile, name) for name in of_the_tile}
    per_run = Tiles._make(None if name in common else field for name, field in tile._asdict().items())

    def with_common(own: Tiles) -> Trained:
        return train_tile(own._replace(**common))

    if shape.stacked:
        return jax.vmap(with_common)(per_run)
    trained = with_common(jax.tree.map(lambda a: jnp.moveaxis(a, 0, -1) if shape.lanes else a[0], per_run))
    return jax.tree.map(lambda a: jnp.moveaxis(a, -1, 0) if shape.lanes else a[None], trained)


def _at(number: Array, array: Array) -> Array:
    return jax.lax.dynamic_index_in_dim(array, number, keepdims=False, allow_negative_indices=False)


def _with(number: Array, array: Array, value: Array) -> Array:
    return jax.lax.dynamic_update_index_in_dim(array, value, number, 0, allow_negative_indices=False)


def train(
    shape: Shape, hints: Hints, spent: list[Array], tiles: Tiles, x: Array, y: Array, keep: Array
) -> Trained:
    """Train the tiles, leg after leg. The new weights overwrite the `spent` pieces, if there are any.

    With `keep` = 1 a leg starts from the weights that the one before left. With 0 each starts from its own,
    and a step drops the old weights and descends at a rate of -1. So it returns the gradient itself, which
    saves compiling that a second time.
    """
    take = take_steps_and_records if shape.compiled_records else take_steps
    trained = partial(_laid_out, shape, lambda tile: take(Descent(shape, hints, x, y, keep, tile)))
    count = len(tiles.weights)

    def leg(number: Array, done: Trained) -> Trained:
        tile = jax.tree.map(partial(_at, number), tiles)
        if shape.snapshot_count > 1:
            left = jnp.concatenate([_at(number - 1, piece) for piece in done.weights], axis=1)
            goes_on = (keep == 1) & (number % shape.snapshot_count > 0)
            tile = tile._replace(weights=jnp.where(goes_on, left, tile.weights))
        return jax.tree.map(partial(_with, number), done, trained(tile))

    # Not `lax.scan`, whose zeros and 64-bit counter each take XLA nearly as long to compile as a sigmoid.
    measures = (tiles.target, tiles.weights) if shape.measuring_steps else (None, None)
    room = Trained(spent or [tiles.weights], jnp.full(tiles.target.shape, NEVER, np.int32), *measures)
    if shape.compiled_records:
        room = room._replace(records=jnp.zeros((*tiles.target.shape, *record_axes(shape)), float))
    start = (np.int32(0), room)
    return jax.lax.while_loop(lambda at: at[0] < count, lambda at: (at[0] + 1, leg(*at)), start)[1]


def losses(
    shape: Shape, hints: Hints, weights: dict[str, Array], runs: Array, x: Array, y: Array
) -> dict[str, Array]:
    """The loss on all the rows, by each side's own forward pass, for the first `runs` of its weights."""
    network = shape.network

    def with_loss(x: Array, y: Array, run: Array, found: dict[str, Array]) -> dict[str, Array]:
        layers = {side: packing.from_flat(weights[side][run], shape.sizes, network.bias) for side in found}
        loss = {side: own_loss(side, network, hints, layers[side], x, y) for side in found}
        return {side: _with(run, found[side], loss[side]) for side in found}

    def every_loss(x: Array, y: Array) -> dict[str, Array]:
        zeros = dict.fromkeys(weights, jnp.zeros(shape.loss_capacity, x.dtype))
        return jax.lax.fori_loop(np.uint32(0), runs, partial(with_loss, x, y), zeros)

    return over_rows(every_loss, x, y, block_rows=hints.loss_block_rows)  # each is read once, for all runs
