"""Large weights are updated in place, in memory that calls hand on to each other."""

import gc
import re
from copy import deepcopy

import jax
import numpy as np
import pytest

import harness
from harness.options import make_setup
from harness.sweeps import plan, slices
from harness.sweeps.settings import Settings, make_grid
from harness.training import compiler, memory
from harness.training.shape import Shape


def test_a_sweep_reuses_one_set_of_pieces_and_frees_it(monkeypatch, lay_out):
    fresh, take = [], memory.Spent.take

    def noted(spent, types):
        pieces = take(spent, types)
        fresh.append(isinstance(pieces[0], np.ndarray))
        return pieces

    lay_out(compiled_records=True)
    monkeypatch.setattr(memory.Spent, "take", noted)
    monkeypatch.setattr(slices, "SLICE_SECONDS", 0)
    monkeypatch.setattr("harness.sweeps.job.MOST_COMPILED_RECORDS", 1)
    gc.collect()
    before = len(memory._spent)
    harness.sweep(widths=640, depths=2, lrs=0.1, seeds=2, steps=4, jobs=1)
    assert fresh == [True] + [False] * 5  # the probes, the first record and four slices
    gc.collect()
    assert len(memory._spent) == before


def test_pieces_of_other_shapes_do_not_pile_up():
    spent = memory.Spent()
    for length in range(1, 9):
        pieces = spent.take([jax.ShapeDtypeStruct((length,), "float32")])
        assert [(piece.shape, piece.dtype) for piece in pieces] == [((length,), "float32")]
        spent.put(pieces)
    assert len(spent.idle) == 1


@pytest.mark.parametrize("layout", [{}, {"compiled_records": True}, {"measuring_steps": True}])
def test_a_slice_leaves_its_job_as_it_was(monkeypatch, lay_out, layout):
    """That job's checkpoint is being written meanwhile."""
    lay_out(**layout)
    monkeypatch.setattr(slices, "SLICE_SECONDS", 0)
    monkeypatch.setattr("harness.sweeps.job.MOST_COMPILED_RECORDS", 1)
    settings, grid = Settings(make_setup(problem="xor"), 40, 9, None, None), make_grid(640, 2, 0.1, 1)
    started = slices.advance(settings, *plan.plan(settings, grid, grid.runs(), workers=1, on_cpu=True))
    expected = deepcopy(started.state)
    assert slices.advance(settings, slices.advance(settings, started)).step > started.step
    np.testing.assert_equal(started.state, expected)


@pytest.mark.usefixtures("cpu_hints")
@pytest.mark.parametrize("compiled_records", [False, True])
def test_a_step_on_one_row_copies_no_layer(compiled_records):
    shape = Shape(make_setup().network, (3, 200, 200, 1), 1, None, 0, compiled_records=compiled_records)
    operations = re.findall(r"= f64\[200,200\]\S* (\w+)\(", compiler.training_kernel(shape).as_text())
    assert "fusion" in operations
    assert "copy" not in operations


@pytest.mark.parametrize("init", ["glorot", "uniform"])
def test_a_seed_is_drawn_once_for_its_starts_and_probes(monkeypatch, init):
    drawn, generator = [], np.random.default_rng
    monkeypatch.setattr(np.random, "default_rng", lambda seed: drawn.append(seed) or generator(seed))
    options = {"widths": 3, "depths": 1, "lrs": [0.1, 1], "seeds": [5, 7], "steps": 0}
    results = harness.sweep(**options, init=init, manual="update-first")
    assert (drawn.count(5), drawn.count(7)) == (1, 1)
    np.testing.assert_equal(
        results.weights(3, 1, 1, 7), harness.initial_weights([3, 3, 1], init=init, seed=7)
    )
