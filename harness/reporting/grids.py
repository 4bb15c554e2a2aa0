"""Figures of whole runs across the grid. Each function saves one figure and returns its caption."""

from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.colors import ListedColormap, LogNorm
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import LogLocator, NullLocator

from harness.reporting.style import BLUE, MOST, ORANGE, RED, by_group, figure, log_axes, spaced
from harness.sweeps.outcome import STATUSES
from harness.sweeps.results import Results
from harness.text import short_labels

AXES = {
    "width": "Width (units per hidden layer)",
    "depth": "Depth (hidden layers)",
    "learning_rate": "Learning rate",
}
VERDICT_MARKS = {"correct": (BLUE, "o"), "inconclusive": (ORANGE, "s"), "wrong": (RED, "^")}
STATUS_SHADES = {"descending": "#f3dfae", "stalled": "#c9c9c9", "diverged": RED}
MOST_LABELLED = (28, 10)  # rows and columns of a map whose cells have room for text
MOST_RATE_LABELS = 14


def discrepancy(results: Results, stem: Path) -> str:
    runs = results.runs
    floor = float(np.finfo(results.manifest["settings"]["dtype"]).eps)
    gaps = runs.relative_discrepancy.mask(runs.status == "diverged")
    jitter = np.random.default_rng(0).uniform(-1, 1, len(runs))
    # Where all of jax.grad has underflowed, any gap is an infinite share of it.
    beyond = {"diverged": gaps.isna().any(), "off scale": (gaps > MOST).any()}
    top_label = " or\n".join(name for name, is_there in beyond.items() if is_there)
    with figure(stem, 1, 3, sharey=True, height=2.8) as axes:
        height_of = log_axes(axes, gaps, least=floor / 100, include=floor, beyond=top_label)
        for ax, (key, label) in zip(axes, AXES.items(), strict=True):
            values = runs[key].to_numpy(float)
            place = np.asarray if key == "depth" else np.log10
            distinct = place(np.unique(values))
            room = min(np.diff(distinct), default=1.0)
            x = place(values) + 0.18 * room * jitter
            for verdict, (color, marker) in VERDICT_MARKS.items():
                if (chosen := (runs.verdict == verdict).to_numpy()).any():
                    area = 12 if len(runs) < 500 else 4
                    sns.scatterplot(
                        x=x[chosen],
                        y=height_of(gaps[chosen]),
                        color=color,
                        marker=marker,
                        s=area,
                        alpha=0.5,
                        linewidth=0,
                        rasterized=len(runs) > 2000,
                        ax=ax,
                    )
            median = by_group(gaps, place(values)).median()
            ax.plot(median.index, height_of(median), color="black", linewidth=1)
            ax.axhline(floor, color="0.3", linestyle=":", linewidth=1)
            # Ticks are values of the grid, as evenly spread along the axis as it allows.
            nearest = abs(
                distinct[:, None] - np.linspace(distinct[0], distinct[-1], 4 if key == "learning_rate" else 5)
            ).argmin(axis=0)
            apart = np.diff(distinct[nearest], prepend=-np.inf) > np.ptp(distinct) / 6
            ticks = np.unique(values)[nearest[apart]]
            ax.set_xticks(place(ticks), short_labels(ticks, 2 if key == "learning_rate" else 6).values())
            ax.set(
                xlabel=label,
                xlim=(
                    distinct[0] - room / 2 - np.ptp(distinct) / 30,
                    distinct[-1] + room / 2 + np.ptp(distinct) / 30,
                ),
            )
        axes[0].set_ylabel("Relative discrepancy")
        handles = [
            Line2D([], [], color=color, marker=marker, linestyle="", label=f"{verdict} ({count:,})")
            for verdict, (color, marker) in VERDICT_MARKS.items()
            if (count := (runs.verdict == verdict).sum())
        ]
        handles.append(Line2D([], [], color="black", linewidth=1, label="median"))
        handles.append(Line2D([], [], color="0.3", linestyle=":", label="rounding floor (machine epsilon)"))
        axes[0].figure.legend(handles=handles, loc="outside upper center", ncols=len(handles))
    return (
        "One mark per run: the largest gap between the manual gradient and jax.grad over training, as a "
        "share of the largest gradient, in the worst layer. Widths and learning rates are on log scales."
        + " A diverged run is marked as that, and the runs table has its gap."
        * bool(gaps.isna().any())
    )


def _name_cells(ax: Any, sizes: Any, rates: Any) -> None:
    """Every rate and size that there is room for; or else the same widths at each depth."""
    at_x = np.arange(len(rates))[:: -(-len(rates) // MOST_RATE_LABELS)]
    ax.set_xticks(at_x + 0.5, short_labels(rates[at_x]).values(), rotation=45 * (len(rates) > 8))
    depths, widths = sizes.levels
    named = spaced(depths, MOST_LABELLED[0])
    per_depth = MOST_LABELLED[0] // len(named)
    shown = list(product(named, widths[:: -(-len(widths) // per_depth)]))
    ax.set_yticks(sizes.get_indexer(shown) + 0.5, [f"{depth} \u00d7 {width}" for depth, width in shown])
    if len(widths) > 1 and len(named) == len(depths):
        ax.hlines(range(len(widths), len(sizes), len(widths)), 0, len(rates), "white", linewidth=2)
    ax.set(xlabel="Learning rate", ylabel="Depth \u00d7 width")


def convergence(results: Results, stem: Path) -> str:
    runs = results.runs
    cell = ["depth", "width", "learning_rate"]
    counts = (
        pd.get_dummies(runs.status)
        .reindex(columns=STATUSES, fill_value=False)
        .groupby([runs[key] for key in cell])
        .sum()
    )
    seeds = len(results.manifest["grid"]["seeds"])
    steps = (
        runs.steps_to_converge.astype(float)
        .where(runs.status == "converged")
        .groupby([runs[key] for key in cell])
        .median()
    )
    commonest = pd.Series(counts.to_numpy().argmax(axis=1), counts.index).unstack()
    steps, diverged = steps.unstack().where(commonest == 0), counts.diverged.unstack().to_numpy()
    rows, columns = commonest.shape
    labelled = rows <= MOST_LABELLED[0] and columns <= MOST_LABELLED[1]

    size: dict[str, Any] = {"height": min(1.6 + 0.26 * rows, 9), "width": min(3.4 + 0.9 * columns, 7)}
    with figure(stem, **size) as (ax,):
        blues = sns.blend_palette(["#04294a", BLUE, "#cfe6f5"], as_cmap=True)
        fewest = max(1, np.nan_to_num(steps.min(axis=None)))
        norm = LogNorm(fewest, np.fmax(steps.max(axis=None), 5 * fewest))
        shared = {
            "ax": ax,
            "xticklabels": False,
            "yticklabels": False,
            "linewidths": 0.5 * labelled,
            "rasterized": not labelled,
        }
        shades = ListedColormap(["white", *STATUS_SHADES.values()])
        sns.heatmap(commonest.to_numpy(), vmin=0, vmax=3, cmap=shades, cbar=False, **shared)
        mesh = ax.pcolormesh(
            steps.clip(lower=1).to_numpy(),
            cmap=blues,
            norm=norm,
            edgecolors="white",
            linewidth=0.5 * labelled,
            rasterized=not labelled,
        )
        if steps.notna().any(axis=None):
            ticks = LogLocator(subs=(1, 2, 5) if norm(100 * fewest) > 1 else (1,))
            bar = ax.figure.colorbar(
                mesh, label="Steps to converge", aspect=12 + rows, ticks=ticks, format="{x:,.0f}"
            )
            bar.ax.yaxis.set_minor_locator(NullLocator())
        y, x = np.nonzero((diverged > 0) & (commonest.to_numpy() != STATUSES.index("diverged")))
        ax.plot(x + (0.92 if labelled else 0.5), y + 0.5, "x", color=RED, markersize=4 if labelled else 2)
        if labelled:
            most = counts.max(axis=1).unstack().to_numpy()
            for (row, column), kind in np.ndenumerate(commonest.to_numpy()):
                value = steps.iat[row, column]
                text = STATUSES[kind][: 10 if columns < 7 else 4] if kind else f"{value:,.0f}"
                text += f" ({most[row, column]})" if most[row, column] < seeds else ""
                dark = STATUSES[kind] == "diverged" or (not kind and norm(max(value, 1)) < 0.7)
                ax.text(
                    column + 0.5,
                    row + 0.5,
                    text,
                    ha="center",
                    va="center",
                    size=7 if columns < 7 else 6,
                    color="white" if dark else "black",
                )
        _name_cells(ax, commonest.index, commonest.columns)
        handles: list[Patch | Line2D] = [
            Patch(color=shade, label=name)
            for name, shade in STATUS_SHADES.items()
            if (commonest == STATUSES.index(name)).any(axis=None)
        ]
        if len(x):
            handles.append(Line2D([], [], color=RED, marker="x", linestyle="", label="some seeds diverged"))
        if handles:
            ax.figure.legend(handles=handles, loc="outside upper center", ncols=len(handles))
    brackets = (
        f" A number in brackets is how many of the {seeds} seeds had that outcome, where not all did."
        if labelled and seeds > 1
        else ""
    )
    coarse = " With mini-batches, that is the first recorded step." * bool(
        results.manifest["settings"]["batch_size"]
    )
    return (
        "The commonest outcome in each cell and, where that is convergence, the median steps to the target "
        f"loss.{coarse}{brackets}"
    )
