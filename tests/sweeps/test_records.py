"""What a sweep records, however its work is split."""

import threading
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import harness
from harness.options import make_setup
from harness.sweeps import job, plan, slices
from harness.sweeps.settings import Settings, make_grid
from harness.training import block_sizes, trainer
from harness.training.losses import losses
from harness.training.shape import SIDES, Shape
from tests.sweeps.in_numpy import WIDE_TABLE, X, Y, flat, in_numpy

pytestmark = pytest.mark.usefixtures("kernels_of_long_sweeps")


def test_steps_to_converge_is_exact():
    losses = in_numpy([3, 4, 2], 1.0, 0, 600, None, True)[1]
    run = harness.sweep(
        data=(X, Y), scale=False, widths=4, depths=1, lrs=1, seeds=1, steps=600, records=3, target_loss=0.1
    ).runs
    assert run.steps_to_converge[0] == np.flatnonzero(losses <= 0.1)[0]


def test_diverged_runs_hold_one_kind_of_nan():
    results = harness.sweep(widths=[3, 4], depths=2, lrs=1e3, seeds=3, steps=300, output="linear", l2=0.1)
    for table in (results.runs, results.history, results.layers):
        values = table.filter(regex="^(loss|drift|gradient_norm)").to_numpy()
        assert np.isnan(values).any()
        assert not np.signbit(values[np.isnan(values)]).any()


@pytest.mark.parametrize(
    ("data", "width", "batch"), [((X, Y), 9, None), ((X, Y), 9, 4), ((X, Y), 40, None), (WIDE_TABLE, 3, None)]
)
def test_records_do_not_depend_on_how_many_are_measured_at_once(monkeypatch, data, width, batch):
    options = {
        "widths": width,
        "depths": 1,
        "lrs": 0.1,
        "seeds": 3,
        "steps": 9,
        "batch_size": batch,
        "l2": 0.1,
    }
    together = harness.sweep(data=data, **options)
    monkeypatch.setattr("harness.sweeps.cohort.ELEMENTS_AT_ONCE", 1)
    singly = harness.sweep(data=data, **options)
    for table in ("history", "layers"):
        pd.testing.assert_frame_equal(together.read(table), singly.read(table), check_exact=True)


@pytest.mark.parametrize("batch", [None, 2])
def test_several_records_in_a_call_and_twins_in_parallel_change_no_bit(monkeypatch, batch):
    options = {
        "problem": "xor",
        "widths": 3,
        "depths": 1,
        "lrs": [2, 9],
        "seeds": 3,
        "steps": 900,
        "records": 300,
    }
    together = harness.sweep(batch_size=batch, jobs=2, **options)
    monkeypatch.setattr(job, "LEAST_CALL_SECONDS", 0)
    singly = harness.sweep(batch_size=batch, jobs=1, **options)
    assert together.runs.steps_to_converge.notna().any()
    for table in ("runs", "history", "layers"):
        pd.testing.assert_frame_equal(together.read(table), singly.read(table), check_exact=True)


def test_a_job_takes_up_a_core_that_falls_free_and_changes_no_bit(monkeypatch):
    xor = Settings(make_setup(problem="xor"), 60, 20, None, None)
    grid, core_is_spare, threads = make_grid(3, 1, 2, 3), threading.Event(), []
    [whole] = plan.plan(xor, grid, grid.runs(), workers=1, on_cpu=True)
    alone, advance = slices.advance(xor, whole), trainer.Trainer.advance

    def noted(*given, **named):
        threads.append(threading.current_thread())
        if len(threads) == 10:
            core_is_spare.set()
        return advance(*given, **named)

    monkeypatch.setattr(trainer.Trainer, "advance", noted)
    helped = slices.advance(xor, whole, core_is_spare)
    assert [thread is threading.current_thread() for thread in threads] == [True] * 10 + [False] * 28
    np.testing.assert_equal(helped.state, alone.state)


@pytest.mark.parametrize(
    ("batch", "rows", "inputs"), [(None, 6, 3), (4, 6, 3), (4, 70_001, 3), (4, 20_001, 60)]
)
def test_compiled_losses_equal_numpys(monkeypatch, batch, rows, inputs):
    data = np.split(np.random.default_rng(0).random((rows, inputs + 2)), [inputs], axis=1)
    options = {
        "widths": [3, 4],
        "depths": 1,
        "lrs": 0.5,
        "seeds": 2,
        "steps": 9,
        "batch_size": batch,
        "l2": 0.1,
    }
    expected = harness.sweep(data=data, manual="update-first", **options).history
    monkeypatch.setattr("harness.sweeps.effort.COMPILED_VALUES", 0)
    monkeypatch.setattr("harness.sweeps.effort.COMPILED_VALUES_IN_ALL", 0)
    monkeypatch.setattr("harness.sweeps.records.autodiff", None)
    history = harness.sweep(data=data, manual="update-first", **options).history
    pd.testing.assert_frame_equal(history, expected, rtol=1e-13, atol=0)


@pytest.mark.parametrize(("dtype", "l2"), [("float64", 0), ("float32", 0.1)])
def test_compiled_losses_do_not_depend_on_how_many_runs_a_job_holds(dtype, l2):
    generator = np.random.default_rng(0)
    setup = make_setup(data=np.split(generator.random((20_000, 11)), [10], axis=1), dtype=dtype, l2=l2)
    shape = Shape(setup.network, (10, 32, 1), 20_000, 16, 0, compiled_losses=True)
    assert block_sizes.for_losses(shape)
    weights = dict.fromkeys(SIDES, generator.normal(size=(30, 1, shape.parameters)).astype(dtype))
    alone, among = (losses(replace(shape, tiles=tiles), setup.problem, weights) for tiles in (1, 9))
    np.testing.assert_equal(alone, among)


def test_statuses_and_verdicts():
    options = {"widths": 64, "depths": 1, "seeds": 1, "steps": 300}
    linear = harness.sweep(output="linear", lrs=[1e-5, 0.01, 10], **options)
    assert list(linear.runs.status) == ["descending", "converged", "diverged"]
    assert (
        linear.history.groupby("learning_rate")
        .step.agg(["min", "max", "nunique"])
        .eq([0, 300, 50])
        .all(axis=None)
    )
    saturated = harness.sweep(init="uniform", lrs=0.1, **options).runs
    assert saturated.status[0] == "stalled"
    assert pd.isna(saturated.steps_to_converge[0])
    assert {*linear.runs.verdict, *saturated.verdict} == {"correct"}


def test_a_rate_beyond_float32_keeps_its_first_record():
    history = harness.sweep(widths=2, depths=1, lrs=1e39, seeds=1, steps=3, dtype="float32").history
    assert history.gradient_norm[0] > 0


def test_layers_table_matches_the_gradient():
    layers = harness.sweep(widths=[2, 4], depths=2, lrs=0.1, seeds=1, steps=0, bias=False).layers.query(
        "width == 2"
    )
    gradient = harness.loss_and_gradient(
        harness.initial_weights([3, 2, 2, 1], bias=False), [[0.1, 0.4, 4.1]], [[0.2]]
    )[1]
    assert list(layers.layer) == [1, 2, 3]
    assert list(layers.gradient_norm) == pytest.approx([np.linalg.norm(g) for g in gradient], rel=1e-12)


@pytest.mark.parametrize("width", [2, 300])
def test_a_faulty_twins_records_match_the_gradients(width):
    options = {"depths": 2, "lrs": 0.1, "seeds": 1, "steps": 1, "manual": "update-first"}
    results = harness.sweep(widths=[width, width + 2], **options)
    layers = results.read("layers", width=width, step=0)
    weights, x, y = harness.initial_weights([3, width, width, 1]), [[0.1, 0.4, 4.1]], [[0.2]]
    true, stale = (
        [flat([layer]) for layer in harness.loss_and_gradient(weights, x, y, lr=0.1, manual=manual)[1]]
        for manual in ("chain", "update-first")
    )
    gaps = [abs(one - other).max() for one, other in zip(true, stale, strict=True)]
    assert list(layers.layer) == [1, 2, 3]
    assert list(layers.gradient_norm) == pytest.approx([np.linalg.norm(g) for g in true], rel=1e-12)
    assert list(layers.discrepancy) == pytest.approx(gaps, rel=1e-9, abs=1e-15)
    manual, autodiff = (flat(results.weights(width, 2, 0.1, 0, twin=twin)) for twin in ("manual", "autodiff"))
    assert results.runs.drift[0] == abs(manual - autodiff).max() > 0
