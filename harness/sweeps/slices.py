"""Train a job's twins for a few seconds at a time, recording as they go."""

import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from threading import Event

import numpy as np

from harness.problem.network import Array
from harness.sweeps import probes
from harness.sweeps.cohort import Cohort, cohorts, padded_weights
from harness.sweeps.job import Job
from harness.sweeps.recorder import Recorder
from harness.sweeps.settings import TARGET_SHARE, Settings
from harness.sweeps.spare_core import SpareCore
from harness.sweeps.twins import Twins
from harness.training import cost
from harness.training.shape import SIDES, Shape
from harness.training.trainer import Legs

SLICE_SECONDS = 2.0  # between checkpoints
QUICKLY_STORED_WEIGHTS = 20_000_000  # with more, writing a checkpoint would take as long as a slice
# While every core is busy, XLA holds on to memory for each product of a call, so calls are brief.
# They are longer only where that repays moving the weights in and out.
CALL_SECONDS, LONGEST_CALL_SECONDS, CALL_SECONDS_PER_WEIGHT = 0.07, SLICE_SECONDS, 1e-7
LONGER_WITH_RECORDS = 7  # compiled records save nothing unless a call takes many
HELPER_THREADS = 5  # for the twins, the verdicts, the recorder and its measures, when a core is spare


@np.errstate(all="ignore")  # a diverged run is a result
def advance(settings: Settings, job: Job, core_is_spare: Event | None = None) -> Job:
    """A copy of the job, one slice further on. The numbers do not depend on where slices end."""
    _keep_freed_memory()
    shape, groups = job.shape, cohorts(settings, job)
    state = _copied(job.state) or _start(settings, job, groups)
    call_seconds = _call_seconds(shape)
    stride = max(1, int(call_seconds / (cost.step_seconds(shape) * shape.capacity)))
    with ThreadPoolExecutor(HELPER_THREADS) as pool:
        spare_core = SpareCore(pool, core_is_spare or Event())
        twins = Twins(settings, job, groups, state, spare_core)
        recorder = Recorder(settings, job, groups, state, spare_core)
        if not job.state:
            verdicts = spare_core.start(partial(probes.verdicts, settings.setup, job, groups))
            # The first record comes early, because it holds the loss that sets the target.
            recorder.add(twins.record(twins.untrained()), 1)
            recorder.catch_up()
            if settings.target_loss is None:
                state["target"] = TARGET_SHARE * state["loss_manual"][:, 0]
        deadline = time.monotonic() + SLICE_SECONDS * max(1, shape.parameters / QUICKLY_STORED_WEIGHTS)
        while len(unrecorded := settings.recorded_steps[recorder.taken :]):
            legs = _next_legs(shape, unrecorded, int(state["step"]), stride)
            began = time.monotonic()
            snapshots, records = twins.train(legs)
            speed = sum(legs.steps) / (time.monotonic() - began + 1e-6)
            stride = max(1, min(4 * stride, int(call_seconds * speed)))
            if shape.compiled_records:
                recorder.add_measured(records)
            elif legs.recorded:
                recorder.add(twins.record(snapshots), legs.recorded)
            if time.monotonic() > deadline:
                break
        recorder.catch_up()
    return Job(shape, job.runs, state if job.state else state | verdicts())


def _copied(state: dict[str, Array]) -> dict[str, Array]:
    """Records are written in place. Weights are only ever replaced, and may be large."""
    return {name: value if name in SIDES else np.copy(value) for name, value in state.items()}


def _call_seconds(shape: Shape) -> float:
    seconds = max(CALL_SECONDS, CALL_SECONDS_PER_WEIGHT * shape.capacity * shape.parameters)
    return min(seconds * (LONGER_WITH_RECORDS if shape.compiled_records else 1), LONGEST_CALL_SECONDS)


def _keep_freed_memory() -> None:
    """glibc maps and faults in each large temporary afresh, until it has seen a larger block freed."""
    np.empty(32_000_000, np.uint8)  # just below the largest that it takes note of


def _next_legs(shape: Shape, unrecorded: Array, step: int, stride: int) -> Legs:
    """Those of the next call, with at most `stride` steps in all."""
    longest = min(stride, shape.order_steps) if shape.batch else stride
    in_all = longest if shape.compiled_records else stride
    legs = np.diff(unrecorded[: shape.legs], prepend=step)
    fitting = np.logical_and.accumulate((legs <= longest) & (legs.cumsum() <= in_all))
    return Legs(legs[fitting].tolist(), int(fitting.sum())) if fitting[0] else Legs([longest])


def _start(settings: Settings, job: Job, groups: list[Cohort]) -> dict[str, Array]:
    setup, runs = settings.setup, len(job.runs)
    weights = padded_weights(job.shape, groups, (setup.initial_stack(cohort.draws) for cohort in groups))
    return {
        "manual": weights,
        "autodiff": weights,
        "manual_cycling": np.zeros(runs, bool),
        "autodiff_cycling": np.zeros(runs, bool),
        "target": np.full(runs, settings.target_loss, float),
        "reached": np.full(runs, np.inf),
        "step": np.array(0),
        "recorded": np.array(0),
    }
