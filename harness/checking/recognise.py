"""Find the network in one iteration: the wiring whose activations are all among the numbers it computed.

Only the forward pass is matched, so a faulty backward pass is recognised as well as a right one.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from harness.checking.candidates import Candidates, Iteration
from harness.checking.targets import best_batch
from harness.checking.trace import Pool
from harness.checking.wiring import HIDDEN, OUTPUTS, Recognition, Wire, activate, forward, is_fractional
from harness.manual.faults import SOFTMAX_AXES
from harness.problem.network import Array

MOST_CHAINS = 5_000
FLAT_SOMEWHERE = ("sigmoid", "tanh", "relu")


class Miss(NamedTuple):
    """The most that was seen in an iteration whose network was not recognised."""

    least_layers: int = 0
    words: str = ""


def _liveliest(table: Array) -> Array:
    return table[:, (table != 0).sum(axis=0).argmax()]


class _Search:
    def __init__(self, candidates: Candidates, sees_sums: bool) -> None:
        self.candidates, self.pool, self.flat = candidates, candidates.trace.pool, candidates.before
        self.sees_sums = sees_sums
        self.bias_options = cache(self._bias_options)
        self.budget = MOST_CHAINS
        self.followers: dict[object, list[tuple[Wire, Array]]] = {}
        # An activation is a new number: not a stored one, nor 0, 1/2 or 1, which are found anywhere.
        read = [at.ravel() for at in candidates.read.values() if sees_sums and at.size < 50_000]
        read = [at for at in read if self.flat[at].any()]  # a dead layer's old zeros only seem to be read
        stored = [abs(state[at]) for at in read for state in (candidates.before, candidates.after)]
        self.stored = Pool(np.concatenate([[0, 0.5, 1], *stored]), candidates.trace.closeness)

    def _bias_options(self, units: int) -> tuple[list[tuple[Array | None, int]], Array]:
        signed = [(bias, sign) for bias in self.candidates.biases(units) for sign in (1, -1)]
        return [(None, 1), *signed], np.array([np.zeros(units), *(sign * self.flat[b] for b, sign in signed)])

    def layers(
        self, weight: Array, folded: Array | None, inputs: list[Array], first: Array
    ) -> Iterator[tuple[int, Wire, Array]]:
        """Each input, bias and activation with which this matrix gives values that the step computed.

        `first` holds one sample of each input, the one with the most that is not zero.
        """
        if folded is None:
            options, offsets = self.bias_options(len(weight))
        else:
            options, offsets = [(folded, 1), (folded, -1)], np.outer([1, -1], self.flat[folded])
        matrix = self.flat[weight]
        products = matrix @ first
        # A cheap first look, at two sums of the first sample, where the sums were recorded.
        ends = products[[0, -1], :, None] + offsets.T[[0, -1], None]
        seen = self.pool.has(ends).all(axis=0) | self.pool.has(-ends).all(axis=0)
        sources, chosen = np.nonzero(seen | (not self.sees_sums))
        if not len(sources):
            return
        sums = products[:, sources] + offsets[chosen].T
        for name in OUTPUTS:
            if name in SOFTMAX_AXES and len(weight) == 1:
                continue
            if SOFTMAX_AXES.get(name):  # these need every sample
                fitting = np.array([inputs[source].shape[1] > 1 for source in sources]) & self.is_new(
                    "linear", sums
                )
            else:
                values = activate(name, sums)
                is_new = self.is_new(name, values)
                if self.sees_sums and name in FLAT_SOMEWHERE:  # a saturated or dead layer shows by its sums
                    is_new |= self.is_new("linear", sums)
                if not self.sees_sums:  # an optimiser's tiny moments would pass any stored bias on unchanged
                    is_new &= ~self.pool.is_close(values, activate(name, offsets[chosen].T)).all(axis=0)
                fitting = self.pool.has(values).all(axis=0) & is_new
            for source, option in zip(sources[fitting], chosen[fitting], strict=True):
                bias, sign = options[option]
                if (
                    folded is None
                    and bias is not None
                    and self.flat[bias[0]]
                    and self.flat[bias[0]] in matrix
                ):
                    continue
                values = activate(name, matrix @ inputs[source] + offsets[option][:, None])
                is_dead = name == "relu" and not self.is_new(name, values).any()  # on every sample
                if not is_dead and self.pool.has(values[:, -1]).all() and self.pool.has(values).all():
                    yield source, Wire(weight, bias, sign, name), values

    def is_new(self, activation: str, values: Array) -> Array:
        if activation in ("relu", "leaky-relu", "linear"):
            return ~self.stored.has(abs(values)).all(axis=0)
        return is_fractional(values).any(axis=0)

    def chains(
        self, wires: tuple[Wire, ...], below: Array, values: Array
    ) -> Iterator[tuple[tuple[Wire, ...], Array, Array]]:
        """This wiring and all its extensions, each with its last layer's inputs and outputs."""
        self.budget -= 1
        yield wires, below, values
        if wires[-1].activation in HIDDEN and self.budget > 0:
            used = np.concatenate([self.flat[wire.slots()] for wire in wires])
            for wire, above in self._next_layers(values):
                if self.flat[wire.weight[0, 0]] not in used:
                    yield from self.chains((*wires, wire), values, above)

    def _next_layers(self, values: Array) -> list[tuple[Wire, Array]]:
        key = values.shape, values.tobytes()
        if key not in self.followers:
            sample = _liveliest(values)[:, None]
            fitting = (matrix for matrix in self.candidates.matrices if matrix[0].shape[1] == len(values))
            self.followers[key] = [
                found[1:] for matrix in fitting for found in self.layers(*matrix, [values], sample)
            ]
        return self.followers[key]


@np.errstate(all="ignore")
def recognise(
    iteration: Iteration, given: tuple[Array, Array] | None = None, shapes: Sequence[tuple[int, ...]] = ()
) -> Recognition | Miss:
    """The network and batch of this iteration.

    `given` is the batch as (inputs, rows) and (outputs, rows), where the caller knows it. `shapes`
    are the only matrices to try, where an earlier iteration has shown them.
    """
    candidates = Candidates(iteration)
    if not any(candidates.changed[indices].any() for indices in candidates.read.values()):
        return Miss()
    if shapes:
        candidates.matrices = [matrix for matrix in candidates.matrices if matrix[0].shape in shapes]
    search = _Search(candidates, sees_sums=given is None)

    @cache
    def inputs(width: int) -> tuple[list[Array], Array]:
        tables = candidates.inputs(width) if given is None else [given[0]] * (width == len(given[0]))
        tables = [table for table in tables if table.any()]  # zeros would fit any weights
        return tables, np.array([_liveliest(table) for table in tables]).T

    found: dict[tuple[object, ...], tuple[tuple[Wire, ...], list[tuple[Array, Array, Array]]]] = {}
    inner = np.zeros(len(candidates.before), bool)  # known to be in a layer that has another below it
    for weight, folded in sorted(candidates.matrices, key=lambda matrix: -matrix[0].size):
        tables, first_samples = inputs(weight.shape[1])
        if tables and not inner[weight].all():
            for source, first, values in search.layers(weight, folded, tables, first_samples):
                for wires, below, output in search.chains((first,), tables[source], values):
                    inner[wires[-1].weight] |= len(wires) > 1
                    if not search.is_new(wires[-1].activation, output).any():
                        continue
                    key = tuple((wire.slots().tobytes(), wire.weight.shape, *wire[2:]) for wire in wires)
                    found.setdefault(key, (wires, []))[1].append((tables[source], below, output))

    def rank(wires: tuple[Wire, ...]) -> tuple[int, ...]:
        slots = np.concatenate([wire.slots() for wire in wires])
        trained = len(set(candidates.before[slots][candidates.changed[slots]].tolist()) - {0})
        # Zeros count for less, since a velocity that starts there fits as any bias.
        moved = [wire.bias for wire in wires if wire.bias is not None and candidates.changed[wire.bias].any()]
        folds = sum(1 + candidates.before[bias].any() for bias in moved)
        order = [OUTPUTS.index(wires[-1].activation), *(HIDDEN.index(wire.activation) for wire in wires[:-1])]
        return -trained, -len(wires), -folds, *order, sum(wire.bias is not None for wire in wires)

    ranks = [
        (rank(entry[0]), entry) for entry in found.values() if candidates.changed[entry[0][-1].weight].any()
    ]
    ranked = [entry for order, entry in sorted(ranks, key=lambda pair: pair[0])]
    best = None
    for wires, passes in ranked[:200]:
        if best and rank(wires)[:2] != rank(best.wires)[:2]:
            break
        if len(wires) < len(ranked[0][0]) - 1:
            break
        at_zero = forward(wires, candidates.before, np.zeros((wires[0].weight.shape[1], 1)))
        if len(passes) > 1 and iteration.trace.pool.has(at_zero[2]).all():
            passes.append(at_zero)
        old, new = (state[wires[-1].weight] for state in (candidates.before, candidates.after))
        if batch := best_batch(iteration.trace, passes, wires[-1].activation, old, new - old, given):
            if best is None or batch.merit > best.batch.merit:
                best = Recognition(candidates, wires, batch)
            if all(batch.merit):
                break
    if best:
        return best
    if not ranked:
        return Miss(0, "it changes numbers that it reads, but none of them as the weights of a dense layer")
    wires = max([ranked[0][0], *(wires for wires, _ in found.values())], key=len)
    sizes = "-".join(map(str, [wires[0].weight.shape[1], *(len(wire.weight) for wire in wires)]))
    if not candidates.changed[wires[-1].weight].any():
        return Miss(len(wires), f"it computes dense layers {sizes}, but the weights of the last never change")
    return Miss(
        len(wires) + 1,
        f"it computes dense layers {sizes}, but what follows them is not a dense layer or a known loss",
    )
