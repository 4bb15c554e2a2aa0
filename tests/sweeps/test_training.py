import threading
from dataclasses import replace
from itertools import product

import jax
import numpy as np
import pandas as pd
import pytest
from calibration import HEADS
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import harness
from harness.manual.procedures import PROCEDURES
from harness.options import make_setup
from harness.problem.network import Layer, Network
from harness.sweeps import effort, job, plan, probes, shaping, slices
from harness.sweeps.settings import Settings, make_grid
from harness.training import compiler, cost, trainer, tuning, xla_options
from harness.training.batches import RowOrder
from harness.training.losses import losses
from harness.training.shape import SEPARATE_PARAMETERS, SIDES, Shape

X, Y = np.random.default_rng(0).normal(size=(6, 3)), np.eye(2)[[0, 1, 1, 0, 1, 0]]


@pytest.fixture(autouse=True)
def kernels_of_long_sweeps(monkeypatch):
    """Sweeps as short as these would all be compiled hastily."""
    monkeypatch.setattr(cost, "hasty_penalty", lambda shape: np.inf)


def flat(weights):
    return np.concatenate(
        [np.ravel(t) for layer in weights for t in (layer if isinstance(layer, tuple) else [layer])]
    )


def in_numpy(sizes, lr, seed, steps, batch, bias, **options):
    weights, losses = harness.initial_weights(sizes, seed=seed, bias=bias), []
    order = RowOrder(np.array([seed]), len(X), batch or 1)(0, steps)[0]
    for rows in order if batch else [slice(None)] * steps:
        loss, gradient = harness.loss_and_gradient(weights, X[rows], Y[rows], lr=lr, **options)
        pairs = zip(weights, gradient, strict=True)
        weights = [(w[0] - lr * g[0], w[1] - lr * g[1]) if bias else w - lr * g for w, g in pairs]
        losses.append(loss)
    return flat(weights), np.array(losses)


@pytest.mark.parametrize("switches", [{}, {"hasty": True}], ids=str)
@settings(max_examples=24, phases=[Phase.generate])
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


def test_only_short_sweeps_are_compiled_hastily(monkeypatch):
    monkeypatch.undo()
    grid = make_grid(8, 2, 0.1, 4)
    for steps, hasty in [(100, True), (1_000_000, False)]:
        sweep = Settings(make_setup(), steps, records=50, batch_size=None, target_loss=None)
        assert shaping.choose_shapes(sweep, grid, 2, on_cpu=True)[8].hasty == hasty


def test_steps_to_converge_is_exact():
    losses = in_numpy([3, 4, 2], 1.0, 0, 600, None, True)[1]
    run = harness.sweep(
        data=(X, Y), scale=False, widths=4, depths=1, lrs=1, seeds=1, steps=600, records=3, target_loss=0.1
    ).runs
    assert run.steps_to_converge[0] == np.flatnonzero(losses <= 0.1)[0]


@pytest.mark.parametrize("records", [50, 180])  # the second makes every call shorter than the time to a look
def test_retiring_cycling_runs_changes_no_bit(assert_retiring_is_exact, records):
    grid = {"widths": 3, "depths": 1, "lrs": [0.01, 1, 8, 20, 30], "seeds": 3}
    options = {"steps": 20_003, "records": records, **grid}
    assert_retiring_is_exact(lambda: harness.sweep(**options))


def test_diverged_runs_hold_one_kind_of_nan():
    results = harness.sweep(widths=[3, 4], depths=2, lrs=1e3, seeds=3, steps=300, output="linear", l2=0.1)
    for table in (results.runs, results.history, results.layers):
        values = table.filter(regex="^(loss|drift|gradient_norm)").to_numpy()
        assert np.isnan(values).any()
        assert not np.signbit(values[np.isnan(values)]).any()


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


WIDE_TABLE = np.split(np.random.default_rng(0).random((500, 801)), [800], axis=1)  # measured in blocks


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
    assert shape.loss_block_rows
    weights = dict.fromkeys(SIDES, generator.normal(size=(30, 1, shape.parameters)).astype(dtype))
    alone, among = (losses(replace(shape, tiles=tiles), setup.problem, weights) for tiles in (1, 9))
    np.testing.assert_equal(alone, among)


@pytest.mark.parametrize("manual", ["chain", "update-first"])
@pytest.mark.parametrize(
    ("rows", "width", "depth", "steps", "lr"),
    [(50_021, 9, 1, 3, 2), (120, 110, 2, 200, 0.1)],
    ids=["blocks", "pieces"],
)
def test_many_rows_or_weights_train_as_numpy_does(manual, rows, width, depth, steps, lr):
    x, y = np.split(np.random.default_rng(0).random((rows, 3)), [2], axis=1)
    shape = Shape(Network(), (2, *[width] * depth, 1), rows, None, 0)
    assert shape.step_block_rows if rows > 1000 else len(shape.cuts) > 2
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
        assert bool(shape.step_block_rows) == bool(lanes and not batch)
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
    assert tuning._turns_sums(shape, Layer(np.zeros((4, 200))))
    lay_out(**layout)
    options = {"widths": 4, "depths": 1, "lrs": [1, 2], "seeds": 1, "steps": 1, "batch_size": 50, "l2": 0.1}
    results = harness.sweep(data=(x, y), scale=False, manual=manual, **options)
    rows, weights = RowOrder(np.array([0]), 60, 50)(0, 1)[0, 0], harness.initial_weights(shape.sizes, seed=0)
    for rate, (twin, procedure) in product([1, 2], [("manual", manual), ("autodiff", "chain")]):
        _, gradient = harness.loss_and_gradient(weights, x[rows], y[rows], lr=rate, manual=procedure, l2=0.1)
        trained = flat(results.weights(4, 1, rate, 0, twin=twin))
        np.testing.assert_allclose(trained, flat(weights) - rate * flat(gradient), rtol=1e-11, atol=1e-15)


@pytest.mark.parametrize("manual", ["chain", "update-first"])
def test_only_runs_that_can_take_rows_in_blocks_are_stacked_on_many(manual):
    x, y = np.split(np.random.default_rng(0).random((9_000, 101)), [100], axis=1)
    long_sweep = Settings(make_setup(data=(x, y), manual=manual), 1_000, 50, None, None)
    shape = shaping.choose_shapes(long_sweep, make_grid(4, 1, 0.1, 16), 1, on_cpu=True)[4]
    assert (shape.lanes, bool(shape.step_block_rows)) == ((16, True) if manual == "chain" else (0, False))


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


@pytest.mark.parametrize(
    ("width", "batch", "seeds", "paired"),
    [(4, 256, 4, True), (4, 256, 1, False), (4, 8, 4, False), (200, 256, 4, False)],
)
def test_twins_are_paired_where_gathering_rows_is_much_of_a_step(width, batch, seeds, paired):
    sweep = Settings(make_setup(data=WIDE_TABLE), 1_000, 50, batch, None)
    assert (
        shaping.choose_shapes(sweep, make_grid(width, 1, 0.1, seeds), 1, on_cpu=True)[width].paired == paired
    )


def test_every_epoch_holds_every_row_once():
    order = RowOrder(np.array([0, 1]), 5, 3)
    stream = order(0, 3000).reshape(2, -1, 5)
    assert (np.sort(stream) == np.arange(5)).all()
    assert (stream[0] != stream[1]).any()
    np.testing.assert_array_equal(order(1360, 20), stream.reshape(2, -1, 3)[:, 1360:1380])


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


def test_float32_stays_float32():
    results = harness.sweep(widths=4, depths=1, lrs=0.1, seeds=1, steps=50, dtype="float32")
    assert results.weights(4, 1, 0.1, 0)[0][0].dtype == np.float32
    assert 1e-10 < results.runs.discrepancy[0] < 1e-6
    assert results.runs.verdict[0] == "correct"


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
