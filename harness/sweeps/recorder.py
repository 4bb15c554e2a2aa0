"""Turn a job's snapshots into the records of its state, a few at a time."""

from collections.abc import Callable
from functools import partial

import numpy as np

from harness.problem.network import Array
from harness.sweeps.cohort import Cohort
from harness.sweeps.job import Job
from harness.sweeps.records import Snapshots, measure
from harness.sweeps.settings import Settings
from harness.sweeps.spare_core import SpareCore
from harness.training import cost

SNAPSHOT_ELEMENTS = 500_000
BATCH_SECONDS = 0.5


class Recorder:
    """Updates `state` in place. With a core to spare, it works while training goes on."""

    def __init__(
        self,
        settings: Settings,
        job: Job,
        groups: list[Cohort],
        state: dict[str, Array],
        spare_core: SpareCore,
    ) -> None:
        self.settings, self.groups, self.state, self.spare_core = settings, groups, state, spare_core
        self.most_waiting = min(
            SNAPSHOT_ELEMENTS / state["manual"].size,
            BATCH_SECONDS / (len(job.runs) * cost.record_seconds(job.shape)),
        )
        self.taken = self.handed_over = int(state["recorded"])
        self.waiting: list[Callable[[], Snapshots]] = []
        self.finish_batch: Callable[[], None] = lambda: None

    def add(self, snapshots: Callable[[], Snapshots], records: int) -> None:
        self.waiting.append(self.spare_core.start(snapshots))
        self.taken += records
        if self.taken - self.handed_over >= self.most_waiting:
            self._hand_over()

    def catch_up(self) -> None:
        """Return once every snapshot is in the state."""
        self._hand_over()
        self.finish_batch()

    def _hand_over(self) -> None:
        batch, self.waiting, self.handed_over = self.waiting, [], self.taken
        if batch:
            self.finish_batch()
            self.finish_batch = self.spare_core.start(partial(self._record, batch))

    @np.errstate(all="ignore")
    def _record(self, batch: list[Callable[[], Snapshots]]) -> None:
        parts, state = [snapshots() for snapshots in batch], self.state
        joined = (None if field[0] is None else np.concatenate(field) for field in zip(*parts, strict=True))
        snapshots = Snapshots._make(joined) if len(parts) > 1 else parts[0]
        records = slice(state["recorded"], state["recorded"] + len(snapshots.manual))
        state["recorded"] = np.array(records.stop)
        for cohort in self.groups:
            for name, values in measure(self.settings.setup, cohort, snapshots, self.spare_core).items():
                if name not in state:
                    state[name] = np.zeros((len(state["manual"]), self.settings.records, *values.shape[2:]))
                state[name][cohort.members, records] = values.swapaxes(0, 1)
