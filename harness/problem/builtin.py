"""The built-in problems."""

import numpy as np

from harness.problem.dataset import Dataset
from harness.problem.network import Array

PROBLEMS = ("tutorial", "xor", "regression", "classification")
TAKEN_AS_THEY_ARE = ("tutorial", "xor")


def builtin_dataset(name: str) -> Dataset:
    generator = np.random.default_rng(0)
    classes: tuple[str, ...] = ()
    y: Array
    if name == "tutorial":
        x, y = np.array([[0.1, 0.4, 4.1]]), np.array([[0.2]])
    elif name == "xor":
        x, y, classes = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]]), np.array([0, 1, 1, 0]), ("0", "1")
    elif name == "regression":
        x = generator.uniform(-1, 1, (128, 3))
        y = np.sin(3 * x[:, :1]) + x[:, 1:2] * x[:, 2:] + 0.02 * generator.standard_normal((128, 1))
    else:  # three overlapping clouds around a circle
        y, classes = np.arange(120) % 3, ("a", "b", "c")
        angle = 2 * np.pi * y / 3
        x = np.column_stack([np.cos(angle), np.sin(angle)]) + 0.3 * generator.standard_normal((120, 2))
    return Dataset(name, x, y, tuple(f"x{i}" for i in range(1, x.shape[1] + 1)), "y", classes)
