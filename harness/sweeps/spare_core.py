"""Hand parts of a job to other threads, from the moment that a core has nothing else to do."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from threading import Event
from typing import Any, NamedTuple


class SpareCore(NamedTuple):
    pool: Executor
    available: Event

    def map[Result](self, function: Callable[[Any], Result], items: Iterable[Any]) -> Iterator[Result]:
        return self.pool.map(function, items) if self.available.is_set() else map(function, items)

    def start[Result](self, task: Callable[[], Result]) -> Callable[[], Result]:
        """Begin the task, or with no core spare do it. Returns a call that gives its result."""
        if self.available.is_set():
            return self.pool.submit(task).result
        result = task()
        return lambda: result
