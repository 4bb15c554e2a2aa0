"""What was seen of a program, in a form that crosses from its process as plain JSON."""

import json
from dataclasses import dataclass, field, fields
from typing import NamedTuple

import numpy as np

from harness.problem.network import Array, Layer


class Step(NamedTuple):
    """One training step. Every layer has a bias here, of zeros if the program has none."""

    x: Array
    y: Array
    before: list[Layer]
    after: list[Layer]
    previous: list[Layer]  # what the step before added to each layer; empty if unknown
    planted: bool  # its weights were set just before it, so the program's other state may lag them


@dataclass
class Observation:
    steps: list[Step] = field(default_factory=list)
    initial: list[Layer] = field(default_factory=list)
    activations: list[str] = field(default_factory=list)
    biases: list[str] = field(default_factory=list)  # trained, shared, fixed or none
    dtype: str = "float64"
    loss_signs: list[str] = field(default_factory=list)
    losses: dict[str, float] = field(default_factory=dict)  # those reported, each with its `l2`
    is_unconfirmed: bool = False  # the network was lost with planted weights, or lay among other numbers
    other_state: bool | None = None  # whether more than the weights carries over; None if not tested
    derived_inputs: bool = False  # the inputs are computed within the step
    frozen_layer: bool = False  # they come from a matrix that is never updated
    other_targets: bool = False  # a loss is reported against other targets than the gradient's
    computes_gradient: bool = False  # the true gradient is among the step's numbers
    loop: str | None = None
    update_places: list[list[str | None]] = field(default_factory=list)  # of each layer's weights and biases
    seen: str | None = None  # why no network was recognised
    least_layers: int = 0  # that it must have, if dense ones were seen
    failure: str | None = None  # why the program did not run
    entry: int = 0  # which entry into an outermost loop, counted from 1, trains the network
    depth: int = 0  # of its training loop, from 1 for the outermost
    unrun: str | None = None  # a line that looks like training and has not run
    was_stopped: bool = False  # from outside, so that nothing is known of what it ran
    imported: list[str] = field(default_factory=list)  # the neighbours that ran, relative to the program
    notes: list[str] = field(default_factory=list)  # on how it was run

    def to_json(self) -> str:
        return json.dumps({f.name: getattr(self, f.name) for f in fields(self)}, default=np.ndarray.tolist)

    @classmethod
    def from_json(cls, text: str) -> Observation:
        def layers(nested: list[list[object]]) -> list[Layer]:
            return [Layer(np.array(weight), np.array(bias)) for weight, bias in nested]

        found = cls(**json.loads(text))
        found.initial = layers(found.initial)  # type: ignore[arg-type]
        found.steps = [
            Step(np.array(x), np.array(y), layers(before), layers(after), layers(previous), planted)  # type: ignore[arg-type]
            for x, y, before, after, previous, planted in found.steps
        ]
        return found
