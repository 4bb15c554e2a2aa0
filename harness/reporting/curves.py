"""Figures of training over time. Each function saves one figure and returns its caption."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, NullLocator

from harness.reporting.style import MOST, PALETTE, Place, by_group, figure, log_axes, spaced
from harness.sweeps.outcome import DIVERGED_FACTOR
from harness.sweeps.results import Results
from harness.sweeps.settings import KEYS
from harness.text import short_labels

MOST_WIDTHS, MOST_DEPTHS, MOST_RATES, MOST_LINES = 4, 3, 4, 6
DASHED: dict[str, Any] = {"linewidth": 0.6, "linestyle": (0, (3, 3))}
BAND = "Lines are medians of the {}. Bands span them all or, of more than ten, about the middle 80%."


def _edges(groups: Any) -> list[pd.Series]:
    """A band's edges are runs, so a zero or a diverged one moves them without being averaged in."""
    return [groups.quantile(0.1, "lower"), groups.quantile(0.9, "higher")]


def _band(ax: Any, rows: pd.DataFrame, x: str, y: str, place: Place, color: Any, **style: Any) -> None:
    groups = by_group(rows[y], rows[x])
    middle = groups.median()
    if style.pop("shade", True):
        low, high = map(place, _edges(groups))
        ax.fill_between(middle.index, low, high, color=color, alpha=0.18, linewidth=0)
    style.setdefault("marker", "o" if len(middle) == 1 else None)
    ax.plot(middle.index, place(middle), color=color, **style)


def _step_axis(ax: Any, steps: int) -> None:
    ax.set_xscale("symlog", linthresh=1, linscale=0.5)
    ax.xaxis.set_minor_locator(NullLocator())
    ax.set_xlim(-0.2, 1.3 * max(steps, 1))
    decades = len(str(steps))
    ax.set_xticks(
        [0, *(10**power for power in range(1, decades, 1 + decades // 7))]
        if steps > 9
        else [0, max(steps, 1)]
    )


def _legend(ax: Any, name: str, values: Iterable[Any], extra: list[Line2D] | None = None) -> None:
    lines = [
        Line2D([], [], color=color, label=f"{name} {value}")
        for value, color in zip(values, PALETTE, strict=False)
    ]
    handles = [*lines, *(extra or [])]
    columns = min(len(handles), int(ax.figure.get_figwidth() * (0.65 if len(name) > 6 else 1)))
    ax.figure.legend(handles=handles, loc="outside upper center", ncols=columns, columnspacing=1.2)


def _shown(runs: pd.DataFrame, chosen: dict[str, list[Any]]) -> str:
    parts = [
        f"{len(values)} of {runs[key].nunique()} {key.replace('_', ' ')}s"
        for key, values in chosen.items()
        if len(values) < runs[key].nunique()
    ]
    return f" Shown: {', '.join(parts)}; the convergence map has all." if parts else ""


def _best_cell(runs: pd.DataFrame) -> dict[str, Any]:
    """The width, depth and rate with the lowest median loss, which a choice from the grid must not miss."""
    keys = ["width", "depth", "learning_rate"]
    return dict(
        zip(keys, by_group(runs.loss_manual, [runs[key] for key in keys]).median().idxmin(), strict=True)
    )


def _ceiling(initial: pd.Series) -> float:
    """Where a curve leaves the scale, so that diverging runs do not flatten the others."""
    return DIVERGED_FACTOR * float(np.max(initial[initial < MOST].to_numpy(), initial=1))


def loss(results: Results, stem: Path) -> str:
    runs = results.runs
    most = {"width": MOST_WIDTHS, "depth": MOST_DEPTHS, "learning_rate": MOST_RATES}
    chosen = {key: spaced(runs[key], most[key], best) for key, best in _best_cell(runs).items()}
    widths, depths, rates = chosen.values()
    history = results.read("history", [*KEYS, "step", "loss_manual", "loss_autodiff"], **chosen)
    twins = ["loss_manual", "loss_autodiff"]
    size: dict[str, Any] = {"height": max(1.5 * len(depths) + 0.7, 3), "width": 7 if len(rates) > 1 else 4.5}
    with figure(stem, len(depths), len(rates), sharex=True, sharey="col", **size) as axes:
        ceiling = _ceiling(runs.loss_initial)
        lost = ~(history.loss_manual <= ceiling)
        places = {
            rate: log_axes(axes[column :: len(rates)], rows[twins], most=ceiling)
            for column, (rate, rows) in enumerate(history.groupby("learning_rate"))
        }
        for ax, ((depth, rate), panel) in zip(axes, history.groupby(["depth", "learning_rate"]), strict=True):
            for color, (_, rows) in zip(PALETTE, panel.groupby("width"), strict=False):
                _band(ax, rows, "step", "loss_manual", places[rate], color, linewidth=2.2, alpha=0.75)
                _band(ax, rows, "step", "loss_autodiff", places[rate], "black", shade=False, **DASHED)
                first_lost = rows[lost[rows.index]].drop_duplicates("seed")
                ax.plot(first_lost.step, places[rate](first_lost.loss_manual), "x", color=color)
            ax.set_title(f"depth {depth}, rate {short_labels(rates)[rate]}")
            _step_axis(ax, results.manifest["settings"]["steps"])
            ax.set(xlabel="Step" * (depth == depths[-1]), ylabel="Loss" * (rate == rates[0]))
        extra = [
            Line2D([], [], color="0.6", linewidth=2.2, label="manual"),
            Line2D([], [], color="black", label="jax.grad", **DASHED),
        ]
        _legend(axes[0], "width", widths, extra)
    scales = " Each learning rate has its own loss axis." if len(rates) > 1 else ""
    crosses = " A cross marks where a run left the scale." if lost.any() else ""
    return (
        f"Loss of the manual twin (colour) and the jax.grad twin (dashed). {BAND.format('seeds')}"
        f"{scales}{crosses}{_shown(runs, chosen)}"
    )


def gradient_norm(results: Results, stem: Path) -> str:
    depths, last = spaced(results.runs.depth, MOST_LINES), results.manifest["settings"]["steps"]
    layers = results.read("layers", [*KEYS, "step", "layer", "gradient_norm"], step=[0, last], depth=depths)
    layers = layers.merge(results.runs[[*KEYS, "status"]])
    # Below a ReLU that has diverged, the gradient is zero.
    layers.loc[(layers.status == "diverged") & (layers.step > 0), "gradient_norm"] = np.nan
    with figure(stem, 1, 2, sharex=True, sharey=True) as axes:
        points = by_group(layers.gradient_norm, [layers.step, layers.depth, layers.layer])
        ceiling = max(1e12, _ceiling(layers.gradient_norm[layers.step == 0]))
        place = log_axes(axes, np.concatenate([points.median(), *_edges(points)]), least=1e-40, most=ceiling)
        for ax, step in zip(axes, (0, last), strict=True):
            for color, (_, line) in zip(PALETTE, layers[layers.step == step].groupby("depth"), strict=False):
                _band(ax, line, "layer", "gradient_norm", place, color, marker="o", markersize=4)
            ax.set(title=f"After {step:,} steps" if step else "At the start", xlabel="Layer, from the input")
            ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes[0].set_ylabel("Gradient norm")
        _legend(axes[0], "depth", depths)
    return (
        f"Norm of each layer's gradient. {BAND.format('runs at that depth')}"
        f"{_shown(results.runs, {'depth': depths})}"
    )


def _by_rate(results: Results, stem: Path, panels: dict[str, str]) -> str:
    rates = spaced(results.runs.learning_rate, MOST_LINES, _best_cell(results.runs)["learning_rate"])
    history = results.read("history", ["learning_rate", "step", *panels], learning_rate=rates)
    with figure(stem, 1, len(panels)) as axes:
        for ax, (column, label) in zip(axes, panels.items(), strict=True):
            if column == "holdout_accuracy":  # a diverged network gets nothing right
                history[column] = history[column].fillna(0)
                ax.set_ylim(-0.02, 1.02)
                place: Place = np.asarray
            else:
                ceiling = _ceiling(history[column][history.step == 0])
                place = log_axes(ax, history[column], least=1e-24, most=ceiling)
            for color, (_, rows) in zip(PALETTE, history.groupby("learning_rate"), strict=False):
                _band(ax, rows, "step", column, place, color)
            _step_axis(ax, results.manifest["settings"]["steps"])
            ax.set(xlabel="Step", ylabel=label)
        _legend(axes[0], "rate", short_labels(rates).values())
    return f"{BAND.format('runs at that learning rate')}{_shown(results.runs, {'learning_rate': rates})}"


def drift(results: Results, stem: Path) -> str:
    panels = {"discrepancy": "Discrepancy of the gradients", "drift": "Drift of the weights"}
    return (
        "Discrepancy is the largest gap between the two gradients at the same weights; drift is the "
        "largest gap between the twins' weights. Correct twins can drift, so drift decides no verdict. "
        f"{_by_rate(results, stem, panels)}"
    )


def holdout(results: Results, stem: Path) -> str:
    measures = {
        "holdout_loss": "Held-out loss",
        "holdout_accuracy": "Held-out accuracy",
        "holdout_rmse": "Held-out RMSE",
    }
    panels = {column: label for column, label in measures.items() if column in results.runs}
    return (
        "The manual twin on the held-out rows; any RMSE is in the target's units. "
        f"{_by_rate(results, stem, panels)}"
    )
