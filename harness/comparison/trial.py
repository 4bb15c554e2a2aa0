"""A manual gradient and `jax.grad` at one set of weights, on some rows."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from harness import limits
from harness.comparison.explain import explain
from harness.comparison.function import Gradient, call
from harness.comparison.result import Comparison, Ruling
from harness.comparison.tolerance import Rounding, rounding
from harness.comparison.weigh import one_run, weigh
from harness.manual.chain import Links, loss_and_gradient
from harness.manual.procedures import links_at_rate
from harness.options import Setup
from harness.problem.network import Array, Layer, Network

LEAST_THREADED_BLOCKS = 8


@dataclass(frozen=True, eq=False)
class Trial:
    setup: Setup
    gradient: Gradient | None  # the user's function, or None for the setup's procedure
    lr: float
    layers: list[Layer]
    x: Array
    y: Array

    @property
    def links(self) -> list[Links]:
        return links_at_rate(self.setup.manual, self.lr, len(self.layers))

    @cached_property
    def sides(self) -> tuple[list[Layer], list[Layer], Rounding]:
        """The manual gradient, JAX's, and how far rounding can part them."""
        network, at = self.setup.network, (self.layers, self.x, self.y)
        with np.errstate(all="ignore"):
            if self.gradient is None:
                manual = loss_and_gradient(network, *at, self.links)[1]
            else:
                manual = call(self.gradient, *at)
        return manual, *reference_and_rounding(network, *at, self.setup.sigmoid)

    def weighed(self, subject: str) -> Comparison:
        return weigh(*self.sides, self.setup.network.dtype, subject)

    @np.errstate(all="ignore")
    def explanation(self) -> str:
        setup = self.setup
        return explain(setup.network, setup.manual, self.links, self.layers, self.x, self.y, self.sides[1])

    def ruling(self) -> Ruling:
        """The referee's, on as many evenly spaced rows as it can afford."""
        from harness.comparison.ruling import affordable_rows, rule

        trial, rows = self, self.x.shape[1]
        if (few := affordable_rows(self.layers)) < rows:
            spread = np.linspace(0, rows - 1, few).astype(int)
            trial = replace(self, x=self.x[:, spread], y=self.y[:, spread])
        return rule(self.setup.network, trial.layers, trial.x, trial.y, *trial.sides)


def reference_and_rounding(
    network: Network, layers: Sequence[Layer], x: Array, y: Array, sigmoid: str = "stable"
) -> tuple[list[Layer], Rounding]:
    from harness import autodiff

    reference = autodiff.numpy_gradient(network, layers, x, y, sigmoid)
    return reference, rounding(network, one_run(layers), x[..., None], y[..., None], each=_on_every_core)


def _on_every_core(function: Callable[[Any], Any], blocks: Sequence[Any]) -> Iterator[Any]:
    """`map`, in order. A few blocks are left to the threads of NumPy's own products."""
    if len(blocks) < LEAST_THREADED_BLOCKS:
        yield from map(function, blocks)
        return
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1), ThreadPoolExecutor(limits.cores()) as pool:
        yield from pool.map(function, blocks, buffersize=limits.cores())
