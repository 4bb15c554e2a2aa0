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
from harness.training.recording import by_name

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

    def add_measured(self, records: Array) -> None:
        """Like `add`, for the (records, runs, numbers) of a kernel. No snapshots may be waiting."""
        self.taken = self.handed_over = self.taken + len(records)
        self._write(slice(None), self._next(len(records)), by_name(records))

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
        parts = [snapshots() for snapshots in batch]
        joined = (None if field[0] is None else np.concatenate(field) for field in zip(*parts, strict=True))
        snapshots = Snapshots._make(joined) if len(parts) > 1 else parts[0]
        records = self._next(len(snapshots.manual))
        for cohort in self.groups:
            self._write(
                cohort.members, records, measure(self.settings.setup, cohort, snapshots, self.spare_core)
            )

    def _next(self, count: int) -> slice:
        """Claim the places of this many records."""
        start = int(self.state["recorded"])
        self.state["recorded"] = np.array(start + count)
        return slice(start, start + count)

    def _write(self, runs: slice, records: slice, measures: dict[str, Array]) -> None:
        state = self.state
        for name, values in measures.items():
            if name not in state:
                state[name] = np.zeros((len(state["manual"]), self.settings.records, *values.shape[2:]))
            state[name][runs, records] = values.swapaxes(0, 1)
