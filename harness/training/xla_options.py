"""The compiler's options for each kernel on a CPU. None is a process-wide setting."""

from collections.abc import Sequence
from typing import Any

from harness.training import block_sizes, cost, library
from harness.training.shape import Shape

LONG_STEP_SECONDS = 3e-4  # from here, a step or a block of its rows is worth XLA's threads


def training_options(shape: Shape) -> dict[str, Any]:
    block_share = block_sizes.rows_at_once(shape) / shape.step_rows
    is_long = block_share * cost.step_seconds(shape) >= LONG_STEP_SECONDS
    threads = is_long and not shape.fine_blocks and shape.step_rows > 1  # on one row, a step waits for memory
    level = 0 if shape.hasty else shape.optimisation_level
    # Split into a tree, a record's sums and maxima take two or three times as long.
    skipped = ["tree_reduction_rewriter"] if shape.compiled_records else []
    return _options(uses_library=library.is_used(shape), threads=threads, level=level, skipped=skipped)


def loss_options() -> dict[str, Any]:
    return _options(uses_library=True, threads=False, level=1)


def _options(*, uses_library: bool, threads: bool, level: int, skipped: Sequence[str] = ()) -> dict[str, Any]:
    options: dict[str, Any] = {
        "xla_backend_optimization_level": level,
        "xla_cpu_parallel_codegen_split_count": 1,  # the cores are busy with other kernels
        "xla_cpu_prefer_vector_width": 512,  # where the processor has it; the default is 256
        # Without it XLA inlines small products: slow to compile, and to run unless they fill vectors.
        "xla_cpu_multi_thread_eigen": uses_library or threads,
        # Products only, because XLA's library would share even a brief sum out between threads.
        "xla_cpu_experimental_ynn_fusion_type": "LIBRARY_FUSION_TYPE_INDIVIDUAL_DOT" if uses_library else "",
    }
    if not threads:
        # Sharing a short step out between threads, by loop or by operation, costs more than it saves.
        skipped = [*skipped, "cpu-parallel-task-assigner"]
        options["xla_cpu_scheduler_type"] = "CPU_SCHEDULER_TYPE_MEMORY_OPTIMIZED"
    return options | ({"xla_disable_hlo_passes": ",".join(skipped)} if skipped else {})
