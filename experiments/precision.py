"""Against the referee, where do a manual gradient and `jax.grad` agree and both err?"""

from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import study

import harness
from harness.text import upper_bound

LIMITS = (
    "The tutorial's 3-5-1 network, with its output weights scaled to set the output's sum. Errors are the "
    "worst layer's."
)
PAIRS = {"stable": "This chain and the stable sigmoid", "stock": "Textbook s(1 - s) and jax.nn.sigmoid"}


def textbook(weights: list[Any], x: Any, y: Any) -> list[Any]:
    hidden = 1 / (1 + np.exp(-x @ weights[0].T))
    p = 1 / (1 + np.exp(-hidden @ weights[1].T))
    delta = 2 * (p - y) * p * (1 - p)
    return [(delta @ weights[1] * hidden * (1 - hidden)).T @ x, delta.T @ hidden]


def run(out: Path, quick: bool) -> None:
    rows = []
    for dtype, sigmoid, z, seed in product(
        ("float64", "float32"), PAIRS, range(2, 45, 8 if quick else 2), range(1 if quick else 8)
    ):
        first, last = harness.initial_weights([3, 5, 1], init="uniform", seed=seed, bias=False)
        hidden = harness.predict([first], [[0.1, 0.4, 4.1]])
        weights = [first, last * (z + seed / 100) / (hidden @ last.T)]
        result = harness.compare(
            textbook if sigmoid == "stock" else None, init=weights, dtype=dtype, sigmoid=sigmoid, referee=True
        )
        assert result.referee is not None
        errors = np.max(
            [(layer.manual_error, layer.autodiff_error) for layer in result.referee.layers], axis=0
        )
        rows.append(
            (dtype, sigmoid, z, seed, *errors, result.table.relative_discrepancy.max(), result.verdict)
        )
    table = pd.DataFrame(
        rows,
        columns=["dtype", "sigmoid", "z", "seed", "manual_error", "autodiff_error", "discrepancy", "verdict"],
    )
    table.to_csv(out / "errors.csv", index=False)

    lines = {
        "manual_error": {"label": "manual against the referee", "color": "C0", "linewidth": 3},
        "autodiff_error": {"label": "jax.grad against the referee", "color": "C1", "linestyle": "--"},
        "discrepancy": {"label": "manual against jax.grad", "color": "0.2", "linewidth": 0.8},
    }
    with harness.figure(out / "precision", 2, 2, height=4.6, sharex=True, sharey=True) as axes:
        table[list(lines)] = harness.log_scale(axes, table[list(lines)])
        for ax, ((dtype, sigmoid), part) in zip(
            axes, table.groupby(["dtype", "sigmoid"], sort=False), strict=True
        ):
            for column, style in lines.items():
                study.median_and_range(ax, part, "z", column, marker=None, legend=False, **style)  # type: ignore[arg-type]
            ax.set(
                title=f"{PAIRS[sigmoid]}, {dtype}",
                xlabel="Sum at the output unit, z",
                ylabel="Relative error",
            )
        axes[0].figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)


def finding(out: Path) -> str:
    table = pd.read_csv(out / "errors.csv")
    stock, stable = (table[table.sigmoid == sigmoid] for sigmoid in ("stock", "stable"))
    empty = stock[(stock.discrepancy < 1e-5) & (stock[["manual_error", "autodiff_error"]].min(axis=1) > 1e-2)]
    start, worst = (
        empty.groupby("dtype").z.min(),
        stable.groupby("dtype")[["manual_error", "autodiff_error"]].max().max(axis=1),
    )
    accurate = stable.merge(empty[["dtype", "z", "seed"]])
    return (
        "Textbook code and `jax.nn.sigmoid` agree with each other while both are over 1% from the truth, "
        f"from a sum of {start['float64']} in float64 and {start['float32']} in float32. The harness calls "
        f"{(empty.verdict == 'correct').sum()} of those {len(empty)} empty agreements `correct`. But nor "
        f"can it confirm an accurate pair there, of which {(accurate.verdict == 'inconclusive').sum()} are "
        "`inconclusive`: only the referee tells the two apart. The harness's own "
        f"chain and stable sigmoid stay within {upper_bound(worst['float64'])} of the referee in float64 "
        f"and {upper_bound(worst['float32'])} in float32. Bands span all seeds."
    )


if __name__ == "__main__":
    study.main(run, "precision")
