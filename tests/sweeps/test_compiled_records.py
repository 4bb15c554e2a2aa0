"""Where copying the weights out would be much of the work, the training kernel takes the records."""

import jax
import numpy as np
import pandas as pd
import pytest

import harness
from harness import autodiff, measures
from harness.options import make_setup
from harness.sweeps import job, plan, recorder, slices
from harness.sweeps.settings import Settings, make_grid
from harness.training import cost, xla_options
from harness.training.shape import Shape

DATA = np.split(np.random.default_rng(0).random((900, 7)), [5], axis=1)
FEW_ROWS = [table[:6] for table in DATA]
GRID = {"data": DATA, "widths": [9, 12], "depths": 2, "lrs": [0.1, 2], "seeds": 2, "steps": 40, "records": 9}
UNEQUAL_LAYERS = {"init": harness.initial_weights((5, 9, 30, 1, 2), seed=0), "widths": None, "depths": None}
TABLES = ("runs", "history", "layers")


@pytest.mark.parametrize(
    ("layout", "options"),
    [
        ({}, {"manual": "update-first", "target_loss": 0.17, "records": 41, "l2": 0.01}),
        ({"lanes": 3, "stacked": True, "fine_blocks": True}, {"bias": False, "steps": 120, "records": 121}),
        ({"lanes": 2, "stacked": True, "one_seed": True, "paired": True}, {"batch_size": 32}),
        ({"lanes": 16}, {"data": FEW_ROWS, "batch_size": 2, "manual": "update-first-recompute"}),
        ({}, {"batch_size": 1, "widths": 500, "depths": 1, "activation": "tanh", "steps": 3, "lrs": 0.01}),
        ({}, {"data": FEW_ROWS, "widths": [600, 640], "lrs": 0.01, "seeds": 1, "steps": 12}),
        ({}, UNEQUAL_LAYERS),
    ],
    ids=[
        "a faulty twin",
        "stacks",
        "shared batches",
        "side by side",
        "losses in blocks",
        "pieces",
        "given weights",
    ],
)
def test_the_tables_are_those_that_numpy_measures(monkeypatch, lay_out, layout, options):
    lay_out(**layout)
    expected = harness.sweep(**GRID | options)
    lay_out(compiled_records=True, **layout)
    in_numpy, measure = [], recorder.measure

    def noted(setup, cohort, snapshots, spare_core):
        in_numpy.append(len(snapshots.manual) * len(cohort.lrs))
        return measure(setup, cohort, snapshots, spare_core)

    monkeypatch.setattr(recorder, "measure", noted)
    compiled = harness.sweep(**GRID | options)
    assert sum(in_numpy) == len(compiled.runs)  # each run's first record
    for table in TABLES:
        pd.testing.assert_frame_equal(compiled.read(table), expected.read(table), rtol=1e-9, atol=1e-11)
    key = compiled.runs.loc[0, ["width", "depth", "learning_rate", "seed"]]
    for twin in ("manual", "autodiff"):
        first_layers = (results.weights(*key, twin=twin)[0][0] for results in (compiled, expected))
        np.testing.assert_allclose(*first_layers, rtol=1e-10)


def test_a_rate_that_float32_rounds_to_zero_is_not_taken_for_padding(lay_out):
    lay_out(compiled_records=True)
    history = harness.sweep(**GRID | {"lrs": 1e-60, "dtype": "float32", "seeds": 1, "widths": 9}).history
    np.testing.assert_allclose(history.gradient_norm, history.gradient_norm[0], rtol=1e-5)


@pytest.mark.parametrize("batch", [None, 8])
def test_neither_a_resume_nor_the_split_into_jobs_changes_a_bit(lay_out, interrupted, tmp_path, batch):
    options = GRID | {"batch_size": batch, "widths": 48, "lrs": [0.1, 1, 2], "seeds": 1}
    lay_out(compiled_records=True)
    whole = harness.sweep(**options, jobs=1)
    with interrupted(lambda store, job: job.step >= 7) as patch:
        patch.setattr(plan, "LEAST_JOB_SECONDS", 0)
        patch.setattr(slices, "LONGEST_CALL_SECONDS", 0)
        harness.sweep(out=tmp_path, **options, jobs=3)
    resumed = harness.sweep(out=tmp_path, **options)
    for table in TABLES:
        pd.testing.assert_frame_equal(resumed.read(table), whole.read(table), check_exact=True)


def test_retiring_changes_no_bit(monkeypatch, lay_out, assert_retiring_is_exact):
    grid = {"data": DATA, "widths": 12, "depths": 0, "lrs": [2, 4, 8, 16, 30, 60, 100], "seeds": 2}
    options = {**grid, "steps": 3_001, "records": 20, "dtype": "float32", "l2": 0.05}
    lay_out(lanes=4, stacked=True, compiled_records=True)
    monkeypatch.setattr(job, "MOST_COMPILED_RECORDS", 2)
    assert_retiring_is_exact(lambda: harness.sweep(**options))


@pytest.mark.parametrize("compiled", [False, True])
def test_measures_keep_extreme_and_missing_values(compiled):
    values = np.random.default_rng(0).normal(size=(37, 29, 5))
    norms, sizes = np.linalg.norm(values, axis=(0, 1)), abs(values).max(axis=(0, 1))
    factors = np.array([1, 1e300, 1e-300, 0, 1])
    values *= factors
    values[20, 11, -1] = sizes[-1] = norms[-1] = np.nan

    def measured(array):
        tensors = [array[:30], array[30:]]
        return *measures.size_and_norm(tensors), measures.largest_gap(tensors, [-t for t in tensors])

    with autodiff.own_settings():
        if compiled:
            shape = Shape(make_setup().network, (3, 5, 1), 1, None, 0, compiled_records=True)
            options = xla_options.training_options(shape) if jax.default_backend() == "cpu" else {}
            kernel = jax.jit(measured, compiler_options=options)
            found = np.hstack([np.array(kernel(one)) for one in np.split(values, 5, axis=-1)])
        else:
            found = measured(values.reshape(-1, 5))
    np.testing.assert_allclose(found, np.array([sizes, norms, 2 * sizes]) * factors, rtol=1e-13)


def planned(widths=256, seeds=4, records=50, batch=None, data=FEW_ROWS, **options):
    settings = Settings(make_setup(data=data, **options), 500, records, batch, None)
    grid = make_grid(widths, 3, 0.1, seeds)
    return plan.plan(settings, grid, grid.runs(), workers=2, on_cpu=True)[0].shape


def test_only_records_of_many_weights_are_compiled():
    assert planned().compiled_records
    others = ({"widths": 16}, {"records": 2}, {"seeds": 1}, {"holdout": 0.4})
    assert not any(planned(**other).compiled_records for other in others)


def test_every_worker_gets_a_job_of_compiled_records():
    settings, grid = Settings(make_setup(data=FEW_ROWS), 100, 50, 1, None), make_grid(64, 6, 0.1, 30)
    jobs = plan.plan(settings, grid, grid.runs(), workers=3, on_cpu=True)
    assert [job.shape.compiled_records for job in jobs] == [True] * 3


def test_long_records_leave_room_for_checkpoints():
    shape = planned(batch=8, data=[np.tile(table, (20, 1)) for table in DATA])
    assert shape.compiled_records
    assert shape.legs == 1 or shape.legs * shape.capacity * cost.record_seconds(shape) < slices.SLICE_SECONDS
