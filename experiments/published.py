"""Does the chain reproduce the numbers of iamtrask, Matt Mazur and Andrew Ng?"""

from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
import study
from published_numbers import MAZUR, NG_COST, NG_GRADIENT, TRASK

import harness
from harness.text import upper_bound

LIMITS = (
    "Agreement is limited by the digits published. Mazur's error after 10,000 steps is matched after 9,999. "
    'Credit: iamtrask, "A Neural Network in 13 lines of '
    'Python" (2015); Matt Mazur, '
    '"A Step by Step Backpropagation Example" (2015); Andrew Ng\'s machine-learning course, exercise 4.'
)


def trask() -> pd.DataFrame:
    x, y = np.array([[0, 0, 1], [0, 1, 1], [1, 0, 1], [1, 1, 1]]), np.array([[0], [1], [1], [0]])
    rows = []
    for width in (4, 32):
        draw = np.random.RandomState(1).random_sample
        weights = [(2 * draw(shape) - 1).T for shape in ((3, width), (width, 1))]
        rates = {
            4 * rate: rate for hidden, rate in TRASK if hidden == width
        }  # his loss is summed over 4 rows
        for index, steps in enumerate(range(0, 50_001, 10_000)):
            results = harness.sweep(
                data=(x, y),
                scale=False,
                init=weights,
                loss="half-squared",
                lrs=list(rates),
                seeds=1,
                steps=steps,
                records=2,
            )
            for ours, his in rates.items():
                error = abs(harness.predict(results.weights(width, 1, ours, 0), x) - y).mean()
                rows.append((width, his, steps, TRASK[width, his][index], error))
    return pd.DataFrame(rows, columns=["hidden", "learning_rate", "updates", "published", "reproduced"])


def mazur(manual: str) -> list[float]:
    x, y, biases = [[0.05, 0.10]], [[0.01, 0.99]], ([0.35] * 2, [0.60] * 2)  # he never updates the biases
    matrices = [np.array([[0.15, 0.20], [0.25, 0.30]]), np.array([[0.40, 0.45], [0.50, 0.55]])]
    errors: list[float] = []
    first_step: list[float] = []
    for step in range(10_000):
        error, gradient = harness.loss_and_gradient(
            list(zip(matrices, biases, strict=True)), x, y, loss="half-squared", manual=manual, lr=0.5
        )
        matrices = [matrix - 0.5 * slope for matrix, (slope, _) in zip(matrices, gradient, strict=True)]
        errors.append(error)
        first_step = first_step if step else [*matrices[0].ravel(), *matrices[1][0]]
    return [
        errors[0],
        *first_step,
        errors[1],
        errors[9_999],
        *harness.predict(list(zip(matrices, biases, strict=True)), x)[0],
    ]


def ng() -> pd.DataFrame:
    numbers = np.arange(1, 19) / 10  # filled by column, the bias first
    weights: list[Any] = [
        (m[:, 1:], m[:, 0]) for m in (numbers[:6].reshape(3, 2).T, numbers[6:].reshape(3, 4).T)
    ]
    x, y = np.cos([[1, 2], [3, 4], [5, 6]]), np.eye(4)[[3, 1, 2]]
    cost, gradient = harness.loss_and_gradient(weights, x, y, loss="binary-cross-entropy", l2=4 / 3)
    unrolled = np.concatenate([np.column_stack([bias, weight]).ravel("F") for weight, bias in gradient])
    names = ["cost", *(f"gradient {number}" for number in range(1, 19))]
    return pd.DataFrame(
        {"quantity": names, "published": [NG_COST, *NG_GRADIENT], "reproduced": [cost, *unrolled]}
    )


def run(out: Path, quick: bool) -> None:
    grid = trask()
    steps = pd.DataFrame({"quantity": list(MAZUR), "published": list(MAZUR.values())})
    steps["last_digit"] = [10.0 ** int(Decimal(repr(value)).as_tuple().exponent) for value in MAZUR.values()]
    steps = steps.assign(**{manual: mazur(manual) for manual in ("chain", "update-first")})
    for name, table in {"iamtrask": grid, "mazur": steps, "ng": ng()}.items():
        table.to_csv(out / f"{name}.csv", index=False)

    with harness.figure(out / "published", 1, 2, height=3.1) as (left, right):
        last = grid[grid.updates == 50_000].astype({"hidden": str})
        sns.lineplot(last, x="learning_rate", y="reproduced", hue="hidden", ax=left)
        left.plot(last.learning_rate, last.published, "ko", fillstyle="none", label="published")
        left.set(
            title="(a) iamtrask, reproduced",
            xlabel="Learning rate",
            ylabel="Mean absolute error after 50,000 steps",
            xscale="log",
            yscale="log",
        )
        left.legend(
            left.get_legend_handles_labels()[0], ["4 units", "32 units", "published"], loc="lower left"
        )
        for manual, marker, colour in (("chain", "o", "C2"), ("update-first", "x", "C3")):
            right.plot(
                abs(steps[manual] - steps.published) / steps.last_digit,
                steps.quantity,
                marker,
                color=colour,
                label=manual,
            )
        right.axvspan(1e-3, 1, color="0.92", zorder=0, label="matches")
        right.set(
            title="(b) Mazur mixes two procedures",
            xlabel="Gap, in last published digits",
            xscale="log",
            xlim=(1e-2, 1e5),
        )
        right.invert_yaxis()
        right.figure.legend(*right.get_legend_handles_labels(), loc="outside lower right", ncols=3)


def finding(out: Path) -> str:
    grid, steps, case = (pd.read_csv(out / f"{name}.csv") for name in ("iamtrask", "mazur", "ng"))
    gap = (
        abs(grid.reproduced / grid.published - 1)
        .groupby([grid.hidden, grid.learning_rate])
        .max()
        .sort_values()
    )
    near = {
        manual: abs(steps[manual] - steps.published) <= steps.last_digit
        for manual in ("chain", "update-first")
    }
    return (
        f"Of iamtrask's {len(gap)} runs, {len(gap) - 1} are reproduced to {upper_bound(gap.iloc[-2])}, "
        f"and the chaotic one (width {gap.index[-1][0]}, rate {gap.index[-1][1]:g}) to {gap.iloc[-1]:.1%}. "
        "Of Mazur's "
        f"{len(steps)} numbers, {(near['chain'] & ~near['update-first']).sum()} match only the true "
        f"chain and {(near['update-first'] & ~near['chain']).sum()} only `update-first`, so the post mixes "
        "the two. Ng's cost and gradient are reproduced to "
        f"{upper_bound(abs(case.reproduced - case.published).max())}."
    )


if __name__ == "__main__":
    study.main(run, "published")
