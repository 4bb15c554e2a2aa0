"""What a finished sweep predicts and says."""

import copy
import pickle
import shutil
from pathlib import Path

import jax
import numpy as np
import pandas as pd
import pytest

import harness
from harness.problem.network import Network
from harness.sweeps.constant import constant_loss
from harness.sweeps.outcome import status

RUN = (6, 1, 0.3, 0)


def people(target):
    generator = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"age": generator.uniform(20, 80, 60), "group": generator.choice(["a", "b", "c"], 60)}
    )
    pressure = 100 + frame.age + 10 * (frame.group == "b")
    classes = {"two": ["low", "high"], "three": ["low", "usual", "high"]}.get(target)
    return frame.assign(y=pd.qcut(pressure, len(classes), classes) if classes else pressure)


def sweep(frame, **options):
    return harness.sweep(
        data=frame, widths=6, depths=1, lrs=0.3, seeds=1, steps=1_500, activation="tanh", **options
    )


@pytest.mark.parametrize("output", ["sigmoid", "linear"])
def test_predictions_are_in_the_targets_units(output):
    frame = people("number")
    results = sweep(frame, output=output)
    miss = results.predict(frame[::-1].iloc[:, ::-1], *RUN)[::-1] - frame.y
    unit = np.ptp(frame.y) / 0.8 if output == "sigmoid" else frame.y.std(ddof=0)
    assert (miss**2).mean() == pytest.approx(results.runs.loss_manual[0] * unit**2, rel=1e-9)


@pytest.mark.parametrize(("target", "output"), [("two", "sigmoid"), ("two", "softmax"), ("three", "sigmoid")])
def test_classes_are_predicted_by_name(target, output):
    frame = people(target)
    assert (sweep(frame, output=output, holdout=0.2).predict(frame, *RUN) == frame.y).mean() > 0.9


@pytest.mark.parametrize("kind", [int, bool])
def test_classes_keep_their_type(kind):
    frame = people("two").assign(y=lambda frame: (frame.y == "high").astype(kind))
    assert (sweep(frame).predict(frame, *RUN) == frame.y).mean() > 0.9


@pytest.mark.parametrize(
    ("form", "options"), [("{}.000", {"decimal": "comma"}), ("{},5", {}), ("{} wt%", {})]
)
def test_numbers_in_text_are_read_as_the_sweep_read_them(form, options):
    frame = people("number")
    frame["age"] = frame.age.astype(int).map(form.format)
    results = sweep(frame, **options)
    assert abs(results.predict(frame, *RUN) - frame.y).mean() < 2
    assert np.isnan(results.predict([["?", "a"]], *RUN)[0])


def test_new_rows_may_be_untidy_but_not_unknown():
    results = sweep(people("two"))
    rows = [[25, "a"], [75, " B"], [np.nan, "a"], [25, None], [25, "NA"]]
    assert list(results.predict(rows, *RUN)) == ["low", "high", None, None, None]
    assert list(results.predict(pd.Series({"group": "b", "age": 75}), *RUN)) == ["high"]
    for bad, message in [
        ([[25, "d"]], "holds 'd', but the sweep saw only a, b, c"),
        ([["old", "a"]], "expected numbers in column 'age'"),
        ([["25%", "a"]], "got %, which"),
        ([["25 months", "a"]], "expected numbers"),
        ([[25]], "rows of age, group"),
        (pd.DataFrame({"age": [25]}), "no column is named group"),
    ]:
        with pytest.raises(harness.InputError, match=message):
            results.predict(bad, *RUN)


def test_a_folder_without_its_scaling_gets_it_from_the_same_sweep(tmp_path):
    folder = shutil.copytree(Path(__file__).parents[1] / "fixtures/format_1", tmp_path / "old")
    with pytest.raises(harness.InputError, match="same sweep again"):
        harness.load(folder).predict([[0, 0]], 3, 1, 1, 0)
    grid = {"widths": 3, "depths": [1, 2], "lrs": [0.1, 1], "seeds": 2, "steps": 40, "records": 5}
    results = harness.sweep(problem="classification", holdout=0.25, out=folder, **grid)
    assert results.predict([[0, 0]], 3, 1, 1, 0)[0] in results.manifest["data"]["classes"]


@pytest.mark.parametrize(
    ("losses", "expected"),
    [
        ([9, 8, 7, 6, 5, 4, 3], "descending"),
        ([9, 8, 7, 6, 4, 5, 3], "descending"),
        ([2, 1, 9, 8, 7, 6, 5], "descending"),
        ([5, 9, 3, 9, 3, 9, 4], "stalled"),
        ([9, 5, 4, 4, 4, 4, 4], "stalled"),
        ([9, 1e50, 5, 5, 5, 5, 5], "diverged"),
        ([9, 1e50, 4, 4, 4, 4, 4], "stalled"),
    ],
    ids=["smooth", "noisy", "recovering", "oscillating", "flat", "wrecked", "recovered"],
)
def test_the_status_follows_the_whole_curve(losses, expected):
    loss = np.array([losses], float)
    assert status(loss, loss[:, -1], np.arange(7), np.zeros(1), constant_loss=5)[0] == expected


@pytest.mark.parametrize("loss", ["half-squared", "binary-cross-entropy", "categorical-cross-entropy"])
def test_the_constant_loss_is_that_of_the_best_biases(loss):
    y = np.eye(3)[[0, 0, 0, 1, 1, 2]]
    mean, output = y.mean(axis=0), "softmax" if "categorical" in loss else "sigmoid"
    bias = np.log(mean if output == "softmax" else mean / (1 - mean))
    expected = harness.loss_and_gradient([(np.zeros((3, 1)), bias)], np.zeros((6, 1)), y, loss=loss)[0]
    assert constant_loss(Network(loss=loss, output=output), y.T) == pytest.approx(expected)


def test_the_summary_tells_when_converged_runs_only_predict_the_mean():
    x, y = np.random.default_rng(0).random((2_000, 2)), np.arange(2_000) < 2
    results = harness.sweep(data=(x, y), widths=2, depths=1, lrs=5, seeds=1, steps=500)
    assert "1 converged run is no better than that of predicting the mean, 0.000999" in str(results)
    assert "mean" not in str(harness.sweep(problem="xor", widths=8, depths=1, lrs=5, seeds=1, steps=2_000))
    assert "mean" not in str(
        harness.sweep(data=(x[:30], np.full(30, 3.0)), widths=2, depths=1, lrs=5, seeds=1, steps=50)
    )


def test_the_summary_says_what_it_leaves_out():
    options = {"problem": "regression", "output": "linear", "widths": 4, "depths": 1, "seeds": 1, "steps": 50}
    text = str(harness.sweep(lrs=[1e-9, 99], holdout=0.2, l2=0.1, init_scale=1e3, **options))
    assert text.count("where training did not diverge") == 3
    assert "includes the L2 penalty" in text
    huge = harness.sweep(lrs=1e-12, manual="update-first", activation="linear", init_scale=1e3, **options)
    assert "(relative " in str(huge)


def test_the_summary_tells_when_the_stock_sigmoid_parts_the_gradients():
    options = {"init": "uniform", "bias": False, "widths": 128, "depths": 2, "lrs": 1, "seeds": 1, "steps": 5}
    assert "in 1 run they differ in training" in str(harness.sweep(sigmoid="stock", **options))
    assert "differ" not in str(harness.sweep(sigmoid="stock", **options | {"init": "glorot"}))


def small_sweep(**options):
    return harness.sweep(problem="xor", widths=2, depths=1, lrs=1, seeds=2, steps=5, **options)


@pytest.mark.parametrize("copied", [copy.copy, copy.deepcopy, lambda one: pickle.loads(pickle.dumps(one))])
def test_a_copy_outlives_a_temporary_folder(copied):
    results = small_sweep()
    first, history = results.folder, results.read("history")
    results.runs["note"] = "mine"
    results = copied(results)
    assert not first.exists()
    assert results.history.equals(history)
    assert "note" in results.runs
    second = results.folder
    del results
    assert not second.exists()


def test_an_unknown_column_is_named():
    results = small_sweep()
    with pytest.raises(harness.InputError, match=r"one of width, .* got 'widht'"):
        results.read("runs", ["widht"])
    with pytest.raises(harness.InputError, match="got 'lr'"):
        results.read("runs", lr=1)


def test_the_hosts_debugging_settings_do_not_reach_a_diverging_run():
    jax.config.update("jax_debug_nans", True)  # not the context manager, which other threads would not see
    try:
        assert set(small_sweep(output="linear", activation="linear", init_scale=1e200).runs.status) == {
            "diverged"
        }
    finally:
        jax.config.update("jax_debug_nans", False)
