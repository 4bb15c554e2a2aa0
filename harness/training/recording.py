"""Steps and records in one kernel, so that a tile's weights stay in the cache from record to record."""

from functools import partial
from operator import itemgetter

import jax
import jax.numpy as jnp
import numpy as np

from harness.measures import largest_gap, size_and_norm
from harness.problem.network import Array, Layer
from harness.training.blocks import over_rows
from harness.training.shape import Shape
from harness.training.steps import Descent, Pair, Trained, own_loss

OF_A_RUN = ("loss_manual", "loss_autodiff", "drift")
OF_A_LAYER = ("layer_discrepancy", "layer_size", "layer_norm")


def record_axes(shape: Shape) -> tuple[int, int]:
    """A run's records are one array, since each further one would take time to compile."""
    return shape.legs, len(OF_A_RUN) + len(OF_A_LAYER) * shape.layer_count


def by_name(records: Array) -> dict[str, Array]:
    """(..., numbers) as each measure's (...), or for those of a layer (..., layers)."""
    of_runs, of_layers = np.split(records, [len(OF_A_RUN)], axis=-1)
    kinds = len(OF_A_LAYER)
    values = (*np.unstack(of_runs, axis=-1), *(of_layers[..., kind::kinds] for kind in range(kinds)))
    return dict(zip(OF_A_RUN + OF_A_LAYER, values, strict=True))


def take_steps_and_records(descent: Descent) -> Trained:
    tile = descent.tile

    def leg(number: Array, state: tuple[Array, Pair, Array]) -> tuple[Array, Pair, Array]:
        (start, twins, records), stop = state, tile.stops[number]
        twins = descent.both_moved(start, stop, twins)

        def with_record() -> Array:
            return records.at[number].set(_record(descent, stop, twins))

        return stop, twins, jax.lax.cond(number < tile.recorded_legs, with_record, lambda: records)

    room = jnp.zeros((*record_axes(descent.shape), *tile.target.shape), float)
    start = (np.int32(0), descent.start_pair(), room)
    _, twins, records = jax.lax.fori_loop(np.int32(0), tile.recorded_legs + 1, leg, start)
    return Trained(descent.packed(*twins), twins[0].reached, records=records)


def _record(descent: Descent, step: Array, twins: Pair) -> Array:
    """The gradients are taken on the rows of `step`, which comes next."""
    shape, (manual, other) = descent.shape, (twin.layers for twin in twins)
    loss, gradient = descent.by_hand(step, manual)
    reference = jax.tree.map(lambda tensor: tensor.astype(float), descent.by_jax(step, manual)[1])
    losses = (
        _losses(descent, {"manual": manual, "autodiff": other})
        if shape.batch
        else [loss, *_losses(descent, {"autodiff": other})]
    )
    if not shape.side_by_side:  # the measures need a last axis of networks
        with_axis = partial(jax.tree.map, itemgetter((..., None)))
        losses, manual, other, gradient, reference = with_axis((losses, manual, other, gradient, reference))

    numbers = [*losses, largest_gap(jax.tree.leaves(manual), jax.tree.leaves(other))]
    gradient, reference = (_zero_on_padding(descent, layers) for layers in (gradient, reference))
    for mine, theirs in zip(gradient, reference, strict=True):
        numbers += [largest_gap(mine.tensors(), theirs.tensors()), *size_and_norm(theirs.tensors())]
    return jnp.array(numbers, float).reshape(-1, *descent.tile.target.shape)


def _losses(descent: Descent, twins: dict[str, list[Layer]]) -> list[Array]:
    shape, hints = descent.shape, descent.hints

    def mean(*tables: Array) -> list[Array]:
        x, y = map(descent.for_tile, tables)
        return [own_loss(side, shape.network, hints, layers, x, y) for side, layers in twins.items()]

    return over_rows(mean, *descent.tables, block_rows=hints.loss_block_rows, rows_first=bool(shape.batch))


def _zero_on_padding(descent: Descent, gradient: list[Layer]) -> list[Layer]:
    """The weights that leave a padded unit have a gradient, though they never follow it."""

    def masked(layer: Layer) -> Layer:
        is_real = np.arange(layer.weight.shape[1]).reshape(1, -1, 1) < descent.tile.width.reshape(1, 1, -1)
        return layer._replace(weight=jnp.where(is_real, layer.weight, 0))

    return [gradient[0], *map(masked, gradient[1:])]
