"""When XLA's library takes a kernel's matrix products on a CPU, and when it hands them to other threads."""

from itertools import pairwise

from harness.training import block_sizes
from harness.training.shape import Shape

SLIGHT_PRODUCT = 2**14  # multiplications, up to which it keeps a stack's products on one thread


def large_stacked_layers(shape: Shape) -> int:
    """The layers in which each run has a product of its own, and the stack's are not slight together."""
    if not shape.stacked or shape.step_rows == 1:
        return 0
    own = list(pairwise(shape.sizes))[shape.shares_rows :]  # on shared rows, the first is one plain product
    rows = block_sizes.rows_at_once(shape)
    return sum(units > 1 and shape.lanes * rows * inputs * units > SLIGHT_PRODUCT for inputs, units in own)


def is_used(shape: Shape) -> bool:
    """A small kernel's one function cannot call it. A stack does without if only stacking brings threads."""
    is_faster_without = large_stacked_layers(shape) and shape.largest_product <= SLIGHT_PRODUCT
    return not (shape.is_small or is_faster_without)


def threaded_layers(shape: Shape) -> int:
    """Those that wait for other threads in every step, which costs more than the threads save."""
    return large_stacked_layers(shape) if is_used(shape) else 0
