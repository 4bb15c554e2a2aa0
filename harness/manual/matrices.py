"""Matrix operations on the first two axes. Further axes, if any, hold independent runs."""

import numpy as np

from harness.problem.network import Array


def transpose(matrix: Array) -> Array:
    return matrix.swapaxes(0, 1)


def product(left: Array, right: Array) -> Array:
    if left.ndim == 2:
        return left @ right
    if not isinstance(left, np.ndarray):  # compiles to vector instructions across the runs
        return (left[:, :, None] * right[None]).sum(axis=1)
    if left.shape[-1] > 1 and left.strides[-1] == left.itemsize:  # the runs lie side by side in memory
        return np.einsum("oi...,ir...->or...", left, right)
    if left.shape[1] == 1:
        return np.moveaxis(np.moveaxis(left, -1, 0) * np.moveaxis(right, -1, 0), 0, -1)  # faster than matmul
    return (right.T @ left.T).T  # .T brings the runs to the front, where NumPy batches


def transposed_product(left: Array, right: Array) -> Array:
    """left^T right, in a form that the compiler does not turn into a copy of `left`."""
    if left.ndim == 2:
        return left.__array_namespace__().tensordot(left, right, axes=(0, 0))
    if not isinstance(left, np.ndarray):
        return (left[:, :, None] * right[:, None]).sum(axis=0)
    return product(transpose(left), right)


def product_with_transpose(left: Array, right: Array) -> Array:
    """left right^T, likewise without a copy of `right`."""
    if left.ndim == 2 and not isinstance(left, np.ndarray):
        return left.__array_namespace__().tensordot(left, right, axes=(1, 1))
    if left.ndim > 2 and isinstance(left, np.ndarray) and left.shape[1] > 1:
        return transpose(product(right, transpose(left)))  # lies in memory as the weights do
    return product(left, transpose(right))
