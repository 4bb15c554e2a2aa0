"""Which rows a step trained on, and their targets."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from harness.checking.trace import Trace
from harness.problem.network import Array

MOST_PARTNERS = 8


class Batch(NamedTuple):
    x: Array
    y: Array
    prediction: Array
    explains_step: bool = False  # the last layer's step is along a gradient on these rows
    is_telling: bool = False  # that fit is unlikely to be chance
    is_whole: bool = False  # the predictions are one array; beside a truth table, any 0s and 1s pass for rows

    @property
    def merit(self) -> tuple[bool, bool]:
        return self.explains_step, self.is_telling if self.explains_step else self.is_whole


def _whole_partners(p: Array, pairs: Sequence[tuple[Array, Array]], closeness: float) -> Iterator[Array]:
    """Whole tables pair by position, as rows can share a prediction."""
    for own, other in pairs:
        if own.size == p.size > 1 and not np.allclose(other, own * own):
            for layout in "FC":
                if np.allclose(own, p.ravel(layout), closeness, closeness / 100):
                    yield other.reshape(p.shape, order=layout)
                    break


def _partners(p: Array, pairs: Sequence[tuple[Array, Array]], closeness: float) -> Array:
    """For each prediction, the number it was first paired with; NaN where there is none."""
    if not pairs:
        return np.full_like(p, np.nan)
    if (whole := next(_whole_partners(p, pairs, closeness), None)) is not None:
        return whole
    own, other = (np.concatenate(side) for side in zip(*pairs, strict=True))
    keep = ~np.isclose(other, own * own, rtol=1e-6, atol=0)  # p - p^2 is a slope
    own, other = own[keep], other[keep]
    order = np.argsort(own, kind="stable")
    slack = closeness * (abs(p) + 0.01)
    starts, ends = (np.searchsorted(own[order], edge.ravel()) for edge in (p - slack, p + slack))
    found = np.full(p.size, np.nan)
    for index in np.flatnonzero(ends > starts):
        near = order[starts[index] : ends[index]]
        gaps = abs(own[near] - p.flat[index])
        found[index] = other[near[gaps <= gaps.min() + closeness * 1e-4].min()]
    return found.reshape(p.shape)


def _target_options(trace: Trace, p: Array, output: str) -> Iterator[Array]:
    """A target is what the prediction is subtracted from; failing that, a table of labels that was read."""
    pairs = [pair for left, right in trace.differences for pair in ((left, right), (right, left))]
    subtracted = _partners(p, pairs, trace.closeness)
    missing = np.isnan(subtracted)
    if not missing.any():
        yield subtracted
    yield from islice(_whole_partners(p, pairs, trace.closeness), 1, MOST_PARTNERS)  # the first may be a mean
    if output == "linear" or "relu" in output:
        return
    if missing.any() and ((subtracted == 1).sum(axis=0) == 1).all():  # p[label] -= 1
        yield np.nan_to_num(subtracted)
    divided = abs(
        _partners(p, [(below, above) for above, below in trace.quotients], max(trace.closeness, 1e-5))
    )
    if not np.isnan(divided).any():
        yield divided
    if missing.any() and p.size > 1:
        for array in trace.distinct_arrays:
            if array.size == p.size and np.isin(array, (0, 1)).all():
                yield from (t for t in (np.atleast_2d(array), np.atleast_2d(array).T) if t.shape == p.shape)
            elif array.size == p.shape[1] > 1 and np.isin(array, range(len(p))).all():
                yield np.arange(len(p))[:, None] == array.ravel()


def last_gradients(below: Array, p: Array, y: Array) -> list[Array]:
    """The last layer's weight gradient, up to scale, with no output slope, a sigmoid's and a tanh's."""
    return [((p - y) * slope) @ below.T for slope in (1, p * (1 - p), 1 - p * p)]


def alignment(gradient: Array, step: Array) -> float:
    """1 if the two are parallel or opposite, 0 if they are at right angles, NaN if one is zero."""
    return float(abs((gradient * step).sum()) / np.linalg.norm(gradient) / np.linalg.norm(step))


def _misfit(weight: Array, step: Array, below: Array, p: Array, y: Array) -> float:
    """How far the last layer's step is from the direction of a gradient on this batch."""

    def gap(seen: Callable[[Array], Array]) -> float:
        gaps = [1 - alignment(seen(gradient), seen(step)) for gradient in last_gradients(below, p, y)]
        return round(float(np.fmin.reduce([1.0, *gaps])), 9)

    def without_decay(change: Array) -> Array:
        return change - weight * (change * weight).sum() / (weight * weight).sum()

    return 0.0 if step.size > 2 and gap(without_decay) == 0 else gap(np.asarray)


def best_batch(
    trace: Trace,
    passes: Sequence[tuple[Array, ...]],
    output: str,
    weight: Array,
    step: Array,
    given: tuple[Array, Array] | None,
) -> Batch | None:
    """`passes` are the (inputs, last hidden values, predictions) seen; some may only evaluate the network."""
    if given is not None:
        return Batch(*given, passes[0][2]) if passes[0][2].shape == given[1].shape else None
    singles = [one for one in passes if one[0].shape[1] == 1]
    options = [one for one in passes if one[0].shape[1] > 1] + singles[:4]
    for rows in (singles, [one for one in singles if one[0].any()]):  # a batch that is summed row by row
        if len(rows) > 1:
            options.append(tuple(np.concatenate(tables, axis=1) for tables in zip(*rows, strict=True)))
    scored = []
    for x, below, p in options:
        # A step of one number is along any gradient. On a truth table, a weight then passes for a bias.
        is_whole = _is_an_array(trace, p)
        is_telling = step.size > 1 or is_whole
        for y in _target_options(trace, p, output):
            misfit = _misfit(weight, step, below, p, y)
            # Where a fault or momentum lets none fit, several rows seen are more likely a batch than one.
            score = (misfit > 0, x.shape[1] == 1, misfit > 0 and not is_whole, misfit, not is_telling)
            scored.append((score, Batch(x, np.array(y, float), p, misfit == 0, is_telling, is_whole)))
    return min(scored, key=lambda entry: entry[0])[1] if scored else None


def _is_an_array(trace: Trace, p: Array) -> bool:
    arrays = (array.ravel() for array in trace.distinct_arrays if array.size == p.size > 1)
    return any(trace.pool.is_close(p.ravel(order), array).all() for array in arrays for order in "CF")
