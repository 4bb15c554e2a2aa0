"""A network as it lies among a program's numbers."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from harness.checking.candidates import Candidates
from harness.checking.targets import Batch
from harness.manual.faults import SOFTMAX_AXES
from harness.manual.links import ACTIVATIONS, log_softmax
from harness.problem.network import Array, Layer

# In order of preference where several fit, since a layer's sums are among its numbers too.
HIDDEN = ("sigmoid", "tanh", "relu", "leaky-relu", "linear")
OUTPUTS = (*SOFTMAX_AXES, "sigmoid", "tanh", "linear", "relu", "leaky-relu")


class Wire(NamedTuple):
    """One layer, as indices into the program's state."""

    weight: Array
    bias: Array | None
    bias_sign: int  # -1 for a threshold that is subtracted
    activation: str

    def read(self, flat: Array) -> Layer:
        bias = np.zeros(len(self.weight)) if self.bias is None else self.bias_sign * flat[self.bias]
        return Layer(flat[self.weight], bias[:, None])

    def slots(self) -> Array:
        return np.concatenate([self.weight.ravel(), [] if self.bias is None else self.bias]).astype(int)


@dataclass(frozen=True, eq=False)
class Recognition:
    candidates: Candidates
    wires: tuple[Wire, ...]
    batch: Batch

    def slots(self) -> Array:
        return np.concatenate([wire.slots() for wire in self.wires])

    def shapes(self) -> list[tuple[int, ...]]:
        return [wire.weight.shape for wire in self.wires]

    def batch_after(self) -> Batch:
        """With the prediction of the updated weights, whose loss many programs report."""
        return self.batch._replace(prediction=forward(self.wires, self.candidates.after, self.batch.x)[2])

    def last_inputs(self) -> Array:
        return forward(self.wires, self.candidates.before, self.batch.x)[1]


def activate(name: str, z: Array) -> Array:
    return np.exp(log_softmax(z, SOFTMAX_AXES[name])) if name in SOFTMAX_AXES else ACTIVATIONS[name](z)[0]


def is_fractional(values: Array) -> Array:
    """Not a whole number or a half, which are found anywhere."""
    return abs(2 * values - np.rint(2 * values)) > 1e-9


def forward(wires: tuple[Wire, ...], flat: Array, x: Array) -> tuple[Array, Array, Array]:
    """The inputs, the last layer's inputs and the outputs."""
    below = values = x
    for wire in wires:
        weight, bias = wire.read(flat)
        below, values = values, activate(wire.activation, weight @ values + bias)
    return x, below, values
