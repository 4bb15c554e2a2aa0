"""One tile's gradient descent: each twin's steps, between one unpacking and one packing."""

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


class Trained(NamedTuple):
    weights: Array  # from a kernel, in the pieces of `Shape.cuts`
    reached: Array  # the first step that began at or below the target loss
    # With `Shape.measuring_steps`, what the last step found:
    loss: Array | None
    manual_gradient: Array | None


class _Twin(NamedTuple):
    """The state of a loop of steps."""

    layers: list[Layer]
    reached: Array = None
    loss: Array = None
    gradient: list[Layer] | None = None


def take_steps(shape: Shape, hints: Hints, x: Array, y: Array, keep: Array, tile: Tiles) -> Trained:
    """The tile's arrays are those of one run, or have a last axis of runs side by side."""
    network, rates = shape.network, packing.to_rates(tile.rates, shape.sizes)
    # Only the step changes with `keep`: the update-first procedures need the true rates for their gradient.
    step_rates = packing.to_rates(jnp.where(keep == 1, tile.rates, -1), shape.sizes)

    def unpacked(flat: Array) -> list[Layer]:
        return packing.to_layers(hints.weights(flat), shape.sizes, network.bias)

    def batch(index: Array) -> list[Array]:
        tables = [x, y]
        if tile.order is not None:
            rows = tile.order[index]
            tables = [jnp.moveaxis(table.at[rows].get(mode="promise_in_bounds"), -1, 0) for table in tables]
        return [table[..., None] if shape.side_by_side and table.ndim == 2 else table for table in tables]

    def descended(layers: list[Layer], gradient: list[Layer]) -> list[Layer]:
        kept = [layer.map(lambda tensor: keep * tensor) for layer in layers]
        return [descend(*pair, rate=rate) for *pair, rate in zip(kept, gradient, step_rates, strict=True)]

    def manual_step(index: Array, twin: _Twin) -> _Twin:
        links = [hints.links(link) for link in procedure_links(shape.procedure, rates)]
        by_hand = partial(chain.loss_and_gradient, network, twin.layers, links=links, through=hints.through)
        block_rows = hints.block_rows if splits_by_rows(shape.procedure) else None
        loss, gradient = over_rows(by_hand, *batch(index), block_rows=block_rows)
        layers, reached = descended(twin.layers, gradient), twin.reached
        if tile.order is None:
            reached = jnp.minimum(reached, jnp.where(loss <= tile.target, index, NEVER))
        return _Twin(layers, reached, loss, gradient) if shape.measuring_steps else _Twin(layers, reached)

    def autodiff_step(index: Array, twin: _Twin) -> _Twin:
        def by_jax(x: Array, y: Array) -> tuple[Array | None, list[Layer]]:
            loss, gradient = autodiff.loss_and_gradient(network, twin.layers, x, y, shape.sigmoid, hints.sums)
            return loss if shape.measuring_steps else None, gradient

        loss, gradient = over_rows(by_jax, *batch(index), block_rows=hints.block_rows)
        return _Twin(descended(twin.layers, gradient), loss=loss)

    def paired_step(index: Array, twins: tuple[_Twin, _Twin]) -> tuple[_Twin, _Twin]:
        return manual_step(index, twins[0]), autodiff_step(index, twins[1])

    def repeated(side: str, step: Callable[[Array, Any], Any], state: Any) -> Any:
        return jax.lax.fori_loop(np.int32(0), tile.steps[side], step, state) if side in shape.sides else state

    never = jnp.full(tile.target.shape, NEVER, np.int32)
    if shape.paired:
        layers, others = map(unpacked, jnp.split(tile.weights, 2))
        manual, other = repeated("manual", paired_step, (_Twin(layers, never), _Twin(others)))
        layers = [*manual.layers, *other.layers]
    else:
        manual = _Twin(unpacked(tile.weights), never)
        if shape.measuring_steps:  # any values of these shapes will do
            manual = manual._replace(loss=tile.target, gradient=jax.tree.map(jnp.zeros_like, manual.layers))
        manual = repeated("manual", manual_step, manual)
        other = repeated("autodiff", autodiff_step, _Twin(manual.layers, loss=manual.loss))
        layers = other.layers
    flat = packing.to_flat(layers)
    pieces = [flat[start:stop] for start, stop in pairwise(shape.cuts)]
    return Trained(pieces, manual.reached, other.loss, manual.gradient and packing.to_flat(manual.gradient))
