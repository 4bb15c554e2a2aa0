"""The scaled, split arrays that a network trains on."""

import hashlib
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from harness.errors import InputError
from harness.problem.dataset import Dataset
from harness.problem.network import Array, Network
from harness.text import counted

# Where a numeric target is placed: inside the output's range, and clear of its flat ends.
TARGET_RANGES = {"sigmoid": (0.1, 0.9), "tanh": (-0.8, 0.8), "relu": (0.1, 0.9), "leaky-relu": (0.1, 0.9)}


class Scaling(NamedTuple):
    """An input is (feature - centre) / spread, and a numeric target is target_zero + output * target_unit."""

    centre: Array = 0.0
    spread: Array = 1.0
    target_zero: Array = 0.0
    target_unit: Array = 1.0

    def inputs(self, features: Array) -> Array:
        centred = features - self.centre
        return np.divide(centred, self.spread, out=centred)

    def to_dict(self) -> dict[str, Any]:
        return {name: np.asarray(values).tolist() for name, values in self._asdict().items()}


@dataclass(frozen=True, eq=False)
class Problem:
    """What a network sees. Samples are columns: `x` is (inputs, rows) and `y` is (outputs, rows)."""

    x: Array
    y: Array
    holdout: tuple[Array, Array] | None = None
    classifies: bool = False
    scaling: Scaling = field(default_factory=Scaling)

    @property
    def rows(self) -> int:
        return int(self.x.shape[1])

    def sizes(self, hidden: tuple[int, ...]) -> tuple[int, ...]:
        return (len(self.x), *hidden, len(self.y))

    def digest(self) -> str:
        digest = hashlib.sha256()
        for array in (self.x, self.y, *(self.holdout or ())):
            digest.update(repr(array.shape).encode())
            digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()


def prepare(dataset: Dataset, network: Network, *, scale: bool, holdout: float = 0.0) -> Problem:
    """Split the rows, fit the scaling on the training rows alone, and encode the target for the output."""
    held = _held_out_rows(dataset, holdout)
    scale = scale and (~held).sum() > 1
    x, y, scaling = dataset.x, dataset.y, Scaling()
    if scale:
        centre, spread = _centre_and_spread(x[~held])
        is_numeric = dataset.numeric_inputs
        scaling = Scaling(np.where(is_numeric, centre, 0), np.where(is_numeric, spread, 1))
        x = scaling.inputs(x)
    if dataset.classes:
        y = np.eye(len(dataset.classes))[y]
        y = y[:, 1:] if len(dataset.classes) == 2 and network.output != "softmax" else y
    else:
        if scale:
            y, zero, unit = _fit_target(y, ~held, network.output)
            scaling = scaling._replace(target_zero=zero, target_unit=unit)
        _require_reachable_target(y[~held], network)

    def columns(rows: Array) -> tuple[Array, Array]:
        with np.errstate(over="ignore"):
            inputs, targets = (np.array(table[rows].T, network.dtype, order="C") for table in (x, y))
        if not (np.isfinite(inputs).all() and np.isfinite(targets).all()):
            raise InputError(f"{dataset.name}: some values are too large for {network.dtype}. Rescale them.")
        return inputs, targets

    return Problem(
        *columns(~held if holdout else slice(None)),
        columns(held) if holdout else None,
        bool(dataset.classes),
        scaling,
    )


def class_numbers(outputs: Array) -> Array:
    """Undo `prepare`'s encoding of classes, for (outputs, ...) targets or predictions."""
    return (outputs[0] > 0.5).astype(int) if len(outputs) == 1 else outputs.argmax(axis=0)


def _centre_and_spread(table: Array) -> tuple[Array, Array]:
    low, high = table.min(axis=0), table.max(axis=0)
    size = np.maximum(np.maximum(-low, high), np.finfo(float).tiny)  # keeps the squares in range
    scaled = np.divide(table, size, order="C")  # sums round by this order, and stored sweeps check each bit
    return size * scaled.mean(axis=0), np.where(high > low, size * scaled.std(axis=0), 1.0)


def _fit_target(y: Array, training: Array, output: str) -> tuple[Array, Array, Array]:
    """The scaled targets, with `Scaling`'s zero and unit."""
    if output not in TARGET_RANGES:
        centre, unit = _centre_and_spread(y[training])
        return (y - centre) / unit, centre, unit
    low, high = TARGET_RANGES[output]
    least, span = y[training].min(axis=0), np.ptp(y[training], axis=0)
    unit = np.where(span > 0, span, 1.0) / (high - low)
    return low + (y - least) / unit, least - low * unit, unit


def _require_reachable_target(y: Array, network: Network) -> None:
    if network.output == "softmax" and y.shape[1] == 1:
        raise InputError(
            "output: softmax needs classes, and the target is one number. Try --task classification, "
            "--problem classification, or another output."
        )
    if "entropy" in network.loss and (y.min() < 0 or y.max() > 1):
        raise InputError(
            f"loss: {network.loss} needs targets from 0 to 1; got {y.min():g} to {y.max():g}. "
            "Try scaling them, or --task classification."
        )


def _held_out_rows(dataset: Dataset, share: float) -> Array:
    """The same rows for every run, taken class by class. Each class keeps a training row."""
    held = np.zeros(len(dataset.x), bool)
    if not share:
        return held
    generator = np.random.default_rng(0)
    groups = dataset.y if dataset.classes else np.zeros(len(held), int)
    for group in np.unique(groups):
        rows = generator.permutation(np.flatnonzero(groups == group))
        held[rows[: min(round(share * len(rows)), len(rows) - 1)]] = True
    if not held.any():
        raise InputError(f"holdout: {share:g} of {counted(len(held), 'row')} leaves none to hold out.")
    return held
