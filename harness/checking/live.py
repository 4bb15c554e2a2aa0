"""Check an object in this process, through its step and forward callables."""

import sys
from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from types import FrameType
from typing import Any

import numpy as np

from harness.checking.candidates import Iteration
from harness.checking.judge import judge
from harness.checking.observe import Observer, Protocol
from harness.checking.planting import break_symmetry
from harness.checking.result import Check
from harness.checking.state import Snapshot, overwrite, snapshot
from harness.checking.trace import Recorder
from harness.checking.undo import put_back
from harness.errors import InputError, one_of
from harness.problem.network import LOSSES, Array


def _batches(x: Any, y: Any) -> list[tuple[Array, Array]]:
    """The ways to read the caller's batch as (inputs, rows) and (outputs, rows)."""
    try:
        inputs, targets = np.array(x, float, ndmin=2), np.array(y, float, ndmin=2)
    except (TypeError, ValueError) as error:
        raise InputError(f"x and y: expected numbers ({error}).") from None
    options = [targets.T, targets]
    if targets.size == max(targets.shape) and not (targets % 1).any():  # perhaps class labels
        options += [
            np.unique(targets)[:, None] == targets.ravel(),
            np.unique(targets)[-1:, None] == targets.ravel(),
        ]
    found = [
        (a, 1.0 * b)
        for a in (inputs.T, inputs)
        for b in options
        if a.ndim == b.ndim == 2 and a.shape[1] == b.shape[1]
    ]
    if not found:
        raise InputError(
            f"x and y: expected the same number of rows; got shapes {inputs.shape} and {targets.shape}."
        )
    return found


def check_object(
    model: Any,
    step: Callable[[Any, Any], Any],
    forward: Callable[[Any], Any],
    x: Any,
    y: Any,
    *,
    loss: str | None = None,
) -> Check:
    """Judge a live model: `step(x, y)` makes one update of the weights in `model`, and `forward(x)` predicts.

    `x` and `y` are one batch, in whatever form the callables take. `loss` is the intended loss; without it,
    the loss is inferred from the updates. The weights must be NumPy arrays or lists. The arrays, lists,
    dicts and attributes that `model` holds are put back afterwards.

    >>> w = [np.array([[0.3, -0.2]])]
    >>> def step(x, y):
    ...     w[0] -= 0.1 * (x @ w[0].T - y).T @ x
    >>> x, y = np.array([[1.0, 2], [3, 1]]), np.array([[1.0], [0]])
    >>> check_object(w, step, lambda x: x @ w[0].T, x, y).verdict
    'correct'
    """
    if not callable(step) or not callable(forward):
        raise InputError("step and forward: expected functions, of (x, y) and of x.")
    if loss is not None:
        one_of("loss", loss, LOSSES)
    roots, recorder = {"model": model}, Recorder()

    def see_locals(frame: FrameType, event: str, result: Any) -> None:
        if event == "return" and frame.f_code.co_name != "<module>":
            for value in (result, *frame.f_locals.values()):
                for item in (value, *(value[:100] if isinstance(value, list | tuple) else ())):
                    recorder.see(item)

    def iterate(planting: Snapshot) -> Iteration:
        overwrite(roots, planting)
        before, trace, profiler = snapshot(roots), recorder.start(), sys.getprofile()
        inputs, targets = deepcopy((x, y))  # a model may keep them, and what it holds may be overwritten
        sys.setprofile(see_locals)
        try:
            recorder.see(forward(inputs))
            step(inputs, targets)
        finally:
            sys.setprofile(profiler)
        after = snapshot(roots)
        for array in (*before.values(), *after.values()):
            recorder.see(array)
        recorder.stop(trace)
        return Iteration(before, after, trace)

    def drive(protocol: Protocol) -> None:
        try:
            planting = next(protocol)
            while True:
                planting = protocol.send(iterate(planting))
        except StopIteration:
            return

    original = snapshot(roots)
    with put_back(model):
        for unsymmetric in (False, True):
            if unsymmetric:
                overwrite(roots, break_symmetry(original, snapshot(roots)))
            for batch in _batches(x, y):
                observer = Observer(str, batch)
                observer.first = original
                drive(observer.first_looks())
                if observer.locked:
                    drive(observer.probe())
                    with suppress(ValueError, ArithmeticError):  # the model may refuse the NaN it is given
                        drive(observer.look_for_other_state())
                    return judge(observer.observation, loss)
        observer.observation.seen = (
            observer.observation.seen or "the step changes no NumPy array or list that `model` holds"
        )
        observer.observation.steps.clear()
        return judge(observer.observation, loss)
