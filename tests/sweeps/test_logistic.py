"""The autodiff twin's faster logistic."""

import jax
import mpmath
import numpy as np
import pytest

import harness
from harness.autodiff import own_settings
from harness.training import compiler, logistic

pytestmark = pytest.mark.usefixtures("cpu_hints")

SWEEP = {"widths": 3, "depths": 1, "lrs": 0.1, "seeds": 1, "steps": 5}


def replaced(function, z):
    with own_settings():
        return np.asarray(logistic.lower_with_logistic(jax.jit(function).trace(z)).compile()(z))


@pytest.fixture
def faulty(monkeypatch, kernels_of_long_sweeps):
    """Sweeps get a logistic that is wrong in its tenth digit."""
    monkeypatch.setattr(logistic, "logistic", lambda z, sound=logistic.logistic: sound(z) * (1 + 1e-10))
    monkeypatch.setattr("harness.training.trainer.training_kernel", compiler.training_kernel.__wrapped__)


def test_it_is_within_four_roundings():
    z = np.random.default_rng(0).uniform(-708, 708, 6_000) * np.tile([1, 0.05, 1e-3], 2_000)
    with mpmath.workdps(30):
        found = zip(z.tolist(), replaced(jax.lax.logistic, z).tolist(), strict=True)
        assert max(abs(value / mpmath.sigmoid(at) - 1) for at, value in found) <= 4 * 2.0**-53


def test_its_extremes_are_xlas():
    z = np.array([0, -0.0, 1e-300, 38, 710, 1e308, np.inf, -708.5, -709.5, -1e308, -np.inf, np.nan])
    np.testing.assert_array_equal(replaced(jax.lax.logistic, z), [0.5] * 3 + [1] * 4 + [0] * 4 + [np.nan])


def test_a_fault_in_it_is_seen_and_moves_the_autodiff_twin_alone(request):
    sound = harness.sweep(**SWEEP).runs.iloc[0]
    request.getfixturevalue("faulty")
    run = harness.sweep(**SWEEP, records=2).runs.iloc[0]
    assert (sound.verdict, run.verdict) == ("correct", "wrong")
    assert run.loss_manual == pytest.approx(sound.loss_manual, rel=1e-14, abs=0)
    assert run.drift > 1e-13 > sound.drift
    with own_settings():
        assert jax.jit(jax.lax.logistic)(0.0) == 0.5


@pytest.mark.usefixtures("faulty")
def test_the_stock_sigmoid_stays_stock():
    assert harness.sweep(**SWEEP, records=2, sigmoid="stock").runs.verdict[0] == "correct"


@pytest.mark.usefixtures("faulty")
def test_a_jax_without_the_option_keeps_its_own(monkeypatch):
    monkeypatch.setattr(
        jax.stages.Traced, "lower", lambda traced, lower=jax.stages.Traced.lower: lower(traced)
    )
    assert harness.sweep(**SWEEP, records=2).runs.verdict[0] == "correct"
