"""Roughly what a kernel costs. A fast CPU takes a half to a quarter of these seconds."""

from dataclasses import replace
from functools import lru_cache

from harness.training.shape import Shape

UNROLLED_TERMS = {1: 10, 3: 20}  # the longest sum that the compiler unrolls, at each optimisation level
VECTOR_UNITS = 8  # without lanes, a step on a few rows is vectorised over the units
INLINED_ROWS = 128  # XLA inlines the products of a small kernel up to here


@lru_cache(maxsize=256)
def step_seconds(shape: Shape) -> float:
    """One step of one pair of twins."""
    layers, units = len(shape.sizes) - 1, shape.units
    weights, rows = shape.parameters, shape.step_rows
    if not shape.is_small:
        dispatch = layers * (300 + 4_000 / shape.tile_runs) * rows / (shape.step_block_rows or rows)
        inputs = shape.sizes[0] / (1 if shape.batch else shape.tile_runs)  # a stack reads its rows once
        return 1e-9 * (dispatch + 4 * weights + rows * (14 * units + 0.3 * weights + 2 * inputs))
    if shape.side_by_side:
        # Sums over rows or over units that stay loops, and values that outgrow the caches, cost extra.
        rolled = sum(terms > UNROLLED_TERMS[shape.optimisation_level] for terms in (rows, max(shape.sizes)))
        uncached = (1 + weights / 2_000) * (1 + rows * weights * shape.lanes / 320_000)
        vectors = rows * (5 * units + 1.3 * weights) * 1.6**rolled * uncached
        return 1e-9 * (vectors if shape.lanes >= 16 else 60 * layers + 1.3 * vectors)
    per_weight = 0.9 if rows == 1 else 1.3 if rows <= INLINED_ROWS else 2.8
    fills_vectors = all(n <= 4 or n % VECTOR_UNITS == 0 for n in shape.sizes[1:-1]) or rows > VECTOR_UNITS
    waiting = 150 * layers / shape.tile_runs  # for one operation's result; stacked runs wait together
    return 1e-9 * (waiting + rows * (12 * units + per_weight * weights)) * (1 if fills_vectors else 1.5)


@lru_cache(maxsize=256)
def record_seconds(shape: Shape) -> float:
    """One record of one run: a few steps on all the rows, or with mini-batches two forward passes."""
    if shape.batch:
        return 0.7 * step_seconds(replace(shape, batch=None, lanes=0, stacked=False))
    return 3 * step_seconds(replace(shape, lanes=0, stacked=False))


def compile_seconds(shape: Shape) -> float:
    """Both twins' kernels."""
    layers, per_layer = len(shape.sizes) - 1, 0.2 if shape.lanes or not shape.is_small else 0.13
    if shape.optimisation_level > 1:
        per_layer = 0.36
    elif shape.is_small and not shape.lanes and 1 < shape.step_rows <= INLINED_ROWS:
        per_layer = 0.2 + min(shape.parameters / layers, 200) / 400
    copies = 1.6 if shape.step_block_rows else 1  # the first block has its own
    return 0.3 + copies * per_layer * layers * (1 + layers / 50)


def hasty_penalty(shape: Shape) -> float:
    """The seconds that a step loses by a hasty compilation, which takes half as long."""
    passes = shape.step_rows if shape.is_small else 1  # over the weights, outside library products
    return 1e-9 * (75 * shape.step_rows * shape.units + 20 * passes * shape.parameters)


def thorough_saving(shape: Shape) -> float:
    """The seconds that a step gains from a thorough compilation, which takes twice as long."""
    network = shape.network
    more_exponentials = (
        "tanh" in network.activation or network.output == "softmax" or "entropy" in network.loss
    )
    share = 0.45 if more_exponentials else 0.15
    return 0 if shape.is_small else share * step_seconds(shape) + 3e-9 * shape.parameters
