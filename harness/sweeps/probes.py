"""Each run's verdict, taken at probe weights where its gradient can be resolved.

A converged or saturated run's own gradient is mostly rounding. So the run's procedure, shape and
learning rate are judged in float64 at fresh Glorot weights from its seed, on a few rows of its data.
"""

import math
from dataclasses import replace

import numpy as np

from harness.comparison.tolerance import Rounding, rounding
from harness.comparison.verdict import judge
from harness.manual import chain
from harness.manual.procedures import links_at_rate
from harness.options import Setup
from harness.problem.dataset import Problem
from harness.problem.network import Array, Layer, Network
from harness.problem.weights import draw_layers
from harness.sweeps.cohort import Cohort
from harness.sweeps.plan import Job
from harness.training import packing
from harness.training.kernel import Twin
from harness.training.trainer import Trainer

PROBE_ROWS = 8
ATTEMPTS = ("glorot", "positive", "centred")
WORTH_A_KERNEL_SECONDS = 0.1  # a step this long costs more than compiling one for the few rows


@np.errstate(all="ignore")
def verdicts(setup: Setup, job: Job, groups: list[Cohort]) -> dict[str, Array]:
    shape, runs = job.shape, len(job.runs)
    if shape.network.dtype != "float64" or shape.step_seconds > WORTH_A_KERNEL_SECONDS:
        shape = replace(
            shape,
            network=replace(shape.network, dtype="float64"),
            rows=min(shape.rows, PROBE_ROWS),
            batch=None,
            legs=1,
            hasty=True,
            thorough=False,
        )
    # The training kernel takes a fixed number of rows, so the few are repeated to fill it.
    network, few = shape.network, max(n for n in range(1, PROBE_ROWS + 1) if shape.step_rows % n == 0)
    chosen = _telling_rows(setup.problem.x, few)
    x, y = (table[:, chosen].astype(float) for table in (setup.problem.x, setup.problem.y))
    filled = np.arange(shape.rows) % few
    trainer = Trainer(shape, Twin("autodiff", setup.sigmoid), Problem(x[:, filled], y[:, filled]))
    rows = np.tile(filled[: shape.batch], (1, runs, 1)) if shape.batch else None
    x, y, repeats = x[..., None], y[..., None], math.ceil(shape.step_rows / few)

    found = {
        "verdict": np.full(runs, "inconclusive"),
        "reason": np.full(runs, "", "U16"),
        "resolution": np.zeros(runs),
    }
    for attempt in ATTEMPTS:
        # The update-first procedures err by their step, which one probe may leave below rounding.
        if np.isin(found["verdict"], ["wrong", "correct"] if setup.manual == "chain" else ["wrong"]).all():
            break
        weights = np.zeros((runs, shape.parameters))
        for cohort in groups:
            seeds, run_seed = np.unique(cohort.seeds, return_inverse=True)
            weights[cohort.members, cohort.positions] = _probes(network, cohort, seeds, x, attempt)[run_seed]
        reference = trainer.gradient(weights[None], rows)[0]
        for cohort in groups:
            own = cohort.unpadded(weights)
            links = links_at_rate(setup.manual, cohort.lrs, len(cohort.sizes) - 1)
            manual = chain.loss_and_gradient(network, cohort.layers(own), x, y, links)[1]
            _, first, run_seed = np.unique(cohort.seeds, return_index=True, return_inverse=True)
            tolerance = _for_runs(rounding(network, cohort.layers(own[first]), x, y, repeats), run_seed)
            judged = judge(manual, cohort.layers(cohort.unpadded(reference)), tolerance, "float64")
            known = found["verdict"][cohort.members]
            news = (known == "inconclusive") | ((known == "correct") & (judged.verdict == "wrong"))
            for name, values in zip(
                found, (judged.verdict, judged.reason, judged.resolution.max(axis=0)), strict=True
            ):
                np.copyto(found[name][cohort.members], values, where=news)
    return found


def _telling_rows(x: Array, count: int) -> Array:
    """Evenly spaced rows, but for those of zeros, which give the first layer's weights no gradient."""
    telling = x.any(axis=0)
    rows = np.flatnonzero(telling | ~telling.any())
    return rows[np.linspace(0, len(rows) - 1, count).astype(int)]


def _probes(network: Network, cohort: Cohort, seeds: Array, x: Array, attempt: str) -> Array:
    flat = np.array(
        [packing.to_flat(draw_layers(network, cohort.sizes, "glorot", seed)) for seed in seeds.tolist()]
    )
    layers = cohort.layers(flat)  # views
    if attempt == "positive":  # weights that average their inputs keep every ReLU alive
        for layer in layers:
            layer.weight[:] = abs(layer.weight) / abs(layer.weight).sum(axis=1, keepdims=True)
            if layer.bias is not None:
                layer.bias[:] = 0.5
        layers[0].weight[:] *= np.where(x[:, 0] < 0, -1, 1)
    if attempt == "centred":  # sigmoids at their steepest, 1/4, pass on a gradient that L2's does not hide
        for layer in layers[1:]:
            layer.weight[:] *= 4
            if layer.bias is not None:
                layer.bias[:] = -layer.weight.sum(axis=1, keepdims=True) / 2
    layers[0].weight[:] /= np.maximum(abs(x).max(axis=1), 1)  # unscaled inputs would saturate
    return flat


def _for_runs(per_seed: Rounding, run_seed: Array) -> Rounding:
    tolerance: list[Layer] = [layer.map(lambda tensor: tensor[..., run_seed]) for layer in per_seed.tolerance]
    return Rounding(tolerance, *(None if field is None else field[..., run_seed] for field in per_seed[1:]))
