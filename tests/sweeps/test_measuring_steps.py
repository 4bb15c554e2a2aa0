"""In a full-batch sweep of long steps, the step after a record supplies its losses and manual gradient."""

import numpy as np
import pandas as pd
import pytest

import harness
from harness.options import make_setup
from harness.sweeps import recorder, shaping, slices
from harness.sweeps.settings import Settings, make_grid

DATA = np.split(np.random.default_rng(0).random((900, 7)), [5], axis=1)
GRID = {"data": DATA, "widths": [11, 12], "depths": 2, "lrs": [0.1, 2], "seeds": 2}
TABLES = ("runs", "history", "layers")


@pytest.mark.parametrize(
    ("layout", "options"),
    [
        ({}, {"steps": 60, "records": 6, "manual": "update-first", "target_loss": 0.17}),
        ({"lanes": 4, "stacked": True}, {"steps": 210, "records": 211, "bias": False, "holdout": 0.1}),
        ({"fine_blocks": True}, {"steps": 9, "records": 5, "l2": 0.01}),
    ],
    ids=["a faulty twin", "every step", "blocks"],
)
def test_the_tables_are_those_that_numpy_measures(monkeypatch, lay_out, layout, options):
    lay_out(**layout)
    expected = harness.sweep(**GRID, **options)
    lay_out(measuring_steps=True, **layout)
    in_numpy, measure = [], recorder.measure

    def noted(setup, cohort, snapshots, spare_core):
        if snapshots.manual_gradient is None or snapshots.loss_autodiff is None:
            in_numpy.append(len(snapshots.manual) * len(cohort.lrs))
        return measure(setup, cohort, snapshots, spare_core)

    monkeypatch.setattr(recorder, "measure", noted)
    measured = harness.sweep(**GRID, **options)
    assert sum(in_numpy) == len(measured.runs)  # each run's first record
    for table in TABLES:
        pd.testing.assert_frame_equal(measured.read(table), expected.read(table), rtol=1e-9, atol=1e-11)
    for twin in ("manual", "autodiff"):
        first_layers = (results.weights(11, 2, 2, 1, twin=twin)[0][0] for results in (measured, expected))
        np.testing.assert_allclose(*first_layers, rtol=1e-10)


@pytest.mark.parametrize("step", [1, 9, 12])
def test_a_resume_changes_no_bit(monkeypatch, lay_out, interrupted, tmp_path, step):
    options = {**GRID, "steps": 12, "records": 13, "jobs": 1}
    lay_out(measuring_steps=True)
    whole = harness.sweep(**options)
    with interrupted(lambda store, job: job.step >= step):
        harness.sweep(out=tmp_path, **options)
    monkeypatch.undo()
    monkeypatch.setattr(slices, "_start", None)
    resumed = harness.sweep(out=tmp_path, **options)
    for table in TABLES:
        pd.testing.assert_frame_equal(resumed.read(table), whole.read(table), check_exact=True)


def test_retiring_changes_no_bit(lay_out, assert_retiring_is_exact):
    """The lower rates settle, or oscillate with a short period, in tiles with runs that never repeat."""
    grid = {"data": DATA, "widths": 12, "depths": 0, "lrs": [2, 4, 8, 16, 30, 60, 100], "seeds": 2}
    options = {**grid, "steps": 3_001, "records": 20, "dtype": "float32", "l2": 0.05}
    lay_out(lanes=4, stacked=True, measuring_steps=True)
    assert_retiring_is_exact(lambda: harness.sweep(**options))


@pytest.mark.parametrize(
    ("width", "records", "batch", "measuring"),
    [(128, 50, None, True), (128, 2, None, False), (128, 50, 600, False), (4, 50, None, False)],
)
def test_only_long_full_batch_steps_measure(width, records, batch, measuring):
    sweep = Settings(make_setup(data=DATA), 200, records, batch, None)
    shape = shaping.choose_shapes(sweep, make_grid(width, 2, 0.1, 2), 2, on_cpu=True)[width]
    assert shape.measuring_steps == measuring
