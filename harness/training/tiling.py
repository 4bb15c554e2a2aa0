"""Move NumPy arrays between a row per run and a kernel's tiles."""

import numpy as np
from numpy.typing import DTypeLike

from harness.problem.network import Array
from harness.training.arrays import in_corner
from harness.training.shape import Shape


class Tiling:
    """Runs fill the tiles in their own order, unless `in_turn` lists them in another."""

    def __init__(self, shape: Shape, in_turn: Array | None = None) -> None:
        self.shape, self.in_turn = shape, in_turn
        self.places = None if in_turn is None else in_turn.argsort()

    def per_run(self, values: Array, dtype: DTypeLike, *axes: int) -> Array:
        """(snapshots, runs, ...), filled up with zeros, as (tiles x snapshots, a tile's runs, ...)."""
        ordered = values if self.in_turn is None else values.take(self.in_turn, axis=1)
        return self._tiled(ordered, dtype, self.shape.tile_runs, axes)

    def per_tile(self, values: Array, dtype: DTypeLike, *axes: int) -> Array:
        """Likewise as (tiles x snapshots, ...), where each tile has the value of its first run."""
        firsts = slice(None, None, self.shape.tile_runs)
        chosen = values[:, firsts if self.in_turn is None else self.in_turn[firsts]]
        return self._tiled(chosen, dtype, 1, axes)[:, 0]

    def untiled(self, tiled: Array, snapshots: int, runs: int) -> Array:
        """At most this many snapshots, as (snapshots, runs, ...)."""
        shape = self.shape
        wanted = tiled.reshape(shape.tiles, shape.snapshot_count, -1).swapaxes(0, 1)[:snapshots]
        # In one memory order always, since NumPy's sums round according to it.
        by_place = np.ascontiguousarray(wanted).reshape(-1, shape.capacity, *tiled.shape[2:])
        return by_place[:, :runs] if self.places is None else by_place.take(self.places, axis=1)

    @np.errstate(over="ignore")  # a learning rate beyond float32 is a diverged run
    def _tiled(self, values: Array, dtype: DTypeLike, per_tile: int, axes: tuple[int, ...]) -> Array:
        snapshots, tiles = self.shape.snapshot_count, self.shape.tiles
        if values.shape != (full := (snapshots, tiles * per_tile, *axes)):
            values = in_corner(values, np.zeros(full, dtype))
        by_tile = values.reshape(snapshots, tiles, -1).swapaxes(0, 1)
        return np.ascontiguousarray(by_tile, dtype).reshape(-1, per_tile, *axes)
