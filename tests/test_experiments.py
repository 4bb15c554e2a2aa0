"""Every script runs with --quick, and each finding points the way that the write-up says."""

import re
import subprocess
import sys
from pathlib import Path

import depth
import pandas as pd
import pytest
import study
import tutorial
import update_order
from run_all import EXPERIMENTS

SCRIPTS = Path(__file__).parents[1] / "experiments"


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("results")
    subprocess.run([sys.executable, SCRIPTS / "run_all.py", "--quick", "--out", folder], check=True)
    return folder


def test_write_up_and_figures(out):
    text = (out / "README.md").read_text("utf-8")
    assert not re.search(r"\bnan\b", text)
    assert all(
        (out / name / f"{name}.{kind}").stat().st_size > 5_000
        for name in EXPERIMENTS
        for kind in ("png", "pdf")
    )


def test_a_script_runs_by_itself(python, tmp_path):
    assert python(SCRIPTS / "width.py", "--quick", cwd=tmp_path).returncode == 0
    assert (tmp_path / "sweeps/quick/width/runs.csv").exists()  # and not over the full results


def test_the_survey_times_a_grid(python):
    result = python(SCRIPTS / "benchmarks/survey.py", "--first", "12036", "--grids", "1")
    assert re.search(r"Slower than plain JAX: [01] of 1", result.stdout), result.stderr


def test_tutorial(out):
    assert 1e-6 < tutorial.gaps(pd.read_csv(out / "tutorial/training.csv")).gap.max() < 1e-4
    spread = pd.read_csv(out / "tutorial/deep_class.csv").groupby("init").final_unit_spread
    assert spread.max()["zeros"] < 1e-9 < 1 < spread.min()["normal"]


def test_width(out):
    statuses = pd.read_csv(out / "width/runs.csv").groupby(["init", "width"]).status.agg(set)
    assert list(statuses) == [{"converged"}, {"converged"}, {"converged"}, {"stalled"}]


def test_depth(out):
    assert depth.factors(pd.read_csv(out / "depth/layers.csv")).between(3, 6).all()
    runs = pd.read_csv(out / "depth/runs.csv")
    assert ((runs.status == "converged") == (runs.depth == 1)).all()


def test_learning_rate(out):
    runs = pd.read_csv(out / "learning_rate/runs.csv")
    assert set(runs.status) == {"converged", "descending", "stalled", "diverged"}
    parted = runs[(runs.drift > 1e-6) & (runs.status != "diverged")]
    assert parted.learning_rate.min() > 0.1
    assert set(parted.verdict) == {"correct"}


def test_update_order(out):
    assert update_order.slopes(pd.read_csv(out / "update_order/size.csv")).between(0.99, 1.01).all()
    assert pd.read_csv(out / "update_order/effects.csv").query("learning_rate == 0.1").points.abs().max() < 2


def test_precision(out):
    errors = pd.read_csv(out / "precision/errors.csv").query("dtype == 'float64'")
    assert errors.query("z == 2").manual_error.max() < 1e-13
    table = errors.query("z == 42").set_index("sigmoid")
    assert table.discrepancy["stock"] == 0
    assert table.autodiff_error["stock"] == 1
    assert table.verdict["stock"] == "inconclusive"
    assert table.loc["stable", ["manual_error", "autodiff_error"]].max() < 1e-13


def test_checkers(out):
    table = pd.read_csv(out / "checkers/verdicts.csv").query("dtype == 'float64'")
    ours = table[table.checker == "this harness"]
    assert ((ours.verdict == "correct") == (ours.fault == "none")).all()
    assert (
        table.query("checker == 'jax check_grads' and depth == 8 and fault == 'sign'").verdict.item()
        == "correct"
    )


def test_iamtrask(out):
    grid = pd.read_csv(out / "published/iamtrask.csv")
    gap, chaotic = abs(grid.reproduced / grid.published - 1), (grid.hidden == 32) & (grid.learning_rate == 10)
    assert len(grid) == 84
    sensitive = (grid.hidden == 4) & (
        grid.learning_rate == 100
    )  # its first steps amplify rounding a millionfold
    assert gap[~chaotic & ~sensitive].max() < 3e-11
    assert gap[sensitive].max() < 1e-8
    assert gap[chaotic].max() < 0.01


def test_mazur(out):
    table = pd.read_csv(out / "published/mazur.csv").set_index("quantity")
    chain, early = table["chain"], table["update-first"]
    assert (abs(chain - table.published) <= table.last_digit / 2).iloc[:7].all()
    assert list(chain.iloc[[7, 9, 10]]) == pytest.approx([0.291027774, 0.015913620, 0.984064274], abs=1e-9)
    assert list(early.iloc[[7, 9, 10]]) == pytest.approx(list(table.published.iloc[[7, 9, 10]]), abs=1e-9)
    assert chain["error after 9,999 steps"] == pytest.approx(3.51085e-5, abs=5e-11)


def test_ng(out):
    table = pd.read_csv(out / "published/ng.csv")
    assert table.reproduced[0] == pytest.approx(table.published[0], abs=5e-5)
    assert list(table.reproduced[1:]) == pytest.approx(list(table.published[1:]), abs=5e-6)


def test_trainability(out):
    runs = pd.read_csv(out / "trainability/runs.csv")
    assert (
        runs[runs.drift > 1e-6].learning_rate.median()
        > runs[runs.status == "converged"].learning_rate.median()
    )
    assert set(runs.verdict) == {"correct"}


def test_a_folder_with_other_files_is_left_alone(tmp_path, monkeypatch):
    (tmp_path / "README.md").write_text("mine")
    monkeypatch.setattr(sys, "argv", ["run_all.py", "--out", str(tmp_path)])
    with pytest.raises(SystemExit, match="2"):
        study.main(lambda out, quick: (out / "README.md").write_text("results"))
    assert (tmp_path / "README.md").read_text() == "mine"
