"""Roughly what a kernel costs, fitted on random shapes. A fast CPU takes about a third of these seconds."""

from dataclasses import replace
from functools import lru_cache

from harness.training import block_sizes, library
from harness.training.shape import Shape

# The longest sums that the compiler unrolls: over rows, and at each optimisation level over units.
UNROLLED_ROWS, UNROLLED_UNITS = 16, {1: 20, 3: 32}
VECTOR_UNITS = 8  # without lanes, a step on a few rows is vectorised over the units
NEAR_VALUES, CACHED_VALUES = 20_000, 100_000
HASTY_SHARE = 0.35  # of a compilation, that haste saves


def fills_vectors(units: int) -> bool:
    return units <= VECTOR_UNITS // 2 or units % VECTOR_UNITS == 0


@lru_cache(maxsize=256)
def step_seconds(shape: Shape) -> float:
    """One step of one pair of twins."""
    if shape.accelerated:
        return 1e-9 * _accelerator_nanoseconds(shape)
    if shape.side_by_side:
        return 1e-9 * _side_by_side_nanoseconds(shape)
    return 1e-9 * (_small_nanoseconds(shape) if shape.is_small else _library_nanoseconds(shape))


def _accelerator_nanoseconds(shape: Shape) -> float:
    """Fitted on an NVIDIA H100."""
    launches, weights = 7_000 * shape.layer_count / shape.tile_runs, shape.parameters
    return launches + 0.02 * weights + shape.step_rows * (0.06 * shape.units + 0.00025 * weights)


def _later_weights(shape: Shape) -> int:
    """Those above the first layer, which also carry the error back."""
    return shape.parameters - shape.sizes[0] * shape.sizes[1]


def _side_by_side_nanoseconds(shape: Shape) -> float:
    (inputs, width), rows = shape.sizes[:2], shape.step_rows
    unrolled = UNROLLED_UNITS[shape.optimisation_level]
    # Sums over rows or over units cost extra where they stay loops.
    products = shape.parameters * (0.75 + 2.2 * (rows > UNROLLED_ROWS))
    products += inputs * width * (inputs > unrolled) + 3 * _later_weights(shape) * (width > unrolled)
    outgrown_caches = sum(shape.lanes * shape.parameters > size for size in (NEAR_VALUES, CACHED_VALUES))
    products += 1.5 * shape.parameters * outgrown_caches
    gathered = 2 * inputs / (shape.lanes if shape.one_seed else 1) if shape.batch else 0
    return 400 * shape.layer_count / min(shape.lanes, 16) + rows * (2 * shape.units + products + gathered)


def _small_nanoseconds(shape: Shape) -> float:
    weights, rows = shape.parameters, shape.step_rows
    per_weight = 0.4 if all(map(fills_vectors, shape.sizes[1:-1])) else 0.7
    waiting = 300 * shape.layer_count / shape.tile_runs  # for each result; stacked runs wait together
    arithmetic = rows * (18 * shape.units + weights * per_weight)
    products = 1_000 * shape.layer_count + 8 * weights if rows > 1 else 0  # on one row they are plain loops
    return waiting + arithmetic + products


def _library_nanoseconds(shape: Shape) -> float:
    weights, rows, inputs = shape.parameters, shape.step_rows, shape.sizes[0]
    calls = rows / block_sizes.rows_at_once(shape) / shape.tile_runs  # of each product, per run
    batches = 1 if shape.shares_rows else shape.tile_runs  # that a tile reads in a step
    spilled = min(1, rows * inputs * batches / CACHED_VALUES)
    reads = (0.7 + spilled if shape.batch else 1) * batches / shape.tile_runs
    per_row = 11 * shape.units + 0.25 * weights + 0.7 * _later_weights(shape) + 2.2 * inputs * reads
    alone = 2_500 * calls * shape.layer_count + 3 * weights + rows * per_row
    if not library.large_stacked_layers(shape):
        return alone
    return 1.15 * alone + 40_000 * calls * library.threaded_layers(shape)


@lru_cache(maxsize=256)
def record_seconds(shape: Shape) -> float:
    """One record of one run: a few steps on all the rows, or with mini-batches two forward passes."""
    alone = replace(shape, batch=None, lanes=0, stacked=False, accelerated=False, fine_blocks=False)
    if shape.accelerated:  # whose gradients NumPy only has to compare
        return 2e-8 * shape.parameters + (0 if shape.compiled_losses else 0.5 * step_seconds(alone))
    return (0.5 if shape.batch else 3) * step_seconds(alone)


def compile_seconds(shape: Shape) -> float:
    """Both twins' training."""
    per_layer = 0.12 + 0.07 * shape.side_by_side + 0.1 * (shape.optimisation_level > 1)
    first_block = 1.2 * bool(block_sizes.for_steps(shape))  # has loops of its own
    return 0.9 + 0.35 * shape.stacked + first_block + per_layer * shape.layer_count


def hasty_penalty(shape: Shape) -> float:
    """The seconds that a step loses by a hasty compilation."""
    weights = shape.parameters
    per_row = 33 * weights if shape.side_by_side else 70 * shape.units + 3 * weights * shape.is_small
    gathered = 15 * shape.sizes[0] if shape.batch else 0
    return 1e-9 * (5 * weights + shape.step_rows * (per_row + gathered))
