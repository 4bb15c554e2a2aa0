"""Roughly what a kernel costs, fitted on random shapes. A fast CPU takes about a third of these seconds."""

from dataclasses import replace
from functools import lru_cache

import jaxlib.version

from harness.training.shape import Shape

FROM_0_12 = jaxlib.version.__version_info__ >= (0, 12)
UNROLLED_TERMS = {1: 10, 3: 20}  # the longest sum that the compiler unrolls, at each optimisation level
VECTOR_UNITS = 8  # without lanes, a step on a few rows is vectorised over the units
CACHED_VALUES = 100_000
HASTY_SHARE = 0.35 if FROM_0_12 else 0.6  # of a compilation, that haste saves


@lru_cache(maxsize=256)
def step_seconds(shape: Shape) -> float:
    """One step of one pair of twins."""
    if shape.side_by_side:
        return 1e-9 * _side_by_side_nanoseconds(shape)
    return 1e-9 * (_small_nanoseconds(shape) if shape.is_small else _library_nanoseconds(shape))


def _later_weights(shape: Shape) -> int:
    """Those above the first layer, which also carry the error back."""
    return shape.parameters - shape.sizes[0] * shape.sizes[1]


def _spilled(values: int) -> float:
    """The share of the full price for values that outgrow the cache."""
    return min(1, values / CACHED_VALUES)


def _side_by_side_nanoseconds(shape: Shape) -> float:
    weights, rows, unrolled = shape.parameters, shape.step_rows, UNROLLED_TERMS[shape.optimisation_level]
    # Sums over rows or over units cost extra where they stay loops.
    products = weights * (1.5 + 2 * (rows > unrolled) + _spilled(weights * shape.lanes))
    products += 3 * _later_weights(shape) * (shape.sizes[1] > unrolled)
    gathered = 6.5 * shape.sizes[0] if shape.batch else 0
    return 500 * shape.layers / min(shape.lanes, 16) + rows * (products + gathered)


def _small_nanoseconds(shape: Shape) -> float:
    weights, rows = shape.parameters, shape.step_rows
    fills_vectors = all(n <= 4 or n % VECTOR_UNITS == 0 for n in shape.sizes[1:-1])
    waiting = 300 * shape.layers / shape.tile_runs  # for one operation's result; stacked runs wait together
    arithmetic = rows * (18 * shape.units + weights * (0.4 if fills_vectors else 0.7))
    return waiting + arithmetic + 8 * weights * (rows > 1)


def _library_nanoseconds(shape: Shape) -> float:
    weights, rows, inputs = shape.parameters, shape.step_rows, shape.sizes[0]
    calls = shape.layers * rows / (shape.step_block_rows or rows) / shape.tile_runs
    # A stack reads a full batch once, but gathers a mini-batch for each run.
    reads = 0.7 + _spilled(rows * inputs * shape.tile_runs) if shape.batch else 1 / shape.tile_runs
    per_row = 11 * shape.units + 0.25 * weights + 0.7 * _later_weights(shape) + 2.2 * inputs * reads
    return calls * (700 if FROM_0_12 else 8_000) + 3 * weights + rows * per_row


@lru_cache(maxsize=256)
def record_seconds(shape: Shape) -> float:
    """One record of one run: a few steps on all the rows, or with mini-batches two forward passes."""
    return (0.5 if shape.batch else 3) * step_seconds(replace(shape, batch=None, lanes=0, stacked=False))


def compile_seconds(shape: Shape) -> float:
    """Both twins' training."""
    fixed, per_layer = (0.9, 0.12) if FROM_0_12 else (0.2, 0.16 if shape.is_small else 0.21)
    per_layer += 0.07 * shape.side_by_side + 0.1 * (shape.optimisation_level > 1)
    first_block = 1.2 * bool(shape.step_block_rows)  # has loops of its own
    return fixed + 0.25 * shape.stacked + first_block + per_layer * shape.layers


def hasty_penalty(shape: Shape) -> float:
    """The seconds that a step loses by a hasty compilation."""
    weights = shape.parameters
    per_row = 33 * weights if shape.side_by_side else 70 * shape.units + 3 * weights * shape.is_small
    gathered = 15 * shape.sizes[0] if shape.batch else 0
    return 1e-9 * (5 * weights + shape.step_rows * (per_row + gathered))


def thorough_saving(shape: Shape) -> float:
    """The seconds that a step gains from a thorough compilation, which takes twice as long."""
    network = shape.network
    more_exponentials = (
        "tanh" in network.activation or network.output == "softmax" or "entropy" in network.loss
    )
    share = 0.45 if more_exponentials else 0.15
    return 0 if shape.is_small else share * step_seconds(shape) + 3e-9 * shape.parameters
