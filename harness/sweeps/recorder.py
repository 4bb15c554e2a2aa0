"""Turn a job's snapshots into the records of its state, a few at a time."""

from collections.abc import Callable
from concurrent.futures import Executor, Future
from typing import TypeVar

import numpy as np

from harness.problem.network import Array
from harness.sweeps.cohort import Cohort
from harness.sweeps.plan import Job
from harness.sweeps.records import Map, Snapshots, measure
from harness.sweeps.settings import Settings

SNAPSHOT_ELEMENTS = 500_000
BATCH_SECONDS = 0.5

Result = TypeVar("Result")


def started(task: Callable[[], Result], pool: Executor | None) -> Callable[[], Result]:
    """A call that gives the task's result. In a pool the task begins now, and otherwise on that call."""
    return pool.submit(task).result if pool else task


class Recorder:
    """Updates `state` in place. Given a `pool`, it works there while training goes on."""

    def __init__(
        self,
        settings: Settings,
        job: Job,
        groups: list[Cohort],
        state: dict[str, Array],
        pool: Executor | None,
    ) -> None:
        self.settings, self.groups, self.state, self.pool = settings, groups, state, pool
        self.most_waiting = min(
            SNAPSHOT_ELEMENTS / state["manual"].size,
            BATCH_SECONDS / (len(job.runs) * job.shape.record_seconds),
        )
        self.taken = self.handed_over = int(state["recorded"])
        self.waiting: list[Callable[[], Snapshots]] = []
        self.under_way: Future[None] | None = None

    def add(self, snapshots: Callable[[], Snapshots], records: int) -> None:
        self.waiting.append(started(snapshots, self.pool))
        self.taken += records
        if self.taken - self.handed_over >= self.most_waiting:
            self._hand_over()

    def catch_up(self) -> None:
        """Return once every snapshot is in the state."""
        self._hand_over()
        self._wait()

    def _wait(self) -> None:
        if self.under_way:
            self.under_way.result()

    def _hand_over(self) -> None:
        batch, self.waiting, self.handed_over = self.waiting, [], self.taken
        if batch and self.pool:
            self._wait()
            self.under_way = self.pool.submit(self._record, batch, self.pool.map)
        elif batch:
            self._record(batch, map)

    @np.errstate(all="ignore")
    def _record(self, batch: list[Callable[[], Snapshots]], each: Map) -> None:
        parts, state = [snapshots() for snapshots in batch], self.state
        joined = (None if field[0] is None else np.concatenate(field) for field in zip(*parts, strict=True))
        snapshots = Snapshots._make(joined) if len(parts) > 1 else parts[0]
        records = slice(state["recorded"], state["recorded"] + len(snapshots.manual))
        state["recorded"] = np.array(records.stop)
        for cohort in self.groups:
            for name, values in measure(self.settings.setup, cohort, snapshots, each).items():
                if name not in state:
                    state[name] = np.zeros((len(state["manual"]), self.settings.records, *values.shape[2:]))
                state[name][cohort.members, records] = values.swapaxes(0, 1)
