"""Compare one manual gradient with `jax.grad`."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from harness import limits
from harness.comparison.explain import explain as explain_chain
from harness.comparison.explain import require_small
from harness.comparison.function import (
    Gradient,
    MisshapenError,
    SinglePrecisionError,
    call,
    name_of,
    with_hint_at_float32,
)
from harness.comparison.result import Comparison, one_run, weigh
from harness.comparison.tolerance import Rounding, rounding
from harness.errors import InputError, real_number, whole_number
from harness.manual.chain import loss_and_gradient
from harness.manual.procedures import links_at_rate
from harness.options import make_setup
from harness.problem.dataset import Dataset
from harness.problem.network import Array, Layer, Network
from harness.problem.weights import Draws, first_of
from harness.text import counted, printable

DEFAULT_HIDDEN = (5,)
LEAST_THREADED_BLOCKS = 8


def reference_and_rounding(
    network: Network, layers: Sequence[Layer], x: Array, y: Array, sigmoid: str = "stable"
) -> tuple[list[Layer], Rounding]:
    from harness import autodiff

    reference = autodiff.numpy_gradient(network, layers, x, y, sigmoid)
    return reference, rounding(network, one_run(layers), x[..., None], y[..., None], each=_on_every_core)


def _on_every_core(function: Callable[[Any], Any], blocks: Sequence[Any]) -> Iterator[Any]:
    """`map`, in order. A few blocks are left to the threads of NumPy's own products."""
    if len(blocks) < LEAST_THREADED_BLOCKS:
        yield from map(function, blocks)
        return
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1), ThreadPoolExecutor(limits.cores()) as pool:
        yield from pool.map(function, blocks, buffersize=limits.cores())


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
    network, x, y = setup.network, setup.problem.x, setup.problem.y
    layers = first_of(setup.initial_stack(Draws(setup.problem.sizes(sizes), [seed])))
    links = links_at_rate(setup.manual, lr, len(layers))
    if explain:
        require_small(layers, x.shape[1])

    def both_sides(layers: list[Layer], x: Array, y: Array) -> tuple[list[Layer], list[Layer], Rounding]:
        with np.errstate(all="ignore"):
            if gradient is None:
                manual = loss_and_gradient(network, layers, x, y, links)[1]
            else:
                manual = call(gradient, layers, x, y)
        return manual, *reference_and_rounding(network, layers, x, y, setup.sigmoid)

    name = setup.manual if gradient is None else name_of(gradient)
    if name.startswith("update-first"):
        name += f" at learning rate {lr:g}"
    start = f"{setup.init} weights, seed {seed}" if isinstance(setup.init, str) else "given weights"
    data = f"{setup.dataset.name} ({counted(x.shape[1], 'row')})"
    subject = printable(f"{name} on {data}: {network.describe(setup.problem.sizes(sizes))}; {start}.")

    try:
        sides = both_sides(layers, x, y)
    except SinglePrecisionError:
        if "dtype" in options:
            raise
        return compare(gradient, hidden=sizes, seed=seed, referee=referee, dtype="float32", **options)
    result = weigh(*sides, network.dtype, subject)
    is_drawn = isinstance(setup.init, str)  # given weights are judged as they are, and no others
    on_kink, passed = result.reason == "kink", bool(result) and gradient is not None
    if is_drawn and network.bias and (passed or on_kink):
        # Drawn biases are zero, which hides a function's mistakes with them, and puts zero inputs on a kink.
        shifted = _with_biases(layers, seed)
        shifted_sides = both_sides(shifted, x, y)
        second = weigh(*shifted_sides, network.dtype, f"{subject[:-1]}, with non-zero biases.")
        if second.verdict == "wrong" or (on_kink and second):
            layers, sides, result = shifted, shifted_sides, second
    if is_drawn and result and gradient is not None and options.get("problem") is options.get("data") is None:
        same = options | {"hidden": sizes, "seed": seed}
        if (failure := _failure_on_more_data(gradient, len(x), same, referee)) is not None:
            return failure
    if gradient is not None and result.verdict == "wrong" and network.dtype == "float64":
        result = with_hint_at_float32(result)
    if explain:
        with np.errstate(all="ignore"):
            result = replace(
                result, explanation=explain_chain(network, setup.manual, links, layers, x, y, sides[1])
            )
    if referee:
        from harness.comparison.ruling import affordable_rows, rule

        if (rows := affordable_rows(layers)) < x.shape[1]:
            spread = np.linspace(0, x.shape[1] - 1, rows).astype(int)
            x, y = x[:, spread], y[:, spread]
            sides = both_sides(layers, x, y)
        result = replace(result, referee=rule(network, layers, x, y, *sides))
    return result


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


def _with_biases(layers: Sequence[Layer], seed: int) -> list[Layer]:
    generator = np.random.default_rng(seed)
    return [Layer(w, generator.uniform(0.1, 0.5, (len(w), 1)).astype(w.dtype)) for w, _ in layers]


def _hidden_sizes(hidden: Any) -> tuple[int, ...]:
    sizes = [hidden] if isinstance(hidden, Integral | str) or not np.iterable(hidden) else list(hidden)
    limits.at_most("hidden layers", len(sizes), limits.DEPTH, "Try fewer.")
    return tuple(whole_number("hidden", size, 1, limits.WIDTH) for size in sizes)
