"""The findings of a sweep in words, computed from its runs table."""

from collections import Counter
from typing import Any

import numpy as np
import pyarrow as pa

from harness.arrow import to_numpy
from harness.problem.network import Array
from harness.sweeps.constant import IDLE_SHARE
from harness.sweeps.outcome import STATUSES
from harness.text import counted, listed, printable, upper_bound

PARTED = {"float64": 1e-6, "float32": 1e-2}  # a drift or a relative discrepancy that is worth a remark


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
    saturation = _saturation(runs, settings["dtype"]) if settings["sigmoid"] == "stock" else ""
    has_cause = bool(saturation) or (runs["verdict"] == "wrong").any()
    lines = [
        f"{opening}: manual {settings['manual']} against jax.grad in {settings['dtype']}.",
        _agreement(runs, settings["dtype"]) + saturation,
        _convergence(runs, settings) + _idleness(runs, manifest.get("constant_loss"), settings["l2"]),
        _drift(runs, settings["dtype"], has_cause),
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


def _saturation(runs: dict[str, Array], dtype: str) -> str:
    """Verdicts are taken at probe weights, so they do not show what the stock sigmoid does in training."""
    judged = (runs["verdict"] == "correct") & (runs["status"] != "diverged")
    if not (apart := int((runs["relative_discrepancy"][judged] > PARTED[dtype]).sum())):
        return ""
    return (
        f" But in {counted(apart, 'run')} they differ in training by more than {PARTED[dtype]:g} of a "
        "layer's gradient. The stock sigmoid does that in saturation: compare with --sigmoid stable."
    )


def _convergence(runs: dict[str, Array], settings: dict[str, Any]) -> str:
    text = f"Training: {_tally(runs['status'], STATUSES)}."
    converged = runs["status"] == "converged"
    if not converged.any():
        longer = "more --steps, " * bool((runs["status"] == "descending").any())
        penalty = " The loss includes the L2 penalty, so its minimum may be above the target."
        penalty *= bool(settings["l2"])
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
    bound = "at most " * bool(settings["batch_size"])  # only recorded steps have a loss on all the rows
    return text + (
        f" {where} {rates[best]:g}: {shares[best]:.0%} converge, in a median of {bound}"
        f"{counted(round(medians[best][0]), 'step')}."
    )


def _idleness(runs: dict[str, Array], constant_loss: float | None, l2: float) -> str:
    """From a high initial loss, or with a rare class, a network meets the target without using its inputs."""
    converged = runs["loss_manual"][runs["status"] == "converged"]
    if not constant_loss or not (idle := int((converged >= IDLE_SHARE * constant_loss).sum())):
        return ""
    penalty = ", with the L2 penalty," * bool(l2)
    return (
        f" But the loss of {counted(idle, 'converged run')}{penalty} is no better than that of predicting "
        f"the mean, {constant_loss:.3g}: set a lower --target-loss."
    )


def _drift(runs: dict[str, Array], dtype: str, has_cause: bool) -> str:
    drift = runs["drift"][runs["status"] != "diverged"]
    threshold = PARTED[dtype]
    if not len(drift):
        return "Drift: not measured, since every run diverged."
    furthest = upper_bound(_largest(drift), 2)
    if not (parted := int((drift > threshold).sum())):
        return f"Drift{_bounded(runs)}: the twins' final weights are at most {furthest} apart."
    text = (
        f"Drift{_bounded(runs)}: the twins end more than {threshold:g} apart in {counted(parted, 'run')} "
        f"(at most {furthest})."
    )
    return text if has_cause else f"{text} Unstable training amplifies rounding; that is no fault."
