"""From 1 to 256 hidden neurons, where does the uniform [0, 1) initialisation stall, and Glorot not?"""

from pathlib import Path

import pandas as pd
import seaborn as sns
import study

import harness
from harness.text import upper_bound

LIMITS = (
    "The tutorial's one example, one hidden layer, no biases, learning rate 0.1 and 20,000 steps. A "
    "stalled run might escape if given far longer."
)


def run(out: Path, quick: bool) -> None:
    widths = [4, 64] if quick else [2**power for power in range(9)]
    seeds, sweeps = 3 if quick else 20, []
    for init in ("glorot", "uniform"):
        results = harness.sweep(
            widths=widths, depths=1, lrs=0.1, seeds=seeds, steps=20_000, init=init, bias=False
        )
        start = results.history.query("step == 0")[["width", "seed", "gradient_norm"]]
        sweeps.append(results.runs.merge(start).assign(init=init))
    runs = pd.concat(sweeps, ignore_index=True)
    runs.to_csv(out / "runs.csv", index=False)

    with harness.figure(out / "width", 1, 3) as axes:
        shares = runs.assign(converged=100 * (runs.status == "converged"))
        sns.lineplot(shares, x="width", y="converged", hue="init", marker="o", errorbar=None, ax=axes[0])
        axes[0].set(title="(a) Convergence", ylabel=f"Converged, % of {seeds} seeds")
        axes[0].legend(title=None, loc="lower left")
        study.median_and_range(axes[1], runs, "width", "gradient_norm", hue="init", legend=False)
        axes[1].set(title="(b) Saturation", ylabel="Initial gradient norm", yscale="log")
        study.median_and_range(axes[2], runs, "width", "relative_discrepancy", hue="init", legend=False)
        axes[2].axhline(2.0**-52, color="0.3", linestyle=":", label="machine epsilon")
        axes[2].set(title="(c) Agreement with jax.grad", ylabel="Relative discrepancy", yscale="log")
        axes[2].margins(y=0.12)  # room for the legend
        axes[2].legend(loc="upper left")
        for ax in axes:
            study.doubling_axis(ax, widths[:: 1 if quick else 2], "Hidden neurons")


def finding(out: Path) -> str:
    runs = pd.read_csv(out / "runs.csv")
    glorot, uniform = (runs[runs.init == init] for init in ("glorot", "uniform"))
    share = (uniform.status == "converged").groupby(uniform.width).mean()
    widest = uniform[uniform.width == uniform.width.max()]
    return (
        f"With uniform weights every seed converges up to width {share[share == 1].index.max()}, and none "
        f"from width {share[share == 0].index.min()}: positive weights add up and saturate the output, to a "
        f"median gradient of {widest.gradient_norm.median():.0e} at width {widest.width.max()}. With Glorot "
        f"weights {(glorot.status == 'converged').sum()} of {len(glorot)} runs converge. The chain is "
        f"within {upper_bound(runs.relative_discrepancy.max())} of `jax.grad` in every run, stalled or "
        "not, as a share of each layer's largest gradient during the run. Bands span all seeds."
    )


if __name__ == "__main__":
    study.main(run, "width")
