"""How large is the sources' fault of updating a layer too early, and does it change what is learned?"""

from importlib.util import find_spec
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import study
from scipy import stats

import harness

FAULTS = ("update-first", "update-first-recompute")
LIMITS = (
    "Two hidden layers of 32 sigmoid units, a softmax output, batches of 16, 2,000 steps and one held-out "
    "fifth. The intervals are paired 95% t intervals over seeds, not corrected for their number. The "
    "digits are E. Alpaydin and C. Kaynak's, as bundled with scikit-learn."
)


def datasets() -> dict[str, dict[str, Any]]:
    found: dict[str, dict[str, Any]] = {"clouds": {"problem": "classification"}}
    if find_spec("sklearn"):
        from sklearn.datasets import load_digits

        found["digits"] = {"data": load_digits(return_X_y=True)}
    return found


def run(out: Path, quick: bool) -> None:
    rows = []
    for fault, depth, lr, seed in product(
        FAULTS, (1, 4) if quick else (1, 2, 4, 8), np.logspace(-8, 0, 9), range(2 if quick else 10)
    ):
        result = harness.compare(hidden=[5] * depth, manual=fault, lr=lr, seed=seed)
        rows.append((fault, depth, lr, seed, result.layers[0].relative_discrepancy, result.verdict))
    sizes = pd.DataFrame(
        rows, columns=["procedure", "depth", "learning_rate", "seed", "relative_error", "verdict"]
    )
    sizes.to_csv(out / "size.csv", index=False)

    sweeps = []
    for (name, source), manual in product(datasets().items(), ("chain", *FAULTS[: 1 if quick else 2])):
        runs = harness.sweep(
            **source,
            manual=manual,
            widths=32,
            depths=2,
            lrs=[0.1, 1] if quick else [0.01, 0.03, 0.1, 0.2, 0.3, 0.5, 1],
            seeds=3 if quick else 20,
            steps=300 if quick else 2_000,
            records=2,
            batch_size=16,
            loss="categorical-cross-entropy",
            holdout=0.2,
        ).runs
        sweeps.append(
            runs.assign(data=name, procedure=manual)[
                ["data", "procedure", "learning_rate", "seed", "holdout_accuracy"]
            ]
        )
    learned = pd.concat(sweeps)
    learned.to_csv(out / "learning.csv", index=False)
    effect = effects(learned)
    effect.to_csv(out / "effects.csv", index=False)

    with harness.figure(out / "update_order", 1, 2, height=3) as (left, right):
        shown = sizes[sizes.procedure == FAULTS[0]].astype({"depth": str})
        study.median_and_range(left, shown, "learning_rate", "relative_error", hue="depth", markersize=3)
        left.set(title=f"(a) update-first: slope {slopes(sizes).median():.2f}", xscale="log", yscale="log")
        left.set(xlabel="Learning rate", ylabel="Relative error of layer 1's gradient")
        for (fault, data), part in effect.groupby(["procedure", "data"]):
            style = {
                "color": "0.1" if data == "digits" else "C4",
                "fmt": "o-" if fault == FAULTS[0] else "x:",
            }
            right.errorbar(
                part.learning_rate,
                part.points,
                part.margin,
                markersize=4,
                linewidth=1,
                label=f"{data}, {fault}",
                **style,
            )
        right.set(title="(b) Effect on held-out accuracy", xlabel="Learning rate", xscale="log")
        right.set(ylabel="Points against the true chain (95% interval)")
        right.legend(loc="lower left", fontsize=7)


def slopes(sizes: pd.DataFrame) -> pd.Series:
    small = sizes[sizes.learning_rate <= 0.01].groupby(["procedure", "depth", "seed"])
    return pd.Series(
        {
            key: np.polyfit(np.log(rows.learning_rate), np.log(rows.relative_error), 1)[0]
            for key, rows in small
        }
    )


def effects(learned: pd.DataFrame) -> pd.DataFrame:
    paired = 100 * learned.pivot(
        index=["data", "learning_rate", "seed"], columns="procedure", values="holdout_accuracy"
    )
    gains = (
        paired.drop(columns="chain")
        .sub(paired.chain, axis=0)
        .stack()
        .groupby(["procedure", "data", "learning_rate"])
    )
    return pd.DataFrame(
        {"points": gains.mean(), "margin": stats.t.ppf(0.975, gains.count() - 1) * gains.sem()}
    ).reset_index()


def finding(out: Path) -> str:
    sizes, effect = pd.read_csv(out / "size.csv"), pd.read_csv(out / "effects.csv")
    slope, at_tenth = (
        slopes(sizes),
        sizes[np.isclose(sizes.learning_rate, 0.1)].groupby("depth").relative_error.median(),
    )
    small, largest = effect[effect.learning_rate <= 0.1], effect.loc[effect.points.abs().idxmax()]
    unclear = (small.points.abs() <= small.margin).sum()
    return (
        f"The error is proportional to the learning rate, with a log-log slope of {slope.median():.3f} "
        f"({slope.min():.3f} to {slope.max():.3f}); at rate 0.1 it is {at_tenth.iloc[0]:.1%} of the first "
        f"layer's gradient at depth {at_tenth.index[0]} and {at_tenth.iloc[-1]:.1%} at depth "
        f"{at_tenth.index[-1]}. Up to rate 0.1 the effect on held-out accuracy is at most "
        f"{small.points.abs().max():.1f} points, and in {unclear} of {len(small)} settings it cannot be "
        "told from zero. At higher rates the fault wrecks training that the true chain completes: "
        f"{largest.points:+.0f} ± {largest.margin:.0f} points for `{largest.procedure}` on the "
        f"{largest.data} at rate {largest.learning_rate:g}."
    )


if __name__ == "__main__":
    study.main(run, "update_order")
