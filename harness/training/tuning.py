"""The hints that make XLA's kernels fast on a CPU: what to store, and in which memory order."""

from functools import partial
from typing import Any, NamedTuple

import jax
from jax.experimental.xla_metadata import set_xla_metadata

from harness import autodiff
from harness.manual import chain
from harness.manual.links import Activation
from harness.problem.network import Array, Layer
from harness.training import block_sizes, cost, library
from harness.training.kernel import losses, train
from harness.training.shape import Shape
from harness.training.steps import Hints, Trained

MANY_ROWS, MANY_UNITS, LEAST_UNITS_PER_ROW = 100, 64, 4
MOST_NARROW_UNITS, LEAST_INPUTS_PER_UNIT = 32, 3
TURNED_UNITS, TURNED_CELLS = (*range(2, 9), 16, 24), 8_000  # of a tile's first layers, and of a mini-batch
TURNED_ROWS = 64

_copy = jax.jit(lambda array: array * 1)


def _stored(array: Array) -> Array:
    with set_xla_metadata(inlineable="false"):
        return _copy(array)


def _once(shape: Shape, array: Array) -> Array:
    """Have XLA store a layer's values. It would otherwise recompute each for every weight that it meets."""
    if not shape.is_small and len(array) > 1 and shape.step_rows > 1:
        return array  # library products store their operands anyway
    return _stored(array)


def _inputs_once(shape: Shape, array: Array) -> Array:
    """Side by side, or on one row, a product is a plain loop that would recompute them for every unit."""
    return _stored(array) if shape.side_by_side or (shape.step_rows == 1 and not shape.is_small) else array


def _by_columns(matrix: Array) -> Array:
    return _stored(matrix.T).T


def _has_few_rows(shape: Shape, layer: Layer) -> bool:
    """Then W^T delta is several times as fast with its rows first in memory, as delta^T W."""
    rows, units = shape.step_rows, min(layer.weight.shape)
    return (
        not shape.is_small and 1 < rows < MANY_ROWS and units >= max(MANY_UNITS, LEAST_UNITS_PER_ROW * rows)
    )


@jax.custom_batching.custom_vmap
def _joined_by_columns(matrix: Array) -> Array:
    """A stack's matrices are turned as one, since they come from one product with the rows that it shares."""
    return _by_columns(matrix)


@_joined_by_columns.def_vmap
def _stack_by_columns(runs: int, batched: Any, stack: Array) -> tuple[Array, bool]:
    return _by_columns(stack.reshape(-1, stack.shape[-1])).reshape(stack.shape), True


def _turns_gradient(shape: Shape, layer: Layer) -> bool:
    """Whether the first layer's delta x^T is faster as x delta^T.

    XLA's library copies a product's second factor, and is up to twice as slow if that half fills a vector.
    """
    units, inputs = layer.weight.shape[:2]
    reads_table = (inputs, units) == shape.sizes[:2] and not shape.batch and shape.rows >= MANY_ROWS
    if not reads_table or shape.is_small or units == 1 or not cost.fills_vectors(units * shape.tile_runs):
        return False
    is_narrow = units <= min(MOST_NARROW_UNITS, inputs / LEAST_INPUTS_PER_UNIT)
    is_ragged = units <= MANY_UNITS and not cost.fills_vectors(inputs) and library.is_used(shape)
    return is_narrow or is_ragged


class _ProductByColumns(NamedTuple):
    """Stands in for a matrix. Its products are the same, in the other memory order."""

    matrix: Array

    @property
    def ndim(self) -> int:
        return 2

    def __matmul__(self, other: Array) -> Array:
        return _joined_by_columns(self.matrix @ other)


def _turns_sums(shape: Shape, layer: Layer, rows: int) -> bool:
    """Whether the first layer's W x is faster as x^T W^T, where XLA's library copies W and not the rows.

    While every core is busy it keeps up to a thousand such copies on each, so large ones cost memory too.
    """
    if layer.weight.shape[::-1] != shape.sizes[:2] or not shape.batch or shape.is_small:
        return False
    inputs, units = shape.sizes[0], shape.sizes[1] * shape.tile_runs
    is_narrow = units in TURNED_UNITS and LEAST_INPUTS_PER_UNIT * units <= inputs
    has_many_rows = min(rows, inputs) >= max(TURNED_ROWS, 2 * units)
    shares_rows = shape.one_seed or not shape.lanes or rows != shape.batch  # as in a record's losses
    return shares_rows and (has_many_rows or (is_narrow and inputs * shape.batch >= TURNED_CELLS))


def _forward_layer(shape: Shape, layer: Layer, a_in: Array) -> Layer:
    is_turned = _turns_sums(shape, layer, a_in.shape[1])
    return layer._replace(weight=_ProductByColumns(layer.weight)) if is_turned else layer


def _forward(shape: Shape, layer: Layer, a_in: Array) -> Array:
    return autodiff.affine(_forward_layer(shape, layer, a_in), a_in)


def _pullback(shape: Shape, inputs: tuple[Layer, Array], delta: Array) -> tuple[Layer, Array]:
    """JAX still derives the backward pass, from the same values in another memory order."""
    pullback = jax.vjp(autodiff.affine, *inputs)[1]
    gradient, error_below = pullback(delta)
    if _has_few_rows(shape, inputs[0]):
        error_below = _by_columns(pullback(_by_columns(delta))[1])
    if _turns_gradient(shape, inputs[0]):
        gradient = gradient._replace(weight=_joined_by_columns(gradient.weight))
    return gradient, error_below


_affine = jax.custom_vjp(_forward, nondiff_argnums=(0,))
_affine.defvjp(lambda shape, *inputs: (_forward(shape, *inputs), inputs), _pullback)


def _weights(shape: Shape, flat: Array) -> Array:
    """Runs are turned side by side faster at once than layer by layer."""
    return _stored(flat) if shape.side_by_side else flat


def _through(shape: Shape, layer: Layer, activation: Activation, a_in: Array) -> chain.Forward:
    note = chain.through_layer(_forward_layer(shape, layer, a_in), activation, _inputs_once(shape, a_in))
    return note._replace(layer=layer)


def _links(shape: Shape, links: chain.Links) -> chain.Links:
    def delta(note: chain.Forward, error: Array) -> Array:
        return _once(shape, links.delta(note, error))

    def weight(note: chain.Forward, error: Array, delta: Array) -> Array:
        gradient = links.weight(note, error, delta)
        return _joined_by_columns(gradient) if _turns_gradient(shape, note.layer) else gradient

    def error_below(note: chain.Forward, found: chain.Backward) -> Array:
        if _has_few_rows(shape, note.layer):
            return _by_columns(links.error_below(note, found._replace(delta=_by_columns(found.delta))))
        return links.error_below(note, found)

    return links._replace(delta=delta, weight=weight, error_below=error_below)


def _sums(shape: Shape, layer: Layer, a_in: Array) -> Array:
    turns_backward = _has_few_rows(shape, layer) or _turns_gradient(shape, layer)
    is_turned = turns_backward or _turns_sums(shape, layer, a_in.shape[1])
    affine = partial(_affine, shape) if is_turned else autodiff.affine
    return _once(shape, affine(layer, _inputs_once(shape, a_in)))


def _keep(shape: Shape, keep: Array, gradient: list[Layer]) -> Array:
    """Have updates wait for the first layer's gradient.

    XLA may otherwise update a layer before the error has passed down through it, and so needs a copy of it.
    It does that only with compiled records on a table of one row. Elsewhere the wait costs up to a tenth.
    """
    if shape.rows > 1 or shape.is_small or not shape.compiled_records:
        return keep
    return _stored(jax.numpy.where(keep > 1, gradient[0].weight[0, 0], keep))  # `keep` is 0 or 1


def train_with_hints(shape: Shape, *arguments: Any) -> Trained:
    hints = Hints(
        weights=partial(_weights, shape),
        through=partial(_through, shape),
        links=partial(_links, shape),
        sums=partial(_sums, shape),
        keep=partial(_keep, shape),
        block_rows=block_sizes.for_steps(shape),
        loss_block_rows=block_sizes.for_losses(shape),
    )
    kernel = partial(train, shape, hints)
    if not shape.is_small:
        return kernel(*arguments)
    # Marking a result marks its call, which becomes one function. XLA would otherwise dispatch every
    # operation of every step.
    trained: Trained = jax.jit(kernel)(*arguments)
    marked = set_xla_metadata(trained.reached, xla_cpu_small_call="true", inlineable="false")
    return trained._replace(reached=marked)


def losses_with_hints(shape: Shape, *arguments: Any) -> dict[str, Array]:
    return losses(shape, Hints(loss_block_rows=block_sizes.for_losses(shape)), *arguments)
