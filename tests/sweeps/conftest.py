from contextlib import contextmanager
from dataclasses import replace

import jax
import numpy as np
import pandas as pd
import pytest

from harness.sweeps import effort, shaping, slices
from harness.sweeps.store import Store
from harness.training import cost, trainer


@pytest.fixture
def cpu_hints():
    if jax.default_backend() != "cpu":
        pytest.skip("only a CPU's kernels take blocks, hints and another logistic")


@pytest.fixture
def kernels_of_long_sweeps(monkeypatch):
    """Sweeps as short as these would all be compiled hastily."""
    monkeypatch.setattr(cost, "hasty_penalty", lambda shape: np.inf)


@pytest.fixture
def lay_out(monkeypatch):
    """From each call on, sweeps pad all widths into one shape, with these fields and no other switches.

    The shapes are a CPU's. A GPU runs them too, when it resumes a CPU's checkpoints.
    """

    def choose(**layout):
        monkeypatch.setattr("harness.sweeps.execute.device_name", lambda: "cpu")
        monkeypatch.setattr(shaping, "_cheapest", lambda _, layouts, runs: (1, replace(layouts[0], **layout)))
        monkeypatch.setattr(effort, "refined", lambda _, shape, runs: shape)

    return choose


@pytest.fixture
def interrupted():
    """In this block a sweep stores every call, and must be stopped at the first checkpoint `when` accepts."""

    @contextmanager
    def block(when):
        def stopping(store, job, checkpoint=Store.checkpoint):
            checkpoint(store, job)
            if when(store, job):
                raise KeyboardInterrupt

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(slices, "SLICE_SECONDS", 0)
            patch.setattr(Store, "checkpoint", stopping)
            with pytest.raises(KeyboardInterrupt):
                yield patch

    return block


@pytest.fixture
def assert_retiring_is_exact(monkeypatch):
    """Run `sweep` with and without retirement. `enough` says which of a job's runs must have been retired."""

    def check(sweep, enough=any):
        retired, advance = [], trainer.Trainer.advance
        monkeypatch.setattr(
            trainer.Trainer,
            "advance",
            lambda *a, **k: retired.append(enough(k["cycling"])) or advance(*a, **k),
        )
        quick = sweep()
        assert any(retired)
        monkeypatch.setattr(trainer, "STEPS_BETWEEN_LOOKS", 10**9)
        slow = sweep()
        for table in ("runs", "history", "layers"):
            pd.testing.assert_frame_equal(quick.read(table), slow.read(table), check_exact=True)

    return check
