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
from other_checkers import AT_DEFAULTS, CHECKERS, RELATIVE, SCIPY_PASS_MARK

import harness
from harness.text import upper_bound

X, Y = np.array([[0.1, 0.4, 4.1]]), np.array([[0.2]])
FAULTS = {"none": 0.0, "1e-10": 1e-10, "1e-7": 1e-7, "1e-4": 1e-4, "10%": 0.1, "sign": -2.0}
ROUNDED_AWAY = ("1e-10", "1e-7")  # in float32
LIMITS = (
    "Sigmoid networks of width 4 at Glorot weights, on one example, with the first layer's gradient scaled "
    "by 1 + the fault. The harness and `allclose` compare with `jax.grad`; the other three use finite "
    f"differences. `check_grad` has no pass mark, so {SCIPY_PASS_MARK:g} is used. PyTorch and SciPy expect "
    "float64; float32 shows what happens if that is overlooked. Its two smallest faults would be lost in "
    "rounding, and are left out."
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
                if dtype == "float32" and name in ROUNDED_AWAY:
                    continue
                weights = [
                    w.astype(dtype)
                    for w in harness.initial_weights([3, *[4] * depth, 1], seed=seed, bias=False)
                ]
                flat, unravel = ravel_pytree(weights)
                loss = loss or jax.jit(partial(loss_of, unravel))
                gradient = np.concatenate(
                    [g.ravel() for g in faulty(size, weights, X.astype(dtype), Y.astype(dtype))]
                )
                ours = harness.compare(partial(faulty, size), init=weights, dtype=dtype)
                verdicts = {"this harness": ours.verdict}
                verdicts |= {
                    k: "correct" if passes(loss, gradient, np.array(flat)) else "wrong"
                    for k, passes in CHECKERS.items()
                }
                case = (dtype, depth, name, seed, ours.layers[0].gradient_size)
                rows += [(checker, *case, verdict) for checker, verdict in verdicts.items()]
    columns = ["checker", "dtype", "depth", "fault", "seed", "gradient_size", "verdict"]
    table = pd.DataFrame(rows, columns=columns)
    table.to_csv(out / "verdicts.csv", index=False, float_format="%.3g")
    draw(out, table)


def draw(out: Path, table: pd.DataFrame) -> None:
    layout: dict[str, Any] = {"height": 3.9, "sharex": True, "sharey": "row", "height_ratios": [6, 4]}
    with harness.figure(out / "checkers", 2, len(CHECKERS) + 1, **layout) as axes:
        for ax, ((dtype, checker), part) in zip(
            axes, mistakes(table).groupby(["dtype", "checker"], sort=False), strict=True
        ):
            share = 100 * part.pivot_table("mistake", "fault", "depth", sort=False)
            if rejects_all := (part.verdict == "wrong").all():
                share.iloc[1:] = np.nan
            sns.heatmap(
                share,
                vmin=0,
                vmax=100,
                cmap=sns.light_palette(sns.color_palette()[3], as_cmap=True),
                annot=True,
                fmt=".0f",
                annot_kws={"size": 5.5},
                cbar=False,
                linewidths=0.5,
                xticklabels=True,
                yticklabels=True,
                ax=ax,
            )
            if rejects_all:
                ax.text(
                    0.5,
                    0.4,
                    "rejects every\ngradient",
                    ha="center",
                    va="center",
                    size=7,
                    transform=ax.transAxes,
                )
            ax.axhline(1, color="black", linewidth=1)
            ax.set(
                title=checker.replace(" ", "\n") if dtype == "float64" else "",
                xlabel="Hidden layers",
                ylabel=f"Fault, {dtype}",
            )
            ax.tick_params(rotation=0, length=0)
            ax.label_outer()
        axes[0].figure.suptitle(
            "% of seeds misjudged: false alarms above the line, missed faults in layer 1 below it", size=9
        )


def mistakes(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(mistake=(table.verdict == "wrong") == (table.fault == "none"))


def finding(out: Path) -> str:
    table = mistakes(pd.read_csv(out / "verdicts.csv"))
    faults = table.query("dtype == 'float64' and fault != 'none'")
    usual = faults[faults.checker.isin(list(AT_DEFAULTS))]
    signs = usual[(usual.fault == "sign") & (usual.depth == usual.depth.max())]
    gross = usual[usual.fault.isin(["10%", "sign"])].groupby("checker").mistake.mean()
    relative = faults[(faults.checker == RELATIVE) & ~faults.fault.isin(ROUNDED_AWAY)]
    alarms = table[table.fault == "none"].groupby(["dtype", "checker"]).mistake.mean()
    alarmed = (
        f"{checker} rejects {share:.0%} in {dtype}" for (dtype, checker), share in alarms[alarms > 0].items()
    )
    return (
        "At their default tolerances, the usual checkers pass any gradient that has vanished. With "
        f"{signs.depth.max()} sigmoid layers the first one's is at most "
        f"{upper_bound(signs.gradient_size.max())}, and they accept it with the wrong sign in "
        f"{signs.mistake.sum()} of {len(signs)} trials. In float64 they miss {gross.min():.0%} to "
        f"{gross.max():.0%} of the faults of 10% or of sign. This harness misses "
        f"{faults[faults.checker == 'this harness'].mistake.mean():.0%} of the faults of all sizes. With "
        f"`atol=0`, `allclose` misses {relative.mistake.mean():.0%} of those from 1e-4 up, so what the "
        "harness adds here is that there is no tolerance to choose. Of the right gradients, "
        f"{', '.join(alarmed) or 'none is rejected'}; there is no other false alarm."
    )


if __name__ == "__main__":
    study.main(run, "checkers")
