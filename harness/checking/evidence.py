"""An observation arranged for fitting: the usable steps, the possible losses and each tensor's changes."""

from functools import cache

import numpy as np

from harness.checking.fit import Changes
from harness.checking.observation import Observation, Step
from harness.comparison.tolerance import Rounding, rounding, unit_roundoff
from harness.comparison.weigh import one_run
from harness.manual.faults import SOFTMAX_AXES
from harness.problem.network import OUTPUT_FOR_LOSS, Array, Network

CLOSENESS = {"float64": 1e-11, "float32": 2e-5}


def is_finite(step: Step) -> bool:
    return all(
        np.isfinite(tensor).all()
        for layer in (*step.before, *step.after, *step.previous)
        for tensor in layer.tensors()
    )


class Evidence:
    def __init__(self, seen: Observation, steps: list[Step], loss: str | None) -> None:
        self.steps, self.biases, self.dtype = steps, seen.biases, seen.dtype
        *hidden, self.output = seen.activations
        output = "softmax" if self.output in SOFTMAX_AXES else self.output
        losses = ["squared", *(name for name, needed in OUTPUT_FOR_LOSS.items() if needed == output)]
        losses = losses[1:] if SOFTMAX_AXES.get(self.output) else losses
        self.networks = [
            Network(activation=tuple(hidden), output=output, loss=name, dtype=seen.dtype) for name in losses
        ]
        named = [loss] if loss else list(seen.losses)
        signs = ["entropy" if "entropy" in name else "squared" for name in named] or seen.loss_signs
        self.intended = [network for network in self.networks if any(sign in network.loss for sign in signs)]
        self.rows = np.array([[step.x.shape[1]] for step in steps])
        # With one row and one output, all losses give one direction and differ only in the step's length.
        self.outputs_tell_loss = all(len(step.y) > 1 or np.ptp(step.x, axis=1).any() for step in steps)
        self.rounding = cache(self._rounding)
        self.changes = {
            (index, kind): self._changes(index, kind)
            for index, bias in enumerate(seen.biases)
            for kind in ("weight", "bias")
            if kind == "weight" or bias in ("trained", "shared")
        }

    def _rounding(self, network: Network, number: int) -> Rounding:
        step = self.steps[number]
        return rounding(network, one_run(step.before), step.x[..., None], step.y[..., None])

    def as_stored(self, index: int, kind: str, gradient: Array) -> Array:
        """One bias shared by a layer's units gets the sum of their gradients."""
        shared = kind == "bias" and self.biases[index] == "shared"
        return gradient.sum() + 0 * gradient if shared else gradient

    def _changes(self, index: int, kind: str) -> Changes:
        def over_steps(field: str) -> Array:
            layers = [
                getattr(step, field) or [one.map(np.zeros_like) for one in step.before] for step in self.steps
            ]
            return np.array([getattr(one[index], kind).ravel() for one in layers])

        before, after, previous = map(over_steps, ("before", "after", "previous"))
        floor = 4 * unit_roundoff(self.dtype) * (np.maximum(abs(before), abs(after)) + abs(previous)) + 1e-300
        network = (self.intended or self.networks)[0]
        tolerances = [
            getattr(self.rounding(network, n).tolerance[index], kind) for n in range(len(self.steps))
        ]
        tolerance = np.array([self.as_stored(index, kind, one).ravel() for one in tolerances])
        return Changes(before, after - before, previous, floor, tolerance, CLOSENESS[self.dtype])
