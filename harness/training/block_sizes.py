"""How many rows to take at a time, so that a pass's values stay in the cache. None means all of them.

The thresholds were fitted on a few CPUs. They change no result beyond its rounding.
"""

from harness.measures import ELEMENTS_AT_ONCE
from harness.problem.network import Network
from harness.training.shape import CACHED_PARAMETERS, Shape

BLOCKED_VALUES, BLOCK_VALUES, FINE_BLOCK_VALUES = 400_000, 10_000, 13_000  # rows x units
ROUND_ROWS = 200  # whole cache lines; and no power of two, whose rows would evict each other
FINE_AIMS, LEEWAY, LINE_ROWS = (136, 400), 0.25, 8
WIDE_UNITS, WIDE_BLOCK_VALUES, LEAST_BLOCK_ROWS = 1_000, 100_000, 16

SPILLING_UNITS = range(48, 257)  # their losses gain by smaller blocks; wider ones lose by rereading weights
SMALL_BLOCKED_VALUES, SMALL_BLOCK_ROWS, MEDIUM_BLOCK_ROWS = 75_000, 96, 160
LIGHT_PARAMETERS = 16_000  # few enough to unpack again for each small block
WAITING_INPUTS = 400  # a light network's losses on this many mostly wait for their rows

NUMPY_BLOCK_ROWS = 600  # fewer pay only in very wide layers, since their gradients must be added up
NARROW_UNITS, CACHED_INPUTS, LEAST_NARROW_BLOCK_ROWS = 16, 150_000, 150


def for_steps(shape: Shape) -> int | None:
    """In a tile's step."""
    rows, units = shape.step_rows, shape.units * shape.tile_runs
    if shape.side_by_side or shape.accelerated:  # only a CPU's matrix products gain by it
        return None
    if shape.fine_blocks:
        block = _evenly(rows, min(max(FINE_BLOCK_VALUES // units, FINE_AIMS[0]), FINE_AIMS[1]))
    elif rows * units >= BLOCKED_VALUES and (aim := _for_wide_layers(shape.network, shape.sizes)):
        block = _evenly(rows, aim)
    elif not shape.batch and rows * units >= BLOCKED_VALUES:  # a mini-batch's blocks must be turned
        block = ROUND_ROWS * max(1 if shape.lanes else 2, BLOCK_VALUES // units // ROUND_ROWS)
    else:
        return None
    return block if rows >= 2 * block else None


def rows_at_once(shape: Shape) -> int:
    """In a tile's step, whether or not it has blocks."""
    return for_steps(shape) or shape.step_rows


def for_losses(shape: Shape) -> int | None:
    """In compiled losses, where a block's inputs stay in the cache from run to run."""
    inputs, width = shape.sizes[:2]
    values = shape.rows * (shape.units + inputs / 4)
    if values >= BLOCKED_VALUES and (aim := _for_wide_layers(shape.network, shape.sizes)):
        return _evenly(shape.rows, aim)
    keeps_weights = shape.compiled_records and not shape.lanes and shape.parameters < CACHED_PARAMETERS
    is_light = shape.parameters < LIGHT_PARAMETERS and max(inputs, width) >= SPILLING_UNITS.start
    if (keeps_weights or is_light) and values >= SMALL_BLOCKED_VALUES:
        is_finest = keeps_weights or inputs >= WAITING_INPUTS
        return _evenly(shape.rows, SMALL_BLOCK_ROWS if is_finest else MEDIUM_BLOCK_ROWS)
    if values < BLOCKED_VALUES:
        return None
    return ROUND_ROWS if max(inputs, width) in SPILLING_UNITS else 2 * ROUND_ROWS


def for_numpy(network: Network, sizes: tuple[int, ...]) -> int:
    """Narrow networks mostly wait for their inputs, so their blocks are small enough to keep those cached."""
    rows = _for_wide_layers(network, sizes) or max(NUMPY_BLOCK_ROWS, ELEMENTS_AT_ONCE // max(sizes[1:]))
    if sizes[1] > NARROW_UNITS:
        return rows
    return min(rows, max(LEAST_NARROW_BLOCK_ROWS, CACHED_INPUTS // sizes[0]))


def _for_wide_layers(network: Network, sizes: tuple[int, ...]) -> int | None:
    """Thousands of units spill from any usual block. A smaller one pays until weights outnumber values."""
    rows = max(LEAST_BLOCK_ROWS, max(WIDE_BLOCK_VALUES, network.parameters(sizes)) // sum(sizes[1:]))
    return rows if max(sizes[1:]) >= WIDE_UNITS and rows < 2 * ROUND_ROWS else None


def _evenly(rows: int, aim: int) -> int:
    """Whole cache lines near the aim; if possible with no rows left over, whose block is compiled apart."""
    near = (n for n in range(0, 2 * aim, LINE_ROWS) if abs(n - aim) <= LEEWAY * aim)
    return min(near, key=lambda n: (rows % n > 0, abs(n - aim)))
