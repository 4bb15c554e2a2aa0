"""Choose the kernels' shapes, weighing the time to compile one against the time lost to padding."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from harness.manual.procedures import splits_by_rows
from harness.sweeps.job import single_run
from harness.sweeps.settings import Grid, Settings
from harness.training import cost, tuning
from harness.training.shape import LANES, Shape

MOST_JOB_RUNS = 2048
MOST_JOB_NUMBERS = 1_000_000  # weights and records of one twin
MOST_PADDED_WIDTHS = 64  # in one shape
MOST_LANE_PRODUCTS = 50_000  # rows x parameters
CACHED_NUMBERS = 64_000  # of one stack, on a CPU
# From this many rows x inputs, runs gain by one product for all their first layers, of up to this many units.
SHARED_INPUTS, STACKED_UNITS = 10_000, 128
LONGEST_STACK_STEP_SECONDS = 2  # since checkpoints come between steps
ACCELERATOR_NUMBERS = 5_000_000  # of one stack: enough to hide the wait for launches
SETTLING_STEPS = 50_000  # on one row, retiring runs has saved about half of the work by then
# Rows x units from which losses are worth compiling: in one record, and in all of a shape's twins'.
COMPILED_VALUES, COMPILED_VALUES_IN_ALL = 2_000, 30_000_000
PAIRED_ROWS, GATHERED_PER_WEIGHT = 32, 4  # from which gathering a mini-batch is much of a step
SPILLED_VALUES, LIGHT_INPUTS, LIGHT_UNITS = 30_000, 100, 64
FINE_BLOCKS_SHARE, FINE_BLOCKS_SECONDS = 0.2, 0.5  # what they save of a step, and what they take to compile
WEIGHTS_PER_VALUE = 100  # that take NumPy as long as one unit


class _Split(NamedTuple):
    seconds: float
    groups: tuple[tuple[list[int], Shape], ...]  # widths, and the shape that they share


def work_seconds(settings: Settings, shape: Shape, runs: int) -> float:
    """The estimated time to train and record this many runs."""
    moving = 1 / (1 + settings.steps / SETTLING_STEPS) if shape.rows == 1 else 1
    tiles = 1 + moving * (math.ceil(runs / shape.tile_runs) - 1)  # one moving run keeps a whole tile going
    training = tiles * shape.tile_runs * settings.steps * cost.step_seconds(shape)
    return training + runs * settings.records * cost.record_seconds(shape)


def most_job_runs(settings: Settings, shape: Shape) -> int:
    numbers = shape.parameters + settings.records * 2 * len(shape.sizes)
    return min(MOST_JOB_RUNS, MOST_JOB_NUMBERS // numbers)


def choose_shapes(settings: Settings, grid: Grid, depth: int, on_cpu: bool) -> dict[int, Shape]:
    """Each width's shape, from the cheapest split of the widths into groups padded to their widest."""
    per_width = len(grid.lrs) * len(grid.seeds)
    best = [_Split(0.0, ())]  # of the first n widths
    for end, width in enumerate(grid.widths, 1):
        splits, layouts = [], _cpu_layouts(settings, width, depth)
        sharing = _layouts_of_one_seed(settings, layouts)
        for start in range(max(0, end - MOST_PADDED_WIDTHS), end):
            runs = (end - start) * per_width
            if on_cpu:
                choices = [
                    *layouts,
                    *(shape for shape in sharing if runs // len(grid.seeds) % shape.lanes == 0),
                ]
            else:
                choices = [_accelerator_stack(settings, layouts[0], runs)]
            seconds, shape = _cheapest(settings, choices, runs)
            splits.append((best[start].seconds + seconds, start, shape))
        seconds, start, shape = min(splits, key=lambda split: split[0])
        best.append(_Split(seconds, (*best[start].groups, (grid.widths[start:end], shape))))
    shapes: dict[int, Shape] = {}
    for widths, shape in best[-1].groups:
        runs = len(widths) * per_width
        chosen = replace(shape, paired=shape.paired or _gains_by_pairing(shape, runs))
        shapes |= dict.fromkeys(widths, _with_effort(settings, chosen, runs))
    return shapes


def _numbers(shape: Shape) -> int:
    return shape.step_rows * shape.units + shape.parameters


def _cpu_layouts(settings: Settings, width: int, depth: int) -> list[Shape]:
    """The ways to train networks up to this width. The first is one run at a time."""
    widths = (width, cost.VECTOR_UNITS * math.ceil(width / cost.VECTOR_UNITS))
    single, rounded = (single_run(settings, settings.sizes(units, depth)) for units in widths)
    layouts = [single, rounded]
    stacks = [replace(shape, lanes=lanes, stacked=True) for shape in layouts for lanes in (2, 4, 8, 16)]
    layouts += [stack for stack in stacks if _may_stack(settings, stack)]
    if single.parameters * single.step_rows <= MOST_LANE_PRODUCTS:
        layouts += [replace(single, lanes=lanes) for lanes in LANES]
    return layouts


def _layouts_of_one_seed(settings: Settings, layouts: list[Shape]) -> list[Shape]:
    """Runs that differ only in rate or width can share each mini-batch, and one product on its rows."""
    if not settings.batch_size:
        return []
    singles = dict.fromkeys(shape for shape in layouts if not shape.lanes)
    stacks = (replace(one, lanes=n, stacked=True, one_seed=True) for one in singles for n in range(2, 17))
    side_by_side = [replace(shape, one_seed=True) for shape in layouts if shape.side_by_side]
    return [*side_by_side, *(stack for stack in stacks if _may_stack(settings, stack))]


def _may_stack(settings: Settings, stack: Shape) -> bool:
    """Its values fit the cache; or its runs read many rows together, and can take them in blocks."""
    if stack.lanes * _numbers(stack) <= CACHED_NUMBERS and not tuning.loses_to_threads(stack):
        return True
    reads_together = stack.shares_rows and stack.step_rows * stack.sizes[0] >= SHARED_INPUTS
    is_narrow = stack.lanes * stack.sizes[1] <= STACKED_UNITS
    is_brief = stack.lanes * cost.step_seconds(stack) <= LONGEST_STACK_STEP_SECONDS
    return reads_together and is_narrow and is_brief and splits_by_rows(settings.setup.manual)


def _accelerator_stack(settings: Settings, single: Shape, runs: int) -> Shape:
    """The fewest equal stacks that hold the runs."""
    gathered = (single.batch or 0) * single.sizes[0]
    most = max(1, min(most_job_runs(settings, single), ACCELERATOR_NUMBERS // (_numbers(single) + gathered)))
    lanes = math.ceil(runs / math.ceil(runs / most))
    return replace(single, lanes=lanes, stacked=True, accelerated=True, paired=True)


def _cheapest(settings: Settings, layouts: Sequence[Shape], runs: int) -> tuple[float, Shape]:
    costs = ((cost.compile_seconds(shape) + work_seconds(settings, shape, runs), shape) for shape in layouts)
    return min(costs, key=lambda option: option[0])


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
    if shape.is_small or not (fine.step_block_rows and splits_by_rows(settings.setup.manual)):
        return False
    spills = shape.step_rows * shape.units * shape.tile_runs >= SPILLED_VALUES
    is_light = shape.sizes[0] <= LIGHT_INPUTS and shape.sizes[1] <= LIGHT_UNITS
    is_repaid = FINE_BLOCKS_SHARE * steps * cost.step_seconds(shape) > FINE_BLOCKS_SECONDS
    return spills and is_light and is_repaid


def _with_effort(settings: Settings, shape: Shape, runs: int) -> Shape:
    """Spend on compiling what this many runs will repay."""
    losses = runs * settings.records * len(replace(shape, compiled_losses=True).loss_sides)
    least_values = max(COMPILED_VALUES, COMPILED_VALUES_IN_ALL / losses)
    tiles = math.ceil(runs / shape.tile_runs)
    steps = tiles * shape.tile_runs * (settings.steps + settings.records)  # a record takes one too
    return replace(
        shape,
        hasty=steps * cost.hasty_penalty(shape) < cost.HASTY_SHARE * cost.compile_seconds(shape),
        fine_blocks=_gains_by_fine_blocks(settings, shape, steps),
        compiled_losses=shape.rows * (shape.units + shape.parameters / WEIGHTS_PER_VALUE) >= least_values,
    )
