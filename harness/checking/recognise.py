"""Find the network in one iteration: the wiring whose activations are all among the numbers it computed.

Only the forward pass is matched, so a faulty backward pass is recognised as well as a right one.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import product, starmap
from typing import NamedTuple

import numpy as np

from harness.checking.candidates import Candidates, Iteration
from harness.checking.targets import Batch, best_batch
from harness.checking.trace import Pool
from harness.manual.faults import SOFTMAX_AXES
from harness.manual.links import ACTIVATIONS, log_softmax
from harness.problem.network import Array, Layer

# In order of preference where several fit, since a layer's sums are among its numbers too.
HIDDEN = ("sigmoid", "tanh", "relu", "leaky-relu", "linear")
OUTPUTS = (*SOFTMAX_AXES, "sigmoid", "tanh", "linear", "relu", "leaky-relu")
MOST_CHAINS = 5_000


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

    def has_derived_inputs(self) -> bool:
        """Whether the inputs are computed within the step, rather than taken from stored data."""
        before = self.candidates.before
        return not np.isin(self.batch.x[:, 0], before[before == self.candidates.after]).all()

    @np.errstate(all="ignore")
    def has_frozen_layer(self) -> bool:
        """Whether the inputs are activations of sums, beside constant numbers that could be their weights."""
        trace, x = self.candidates.trace, self.batch.x
        weights = [t for t in self.candidates.constants if len(x) in t.shape and _is_fractional(t).any()]

        def holds(values: Array, wanted: Array) -> bool:
            return bool(Pool(values.ravel(), trace.closeness).has(wanted).all())

        def is_a_layer(name: str, z: Array) -> bool:  # and not a function of the data alone
            return holds(activate(name, z), x) and any(not (holds(t, z) or holds(t, x)) for t in weights)

        sums = [z.astype(float) for z in trace.distinct_arrays if z.size == x.size and not holds(z, x)]
        scalars, pool = np.array(trace.scalars), Pool(x.ravel(), trace.closeness)  # for a program of lists
        sums += [scalars[pool.has(activate(name, scalars))] for name in ("sigmoid", "tanh")]
        return bool(_is_fractional(x).any()) and any(starmap(is_a_layer, product(HIDDEN, sums)))

    def could_follow(self, tensor: Array) -> bool:
        """Whether this is a matrix that could make the inputs, and no copy or momentum of a layer's own."""
        slots = self.slots()
        own_sizes = {at.size for at in self.candidates.read.values() if at.flat[0] in slots}
        return tensor.ndim == 2 and len(self.batch.x) in tensor.shape and tensor.size not in own_sizes

    def batch_after(self) -> Batch:
        """With the prediction of the updated weights, whose loss many programs report."""
        return self.batch._replace(prediction=_forward(self.wires, self.candidates.after, self.batch.x)[2])

    def last_inputs(self) -> Array:
        return _forward(self.wires, self.candidates.before, self.batch.x)[1]


class Miss(NamedTuple):
    """The most that was seen in an iteration whose network was not recognised."""

    has_layers: bool = False
    words: str = ""


def activate(name: str, z: Array) -> Array:
    return np.exp(log_softmax(z, SOFTMAX_AXES[name])) if name in SOFTMAX_AXES else ACTIVATIONS[name](z)[0]


def _is_fractional(values: Array) -> Array:
    """Not a whole number or a half, which are found anywhere."""
    return abs(2 * values - np.rint(2 * values)) > 1e-9


def _liveliest(table: Array) -> Array:
    return table[:, (table != 0).sum(axis=0).argmax()]


def _forward(wires: tuple[Wire, ...], flat: Array, x: Array) -> tuple[Array, Array, Array]:
    """The inputs, the last layer's inputs and the outputs."""
    below = values = x
    for wire in wires:
        weight, bias = wire.read(flat)
        below, values = values, activate(wire.activation, weight @ values + bias)
    return x, below, values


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
                if self.sees_sums and name in ("sigmoid", "tanh"):  # a saturated layer shows by its sums
                    is_new |= self.is_new("linear", sums)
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
                if self.pool.has(values[:, -1]).all() and self.pool.has(values).all():
                    yield source, Wire(weight, bias, sign, name), values

    def is_new(self, activation: str, values: Array) -> Array:
        if activation in ("relu", "leaky-relu", "linear"):
            return ~self.stored.has(abs(values)).all(axis=0)
        return _is_fractional(values).any(axis=0)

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
        trained = len(np.unique(candidates.before[slots][candidates.changed[slots]]))
        folds = sum(wire.bias is not None and candidates.changed[wire.bias].any() for wire in wires)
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
        at_zero = _forward(wires, candidates.before, np.zeros((wires[0].weight.shape[1], 1)))
        if len(passes) > 1 and iteration.trace.pool.has(at_zero[2]).all():
            passes.append(at_zero)
        step = candidates.after[wires[-1].weight] - candidates.before[wires[-1].weight]
        if batch := best_batch(iteration.trace, passes, wires[-1].activation, step, given):
            if batch.explains_step or best is None:
                best = Recognition(candidates, wires, batch)
            if batch.explains_step:
                break
    if best:
        return best
    if not ranked:
        return Miss(
            False, "it changes numbers that it reads, but none of them as the weights of a dense layer"
        )
    wires = max([ranked[0][0], *(wires for wires, _ in found.values())], key=len)
    sizes = "-".join(map(str, [wires[0].weight.shape[1], *(len(wire.weight) for wire in wires)]))
    if not candidates.changed[wires[-1].weight].any():
        return Miss(True, f"it computes dense layers {sizes}, but the weights of the last never change")
    return Miss(
        True,
        f"it computes dense layers {sizes}, but what follows them is not a dense layer or a known loss",
    )
