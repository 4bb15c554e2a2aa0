"""Runs of one seed train on the same mini-batches, which a tile of them gathers once."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import harness
from harness.options import make_setup
from harness.sweeps import effort, plan, shaping
from harness.sweeps.settings import Settings, make_grid

DATA = np.split(np.random.default_rng(0).random((90, 302)), [300], axis=1)
OPTIONS = {"data": DATA, "widths": [3, 4], "depths": 1, "seeds": [5, 0, 2], "steps": 30, "batch_size": 40}
TABLES = ("runs", "history", "layers")


def lay_out(monkeypatch, **layout):
    """Pad all the widths into this layout, wherever sharing is on offer."""

    def cheapest(_, layouts, runs):
        return 1, replace(layouts[0], **layout) if any(shape.one_seed for shape in layouts) else layouts[0]

    monkeypatch.setattr("harness.sweeps.execute.device_name", lambda: "cpu")
    monkeypatch.setattr(shaping, "_cheapest", cheapest)


@pytest.mark.parametrize(("rates", "shared"), [(1, False), (3, True), (4, True)])
def test_the_plan_shares_batches_among_rates(rates, shared):
    sweep = Settings(make_setup(data=DATA), 20_000, 50, 64, None)
    grid = make_grid(8, 1, list(range(1, rates + 1)), 6)
    jobs = plan.plan(sweep, grid, grid.runs(), workers=3, on_cpu=True)
    assert Counter(run for job in jobs for run in job.runs) == Counter(grid.runs())
    assert {job.shape.one_seed for job in jobs} == {shared}


def test_an_extension_shares_only_whole_tiles_and_the_same_after_any_job():
    sweep = Settings(make_setup(data=DATA), 20_000, 50, 64, None)
    grid = make_grid(8, 1, [1, 2, 3, 4], 6)

    def planned(missing):
        return plan.plan(sweep, grid, missing, workers=8, on_cpu=True)

    def kinds(jobs):
        return {run: (job.shape.one_seed, job.shape.lanes) for job in jobs for run in job.runs}

    missing = [run for run in grid.runs() if run.seed > 3 or run.learning_rate == 4]
    jobs = planned(missing)
    assert {run for run, (shared, _) in kinds(jobs).items() if shared} == {r for r in missing if r.seed > 3}
    for finished in jobs:
        remaining = [run for run in missing if run not in finished.runs]
        assert kinds(planned(remaining)) == {run: kinds(jobs)[run] for run in remaining}


@pytest.mark.parametrize("stacked", [False, True])
def test_an_extended_grid_trains_as_runs_do_alone(monkeypatch, tmp_path, stacked):
    options = {**OPTIONS, "manual": "update-first", "records": 201, "steps": 200}
    lay_out(monkeypatch)
    monkeypatch.setattr(effort, "PAIRED_ROWS", 10**9)
    alone = harness.sweep(lrs=[0.01, 0.03, 0.1], **options)
    monkeypatch.undo()
    lay_out(monkeypatch, lanes=4, stacked=stacked, one_seed=True)
    harness.sweep(lrs=[0.01, 0.1], out=tmp_path, **options)
    extended = harness.sweep(lrs=[0.01, 0.03, 0.1], out=tmp_path, **options)
    for table in TABLES:
        pd.testing.assert_frame_equal(extended.read(table), alone.read(table), rtol=1e-8, atol=1e-12)


def test_other_jobs_and_a_resume_change_no_bit(monkeypatch, interrupted, tmp_path):
    options = {**OPTIONS, "lrs": [0.01, 0.03, 0.1]}
    lay_out(monkeypatch, lanes=3, stacked=True, one_seed=True)
    whole = harness.sweep(jobs=1, **options)
    with interrupted(lambda store, job: store.places and job.step > 10) as patch:
        patch.setattr(plan, "most_job_runs", lambda *_: 3)
        harness.sweep(out=tmp_path, jobs=1, **options)
    resumed = harness.sweep(out=tmp_path, **options)
    for table in TABLES:
        pd.testing.assert_frame_equal(resumed.read(table), whole.read(table), check_exact=True)
