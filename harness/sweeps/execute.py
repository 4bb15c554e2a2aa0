"""Hand slices of jobs to threads or to a cluster, and store what comes back. Only this process writes."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache
from itertools import islice
from threading import Event
from typing import NamedTuple

import jax
from threadpoolctl import threadpool_limits

from harness.progress import ProgressBar
from harness.sweeps.job import Job, is_finished
from harness.sweeps.outcome import outcome
from harness.sweeps.settings import Settings
from harness.sweeps.shaping import work_seconds
from harness.sweeps.slices import advance
from harness.sweeps.store import Store
from harness.sweeps.twins import compilations
from harness.training.shape import Shape

RECOUNT_SECONDS = 5


class Workers(NamedTuple):
    size: Callable[[], int]  # how many jobs can train at once; a cluster grows and shrinks
    device: str
    submit: Callable[[Job, Event], Future[Job]]  # the event is set once a core is free to help the job
    prepare: Callable[[Shape], None] = lambda shape: None  # told of each shape before its jobs come

    @property
    def on_cpu(self) -> bool:
        return self.device == "cpu"


def device_name() -> str:
    return str(jax.devices()[0].device_kind if jax.default_backend() != "cpu" else "cpu")


@contextmanager
def local_workers(settings: Settings, count: int) -> Iterator[Workers]:
    """Threads suffice, because compiled kernels and the compiler release the interpreter's lock."""
    device = device_name()
    pool = ThreadPoolExecutor(count)

    @cache
    def compile_ahead(shape: Shape) -> None:  # or the jobs of one shape would all wait for one compilation
        for compilation in compilations(shape):
            pool.submit(compilation)

    try:
        with threadpool_limits(1):
            yield Workers(
                lambda: count, device, lambda *work: pool.submit(advance, settings, *work), compile_ahead
            )
    finally:
        pool.shutdown(cancel_futures=True)


def _result(future: Future[Job]) -> Job:
    try:
        return future.result()
    except (jax.errors.JaxRuntimeError, ValueError) as error:
        if "RESOURCE_EXHAUSTED" in str(error):  # a GPU's memory, which no estimate covers
            raise MemoryError(str(error)) from None
        raise


def execute(settings: Settings, jobs: Sequence[Job], workers: Workers, store: Store, progress: bool) -> None:
    def work(job: Job) -> float:
        return work_seconds(settings, job.shape, len(job.runs))

    def work_done(job: Job) -> float:
        return work(job) * (is_finished(settings, job) or job.step / (settings.steps + 1))

    bar = ProgressBar(
        total=sum(map(work, jobs)),
        initial=sum(map(work_done, jobs)),
        desc=f"Training {sum(len(job.runs) for job in jobs):,} runs",
        bar_format="{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}",
        wanted=progress,
    )
    queue = deque(jobs)
    running: dict[Future[Job], float] = {}
    core_is_spare = Event()

    def hand_out() -> None:
        size = workers.size()
        if len(running) + len(queue) < size:
            core_is_spare.set()
        while queue and len(running) <= size:  # one spare, so that no worker waits for the disk
            for coming in islice(queue, size + 1):
                workers.prepare(coming.shape)
            job = queue.popleft()
            running[workers.submit(job, core_is_spare)] = work_done(job)

    with bar:
        hand_out()
        while running:
            if not (done := wait(running, RECOUNT_SECONDS, FIRST_COMPLETED).done):
                hand_out()
            for future in done:
                job = _result(future)
                bar.update(min(work_done(job) - running.pop(future), bar.total - bar.n))
                if is_finished(settings, job):
                    store.add(job, outcome(settings, job))
                    hand_out()
                else:
                    queue.appendleft(job)
                    try:
                        hand_out()  # first, so that a lone job trains on while this is written
                    finally:
                        store.checkpoint(job)
