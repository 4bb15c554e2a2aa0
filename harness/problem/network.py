"""The description of a network, which all three gradient sources read."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

from harness.errors import InputError, one_of, real_number, yes_or_no

type Array = Any  # a NumPy array, or a JAX array under jit

ACTIVATIONS = ("sigmoid", "tanh", "relu", "leaky-relu", "linear")
OUTPUTS = (*ACTIVATIONS, "softmax")
LOSSES = ("squared", "half-squared", "binary-cross-entropy", "categorical-cross-entropy")
DTYPES = ("float64", "float32")
LEAK = 0.01  # the slope of leaky-relu below zero

OUTPUT_FOR_LOSS = {"binary-cross-entropy": "sigmoid", "categorical-cross-entropy": "softmax"}


class Layer(NamedTuple):
    """One layer's parameters, or their gradients: `weight` is (out, in), `bias` is (out, 1) or None."""

    weight: Array
    bias: Array | None = None

    def tensors(self) -> list[Array]:
        return [tensor for tensor in self if tensor is not None]

    def map(self, function: Any, *others: Layer) -> Layer:
        """Apply `function` to the weights of this layer and of `others`, then to their biases."""
        weight, bias = zip(self, *others, strict=True)
        return Layer(function(*weight), None if self.bias is None else function(*bias))


@dataclass(frozen=True, kw_only=True)
class Network:
    """Everything about a multi-layer perceptron but its sizes and weights.

    `activation` is one name for all hidden layers, or a name for each.
    """

    activation: str | tuple[str, ...] = "sigmoid"
    output: str = "sigmoid"
    loss: str = "squared"
    l2: float = 0.0
    bias: bool = True
    dtype: str = "float64"

    def __post_init__(self) -> None:
        for name in self.activation if isinstance(self.activation, tuple) else [self.activation]:
            one_of("activation", name, ACTIVATIONS)
        one_of("output", self.output, OUTPUTS)
        one_of("loss", self.loss, LOSSES)
        one_of("dtype", self.dtype, DTYPES)
        yes_or_no("bias", self.bias)
        object.__setattr__(self, "l2", real_number("l2", self.l2, allow_zero=True))
        needed = OUTPUT_FOR_LOSS.get(self.loss, self.output)
        if needed != self.output:
            raise InputError(f"loss: {self.loss} needs a {needed} output, not {self.output}. Drop --output.")

    def activations(self, layers: int) -> tuple[str, ...]:
        """The activation of each of `layers` layers, the output last."""
        if isinstance(self.activation, str):
            return (*[self.activation] * (layers - 1), self.output)
        if len(self.activation) != layers - 1:
            raise InputError(f"activation: expected one name or {layers - 1}; got {len(self.activation)}.")
        return (*self.activation, self.output)

    def parameters(self, sizes: Sequence[int]) -> int:
        return sum(fan_out * (fan_in + self.bias) for fan_in, fan_out in pairwise(sizes))

    def describe(self, sizes: Sequence[int]) -> str:
        *hidden, output = self.activations(len(sizes) - 1)
        shape = "-".join(map(str, sizes))
        if len(sizes) > 7 and len(set(sizes[1:-1])) == 1:
            shape = f"{sizes[0]}-({sizes[1]} x {len(hidden)})-{sizes[-1]}"
        parts = [shape]
        if hidden:
            parts.append(f"{hidden[0] if len(set(hidden)) == 1 else '/'.join(hidden)} hidden")
        parts += [f"{output} output", "biases" if self.bias else "no biases", f"{self.loss} loss"]
        if self.l2:
            parts.append(f"L2 {self.l2:g}")
        return ", ".join([*parts, self.dtype])


def sizes_of(layers: Sequence[Layer]) -> tuple[int, ...]:
    return (layers[0].weight.shape[1], *(layer.weight.shape[0] for layer in layers))
