"""The unit of work that is trained and stored. Opening a store needs this module, so it does without JAX."""

from dataclasses import dataclass, field, replace

import numpy as np

from harness.problem.network import Array
from harness.sweeps.settings import Run, Settings
from harness.training import cost
from harness.training.shape import Shape

LEAST_RECORDS_FOR_LEGS = 200  # fewer calls than this cost less than compiling the loop over legs
LEAST_CALL_SECONDS = 0.1
MOST_CALL_NUMBERS = 100_000  # in the snapshots that one call returns
MOST_COMPILED_RECORDS, RECORDING_SECONDS = 50, 1  # of one call, since checkpoints come between calls


@dataclass(eq=False)
class Job:
    """Runs of one depth that train together. `state` is empty until they have started."""

    shape: Shape
    runs: list[Run]
    state: dict[str, Array] = field(default_factory=dict)

    @property
    def step(self) -> int:
        return int(self.state.get("step", 0))


def is_finished(settings: Settings, job: Job) -> bool:
    return job.state.get("recorded") == settings.records


def single_run(settings: Settings, sizes: tuple[int, ...]) -> Shape:
    setup = settings.setup
    return Shape(
        setup.network,
        sizes,
        setup.problem.rows,
        settings.batch_size,
        0,
        procedure=setup.manual,
        sigmoid=setup.sigmoid,
    )


def with_legs(settings: Settings, shape: Shape) -> Shape:
    between_records = int(np.diff(settings.recorded_steps).max(initial=1))
    longest = max(1, settings.steps) if shape.compiled_records else between_records
    legs = max(1, int(min(settings.records, _most_legs(settings, shape))))
    return replace(shape, legs=legs, snapshot_steps=longest if shape.batch else 1)


def _most_legs(settings: Settings, shape: Shape) -> float:
    """A call takes several if it compiles their records, or if it would cost more than one leg's steps."""
    if shape.compiled_records:
        return min(MOST_COMPILED_RECORDS, RECORDING_SECONDS / (shape.capacity * cost.record_seconds(shape)))
    # A measuring step follows each record, in a call of its own.
    if settings.records < LEAST_RECORDS_FOR_LEGS or shape.measuring_steps:
        return 1
    between = shape.capacity * cost.step_seconds(shape) * (1 + settings.steps / settings.records)
    return min(LEAST_CALL_SECONDS / between, MOST_CALL_NUMBERS / (shape.capacity * shape.parameters))
