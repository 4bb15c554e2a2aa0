"""Run the kernel of losses on NumPy arrays with one row per run."""

import numpy as np

from harness import autodiff
from harness.problem.network import Array
from harness.problem.prepared import Problem
from harness.training.arrays import aligned, in_corner
from harness.training.compiler import loss_kernel
from harness.training.memory import on_device
from harness.training.shape import Shape


def losses(shape: Shape, problem: Problem, snapshots: dict[str, Array]) -> dict[str, Array]:
    """The loss on all the rows at each of `shape.loss_sides`' snapshots, in a third of NumPy's time."""
    legs, runs, parameters = snapshots["autodiff"].shape
    dtype = shape.network.dtype
    axes = (legs, shape.loss_capacity, parameters)
    filled = {  # the kernel reads no more than the runs
        side: snapshots[side]
        if runs == shape.loss_capacity
        else in_corner(snapshots[side], aligned(axes, dtype))
        for side in shape.loss_sides
    }
    kernel, tables = loss_kernel(shape), on_device(problem, dtype, rows_first=False)
    with autodiff.own_settings():
        found = [
            kernel({side: filled[side][leg] for side in filled}, np.uint32(runs), *tables)
            for leg in range(legs)
        ]
    return {side: np.array([leg[side] for leg in found])[:, :runs] for side in filled}
