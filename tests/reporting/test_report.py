import gc
import re
import shutil
from concurrent.futures import ThreadPoolExecutor

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure

import harness
from harness.reporting import curves
from harness.reporting.figures import draw
from harness.reporting.style import spaced
from harness.text import short_labels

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
def test_degenerate_sweeps_still_draw(tmp_path, options):
    results = harness.sweep(widths=2, depths=1, lrs=1, seeds=1, out=tmp_path, **options)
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


@pytest.fixture
def drawn(monkeypatch):
    """The axes of one figure of a sweep."""

    def axes(results, name):
        figures, save = [], Figure.savefig
        monkeypatch.setattr(Figure, "savefig", lambda *a, **k: figures.append(a[0]) or save(*a, **k))
        draw(results, name, results.folder)
        return figures[0].axes

    return axes


def test_lines_are_medians_of_an_even_number_of_seeds(drawn):
    results = harness.sweep(widths=3, depths=1, lrs=0.1, seeds=4, steps=5)
    expected = results.history.groupby("step").loss_manual.median()
    np.testing.assert_array_equal(drawn(results, "loss")[0].lines[0].get_ydata(), expected)
    middle = drawn(results, "discrepancy")[0].lines[0].get_ydata()
    assert list(middle) == [results.runs.relative_discrepancy.median()]


def test_exploding_gradients_keep_their_size_on_one_scale(drawn):
    results = harness.sweep(
        widths=3, depths=2, lrs=1, seeds=1, steps=9, activation="linear", output="linear", init_scale=1e4
    )
    start, end = drawn(results, "gradient_norm")
    first = results.read("layers", step=0).gradient_norm
    assert first.max() > 1e12
    np.testing.assert_array_equal(start.lines[0].get_ydata(), first)
    assert start.get_ylim() == end.get_ylim()
    assert min(end.lines[0].get_ydata()) > first.max()  # diverged


def test_a_diverged_relus_zero_gradient_is_shown_as_diverged(drawn):
    options = {"problem": "regression", "activation": "relu", "output": "linear"}
    results = harness.sweep(widths=8, depths=2, lrs=10, seeds=1, steps=200, **options)
    assert (results.runs.status[0], results.read("layers", step=200).gradient_norm[0]) == ("diverged", 0)
    start, end = drawn(results, "gradient_norm")
    assert min(end.lines[0].get_ydata()) > max(start.lines[0].get_ydata())


def test_a_temporary_folder_stays_only_with_a_report():
    options = {"widths": 2, "depths": 1, "lrs": 1, "seeds": 1, "steps": 1}
    folder, page = harness.sweep(**options).folder, harness.report(harness.sweep(**options))
    gc.collect()
    assert (folder.exists(), page.exists()) == (False, True)
    shutil.rmtree(page.parent)


def test_a_choice_from_the_grid_includes_the_best_and_labels_tell_rates_apart():
    assert spaced(range(10), 4, including=1) == [0, 1, 6, 9]
    assert list(short_labels([0.1001, 0.1002, 1000]).values()) == ["0.1001", "0.1002", "1000"]


def test_a_median_far_below_its_bands_other_edge_stays_in_view(monkeypatch, tmp_path):
    results = harness.sweep(widths=3, depths=1, lrs=1, seeds=3, steps=1)
    layers, drawn = results.layers, []
    layers["gradient_norm"] = np.array([0, 1e-15, 0.1])[layers.seed]
    monkeypatch.setattr(harness.Results, "read", lambda *_, **__: layers)
    monkeypatch.setitem(vars(results), "runs", results.arrow("runs").to_pandas())
    monkeypatch.setattr(curves, "_legend", lambda ax, *_: drawn.append(ax))
    curves.gradient_norm(results, tmp_path / "norm")
    assert drawn[0].get_ylim()[0] < drawn[0].lines[0].get_ydata().min()


def test_an_infinite_share_of_a_lost_gradient_is_not_called_diverged(drawn):
    options = {"init": "uniform", "bias": False, "sigmoid": "stock", "lrs": 1, "seeds": 1, "steps": 5}
    results = harness.sweep(widths=128, depths=2, **options)
    assert (results.runs.status[0], results.runs.relative_discrepancy[0]) == ("stalled", np.inf)
    assert drawn(results, "discrepancy")[0].get_yticklabels()[-1].get_text() == "off scale"


def test_the_report_is_of_the_stored_tables(tmp_path):
    results = harness.sweep(widths=2, depths=1, lrs=1, seeds=1, steps=1, out=tmp_path)
    results.runs["loss_manual"] = -777.0
    assert "<td>-777" not in harness.report(results).read_text("utf-8")


def test_threads_draw_in_turn_and_leave_matplotlib_as_it_was(tmp_path):
    def one_figure(name):
        with harness.figure(tmp_path / name) as axes:
            harness.log_scale(axes, [1e-9, 1])

    before = dict(matplotlib.rcParams.copy())
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(one_figure, "abc"))
    assert dict(matplotlib.rcParams.copy()) == before
    assert len({(tmp_path / f"{name}.png").read_bytes() for name in "abc"}) == 1
