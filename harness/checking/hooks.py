"""What a rewritten program calls: each of its loops is watched until one turns out to train a network."""

import math
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from harness.checking.candidates import Iteration
from harness.checking.containment import confine_to
from harness.checking.observation import Observation
from harness.checking.observe import Observer, Protocol
from harness.checking.planting import break_symmetry
from harness.checking.state import Snapshot, overwrite, snapshot
from harness.checking.trace import Place, Recorder, Trace

LOGS = (np.log, np.log1p, np.log2, np.logaddexp, math.log, math.log1p, math.log2)
MOST_STEPS_TO_EPOCH_END = 3_000
PATIENCE_SECONDS = 4  # for another loop, once one that seems to train has not been understood
PASSING_SECONDS = 1  # for a loop that has been judged already


@dataclass
class _Watch:
    observer: Observer
    protocol: Protocol | None = None
    planting: Snapshot | None = None
    running: tuple[Snapshot, Trace] | None = None


class Hooks(Recorder):
    def __init__(
        self,
        describe: Callable[[Place], str],
        finish: Callable[[Observation], NoReturn],
        judged: Mapping[int, int],
        scratch: Path,
    ) -> None:
        """Entries into outermost loops are numbered from 1. Only those after the `judged` are watched.

        Those map to the depth of their training loops.
        """
        super().__init__()
        self.describe, self.finish, self.judged, self.scratch = describe, finish, judged, scratch
        self.entries, self.cut_at = 0, math.inf
        self.wrapped: Callable[[Any], Any] | None = None  # around each function that the program calls
        self.watches: dict[Place, _Watch] = {}
        self.locked: _Watch | None = None
        self.gap: Trace | None = None  # between two iterations of the training loop
        self.depth = 0
        self.unsymmetric: set[Place] = set()
        self.initial: Snapshot = {}
        self.give_up_at = math.inf
        self.epoch_ended = False
        self.hastened: set[Place] | None = None  # periodic reports that were made early, while that is wanted

    def subtract(self, left: Any, right: Any) -> Any:
        result = left - right
        if self.open:
            self.pair("differences", left, right)
        return self.see(result)

    def divide(self, left: Any, right: Any) -> Any:
        result = left / right
        if self.open:
            self.pair("quotients", left, right)
        return self.see(result)

    def subtract_from(self, current: Any, right: Any) -> Any:
        if self.open:
            with suppress(Exception):  # the statement itself is about to raise it
                self.pair("differences", self.see(current() if callable(current) else current), right)
        return right

    def remainder(self, place: Place, actual: Any, due: int) -> Any:
        if self.hastened is None or place in self.hastened or not self.open:
            return actual
        self.hastened.add(place)
        self.confine()  # a report may also save the weights, which are ours by now
        return due

    def confine(self) -> None:
        self.wrapped = self.wrapped or confine_to(self.scratch)

    def callee(self, function: Any) -> Any:
        if self.open and any(function is log for log in LOGS):
            for trace in self.open:
                trace.takes_logs = True
        if self.open and (function is np.subtract or function is np.divide):
            return partial(self._paired, function)
        return self.wrapped(function) if self.wrapped else function

    def _paired(self, function: Any, left: Any, right: Any, *rest: Any, **options: Any) -> Any:
        self.pair("differences" if function is np.subtract else "quotients", left, right)
        return function(left, right, *rest, **options)

    def _roots(self) -> dict[Any, Any]:
        frames, frame = [], sys._getframe()
        while frame := frame.f_back:  # type: ignore[assignment]
            if "__harness__" in frame.f_code.co_names:
                # In a comprehension, a module's f_locals is not its namespace, and crashes Python 3.13.0.
                frames.append(frame.f_globals if frame.f_code.co_name == "<module>" else frame)
        return {f"frame {depth}": frame for depth, frame in enumerate(reversed(frames))}

    def enter(self, value: Any) -> Any:
        if not self.depth:
            self.entries += 1
            self.cut_at = time.monotonic() + PASSING_SECONDS
        return value

    def leave_every_loop(self) -> None:
        """After an exception, which leaves a comprehension without reporting its end."""
        self.depth = 0

    def is_watching(self) -> bool:
        """Not once the program has gone on from a short training to another loop."""
        return not self.locked or self.entries == self.locked.observer.observation.entry

    def is_cut(self) -> bool:
        return self.depth < self.judged.get(self.entries, 0) and time.monotonic() > self.cut_at

    def begin(self, place: Place) -> Place:
        self.depth += 1
        if self.judged and self.entries <= max(self.judged):
            return place
        watch = self.watches.get(place)
        if watch is None and self.locked is None:
            watch = self.watches[place] = _Watch(Observer(self.describe))
            watch.observer.observation.loop = self.describe(place)
            watch.observer.first = self.initial
            self._resume(watch, self._study(watch), None)
        if watch is None or watch.protocol is None or watch.running:
            if time.monotonic() > self.give_up_at:
                self.finish(self.observation())
            if watch and self.depth == 1 and place not in self.unsymmetric:
                self._retry_without_symmetry(place, watch)
            return place
        if self.gap is not None:
            self.stop(self.gap)
            watch.observer.read_losses(self.gap)
            self.epoch_ended |= bool(self.gap.differences or self.gap.takes_logs)
            self.gap = None
        if watch.planting is None:  # only the gaps are of interest now
            watch.running = {}, Trace()
            return place
        roots = self._roots()
        overwrite(roots, watch.planting)
        watch.running = snapshot(roots), self.start()
        return place

    def end(self, place: Place, value: Any = None) -> Any:
        self.depth -= 1
        watch = self.watches.get(place)
        if watch is not None and watch.running is not None and watch.protocol is not None:
            (before, trace), watch.running = watch.running, None
            self.stop(trace)
            if sys.exc_info()[1] is None or sys.exc_info()[2].tb_frame is not sys._getframe(1):  # type: ignore[union-attr]
                after = snapshot(self._roots()) if before else {}
                self._resume(watch, watch.protocol, Iteration(before, after, trace))
            if watch is self.locked:
                self.gap = self.start()
        return value

    def _resume(self, watch: _Watch, protocol: Protocol, iteration: Iteration | None) -> None:
        try:
            watch.planting, watch.protocol = protocol.send(iteration), protocol  # type: ignore[arg-type]
        except (
            StopIteration,
            LookupError,
            ValueError,
            TypeError,
        ) as error:  # never blame the program for these
            if not isinstance(error, StopIteration):
                watch.observer.observation.seen = f"its numbers could not be followed ({error})"
            watch.protocol = None
            watch.observer.previous = None
            if watch is self.locked:
                self.finish(self.observation())

    def _study(self, watch: _Watch) -> Protocol:
        observer = watch.observer
        yield from observer.first_looks()
        if not observer.locked:
            observer.observation.steps.clear()
            if observer.observation.least_layers:
                self.give_up_at = min(self.give_up_at, time.monotonic() + PATIENCE_SECONDS)
            return
        self.locked, self.give_up_at, self.open = watch, math.inf, []
        observer.observation.entry, observer.observation.depth = self.entries, self.depth + 1
        self.watches = {place: one for place, one in self.watches.items() if one is watch}
        yield from observer.probe()
        if not observer.observation.loss_signs:
            yield from self._look_for_a_loss(observer)
        yield from observer.look_for_other_state()

    def _look_for_a_loss(self, observer: Observer) -> Protocol:
        """One is often reported only every so many steps; or once an epoch, outside the loop."""
        self.hastened = set()
        observer.read_losses((yield {}).trace)
        for _ in range(MOST_STEPS_TO_EPOCH_END if self.depth else 0):
            if self.epoch_ended or observer.observation.loss_signs:
                break
            yield None  # type: ignore[misc]
        self.hastened = None

    def _retry_without_symmetry(self, place: Place, watch: _Watch) -> None:
        """An outermost loop goes on with no network found in it: its weights may be all alike."""
        self.unsymmetric.add(place)
        if self.locked is None and any(one.observer.subtracts for one in self.watches.values()):
            roots = self._roots()
            if planting := break_symmetry(watch.observer.first, snapshot(roots)):
                overwrite(roots, planting)
                self.initial, self.watches = watch.observer.first, {}

    def observation(self) -> Observation:
        """The training loop's; or else that of a loop that ran once, or of the one best understood."""
        if self.locked:
            return self.locked.observer.observation
        found = [watch.observer.observation for watch in self.watches.values()]
        return max(
            found,
            key=lambda one: (len(one.steps), one.least_layers, bool(one.seen)),
            default=Observation(),
        )
