"""Move NumPy arrays between a row per run and a kernel's tiles."""

import math

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike

from harness.problem.network import Array
from harness.training.shape import Shape


def aligned(axes: tuple[int, ...], dtype: DTypeLike) -> Array:
    """An empty array from Arrow, which reuses large blocks, and aligns them so that XLA need not copy."""
    return np.ndarray(axes, dtype, pa.allocate_buffer(math.prod(axes) * np.dtype(dtype).itemsize))


def in_corner(values: Array, room: Array) -> Array:
    """`room`, with `values` at the start of each axis."""
    room[tuple(map(slice, values.shape))] = values
    return room


class Tiling:
    """Runs fill the tiles in their own order, unless `in_turn` lists them in another."""

    def __init__(self, shape: Shape, in_turn: Array | None = None) -> None:
        self.shape, self.in_turn = shape, in_turn
        self.places = None if in_turn is None else in_turn.argsort()

    def per_run(self, values: Array, dtype: DTypeLike, *axes: int) -> Array:
        """(legs, runs, ...), filled up with zeros, as the kernel's (tiles x legs, a tile's runs, ...)."""
        ordered = values if self.in_turn is None else values.take(self.in_turn, axis=1)
        return self._tiled(ordered, dtype, self.shape.tile_runs, axes)

    def per_tile(self, values: Array, dtype: DTypeLike, *axes: int) -> Array:
        """Likewise as (tiles x legs, ...), where each tile has the value of its first run."""
        firsts = slice(None, None, self.shape.tile_runs)
        chosen = values[:, firsts if self.in_turn is None else self.in_turn[firsts]]
        return self._tiled(chosen, dtype, 1, axes)[:, 0]

    def untiled(self, tiled: Array, legs: int, runs: int) -> Array:
        shape = self.shape
        by_leg = tiled.reshape(shape.tiles, shape.snapshots, -1).swapaxes(0, 1)
        # In one memory order always, since NumPy's sums round according to it.
        by_place = np.ascontiguousarray(by_leg[:legs]).reshape(legs, shape.capacity, *tiled.shape[2:])
        return by_place[:, :runs] if self.places is None else by_place.take(self.places, axis=1)

    def _tiled(self, values: Array, dtype: DTypeLike, per_tile: int, axes: tuple[int, ...]) -> Array:
        legs, tiles = self.shape.snapshots, self.shape.tiles
        if values.shape != (full := (legs, tiles * per_tile, *axes)):
            values = in_corner(values, np.zeros(full, dtype))
        by_tile = values.reshape(legs, tiles, -1).swapaxes(0, 1)
        return np.ascontiguousarray(by_tile, dtype).reshape(-1, per_tile, *axes)
