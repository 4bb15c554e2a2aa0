"""The one mechanism: watch a loop, recognise its network, plant weights of our own, and watch again."""

from collections.abc import Callable, Generator
from itertools import compress

import numpy as np

from harness.checking.candidates import Iteration
from harness.checking.inputs import has_derived_inputs, matrices_below
from harness.checking.losses import loss_signs, reported_losses, reports_other_targets
from harness.checking.observation import Observation, Step
from harness.checking.planting import break_symmetry, fresh_weights, may_miss_a_symmetric_layer
from harness.checking.recognise import Miss, recognise
from harness.checking.state import Snapshot
from harness.checking.targets import alignment, last_gradients
from harness.checking.trace import Place, Trace
from harness.checking.wiring import Recognition
from harness.problem.network import Array, Layer

FIRST_LOOKS = 3
ROUNDS = 3
WATCHED_PER_ROUND = 2  # after the step on which weights are planted
RELU_RELATIVES = {"relu", "leaky-relu", "linear"}

# Yields the values to write before the next iteration, and is sent that iteration.
type Protocol = Generator[Snapshot, Iteration]


class Observer:
    """Fills `observation` as it goes, so whatever it has is usable if the program ends early."""

    def __init__(self, describe: Callable[[Place], str], given: tuple[Array, Array] | None = None) -> None:
        self.describe, self.given = describe, given
        self.observation = Observation()
        self.first: Snapshot = {}
        self.latest: Recognition | None = None
        self.previous: Iteration | None = None
        self.subtracts = False  # as any loop that trains must

    @np.errstate(all="ignore")
    def _learn(self, iteration: Iteration, *, planted: bool) -> None:
        previous, self.previous = self.previous, iteration
        self.first = self.first or iteration.before
        trace, seen = iteration.trace, self.observation
        if trace.overflowed or (self.given is None and not (trace.differences or trace.quotients)):
            return
        self.subtracts = True
        found = self._recognise(iteration)
        if isinstance(found, Miss):
            if (found.least_layers, len(found.words)) > (seen.least_layers, len(seen.seen or "")):
                seen.least_layers, seen.seen = found
            return
        wires, flatten = found.wires, found.candidates.layout.flatten

        def layers(tensors: Snapshot) -> list[Layer]:
            flat = flatten(tensors)
            return [wire.read(flat) for wire in wires]

        before, after = layers(iteration.before), layers(iteration.after)
        change = []
        if previous is not None:
            earlier = layers(previous.before), layers(previous.after)
            if not planted and not all(
                np.array_equal(a.weight, b.weight) for a, b in zip(earlier[1], before, strict=True)
            ):
                return  # these are not the same network's weights from one iteration to the next
            change = [end.map(np.subtract, start) for start, end in zip(*earlier, strict=True)]
            follows_a_step = seen.steps and self.latest and self.latest.candidates.tensors is previous.before
            if follows_a_step and not planted:
                seen.is_unconfirmed |= not np.array_equal(
                    _sorted_weights(seen.steps[-1].after), _sorted_weights(before)
                )
        self.latest = found
        self._name_activations([wire.activation for wire in wires], planted=planted)
        seen.steps.append(Step(found.batch.x, found.batch.y, before, after, change, planted))
        seen.initial = layers(self.first)
        self._describe(found, iteration, before, after)

    def _recognise(self, iteration: Iteration) -> Recognition | Miss:
        """Keep to the known wiring unless a larger one shows, for a step on zeros can hide a layer."""
        seen, known = self.observation, self.latest
        if known is None or not any(step.planted for step in seen.steps):
            found = recognise(iteration, self.given)
            if known is None or isinstance(found, Miss) or found.shapes() == known.shapes():
                return found
            if len(found.slots()) > len(known.slots()):
                seen.steps, seen.activations, seen.biases = [], [], []
                return found
        found = recognise(iteration, self.given, known.shapes())
        return found if isinstance(found, Miss) or found.shapes() == known.shapes() else Miss()

    def _name_activations(self, latest: list[str], *, planted: bool) -> None:
        """On positive sums a ReLU and its relatives pass for each other, and the search takes the first.

        Others are mistaken only at a program's own tiny or saturating weights, whose steps are then dropped.
        """
        seen, firsts = self.observation, ["relu"] * (len(latest) - 1) + ["linear"]
        known = list(zip(seen.activations or latest, latest, firsts, strict=True))
        if planted and any(old != new and not {old, new} <= RELU_RELATIVES for old, new, _ in known):
            seen.steps, seen.activations, seen.biases = [], latest, []
        else:
            seen.activations = [new if old == first else old for old, new, first in known]

    def _describe(
        self, found: Recognition, iteration: Iteration, before: list[Layer], after: list[Layer]
    ) -> None:
        seen, trace, candidates = self.observation, iteration.trace, found.candidates

        def bias_kind(bias: Array | None) -> str:
            if bias is None or not candidates.changed[bias].any():
                return "none" if bias is None else "fixed"
            return "shared" if len(bias) > 1 and bias[0] == bias[-1] else "trained"

        # A bias can sit still for one step.
        kinds = [bias_kind(wire.bias) for wire in found.wires]
        # While a bias is zero, any other that is zero fits in its place.
        told = [any(np.any(step.before[n].bias) for step in seen.steps[:-1]) for n in range(len(kinds))]
        seen.biases = [
            max(old, new, key=["none", "fixed", "shared", "trained"].index) if is_told else new
            for old, new, is_told in zip(seen.biases or kinds, kinds, told, strict=True)
        ]
        slots = set(found.slots()[:: len(found.slots()) // 500 + 1].tolist())
        for path, indices in candidates.read.items():
            if iteration.before[path].dtype == np.float32 and not slots.isdisjoint(
                indices.ravel()[:2000].tolist()
            ):
                seen.dtype = "float32"
        for batch, layers in ((found.batch, before), (found.batch_after(), after)):
            for name, l2 in reported_losses(trace, batch, layers).items():
                seen.losses[name] = seen.losses.get(name) or l2
        if not seen.losses and self.given is None:
            seen.other_targets |= reports_other_targets(trace, found.batch, before, candidates.constants)
        self.read_losses(trace)
        seen.update_places = [
            [self._update_place(trace, *pair) for pair in zip(*ends, strict=True)]
            for ends in zip(before, after, strict=True)
        ]

    def read_losses(self, trace: Trace) -> None:
        seen = self.observation
        targets = np.unique(np.concatenate([step.y.ravel() for step in seen.steps]))
        with np.errstate(all="ignore"):
            seen.loss_signs = sorted({*seen.loss_signs, *loss_signs(trace, targets)})

    def _update_place(self, trace: Trace, before: Array, after: Array) -> str | None:
        """The last += or -= of the weights' change, or else the first assignment of their new values."""
        moved = before != after
        for events, sizes, closeness in (
            (trace.changes[::-1], after - before, 1e-6),
            (trace.stores, after, 0),
        ):
            values, largest = np.array([event.largest for event in events]), np.sort(abs(sizes[moved]))[-20:]
            if hits := list(compress(events, np.isclose(values[:, None], largest, closeness, 0).any(axis=1))):
                # On an input of 1, a weight changes by as much as its bias.
                return self.describe(min(hits, key=lambda event: event.size != before.size).place)
        return None

    def first_looks(self) -> Protocol:
        """Two recognised iterations in a row show that this loop trains the network."""
        for _ in range(FIRST_LOOKS):
            self._learn((yield {}), planted=False)
            if self.locked or (self.previous and self.previous.trace.overflowed):
                return

    @property
    def locked(self) -> bool:
        return any(step.previous for step in self.observation.steps)

    def probe(self) -> Protocol:
        assert self.latest is not None
        if self.given is None and may_miss_a_symmetric_layer(self.latest, self.first):
            self._learn((yield break_symmetry(self.first, self.latest.candidates.tensors)), planted=True)
        for number in range(ROUNDS):
            self._learn((yield fresh_weights(self.latest, self.observation.biases, number)), planted=True)
            for _ in range(WATCHED_PER_ROUND):
                self._learn((yield {}), planted=False)
        self.observation.is_unconfirmed |= len(self.observation.steps) <= FIRST_LOOKS

    def look_for_other_state(self) -> Protocol:
        """Put NaN in all else that the step reads and changes. It stays only in what carries over."""
        assert self.latest is not None
        found, seen = self.latest, self.observation
        candidates, slots = found.candidates, found.slots()
        seen.computes_gradient = _computes_gradient(found)
        if self.given is None:
            are_trained = [bool(candidates.changed[at].any()) for at in matrices_below(found)]
            seen.derived_inputs = has_derived_inputs(found) or any(are_trained)
            seen.frozen_layer = not all(are_trained)
        weights = candidates.before[slots]
        others = {
            path: np.full(at.shape, np.nan)
            for path, at in candidates.read.items()
            if (at.size > 1 or len(path) > 3)
            and candidates.changed[at].any()
            and not np.isin(candidates.before[at], weights).all()
        }
        if not others:
            seen.other_state = False
            return
        seen.other_state = True  # stands if the program does not survive the NaN
        iteration = yield others
        after = candidates.layout.flatten(iteration.after)
        lasting = any(np.isnan(after[candidates.read[path]]).all() for path in others)
        seen.other_state = bool(np.isnan(after[slots]).any() or (lasting and seen.derived_inputs))


def _sorted_weights(layers: list[Layer]) -> Array:
    """The order of hidden units is arbitrary."""
    return np.sort(np.concatenate([layer.weight for layer in layers], axis=None))


@np.errstate(all="ignore")
def _computes_gradient(found: Recognition) -> bool:
    """Whether the step computed the last layer's gradient under some loss, and then stepped another way."""
    flat, x, (_, y, p, *_) = found.candidates.before, found.last_inputs(), found.batch
    step = (found.candidates.after - flat)[found.wires[-1].weight]
    is_softmax = found.wires[-1].activation == "softmax"  # whose slope is no p (1 - p)
    for gradient in last_gradients(x, p, y)[: 1 if is_softmax else None]:
        parallel = alignment(gradient, step) > 1 - 1e-9
        shares = (
            share * sign
            for share in (1, 2, 1 / p.shape[1], 2 / p.shape[1], 1 / p.size, 2 / p.size)
            for sign in (1, -1)
        )
        if not parallel and any(found.candidates.trace.pool.has(share * gradient).all() for share in shares):
            return True
    return False
