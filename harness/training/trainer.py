"""Run a kernel on NumPy arrays with one row per run."""

import math
from collections.abc import Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

import jax
import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike

from harness import autodiff
from harness.problem.dataset import Problem
from harness.problem.network import Array
from harness.training.compiler import loss_kernel, reusable_types, training_kernel
from harness.training.kernel import NEVER, Tiles
from harness.training.shape import Shape

PERIOD = 12  # a run is retired once its weights repeat, bit for bit, after this many steps
STEPS_BETWEEN_LOOKS = 16 * PERIOD

_copies: WeakKeyDictionary[Problem, dict[object, list[Array]]] = WeakKeyDictionary()


def _on_device(problem: Problem, dtype: str, *, rows_first: bool) -> list[Array]:
    """x and y on the device, copied once. Mini-batches gather whole rows, so they want rows first."""
    copies, key = _copies.setdefault(problem, {}), (rows_first, dtype)
    if key not in copies:
        tables = (table.T if rows_first else table for table in (problem.x, problem.y))
        with autodiff.full_precision():
            copies[key] = [jax.device_put(_aligned_copy(table, dtype)) for table in tables]
    return copies[key]


def _aligned(axes: tuple[int, ...], dtype: DTypeLike) -> Array:
    """An empty array from Arrow, which reuses large blocks, and aligns them so that XLA need not copy."""
    return np.ndarray(axes, dtype, pa.allocate_buffer(math.prod(axes) * np.dtype(dtype).itemsize))


def _aligned_copy(array: Array, dtype: DTypeLike) -> Array:
    copy = _aligned(array.shape, dtype)
    copy[:] = array
    return copy


def _filled(values: Array, axes: tuple[int, ...], dtype: DTypeLike) -> Array:
    """`values`, with zeros after them along each axis."""
    if values.shape == axes:
        return values
    filled = np.zeros(axes, dtype)
    filled[tuple(map(slice, values.shape))] = values
    return filled


class Progress(NamedTuple):
    snapshots: Array  # the weights after each leg: (legs, runs, flat length)
    reached: Array  # the first step, counted from the first leg, that began at or below the target loss
    cycling: Array


class Trainer:
    """One twin's kernel with its training rows in place. In a paired shape, it moves the other twin too.

    Runs fill the tiles in their own order, unless `in_turn` lists them in another.
    """

    def __init__(self, shape: Shape, side: str, problem: Problem, in_turn: Array | None = None) -> None:
        self.shape, self.side, self.in_turn = shape.for_side(side), side, in_turn
        self.kernel = training_kernel(self.shape)
        self.tables = _on_device(problem, shape.network.dtype, rows_first=bool(shape.batch))
        self.real = np.dtype(shape.network.dtype)
        self.spent: list[list[Array]] = []  # earlier calls' pieces; several, if threads called at once
        self.steps_since_look = 0  # for runs that repeat

    def advance(
        self,
        weights: Array,
        rates: Array,
        legs: Sequence[int],
        *,
        target: Array,
        cycling: Array,
        orders: Array | None,
    ) -> Progress:
        """Take each leg's steps in turn. `orders` has the mini-batches as (legs, runs, steps, batch).

        A full-batch step depends on the weights alone. So a run whose weights have repeated is in a cycle
        for good, and only the remainder of its steps by PERIOD has to be taken.
        """
        self.steps_since_look += sum(legs)
        is_due = self.steps_since_look >= STEPS_BETWEEN_LOOKS and legs[-1] >= PERIOD
        if orders is not None or not is_due or cycling.all():
            return Progress(*self._train(weights, rates, legs, target, cycling, orders), cycling)
        self.steps_since_look = 0
        shortened = [*legs[:-1], legs[-1] - PERIOD]
        snapshots, reached = self._train(weights, rates, shortened, target, cycling, None)
        later, reached_later = self._train(snapshots[-1], rates, [PERIOD], target, cycling, None)
        repeated = (later[0].view(np.uint32) == snapshots[-1].view(np.uint32)).all(axis=1)
        return Progress(
            np.concatenate([snapshots[:-1], later]),
            np.minimum(reached, reached_later + sum(shortened)),
            cycling | repeated,
        )

    def gradients(self, snapshots: Array, rates: Array, rows: Array | None) -> dict[str, Array]:
        """At each of `snapshots`, on its mini-batch of `rows`: `jax.grad`, and perhaps the manual one."""
        shape, (legs, runs) = self.shape, snapshots.shape[:2]
        starts = np.tile(snapshots, 2) if shape.paired else snapshots
        orders = None if rows is None else rows[:, :, None]
        found = self._call(starts, rates, np.zeros(runs), orders, np.ones((legs, runs), int), keep=0)[0]
        manual = {"manual": found[..., : shape.parameters]} if shape.returns_manual_gradient else {}
        return {**manual, "autodiff": found[..., -shape.parameters :]}

    def _train(
        self,
        weights: Array,
        rates: Array,
        legs: Sequence[int],
        target: Array,
        cycling: Array,
        orders: Array | None,
    ) -> tuple[Array, Array]:
        steps = np.array(legs)[:, None]
        counts = np.where(cycling, steps % PERIOD, steps)
        # A tile takes the steps of its first run, so the cycling runs go last.
        live_first: Array = slice(None)
        back: Array = slice(None)
        if cycling.any():
            live_first = np.argsort(cycling, kind="stable")
            back = np.argsort(live_first)
        snapshots, reached = self._call(
            weights[None, live_first], rates[live_first], target[live_first], orders, counts[:, live_first]
        )
        reached = np.where(reached == NEVER, np.inf, reached + steps.cumsum(axis=0) - steps).min(axis=0)
        return np.ascontiguousarray(snapshots[:, back]), reached[back]

    def _call(
        self,
        starts: Array,
        rates: Array,
        target: Array,
        orders: Array | None,
        counts: Array,
        keep: int = 1,
    ) -> tuple[Array, Array]:
        """Arrays are (legs, runs, ...), but for `rates` and `target`, which hold for every leg."""
        shape, (legs, runs) = self.shape, counts.shape
        order = None if orders is None else self._tiled(orders, np.int32, shape.order_steps, shape.step_rows)
        if order is not None and shape.one_seed:
            order = order[:, 0].copy()
        steps = self._tiled(counts, np.int32)[:, 0]
        tiles = Tiles(
            self._tiled(starts, self.real, shape.flat_length),
            self._tiled(np.broadcast_to(rates, (legs, *rates.shape)), self.real, shape.rates),
            self._tiled(np.broadcast_to(target, (legs, runs)), self.real),
            order,
            {side: steps * (side == self.side or shape.paired) for side in shape.sides},
        )
        weights, reached = (self._untiled(result, legs, runs) for result in self._run(tiles, keep))
        return weights, reached

    def _run(self, tiles: Tiles, keep: int) -> tuple[Array, Array]:
        """Large weights come back in the last call's memory, since fresh memory costs several steps."""
        try:
            spent = self.spent.pop()
        except IndexError:
            spent = [np.empty(piece.shape, piece.dtype) for piece in reusable_types(self.shape)]
        with autodiff.full_precision():
            pieces, reached = self.kernel(spent, tiles, *self.tables, self.real.type(keep))
        if not spent:
            return np.asarray(pieces[0]), np.asarray(reached)
        weights = np.concatenate(pieces, axis=-1, out=_aligned(tiles.weights.shape, self.real))
        self.spent.append(pieces)
        return weights, np.asarray(reached)

    def _tiled(self, values: Array, dtype: DTypeLike, *axes: int) -> Array:
        """(legs, runs, ...), filled up with zeros, as the kernel's (tiles x legs, a tile's runs, ...)."""
        shape = self.shape
        if self.in_turn is not None:
            values = values.take(self.in_turn, axis=1)
        filled = _filled(values, (shape.legs, shape.capacity, *axes), dtype)
        by_tile = filled.reshape(shape.legs, shape.tiles, -1).swapaxes(0, 1)
        return np.ascontiguousarray(by_tile, dtype).reshape(-1, shape.tile_runs, *axes)

    def _untiled(self, tiled: Array, legs: int, runs: int) -> Array:
        shape = self.shape
        by_leg = tiled.reshape(shape.tiles, shape.legs, -1).swapaxes(0, 1)
        # In one memory order always, since NumPy's sums round according to it.
        by_place = np.ascontiguousarray(by_leg[:legs]).reshape(legs, shape.capacity, *tiled.shape[2:])
        return by_place[:, :runs] if self.in_turn is None else by_place.take(self.in_turn.argsort(), axis=1)


def losses(shape: Shape, problem: Problem, snapshots: dict[str, Array]) -> dict[str, Array]:
    """The loss on all the rows at each of `shape.loss_sides`' snapshots, in a third of NumPy's time."""
    legs, runs, parameters = snapshots["autodiff"].shape
    dtype = shape.network.dtype
    axes = (legs, shape.loss_capacity, parameters)
    filled = {side: _filled(snapshots[side], axes, dtype) for side in shape.loss_sides}
    kernel, tables = loss_kernel(shape), _on_device(problem, dtype, rows_first=False)
    with autodiff.full_precision():
        found = [
            kernel([], {side: filled[side][leg] for side in filled}, np.uint32(runs), *tables)
            for leg in range(legs)
        ]
    return {side: np.array([leg[side] for leg in found])[:, :runs] for side in filled}
