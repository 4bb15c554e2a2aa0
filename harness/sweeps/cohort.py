"""The runs of a job that have the same width, and so the same place in the padded weights."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter

import numpy as np

from harness.measures import ELEMENTS_AT_ONCE
from harness.problem.network import Array, Layer
from harness.problem.weights import Draws
from harness.sweeps.job import Job
from harness.sweeps.settings import Settings
from harness.training import block_sizes, packing
from harness.training.arrays import aligned, in_corner
from harness.training.shape import Shape


@dataclass(frozen=True, eq=False)
class Cohort:
    members: slice  # of the job's runs
    sizes: tuple[int, ...]
    bias: bool
    parameters: int
    block_rows: int  # how many of one network's rows to evaluate at once
    positions: Array | None  # of its parameters among the padded ones, if there is padding
    lrs: Array
    draws: Draws  # once for each seed
    run_seeds: Array | slice  # each run's place among those seeds

    def unpadded(self, weights: Array) -> Array:
        """The cohort's own (..., runs, parameters) out of the job's."""
        own = weights[..., self.members, :]
        return own if self.positions is None else own.take(self.positions, axis=-1)

    def per_run(self, per_seed: Sequence[Layer]) -> list[Layer]:
        return [layer.map(itemgetter((..., self.run_seeds))) for layer in per_seed]

    def layers(self, flat: Array) -> list[Layer]:
        """(count, parameters) as layers of (out, in, count)."""
        return packing.from_flat(flat.T, self.sizes, self.bias)

    def blocks(self, count: int, rows: int) -> Iterator[slice]:
        """Slices of `count` networks, each few enough to evaluate at once on `rows` rows."""
        size = max(1, ELEMENTS_AT_ONCE // (rows * max(self.sizes[1:]) + self.parameters // 4))
        return (slice(start, start + size) for start in range(0, count, size))


def _drawn_once(sizes: tuple[int, ...], seeds: Array) -> tuple[Draws, Array | slice]:
    distinct, places = np.unique_inverse(seeds)
    if len(distinct) == len(seeds):  # then nothing has to be copied
        return Draws(sizes, seeds.tolist()), slice(None)
    return Draws(sizes, distinct.tolist()), places


def cohorts(settings: Settings, job: Job) -> list[Cohort]:
    found, start, network, padded = [], 0, job.shape.network, job.shape.sizes
    for size, members in groupby(job.runs, lambda run: (run.width, run.depth)):
        _, _, lrs, seeds = map(np.array, zip(*members, strict=True))
        sizes = settings.sizes(*size)
        positions = None if sizes == padded else packing.positions(sizes, padded, network.bias)
        place = slice(start, start + len(seeds))
        parameters, block_rows = network.parameters(sizes), block_sizes.for_numpy(network, sizes)
        drawn = _drawn_once(sizes, seeds)
        found.append(Cohort(place, sizes, network.bias, parameters, block_rows, positions, lrs, *drawn))
        start = place.stop
    return found


def padded_weights(shape: Shape, groups: list[Cohort], stacks: Iterable[Sequence[Layer]]) -> Array:
    """A job's (runs, parameters), from each cohort's networks per seed."""
    weights = aligned((groups[-1].members.stop, shape.parameters), shape.network.dtype)
    for cohort, stack in zip(groups, stacks, strict=True):
        own = weights[cohort.members]
        if cohort.positions is not None:
            own.fill(0)
        for room, layer in zip(
            packing.from_flat(own.T, shape.sizes, cohort.bias), cohort.per_run(stack), strict=True
        ):
            layer.map(in_corner, room)
    return weights
