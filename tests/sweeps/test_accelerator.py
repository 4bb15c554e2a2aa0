"""The plan for a GPU. Without one, its kernels run on the CPU."""

from dataclasses import replace

import jax
import numpy as np
import pandas as pd
import pytest

import harness
from harness.options import make_setup
from harness.problem.network import Network
from harness.sweeps import effort, plan, shaping, slices
from harness.sweeps.settings import Settings, make_grid
from harness.training import compiler, steps, trainer
from harness.training.shape import Shape

DATA = np.split(np.random.default_rng(0).random((30, 5)), [3], axis=1)
GRID = {"widths": [2, 6], "depths": 2, "lrs": [0.1, 1], "seeds": 3}
TABLES = ("runs", "history", "layers")


def sweep_on(device, **options):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("harness.sweeps.execute.device_name", lambda: device)
        return harness.sweep(**options)


@pytest.mark.parametrize("compiled_losses", [False, True])
@pytest.mark.parametrize(
    "options",
    [
        {"target_loss": 0.2},
        {"manual": "update-first", "holdout": 0.2, "l2": 0.01},
        {"manual": "update-first-recompute", "batch_size": 4, "records": 201, "bias": False},
    ],
    ids=str,
)
def test_paired_twins_give_the_tables_of_separate_ones(monkeypatch, options, compiled_losses):
    options = {"data": DATA, "steps": 200, **GRID, **options}
    separate = sweep_on("cpu", **options)
    if compiled_losses:
        monkeypatch.setattr(effort, "COMPILED_VALUES", 0)
        monkeypatch.setattr(effort, "COMPILED_VALUES_IN_ALL", 0)
    paired = sweep_on("a GPU", **options)
    for table in TABLES:
        pd.testing.assert_frame_equal(paired.read(table), separate.read(table), rtol=1e-9, atol=1e-12)


def test_rows_that_a_pair_gathers_wrongly_show_as_discrepancy(monkeypatch):
    gathered = steps.Descent._batch
    monkeypatch.setattr(steps.Descent, "_batch", lambda *at: [table[:, ::2] for table in gathered(*at)])
    monkeypatch.setattr(trainer, "training_kernel", compiler.training_kernel.__wrapped__)  # not to be cached
    monkeypatch.setattr("harness.sweeps.execute.compilations", lambda shape: [])
    runs = sweep_on("a GPU", data=DATA, widths=2, depths=1, lrs=0.1, seeds=1, steps=1, batch_size=8).runs
    assert runs.discrepancy[0] > 1e-5


def test_retiring_a_pair_changes_no_bit(assert_retiring_is_exact):
    options = {"widths": 3, "depths": 1, "lrs": [6, 8], "seeds": 2, "steps": 5_003}
    assert_retiring_is_exact(lambda: sweep_on("a GPU", **options), enough=all)


@pytest.mark.parametrize("device", ["a GPU", "cpu"])
def test_a_pairs_checkpoint_resumes_in_its_own_shape(monkeypatch, interrupted, tmp_path, device):
    options = {"data": DATA, "steps": 100, **GRID}
    whole = sweep_on("a GPU", **options)
    with interrupted(lambda store, job: job.step > 10):
        sweep_on("a GPU", out=tmp_path, **options)
    monkeypatch.setattr(slices, "_start", None)
    resumed = sweep_on(device, out=tmp_path, **options)
    for table in TABLES:
        pd.testing.assert_frame_equal(resumed.read(table), whole.read(table), check_exact=True)


@pytest.mark.parametrize(("width", "records"), [(4, 100_000), (300, 50)])
def test_a_stack_holds_no_more_records_or_weights_than_a_job_may(width, records):
    settings, grid = Settings(make_setup(), 100_000, records, None, None), make_grid(width, 2, 0.1, 1_000)
    for job in plan.plan(settings, grid, grid.runs(), workers=4, on_cpu=False):
        assert job.shape.capacity * max(records, job.shape.parameters) <= shaping.MOST_JOB_NUMBERS


def test_a_gpus_kernels_are_repeatable_and_ask_for_full_precision(monkeypatch, caplog):
    compiled, compile_ = [], jax.stages.Lowered.compile

    def noted(lowered, options):
        compiled.append((lowered.as_text(), options))
        return compile_(lowered, options)

    caplog.set_level("DEBUG", "harness")
    monkeypatch.setattr("jax.default_backend", lambda: "gpu")
    monkeypatch.setattr(jax.stages.Lowered, "compile", noted)
    shape = Shape(
        Network(dtype="float32"), (3, 8, 2), 100, None, 2, stacked=True, accelerated=True, paired=True
    )
    compiler.training_kernel.__wrapped__(shape)
    compiler.loss_kernel.__wrapped__(replace(shape, compiled_losses=True))
    assert "without hints" not in caplog.text
    assert len(compiled) == 2
    for text, options in compiled:
        products = [line for line in text.splitlines() if "dot_general" in line]
        assert products
        assert all("HIGHEST" in line for line in products)
        assert options.items() >= compiler.REPEATABLE.items()


def test_a_full_gpu_is_reported_as_lack_of_memory(monkeypatch, command, tmp_path):
    def exhausted(*_):
        raise jax.errors.JaxRuntimeError("RESOURCE_EXHAUSTED: Out of memory while trying to allocate 9GiB.")

    monkeypatch.setattr(trainer.Trainer, "_run", exhausted)
    code, _, errors = command("sweep", "--widths", 2, "--depths", 1, "--steps", 1, "--out", tmp_path)
    assert code == 2
    assert "out of memory" in errors
