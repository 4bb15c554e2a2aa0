"""Once a kernel's layout is chosen, decide how much more to spend on compiling it."""

import math
from dataclasses import replace

from harness.manual.procedures import splits_by_rows
from harness.sweeps.settings import Settings
from harness.training import block_sizes, cost
from harness.training.shape import Shape

# Rows x units from which losses are worth compiling: in one record; and per layer, in all of a shape's.
COMPILED_VALUES, COMPILED_VALUES_IN_ALL = 2_000, 15_000_000
PAIRED_ROWS, GATHERED_PER_WEIGHT = 32, 4  # from which gathering a mini-batch is much of a step
SPILLED_VALUES, LIGHT_INPUTS = 30_000, 200
LIGHT_UNITS, LIGHT_LONE_UNITS = 64, 512  # in the first layer: of a deep network, and of a shallow one
FINE_BLOCKS_SHARE, FINE_BLOCKS_SECONDS = 0.2, 0.5  # what they save of a step, and what they take to compile
# A step repays a call of its own, and returning its gradient, from this many rows and seconds.
MEASURING_ROWS, MEASURING_STEP_SECONDS = 24, 1e-3
MEASURING_COMPILE_SECONDS = 0.3
WEIGHTS_PER_VALUE = 100  # that take NumPy as long as one unit
# The seconds that a compiled record saves: per weight, which it does not copy out; per row and unit that
# NumPy does not evaluate; and per multiplication of a loss. But each tile reads the table's cells for itself.
SAVED_PER_WEIGHT, SAVED_PER_VALUE, SAVED_PER_PRODUCT, LOST_PER_CELL = 1e-7, 1.2e-7, 9e-11, 4e-9
MEASURED_SHARE = 0.4  # of a step of both twins
SLOWER_IN_LANES = 2.5  # to compile
SPARE_CORE_SHARE = 0.1  # of the last tile's training, which a spare core would have taken over


def _gains_by_pairing(shape: Shape, runs: int) -> bool:
    """A pair gathers each mini-batch once. But a lone tile does better with a core for each twin."""
    rows = shape.batch or 0
    gathered = rows * (shape.sizes[0] + shape.sizes[-1])
    return (
        runs > shape.tile_runs and rows >= PAIRED_ROWS and gathered >= GATHERED_PER_WEIGHT * shape.parameters
    )


def _gains_by_fine_blocks(settings: Settings, shape: Shape, steps: int) -> bool:
    """A step spills from the cache, and small layers' products are too brief to hide that."""
    fine = replace(shape, fine_blocks=True)
    if shape.is_small or not (block_sizes.for_steps(fine) and splits_by_rows(settings.setup.manual)):
        return False
    spills = shape.step_rows * shape.units * shape.tile_runs >= SPILLED_VALUES
    inputs, width = shape.sizes[:2]
    light_units = LIGHT_UNITS if shape.layer_count > 2 else LIGHT_LONE_UNITS
    is_light = inputs <= LIGHT_INPUTS and width <= light_units
    is_repaid = FINE_BLOCKS_SHARE * steps * cost.step_seconds(shape) > FINE_BLOCKS_SECONDS
    return spills and is_light and is_repaid


def _gains_by_measuring_steps(settings: Settings, shape: Shape, runs: int) -> bool:
    """Each record but the first and the last saves about the time of a step."""
    if shape.batch or shape.paired or shape.is_small or shape.rows < MEASURING_ROWS:
        return False
    step = cost.step_seconds(shape)
    is_repaid = runs * (settings.records - 2) * step > MEASURING_COMPILE_SECONDS
    return shape.tile_runs * step > MEASURING_STEP_SECONDS and is_repaid


def _saved_by_a_compiled_record(shape: Shape) -> float:
    saved = SAVED_PER_WEIGHT * shape.parameters
    if shape.measuring_steps:  # which get the losses and the manual gradient for nothing
        saved -= MEASURED_SHARE * cost.step_seconds(shape)
    elif not shape.paired:
        saved += SAVED_PER_VALUE * shape.step_rows * shape.units
    if shape.compiled_losses:
        products = 0 if shape.is_small else shape.parameters
        cells = (shape.sizes[0] + shape.sizes[-1]) / shape.tile_runs
        saved += shape.rows * (SAVED_PER_PRODUCT * products - LOST_PER_CELL * cells)
    return saved


def _gains_by_compiled_records(settings: Settings, shape: Shape, runs: int) -> bool:
    """Such a kernel takes twice as long to compile, and leaves nothing of a tile to a spare core."""
    if shape.accelerated or settings.setup.problem.holdout or runs <= shape.tile_runs:
        return False
    if shape.side_by_side and shape.compiled_losses:  # on many rows, they need matrix products
        return False
    if shape.is_slow_to_compile:
        return False
    saved = runs * (settings.records - 1) * _saved_by_a_compiled_record(shape)
    last_tile = shape.tile_runs * settings.steps * cost.step_seconds(shape)
    compiling = cost.compile_seconds(shape) * (SLOWER_IN_LANES if shape.is_small and shape.lanes else 1)
    return saved > compiling + SPARE_CORE_SHARE * last_tile


def refined(settings: Settings, shape: Shape, runs: int) -> Shape:
    """The shape with the switches that this many runs will repay."""
    shape = _with_snapshots(settings, shape, runs)
    if _gains_by_compiled_records(settings, shape, runs):
        return replace(
            shape, compiled_records=True, compiled_losses=False, measuring_steps=False, hasty=False
        )
    return shape


def _with_snapshots(settings: Settings, shape: Shape, runs: int) -> Shape:
    """The best switches for a kernel that leaves its records to others."""
    shape = replace(shape, paired=shape.paired or _gains_by_pairing(shape, runs))
    loss_passes = runs * settings.records * len(shape.costly_losses)
    least_values = max(COMPILED_VALUES, COMPILED_VALUES_IN_ALL * shape.layer_count / loss_passes)
    tiles = math.ceil(runs / shape.tile_runs)
    steps = tiles * shape.tile_runs * (settings.steps + settings.records)  # a record takes one too
    measuring_steps = _gains_by_measuring_steps(settings, shape, runs)
    has_many_values = shape.rows * (shape.units + shape.parameters / WEIGHTS_PER_VALUE) >= least_values
    return replace(
        shape,
        hasty=steps * cost.hasty_penalty(shape) < cost.HASTY_SHARE * cost.compile_seconds(shape),
        fine_blocks=_gains_by_fine_blocks(settings, shape, steps),
        compiled_losses=has_many_values and not measuring_steps,
        measuring_steps=measuring_steps,
    )
