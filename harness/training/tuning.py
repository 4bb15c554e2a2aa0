"""The hints and options that make XLA's kernels fast on a CPU. None is a process-wide setting."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import jax
from jax.experimental.xla_metadata import set_xla_metadata

from harness import autodiff
from harness.manual import chain
from harness.manual.links import Activation
from harness.problem.network import Array, Layer
from harness.training import cost
from harness.training.cost import FROM_0_12
from harness.training.kernel import Hints, Trained, losses, train
from harness.training.shape import Shape

LONG_STEP_SECONDS = 3e-4  # from here, a step or a block of its rows is worth XLA's threads
MANY_ROWS, MANY_UNITS = 100, 8
WIDE_UNITS, LEAST_UNITS_PER_ROW = 64, 4
SLIGHT_PRODUCT = 16_000  # multiplications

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


def _is_worth_reordering(shape: Shape, layer: Layer) -> bool:
    """Whether W^T delta, which XLA multiplies slowly, is worth a copy in another memory order."""
    rows, units = shape.step_rows, min(layer.weight.shape)
    if shape.is_small or rows == 1:
        return False
    if rows >= MANY_ROWS:
        return units >= MANY_UNITS and not FROM_0_12  # whose fastest product can transpose its left operand
    return units >= max(WIDE_UNITS, LEAST_UNITS_PER_ROW * rows)


def _reordered(shape: Shape, back: Callable[[Layer, Array], Array], layer: Layer, delta: Array) -> Array:
    """`back(layer, delta)`. Many rows repay a copy of the weights; few are copied instead, for delta^T W."""
    if shape.step_rows >= MANY_ROWS:
        return back(layer._replace(weight=_by_columns(layer.weight)), delta)
    return _by_columns(back(layer, _by_columns(delta)))


def _affine_with_reordered_pullback(shape: Shape) -> autodiff.Affine:
    """JAX still derives the backward pass, from the same values in another memory order."""

    def backward(inputs: tuple[Layer, Array], delta: Array) -> tuple[Layer, Array]:
        layer, a_in = inputs

        def pulled_back(layer: Layer, delta: Array) -> tuple[Layer, Array]:
            return jax.vjp(autodiff.affine, layer, a_in)[1](delta)

        return pulled_back(layer, delta)[0], _reordered(
            shape, lambda *both: pulled_back(*both)[1], layer, delta
        )

    affine = jax.custom_vjp(autodiff.affine)
    affine.defvjp(lambda *inputs: (autodiff.affine(*inputs), inputs), backward)
    return affine


def _weights(shape: Shape, flat: Array) -> Array:
    """Runs are turned side by side faster at once than layer by layer."""
    return _stored(flat) if shape.side_by_side else flat


def _through(shape: Shape, layer: Layer, activation: Activation, a_in: Array) -> chain.Forward:
    return chain.through_layer(layer, activation, _inputs_once(shape, a_in))


def _links(shape: Shape, links: chain.Links) -> chain.Links:
    def delta(note: chain.Forward, error: Array) -> Array:
        return _once(shape, links.delta(note, error))

    def error_below(note: chain.Forward, found: chain.Backward) -> Array:
        def back(layer: Layer, delta: Array) -> Array:
            return links.error_below(note._replace(layer=layer), found._replace(delta=delta))

        if _is_worth_reordering(shape, note.layer):
            return _reordered(shape, back, note.layer, found.delta)
        return links.error_below(note, found)

    return links._replace(delta=delta, error_below=error_below)


def _sums(shape: Shape, layer: Layer, a_in: Array) -> Array:
    affine = _affine_with_reordered_pullback(shape) if _is_worth_reordering(shape, layer) else autodiff.affine
    z = affine(layer, _inputs_once(shape, a_in))
    # Before 0.12, the loop from the outputs' sums to their error gets no vector instructions otherwise.
    return _stored(z) if len(z) == shape.sizes[-1] and not FROM_0_12 else _once(shape, z)


def train_with_hints(shape: Shape, *arguments: Any) -> Trained:
    hints = Hints(
        weights=partial(_weights, shape),
        through=partial(_through, shape),
        links=partial(_links, shape),
        sums=partial(_sums, shape),
        block_rows=shape.step_block_rows,
    )
    kernel = partial(train, shape, hints)
    if not shape.is_small:
        return kernel(*arguments)
    # Marking a result marks its call, which becomes one function. XLA would otherwise dispatch every
    # operation of every step.
    weights, reached = jax.jit(kernel)(*arguments)
    return weights, set_xla_metadata(reached, xla_cpu_small_call="true", inlineable="false")


def losses_with_hints(shape: Shape, *arguments: Any) -> dict[str, Array]:
    return losses(shape, Hints(block_rows=shape.loss_block_rows), *arguments)


def _is_shared_out(shape: Shape) -> bool:
    """From 0.12, XLA's library shares the products of a deep stack between threads, at a loss."""
    is_deep_stack = shape.stacked and shape.layers > 2 and shape.step_rows > 1
    return FROM_0_12 and is_deep_stack and shape.lanes * shape.largest_product > SLIGHT_PRODUCT


def loses_to_threads(shape: Shape) -> bool:
    """Whether its products are shared out, and too large to do without that library."""
    return _is_shared_out(shape) and shape.largest_product > SLIGHT_PRODUCT


def training_options(shape: Shape) -> dict[str, Any]:
    threads = cost.step_seconds(replace(shape, rows=shape.step_block_rows or shape.rows)) >= LONG_STEP_SECONDS
    level = 0 if shape.hasty else shape.optimisation_level
    is_faster_without = _is_shared_out(shape) and shape.largest_product <= SLIGHT_PRODUCT
    library = not (shape.is_small or is_faster_without)  # a small kernel's one function cannot call it
    return _options(library=library, thorough=shape.thorough, threads=threads, level=level)


def loss_options() -> dict[str, Any]:
    return _options(library=True, thorough=True, threads=False, level=1)


def _options(*, library: bool, thorough: bool, threads: bool, level: int) -> dict[str, Any]:
    version = jax.__version_info__
    options: dict[str, Any] = {
        "xla_backend_optimization_level": level,
        "xla_cpu_parallel_codegen_split_count": 1,  # the cores are busy with other kernels
        "xla_cpu_prefer_vector_width": 512,  # where the processor has it; the default is 256
        "xla_cpu_multi_thread_eigen": threads,  # without it, XLA inlines small products
    }
    if not FROM_0_12:
        options["xla_cpu_copy_insertion_use_region_analysis"] = True  # lets weights be updated in place
    if not library and version >= (0, 9):
        options["xla_cpu_experimental_ynn_fusion_type"] = ""
    elif FROM_0_12:  # products only, because that library would share even a brief sum out between threads
        options["xla_cpu_experimental_ynn_fusion_type"] = "LIBRARY_FUSION_TYPE_INDIVIDUAL_DOT"
    if not threads:
        # Sharing a short step out between threads, by loop or by operation, costs more than it saves.
        options["xla_disable_hlo_passes"] = "cpu-parallel-task-assigner"
        if version >= (0, 10, 2):
            options["xla_cpu_scheduler_type"] = "CPU_SCHEDULER_TYPE_MEMORY_OPTIMIZED"
    if not thorough and version < (0, 11):
        # Halves the compilation, but a loop that overwrites its input then gets no vector instructions.
        options["xla_cpu_use_fusion_emitters"] = False
    return options
