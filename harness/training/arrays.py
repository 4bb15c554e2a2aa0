"""NumPy arrays that XLA can read without a copy."""

import math

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike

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
