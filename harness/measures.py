"""Sizes of weights or gradients, and gaps between them. Networks are the last axis of each array."""

from collections.abc import Iterable, Sequence
from functools import reduce
from operator import add, sub

import numpy as np

from harness.problem.network import Array

ELEMENTS_AT_ONCE = 60_000  # keeps NumPy's temporaries in the cache
SQUARABLE, RESCALING = 1e100, 2.0**600


def largest_gap(ones: Sequence[Array], others: Sequence[Array]) -> Array:
    return _largest_size(map(sub, pieces(ones), pieces(others), strict=True))


def largest_size(arrays: Sequence[Array]) -> Array:
    return _largest_size(pieces(arrays))


def size_and_norm(arrays: Sequence[Array]) -> tuple[Array, Array]:
    """The largest entry, and the Euclidean norm of all."""
    size = largest_size(arrays)
    xp = size.__array_namespace__()
    # Squares of extreme sizes would overflow or underflow.
    is_tiny = (size > 0) & (size < 1 / SQUARABLE)
    factor = xp.where(size > SQUARABLE, 1 / RESCALING, xp.where(is_tiny, RESCALING, 1))
    return size, xp.sqrt(reduce(add, (_sum_of_squares(array, factor) for array in arrays))) / factor


def pieces(arrays: Sequence[Array]) -> list[Array]:
    """Views along the first axis, whose temporaries stay in the cache however many weights there are."""
    if not isinstance(arrays[0], np.ndarray):
        return list(arrays)
    views = []
    for array in arrays:
        length = max(1, ELEMENTS_AT_ONCE // array[0, ..., 0].size)
        views += [array[start : start + length] for start in range(0, len(array), length)]
    return views


def _largest_size(parts: Iterable[Array]) -> Array:
    ends = [end for piece in parts for end in _extremes(piece)]
    return abs(ends[0].__array_namespace__().asarray(ends)).max(axis=0)


def _extremes(piece: Array) -> list[Array]:
    axes = tuple(range(piece.ndim - 1))
    if not isinstance(piece, np.ndarray):
        return [abs(piece).max(axis=axes)]
    return [piece.min(axis=axes), piece.max(axis=axes)]  # faster than taking `abs`


def _sum_of_squares(array: Array, factor: Array) -> Array:
    if not isinstance(array, np.ndarray):
        return ((array * factor[None, None]) ** 2).sum(axis=(0, 1))
    scaled = array if (factor == 1).all() else array * factor
    return np.vecdot(scaled.T, scaled.T)
