"""In a kernel, take very many rows a block at a time, so that a pass's values stay in the cache."""

from collections.abc import Callable
from operator import add
from typing import Any

import jax

from harness.problem.network import Array


def over_rows(
    mean: Callable[[Array, Array], Any],
    x: Array,
    y: Array,
    *,
    block_rows: int | None,
    rows_first: bool = False,
) -> Any:
    """`mean(x, y)`, which averages over rows, as the weighted average of its values on blocks of rows.

    Tables that have their `rows_first` are turned a block at a time. The sum is in float64, since float32
    would lose two digits over a thousand blocks.
    """
    axis = 0 if rows_first else 1
    rows = x.shape[axis]

    def turned_mean(*tables: Array) -> Any:
        return mean(*(table.swapaxes(axis, 1) for table in tables))

    if block_rows is None or rows < 2 * block_rows:
        return turned_mean(x, y)
    left_over = rows % block_rows
    first = (block_rows + left_over) if left_over else 0  # a block of another size is compiled apart

    def part(start: Array, size: int) -> Any:
        found = turned_mean(*(jax.lax.dynamic_slice_in_dim(table, start, size, axis) for table in (x, y)))
        return jax.tree.map(lambda value: value.astype(float) * (size / rows), found)

    def with_block(number: Array, total: Any) -> Any:
        return jax.tree.map(add, total, part(first + number * block_rows, block_rows))

    total = (
        part(0, first)
        if first
        else jax.tree.map(jax.numpy.zeros_like, jax.eval_shape(lambda: part(0, block_rows)))
    )
    total = jax.lax.fori_loop(0, (rows - first) // block_rows, with_block, total)
    return jax.tree.map(lambda value: value.astype(x.dtype), total)
