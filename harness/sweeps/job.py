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
    """Where records are so close that a call costs more than its steps, one call takes several."""
    between = shape.capacity * cost.step_seconds(shape) * (1 + settings.steps / settings.records)
    most = min(
        settings.records,
        LEAST_CALL_SECONDS / between,
        MOST_CALL_NUMBERS / (shape.capacity * shape.parameters),
    )
    # A measuring step follows each record, in a call of its own.
    has_legs = settings.records >= LEAST_RECORDS_FOR_LEGS and not shape.measuring_steps
    legs = max(1, int(most)) if has_legs else 1
    longest = int(np.diff(settings.recorded_steps).max(initial=1))
    return replace(shape, legs=legs, leg_steps=longest if shape.batch else 1)
