"""What kernels keep on the device from call to call. Fresh memory for large weights costs several steps."""

import threading
from weakref import WeakKeyDictionary

import jax
import numpy as np

from harness import autodiff
from harness.problem.network import Array
from harness.problem.prepared import Problem
from harness.training.arrays import aligned, in_corner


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
        with autodiff.own_settings():
            copies[key] = [jax.device_put(in_corner(table, aligned(table.shape, dtype))) for table in tables]
    return copies[key]
