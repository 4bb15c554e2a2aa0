"""Measure snapshots of the twins in NumPy."""

from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from harness import autodiff
from harness.manual import chain
from harness.manual.links import output_values
from harness.manual.procedures import links_at_rate
from harness.options import Setup
from harness.problem.network import Array, Layer
from harness.sweeps.cohort import Cohort
from harness.training.packing import to_flat


class Snapshots(NamedTuple):
    """Each field is (runs, records, ...)."""

    manual: Array
    autodiff: Array
    reference: Array  # jax.grad at the manual twin's weights
    rows: Array | None  # the mini-batch that it was taken on


def measure(setup: Setup, cohort: Cohort, snapshots: Snapshots) -> dict[str, Array]:
    """Measures as (runs, records), and those named layer_ as (runs, records, layers)."""
    runs, records = len(cohort.seeds), snapshots.manual.shape[1]
    flat = [cohort.unpadded(weights).reshape(runs * records, -1) for weights in snapshots[:3]]
    rows = None if snapshots.rows is None else snapshots.rows[cohort.members].reshape(runs * records, -1)
    lrs = np.repeat(cohort.lrs, records).astype(setup.network.dtype)
    parts = [
        _measure(
            setup,
            cohort,
            Snapshots(flat[0][block], flat[1][block], flat[2][block], None if rows is None else rows[block]),
            lrs[block],
        )
        for block in cohort.blocks(runs * records, setup.problem.rows)
    ]
    joined = {name: np.concatenate([part[name] for part in parts], dtype=float) for name in parts[0]}
    return {name: values.reshape(runs, records, *values.shape[1:]) for name, values in joined.items()}


def manual_loss(setup: Setup, layers: list[Layer]) -> Array:
    network, problem = setup.network, setup.problem
    return chain.loss_and_error(
        network, chain.forward(network, layers, problem.x[..., None]), problem.y[..., None]
    )[0]


def _measure(setup: Setup, cohort: Cohort, at: Snapshots, lrs: Array) -> dict[str, Array]:
    network, problem = setup.network, setup.problem
    x, y = problem.x[..., None], problem.y[..., None]
    layers = cohort.layers(at.manual)
    links = links_at_rate(setup.manual, lrs, len(layers))
    if at.rows is None:
        loss, gradient = chain.loss_and_gradient(network, layers, x, y, links)
    else:
        loss = manual_loss(setup, layers)
        gradient = chain.loss_and_gradient(
            network, layers, problem.x.T[at.rows].T, problem.y.T[at.rows].T, links
        )[1]

    counts = [network.parameters(pair) for pair in pairwise(cohort.sizes)]
    starts = np.cumsum([0, *counts[:-1]])
    reference = at.reference.astype(float)
    size = np.maximum.reduceat(abs(reference), starts, axis=1)
    scaled = reference / np.repeat(np.where(size > 0, size, 1), counts, axis=1)  # squares would underflow
    return {
        "loss_manual": loss,
        "loss_autodiff": autodiff.loss(network, cohort.layers(at.autodiff), x, y),
        "drift": abs(at.manual - at.autodiff).max(axis=1),
        "layer_discrepancy": np.maximum.reduceat(abs(to_flat(gradient).T - reference), starts, axis=1),
        "layer_size": size,
        "layer_norm": size * np.sqrt(np.add.reduceat(scaled * scaled, starts, axis=1)),
        **_held_out(setup, layers),
    }


def _held_out(setup: Setup, layers: list[Layer]) -> dict[str, Array]:
    if setup.problem.holdout is None:
        return {}
    network = replace(setup.network, l2=0)
    x, y = (table[..., None] for table in setup.problem.holdout)
    notes = chain.forward(network, layers, x)
    loss = chain.loss_and_error(network, notes, y)[0]
    prediction = output_values(network.output, notes[-1].z)
    if not setup.problem.classifies:
        miss = (prediction - y) * np.reshape(setup.problem.target_unit, (-1, 1, 1))
        return {"holdout_loss": loss, "holdout_rmse": np.sqrt((miss * miss).mean(axis=(0, 1)))}
    right = (prediction[0] > 0.5) == y[0] if len(y) == 1 else prediction.argmax(axis=0) == y.argmax(axis=0)
    return {"holdout_loss": loss, "holdout_accuracy": np.where(np.isnan(loss), np.nan, right.mean(axis=0))}
