"""Each run's verdict, taken at probe weights where its gradient can be resolved.

A converged or saturated run's own gradient is mostly rounding. So the run's procedure, shape and
learning rate are judged in float64 at fresh Glorot weights from its seed, on a few rows of its data.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from harness.comparison.tolerance import Rounding, rounding
from harness.comparison.verdict import judge
from harness.manual import chain
from harness.manual.procedures import links_at_rate
from harness.options import Setup
from harness.problem.network import Array, Layer, Network
from harness.problem.prepared import Problem
from harness.problem.weights import Draws
from harness.sweeps.cohort import Cohort, padded_weights
from harness.sweeps.job import Job
from harness.training import block_sizes, cost
from harness.training.memory import spent_on
from harness.training.recording_trainer import trainer_class
from harness.training.shape import Shape

PROBE_ROWS = 8
ATTEMPTS = ("glorot", "positive", "centred")
WORTH_A_KERNEL_SECONDS = 0.1  # a step this long costs more than compiling one for the few rows


@np.errstate(all="ignore")
def verdicts(setup: Setup, job: Job, groups: list[Cohort]) -> dict[str, Array]:
    shape, runs = _probe_shape(job.shape), len(job.runs)
    # The training kernel takes a fixed number of rows, so the few are repeated to fill it.
    network, few = shape.network, max(n for n in range(1, PROBE_ROWS + 1) if shape.step_rows % n == 0)
    chosen, repeats = _telling_rows(setup.problem.x, few), shape.step_rows // few
    autodiff_gradient = _gradient_on(setup, shape, np.tile(chosen, repeats), runs)
    x, y = (table[:, chosen, None].astype(float) for table in (setup.problem.x, setup.problem.y))

    found = {
        "verdict": np.full(runs, "inconclusive"),
        "reason": np.full(runs, "", "U16"),
        "resolution": np.zeros(runs),
    }
    # The update-first procedures err by their step, which one probe may leave below rounding.
    final = ["wrong", "correct"] if setup.manual == "chain" else ["wrong"]
    for attempt in ATTEMPTS:
        if np.isin(found["verdict"], final).all():
            break
        probes = [_probe(network, x, attempt, cohort.draws) for cohort in groups]
        weights = padded_weights(shape, groups, probes)
        # The tolerances come first, while the kernel may still be compiling.
        tolerances = [rounding(network, probe, x, y, repeats) for probe in probes]
        del probes  # which may be large
        reference = autodiff_gradient(weights)
        for cohort, tolerance in zip(groups, tolerances, strict=True):
            own, theirs = (cohort.layers(cohort.unpadded(flat)) for flat in (weights, reference))
            links = links_at_rate(setup.manual, cohort.lrs, len(own))
            manual = chain.loss_and_gradient(network, own, x, y, links)[1]
            judged = judge(manual, theirs, _per_run(cohort, tolerance), "float64")
            known = found["verdict"][cohort.members]
            news = ~np.isin(known, final) & ((known == "inconclusive") | (judged.verdict == "wrong"))
            for name, values in zip(
                found, (judged.verdict, judged.reason, judged.resolution.max(axis=0)), strict=True
            ):
                np.copyto(found[name][cohort.members], values, where=news)
    # Later digits mean nothing, and the last depend on how many runs were simulated at once.
    return found | {"resolution": np.array([float(f"{value:.3g}") for value in found["resolution"].tolist()])}


def _probe_shape(training: Shape) -> Shape:
    """The training kernel's shape, unless that kernel is slow or rounds more than the tolerance expects."""
    rounds_more = training.network.dtype != "float64" or (
        training.network.l2 and block_sizes.for_steps(training)  # each block adds its share of the penalty
    )
    if not rounds_more and cost.step_seconds(training) <= WORTH_A_KERNEL_SECONDS:
        return training
    network, rows = replace(training.network, dtype="float64"), min(training.rows, PROBE_ROWS)
    plain = replace(
        training, legs=1, paired=False, one_seed=False, measuring_steps=False, compiled_records=False
    )
    return replace(plain, network=network, rows=rows, batch=None, hasty=True, sides=("autodiff",))


def _gradient_on(setup: Setup, shape: Shape, rows: Array, runs: int) -> Callable[[Array], Array]:
    """(runs, parameters) -> `jax.grad` at each, on these rows of the data."""
    problem, batches = setup.problem, None
    if shape.batch:
        batches = np.tile(rows, (1, runs, 1))
    else:
        problem = Problem(*(table.take(rows, axis=1) for table in (problem.x, problem.y)))
    trainer = trainer_class(shape)(shape, "autodiff", problem, spent=spent_on(setup.problem))
    rates = np.zeros((runs, shape.rates_length))
    return lambda weights: trainer.gradients(weights[None], rates, batches)["autodiff"][0]


def _telling_rows(x: Array, count: int) -> Array:
    """Evenly spaced rows, but for those of zeros, which give the first layer's weights no gradient."""
    telling = x.any(axis=0)
    rows = np.flatnonzero(telling | ~telling.any())
    return rows[np.linspace(0, len(rows) - 1, count).astype(int)]


def _probe(network: Network, x: Array, attempt: str, draws: Draws) -> list[Layer]:
    layers = draws.stack(network, "glorot")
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
    return layers


def _per_run(cohort: Cohort, per_seed: Rounding) -> Rounding:
    """Runs that differ in rate alone have the same probe."""
    limits = (None if field is None else field[..., cohort.run_seeds] for field in per_seed[1:])
    return Rounding(cohort.per_run(per_seed.tolerance), *limits)
