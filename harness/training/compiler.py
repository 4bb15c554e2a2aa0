"""Compile each kernel once, with the hints and options that suit its device."""

import logging
import threading
from collections.abc import Callable
from dataclasses import replace
from functools import cache, lru_cache, partial, wraps
from typing import Any

import jax
import numpy as np
from jax.stages import Lowered, Traced

from harness import autodiff
from harness.training import tuning, xla_options
from harness.training.kernel import losses, train
from harness.training.logistic import lower_with_logistic
from harness.training.shape import Shape
from harness.training.steps import Hints, Tiles

logger = logging.getLogger("harness")

# For a GPU, XLA otherwise times several ways to compute each product. That takes seconds, and the winner,
# with its rounding, differs from process to process.
REPEATABLE: dict[str, Any] = {"xla_gpu_deterministic_ops": True}
GPU_OPTIONS = {
    # The whole loop becomes one CUDA graph, whose independent operations run at once.
    "xla_gpu_enable_command_buffer": "FUSION,CUBLAS,CUBLASLT,WHILE",
    "xla_gpu_graph_min_graph_size": 1,
    "xla_gpu_command_buffer_scheduling_mode": "CONCURRENT",
    "xla_gpu_enable_triton_gemm": False,  # untuned, it takes up to three times as long as cuBLAS
}


def _argument_types(shape: Shape) -> tuple[Any, ...]:
    real, slots = np.dtype(shape.network.dtype), shape.tiles * shape.snapshot_count

    def per_run(*axes: int) -> Any:
        return jax.ShapeDtypeStruct((slots, shape.tile_runs, *axes), real)

    def whole(*axes: int) -> Any:
        return jax.ShapeDtypeStruct((slots, *axes), np.int32)

    orders = () if shape.one_seed else (shape.tile_runs,)
    order = whole(*orders, shape.order_length, shape.batch) if shape.batch else None
    steps = dict.fromkeys(shape.sides, whole())
    tiles = Tiles(per_run(shape.flat_length), per_run(shape.rates_length), per_run(), order, steps)
    if shape.compiled_records:
        tiles = tiles._replace(
            stops=whole(shape.legs + 1), recorded_legs=whole(), width=whole(shape.tile_runs)
        )
    tables = [(shape.rows, n) if shape.batch else (n, shape.rows) for n in (shape.sizes[0], shape.sizes[-1])]
    return tiles, *(jax.ShapeDtypeStruct(axes, real) for axes in (*tables, ()))


def reusable_types(shape: Shape) -> list[jax.ShapeDtypeStruct]:
    """The pieces of weights that a call returns. A lone piece is kept as the snapshot, so it is left out."""
    lengths = np.diff(shape.cuts).tolist() if len(shape.cuts) > 2 else []
    axes = [(shape.tiles * shape.snapshot_count, shape.tile_runs, length) for length in lengths]
    return [jax.ShapeDtypeStruct(piece, shape.network.dtype) for piece in axes]


def _lower(shape: Shape, traced: Traced) -> Lowered:
    """`--sigmoid stock` keeps XLA's logistic. So does a hasty kernel, since it compiles sooner."""
    is_replaced = shape.network.dtype == "float64" and shape.sigmoid == "stable" and not shape.hasty
    return lower_with_logistic(traced) if is_replaced else traced.lower()


def _compile(
    shape: Shape,
    plain: Callable[..., Any],
    hinted: Callable[..., Any],
    options: dict[str, Any],
    arguments: tuple[Any, ...],
    donated: tuple[int, ...] = (),
) -> Any:
    def traced(function: Callable[..., Any]) -> Traced:
        return jax.jit(function, donate_argnums=donated).trace(*arguments)

    with autodiff.own_settings():
        # The hints only save time, so a version of XLA that rejects them does without.
        try:
            if jax.default_backend() != "cpu":
                return traced(plain).lower().compile(REPEATABLE | GPU_OPTIONS)
            # A CPU's products have full precision anyway. Asking for it makes XLA add term by term.
            with jax.default_matmul_precision("default"):
                return _lower(shape, traced(hinted)).compile(options)
        except jax.errors.JaxRuntimeError as error:
            logger.debug("Compiling without hints, which this version of XLA rejects: %s", error)
        return traced(plain).lower().compile(REPEATABLE)


def _shared(build: Callable[[Shape], Any]) -> Callable[[Shape], Any]:
    """Cache `build`. The first thread that needs a kernel compiles it, while any others wait."""
    lookup = threading.Lock()

    @lru_cache(maxsize=256)
    def entry(shape: Shape) -> tuple[threading.Lock, Callable[[], Any]]:
        return threading.Lock(), cache(partial(build, shape))

    @wraps(build)
    def shared(shape: Shape) -> Any:
        with lookup:
            compiling, kernel = entry(shape)
        with compiling:
            return kernel()

    return shared


@_shared
def training_kernel(shape: Shape) -> Any:
    """(spent pieces, tiles, x, y, keep) -> `Trained`. Call it in `own_settings`."""
    return _compile(
        shape,
        partial(train, shape, Hints()),
        partial(tuning.train_with_hints, shape),
        xla_options.training_options(shape),
        (reusable_types(shape), *_argument_types(shape)),
        donated=(0,),
    )


@_shared
def loss_kernel(shape: Shape) -> Any:
    """(each side's weights, how many runs they hold, x, y) -> losses. Call it in `own_settings`."""
    _, x, y, _ = _argument_types(replace(shape, batch=None))
    weights = jax.ShapeDtypeStruct((shape.loss_capacity, shape.parameters), x.dtype)
    return _compile(
        shape,
        partial(losses, shape, Hints()),
        partial(tuning.losses_with_hints, shape),
        xla_options.loss_options(),
        (dict.fromkeys(shape.loss_sides, weights), jax.ShapeDtypeStruct((), np.uint32), x, y),
    )
