"""The compiled loop of gradient descent: each twin's steps, between one unpacking and one packing."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from harness import autodiff
from harness.manual import chain
from harness.manual.procedures import descend, procedure_links, splits_by_rows
from harness.problem.network import Array, Layer
from harness.training import packing
from harness.training.blocks import over_rows
from harness.training.shape import Shape

NEVER = np.iinfo(np.int32).max
# Only the slope of the stock sigmoid is inaccurate, and its value takes less time.
OWN_LOSS: dict[str, Callable[..., Array]] = {
    "manual": chain.loss,
    "autodiff": partial(autodiff.loss, sigmoid="stock"),
}


class Hints(NamedTuple):
    """How to make the same arithmetic faster on a CPU."""

    weights: Callable[[Array], Array] = lambda flat: flat
    through: chain.Through = chain.through_layer
    links: Callable[[chain.Links], chain.Links] = lambda links: links
    sums: autodiff.Affine = autodiff.affine
    block_rows: int | None = None


class Tiles(NamedTuple):
    """A kernel's inputs that differ between runs. Tiles and their legs are the first axis, runs the next."""

    weights: Array
    rates: Array
    target: Array  # the loss to watch for
    order: Array | None  # the rows of each mini-batch: (..., steps, batch). With one seed, not per run
    steps: dict[str, Array]  # of each side, the same for all the runs of a tile. Only a pair moves both.


type Trained = tuple[list[Array], Array]  # the weights come in the pieces of `Shape.cuts`


def _take_steps(shape: Shape, hints: Hints, x: Array, y: Array, keep: Array, tile: Tiles) -> Trained:
    """The weights after the steps, and the first step that began at or below the target loss.

    The tile's arrays are those of one run, or have a last axis of runs side by side.
    """
    network, rates = shape.network, packing.to_rates(tile.rates, shape.sizes)
    # Only the step changes with `keep`: the update-first procedures need the true rates for their gradient.
    step_rates = packing.to_rates(jnp.where(keep == 1, tile.rates, -1), shape.sizes)

    def unpacked(flat: Array) -> list[Layer]:
        return packing.to_layers(hints.weights(flat), shape.sizes, network.bias)

    def kept(layers: list[Layer]) -> list[Layer]:
        return [layer.map(lambda tensor: keep * tensor) for layer in layers]

    def batch(index: Array) -> list[Array]:
        tables = [x, y]
        if tile.order is not None:
            rows = tile.order[index]
            tables = [jnp.moveaxis(table.at[rows].get(mode="promise_in_bounds"), -1, 0) for table in tables]
        return [table[..., None] if shape.side_by_side and table.ndim == 2 else table for table in tables]

    def descended(layers: list[Layer], gradient: list[Layer]) -> list[Layer]:
        return [descend(*pair, rate=rate) for *pair, rate in zip(layers, gradient, step_rates, strict=True)]

    def manual_step(index: Array, state: tuple[list[Layer], Array]) -> tuple[list[Layer], Array]:
        layers, reached = state
        links = [hints.links(link) for link in procedure_links(shape.procedure, rates)]
        by_hand = partial(chain.loss_and_gradient, network, layers, links=links, through=hints.through)
        block_rows = hints.block_rows if splits_by_rows(shape.procedure) else None
        loss, gradient = over_rows(by_hand, *batch(index), block_rows=block_rows)
        if tile.order is None:
            reached = jnp.minimum(reached, jnp.where(loss <= tile.target, index, NEVER))
        return descended(kept(layers) if shape.returns_manual_gradient else layers, gradient), reached

    def autodiff_step(index: Array, layers: list[Layer]) -> list[Layer]:
        by_jax = partial(autodiff.gradient, network, layers, sigmoid=shape.sigmoid, sums=hints.sums)
        gradient = over_rows(by_jax, *batch(index), block_rows=hints.block_rows)
        return descended(kept(layers), gradient)

    def paired_step(index: Array, states: tuple[Any, Any]) -> tuple[Any, Any]:
        return manual_step(index, states[0]), autodiff_step(index, states[1])

    def repeated(side: str, step: Callable[[Array, Any], Any], state: Any) -> Any:
        return jax.lax.fori_loop(np.int32(0), tile.steps[side], step, state) if side in shape.sides else state

    reached = jnp.full(tile.target.shape, NEVER, np.int32)
    if shape.paired:
        layers, twin = map(unpacked, jnp.split(tile.weights, 2))
        (layers, reached), twin = repeated("manual", paired_step, ((layers, reached), twin))
        layers = [*layers, *twin]
    else:
        layers, reached = repeated("manual", manual_step, (unpacked(tile.weights), reached))
        layers = repeated("autodiff", autodiff_step, layers)
    flat = packing.to_flat(layers)
    return [flat[start:stop] for start, stop in pairwise(shape.cuts)], reached


def _laid_out(shape: Shape, take_steps: Callable[[Tiles], Trained], tile: Tiles) -> Trained:
    """Call `take_steps` on a tile whose runs are the first axis."""
    common: dict[str, Any] = {"steps": tile.steps, **({"order": tile.order} if shape.one_seed else {})}
    per_run = Tiles._make(None if name in common else field for name, field in tile._asdict().items())

    def with_common(own: Tiles) -> Trained:
        return take_steps(own._replace(**common))

    if shape.stacked:
        return jax.vmap(with_common)(per_run)
    trained = with_common(jax.tree.map(lambda a: jnp.moveaxis(a, 0, -1) if shape.lanes else a[0], per_run))
    return jax.tree.map(lambda a: a.T if shape.lanes else a[None], trained)


def train(shape: Shape, hints: Hints, tiles: Tiles, x: Array, y: Array, keep: Array) -> Trained:
    """Train the tiles, leg after leg.

    With `keep` = 1 a leg starts from the weights that the one before left. With 0 each starts from its own,
    and a step of the autodiff twin (in most pairs, of either) drops the old weights and descends at a
    rate of -1. So it returns the gradient itself, which saves compiling that a second time.
    """
    trained = partial(_laid_out, shape, partial(_take_steps, shape, hints, x, y, keep))

    def leg(left: Array, numbered: tuple[Array, Tiles]) -> tuple[Array, Trained]:
        number, tile = numbered
        weights = jnp.where((keep == 1) & (number % shape.legs > 0), left, tile.weights)
        result = trained(tile._replace(weights=weights))
        return jnp.concatenate(result[0], axis=1), result

    if shape.legs == 1:
        return jax.lax.map(trained, tiles)
    return jax.lax.scan(leg, tiles.weights[0], (jnp.arange(len(tiles.weights)), tiles))[1]


def losses(
    shape: Shape, hints: Hints, weights: dict[str, Array], runs: Array, x: Array, y: Array
) -> dict[str, Array]:
    """The loss on all the rows, by each side's own forward pass, for the first `runs` of its weights."""
    network = shape.network

    def with_loss(x: Array, y: Array, run: Array, found: dict[str, Array]) -> dict[str, Array]:
        layers = {side: packing.to_layers(weights[side][run], shape.sizes, network.bias) for side in found}
        loss = {side: OWN_LOSS[side](network, layers[side], x, y) for side in found}
        return {side: jax.lax.dynamic_update_index_in_dim(found[side], loss[side], run, 0) for side in found}

    def every_loss(x: Array, y: Array) -> dict[str, Array]:
        zeros = dict.fromkeys(weights, jnp.zeros(shape.loss_capacity, x.dtype))
        return jax.lax.fori_loop(np.uint32(0), runs, partial(with_loss, x, y), zeros)

    return over_rows(every_loss, x, y, block_rows=hints.block_rows)  # each block is read once, for all runs
