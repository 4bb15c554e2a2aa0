"""Take very many rows a block at a time, so that a pass's values stay in the processor's cache."""

from collections.abc import Callable
from functools import reduce
from operator import add
from typing import Any

import jax
import numpy as np

from harness.problem.network import Array


def over_rows(mean: Callable[[Array, Array], Any], x: Array, y: Array, *, block_rows: int | None) -> Any:
    """`mean(x, y)`, which averages over rows, as the weighted average of its values on blocks of rows."""
    rows = x.shape[1]
    if block_rows is None or rows < 2 * block_rows:
        return mean(x, y)
    first = block_rows + rows % block_rows
    others = (rows - first) // block_rows

    def part(start: Array, size: int) -> Any:
        found = mean(_block(x, start, size), _block(y, start, size))
        return jax.tree.map(lambda value: value * (size / rows), found)

    def with_block(total: Any, number: Array) -> Any:
        return jax.tree.map(add, total, part(first + number * block_rows, block_rows))

    if isinstance(x, np.ndarray):
        return reduce(with_block, range(others), part(0, first))
    return jax.lax.fori_loop(0, others, lambda number, total: with_block(total, number), part(0, first))


def _block(table: Array, start: Array, size: int) -> Array:
    if isinstance(table, np.ndarray):
        return table[:, start : start + size]
    return jax.lax.dynamic_slice_in_dim(table, start, size, axis=1)
