"""How large is the fault of updating a layer too early, and does it change what is learned?"""

from importlib.util import find_spec
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
import study
from scipy import stats

import harness

FAULTS = ("update-first", "update-first-recompute")
CELL = ["data", "width", "learning_rate"]
SLIGHT_POINTS, RUINOUS_POINTS = 1, 10
LIMITS = (
    "The error is that of networks of width 5 on the tutorial's one example, with the slope fitted up to "
    "rate 0.01; the band spans all depths and seeds. The accuracy is that of two hidden sigmoid layers and "
    "a softmax output, after 2,000 steps on batches of 16, on one held-out fifth. Other networks fail at "
    "other rates. The clouds are the built-in `classification` problem, which is easy. The intervals are "
    "paired 95% t intervals over seeds, not corrected for their number. The digits are E. Alpaydin and C. "
    "Kaynak's, as bundled with scikit-learn."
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
            widths=32 if quick else [16, 32],
            depths=2,
            lrs=[0.1, 1] if quick else [0.03, 0.1, 0.3, 0.5, 1, 2],
            seeds=3 if quick else 20,
            steps=300 if quick else 2_000,
            records=2,
            batch_size=16,
            loss="categorical-cross-entropy",
            holdout=0.2,
        ).runs
        sweeps.append(
            runs.assign(data=name, procedure=manual)[["procedure", *CELL, "seed", "holdout_accuracy"]]
        )
    learned = pd.concat(sweeps)
    learned.to_csv(out / "learning.csv", index=False)
    effect = effects(learned)
    effect.to_csv(out / "effects.csv", index=False)

    draw(out, sizes, effect)


def draw(out: Path, sizes: pd.DataFrame, effect: pd.DataFrame) -> None:
    shown, effect = (table[table.procedure == FAULTS[0]] for table in (sizes, effect))
    with harness.figure(out / "update_order", 1, 2, height=3) as (left, right):
        axes = {"x": "learning_rate", "y": "relative_error"}
        study.median_and_range(left, shown, **axes, color="0.5", linewidth=0, marker=None)
        sns.lineplot(
            shown.astype({"depth": str}), **axes, hue="depth", estimator="median", errorbar=None, ax=left
        )
        left.set(
            title=f"(a) The error of update-first: slope {slopes(sizes).median():.2f}",
            xscale="log",
            yscale="log",
        )
        left.set(xlabel="Learning rate", ylabel="Relative error in layer 1")
        for place, ((data, width), part) in enumerate(effect.groupby(["data", "width"])):
            right.errorbar(
                part.learning_rate * 1.04 ** (place - 1.5),  # side by side
                part.points,
                part.margin,
                fmt="o-" if width == effect.width.max() else "s:",
                color="0.1" if data == "digits" else "C4",
                markersize=3,
                linewidth=1,
                label=f"{data}, width {width}",
            )
        right.set(title="(b) Its effect on held-out accuracy", xlabel="Learning rate", xscale="log")
        right.set_yscale("symlog", linthresh=SLIGHT_POINTS)
        right.set_xticks(rates := effect.learning_rate.unique(), [f"{rate:g}" for rate in rates])
        right.yaxis.set_major_formatter("{x:g}")
        right.minorticks_off()
        right.set(ylabel="Points, with 95% interval", ylim=(-150, SLIGHT_POINTS))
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
    paired = 100 * learned.pivot(index=[*CELL, "seed"], columns="procedure", values="holdout_accuracy")
    gains = paired.drop(columns="chain").sub(paired.chain, axis=0).stack().groupby(["procedure", *CELL])
    return pd.DataFrame(
        {"points": gains.mean(), "margin": stats.t.ppf(0.975, gains.count() - 1) * gains.sem()}
    ).reset_index()


def finding(out: Path) -> str:
    sizes, effect = pd.read_csv(out / "size.csv"), pd.read_csv(out / "effects.csv")
    slope, at_tenth = (
        slopes(sizes),
        sizes[np.isclose(sizes.learning_rate, 0.1)].groupby("depth").relative_error.median(),
    )
    worst = effect.points.abs().groupby(effect.learning_rate).max().cummax()
    slight = effect[effect.learning_rate <= worst[worst < SLIGHT_POINTS].index.max()]
    unclear, largest = (slight.points.abs() <= slight.margin).sum(), effect.loc[effect.points.idxmin()]
    ruined = effect[effect.points < -RUINOUS_POINTS].groupby(["data", "width"]).learning_rate.min()
    onsets = (f"{rate:g} on the {data} at width {width}" for (data, width), rate in ruined.items())
    return (
        f"The error is proportional to the learning rate, with a log-log slope of {slope.median():.3f} "
        f"({slope.min():.3f} to {slope.max():.3f}); at rate 0.1 it is {at_tenth.iloc[0]:.1%} of the first "
        f"layer's gradient at depth {at_tenth.index[0]} and {at_tenth.iloc[-1]:.1%} at depth "
        f"{at_tenth.index[-1]}, as medians. Up to rate {slight.learning_rate.max():g} the effect of either "
        f"faulty procedure on held-out accuracy is at most {slight.points.abs().max():.1f} points, and in "
        f"{unclear} of {len(slight)} settings it cannot be told from zero. The rate from which one costs "
        f"over {RUINOUS_POINTS} points depends on the network: {'; '.join(onsets) or 'here none does'}. The "
        f"worst is {largest.points:+.1f} ± {largest.margin:.1f} points."
    )


if __name__ == "__main__":
    study.main(run, "update_order")
