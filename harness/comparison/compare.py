"""Compare one manual gradient with `jax.grad`."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from harness import limits
from harness.comparison.explain import require_small
from harness.comparison.function import (
    Gradient,
    MisshapenError,
    SinglePrecisionError,
    name_of,
    with_hint_at_float32,
)
from harness.comparison.result import Comparison
from harness.comparison.trial import Trial
from harness.errors import InputError, real_number, whole_number
from harness.options import make_setup
from harness.problem.dataset import Dataset
from harness.problem.network import Layer, sizes_of
from harness.problem.weights import Draws, first_of
from harness.text import counted, printable

DEFAULT_HIDDEN = (5,)


def compare(
    gradient: Gradient | None = None,
    *,
    hidden: int | Sequence[int] | None = None,
    lr: float = 0.1,
    seed: int = 0,
    referee: bool = False,
    explain: bool = False,
    **options: Any,
) -> Comparison:
    """Judge a manual gradient against `jax.grad` at one set of weights.

    `gradient(weights, x, y)` is your own function; without it, the procedure named by `manual` is
    judged. It gets `x` as (rows, inputs), `y` as (rows, outputs) and, for each layer, a pair of an
    (out, in) matrix and an (out,) bias, or the matrix alone with `bias=False`. It returns gradients in
    the same form, and is judged in float32 if they are. `lr` matters only to the update-first procedures.
    `options` are the network and data options of docs/python.md.

    >>> compare(hidden=[8, 8]).verdict
    'correct'
    >>> compare(hidden=[8, 8], manual="update-first").wrong_layers
    [1, 2]
    """
    lr, seed = real_number("lr", lr), whole_number("seed", seed, 0, limits.SEED)
    if gradient is not None and (not callable(gradient) or explain or "manual" in options):
        raise InputError("gradient: expected a function of (weights, x, y), without `manual` or `explain`.")
    sizes = None if hidden is None else _hidden_sizes(hidden)
    setup = make_setup(**options)
    if setup.given_hidden is not None and sizes not in (None, setup.given_hidden):
        raise InputError(
            f"hidden: the given weights have hidden sizes {setup.given_hidden}. Drop this option."
        )
    sizes = next(choice for choice in (setup.given_hidden, sizes, DEFAULT_HIDDEN) if choice is not None)
    setup.require_size(sizes, copies=16, row_copies=10)
    layers = first_of(setup.initial_stack(Draws(setup.problem.sizes(sizes), [seed])))
    if explain:
        require_small(layers, setup.problem.rows)
    trial = Trial(setup, gradient, lr, layers, setup.problem.x, setup.problem.y)
    subject = _subject(trial, seed)
    try:
        result = trial.weighed(f"{subject}.")
    except SinglePrecisionError:
        if "dtype" in options:
            raise
        return compare(gradient, hidden=sizes, seed=seed, referee=referee, dtype="float32", **options)

    if isinstance(setup.init, str):  # given weights are judged as they are, and no others
        trial, result = _retried_with_biases(trial, result, seed, subject)
        is_default_problem = options.get("problem") is None and options.get("data") is None
        if result and gradient is not None and is_default_problem:
            same = options | {"hidden": sizes, "seed": seed}
            if (failure := _failure_on_more_data(gradient, len(trial.x), same, referee)) is not None:
                return failure
    if gradient is not None and result.verdict == "wrong" and setup.network.dtype == "float64":
        result = with_hint_at_float32(result)
    return replace(
        result,
        explanation=trial.explanation() if explain else None,
        referee=trial.ruling() if referee else None,
    )


def _subject(trial: Trial, seed: int) -> str:
    setup = trial.setup
    name = setup.manual if trial.gradient is None else name_of(trial.gradient)
    if name.startswith("update-first"):
        name += f" at learning rate {trial.lr:g}"
    start = f"{setup.init} weights, seed {seed}" if isinstance(setup.init, str) else "given weights"
    data = f"{setup.dataset.name} ({counted(setup.problem.rows, 'row')})"
    return printable(f"{name} on {data}: {setup.network.describe(sizes_of(trial.layers))}; {start}")


def _retried_with_biases(
    trial: Trial, result: Comparison, seed: int, subject: str
) -> tuple[Trial, Comparison]:
    """Drawn biases are zero, which hides a function's mistakes with them, and puts zero inputs on a kink."""
    on_kink, passed = result.reason == "kink", bool(result) and trial.gradient is not None
    if not trial.setup.network.bias or not (passed or on_kink):
        return trial, result
    generator = np.random.default_rng(seed)
    layers = [Layer(w, generator.uniform(0.1, 0.5, (len(w), 1)).astype(w.dtype)) for w, _ in trial.layers]
    shifted = replace(trial, layers=layers)
    second = shifted.weighed(f"{subject}, with non-zero biases.")
    return (shifted, second) if second.verdict == "wrong" or (on_kink and second) else (trial, result)


def _failure_on_more_data(
    gradient: Gradient, inputs: int, options: dict[str, Any], referee: bool
) -> Comparison | None:
    """The default problem has one row and one output, which hides mistakes in sums, means and signs."""

    def excused(*arguments: Any) -> Any:
        try:
            return gradient(*arguments)
        except Exception as error:
            raise InputError("the function is written for the default's shapes alone.") from error

    excused.__name__ = name_of(gradient)
    x, y = np.random.default_rng(0).normal(size=(6, inputs)), np.tile([[0.05, 0.9], [0.95, 0.1]], (3, 1))
    features = tuple(f"x{number}" for number in range(inputs))
    for outputs in (1, 2):
        rows = Dataset("random rows", x, y[:, :outputs], features, "y")
        more: dict[str, Any] = options | {"data": rows, "scale": False}
        try:
            if (result := compare(excused, **more)).verdict == "wrong":
                return compare(excused, referee=True, **more) if referee else result
        except InputError as error:
            if isinstance(error, MisshapenError) and outputs == 1:
                raise InputError(
                    f"on {len(x)} rows, {error} Is a sum over the rows missing? For a function that takes "
                    'one row only, pass problem="tutorial".'
                ) from None
    return None


def _hidden_sizes(hidden: Any) -> tuple[int, ...]:
    sizes = [hidden] if isinstance(hidden, Integral | str) or not np.iterable(hidden) else list(hidden)
    limits.at_most("hidden layers", len(sizes), limits.DEPTH, "Try fewer.")
    return tuple(whole_number("hidden", size, 1, limits.WIDTH) for size in sizes)
