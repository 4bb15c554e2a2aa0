"""Relate observed weight changes to a gradient, allowing for every convention and for nothing else.

    change = -scale * pace * gradient - decay * pace * weight + carry * previous change

`scale` takes in the learning rate and any 1/2 or 1/N. `pace` varies it from step to step.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from harness.problem.network import Array


class Rule(NamedTuple):
    """What all tensors of a program have in common."""

    pace: Array  # (steps, 1)
    carry: float  # 0 for plain descent, 1 for an unreset accumulator, momentum between


class Fit(NamedTuple):
    scale: float
    decay: float
    carry: float


@dataclass(frozen=True, eq=False)
class Changes:
    """One tensor over the observed steps. Arrays are (steps, entries)."""

    weight: Array
    change: Array
    previous: Array
    floor: Array  # the rounding of the change itself
    tolerance: Array  # that of the true gradient
    closeness: float

    def is_still(self) -> bool:
        return not self.change.any()

    def is_rounding(self, gradient: Array, scale: float) -> bool:
        """Whether the change and this gradient both vanish, so that no scale can be fitted."""
        limit = self.tolerance.sum(axis=1, keepdims=True)
        is_still = (abs(self.change) <= self.floor + scale * limit).all()
        is_real = self.weight.all(axis=1).any()  # any zeros pass for a bias
        return bool(is_real and is_still and (abs(gradient) <= limit).all())

    def _solve(self, columns: Sequence[Array], change: Array) -> tuple[Array, bool]:
        """Weighted least squares; and whether what remains is rounding."""
        basis = np.stack([column.ravel() for column in columns], axis=1)
        size = abs(change).max(axis=1, keepdims=True)
        rough = abs(change).sum() / abs(columns[0]).sum()
        slack = (self.floor + self.closeness * size + rough * self.tolerance).ravel()
        weighted, aim = basis / slack[:, None], change.ravel() / slack
        if not (np.isfinite(weighted).all() and np.isfinite(aim).all() and columns[0].any()):
            return np.zeros(len(columns)), False
        norms = abs(weighted).max(axis=0) + 1e-300
        solution = np.linalg.lstsq(weighted / norms, aim)[0] / norms
        matches = (abs(basis @ solution - change.ravel()) <= 2 * slack).all()
        return solution, bool(matches and (abs(basis[:, 0] * solution[0]) > 30 * slack).any())

    def fit(self, gradient: Array, rule: Rule) -> Fit | None:
        for carry in dict.fromkeys([rule.carry, 0.0]):
            change = self.change - carry * self.previous
            (scale,), matches = self._solve([-rule.pace * gradient], change)
            if matches:
                return Fit(float(scale), 0.0, carry)
            (scale, decay), matches = self._solve([-rule.pace * gradient, -rule.pace * self.weight], change)
            if matches and decay * scale > 0 and change.size > 2:
                return Fit(float(scale), float(decay), carry)
        return None

    def rules(self, gradient: Array, rows: Array, *, free_pace: bool) -> Iterator[Rule]:
        """The rules worth trying if this is the tensor's gradient, the plainest first."""
        steady = np.ones_like(rows, float)
        yield Rule(steady, 0.0)
        if np.ptp(rows):  # a summed loss, with batches of unequal size
            yield Rule(rows / rows.max(), 0.0)
        if self.previous.any():
            solution, matches = self._solve([-gradient, self.previous], self.change)
            if not matches:
                solution, matches = self._solve([-gradient, self.previous, -self.weight], self.change)
            if matches and 1e-4 < solution[1] < 1 + 1e-6:
                yield Rule(steady, 1.0 if solution[1] > 1 - 1e-6 else float(solution[1]))
        if np.isfinite(gradient).all() and gradient.shape[1] > 1:  # a schedule, or clipping by the norm
            for columns in ([gradient], [gradient, self.weight])[: gradient.shape[1] - 1]:
                stacked = np.stack(columns, axis=2)
                pace = np.array(
                    [np.linalg.lstsq(*pair)[0][:1] for pair in zip(stacked, self.change, strict=True)]
                )
                if (
                    pace[0, 0]
                    and ((pace := pace / pace[0]) > 0).all()
                    and (free_pace or _falls_in_stages(pace))
                ):
                    yield Rule(pace, 0.0)


def _falls_in_stages(pace: Array) -> bool:
    """As a schedule by epochs does. The length of a step with a wrong output delta changes every time."""
    rises = np.diff(pace[:, 0])
    return bool(len(rises) and abs(rises.max()) <= 1e-9)
