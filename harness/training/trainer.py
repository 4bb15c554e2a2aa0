"""Run a training kernel on NumPy arrays with one row per run."""

from typing import NamedTuple

import numpy as np

from harness import autodiff
from harness.problem.network import Array
from harness.problem.prepared import Problem
from harness.training.arrays import joined
from harness.training.compiler import reusable_types, training_kernel
from harness.training.memory import Spent, on_device, spent_on
from harness.training.shape import Shape
from harness.training.steps import NEVER, Tiles, Trained
from harness.training.tiling import Tiling

PERIOD = 12  # a run is retired once its weights repeat, bit for bit, after this many steps
STEPS_BETWEEN_LOOKS = 16 * PERIOD


class Legs(NamedTuple):
    steps: list[int]  # of each
    recorded: int = 0  # how many of them, from the first, end in a record

    def split(self, last_steps: int) -> tuple[Legs, Legs]:
        """Before and after a pause in the last leg, with this many steps to go."""
        early = min(self.recorded, len(self.steps) - 1)
        shortened = [*self.steps[:-1], self.steps[-1] - last_steps]
        return Legs(shortened, early), Legs([last_steps], self.recorded - early)


class Progress(NamedTuple):
    snapshots: Array  # (snapshots, runs, length); see `Shape.snapshot_count`
    reached: Array  # the first step, counted from the first leg, that began at or below the target loss
    cycling: Array
    records: Array = None  # from a `RecordingTrainer`: (recorded legs, runs, numbers)


class Call(NamedTuple):
    """A kernel's inputs before they are tiled."""

    starts: Array  # (snapshots, runs, length); only the first matters if weights are kept
    rates: Array  # (runs, length)
    target: Array  # (runs,)
    orders: Array | None  # (snapshots, runs, steps, batch)
    steps: Array  # (legs, runs)
    recorded_legs: int = 0
    keep: int = 1  # see `kernel.train`


class Trainer:
    """One twin's kernel with its training rows in place. In some shapes it moves the other twin too."""

    def __init__(
        self,
        shape: Shape,
        side: str,
        problem: Problem,
        in_turn: Array | None = None,
        spent: Spent | None = None,
    ) -> None:
        self.shape, self.side, self.tiling = shape.for_side(side), side, Tiling(shape, in_turn)
        self.tables = on_device(problem, shape.network.dtype, rows_first=bool(shape.batch))
        self.real = np.dtype(shape.network.dtype)
        self.spent = spent or spent_on(problem)
        self.steps_since_look = 0  # for runs that repeat

    def advance(
        self, weights: Array, rates: Array, legs: Legs, *, target: Array, cycling: Array, orders: Array | None
    ) -> Progress:
        """Take each leg's steps in turn. `orders` has the mini-batches as (snapshots, runs, steps, batch).

        A full-batch step depends on the weights alone. So a run whose weights have repeated is in a cycle
        for good, and only the remainder of its steps by PERIOD has to be taken.
        """

        def train(weights: Array, legs: Legs) -> Progress:
            steps = np.array(legs.steps)[:, None]
            taken = np.where(cycling, steps % PERIOD, steps)
            # A tile takes the steps of its first run, so the cycling runs go last.
            tiling = Tiling(self.shape, np.argsort(cycling, kind="stable")) if cycling.any() else self.tiling
            found = self._call(tiling, Call(weights[None], rates, target, orders, taken, legs.recorded))
            before = (steps.cumsum(axis=0) - steps)[: len(found.reached)]
            reached = np.where(found.reached == NEVER, np.inf, found.reached + before).min(axis=0)
            return Progress(np.ascontiguousarray(found.weights), reached, cycling, found.records)

        self.steps_since_look += sum(legs.steps)
        is_due = self.steps_since_look >= STEPS_BETWEEN_LOOKS and legs.steps[-1] >= PERIOD
        if orders is not None or not is_due or cycling.all():
            return train(weights, legs)
        self.steps_since_look = 0
        shortened, period = legs.split(PERIOD)
        first = train(weights, shortened)
        later = train(first.snapshots[-1], period)
        repeated = (later.snapshots[0].view(np.uint32) == first.snapshots[-1].view(np.uint32)).all(axis=1)
        return Progress(
            np.concatenate([first.snapshots[:-1], later.snapshots]),
            np.minimum(first.reached, later.reached + sum(shortened.steps)),
            cycling | repeated,
            None if first.records is None else np.concatenate([first.records, later.records]),
        )

    def measuring_step(self, weights: Array, rates: Array) -> Trained:
        """One full-batch step, with what it found. The loss is this twin's own."""
        return self._step_from_each(weights[None], rates, None, keep=1)

    def gradients(self, snapshots: Array, rates: Array, rows: Array | None) -> dict[str, Array]:
        """At each of `snapshots`, on its mini-batch of `rows`: `jax.grad`, and if it can, the manual one."""
        shape = self.shape
        starts = joined([snapshots] * 2) if shape.moves_both else snapshots
        found = self._step_from_each(starts, rates, rows, keep=0).weights
        manual = {"manual": found[..., : shape.parameters]} if shape.moves_both else {}
        return {**manual, "autodiff": found[..., -shape.parameters :]}

    def _step_from_each(self, starts: Array, rates: Array, rows: Array | None, keep: int) -> Trained:
        orders, steps = None if rows is None else rows[:, :, None], np.ones(starts.shape[:2], int)
        return self._call(self.tiling, Call(starts, rates, np.zeros(len(rates)), orders, steps, keep=keep))

    def _call(self, tiling: Tiling, call: Call) -> Trained:
        """The results are (snapshots, runs, ...)."""
        found = self._run(self._tiles(tiling, call), call.keep)
        return Trained._make(
            a if a is None else tiling.untiled(np.asarray(a), *call.steps.shape) for a in found
        )

    def _tiles(self, tiling: Tiling, call: Call) -> Tiles:
        shape, steps = self.shape, tiling.per_tile(call.steps, np.int32)
        tiled_orders, orders = tiling.per_tile if shape.one_seed else tiling.per_run, call.orders
        rates, target = (np.broadcast_to(a, (len(call.steps), *a.shape)) for a in (call.rates, call.target))
        return Tiles(
            tiling.per_run(call.starts, self.real, shape.flat_length),
            tiling.per_run(rates, self.real, shape.rates_length),
            tiling.per_run(target, self.real),
            None if orders is None else tiled_orders(orders, np.int32, shape.order_length, shape.step_rows),
            {side: steps * (side == self.side or shape.moves_both) for side in shape.sides},
        )

    def _run(self, tiles: Tiles, keep: int) -> Trained:
        kernel, types = training_kernel(self.shape), reusable_types(self.shape)
        spent = self.spent.take(types) if types else []
        with autodiff.own_settings():
            found: Trained = kernel(spent, tiles, *self.tables, self.real.type(keep))
        if not spent:
            return found._replace(weights=found.weights[0])
        weights = joined(found.weights)
        self.spent.put(found.weights)
        return found._replace(weights=weights)
