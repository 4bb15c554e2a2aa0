"""A long sweep of small layers takes each step's rows in fine blocks."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import harness
from harness.options import make_setup
from harness.sweeps import effort, shaping
from harness.sweeps.settings import Settings, make_grid
from harness.training import block_sizes, compiler, trainer
from harness.training.shape import Shape

pytestmark = pytest.mark.usefixtures("cpu_hints")


def table(rows, features=5):
    return np.split(np.random.default_rng(0).random((rows, features + 2)), [features], axis=1)


@pytest.mark.parametrize(
    ("rows", "batch", "lanes", "l2"), [(600, None, 0, 0.1), (853, None, 2, 0), (900, 512, 2, 0)]
)
def test_fine_blocks_change_only_rounding(monkeypatch, rows, batch, lanes, l2):
    options = {"widths": 32, "depths": 2, "lrs": [0.1, 1], "seeds": 2, "steps": 6, "batch_size": batch}

    def sweep(fine_blocks):
        def laid_out(_, layouts, runs):
            shape = replace(layouts[0], lanes=lanes, stacked=bool(lanes), one_seed=bool(batch))
            assert bool(block_sizes.for_steps(replace(shape, fine_blocks=fine_blocks))) == fine_blocks
            return 1, shape

        monkeypatch.setattr(shaping, "_cheapest", laid_out)
        monkeypatch.setattr(effort, "_gains_by_fine_blocks", lambda *_: fine_blocks)
        return harness.sweep(data=table(rows), l2=l2, **options)

    whole, blocked = sweep(False), sweep(True)
    assert set(blocked.runs.verdict) == {"correct"}
    assert blocked.runs.relative_discrepancy.max() < 1e-12
    columns = ["loss_manual", "loss_autodiff", "gradient_norm"]
    pd.testing.assert_frame_equal(blocked.history[columns], whole.history[columns], rtol=1e-12, atol=0)


@pytest.mark.parametrize(
    ("layout", "options"),
    [
        ({"measuring_steps": True}, {"l2": 0.001}),
        ({"compiled_losses": True}, {"batch_size": 150, "manual": "update-first"}),
        ({"compiled_records": True}, {"batch_size": 150}),
    ],
)
def test_blocks_for_thousands_of_units_change_only_rounding(monkeypatch, lay_out, layout, options):
    def sweep():
        return harness.sweep(data=table(203), widths=3_000, depths=1, lrs=0.01, seeds=2, steps=4, **options)

    lay_out(**layout)
    shape = Shape(make_setup().network, (5, 3_000, 2), 203, options.get("batch_size"), 0, **layout)
    assert max(block_sizes.for_steps(shape), block_sizes.for_losses(shape)) < 50
    blocked = sweep()
    monkeypatch.setattr("harness.training.block_sizes.WIDE_UNITS", 10**6)
    lay_out(**layout, hasty=True)  # another shape, whose kernels are compiled anew
    assert not block_sizes.for_steps(shape)
    whole = sweep()
    assert list(blocked.runs.verdict) == list(whole.runs.verdict)
    columns = ["loss_manual", "loss_autodiff", "gradient_norm"]
    pd.testing.assert_frame_equal(blocked.history[columns], whole.history[columns], rtol=1e-11, atol=0)


@pytest.mark.parametrize("layout", [{}, {"compiled_losses": True}, {"compiled_records": True}])
def test_float32_loses_no_digits_over_many_blocks(lay_out, layout):
    lay_out(**layout)
    data = np.ones((20_000, 1)), np.zeros((20_000, 2))  # every row has the same loss and gradient
    options = {"dtype": "float32", "init": "zeros", "scale": False, "lrs": 1e-30, "seeds": 1, "steps": 1}
    history = harness.sweep(data=data, widths=3_000, depths=1, **options).history
    np.testing.assert_allclose(history[["loss_manual", "loss_autodiff"]], 0.5, rtol=2e-7)
    assert history.relative_discrepancy.max() < 5e-7


@pytest.mark.parametrize(
    ("features", "steps", "manual", "fine"),
    [
        (5, 5_000, "chain", True),
        (5, 20, "chain", False),
        (500, 5_000, "chain", False),
        (5, 5_000, "update-first", False),
    ],
)
def test_fine_blocks_are_chosen_where_they_repay_their_compilation(features, steps, manual, fine):
    sweep = Settings(make_setup(data=table(2_000, features), manual=manual), steps, 50, None, None)
    assert shaping.choose_shapes(sweep, make_grid(32, 2, 0.1, 2), 2, on_cpu=True)[32].fine_blocks == fine


@pytest.mark.parametrize(("depth", "fine"), [(1, True), (2, False)])
def test_a_wide_layer_takes_fine_blocks_only_if_it_is_the_one_hidden_layer(depth, fine):
    sweep = Settings(make_setup(data=table(2_000, 5)), 5_000, 50, None, None)
    shape = shaping.choose_shapes(sweep, make_grid(128, depth, 0.1, 2), depth, on_cpu=True)[128]
    assert shape.fine_blocks == fine


@pytest.mark.parametrize(
    ("batch", "switches"),
    [
        (800, {"paired": True, "fine_blocks": True}),
        (800, {"paired": True}),
        (None, {"measuring_steps": True}),
        (800, {"compiled_records": True}),
    ],
    ids=str,
)
def test_rows_that_both_twins_miss_show_as_discrepancy(monkeypatch, batch, switches):
    def half_the_rows(mean, x, y, block_rows):
        return mean(x[:, ::2], y[:, ::2])

    monkeypatch.setattr("harness.training.steps.over_rows", half_the_rows)
    monkeypatch.setattr(effort, "refined", lambda _, shape, runs: replace(shape, **switches))
    monkeypatch.setattr(trainer, "training_kernel", compiler.training_kernel.__wrapped__)  # not to be cached
    monkeypatch.setattr("harness.sweeps.execute.compilations", lambda shape: [])
    options = {"widths": 32, "depths": 2, "lrs": 0.1, "seeds": 1, "steps": 1, "batch_size": batch}
    assert harness.sweep(data=table(900), **options).runs.discrepancy[0] > 1e-5
