"""Which kernels a sweep chooses."""

import numpy as np
import pytest

from harness.options import make_setup
from harness.sweeps import shaping
from harness.sweeps.settings import Settings, make_grid
from harness.training import block_sizes
from tests.sweeps.in_numpy import WIDE_TABLE


def test_only_short_sweeps_are_compiled_hastily():
    grid = make_grid(8, 2, 0.1, 4)
    for steps, hasty in [(100, True), (1_000_000, False)]:
        sweep = Settings(make_setup(), steps, records=50, batch_size=None, target_loss=None)
        assert shaping.choose_shapes(sweep, grid, 2, on_cpu=True)[8].hasty == hasty


@pytest.mark.parametrize("manual", ["chain", "update-first"])
def test_only_runs_that_can_take_rows_in_blocks_are_stacked_on_many(manual):
    x, y = np.split(np.random.default_rng(0).random((9_000, 101)), [100], axis=1)
    long_sweep = Settings(make_setup(data=(x, y), manual=manual), 1_000, 50, None, None)
    shape = shaping.choose_shapes(long_sweep, make_grid(4, 1, 0.1, 16), 1, on_cpu=True)[4]
    assert (shape.lanes, bool(block_sizes.for_steps(shape))) == (
        (16, True) if manual == "chain" else (0, False)
    )


@pytest.mark.parametrize(
    ("width", "batch", "seeds", "paired"),
    [(4, 256, 4, True), (4, 256, 1, False), (4, 8, 4, False), (200, 256, 4, False)],
)
def test_twins_are_paired_where_gathering_rows_is_much_of_a_step(width, batch, seeds, paired):
    sweep = Settings(make_setup(data=WIDE_TABLE), 1_000, 50, batch, None)
    assert (
        shaping.choose_shapes(sweep, make_grid(width, 1, 0.1, seeds), 1, on_cpu=True)[width].paired == paired
    )
