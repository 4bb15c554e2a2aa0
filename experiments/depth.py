"""From 1 to 32 hidden layers, how fast does the gradient vanish, and do the two sides still agree?"""

from pathlib import Path

import numpy as np
import pandas as pd
import seaborn as sns
import study

import harness
from harness.text import upper_bound

# Michael Nielsen, Neural Networks and Deep Learning, chapter 5: bias gradients of four hidden layers.
NIELSEN_FACTOR = (0.2851 / 0.00298) ** (1 / 3)
LIMITS = (
    "XOR, 30 sigmoid units a layer, Glorot weights, learning rate 1 and 10,000 steps. Nielsen measured bias "
    "gradients of four layers on MNIST, so only the trend is comparable."
)


def run(out: Path, quick: bool) -> None:
    depths = [1, 6] if quick else [1, 2, 3, 4, 6, 8, 16, 32]
    seeds = 2 if quick else 8
    results = harness.sweep(problem="xor", widths=30, depths=depths, lrs=1, seeds=seeds, steps=10_000)
    runs, layers = results.runs, results.read("layers", ["depth", "seed", "layer", "gradient_norm"], step=0)
    runs.to_csv(out / "runs.csv", index=False)
    layers.to_csv(out / "layers.csv", index=False)

    with harness.figure(out / "depth", 1, 3, width_ratios=[1.4, 1, 1]) as axes:
        shown = layers[layers.depth.isin(depths[-3:])].astype({"depth": str})
        study.median_and_range(axes[0], shown, "layer", "gradient_norm", hue="depth", marker=None)
        below = np.arange(depths[-1] + 1)
        top = layers[layers.layer == depths[-1] + 1].gradient_norm.median()
        axes[0].plot(
            depths[-1] + 1 - below,
            top * NIELSEN_FACTOR ** -below.astype(float),
            "k:",
            label="Nielsen, extended",
        )
        axes[0].set(
            title="(a) The gradient vanishes",
            xlabel="Layer, from the input",
            ylabel="Initial gradient norm",
            yscale="log",
        )
        handles, labels = axes[0].get_legend_handles_labels()
        axes[0].legend(
            handles,
            [f"depth {name}" if name.isdigit() else name for name in labels],
            loc="lower right",
            fontsize=7,
        )
        sns.lineplot(
            runs.assign(done=100 * (runs.status == "converged")),
            x="depth",
            y="done",
            marker="o",
            errorbar=None,
            color="0.2",
            ax=axes[1],
        )
        axes[1].set(title="(b) Convergence", ylabel=f"Converged, % of {seeds} seeds")
        study.median_and_range(axes[2], runs, "depth", "relative_discrepancy", color="0.2")
        axes[2].set(title="(c) Agreement", ylabel="Relative discrepancy", yscale="log")
        for ax in axes[1:]:
            study.doubling_axis(ax, [d for d in depths if quick or d.bit_count() == 1], "Hidden layers")


def factors(layers: pd.DataFrame) -> pd.Series:
    """For each seed, how much smaller the deepest network's gradient is one hidden layer further down."""
    hidden = layers[(layers.depth == layers.depth.max()) & layers.layer.between(2, layers.depth.max())]
    return pd.Series(
        {
            seed: np.exp(np.polyfit(rows.layer, np.log(rows.gradient_norm), 1)[0])
            for seed, rows in hidden.groupby("seed")
        }
    )


def finding(out: Path) -> str:
    runs, factor = pd.read_csv(out / "runs.csv"), factors(pd.read_csv(out / "layers.csv"))
    share = (runs.status == "converged").groupby(runs.depth).mean()
    return (
        f"The gradient shrinks by a factor of {factor.median():.1f} per layer ({factor.min():.1f} to "
        f"{factor.max():.1f} over seeds), beside Nielsen's {NIELSEN_FACTOR:.1f}. Every seed converges up to "
        f"depth {share[share == 1].index.max()}, and none from depth {share[share == 0].index.min()}. The "
        f"verdict is `correct` in {(runs.verdict == 'correct').sum()} of {len(runs)} runs, and the "
        f"discrepancy is at most {upper_bound(runs.relative_discrepancy.max())} of each layer's largest "
        "gradient. Bands span all seeds."
    )


if __name__ == "__main__":
    study.main(run, "depth")
