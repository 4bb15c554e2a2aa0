"""A finished job as one Arrow table, with a row per run and its histories as lists."""

import numpy as np
import pyarrow as pa

from harness.arrow import to_arrow
from harness.problem.network import Array
from harness.sweeps.cohort import cohorts
from harness.sweeps.constant import IDLE_SHARE
from harness.sweeps.job import Job
from harness.sweeps.settings import KEYS, Settings
from harness.training.shape import SIDES

STATUSES = ("converged", "descending", "stalled", "diverged")
DIVERGED_FACTOR = 100  # times the initial loss, or times 1 if that is less
DESCENDING_SHARE = 1e-3  # lost over the second half of training
HELD_OUT = ("holdout_loss", "holdout_accuracy", "holdout_rmse")


def status(loss: Array, other_loss: Array, steps: Array, target: Array, constant_loss: float) -> Array:
    """Either twin's loss can make a run diverged; the manual twin's decides the rest."""
    last = loss[:, -1]
    ceiling = DIVERGED_FACTOR * np.maximum(loss[:, 0], 1)
    bounded = np.isfinite(last) & (last <= ceiling) & (other_loss <= ceiling)
    # An explosion kills ReLUs, and the last biases then bring the loss back to that of the mean.
    is_wrecked = (loss > ceiling[:, None]).any(axis=1) & (last >= IDLE_SHARE * constant_loss)
    conditions = [~bounded, last <= target, _is_descending(loss, steps), is_wrecked]
    return np.select(conditions, ["diverged", "converged", "descending", "diverged"], "stalled")


def _is_descending(loss: Array, steps: Array) -> Array:
    """An oscillating loss can fall by chance, but neither steadily nor to stay under its earlier best."""
    halfway = int(np.searchsorted(steps, steps[-1] / 2, side="right")) - 1
    early, late = loss[:, : halfway + 1], loss[:, halfway:]
    is_steady = (late[:, 1:] <= (1 + DESCENDING_SHARE) * late[:, :-1]).all(axis=1)
    is_lower = (late < early.min(axis=1, keepdims=True)).mean(axis=1) >= 0.5
    return (late[:, -1] < (1 - DESCENDING_SHARE) * late[:, 0]) & (is_steady | is_lower)


def _one_nan(values: Array) -> Array:
    """The sign of a NaN depends on how the work was split, and must not reach the tables."""
    if values.dtype.kind == "f" and (missing := np.isnan(values)).any():
        return np.where(missing, np.nan, values)
    return values


def _relative(gap: Array, size: Array) -> Array:
    return np.where(gap == 0, 0, gap / size)


def _lists(rows: list[Array]) -> pa.Array:
    """One list per row of each (runs, ...) array."""
    lengths = np.concatenate([np.full(len(block), block[0].size) for block in rows])
    values = np.concatenate(rows, axis=None) if len(rows) > 1 else rows[0].ravel()
    return pa.LargeListArray.from_arrays(
        to_arrow(np.cumulative_sum(lengths, include_initial=True)), to_arrow(values)
    )


@np.errstate(all="ignore")
def outcome(settings: Settings, job: Job) -> pa.Table:
    """Columns named table.column hold the lists that `tables.py` unfolds."""
    state = {name: _one_nan(values) for name, values in job.state.items()}
    steps, groups = settings.recorded_steps, cohorts(settings, job)
    loss = state["loss_manual"]
    # As (layers, runs, records), because NumPy is slow to reduce a short last axis.
    gap, size, norm = (np.moveaxis(state[f"layer_{n}"], 2, 0).copy() for n in ("discrepancy", "size", "norm"))
    relative = _relative(gap, size)
    reached = np.minimum(
        state["reached"], np.where(loss <= state["target"][:, None], steps, np.inf).min(axis=1)
    )
    never = np.isinf(reached) | ~np.isfinite(state["target"])
    # Over a whole run, only records with a finite gradient count: a diverged run keeps its earlier ones.
    finite = np.isfinite(gap) & np.isfinite(size)
    largest_gap, largest_size = (np.fmax.reduce(np.where(finite, a, np.nan), axis=2) for a in (gap, size))
    held_out = [name for name in HELD_OUT if name in state]

    per_run = {
        **dict(zip(KEYS, map(np.array, zip(*job.runs, strict=True)), strict=True)),
        "status": status(loss, state["loss_autodiff"][:, -1], steps, state["target"], settings.constant_loss),
        "verdict": state["verdict"],
        "loss_manual": loss[:, -1],
        "loss_autodiff": state["loss_autodiff"][:, -1],
        "discrepancy": largest_gap.max(axis=0),
        "drift": state["drift"][:, -1],
        "steps_to_converge": np.where(never, 0, reached).astype(np.int64),
        "loss_initial": loss[:, 0],
        "relative_discrepancy": _relative(largest_gap, largest_size).max(axis=0),
        "resolution": state["resolution"],
        "reason": state["reason"],
        **{name: state[name][:, -1] for name in held_out},
    }
    per_record = {
        **{f"history.{name}": state[name] for name in ("loss_manual", "loss_autodiff", "drift", *held_out)},
        "history.discrepancy": gap.max(axis=0),
        "history.relative_discrepancy": relative.max(axis=0),
        "history.gradient_norm": np.hypot.reduce(norm, axis=0),
        "layers.gradient_norm": state["layer_norm"],
        "layers.discrepancy": state["layer_discrepancy"],
        "layers.relative_discrepancy": np.moveaxis(relative, 0, 2),
    }
    lists = {name: _lists([values]) for name, values in per_record.items()}
    lists["weights.sizes"] = _lists([np.tile(cohort.sizes, (len(cohort.lrs), 1)) for cohort in groups])
    for side in SIDES:
        lists[f"weights.{side}"] = _lists([cohort.unpadded(state[side]) for cohort in groups])
    missing = {"steps_to_converge": never, "reason": state["reason"] == ""}
    return pa.table({name: to_arrow(values, missing.get(name)) for name, values in per_run.items()} | lists)
