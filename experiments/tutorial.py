"""Are the tutorial's two versions identical, and what does the deep class do from zero weights?"""

from pathlib import Path

import numpy as np
import pandas as pd
import seaborn as sns
import study

import harness
from harness.text import upper_bound

TARGET = 0.2
LIMITS = (
    "One draw of the tutorial's weights, `numpy.random.seed(0)`. The deep class is given XOR, since it "
    "comes with no data; its bands span all seeds."
)


def run(out: Path, quick: bool) -> None:
    curves = []
    for width in (5, 8):
        draw = np.random.RandomState(0).rand
        weights = [draw(width, 3), draw(1, width)]
        for manual in ("chain", "update-first"):
            results = harness.sweep(
                init=weights, manual=manual, lrs=0.001, seeds=1, steps=8_000 if quick else 80_000, records=300
            )
            curves.append(results.history.assign(network=f"3-{width}-1", procedure=manual))
    table = pd.concat(curves).rename(columns={"loss_manual": "error"})[
        ["network", "procedure", "step", "error"]
    ]
    table["prediction"] = TARGET + np.sqrt(table.error)  # it falls towards the target from above
    table.to_csv(out / "training.csv", index=False)

    deep = []
    for init in ("zeros", "normal"):
        results = harness.sweep(
            problem="xor", widths=4, depths=2, lrs=0.9, seeds=8, steps=20_000, init=init, bias=False,
            batch_size=1, loss="half-squared", manual="update-first-recompute",
        )  # fmt: skip
        spread = {seed: np.ptp(results.weights(4, 2, 0.9, seed)[0], axis=0).max() for seed in range(8)}
        deep.append(results.history.assign(init=init, final_unit_spread=results.history.seed.map(spread)))
    zeros = pd.concat(deep, ignore_index=True)[["init", "seed", "step", "loss_manual", "final_unit_spread"]]
    zeros.to_csv(out / "deep_class.csv", index=False)

    with harness.figure(out / "tutorial", 2, 2, height=4.8) as axes:
        unrolled = table[table.procedure == "chain"]
        sns.lineplot(unrolled, x="step", y="prediction", hue="network", ax=axes[0])
        axes[0].axhline(TARGET, color="0.3", linestyle=":")
        axes[0].set(
            title="(a) The prediction reaches the target", xlabel="Step", ylabel="Prediction", ylim=(0, 1)
        )
        sns.lineplot(unrolled, x="step", y="error", hue="network", legend=False, ax=axes[1])
        axes[1].set(
            title="(b) The error falls exponentially", xlabel="Step", ylabel="Squared error", yscale="log"
        )
        sns.lineplot(
            gaps(table).query("step > 0"), x="step", y="gap", hue="network", legend=False, ax=axes[2]
        )
        axes[2].set(
            title="(c) The two versions are not identical",
            xlabel="Step",
            ylabel="Gap in the prediction",
        )
        axes[2].set(xscale="log", yscale="log")
        study.median_and_range(
            axes[3],
            zeros.query("step > 0"),
            "step",
            "loss_manual",
            hue="init",
            marker=None,
            palette=["C3", "C2"],
        )
        axes[3].set(title="(d) The deep class on XOR", xlabel="Step", ylabel="Loss, over 8 seeds")
        axes[3].set(xscale="log", yscale="log")
        axes[3].legend(title="initial weights")


def gaps(table: pd.DataFrame) -> pd.DataFrame:
    both = table.pivot(index=["network", "step"], columns="procedure", values="prediction")
    return (both["chain"] - both["update-first"]).abs().rename("gap").reset_index()


def finding(out: Path) -> str:
    table, deep = pd.read_csv(out / "training.csv"), pd.read_csv(out / "deep_class.csv")
    worst = gaps(table).query("network == '3-5-1'").nlargest(1, "gap").iloc[0]
    last = deep[deep.step == deep.step.max()].groupby("init")
    loss, spread = last.loss_manual.median(), last.final_unit_spread.max()
    return (
        "The any-width version updates a layer before the error has passed through it, and its 3-5-1 "
        f"predictions are up to {worst.gap:.1e} from the unrolled version's, near step {worst.step:,}. Both "
        "end with a squared error of at most "
        f"{upper_bound(table[table.step == table.step.max()].error.max())}, so no plot "
        "shows the difference. From zero weights the deep class's first-layer units end "
        f"{spread['zeros']:g} apart, acting as one unit, and its median loss on XOR ends at "
        f"{loss['zeros']:.2g}, against {loss['normal']:.2g} from random weights."
    )


if __name__ == "__main__":
    study.main(run, "tutorial")
