import re

import numpy as np
import pytest
from matplotlib.figure import Figure

import harness

HOSTILE = "<img src=x onerror=alert(1)> $\\frac$ \x1b[31m"


def test_a_sweep_to_a_report_with_hostile_names(command, tmp_path):
    (tmp_path / "t.csv").write_text(f"=1+1,{HOSTILE}\n" + "".join(f"{i % 7},{i % 5}\n" for i in range(20)))
    options = [
        "--widths",
        3,
        "--depths",
        1,
        "--lrs",
        "0.01,50",
        "--steps",
        200,
        "--output",
        "linear",
        "--holdout",
        0.2,
    ]
    code, out, err = command("sweep", "--data", tmp_path / "t.csv", *options, "--out", tmp_path / "out")
    assert code == 0
    assert "Gradients agree: 8 correct" in out
    assert "4 diverged" in out
    assert "\x1b" not in out + err
    page = (tmp_path / "out/report.html").read_text("utf-8")
    assert "&lt;img src=x" in page
    assert re.findall(r'<img src="?(.{10})', page) == ["data:image"] * 6
    assert len(list((tmp_path / "out/figures").iterdir())) == 12

    (tmp_path / "out/report.html").unlink()
    assert command("report", tmp_path / "out")[0] == 0
    assert (tmp_path / "out/report.html").read_text("utf-8") == page


@pytest.mark.parametrize(
    "options", [{"steps": 0, "init": "zeros"}, {"steps": 30, "output": "linear", "init_scale": 1e200}]
)
def test_degenerate_sweeps_still_draw(options):
    results = harness.sweep(widths=2, depths=1, lrs=1, seeds=1, **options)
    assert harness.report(results).stat().st_size > 50_000


def test_a_new_grid_takes_the_old_report_away(tmp_path):
    harness.sweep(widths=2, depths=1, lrs=1, seeds=1, steps=1, out=tmp_path)
    (tmp_path / "report.html").touch()
    harness.sweep(widths=2, depths=1, lrs=1, seeds=2, steps=1, out=tmp_path)
    assert not (tmp_path / "report.html").exists()


def test_zeros_and_divergence_stay_on_a_log_axis():
    ax = Figure().subplots()
    placed = harness.log_scale(ax, [0, 1e-8, 1, np.nan, np.inf])
    assert (
        ax.get_ylim()[0]
        < placed[0]
        < placed[1]
        == 1e-8
        < placed[2]
        < placed[3]
        == placed[4]
        < ax.get_ylim()[1]
    )
    assert {"0", "diverged"} < {label.get_text() for label in ax.get_yticklabels()}
