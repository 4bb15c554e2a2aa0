"""The findings of a sweep in words, computed from its runs table."""

from collections import Counter
from typing import Any

import numpy as np
import pyarrow as pa

from harness.arrow import to_numpy
from harness.problem.network import Array
from harness.sweeps.outcome import STATUSES
from harness.text import counted, listed, printable, upper_bound

IDLE_SHARE = 0.99  # of the loss of predicting the mean
PARTED = 1e-6  # of drift; for float32, 1e-2


def _largest(values: Array) -> float:
    return float(np.fmax.reduce(values))


def _tally(values: Array, order: tuple[str, ...]) -> str:
    counts = Counter(values.tolist())
    return ", ".join(f"{counts[name]:,} {name}" for name in order if counts[name])


def _bounded(runs: dict[str, Array]) -> str:
    """Says so, if a figure leaves diverged runs out."""
    return " where training did not diverge" if (runs["status"] == "diverged").any() else ""


def summary(table: pa.Table, manifest: dict[str, Any]) -> list[str]:
    runs = {name: to_numpy(table[name]) for name in table.column_names}
    settings = manifest["settings"]
    opening = (
        f"{counted(len(table), 'run')} of {counted(settings['steps'], 'step')} on {manifest['data']['name']}"
    )
    lines = [
        f"{opening}: manual {settings['manual']} against jax.grad in {settings['dtype']}.",
        _agreement(runs, settings["dtype"]),
        _convergence(runs, settings["l2"]) + _idleness(runs, manifest.get("constant_loss")),
        _drift(runs, settings["dtype"]),
    ]
    for column, best, name in (
        ("holdout_accuracy", np.nanmax, "accuracy"),
        ("holdout_rmse", np.nanmin, "RMSE"),
    ):
        if column in runs and np.isfinite(values := runs[column][runs["status"] != "diverged"]).any():
            figures = f"median {np.nanmedian(values):.3g}, best {best(values):.3g}"
            lines.append(f"Held-out {name}{_bounded(runs)}: {figures}.")
    return [printable(line) for line in lines]


def _agreement(runs: dict[str, Array], dtype: str) -> str:
    verdict = runs["verdict"]
    answer = (
        "disagree"
        if (verdict == "wrong").any()
        else "agree"
        if (verdict == "correct").any()
        else "are unresolved"
    )
    text = f"Gradients {answer}: {_tally(verdict, ('wrong', 'correct', 'inconclusive'))}"
    if (unresolved := verdict == "inconclusive").any():
        text += f" ({listed(sorted(set(runs['reason'][unresolved])))})"
    if (correct := verdict == "correct").any():
        text += f", to a resolution of {upper_bound(_largest(runs['resolution'][correct]))} or finer"
    if dtype != "float64":
        text += ", judged in float64"
    if (bounded := runs["status"] != "diverged").any():
        worst = np.argmax(np.where(bounded, np.nan_to_num(runs["discrepancy"]), -1))
        largest, relative = runs["discrepancy"][worst], runs["relative_discrepancy"][worst]
        text += f". Largest discrepancy {largest:.1e}"
        if largest > 100 * relative:  # of a huge gradient
            text += f" (relative {relative:.1e})"
        text += _bounded(runs)
    return text + "."


def _convergence(runs: dict[str, Array], l2: float) -> str:
    text = f"Training: {_tally(runs['status'], STATUSES)}."
    converged = runs["status"] == "converged"
    if not converged.any():
        longer = "more --steps, " * bool((runs["status"] == "descending").any())
        penalty = " The loss includes the L2 penalty, so its minimum may be above the target." * bool(l2)
        return f"{text} No run ends at the target loss; try {longer}other --lrs or a --target-loss.{penalty}"
    rates, run_rate = np.unique(runs["learning_rate"], return_inverse=True)
    shares = np.bincount(run_rate, converged) / np.bincount(run_rate)
    medians = {
        i: [
            np.median(runs[name][converged & (run_rate == i)])
            for name in ("steps_to_converge", "loss_manual")
        ]
        for i in np.flatnonzero(shares == shares.max())
    }
    best = min(medians, key=medians.__getitem__)
    where = "At learning rate" if len(rates) == 1 else "The best learning rate is"
    return text + (
        f" {where} {rates[best]:g}: {shares[best]:.0%} converge, in a median of "
        f"{counted(round(medians[best][0]), 'step')}."
    )


def _idleness(runs: dict[str, Array], constant_loss: float | None) -> str:
    """From a high initial loss, or with a rare class, a network meets the target without using its inputs."""
    converged = runs["loss_manual"][runs["status"] == "converged"]
    if not constant_loss or not (idle := int((converged >= IDLE_SHARE * constant_loss).sum())):
        return ""
    return (
        f" But the loss of {counted(idle, 'converged run')} is no better than that of predicting the mean, "
        f"{constant_loss:.3g}: set a lower --target-loss."
    )


def _drift(runs: dict[str, Array], dtype: str) -> str:
    drift = runs["drift"][runs["status"] != "diverged"]
    threshold = PARTED if dtype == "float64" else 1e-2
    if not len(drift):
        return "Drift: no run stayed finite."
    furthest = upper_bound(_largest(drift), 2)
    if not (parted := int((drift > threshold).sum())):
        return f"Drift{_bounded(runs)}: the twins' final weights are at most {furthest} apart."
    text = (
        f"Drift{_bounded(runs)}: the twins end more than {threshold:g} apart in {counted(parted, 'run')} "
        f"(at most {furthest})."
    )
    return (
        text
        if (runs["verdict"] == "wrong").any()
        else text + " Unstable training amplifies rounding; that is no fault."
    )
