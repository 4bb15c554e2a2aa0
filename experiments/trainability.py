"""Over learning rate and initial scale, where does a network train, and where do its twins part?"""

from pathlib import Path

import numpy as np
import pandas as pd
import study
from matplotlib.colors import ListedColormap, LogNorm
from matplotlib.patches import Patch

import harness
from harness.text import upper_bound

SHADES = {"descending": "#f3dfae", "stalled": "0.8", "diverged": "C3"}
PARTED = 1e-6
LIMITS = (
    "XOR, a 2-4-1 sigmoid network and 2,000 steps, from one draw of the weights. Another seed moves the "
    "boundaries."
)


def run(out: Path, quick: bool) -> None:
    side = 12 if quick else 128
    rates, scales = np.logspace(-1, 3, side), np.logspace(-1.5, 1.5, side)
    sweeps = (
        harness.sweep(
            problem="xor",
            widths=4,
            depths=1,
            lrs=rates,
            seeds=1,
            steps=2_000,
            records=8,
            init_scale=scale,
            progress=False,
        ).runs.assign(init_scale=scale)
        for scale in scales
    )
    runs = pd.concat(sweeps)[
        ["learning_rate", "init_scale", "status", "verdict", "steps_to_converge", "discrepancy", "drift"]
    ]
    runs.to_csv(out / "runs.csv", index=False, float_format="%.5g")

    def grid(values: pd.Series) -> np.ndarray:
        return values.to_numpy(float, na_value=np.nan).reshape(side, side)

    with harness.figure(out / "trainability", 1, 2, height=3.3, sharey=True) as (left, right):
        for status, shade in SHADES.items():
            mask = grid((runs.status == status).astype(float).replace(0, np.nan))
            left.pcolormesh(rates, scales, mask, cmap=ListedColormap([shade]), rasterized=True)
        steps = grid(runs.steps_to_converge.where(runs.status == "converged"))
        usual = LogNorm(np.nanpercentile(steps, 1))  # a few runs jump to the target at once
        left.figure.colorbar(
            left.pcolormesh(rates, scales, steps, norm=usual, cmap="mako", rasterized=True),
            label="Steps to converge",
            extend="min",
        )
        handles = [
            Patch(color=shade, label=status)
            for status, shade in SHADES.items()
            if (runs.status == status).any()
        ]
        left.figure.legend(handles=handles, loc="outside lower left", ncols=3)
        drift = right.pcolormesh(
            rates,
            scales,
            grid(runs.drift.clip(1e-16, 1)),
            norm=LogNorm(1e-16, 1),
            cmap="rocket_r",
            rasterized=True,
        )
        right.figure.colorbar(drift, label="Drift between the twins' weights", extend="both")
        left.set(title=f"(a) Outcome of {len(runs):,} runs", ylabel="Initial weights, times Glorot's")
        right.set(title="(b) Where two correct twins part")
        for ax in (left, right):
            ax.set(xscale="log", yscale="log", xlabel="Learning rate")


def finding(out: Path) -> str:
    runs = pd.read_csv(out / "runs.csv")
    converged, parted = runs[runs.status == "converged"], runs[runs.drift > PARTED]
    low, high = parted.learning_rate.quantile([0.05, 0.95])
    return (
        f"Of {len(runs):,} runs, {len(converged) / len(runs):.0%} converge, with a median rate of "
        f"{converged.learning_rate.median():.2g}. The twins end more than {PARTED:g} apart in "
        f"{len(parted) / len(runs):.1%}, nine in ten of them at rates from {low:.0f} to {high:.0f}, along "
        "the high-rate edge of the trainable region. There too the two gradients at the same weights are "
        f"within {upper_bound(parted.discrepancy.max())} of each other, at the 8 recorded steps."
    )


if __name__ == "__main__":
    study.main(run, "trainability")
