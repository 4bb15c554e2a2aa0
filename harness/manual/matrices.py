"""Matrix operations on the first two axes. Further axes, if any, hold independent runs."""

import numpy as np

from harness.problem.network import Array


def transpose(matrix: Array) -> Array:
    return matrix.swapaxes(0, 1)


def product(left: Array, right: Array) -> Array:
    if left.ndim == 2:
        return left @ right
    if isinstance(left, np.ndarray) and left.shape[1] == 1:
        return (right.T * left.T).T  # an outer product, for which matmul is slow
    if isinstance(left, np.ndarray):
        return (right.T @ left.T).T  # .T brings the runs to the front, where NumPy batches
    return (left[:, :, None] * right[None]).sum(axis=1)  # compiles to vector instructions across the runs


def transposed_product(left: Array, right: Array) -> Array:
    """left^T right, in a form that the compiler does not turn into a copy of `left`."""
    if left.ndim == 2:
        return left.__array_namespace__().tensordot(left, right, axes=(0, 0))
    return product(transpose(left), right)
