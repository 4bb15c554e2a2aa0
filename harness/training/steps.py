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
from harness.problem.network import Array, Layer, Network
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
    keep: Callable[[Array, list[Layer]], Array] = lambda keep, gradient: keep
    block_rows: int | None = None
    loss_block_rows: int | None = None


class Tiles(NamedTuple):
    """A kernel's inputs that differ between runs. Tiles and their legs are the first axis, runs the next."""

    weights: Array
    rates: Array
    target: Array  # the loss to watch for
    order: Array | None  # the rows of each mini-batch: (..., steps, batch). With one seed, not per run
    steps: dict[str, Array]  # of each side, the same for all the runs of a tile. Only a pair moves both.
    # With `Shape.compiled_records`:
    stops: Array = None  # where each recorded leg ends, and then the call; of a tile, like `steps`
    recorded_legs: Array = None  # how many; likewise
    width: Array = None  # of the widest hidden layer, without padding


class Trained(NamedTuple):
    weights: Array  # from a kernel, in the pieces of `Shape.cuts`
    reached: Array  # the first step that began at or below the target loss
    # With `Shape.measuring_steps`, what the last step found:
    loss: Array | None = None
    manual_gradient: Array | None = None
    records: Array = None  # with `Shape.compiled_records`


class Twin(NamedTuple):
    """The state of a loop of steps."""

    layers: list[Layer]
    reached: Array = None
    loss: Array = None
    gradient: list[Layer] | None = None


type Pair = tuple[Twin, Twin]


def own_loss(side: str, network: Network, hints: Hints, layers: list[Layer], x: Array, y: Array) -> Array:
    if side == "manual":
        return chain.loss(network, layers, x, y, hints.through)
    # Only the slope of the stock sigmoid is inaccurate, and its value takes less time.
    return autodiff.loss(network, layers, x, y, "stock", hints.sums)


class Descent:
    """The tile's arrays are those of one run, or have a last axis of runs side by side."""

    def __init__(self, shape: Shape, hints: Hints, x: Array, y: Array, keep: Array, tile: Tiles) -> None:
        self.shape, self.hints, self.tables, self.keep, self.tile = shape, hints, [x, y], keep, tile
        rates = packing.to_rates(tile.rates, shape.sizes)
        self.links = [hints.links(links) for links in procedure_links(shape.procedure, rates)]
        # Only the step changes with `keep`: the update-first procedures' gradient needs the true rates.
        self.step_rates = packing.to_rates(jnp.where(keep == 1, tile.rates, -1), shape.sizes)

    def start(self, flat: Array) -> Twin:
        return Twin(packing.from_flat(self.hints.weights(flat), self.shape.sizes, self.shape.network.bias))

    def start_manual(self, flat: Array) -> Twin:
        return self.start(flat)._replace(reached=jnp.full(self.tile.target.shape, NEVER, np.int32))

    def start_pair(self) -> Pair:
        manual, other = jnp.split(self.tile.weights, 2)
        return self.start_manual(manual), self.start(other)

    def by_hand(self, index: Array, layers: list[Layer]) -> tuple[Array, list[Layer]]:
        """The loss and the manual gradient, on the rows of this step."""
        shape, hints = self.shape, self.hints
        mean = partial(
            chain.loss_and_gradient, shape.network, layers, links=self.links, through=hints.through
        )
        block_rows = hints.block_rows if splits_by_rows(shape.procedure) else None
        return over_rows(mean, *self._batch(index), block_rows=block_rows)

    def by_jax(self, index: Array, layers: list[Layer]) -> tuple[Array | None, list[Layer]]:
        shape, hints = self.shape, self.hints

        def mean(x: Array, y: Array) -> tuple[Array | None, list[Layer]]:
            loss, gradient = autodiff.loss_and_gradient(
                shape.network, layers, x, y, shape.sigmoid, hints.sums
            )
            return loss if shape.measuring_steps else None, gradient

        return over_rows(mean, *self._batch(index), block_rows=hints.block_rows)

    def manual_step(self, index: Array, twin: Twin) -> Twin:
        loss, gradient = self.by_hand(index, twin.layers)
        layers, reached = self._descended(twin.layers, gradient), twin.reached
        if self.tile.order is None:
            reached = jnp.minimum(reached, jnp.where(loss <= self.tile.target, index, NEVER))
        return Twin(layers, reached, loss, gradient) if self.shape.measuring_steps else Twin(layers, reached)

    def autodiff_step(self, index: Array, twin: Twin) -> Twin:
        loss, gradient = self.by_jax(index, twin.layers)
        return Twin(self._descended(twin.layers, gradient), loss=loss)

    def both_moved(self, start: Array, stop: Array, twins: Pair) -> Pair:
        """Unless they are paired, each takes all its steps at once, with the cache to itself."""
        repeated = partial(jax.lax.fori_loop, start, stop)
        if not self.shape.paired:
            return repeated(self.manual_step, twins[0]), repeated(self.autodiff_step, twins[1])
        moved: Pair = repeated(
            lambda n, at: (self.manual_step(n, at[0]), self.autodiff_step(n, at[1])), twins
        )
        return moved

    def packed(self, *twins: Twin) -> list[Array]:
        flat = packing.to_flat([layer for twin in twins for layer in twin.layers])
        return [flat[start:stop] for start, stop in pairwise(self.shape.cuts)]

    def for_tile(self, table: Array) -> Array:
        return table[..., None] if self.shape.side_by_side and table.ndim == 2 else table

    def _batch(self, index: Array) -> list[Array]:
        tables = self.tables
        if self.tile.order is not None:
            rows = self.tile.order[index]
            tables = [jnp.moveaxis(table.at[rows].get(mode="promise_in_bounds"), -1, 0) for table in tables]
        return list(map(self.for_tile, tables))

    def _descended(self, layers: list[Layer], gradient: list[Layer]) -> list[Layer]:
        keep = self.hints.keep(self.keep, gradient)
        kept = [layer.map(lambda tensor: keep * tensor) for layer in layers]
        return [
            descend(*pair, rate=rate) for *pair, rate in zip(kept, gradient, self.step_rates, strict=True)
        ]


def take_steps(descent: Descent) -> Trained:
    """Unless they are paired, a call moves one twin: its weights pass the other's loop, of zero steps."""
    shape, tile = descent.shape, descent.tile

    def repeated(side: str, step: Callable[[Array, Any], Any], state: Any) -> Any:
        return jax.lax.fori_loop(np.int32(0), tile.steps[side], step, state) if side in shape.sides else state

    if shape.paired:
        manual, other = descent.both_moved(np.int32(0), tile.steps["manual"], descent.start_pair())
        return Trained(descent.packed(manual, other), manual.reached)
    manual = descent.start_manual(tile.weights)
    if shape.measuring_steps:  # any values of these shapes will do
        manual = manual._replace(loss=tile.target, gradient=jax.tree.map(jnp.zeros_like, manual.layers))
    manual = repeated("manual", descent.manual_step, manual)
    other = repeated("autodiff", descent.autodiff_step, Twin(manual.layers, loss=manual.loss))
    gradient = manual.gradient and packing.to_flat(manual.gradient)
    return Trained(descent.packed(other), manual.reached, other.loss, gradient)
