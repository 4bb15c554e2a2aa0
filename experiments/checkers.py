"""How often do this harness and the usual checkers reject right gradients, or pass wrong ones?"""

from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import jax
import numpy as np
import pandas as pd
import seaborn as sns
import study
from jax.flatten_util import ravel_pytree
from other_checkers import CHECKERS, SCIPY_PASS_MARK

import harness

X, Y = np.array([[0.1, 0.4, 4.1]]), np.array([[0.2]])
FAULTS = {"none": 0.0, "1e-10": 1e-10, "1e-7": 1e-7, "1e-4": 1e-4, "10%": 0.1, "sign": -2.0}
LIMITS = (
    "Sigmoid networks of width 4 at Glorot weights, with the first layer's gradient scaled by 1 + the "
    f"fault. `check_grad` has no pass mark, so {SCIPY_PASS_MARK:g} is used. PyTorch and SciPy expect "
    "float64; float32 shows what happens if that is overlooked. In float32, faults near 1e-7 are below "
    "rounding for any checker."
)


def faulty(size: float, weights: list[Any], x: Any, y: Any) -> list[Any]:
    first, *rest = harness.loss_and_gradient(weights, x, y, dtype=str(x.dtype))[1]
    return [first * (1 + size), *rest]


def loss_of(unravel: Any, flat: Any) -> Any:
    a: Any = X.astype(flat.dtype)
    for weight in unravel(flat):
        a = jax.nn.sigmoid(a @ weight.T)
    return ((a - Y.astype(flat.dtype)) ** 2).sum()


def run(out: Path, quick: bool) -> None:
    rows = []
    for dtype, depth in product(("float64", "float32"), (1, 8) if quick else (1, 2, 4, 8, 16)):
        with jax.enable_x64(dtype == "float64"):
            loss = None
            for seed, (name, size) in product(range(1 if quick else 10), FAULTS.items()):
                weights = [
                    w.astype(dtype)
                    for w in harness.initial_weights([3, *[4] * depth, 1], seed=seed, bias=False)
                ]
                flat, unravel = ravel_pytree(weights)
                loss = loss or jax.jit(partial(loss_of, unravel))
                gradient = np.concatenate(
                    [g.ravel() for g in faulty(size, weights, X.astype(dtype), Y.astype(dtype))]
                )
                verdicts = {
                    "this harness": harness.compare(partial(faulty, size), init=weights, dtype=dtype).verdict
                }
                verdicts |= {
                    k: "correct" if passes(loss, gradient, np.array(flat)) else "wrong"
                    for k, passes in CHECKERS.items()
                }
                rows += [
                    (checker, dtype, depth, name, seed, verdict) for checker, verdict in verdicts.items()
                ]
    table = pd.DataFrame(rows, columns=["checker", "dtype", "depth", "fault", "seed", "verdict"])
    table.to_csv(out / "verdicts.csv", index=False)

    with harness.figure(out / "checkers", 2, len(CHECKERS) + 1, height=4.2, sharex=True, sharey=True) as axes:
        for ax, ((dtype, checker), part) in zip(
            axes, mistakes(table).groupby(["dtype", "checker"], sort=False), strict=True
        ):
            share = 100 * part.pivot_table("mistake", "fault", "depth").reindex(list(FAULTS))
            colours = sns.light_palette(sns.color_palette()[3], as_cmap=True)
            sns.heatmap(
                share,
                vmin=0,
                vmax=100,
                cmap=colours,
                annot=True,
                fmt=".0f",
                annot_kws={"size": 6},
                cbar=False,
                linewidths=0.5,
                yticklabels=True,
                ax=ax,
            )
            ax.axhline(1, color="black", linewidth=1)
            ax.set(
                title=checker if dtype == "float64" else "",
                xlabel="Hidden layers",
                ylabel=f"Fault in layer 1, {dtype}",
            )
            ax.tick_params(axis="y", rotation=0)
            ax.label_outer()
        axes[0].figure.suptitle(
            "% of seeds misjudged: false alarms above the line, missed faults below it", size=9
        )


def mistakes(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(mistake=(table.verdict == "wrong") == (table.fault == "none"))


def finding(out: Path) -> str:
    table = mistakes(pd.read_csv(out / "verdicts.csv"))
    ours, double = table.checker == "this harness", table.dtype == "float64"
    missed = table[double & (table.fault != "none")].groupby("checker").mistake.mean()
    alarms = table[~double & (table.fault == "none")].groupby("checker").mistake.mean()
    signs = table[double & ~ours & (table.fault == "sign") & (table.depth == table.depth.max())]
    others = missed.drop("this harness")
    return (
        f"In float64 this harness misses {missed['this harness']:.0%} of the faults, and the other checkers "
        f"{others.min():.0%} to {others.max():.0%}. With {signs.depth.max()} hidden layers they pass a "
        f"first-layer gradient of the wrong sign in {signs.mistake.sum()} of {len(signs)} trials. In "
        f"float32 they reject up to {alarms.drop('this harness').max():.0%} of right gradients, and this "
        f"harness {alarms['this harness']:.0%}."
    )


if __name__ == "__main__":
    study.main(run, "checkers")
