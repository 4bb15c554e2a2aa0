"""A job's two twins, moved forward together."""

from collections.abc import Callable
from functools import partial

import numpy as np

from harness.problem.network import Array
from harness.sweeps.cohort import Cohort
from harness.sweeps.job import Job
from harness.sweeps.records import Snapshots
from harness.sweeps.settings import Settings
from harness.sweeps.spare_core import SpareCore
from harness.training import packing
from harness.training.arrays import joined
from harness.training.batches import RowOrder
from harness.training.compiler import loss_kernel, training_kernel
from harness.training.losses import losses
from harness.training.recording_trainer import trainer_class
from harness.training.shape import SIDES, Shape
from harness.training.trainer import Legs, Progress


def compilations(shape: Shape) -> list[Callable[[], object]]:
    """A call for each kernel that a job of this shape needs, the slowest first."""
    training = [partial(training_kernel, own) for own in dict.fromkeys(map(shape.for_side, SIDES))]
    return [*training, partial(loss_kernel, shape)] if shape.loss_sides else [*training]


def _seed_by_seed(seeds: Array, tile_runs: int) -> Array:
    """The order of runs in which each tile has one seed. It would otherwise train on another's rows."""
    assert not (np.unique_counts(seeds).counts % tile_runs).any(), "the plan shares only whole tiles"
    return np.argsort(seeds, kind="stable")


class Twins:
    """Updates `state` in place. They train in one call, or apart: at once, if a core is spare."""

    def __init__(
        self,
        settings: Settings,
        job: Job,
        groups: list[Cohort],
        state: dict[str, Array],
        spare_core: SpareCore,
    ) -> None:
        shape, seeds = job.shape, np.array([run.seed for run in job.runs])
        self.shape, self.problem = shape, settings.setup.problem
        self.state, self.spare_core, self.last_step = state, spare_core, settings.steps
        in_turn = _seed_by_seed(seeds, shape.tile_runs) if shape.one_seed else None
        self.trainers = {side: trainer_class(shape)(shape, side, self.problem, in_turn) for side in SIDES}
        self.rates = np.concatenate(
            [c.lrs[:, None] * packing.rate_mask(c.sizes, shape.sizes) for c in groups]
        )
        self.row_order = RowOrder(seeds, shape.rows, shape.batch) if shape.batch else None

    def untrained(self) -> Snapshots:
        """Like `train`, before the first step."""
        return Snapshots(self.state["manual"][None], self.state["autodiff"][None], rows=self._batches([0])[1])

    def train(self, legs: Legs) -> tuple[Snapshots, Array]:
        """Take the steps of each leg. Returns both twins' weights after each, with the rows that come next.

        With compiled records, it returns only the last weights, and the records.
        """
        state = self.state
        orders, following = self._batches(legs.steps)
        if self.shape.moves_both:
            manual, autodiff = self._train_both(legs, orders)
        else:
            manual, autodiff = self.spare_core.map(partial(self._train, legs, orders), SIDES)
        for side, progress in zip(SIDES, (manual, autodiff), strict=True):
            state[side], state[f"{side}_cycling"] = progress.snapshots[-1], progress.cycling
        state["reached"] = np.minimum(state["reached"], state["step"] + manual.reached)
        state["step"] = state["step"] + sum(legs.steps)
        return Snapshots(manual.snapshots, autodiff.snapshots, rows=following), manual.records

    def _batches(self, legs: list[int]) -> tuple[Array, Array]:
        """The rows of the steps before each snapshot, and of the step after it."""
        if not self.row_order:
            return None, None
        by_run = self.row_order(int(self.state["step"]), sum(legs) + 1)
        if self.shape.compiled_records:
            return by_run[None], by_run[None, :, -1]
        batches, ends = by_run.swapaxes(0, 1), np.cumsum(legs)
        steps = np.add.outer(ends - legs, np.arange(max(legs)))  # a shorter leg leaves some unused
        return batches.take(steps, axis=0, mode="clip").swapaxes(1, 2), batches[ends]

    def record(self, known: Snapshots) -> Callable[[], Snapshots]:
        """A call that adds the kernels' part of the records to what `train` returned. It can wait.

        The first record's manual gradient is left to NumPy. That checks how a kernel gathers rows and sums
        over blocks of them, which the twins have in common. A GPU's full-batch kernel does neither.
        """
        is_check = self.state["step"] == 0 and bool(self.shape.batch or not self.shape.accelerated)
        if self.shape.measuring_steps and not is_check:
            known = self._with_next_step(known)
        return partial(self._completed, known, is_check)

    def _with_next_step(self, known: Snapshots) -> Snapshots:
        """The step after a record finds its losses and manual gradient anyway."""
        state = self.state
        manual, autodiff = self.spare_core.map(
            lambda side: self.trainers[side].measuring_step(state[side], self.rates), SIDES
        )
        if state["step"] < self.last_step:
            state.update(manual=manual.weights[0], autodiff=autodiff.weights[0], step=state["step"] + 1)
        return known._replace(
            manual_gradient=manual.manual_gradient, loss_manual=manual.loss, loss_autodiff=autodiff.loss
        )

    def _completed(self, known: Snapshots, is_check: bool) -> Snapshots:
        weights = {"manual": known.manual, "autodiff": known.autodiff}
        if self.shape.loss_sides:
            loss = losses(self.shape, self.problem, weights)
            known = known._replace(loss_manual=loss.get("manual"), loss_autodiff=loss["autodiff"])
        gradient = self.trainers["autodiff"].gradients(known.manual, self.rates, known.rows)
        if self.shape.paired and not is_check:
            known = known._replace(manual_gradient=gradient["manual"])
        return known._replace(reference=gradient["autodiff"])

    @np.errstate(all="ignore")
    def _train(self, legs: Legs, orders: Array | None, side: str) -> Progress:
        state, cycling = self.state, self.state[f"{side}_cycling"]
        return self.trainers[side].advance(
            state[side], self.rates, legs, target=state["target"], cycling=cycling, orders=orders
        )

    def _train_both(self, legs: Legs, orders: Array | None) -> list[Progress]:
        state = self.state
        weights = joined([state[side] for side in SIDES])
        cycling = state["manual_cycling"] & state["autodiff_cycling"]
        both = self.trainers["autodiff"].advance(
            weights, self.rates, legs, target=state["target"], cycling=cycling, orders=orders
        )
        return [both._replace(snapshots=half) for half in np.split(both.snapshots, 2, axis=-1)]
