"""Run a kernel on NumPy arrays with one row per run."""

from collections.abc import Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

import jax
import numpy as np

from harness import autodiff
from harness.problem.dataset import Problem
from harness.problem.network import Array
from harness.training.compiler import loss_kernel, reusable_types, training_kernel
from harness.training.shape import Shape
from harness.training.steps import NEVER, Tiles, Trained
from harness.training.tiling import Tiling, aligned, in_corner

PERIOD = 12  # a run is retired once its weights repeat, bit for bit, after this many steps
STEPS_BETWEEN_LOOKS = 16 * PERIOD

_copies: WeakKeyDictionary[Problem, dict[object, list[Array]]] = WeakKeyDictionary()


def _on_device(problem: Problem, dtype: str, *, rows_first: bool) -> list[Array]:
    """x and y on the device, copied once. Mini-batches gather whole rows, so they want rows first."""
    copies, key = _copies.setdefault(problem, {}), (rows_first, dtype)
    if key not in copies:
        tables = (table.T if rows_first else table for table in (problem.x, problem.y))
        with autodiff.full_precision():
            copies[key] = [jax.device_put(in_corner(table, aligned(table.shape, dtype))) for table in tables]
    return copies[key]


class Progress(NamedTuple):
    snapshots: Array  # the weights after each leg: (legs, runs, flat length)
    reached: Array  # the first step, counted from the first leg, that began at or below the target loss
    cycling: Array


class Trainer:
    """One twin's kernel with its training rows in place. In a paired shape, it moves the other twin too."""

    def __init__(self, shape: Shape, side: str, problem: Problem, in_turn: Array | None = None) -> None:
        self.shape, self.side, self.tiling = shape.for_side(side), side, Tiling(shape, in_turn)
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

    def measuring_step(self, weights: Array, rates: Array) -> Trained:
        """One full-batch step, with what it found. The loss is this twin's own."""
        runs = len(weights)
        return self._call(self.tiling, weights[None], rates, np.zeros(runs), None, np.ones((1, runs), int))

    def gradients(self, snapshots: Array, rates: Array, rows: Array | None) -> dict[str, Array]:
        """At each of `snapshots`, on its mini-batch of `rows`: `jax.grad`, and in a pair the manual one."""
        shape, (legs, runs) = self.shape, snapshots.shape[:2]
        starts = np.tile(snapshots, 2) if shape.paired else snapshots
        orders = None if rows is None else rows[:, :, None]
        one_step = np.ones((legs, runs), int)
        found = self._call(self.tiling, starts, rates, np.zeros(runs), orders, one_step, keep=0).weights
        manual = {"manual": found[..., : shape.parameters]} if shape.paired else {}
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
        tiling = Tiling(self.shape, np.argsort(cycling, kind="stable")) if cycling.any() else self.tiling
        snapshots, reached, *_ = self._call(tiling, weights[None], rates, target, orders, counts)
        reached = np.where(reached == NEVER, np.inf, reached + steps.cumsum(axis=0) - steps).min(axis=0)
        return np.ascontiguousarray(snapshots), reached

    def _call(
        self,
        tiling: Tiling,
        starts: Array,
        rates: Array,
        target: Array,
        orders: Array | None,
        counts: Array,
        keep: int = 1,
    ) -> Trained:
        """Arrays are (legs, runs, ...), but for `rates` and `target`, which hold for every leg."""
        shape, (legs, runs) = self.shape, counts.shape
        tiled_orders = tiling.per_tile if shape.one_seed else tiling.per_run
        steps = tiling.per_tile(counts, np.int32)
        tiles = Tiles(
            tiling.per_run(starts, self.real, shape.flat_length),
            tiling.per_run(np.broadcast_to(rates, (legs, *rates.shape)), self.real, shape.rates),
            tiling.per_run(np.broadcast_to(target, (legs, runs)), self.real),
            None if orders is None else tiled_orders(orders, np.int32, shape.order_steps, shape.step_rows),
            {side: steps * (side == self.side or shape.paired) for side in shape.sides},
        )
        found = self._run(tiles, keep)
        return Trained._make(a if a is None else tiling.untiled(np.asarray(a), legs, runs) for a in found)

    def _run(self, tiles: Tiles, keep: int) -> Trained:
        """Large weights come back in the last call's memory, since fresh memory costs several steps."""
        try:
            spent = self.spent.pop()
        except IndexError:
            spent = [np.empty(piece.shape, piece.dtype) for piece in reusable_types(self.shape)]
        with autodiff.full_precision():
            found: Trained = self.kernel(spent, tiles, *self.tables, self.real.type(keep))
        if not spent:
            return found._replace(weights=found.weights[0])
        weights = np.concatenate(found.weights, axis=-1, out=aligned(tiles.weights.shape, self.real))
        self.spent.append(found.weights)
        return found._replace(weights=weights)


def losses(shape: Shape, problem: Problem, snapshots: dict[str, Array]) -> dict[str, Array]:
    """The loss on all the rows at each of `shape.loss_sides`' snapshots, in a third of NumPy's time."""
    legs, runs, parameters = snapshots["autodiff"].shape
    dtype = shape.network.dtype
    axes = (legs, shape.loss_capacity, parameters)
    filled = {  # the kernel reads no more than the runs
        side: snapshots[side]
        if runs == shape.loss_capacity
        else in_corner(snapshots[side], aligned(axes, dtype))
        for side in shape.loss_sides
    }
    kernel, tables = loss_kernel(shape), _on_device(problem, dtype, rows_first=False)
    with autodiff.full_precision():
        found = [
            kernel({side: filled[side][leg] for side in filled}, np.uint32(runs), *tables)
            for leg in range(legs)
        ]
    return {side: np.array([leg[side] for leg in found])[:, :runs] for side in filled}
