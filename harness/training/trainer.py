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
    snapshots: Array  # the weights after each leg, or with compiled records the last: (legs, runs, length)
    reached: Array  # the first step, counted from the first leg, that began at or below the target loss
    cycling: Array
    records: Array = None  # if they are compiled: (recorded legs, runs, numbers)


class Trainer:
    """One twin's kernel with its training rows in place. In some shapes it moves the other twin too."""

    def __init__(
        self,
        shape: Shape,
        side: str,
        problem: Problem,
        in_turn: Array | None = None,
        widths: Sequence[int] = (),
    ) -> None:
        self.widths = np.array([widths])  # of the runs, for compiled records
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
        recorded_legs: int = 0,
    ) -> Progress:
        """Take each leg's steps in turn. `orders` has the mini-batches as (snapshots, runs, steps, batch).

        With compiled records, the first `recorded_legs` end in one.

        A full-batch step depends on the weights alone. So a run whose weights have repeated is in a cycle
        for good, and only the remainder of its steps by PERIOD has to be taken.
        """
        self.steps_since_look += sum(legs)
        is_due = self.steps_since_look >= STEPS_BETWEEN_LOOKS and legs[-1] >= PERIOD
        if orders is not None or not is_due or cycling.all():
            return self._train(weights, rates, legs, target, cycling, orders, recorded_legs)
        self.steps_since_look = 0
        shortened = [*legs[:-1], legs[-1] - PERIOD]
        early = min(recorded_legs, len(legs) - 1)
        first = self._train(weights, rates, shortened, target, cycling, None, early)
        later = self._train(
            first.snapshots[-1], rates, [PERIOD], target, cycling, None, recorded_legs - early
        )
        repeated = (later.snapshots[0].view(np.uint32) == first.snapshots[-1].view(np.uint32)).all(axis=1)
        return Progress(
            np.concatenate([first.snapshots[:-1], later.snapshots]),
            np.minimum(first.reached, later.reached + sum(shortened)),
            cycling | repeated,
            np.concatenate([first.records, later.records]) if self.shape.compiled_records else None,
        )

    def measuring_step(self, weights: Array, rates: Array) -> Trained:
        """One full-batch step, with what it found. The loss is this twin's own."""
        runs = len(weights)
        return self._call(self.tiling, weights[None], rates, np.zeros(runs), None, np.ones((1, runs), int))

    def gradients(self, snapshots: Array, rates: Array, rows: Array | None) -> dict[str, Array]:
        """At each of `snapshots`, on its mini-batch of `rows`: `jax.grad`, and if it can, the manual one."""
        shape, (legs, runs) = self.shape, snapshots.shape[:2]
        starts = np.tile(snapshots, 2) if shape.moves_both else snapshots
        orders = None if rows is None else rows[:, :, None]
        one_step = np.ones((legs, runs), int)
        found = self._call(self.tiling, starts, rates, np.zeros(runs), orders, one_step, keep=0).weights
        manual = {"manual": found[..., : shape.parameters]} if shape.moves_both else {}
        return {**manual, "autodiff": found[..., -shape.parameters :]}

    def _train(
        self,
        weights: Array,
        rates: Array,
        legs: Sequence[int],
        target: Array,
        cycling: Array,
        orders: Array | None,
        recorded_legs: int = 0,
    ) -> Progress:
        steps = np.array(legs)[:, None]
        counts = np.where(cycling, steps % PERIOD, steps)
        # A tile takes the steps of its first run, so the cycling runs go last.
        tiling = Tiling(self.shape, np.argsort(cycling, kind="stable")) if cycling.any() else self.tiling
        found = self._call(tiling, weights[None], rates, target, orders, counts, recorded_legs=recorded_legs)
        before = (steps.cumsum(axis=0) - steps)[: len(found.reached)]
        reached = np.where(found.reached == NEVER, np.inf, found.reached + before).min(axis=0)
        taken = None if found.records is None else found.records[0, :, :recorded_legs].swapaxes(0, 1)
        return Progress(np.ascontiguousarray(found.weights), reached, cycling, taken)

    def _call(
        self,
        tiling: Tiling,
        starts: Array,
        rates: Array,
        target: Array,
        orders: Array | None,
        counts: Array,
        keep: int = 1,
        recorded_legs: int = 0,
    ) -> Trained:
        """Arrays are (legs, runs, ...), but for `rates` and `target`, which hold for every leg."""
        shape, ends = self.shape, counts.cumsum(axis=0)
        if shape.compiled_records:
            counts = ends[-1:]
        legs, runs = counts.shape
        tiled_orders = tiling.per_tile if shape.one_seed else tiling.per_run
        steps = tiling.per_tile(counts, np.int32)
        tiles = Tiles(
            tiling.per_run(starts, self.real, shape.flat_length),
            tiling.per_run(np.broadcast_to(rates, (legs, *rates.shape)), self.real, shape.rates),
            tiling.per_run(np.broadcast_to(target, (legs, runs)), self.real),
            None if orders is None else tiled_orders(orders, np.int32, shape.order_length, shape.step_rows),
            {side: steps * (side == self.side or shape.moves_both) for side in shape.sides},
        )
        if shape.compiled_records:
            stops = np.concatenate([ends[:recorded_legs], ends[-1:]]).T
            tiles = tiles._replace(
                stops=tiling.per_tile(stops[None], np.int32, shape.legs + 1),
                recorded_legs=tiling.per_tile(np.full((1, runs), recorded_legs), np.int32),
                width=tiling.per_run(self.widths, np.int32),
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
