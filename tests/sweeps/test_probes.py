"""A run's verdict, from its probe weights."""

import numpy as np
import pytest

import harness
from harness.sweeps import probes
from tests.sweeps.in_numpy import X, Y

pytestmark = pytest.mark.usefixtures("kernels_of_long_sweeps")


def test_a_penalty_hides_no_fault_and_leaves_deep_runs_decided():
    options = {"data": (X, Y), "scale": False, "lrs": 0.1, "steps": 0, "l2": 0.1, "batch_size": 1}
    faulty = harness.sweep(widths=2, depths=3, seeds=30, activation="relu", manual="update-first", **options)
    assert set(faulty.runs.verdict) == {"wrong"}
    assert set(harness.sweep(widths=4, depths=20, seeds=4, **options).runs.verdict) == {"correct"}


@pytest.mark.parametrize(
    "options",
    [
        {"problem": "xor", "batch_size": 1, "activation": "tanh", "depths": 1, "bias": False},
        {"problem": "regression", "activation": "leaky-relu", "depths": 32},
    ],
    ids=["a first row of zeros", "vanishing activations"],
)
def test_a_blind_probe_does_not_acquit(monkeypatch, options):
    monkeypatch.undo()
    for manual, verdict in [("update-first", "wrong"), ("chain", "correct")]:
        runs = harness.sweep(widths=2, lrs=0.1, seeds=8, steps=0, manual=manual, **options).runs
        assert set(runs.verdict) == {verdict}


def test_a_penalty_summed_over_blocks_of_rows_does_not_convict_the_chain():
    x = np.random.default_rng(0).normal(size=(40_000, 30))
    options = {"widths": 16, "depths": 2, "lrs": 0.05, "seeds": 2, "steps": 0, "activation": "relu"}
    runs = harness.sweep(data=(x, np.tanh(x[:, 0])), l2=0.01, **options).runs
    assert set(runs.verdict) == {"correct"}


def test_an_undecided_neighbour_does_not_reopen_a_verdict(monkeypatch):
    judge, probed = probes.judge, iter([["correct", "inconclusive"], ["wrong", "wrong"]])
    monkeypatch.setattr(
        probes, "judge", lambda *given: judge(*given)._replace(verdict=np.array(next(probed)))
    )
    runs = harness.sweep(widths=2, depths=1, lrs=0.1, seeds=2, steps=0).runs
    assert list(runs.verdict) == ["correct", "wrong"]
