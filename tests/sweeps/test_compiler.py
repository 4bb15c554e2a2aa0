"""What is asked of XLA, and what happens if it declines."""

from dataclasses import replace

import jax
import numpy as np
import pytest

import harness
from harness.problem.network import Network
from harness.training import compiler, xla_options
from harness.training.shape import SEPARATE_PARAMETERS, Shape
from tests.sweeps.in_numpy import X, Y, in_numpy

pytestmark = pytest.mark.usefixtures("kernels_of_long_sweeps")


def test_large_float32_products_keep_their_precision_whatever_the_callers_default():
    x, y = np.split(np.random.default_rng(0).random((256, 257)), [256], axis=1)
    before = jax.config.jax_default_matmul_precision
    jax.config.update("jax_default_matmul_precision", "BF16_BF16_F32")
    try:
        results = harness.sweep(data=(x, y), widths=256, depths=2, lrs=0.1, seeds=1, steps=1, dtype="float32")
    finally:
        jax.config.update("jax_default_matmul_precision", before)
    assert 0 < results.runs.relative_discrepancy[0] < 1e-4  # bfloat16 rounds at 4e-3


def test_this_version_of_xla_takes_the_hints(caplog):
    caplog.set_level("DEBUG", "harness")
    for rows, lanes, stacked in [
        (1, 16, False),
        (4, 32, False),
        (1, 4, True),
        (8, 0, False),
        (300, 2, True),
        (9_000, 0, False),
    ]:
        shape = Shape(Network(), (3, 7, 1), rows, None, lanes, stacked)
        compiler.training_kernel(shape)
    compiler.loss_kernel(replace(shape, compiled_losses=True))
    assert "without hints" not in caplog.text


def test_a_small_kernel_is_given_no_memory_to_reuse():
    """XLA would abort the process."""
    shape = Shape(Network(), (3, 110, 110, 1), 1, None, 0)
    assert shape.is_small
    assert shape.parameters > SEPARATE_PARAMETERS
    assert compiler.reusable_types(shape) == []


def test_hints_that_xla_rejects_are_dropped(monkeypatch, caplog):
    caplog.set_level("DEBUG", "harness")
    monkeypatch.setattr(xla_options, "_options", lambda **_: {"xla_no_such_option": True})
    monkeypatch.setattr(compiler, "GPU_OPTIONS", {"xla_no_such_option": True})
    run = harness.sweep(data=(X, Y), scale=False, widths=13, depths=1, lrs=1, seeds=1, steps=20).runs
    assert "without hints" in caplog.text
    assert run.loss_manual[0] == pytest.approx(in_numpy([3, 13, 2], 1.0, 0, 21, None, True)[1][-1], rel=1e-12)
