"""Arrays that kernels read or overwrite. Fresh memory for large weights costs as much as several steps."""

import math
import threading
from weakref import WeakKeyDictionary

import jax
import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike

from harness import autodiff
from harness.problem.dataset import Problem
from harness.problem.network import Array


def aligned(axes: tuple[int, ...], dtype: DTypeLike) -> Array:
    """An empty array from Arrow, which reuses large blocks, and aligns them so that XLA need not copy."""
    return np.ndarray(axes, dtype, pa.allocate_buffer(math.prod(axes) * np.dtype(dtype).itemsize))


def joined(parts: list[Array]) -> Array:
    """Along the last axis, and aligned."""
    axes = (*parts[0].shape[:-1], sum(part.shape[-1] for part in parts))
    return np.concatenate(parts, axis=-1, out=aligned(axes, parts[0].dtype))


def in_corner(values: Array, room: Array) -> Array:
    """`room`, with `values` at the start of each axis."""
    room[tuple(map(slice, values.shape))] = values
    return room


class Spent:
    """The pieces of weights that earlier calls returned, for later ones to overwrite."""

    def __init__(self) -> None:
        self.idle: list[list[Array]] = []
        self.lock = threading.Lock()

    def take(self, types: list[jax.ShapeDtypeStruct]) -> list[Array]:
        """Pieces of these types. New ones displace the oldest, so there are never more than calls at once."""
        wanted = [(piece.shape, piece.dtype) for piece in types]
        with self.lock:
            for place, pieces in enumerate(self.idle):
                if [(piece.shape, piece.dtype) for piece in pieces] == wanted:
                    return self.idle.pop(place)
            del self.idle[:1]
        return [np.empty(*piece) for piece in wanted]

    def put(self, pieces: list[Array]) -> None:
        with self.lock:
            self.idle.append(pieces)


# Both last as long as the sweep's problem.
_spent: WeakKeyDictionary[Problem, Spent] = WeakKeyDictionary()
_copies: WeakKeyDictionary[Problem, dict[object, list[Array]]] = WeakKeyDictionary()


def spent_on(problem: Problem) -> Spent:
    return _spent.setdefault(problem, Spent())


def on_device(problem: Problem, dtype: str, *, rows_first: bool) -> list[Array]:
    """x and y on the device, copied once. Mini-batches gather whole rows, so they want rows first."""
    copies, key = _copies.setdefault(problem, {}), (rows_first, dtype)
    if key not in copies:
        tables = (table.T if rows_first else table for table in (problem.x, problem.y))
        with autodiff.full_precision():
            copies[key] = [jax.device_put(in_corner(table, aligned(table.shape, dtype))) for table in tables]
    return copies[key]
