"""Both twins train as plain NumPy does, in every layout."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from calibration import HEADS
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import harness
from harness.manual.procedures import PROCEDURES
from harness.problem.network import Layer, Network
from harness.sweeps import effort, shaping
from harness.training import block_sizes, tuning
from harness.training.batches import RowOrder
from harness.training.shape import Shape
from tests.sweeps.in_numpy import X, Y, flat, in_numpy

pytestmark = pytest.mark.usefixtures("kernels_of_long_sweeps")


@pytest.mark.parametrize("switches", [{}, {"hasty": True}], ids=str)
@settings(max_examples=14, phases=[Phase.generate])
@given(
    layout=st.sampled_from([(0, False), (4, False), (32, False), (2, True)]),
    paired=st.booleans(),
    one_seed=st.booleans(),
    depth=st.integers(0, 3),
    activation=st.sampled_from(["sigmoid", "tanh", "relu"]),
    head=st.sampled_from(HEADS),
    manual=st.sampled_from(PROCEDURES),
    batch=st.sampled_from([None, 1, 4]),
    bias=st.booleans(),
    l2=st.sampled_from([0, 0.1]),
)
def test_compiled_and_padded_training_equals_numpy(
    switches, layout, paired, one_seed, depth, activation, head, manual, batch, bias, l2
):
    def pad_everything(sweep, layouts, runs, cheapest=shaping._cheapest):
        shape = replace(cheapest(sweep, layouts, runs)[1], lanes=layout[0], stacked=layout[1], paired=paired)
        may_share = shape.lanes and any(offered.one_seed for offered in layouts)
        return 1, replace(shape, one_seed=bool(one_seed and may_share))

    network = {"activation": activation, "output": head[0], "loss": head[1], "l2": l2}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(shaping, "_cheapest", pad_everything)
        patch.setattr(effort, "refined", lambda _, shape, runs: replace(shape, **switches))
        results = harness.sweep(
            data=(X, Y), scale=False, widths=[2, 5], depths=depth, lrs=[0.02, 0.1], seeds=[1, 7], steps=15,
            records=4, batch_size=batch, bias=bias, manual=manual, **network,
        )  # fmt: skip
    for run in results.runs.iloc[::3].itertuples():
        for twin, procedure in (("manual", manual), ("autodiff", "chain")):
            sizes = [3, *[run.width] * depth, 2]
            expected = in_numpy(
                sizes, run.learning_rate, run.seed, 15, batch, bias, manual=procedure, **network
            )[0]
            np.testing.assert_allclose(
                flat(results.weights(*run[1:5], twin=twin)), expected, rtol=1e-10, atol=1e-13
            )
    assert set(results.runs.verdict) == {"correct" if manual == "chain" or not depth else "wrong"}


@pytest.mark.parametrize("records", [50, 180])  # the second makes every call shorter than the time to a look
def test_retiring_cycling_runs_changes_no_bit(assert_retiring_is_exact, records):
    grid = {"widths": 3, "depths": 1, "lrs": [0.01, 1, 8, 20, 30], "seeds": 3}
    options = {"steps": 20_003, "records": records, **grid}
    assert_retiring_is_exact(lambda: harness.sweep(**options))


def test_a_run_does_not_depend_on_the_grid():
    options = {"problem": "xor", "depths": 2, "steps": 200, "batch_size": 2}
    alone = harness.sweep(widths=3, lrs=0.5, seeds=[2], **options).history
    among = harness.sweep(widths=[2, 3, 7], lrs=[0.1, 0.5], seeds=4, jobs=1, **options).history
    among = among.query("width == 3 and learning_rate == 0.5 and seed == 2").reset_index(drop=True)
    np.testing.assert_allclose(
        among[["step", "loss_manual", "loss_autodiff"]],
        alone[["step", "loss_manual", "loss_autodiff"]],
        rtol=1e-11,
    )


@pytest.mark.parametrize("manual", ["chain", "update-first"])
@pytest.mark.parametrize(
    ("rows", "width", "depth", "steps", "lr"),
    [(50_021, 9, 1, 3, 2), (120, 110, 2, 200, 0.1)],
    ids=["blocks", "pieces"],
)
def test_many_rows_or_weights_train_as_numpy_does(manual, rows, width, depth, steps, lr):
    x, y = np.split(np.random.default_rng(0).random((rows, 3)), [2], axis=1)
    shape = Shape(Network(), (2, *[width] * depth, 1), rows, None, 0)
    assert block_sizes.for_steps(shape) if rows > 1000 else len(shape.cuts) > 2
    results = harness.sweep(
        data=(x, y), scale=False, widths=width, depths=depth, lrs=lr, seeds=1, steps=steps, records=200,
        l2=0.1, manual=manual,
    )  # fmt: skip
    for twin, procedure in (("manual", manual), ("autodiff", "chain")):
        weights = harness.initial_weights(shape.sizes)
        for _ in range(steps):
            gradient = harness.loss_and_gradient(weights, x, y, lr=lr, l2=0.1, manual=procedure)[1]
            pairs = zip(weights, gradient, strict=True)
            weights = [(w - lr * dw, b - lr * db) for (w, b), (dw, db) in pairs]
        trained = results.weights(width, depth, lr, 0, twin=twin)
        np.testing.assert_allclose(flat(trained), flat(weights), rtol=1e-11)
        loss = harness.loss_and_gradient(weights, x, y, l2=0.1)[0]
        assert results.runs[f"loss_{twin}"][0] == pytest.approx(loss, rel=1e-12)
    assert results.runs.verdict[0] == ("correct" if manual == "chain" else "wrong")
    by_hand, true = (
        flat(
            harness.loss_and_gradient(harness.initial_weights(shape.sizes), x, y, lr=lr, l2=0.1, manual=m)[1]
        )
        for m in (manual, "chain")
    )
    assert results.history.discrepancy[0] == pytest.approx(abs(by_hand - true).max(), rel=1e-9, abs=1e-14)


@pytest.mark.parametrize("batch", [None, 5])
def test_runs_that_read_many_rows_together_train_as_they_do_alone(monkeypatch, batch):
    x, y = np.split(np.random.default_rng(0).random((9_013, 43)), [40], axis=1)
    options = {
        "data": (x, y),
        "widths": [3, 4],
        "depths": 1,
        "lrs": 2,
        "seeds": 5,
        "steps": 4,
        "batch_size": batch,
    }
    monkeypatch.setattr(effort, "COMPILED_VALUES_IN_ALL", 0)
    histories = []
    for lanes in (0, 8):
        shape = Shape(Network(), (40, 4, 3), len(x), batch, lanes, stacked=bool(lanes))
        assert bool(block_sizes.for_steps(shape)) == bool(lanes and not batch)
        monkeypatch.setattr(shaping, "_cheapest", lambda *_, shape=shape: (1, shape))
        results = harness.sweep(**options)
        assert set(results.runs.verdict) == {"correct"}
        assert results.runs.relative_discrepancy.max() < 1e-12
        histories.append(results.history[["loss_manual", "loss_autodiff", "gradient_norm"]])
    pd.testing.assert_frame_equal(*histories, rtol=1e-12, atol=0)


@pytest.mark.parametrize(
    ("lanes", "inputs", "width", "manual"),
    [(0, 40, 8, "update-first"), (8, 40, 5, "chain"), (0, 6, 16, "chain")],
    ids=["narrow", "narrow stack", "inputs that half fill a vector"],
)
def test_a_first_layer_with_a_turned_gradient_trains_as_numpy_does(monkeypatch, lanes, inputs, width, manual):
    x, y = np.split(np.random.default_rng(0).random((120, inputs + 2)), [inputs], axis=1)
    shape = Shape(Network(), (inputs, width, 2), len(x), None, lanes, stacked=bool(lanes), procedure=manual)
    assert tuning._turns_gradient(shape, Layer(np.zeros((width, inputs)), None))
    monkeypatch.setattr(shaping, "_cheapest", lambda *_: (1, shape))
    results = harness.sweep(
        data=(x, y), scale=False, widths=width, depths=1, lrs=1, seeds=3, steps=1, manual=manual
    )
    for seed, (twin, procedure) in product(range(3), [("manual", manual), ("autodiff", "chain")]):
        weights = harness.initial_weights(shape.sizes, seed=seed)
        step = flat(harness.loss_and_gradient(weights, x, y, lr=1, manual=procedure)[1])
        trained = flat(results.weights(width, 1, 1, seed, twin=twin))
        np.testing.assert_allclose(trained, flat(weights) - step, rtol=1e-11, atol=1e-15)


@pytest.mark.parametrize(
    ("manual", "layout"),
    [("update-first", {}), ("chain", {"lanes": 2, "stacked": True, "one_seed": True, "paired": True})],
    ids=["alone", "shared batches"],
)
def test_a_first_layer_with_turned_sums_trains_as_numpy_does(lay_out, manual, layout):
    x, y = np.split(np.random.default_rng(0).random((60, 202)), [200], axis=1)
    shape = replace(Shape(Network(), (200, 4, 2), len(x), 50, 0), **layout)
    assert tuning._turns_sums(shape, Layer(np.zeros((4, 200))), shape.batch)
    lay_out(**layout)
    options = {"widths": 4, "depths": 1, "lrs": [1, 2], "seeds": 1, "steps": 1, "batch_size": 50, "l2": 0.1}
    results = harness.sweep(data=(x, y), scale=False, manual=manual, **options)
    rows, weights = RowOrder(np.array([0]), 60, 50)(0, 1)[0, 0], harness.initial_weights(shape.sizes, seed=0)
    for rate, (twin, procedure) in product([1, 2], [("manual", manual), ("autodiff", "chain")]):
        _, gradient = harness.loss_and_gradient(weights, x[rows], y[rows], lr=rate, manual=procedure, l2=0.1)
        trained = flat(results.weights(4, 1, rate, 0, twin=twin))
        np.testing.assert_allclose(trained, flat(weights) - rate * flat(gradient), rtol=1e-11, atol=1e-15)


def test_a_stack_with_batches_of_its_own_turns_the_sums_of_its_losses(lay_out):
    x, y = np.split(np.random.default_rng(0).random((70, 66)), [64], axis=1)
    layout = {"lanes": 2, "stacked": True, "compiled_records": True}
    shape, layer = replace(Shape(Network(), (64, 5, 2), len(x), 8, 0), **layout), Layer(np.zeros((5, 64)))
    assert [tuning._turns_sums(shape, layer, rows) for rows in (8, 70)] == [False, True]
    lay_out(**layout)
    results = harness.sweep(
        data=(x, y), scale=False, widths=5, depths=1, lrs=1, seeds=2, steps=2, batch_size=8
    )
    for seed, twin in product(range(2), ("manual", "autodiff")):
        loss = harness.loss_and_gradient(results.weights(5, 1, 1, seed, twin=twin), x, y)[0]
        assert results.runs[f"loss_{twin}"][seed] == pytest.approx(loss, rel=1e-13)


@pytest.mark.parametrize(("batch", "manual"), [(1, "chain"), (4, "chain"), (4, "update-first-recompute")])
@pytest.mark.parametrize(("width", "lanes"), [(110, 2), (190, 0)])
def test_large_networks_on_few_rows_train_as_numpy_does(monkeypatch, width, lanes, batch, manual):
    def laid_out(_, layouts, runs):
        return 1, replace(layouts[0], lanes=lanes, stacked=bool(lanes))

    monkeypatch.setattr(shaping, "_cheapest", laid_out)
    results = harness.sweep(
        data=(X, Y), scale=False, widths=width, depths=2, lrs=0.1, seeds=3, steps=6, records=4,
        batch_size=batch, manual=manual,
    )  # fmt: skip
    assert (results.runs.relative_discrepancy.max() < 1e-12) == (manual == "chain")
    for seed in range(3):
        for twin, procedure in (("manual", manual), ("autodiff", "chain")):
            expected = in_numpy([3, width, width, 2], 0.1, seed, 6, batch, True, manual=procedure)[0]
            trained = flat(results.weights(width, 2, 0.1, seed, twin=twin))
            np.testing.assert_allclose(trained, expected, rtol=1e-10, atol=1e-13)


def test_every_epoch_holds_every_row_once():
    order = RowOrder(np.array([0, 1]), 5, 3)
    stream = order(0, 3000).reshape(2, -1, 5)
    assert (np.sort(stream) == np.arange(5)).all()
    assert (stream[0] != stream[1]).any()
    np.testing.assert_array_equal(order(1360, 20), stream.reshape(2, -1, 3)[:, 1360:1380])


def test_float32_stays_float32():
    results = harness.sweep(widths=4, depths=1, lrs=0.1, seeds=1, steps=50, dtype="float32")
    assert results.weights(4, 1, 0.1, 0)[0][0].dtype == np.float32
    assert 1e-10 < results.runs.discrepancy[0] < 1e-6
    assert results.runs.verdict[0] == "correct"
