"""Over six decades of learning rate, when do two correct twins drift apart although their gradients agree?"""

from pathlib import Path

import numpy as np
import pandas as pd
import study

import harness
from harness.text import upper_bound

COLOURS = {"descending": "#f3dfae", "converged": "C0", "stalled": "0.7", "diverged": "C3"}
PARTED = 1e-6
LIMITS = (
    "XOR, 2-8-1, 5,000 steps. Which unstable runs part depends on rounding, and so on the machine; the "
    "rates at which they do are steadier."
)


def run(out: Path, quick: bool) -> None:
    rates, seeds = np.logspace(-3, 3, 13 if quick else 37), 4 if quick else 16
    sweeps = [
        harness.sweep(problem="xor", widths=8, depths=1, lrs=rates, seeds=seeds, output=output).runs.assign(
            output=output
        )
        for output in ("sigmoid", "linear")
    ]
    pd.concat(sweeps).to_csv(out / "runs.csv", index=False)

    with harness.figure(out / "learning_rate", 2, 2, height=4.6, sharex=True, height_ratios=[1, 1.5]) as axes:
        for top, bottom, runs in zip(axes[:2], axes[2:], sweeps, strict=True):
            shares = 100 * pd.crosstab(runs.learning_rate, runs.status, normalize="index").reindex(
                columns=list(COLOURS), fill_value=0
            )
            top.stackplot(
                shares.index,
                shares.T,
                labels=list(COLOURS),
                colors=list(COLOURS.values()),
                step="mid",
                linewidth=0,
            )
            top.set(
                title=f"{runs.output[0].capitalize()} output",
                ylabel=f"% of {seeds} seeds",
                xscale="log",
                ylim=(0, 100),
            )
            values = runs[["discrepancy", "drift"]].mask(runs.status == "diverged")
            placed = harness.log_scale(bottom, values, least=1e-19, include=1)
            bottom.plot(
                runs.learning_rate, placed[:, 1], "^", color="C4", markersize=3, label="drift of the weights"
            )
            bottom.plot(
                runs.learning_rate,
                placed[:, 0],
                ".",
                color="black",
                markersize=3,
                label="discrepancy of the gradients",
            )
            bottom.set(xlabel="Learning rate", ylabel="Largest gap, one mark per run")
        axes[0].figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
        axes[0].figure.legend(
            *axes[2].get_legend_handles_labels(), loc="outside lower center", ncols=2, markerscale=2
        )


def finding(out: Path) -> str:
    runs = pd.read_csv(out / "runs.csv")
    sigmoid, linear = (runs[runs.output == output] for output in ("sigmoid", "linear"))
    converged, bounded = sigmoid[sigmoid.status == "converged"].learning_rate, runs[runs.status != "diverged"]
    parted = bounded[bounded.drift > PARTED]
    ends = parted.groupby("output").learning_rate.agg(["min", "max"])
    ranges = (
        f"{low:.2g} to {round(high, 2):.3g} with a {output} output" for output, low, high in ends.itertuples()
    )
    return (
        f"With a sigmoid output, some runs converge at rates from {converged.min():.2g} to "
        f"{converged.max():.3g} and all stall in saturation above that; with a linear one they diverge from "
        f"{linear[linear.status == 'diverged'].learning_rate.min():.2g}. In {len(parted)} of "
        f"{len(bounded):,} bounded runs the twins end more than {PARTED:g} apart, by up to "
        f"{parted.drift.max():.2g}, although the two gradients at the same weights never differ by more than "
        f"{upper_bound(parted.discrepancy.max())}. That happens at rates of {' and '.join(ranges)}, where "
        "descent amplifies rounding. So drift is no evidence of a wrong gradient."
    )


if __name__ == "__main__":
    study.main(run, "learning_rate")
