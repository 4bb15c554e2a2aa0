"""The compiled loop of gradient descent: one text, compiled once for each twin."""

import threading
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental.xla_metadata import set_xla_metadata

from harness import autodiff
from harness.manual import chain
from harness.manual.procedures import descend, procedure_links
from harness.problem.network import Array, Layer
from harness.training import packing
from harness.training.shape import Shape

NEVER = np.iinfo(np.int32).max


class Twin(NamedTuple):
    side: str  # "manual" or "autodiff"
    variant: str  # the manual procedure, or the autodiff side's sigmoid


class Tiles(NamedTuple):
    """A kernel's inputs that differ between runs. Tiles are the first axis and lanes, if any, the last."""

    weights: Array
    rates: Array
    target: Array  # the loss to watch for
    order: Array | None  # the rows of each mini-batch: (tiles, steps, batch)
    steps: Array  # (tiles,)


def _train_tile(
    shape: Shape, twin: Twin, tile: Tiles, x: Array, y: Array, keep: Array
) -> tuple[Array, Array]:
    """The tile's weights after its steps, and the first step that began at or below the target loss."""
    if shape.stacked:
        one_run = partial(_train_tile, replace(shape, lanes=0, stacked=False), twin)
        return jax.vmap(one_run, (Tiles(-1, -1, -1, -1, None), None, None, None), -1)(tile, x, y, keep)
    network, rates = shape.network, packing.to_rates(tile.rates, shape.sizes)

    def step(index: Array, state: tuple[list[Layer], Array]) -> tuple[list[Layer], Array]:
        layers, reached = state
        if tile.order is None:
            inputs, targets = (x[..., None], y[..., None]) if shape.lanes else (x, y)
        else:
            rows = tile.order[index]
            inputs, targets = (
                jnp.moveaxis(table.at[rows].get(mode="promise_in_bounds"), -1, 0) for table in (x, y)
            )
        if twin.side == "manual":
            loss, gradient = chain.loss_and_gradient(
                network, layers, inputs, targets, procedure_links(twin.variant, rates)
            )
            if tile.order is None:
                reached = jnp.minimum(reached, jnp.where(loss <= tile.target, index, NEVER))
        else:
            gradient = autodiff.gradient(network, layers, inputs, targets, twin.variant)
            # keep is 1 in training. With 0 and a rate of -1, one step returns jax.grad itself, which
            # saves compiling it a second time.
            layers = [layer.map(lambda tensor: keep * tensor) for layer in layers]
        return [
            descend(*pair, rate=rate) for *pair, rate in zip(layers, gradient, rates, strict=True)
        ], reached

    start = (
        packing.to_layers(tile.weights, shape.sizes, network.bias),
        jnp.full(tile.target.shape, NEVER, np.int32),
    )
    layers, reached = jax.lax.fori_loop(np.int32(0), tile.steps, step, start)
    return packing.to_flat(layers), reached


def _train(
    shape: Shape, twin: Twin, fused: bool, tiles: Tiles, x: Array, y: Array, keep: Array
) -> tuple[Array, Array]:
    def all_tiles(tiles: Tiles, x: Array, y: Array, keep: Array) -> tuple[Array, Array]:
        return jax.lax.map(lambda tile: _train_tile(shape, twin, tile, x, y, keep), tiles)

    if not fused:
        return all_tiles(tiles, x, y, keep)
    # XLA's CPU backend compiles a call with this mark into one function, where it would otherwise dispatch
    # every operation of every step. The mark touches no process-wide setting.
    weights, reached = jax.jit(all_tiles)(tiles, x, y, keep)
    return set_xla_metadata(weights, xla_cpu_small_call="true", inlineable="false"), reached


def _argument_types(shape: Shape) -> tuple[Any, ...]:
    real, lanes = np.dtype(shape.network.dtype), (shape.lanes,) if shape.lanes else ()

    def per_run(*axes: int, dtype: Any = real) -> Any:
        return jax.ShapeDtypeStruct((shape.tiles, *axes, *lanes), dtype)

    order = per_run(shape.order_steps, shape.batch, dtype=np.int32) if shape.batch else None
    steps = jax.ShapeDtypeStruct((shape.tiles,), np.int32)
    tiles = Tiles(per_run(shape.parameters), per_run(1 + sum(shape.sizes[:-1])), per_run(), order, steps)
    tables = [(shape.rows, n) if shape.batch else (n, shape.rows) for n in (shape.sizes[0], shape.sizes[-1])]
    return tiles, *(jax.ShapeDtypeStruct(axes, real) for axes in (*tables, ()))


def lower(shape: Shape, twin: Twin, *, fused: bool = False) -> Any:
    with autodiff.full_precision():
        return jax.jit(partial(_train, shape, twin, fused)).lower(*_argument_types(shape))


def _compile(shape: Shape, twin: Twin) -> Any:
    if jax.default_backend() == "cpu" and shape.step_seconds < 1e-3:
        # The mark and the options only save time, so a version of XLA that rejects them does without.
        with suppress(jax.errors.JaxRuntimeError):
            return lower(shape, twin, fused=shape.is_small).compile(_cpu_options(shape))
    return lower(shape, twin).compile()


def _cpu_options(shape: Shape) -> dict[str, Any]:
    options: dict[str, Any] = {
        "xla_backend_optimization_level": 1,  # these loops run no faster at 3
        "xla_cpu_parallel_codegen_split_count": 1,  # the cores are busy with other kernels
        "xla_cpu_copy_insertion_use_region_analysis": True,  # lets weights be updated in place
    }
    if jax.__version_info__ < (0, 11):
        options["xla_cpu_use_fusion_emitters"] = False  # halves the compilation, for a tenth of the speed
    if shape.is_small and jax.__version_info__ >= (0, 9):
        options["xla_cpu_experimental_ynn_fusion_type"] = ""  # one fused function cannot call that library
    return options


class _Compilation:
    """Compiled by the first thread that needs it, while any others wait."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.kernel: Any = None


_compilations_lock = threading.Lock()


@lru_cache(maxsize=256)
def _compilation(shape: Shape, twin: Twin) -> _Compilation:
    return _Compilation()


def compiled(shape: Shape, twin: Twin) -> Any:
    """The kernel: (tiles, x, y, keep) -> (weights, first step at the target). Call it in full precision."""
    with _compilations_lock:
        compilation = _compilation(shape, twin)
    with compilation.lock:
        if compilation.kernel is None:
            compilation.kernel = _compile(shape, twin)
        return compilation.kernel
