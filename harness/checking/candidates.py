"""The arrangements of a program's numbers that might be a weight matrix, a bias or an input.

Nothing here looks at a name: candidates come from shapes, from what was read and from what changed.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from harness.checking.state import Layout, Path, Snapshot
from harness.checking.trace import Trace
from harness.problem.network import Array

MOST_LOOSE = 48  # separately named scalars or rows that are tried in every consecutive grouping
MOST_EXTRA_COLUMNS = 3  # targets stored behind the inputs of a row


@dataclass(frozen=True, eq=False)
class Iteration:
    """One pass through a loop's body."""

    before: Snapshot
    after: Snapshot
    trace: Trace


def _windows(items: Array, least: int = 1) -> Iterator[Array]:
    for start in range(len(items)):
        yield from (items[start:end] for end in range(start + least, len(items) + 1))


def _distinct(arrays: Any, flat: Array) -> list[Array]:
    """Keep the first of those that hold the same values, such as an array and its alias."""
    found: dict[Any, Array] = {}
    for indices in arrays:
        found.setdefault((indices.shape, flat[indices].tobytes()), indices)
    return list(found.values())


def _telling(tensor: Array) -> Array:
    """Its first few numbers that are not zero, since any step seems to read zeros."""
    return tensor.flat[np.flatnonzero(tensor)[:8] if tensor.any() else [0]].astype(float)


class Candidates:
    """Matrices and biases are arrays of indices into `before` and `after`."""

    def __init__(self, iteration: Iteration) -> None:
        self.trace, self.tensors = iteration.trace, iteration.before
        self.layout = Layout(iteration.before)
        self.before, self.after = self.layout.flatten(iteration.before), self.layout.flatten(iteration.after)
        # A trained number becomes a new number, unlike a variable that moves on to the next sample.
        self.changed = (self.before != self.after) & ~np.isnan(self.after)
        if self.changed.any():
            self.changed[self.changed] = ~np.isin(self.after[self.changed], self.before)
        # What a step does not read is left over from the step before.
        self.read = {
            path: indices
            for path, indices in self.layout.indices.items()
            if self.tensors[path].dtype.kind == "f"
            and self.trace.pool.has(_telling(self.tensors[path])).all()
        }

    @cached_property
    def constants(self) -> list[Array]:
        """The values of the arrangements that the step reads and leaves as they are."""
        return [self.before[at] for at in self.arrangements if (self.before[at] == self.after[at]).all()]

    def _loose(self, tensors: dict[Path, Array], ndim: int) -> list[Array]:
        """Separately named tensors of one shape in one namespace, stacked in the order of definition."""
        groups = defaultdict(list)
        for path, indices in tensors.items():
            if (squeezed := indices.squeeze()).ndim == ndim and not isinstance(path[-1], int):
                groups[path[:-1], squeezed.shape].append(squeezed)
        return [np.array(group[:MOST_LOOSE]) for group in groups.values() if len(group) > 1]

    @cached_property
    def arrangements(self) -> list[Array]:
        stacks: dict[Path, Array] = {}
        level = self.read
        for _ in range(2):  # a list of neurons makes a matrix of their rows; a list of lists, of scalars
            groups: dict[Any, list[Array]] = defaultdict(list)
            for path, indices in level.items():
                for at in (at for at, key in enumerate(path) if at and isinstance(key, int)):
                    groups[(*path[:at], "*", *path[at + 1 :]), indices.squeeze().shape].append(
                        indices.squeeze()
                    )
            level = {path: np.array(group) for (path, shape), group in groups.items() if len(shape) < 2}
            stacks |= level
        found = [*self.read.values(), *stacks.values()]
        found += [part for indices in found if indices.ndim == 3 for part in (*indices, indices.squeeze())]

        trained = {path: indices for path, indices in self.read.items() if self.changed[indices].any()}
        for rows in self._loose(trained, 1):
            found += _windows(rows, 2)
        for scalars in self._loose(trained, 0):
            for run in _windows(scalars):
                found += [run.reshape(rows, -1) for rows in range(1, 9) if len(run) % rows == 0]
        return [indices for indices in (*found, *self._views()) if indices.ndim <= 2]

    def _views(self) -> Iterator[Array]:
        """Arrays that the step cut out of a longer parameter vector, traced back by their values."""
        slots = np.flatnonzero(self.changed)
        values, first = np.unique(self.before[slots], return_index=True)
        for array in self.trace.distinct_arrays:
            if 1 < array.size < len(values) and array.flat[0] in values:
                at = np.searchsorted(values, array).clip(max=len(values) - 1)
                if (values[at] == array).all() and len(np.unique(at)) == array.size:
                    yield slots[first[at]]

    @cached_property
    def matrices(self) -> list[tuple[Array, Array | None]]:
        """Each (out, in) candidate, with the bias column that was folded into it, if any."""

        def is_varied(indices: Array) -> bool:  # symmetric weights match too many wirings
            values = self.before[indices]
            least = max(values.shape) if min(values.shape) > 1 else min(values.size - 1, 1)
            return (
                values.any(axis=0).all()
                and values.any(axis=1).all()
                and len(np.unique(values[:40, :40].astype(np.float32))) > min(least, 40)
            )

        def is_frozen(indices: Array) -> bool:  # a layer that is never updated still holds random numbers
            corner = self.before[indices[:8, :8]] if indices.ndim == 2 and min(indices.shape) > 1 else None
            return (
                corner is not None
                and len(np.unique(corner)) == corner.size
                and (corner.round(4) != corner).all()
            )

        usable = (a for a in self.arrangements if self.changed[a].any() or is_frozen(a))
        oriented = (m for a in map(np.atleast_2d, usable) if is_varied(a) for m in (a, a.T))
        found: list[tuple[Array, Array | None]] = []
        for matrix in _distinct(oriented, self.before):
            found.append((matrix, None))
            if matrix.shape[1] > 1:
                found += [(matrix[:, :-1], matrix[:, -1]), (matrix[:, 1:], matrix[:, 0])]
        return found

    def biases(self, units: int) -> list[Array]:
        """Vectors of this length, and scalars that all the units might share. Trained ones come first."""
        vectors = [a.ravel() for a in self.arrangements if a.size == units == max(a.shape, default=1)]
        vectors += [
            row
            for a in self.arrangements
            if a.ndim == 2 and a.shape[1] == units and 1 < len(a) <= 8
            for row in a
        ]
        scalars = [a.ravel() for a in self.arrangements if a.size == 1]
        scalars += [one for a in self.arrangements if a.ndim == 1 and 1 < a.size <= 4 for one in a[:, None]]
        options = [*vectors, *(np.repeat(scalar, units) for scalar in scalars[:60])]
        options = [b for b in options if self.changed[b].any() or self.before[b].any()]
        return _distinct(sorted(options, key=lambda b: not self.changed[b].any()), self.before)

    def inputs(self, width: int) -> list[Array]:
        """The (width, rows) tables that the step read, with any label or constant column cut off."""
        tables = [array.squeeze() if array.ndim > 2 else array for array in self.trace.distinct_arrays]
        for scalars in self._loose(self.layout.indices, 0):
            tables += [
                self.before[scalars[start : start + width]] for start in range(len(scalars) - width + 1)
            ]
        if width == 1:
            tables += [np.array([value]) for value in dict.fromkeys(self.trace.scalars[:40])]
        found: dict[Any, Array] = {}
        for array in (table for table in tables if table.ndim <= 2):
            for table in (np.atleast_2d(array).T, np.atleast_2d(array)):
                if 0 <= (extra := len(table) - width) <= MOST_EXTRA_COLUMNS:
                    for cut in (table[:width], table[1:]) if extra == 1 else (table[:width],):
                        cut = np.array(cut, float, order="C")
                        found.setdefault((cut.shape, cut.tobytes()), cut)
        return list(found.values())
