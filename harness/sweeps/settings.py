"""What a sweep trains: the grid of runs, and the settings that all its runs share."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import product
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from harness import limits
from harness.errors import InputError, real_number, whole_number
from harness.options import Setup
from harness.problem.network import Array
from harness.sweeps import constant

DEFAULT_WIDTHS = (2, 5, 8, 16)
DEFAULT_DEPTHS = (1, 2, 3)
DEFAULT_LRS = (0.001, 0.01, 0.1, 1.0)
DEFAULT_SEEDS = 4
DEFAULT_STEPS = 5_000
DEFAULT_RECORDS = 50
TARGET_SHARE = 0.01  # of the initial loss


class Run(NamedTuple):
    width: int
    depth: int
    learning_rate: float
    seed: int


KEYS = list(Run._fields)


@dataclass(frozen=True)
class Grid:
    widths: list[int]
    depths: list[int]
    lrs: list[float]
    seeds: list[int]

    def __len__(self) -> int:
        return len(self.widths) * len(self.depths) * len(self.lrs) * len(self.seeds)

    def runs(self) -> list[Run]:
        return list(map(Run._make, product(*asdict(self).values())))


def make_grid(widths: Any, depths: Any, lrs: Any, seeds: Any) -> Grid:
    def axis(name: str, values: Any, check: Callable[..., Any], *bounds: int) -> list[Any]:
        values = values if np.iterable(values) and not isinstance(values, str) else [values]
        if hasattr(values, "__len__"):
            limits.at_most(name, len(values), limits.RUNS, "Try a smaller grid.")
        if not (checked := sorted({check(name, value, *bounds) for value in values})):
            raise InputError(f"{name}: expected at least one value.")
        return checked

    if isinstance(seeds, Integral):
        seeds = range(whole_number("seeds", seeds, 1, limits.RUNS))
    grid = Grid(
        axis("widths", widths, whole_number, 1, limits.WIDTH),
        axis("depths", depths, whole_number, 0, limits.DEPTH),
        axis("lrs", lrs, real_number),
        axis("seeds", seeds, whole_number, 0, limits.SEED),
    )
    limits.at_most("runs", len(grid), limits.RUNS, "Try a smaller grid.")
    return grid


@dataclass(frozen=True, eq=False)
class Settings:
    setup: Setup
    steps: int
    records: int
    batch_size: int | None  # None for the full batch
    target_loss: float | None

    def hidden(self, width: int, depth: int) -> tuple[int, ...]:
        return self.setup.given_hidden or (width,) * depth

    def sizes(self, width: int, depth: int) -> tuple[int, ...]:
        return self.setup.problem.sizes(self.hidden(width, depth))

    @cached_property
    def constant_loss(self) -> float:
        return constant.constant_loss(self.setup.network, self.setup.problem.y)

    @cached_property
    def recorded_steps(self) -> Array:
        """`records` distinct steps from 0 to `steps`: half spaced by ratio, half evenly."""
        fine = np.expm1(np.linspace(0, np.log1p(self.steps), 2_000))
        position = (np.linspace(0, 1, len(fine)) + fine / max(self.steps, 1)) / 2
        wanted = np.rint(np.interp(np.linspace(0, 1, self.records), position, fine)).astype(int)
        rank = np.arange(self.records)
        return np.minimum(np.maximum.accumulate(wanted - rank), self.steps + 1 - self.records) + rank

    def to_dict(self) -> dict[str, Any]:
        own = {name: getattr(self, name) for name in ("steps", "records", "batch_size", "target_loss")}
        return {**self.setup.to_dict(), **own}
