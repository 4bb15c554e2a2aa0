"""The true chain, and the two published procedures that update a layer before the error has left it."""

from collections.abc import Callable, Sequence
from functools import partial

from harness.manual.chain import Backward, Forward, Links, through_layer
from harness.manual.matrices import transposed_product
from harness.problem.network import Array, Layer

PROCEDURES = ("chain", "update-first", "update-first-recompute")

type Update = Callable[[Layer, Layer], Layer]  # a layer and its gradient -> the layer after the step


def descend(layer: Layer, gradient: Layer, *, rate: Layer) -> Layer:
    return layer.map(lambda value, slope, step: value - step * slope, gradient, rate)


def through_updated_weights(note: Forward, found: Backward, *, update: Update) -> Array:
    """W'^T delta in place of W^T delta."""
    return transposed_product(update(note.layer, found.gradient).weight, found.delta)


def through_updated_weights_and_slope(note: Forward, found: Backward, *, update: Update) -> Array:
    """W'^T (error f'(W' a_in + b')): the slope too is taken after the update."""
    updated = update(note.layer, found.gradient)
    slope = through_layer(updated, note.activation, note.a_in).slope
    return transposed_product(updated.weight, found.error * slope)


def procedure_links(procedure: str, rates: Sequence[Layer]) -> list[Links]:
    """Each layer's links under a procedure, given the learning rate of its weights and of its biases."""
    if procedure == "chain":
        return [Links()] * len(rates)
    in_hidden = through_updated_weights if procedure == "update-first" else through_updated_weights_and_slope
    passes = [*[in_hidden] * (len(rates) - 1), through_updated_weights]
    return [
        Links(error_below=partial(pass_down, update=partial(descend, rate=rate)))
        for pass_down, rate in zip(passes, rates, strict=True)
    ]


def splits_by_rows(procedure: str) -> bool:
    """The update-first procedures need a layer's gradient over all rows before they pass the error down."""
    return procedure == "chain"


def links_at_rate(procedure: str, rate: Array, layers: int) -> list[Links]:
    return procedure_links(procedure, [Layer(rate, rate)] * layers)
